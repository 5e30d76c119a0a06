"""Sweeps and fitting, over anything that simulates."""
