"""The style of all pictures, and finding the signals in a result."""
