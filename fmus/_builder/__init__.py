"""Builds the files of one FMU, with the native runtime or the Python one."""
