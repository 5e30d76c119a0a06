"""Tyres and a chassis that swap torque for speed with a drivetrain, as is usual between FMUs.

The launch draws this beside the ports. It travels inside an FMU, so it imports no neighbours.
"""

from shaftnet.adapters import Block, Input, Output, Parameter

# Slip is taken relative to at least this speed, in m/s, as explicit tyres must.
_LOW_SPEED = 1.0


class ExplicitCar(Block):
    mass = Parameter("Mass of the whole car", "kg")
    drag = Parameter("Air drag over speed squared", "N.s2/m2")
    radius = Parameter("Rolling radius", "m")
    slip_stiffness = Parameter("A tyre's force per unit of slip", "N")
    limit = Parameter("A tyre's most force", "N")

    front_spin = Input("Speed of a front wheel", "rad/s")
    rear_spin = Input("Speed of a rear wheel", "rad/s")

    front_torque = Output("Torque of the road on a front wheel", "N.m")
    rear_torque = Output("Torque of the road on a rear wheel", "N.m")
    rear_force = Output("Force of a rear tyre", "N")
    speed = Output("The car's speed", "m/s")

    def step(self, step: float) -> None:
        front, rear = self._tyre_force(self.front_spin), self._tyre_force(self.rear_spin)
        self.front_torque, self.rear_torque = -front * self.radius, -rear * self.radius
        self.rear_force = rear
        # M v' = ΣF − c v |v|
        force = 2 * (front + rear) - self.drag * self.speed * abs(self.speed)
        self.speed += step * force / self.mass

    def _tyre_force(self, spin: float) -> float:
        slip = (spin * self.radius - self.speed) / max(abs(self.speed), _LOW_SPEED)
        return float(min(max(self.slip_stiffness * slip, -self.limit), self.limit))
