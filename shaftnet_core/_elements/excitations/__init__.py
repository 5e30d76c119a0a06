"""Torques that vary with a part's angle, in a run and as harmonics."""
