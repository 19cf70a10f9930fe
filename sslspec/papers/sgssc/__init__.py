"""SGSSC and its comparison methods."""
