"""Other tools' sides of the comparisons."""
