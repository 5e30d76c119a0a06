"""Cases of joints, mechanisms, modules and actuators."""
