"""A load that knows only speed and torque."""

from shaftnet.adapters import Block, Input, Output, Parameter


class Fan(Block):
    speed = Input("Speed of the shaft", "rad/s")
    torque = Output("Torque of the air on the shaft", "N.m")
    slope = Output("How much that torque falls as the shaft speeds up", "N.m.s/rad")
    drag = Parameter("Torque over speed squared, in N.m.s2", default=0.5)

    def step(self, step: float) -> None:
        self.torque = -self.drag * self.speed * abs(self.speed)
        self.slope = 2 * self.drag * abs(self.speed)
