"""Speed, scaling and endurance beside peers. Run `python -m benchmarks` from the repository's root.

Each module without an underscore is one part, and has a function `report(options)`.
"""
