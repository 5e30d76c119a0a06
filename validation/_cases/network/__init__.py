"""Cases of a network's basic elements, its methods and its controls."""
