"""What a case is, and how it is run and judged."""
