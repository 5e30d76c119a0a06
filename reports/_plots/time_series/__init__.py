"""The plot of runs over time, which `figure` puts together."""
