"""A network's linear model about its present state, and its modes."""
