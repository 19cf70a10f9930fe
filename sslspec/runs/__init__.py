"""A run's folder, its config, sweeps, and the course that each job's recipes share."""
