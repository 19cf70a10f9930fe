"""Watch a live input, and tell its events as they happen."""
