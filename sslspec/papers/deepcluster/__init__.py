"""DeepCluster on spectrograms, and its baselines."""
