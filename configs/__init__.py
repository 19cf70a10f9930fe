"""The packaged configs. Each has `get_config(variant)`."""
