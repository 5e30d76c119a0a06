"""Timing, judging and printing, which the parts share."""
