"""The result types, names and tables that the jobs share."""
