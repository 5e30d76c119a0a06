"""Cases of a single network."""
