"""How an element is declared: its fields, their checks, and its equations."""
