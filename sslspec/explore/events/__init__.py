"""Learn what is usual on the air, and say what has changed."""
