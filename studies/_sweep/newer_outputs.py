"""The outputs that results from an earlier release may lack."""

from shaftnet.core._base.variable import ENERGY, EVENTS, Variable

# The group and field of each output that the first release lacked. Its checkpoints name no columns,
# so they can only be read with this list. tests/release fails until a new output is added here.
_NEWER = {
    ("parts", "acceleration"),
    ("parts", "power"),
    ("parts", "dragLoss"),
    ("links", "power"),
    ("links", "alarm"),
    *(("links", field) for field in ("stress", "outputStress", "maxStress")),
    ("bodies", "alarm"),
    ("wheels", "slipLoss"),
    ("wheels", "brakeHeat"),
    ("wheels", "steerAngle"),
    ("wheels", "inclination"),
    ("shafts", "loss"),
    ("", "pastCurve"),
    ("", "spinAlarm"),
    ("", "overlapAlarm"),
    ("meshes", "engaged"),
    ("meshes", "alarm"),
    ("winches", "engaged"),
    *(("particles", axis) for axis in "xyz"),
}
_NEWER_EVENTS = {"engage", "disengage"}


def is_newer(output: Variable) -> bool:
    if output.group == ENERGY:
        return bool(output.owner)
    if output.group == EVENTS:
        return output.owner[-1] in _NEWER_EVENTS
    return (output.group, output.field) in _NEWER
