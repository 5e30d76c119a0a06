"""From a joint's settings to the sn_free_axis of one of its free coordinates."""

import math
from collections.abc import Mapping
from typing import Any

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.sizes import LARGEST

from .inputs import option_of
from .model import MOTOR_MODELS, MOTOR_MODES, NO_LIMIT

_VELOCITY, _POSITION = MOTOR_MODES.index("velocity"), MOTOR_MODES.index("position")


class FreeAxis:
    """Its stops, and the first that is set of a motor, a yield force and a spring."""

    max_rows = 3

    def __init__(self, struct: Any, is_angle: bool) -> None:
        self.c, self._scale = struct, math.pi / 180 if is_angle else 1.0
        self._prefix = ""
        self.set_range()

    def set_range(self, *ranges: tuple[float, float]) -> None:
        """In degrees or metres; all of them hold."""
        low = max((low for low, _ in ranges), default=-NO_LIMIT)
        high = min((high for _, high in ranges), default=NO_LIMIT)
        if low > high:
            raise ModelError(f"its limits leave no range ({low:g} to {high:g}); keep min under max")
        self.c.low = low * self._scale if low > -NO_LIMIT else -math.inf
        self.c.high = high * self._scale if high < NO_LIMIT else math.inf
        self._note_activity()

    def set_drive(self, settings: Mapping[str, float], prefix: str, yielding: float) -> None:
        """The motor's settings start with `prefix`."""
        mode = settings[prefix + "motorMode"]
        option_of(settings, prefix + "motorMode", MOTOR_MODES)
        gains_give = option_of(settings, prefix + "motorModel", MOTOR_MODELS)
        c, self._prefix = self.c, prefix
        c.speed = c.target = c.stiffness = c.damping = 0.0
        c.cap = settings[prefix + "motorMaxForce"] or math.inf
        c.holds_speed, c.per_inertia, c.yields = False, True, False
        c.is_motor = mode in (_VELOCITY, _POSITION)
        if mode == _VELOCITY:
            c.holds_speed, c.speed = True, settings[prefix + "motorVelocity"]
        elif mode == _POSITION:
            c.target = settings[prefix + "motorTarget"] * self._scale
            c.stiffness = settings[prefix + "motorStiffness"]
            c.damping = settings[prefix + "motorDamping"]
            c.per_inertia = gains_give == "acceleration"
        elif yielding:
            c.holds_speed, c.cap, c.yields = True, yielding, True
        else:
            c.stiffness = max(settings.get("stiffness", 0.0), 0.0)
            c.damping = max(settings.get("damping", 0.0), 0.0)
            c.cap = math.inf
        self._note_activity()

    def rest(self) -> None:
        """Takes away its stops and its drive, until they are set again."""
        self.c.is_active = self.c.holds_speed = False

    def start_from(self, inputs: Mapping[str, float]) -> None:
        """The first step ramps from the target that these give."""
        ramp, mode = self.c.state.ramp, inputs[self._prefix + "motorMode"]
        target = inputs[self._prefix + ("motorVelocity" if mode == _VELOCITY else "motorTarget")]
        ramp.last = target if mode == _VELOCITY else target * self._scale
        ramp.mode = mode if abs(target) <= LARGEST else 0

    def _note_activity(self) -> None:
        c = self.c
        is_limited = math.isfinite(c.low) or math.isfinite(c.high)
        c.is_active = bool(is_limited or c.holds_speed or c.stiffness or c.damping)
