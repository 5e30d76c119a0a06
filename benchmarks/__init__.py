"""Times exported FMUs beside MuJoCo. Run `python -m benchmarks` from the repository's root."""
