"""How the actuators act on rigid bodies, within the bodies' sub-steps."""
