"""Modulators, channels and waterfalls with a known truth."""
