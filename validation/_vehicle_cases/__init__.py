"""Cases of whole cars."""
