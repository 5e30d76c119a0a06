"""The built-in cases. `catalogue` lists them."""
