"""Calls an FMU's binary: our own in this process, and any other in a child."""
