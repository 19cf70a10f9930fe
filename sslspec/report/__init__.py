"""Figures and the self-contained report pages."""
