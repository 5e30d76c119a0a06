"""The base class of users' own driveline modules, and the model of a shaft's side that they use."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple

from shaftnet.core._declaration.equations import UNLIMITED

from .block import Block

# This inertia (kg·m²) gives a shaft a definite speed where neither side has any.
_LEAST_INERTIA = 1e-9


class Hold(NamedTuple):
    """Dry friction that keeps a side at `speed` while it takes a torque from `low` to `high`."""

    speed: float = 0.0
    low: float = 0.0
    high: float = 0.0


def _bounded(torque: float) -> float:
    return max(-UNLIMITED, min(torque, UNLIMITED))


@dataclass(frozen=True)
class Side:
    """All that lies to one side of a shaft, as that shaft feels it over one step:

        inertia × (end speed − speed) / step = torque + the torque that the shaft puts on it

    `Side()` is a free end, and `Side(torque=t)` a torque that does not depend on the speed.
    A side that a brake holds still carries that with it, through every method here.

    Args:
        speed: Its speed at the start of the step, in rad/s.
        inertia: Its inertia, in kg·m².
        torque: The sum of all torques on it but the shaft's, in N·m.

    Raises:
        ValueError: A number is not finite, or the inertia is negative.
    """

    _: KW_ONLY
    speed: float = 0.0
    inertia: float = 0.0
    torque: float = 0.0
    _hold: Hold = field(default=Hold(), repr=False)

    def __post_init__(self) -> None:
        if not (math.isfinite(self.speed + self.torque) and 0 <= self.inertia < math.inf):
            raise ValueError(f"{self}: give finite numbers, and an inertia of 0 or more")

    def geared(self, ratio: float) -> "Side":
        """Returns this side as it is felt through a gear.

        Args:
            ratio: This side's speed over that of the shaft at which it is felt. It cannot be 0.
        """
        if ratio == 0:
            raise ValueError("ratio = 0 is no gear; for neutral, return Side()")
        speed, *limits = self._hold
        low, high = sorted(
            math.copysign(UNLIMITED, limit * ratio) if abs(limit) >= UNLIMITED else limit * ratio
            for limit in limits
        )
        return Side(
            speed=self.speed / ratio,
            inertia=self.inertia * ratio**2,
            torque=self.torque * ratio,
            _hold=Hold(speed / ratio, low, high),
        )

    def __add__(self, other: "Side") -> "Side":
        """Returns this side and `other` together on one shaft."""
        inertia = self.inertia + other.inertia
        momentum = self.inertia * self.speed + other.inertia * other.speed
        weaker, stronger = sorted((self._hold, other._hold), key=lambda hold: hold.high - hold.low)
        low, high = _bounded(weaker.low + stronger.low), _bounded(weaker.high + stronger.high)
        return Side(
            speed=momentum / inertia if inertia else self.speed,
            inertia=inertia,
            torque=self.torque + other.torque,
            _hold=Hold(stronger.speed, low, high),
        )

    def torque_on(self, other: "Side", step: float) -> float:
        """Returns the torque on `other`, in N·m, with which both end the step at one speed.

        Args:
            other: The side at the other end of the shaft.
            step: The length of the step, in s.
        """
        return solve_shaft(self, other, step).torque


class ShaftMotion(NamedTuple):
    """A shaft's speed at the end of a step (rad/s), and its mean torque over the step (N·m)."""

    speed: float
    torque: float


def hold_of(side: Side) -> Hold:
    """For the couplings. Users' modules pass a hold on without seeing it."""
    return side._hold


def _needed(side: Side, speed: float, step: float) -> float:
    """The torque that takes a side to `speed`, without its hold."""
    return side.inertia * (speed - side.speed) / step - side.torque


def needed_range(side: Side, speed: float, step: float) -> tuple[float, float]:
    """The least and the most torque with which a side ends the step at `speed`."""
    held, low, high = side._hold
    plain = _needed(side, speed, step)
    return plain + (high if speed > held else low), plain + (low if speed < held else high)


def with_double_inertia(side: Side, speed: float, step: float) -> Side:
    """The side with twice the inertia, but the same need of torque to reach `speed`."""
    extra = side.inertia * (speed - side.speed) / step
    return replace(side, inertia=2 * side.inertia, torque=side.torque + extra)


def solve_shaft(first: Side, second: Side, step: float) -> ShaftMotion:
    """The speed that both end the step with on one shaft, and the first's torque on the second."""
    frictions = []
    for side in (first, second):
        held, low, high = side._hold
        (least_a, most_a), (least_b, most_b) = (
            needed_range(s, held, step) for s in (first, second)
        )
        if low < high and least_a + least_b <= 0 <= most_a + most_b:
            least, most = max(least_b, -most_a), min(most_b, -least_a)
            return ShaftMotion(held, max(least, min(0.0, most)))
        frictions.append(high if most_a + most_b < 0 else low)
    # Neither is held:  Σ inertia (end speed - speed) / step = Σ (torque - friction)
    inertia = max(first.inertia + second.inertia, _LEAST_INERTIA)
    lacking = sum(_needed(side, second.speed, step) for side in (first, second)) + sum(frictions)
    speed = second.speed - lacking * step / inertia
    # The lighter side's balance has the smaller rounding.
    if first.inertia < second.inertia:
        return ShaftMotion(speed, -(_needed(first, speed, step) + frictions[0]))
    return ShaftMotion(speed, _needed(second, speed, step) + frictions[1])


class Module(Block):
    """A black box in a driveline, with a shaft to its source and one to its application.

    It knows nothing of its neighbours but a `Side` for each, and says what each feels through it:

        class Reduction(Module):
            ratio = Parameter("Source speed over application speed")

            def to_application(self, source, application, step):
                return source.geared(self.ratio)

            def to_source(self, source, application, step):
                return application.geared(1 / self.ratio)

    Both are called more than once in a step, so change your state only in `step`. Inputs, outputs
    and parameters are declared as in any `Block`.

    Attributes:
        source: The `speed` that this shaft has reached (rad/s), and the `torque` that the source
            put on it (N.m).
        application: The `speed` that this shaft has reached (rad/s), and the `torque` passed to
            the application (N.m).
    """

    source: ShaftMotion
    application: ShaftMotion

    def to_application(self, source: Side, application: Side, step: float) -> Side:
        """Returns the side that the application feels: this module together with its source.

        Args:
            source: All that lies beyond the source shaft.
            application: All that lies beyond the application shaft.
            step: The length of the step, in s.
        """
        raise NotImplementedError

    def to_source(self, source: Side, application: Side, step: float) -> Side:
        """Returns the side that the source feels: this module together with its application.

        Args:
            source: All that lies beyond the source shaft.
            application: All that lies beyond the application shaft.
            step: The length of the step, in s.
        """
        raise NotImplementedError

    def step(self, step: float) -> None:
        """Updates the state and assigns the outputs, once both shafts have stepped. It is optional.

        Args:
            step: The length of the step, in s.
        """
