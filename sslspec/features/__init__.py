"""What describes one transmission or frame, for both jobs."""
