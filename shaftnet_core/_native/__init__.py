"""The C kernel, its binary interface, and how it is compiled."""
