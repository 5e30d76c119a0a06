"""What may act along one coordinate of a joint, as rows: a lock, stops, a motor, a spring."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from shaftnet.core._base.errors import ModelError

from .._bodies.mujoco.constraints import JacobianRow, Row
from .._bodies.mujoco.jointed_stepper import Mechanics
from .model import MOTOR_MODELS, MOTOR_MODES, NO_LIMIT

# A gap that a joint finds is closed at up to this speed, slowing at this rate to arrive. That is
# well under gravity, so that a load which is reeled in does not fly on.
CORRECTION_SPEED = 3.0
_CORRECTION_RATE = 4.0
_VELOCITY, _POSITION = MOTOR_MODES.index("velocity"), MOTOR_MODES.index("position")


class Axis(NamedTuple):
    """A coordinate. A sub-step that ends with `lever` at speed s adds h (s + bend) to it.

    `bend` is what the bodies' turning adds. Rows that allow for it hold positions, not only speeds,
    and so lose no energy.
    """

    value: float
    rate: float
    bend: float
    lever: JacobianRow


def closing_speed(gap: float, h: float, fastest: float = CORRECTION_SPEED) -> float:
    """How fast a coordinate may move toward a stop that is `gap` away. Negative beyond it."""
    if gap >= 0:
        return gap / h
    return -min(-gap / h, fastest, math.sqrt(-2 * _CORRECTION_RATE * gap))


def lock(world: Mechanics, axis: Axis, h: float, is_seated: bool) -> Row:
    """Holds a coordinate at zero. Until it is seated, it is brought there gently."""
    gap = abs(axis.value)
    # A halved sub-step must not make more speed of the same error.
    speed = gap / (world.max_sub_step if is_seated else h)
    if not is_seated and gap:
        closing = -math.copysign(1, axis.value) * axis.rate
        gentle = min(-closing_speed(-gap, h), max(closing, 0) + _CORRECTION_RATE * h)
        # What comes in faster is braked evenly over the gap: deceleration = closing² / (2 gap).
        braked = closing - h * closing**2 / (2 * gap)
        speed = min(speed, max(gentle, braked))
    speed = -math.copysign(speed, axis.value) - axis.bend
    return world.add(Row(axis.lever, speed, structural=True, idle=is_seated))


def spring(axis: Axis, h: float, stiffness: float, damping: float, mobility: float) -> Row:
    """Pulls `axis.value` to zero. `mobility` is at least the inverse inertia that it meets.

    force = −k (x₋ + 2 x + x₊)/4 − c (θ v₊ + (1 − θ) v₋). This keeps the energy of an undamped
    spring, however stiff. θ is ½ unless the damper is so strong that it would ring.
    """
    share = 1 - 1 / max(damping * mobility * h, 2)
    slope = stiffness * h / 4 + damping * share
    before = axis.rate - axis.bend
    pull = stiffness * (axis.value - h * before / 4) + damping * (1 - share) * before
    return Row(axis.lever, -pull / slope - axis.bend, slope=slope)


class Grip:
    """Holds a speed with a capped force. It takes back what the solver lets creep."""

    def __init__(self) -> None:
        self.lag = 0.0

    def row(self, axis: Axis, h: float, speed: float, cap: float) -> Row:
        return Row(axis.lever, speed - axis.bend - self.lag / h, -cap, cap)

    def follow(self, row: Row | None, h: float) -> None:
        self.lag = 0.0 if row is None or row.saturated else h * (row.reached - row.speed)


class Freedom:
    """A free coordinate: its stops, and one of a motor, a yield and a spring, in that order."""

    most_rows = 3

    def __init__(self, world: Mechanics, is_angle: bool) -> None:
        self._world = world
        self._scale = math.pi / 180 if is_angle else 1.0
        self.grip = Grip()
        self.low, self.high = -math.inf, math.inf
        self._speed: float | None = None
        self._stiffness = self._damping = 0.0
        self.forget_rows()

    def forget_rows(self) -> None:
        self._stops: list[Row] = []
        self._drive: Row | None = None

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

    def act(self, axis: Axis, h: float, gripped: Axis | None = None) -> None:
        """`gripped` stands in for `axis` where only its speed matters."""
        add = self._world.add
        self.forget_rows()
        slowest = -closing_speed(axis.value - self.low, h)
        fastest = closing_speed(self.high - axis.value, h)
        if math.isfinite(slowest):
            self._stops.append(add(Row(axis.lever, slowest - axis.bend, low=0.0)))
        if math.isfinite(fastest):
            self._stops.append(add(Row(axis.lever, fastest - axis.bend, high=0.0)))
        if (speed := self._speed) is not None:
            if self._cap == math.inf:
                # Against a stop its force would have no bound.
                speed = min(max(speed, slowest), fastest)
            self._drive = add(self.grip.row(gripped or axis, h, speed, self._cap))
        elif self._stiffness or self._damping:
            mobility = 1.0 if self._per_inertia else self._world.free_mobility(axis.lever)
            offset = axis._replace(value=axis.value - self._target)
            self._drive = row = add(spring(offset, h, self._stiffness, self._damping, mobility))
            row.low, row.high, row.per_inertia = -self._cap, self._cap, self._per_inertia

    def follow(self, h: float) -> None:
        self.grip.follow(None if self._speed is None else self._drive, h)

    @property
    def rows(self) -> list[Row]:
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
        return bool(drive and self._yields and drive.saturated and abs(drive.reached) > 1e-9)
