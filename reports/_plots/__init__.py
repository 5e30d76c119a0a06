"""Matplotlib plots of runs, modes and profiles. A new plot goes here."""
