"""What each kind of actuator does over a step."""
