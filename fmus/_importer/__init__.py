"""Unpacks, loads and calls one FMU."""
