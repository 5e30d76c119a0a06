"""Elements that stand for another FMU: flanges, shaft and joint ports, and actuators' ports."""
