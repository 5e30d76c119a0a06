"""What all components written in Python share."""
