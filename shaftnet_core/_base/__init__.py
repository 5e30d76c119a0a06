"""Errors, limits, variables and file access. Nothing here knows any physics."""
