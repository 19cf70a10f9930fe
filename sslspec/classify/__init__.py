"""Classify signals from few labels with the default recipe, and choose what to label next."""
