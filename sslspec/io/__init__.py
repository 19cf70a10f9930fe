"""A reader per file format, and the writers that every output goes through."""
