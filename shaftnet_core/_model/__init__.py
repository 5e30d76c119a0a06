"""A checked model, and its file."""
