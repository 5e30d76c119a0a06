"""What the actuators' tests share."""

from shaftnet.adapters._actuators.component import Actuators

SPACE = {"gravity": 0, "ground": False}


def torque(name="a", **fields):
    return {"name": name, "kind": "torque", "magnitude": 1} | fields


def body(name, **fields):
    return {"name": name, "mass": 2, "inertia": [1, 1, 1], "position": [0, 0, 0]} | fields


class ActuatorRig:
    """The actuators alone, with no FMU round them."""

    def __init__(self, *actuators, start=0.0, **keys):
        self.component = Actuators({"actuators": list(actuators), **keys})
        self.position = {v.name: n for n, v in enumerate(self.component.variables)}
        self.component.start(start)

    def __getitem__(self, name):
        return self.component.get(self.position[name])

    def __setitem__(self, name, value):
        self.component.set(self.position[name], value)

    def count(self, kind, source="a"):
        return self[f"events.{source}.{kind}.count"]

    def run(self, duration, step=0.1, name="a"):
        """Returns the impulse of the actuator `name`, if it gives a torque."""
        impulse, effort = 0.0, f"actuators.{name}.torque"
        for _ in range(round(duration / step)):
            self.component.step(step)
            impulse += self[effort] * step if effort in self.position else 0
        return impulse


def times(result, source, kind):
    is_wanted = (result["events.source"] == source) & (result["events.kind"] == kind)
    return result["events.time"].values[is_wanted.values]
