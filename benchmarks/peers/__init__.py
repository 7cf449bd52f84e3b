"""What a user would write or run instead of segbench."""
