from shaftnet.adapters import Block, Input, Output, Parameter


class Governor(Block):
    speed = Input("Speed to hold down", "rad/s")
    demand = Output("Share of the torque")
    top_speed = Parameter("Speed at which the demand ends", "rad/s", default=50)

    def step(self, step):
        self.demand = 1 - self.speed / self.top_speed
