"""What a scene says of its actuators, commands, zones and bindings, checked."""
