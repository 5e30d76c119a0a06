"""The base class of users' own driveline modules, and the small models that they pass along."""

import math
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import NamedTuple

from shaftnet.core._declaration.equations import UNLIMITED

from .block import Block

# Two sides with no inertia between them still need a speed (kg·m²).
_LEAST_INERTIA = 1e-9


class Hold(NamedTuple):
    """Dry friction that keeps a side at `speed`, taking a torque from `low` to `high` off it."""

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
        """As felt through a gear, at a shaft that turns `ratio` times more slowly."""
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
        """Both on one shaft."""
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
        """The torque that it must put on `other` for both to end the step at one speed."""
        return meet(self, other, step).torque


class Shaft(NamedTuple):
    speed: float
    torque: float


def _needed(side: Side, speed: float, step: float) -> float:
    """The torque that takes a side to `speed`, without its hold."""
    return side.inertia * (speed - side.speed) / step - side.torque


def needed_range(side: Side, speed: float, step: float) -> tuple[float, float]:
    """The least and the most torque with which a side ends the step at `speed`."""
    held, low, high = side._hold
    plain = _needed(side, speed, step)
    return plain + (high if speed > held else low), plain + (low if speed < held else high)


def heavier(side: Side, speed: float, step: float) -> Side:
    """With twice the inertia, and a torque with which it needs the same to reach `speed`."""
    extra = side.inertia * (speed - side.speed) / step
    return replace(side, inertia=2 * side.inertia, torque=side.torque + extra)


def meet(first: Side, second: Side, step: float) -> Shaft:
    """The speed that both end the step with on one shaft, and the first's torque on the second."""
    frictions = []
    for side in (first, second):
        held, low, high = side._hold
        (least_a, most_a), (least_b, most_b) = (
            needed_range(s, held, step) for s in (first, second)
        )
        if low < high and least_a + least_b <= 0 <= most_a + most_b:
            least, most = max(least_b, -most_a), min(most_b, -least_a)
            return Shaft(held, max(least, min(0.0, most)))
        frictions.append(high if most_a + most_b < 0 else low)
    inertia = max(first.inertia + second.inertia, _LEAST_INERTIA)
    lacking = sum(_needed(side, second.speed, step) for side in (first, second)) + sum(frictions)
    speed = second.speed - lacking * step / inertia
    # The lighter side's balance has the smaller rounding.
    if first.inertia < second.inertia:
        return Shaft(speed, -(_needed(first, speed, step) + frictions[0]))
    return Shaft(speed, _needed(second, speed, step) + frictions[1])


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
    """

    source: Shaft
    """The `speed` that this shaft has reached, and the `torque` that the source put on it."""
    application: Shaft
    """The `speed` that this shaft has reached, and the `torque` passed to the application."""

    def to_application(self, source: Side, application: Side, step: float) -> Side:
        """What the application feels of this module and its source."""
        raise NotImplementedError

    def to_source(self, source: Side, application: Side, step: float) -> Side:
        """What the source feels of this module and its application."""
        raise NotImplementedError

    def step(self, step: float) -> None:
        """Optional. Runs when both shafts have taken the step: keep state and assign outputs."""
