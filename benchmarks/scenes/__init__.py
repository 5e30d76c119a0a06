"""One module for each machine. Its `scenes()` yields the runs to time, and is found by name."""
