"""Runs one model many times, in the kernel or as FMUs."""
