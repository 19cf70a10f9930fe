"""The clustering and classification jobs from end to end."""
