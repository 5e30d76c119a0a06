"""Actuators: forces, motors and schedules that a scene states as data.

The actuators' component keeps the clock, the commands and the profiles. The parts and bodies that
they act on belong to other components. There, each actuator has a *drive*, which applies its
demands and reports back, and may have a *gauge*, which measures an angle for its profile.
"""
