"""The outputs that results from an earlier release may lack."""

from shaftnet.core._base.variable import Variable

# The group and field of each output that the first release lacked. Its checkpoints name no columns,
# so they can only be read with this list. tests/release fails until a new output is added here.
_NEWER = {
    ("parts", "acceleration"),
    ("parts", "power"),
    ("parts", "dragLoss"),
    ("links", "power"),
    ("links", "alarm"),
    ("links", "stress"),
    ("wheels", "slipLoss"),
    ("wheels", "brakeHeat"),
    ("wheels", "steerAngle"),
    ("wheels", "inclination"),
    ("", "pastCurve"),
    ("", "spinAlarm"),
    *(("particles", axis) for axis in "xyz"),
}


def is_newer(output: Variable) -> bool:
    return (output.group, output.field) in _NEWER
