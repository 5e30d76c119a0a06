"""Reads tables of numbers, from any source, into the units of the variables that they fill."""
