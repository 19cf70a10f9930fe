"""Catalogue a recording."""
