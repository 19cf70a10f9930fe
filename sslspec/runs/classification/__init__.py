"""Classify signals from few labels."""
