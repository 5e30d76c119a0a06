"""Forces, motors and schedules as data.

The actuators' component keeps the clock, the commands and the profiles. What it acts on belongs to
another component, where a *drive* applies its totals of impulse and solves its motors.
"""
