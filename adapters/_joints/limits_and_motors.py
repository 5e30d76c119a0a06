"""The constraint rows along one coordinate of a joint: a lock, stops, a motor or a spring."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from shaftnet.core._base.errors import ModelError

from .._bodies.constraints import ConstraintRow, JacobianRow
from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._common.state import Stateful
from .model import MOTOR_MODELS, MOTOR_MODES, NO_LIMIT

# A joint closes a gap at up to this speed, and with this acceleration, in m or rad and s. That is
# well under gravity, so that a load which is reeled in does not fly on.
CORRECTION_SPEED = 3.0
_CORRECTION_RATE = 4.0
_VELOCITY, _POSITION = MOTOR_MODES.index("velocity"), MOTOR_MODES.index("position")


class Coordinate(NamedTuple):
    """A joint coordinate. A sub-step that ends with the speed s along `jacobian` adds
    h (s + convective) to its value.

    The convective term, about h/2 · J̇ q̇, comes from the Jacobian's turning with the bodies. Rows
    that allow for it hold positions, not only speeds, and so lose no energy.
    """

    value: float
    rate: float
    convective: float
    jacobian: JacobianRow


def closing_speed(gap: float, h: float, fastest: float = CORRECTION_SPEED) -> float:
    """How fast a coordinate may move toward a stop that is `gap` away. Negative beyond it."""
    if gap >= 0:
        return gap / h
    return -min(-gap / h, fastest, math.sqrt(-2 * _CORRECTION_RATE * gap))


def lock(world: JointedStepper, coord: Coordinate, h: float, is_seated: bool) -> ConstraintRow:
    """Holds a coordinate at zero. Until it is seated, it is brought there gently."""
    gap = abs(coord.value)
    # Dividing by the longest sub-step keeps a halved one from correcting the same error faster.
    speed = gap / (world.max_sub_step if is_seated else h)
    if not is_seated and gap:
        closing = -math.copysign(1, coord.value) * coord.rate
        gentle = min(-closing_speed(-gap, h), max(closing, 0) + _CORRECTION_RATE * h)
        # What comes in faster is braked evenly over the gap: deceleration = closing² / (2 gap).
        braked = closing - h * closing**2 / (2 * gap)
        speed = min(speed, max(gentle, braked))
    speed = -math.copysign(speed, coord.value) - coord.convective
    return world.add_row(ConstraintRow(coord.jacobian, speed, structural=True, workless=is_seated))


def spring(
    coord: Coordinate, h: float, stiffness: float, damping: float, mobility: float
) -> ConstraintRow:
    """Pulls `coord.value` to zero. `mobility` is at least the inverse inertia that it meets.

    force = −k (x₋ + 2 x + x₊)/4 − c (θ v₊ + (1 − θ) v₋). This keeps the energy of an undamped
    spring, however stiff. θ is ½ unless the damper is so strong that it would ring.
    """
    share = 1 - 1 / max(damping * mobility * h, 2)
    effective = stiffness * h / 4 + damping * share
    before = coord.rate - coord.convective
    pull = stiffness * (coord.value - h * before / 4) + damping * (1 - share) * before
    return ConstraintRow(coord.jacobian, -pull / effective - coord.convective, damping=effective)


class SpeedHold(Stateful):
    """Holds a speed with a capped force, and takes back the creep that the row's compliance
    allows."""

    saved = ("lag",)
    lag = 0.0

    def row(self, coord: Coordinate, h: float, speed: float, cap: float) -> ConstraintRow:
        return ConstraintRow(coord.jacobian, speed - coord.convective - self.lag / h, -cap, cap)

    def after_substep(self, row: ConstraintRow | None, h: float) -> None:
        self.lag = 0.0 if row is None or row.saturated else h * (row.end_speed - row.speed)


class FreeAxis:
    """A free coordinate of a joint: its stops, and the first that is set of a motor, a yield force
    and a spring."""

    max_rows = 3

    def __init__(self, world: JointedStepper, is_angle: bool) -> None:
        self._world = world
        self._scale = math.pi / 180 if is_angle else 1.0
        self.hold = SpeedHold()
        self.low, self.high = -math.inf, math.inf
        self._speed: float | None = None
        self._stiffness = self._damping = 0.0
        self.forget_rows()

    def forget_rows(self) -> None:
        self._stops: list[ConstraintRow] = []
        self._drive: ConstraintRow | None = None

    def set_range(self, *ranges: tuple[float, float]) -> None:
        """In degrees or metres; all of them hold."""
        low = max((low for low, _ in ranges), default=-NO_LIMIT)
        high = min((high for _, high in ranges), default=NO_LIMIT)
        if low > high:
            raise ModelError(f"its limits leave no range ({low:g} to {high:g}); keep min under max")
        self.low = low * self._scale if low > -NO_LIMIT else -math.inf
        self.high = high * self._scale if high < NO_LIMIT else math.inf

    def set_drive(self, settings: Mapping[str, float], prefix: str, yielding: float) -> None:
        """The motor's settings start with `prefix`."""
        mode, model = settings[prefix + "motorMode"], settings[prefix + "motorModel"]
        for key, code, options in (("Mode", mode, MOTOR_MODES), ("Model", model, MOTOR_MODELS)):
            if code not in range(len(options)):
                codes = ", ".join(f"{n} for {option}" for n, option in enumerate(options))
                raise ModelError(f"{prefix}motor{key} = {code:g}: give {codes}")
        self._speed, self._target, self._stiffness, self._damping = None, 0.0, 0.0, 0.0
        self._cap = settings[prefix + "motorMaxForce"] or math.inf
        self._per_inertia, self._yields = True, False
        if mode == _VELOCITY:
            self._speed = settings[prefix + "motorVelocity"]
        elif mode == _POSITION:
            self._target = settings[prefix + "motorTarget"] * self._scale
            self._stiffness = settings[prefix + "motorStiffness"]
            self._damping = settings[prefix + "motorDamping"]
            self._per_inertia = model == MOTOR_MODELS.index("acceleration")
        elif yielding:
            self._speed, self._cap, self._yields = 0.0, yielding, True
        else:
            self._stiffness = max(settings.get("stiffness", 0.0), 0.0)
            self._damping = max(settings.get("damping", 0.0), 0.0)
            self._cap = math.inf

    @property
    def is_idle(self) -> bool:
        is_driven = self._speed is not None or self._stiffness or self._damping
        return not is_driven and self.low == -math.inf and self.high == math.inf

    def apply_forces(self, coord: Coordinate, h: float, spin: Coordinate | None = None) -> None:
        """`spin`, if given, replaces `coord` for a speed motor or a yield."""
        add_row = self._world.add_row
        self.forget_rows()
        slowest = -closing_speed(coord.value - self.low, h)
        fastest = closing_speed(self.high - coord.value, h)
        for stop, low, high in ((slowest, 0.0, math.inf), (fastest, -math.inf, 0.0)):
            if math.isfinite(stop):
                row = ConstraintRow(coord.jacobian, stop - coord.convective, low, high)
                self._stops.append(add_row(row))
        if (speed := self._speed) is not None:
            if self._cap == math.inf:
                # Against a stop its force would have no bound.
                speed = min(max(speed, slowest), fastest)
            self._drive = add_row(self.hold.row(spin or coord, h, speed, self._cap))
        elif self._stiffness or self._damping:
            mobility = 1.0 if self._per_inertia else self._world.free_mobility(coord.jacobian)
            offset = coord._replace(value=coord.value - self._target)
            self._drive = row = add_row(spring(offset, h, self._stiffness, self._damping, mobility))
            row.low, row.high, row.per_inertia = -self._cap, self._cap, self._per_inertia

    def after_substep(self, h: float) -> None:
        self.hold.after_substep(None if self._speed is None else self._drive, h)

    @property
    def rows(self) -> list[ConstraintRow]:
        return [*self._stops, self._drive] if self._drive else self._stops

    @property
    def limit_force(self) -> float:
        return sum((row.force for row in self._stops), 0.0)

    @property
    def motor_force(self) -> float:
        return self._drive.force if self._drive else 0.0

    @property
    def is_slipping(self) -> bool:
        drive = self._drive
        return bool(drive and self._yields and drive.saturated and abs(drive.end_speed) > 1e-9)
