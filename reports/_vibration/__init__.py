"""The page of a network's torsional vibration."""
