"""What commands the actuators: timed commands, inputs, sensors and bindings."""
