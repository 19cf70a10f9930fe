"""TFDS builders, and the only place that imports TFDS."""
