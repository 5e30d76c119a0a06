"""The signals between an actuator and its drive.

The output `actuators.<drive>.<field>` of either side feeds the input `<drive>.<field>` of the
other. Their times are counted from the start of the run.
"""

from collections.abc import Iterable
from dataclasses import replace

from shaftnet.core._base.variable import Variable

from ..._common.variable_list import VariableList, flag, internal, output
from ..model.actuators import Actuator

GROUP = "actuators"
DRIVE, GAUGE = ".drive", ".gauge"


def demands(actuator: Actuator, on_body: bool) -> list[Variable]:
    """What an actuator tells its drive."""
    impulse = "N.s" if actuator.is_linear else "N.m.s"
    # A body moves within a step, so it needs the exact time of an impulse.
    is_timed = on_body and actuator.kind == "impulse"
    covered = "The time that the total covers"
    return {
        "push": [
            output("sent", impulse, "Running total of the impulse"),
            output("sentTime", "s", covered),
            *[output("firedAt", "s", "Time of the latest firing")] * is_timed,
        ],
        "motor": [
            output("target", "rad/s", "Speed to hold"),
            output("limit", "N.m", "Most torque"),
        ],
        "turn": [
            flag("connected", "True: the other outputs can be relied on"),
            output("turned", "rad", "Running total of the angle"),
            output("turnedTime", "s", covered),
            output("rate", "rad/s", "Mean speed foreseen after that"),
            *[
                internal(output("turnedSpeed", "rad/s", "Speed at the time that the total covers")),
                internal(output("foreseenSpeed", "rad/s", "Speed foreseen a step after that")),
            ]
            * on_body,
        ],
        "blade": [
            output("strokes", None, "Running total of the strokes"),
            output("strokesTime", "s", covered),
            output("rate", "1/s", "Mean strokes a second over the last step"),
            output("share", None, "Share of the last step that it rowed"),
        ],
    }[actuator.law]


def motion(is_linear: bool = False) -> list[Variable]:
    """What a gauge reports."""
    speed = output("speed", "m/s" if is_linear else "rad/s", "Speed of what it acts on, along it")
    angle = output("angle", "rad", "Angle of what it acts on, unwrapped")
    return [speed, *[angle] * (not is_linear), internal(output("time", "s", "When that was"))]


def feedback(actuator: Actuator) -> list[Variable]:
    """What a drive tells its actuator."""
    effort = [
        output("work", "J", "Work done so far"),
        output("power", "W", "Mean power over the last step"),
    ]
    own = {
        "push": [internal(output("lag", "s", "How long after its time an impulse is applied"))],
        "motor": [internal(flag("limited", "Whether it ended the step at its torque limit"))],
    }
    return [*motion(actuator.is_linear), *effort, *own.get(actuator.law, [])]


class SignalGroup:
    """Consecutive variables of one owner, read and written by field name."""

    def __init__(
        self, variables: VariableList, group: str, owner: str, fields: Iterable[Variable]
    ) -> None:
        fields = list(fields)
        first = variables.add(group, owner, fields).start
        self._values = variables.values
        self._positions = {field.name: n for n, field in enumerate(fields, start=first)}

    def __contains__(self, field: str) -> bool:
        return field in self._positions

    def __getitem__(self, field: str) -> float:
        return self._values[self._positions[field]]

    def get(self, field: str) -> float:
        """0 if it has no such variable."""
        return self[field] if field in self._positions else 0.0

    def write(self, **values: float) -> None:
        for field, value in values.items():
            self._values[self._positions[field]] = float(value)


def sending(variables: VariableList, drive: str, fields: Iterable[Variable]) -> SignalGroup:
    return SignalGroup(variables, GROUP, drive, fields)


def receiving(variables: VariableList, drive: str, fields: Iterable[Variable]) -> SignalGroup:
    return SignalGroup(
        variables, "", drive, (replace(field, role="input", start=0.0) for field in fields)
    )
