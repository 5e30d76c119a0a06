"""Exports in other people's tools."""
