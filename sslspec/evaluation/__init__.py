"""Metrics, diagnostics and probes."""
