"""The steady response to harmonic torques, over a range of speeds."""
