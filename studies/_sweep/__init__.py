"""Sweeps: a model run once for each of many cases."""
