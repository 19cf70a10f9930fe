"""Catalogue a recording with the default recipe."""
