"""An electric machine with its inverter."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

from ..._declaration.equations import WHOLE, KindEquations, end_speed
from ..._declaration.fields import Number, Reference
from ..._declaration.formula import Formula, Term, as_formula, clamp, maximum, minimum, sign, where
from ..maps import Map, NumberOr, Table
from ..parts import RPM_PER_RAD_PER_S
from ..torque_curve import TorqueCurve
from .base import (
    TINY,
    Lag,
    MapInput,
    PointsInput,
    Total,
    book_heat,
    fixed,
    kept,
    lagged,
    planned,
    table_in,
)
from .battery import BUS
from .machine import FullLoad, Machine, declare_shaft, fade_of, ramp

_EFFICIENCY = "Power out over power in, either way: a number, or a map"
# The least share of its demand at which a motor estimates what all of it would draw.
_LEAST_SHARE = 0.01


class Motor(Machine):
    """An electric machine, which drives and generates in both directions within one envelope."""

    noun: ClassVar[str] = "a motor"
    elsewhere: ClassVar[dict[str, str]] = {
        "inertia": "give it to the motor's `part`",
        "throttle": "a motor has a `demand`, from -1 to 1",
        "torque": "give `maxTorque`, and the share of it as `demand`",
    }

    battery: (
        Annotated[str, Reference("What supplies it; if unset, an ideal supply", needs="battery")]
        | None
    ) = None
    max_torque: (
        Annotated[float, Number("Most torque", "N.m", minimum=0, needs="max_torque")] | None
    ) = None
    max_power: (
        Annotated[float, Number("Most power at its shaft", "W", positive=True, needs="max_power")]
        | None
    ) = None
    max_speed: (
        Annotated[
            float,
            Number("Speed at which its torque ends", "rad/s", positive=True, needs="max_speed"),
        ]
        | None
    ) = None
    curve: (
        Annotated[
            PointsInput,
            TorqueCurve("Most torque as [rpm, N.m] points; past the last, at constant power"),
        ]
        | None
    ) = None
    demand: Annotated[
        float, Number("Torque as a share of the envelope, -1 to 1", clamp=(-1, 1), share=True)
    ] = 0.0
    efficiency: Annotated[
        float | MapInput,
        NumberOr(
            _EFFICIENCY, positive=True, maximum=1, table=Map(_EFFICIENCY, kinds=("efficiency",))
        ),
    ] = 1.0
    loss: (
        Annotated[
            MapInput,
            Map("A map of the power that it loses, beside its efficiency", kinds=("loss",)),
        ]
        | None
    ) = None
    lag: Lag | None = None

    def conflicts(self) -> Iterator[str]:
        if self.max_torque is None and not self.curve:
            yield "`maxTorque` is missing; add it, or a `curve` of the most torque over rpm"
        if isinstance(self.curve, tuple) and min(map(min, self.curve)) < 0:
            yield "`curve` has a value below 0; give one quadrant, which holds for all four"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        (dof,) = eq.ends
        envelope, demand = _Envelope(eq), lagged(eq, "demand")
        used = demand
        if eq.has("battery"):
            share = _share_of_battery(eq, demand * envelope.faded(dof.speed, demand))
            eq.define(used := eq.memory(), demand * share)

        # T = demand envelope(|speed|). While it drives, the fade at top speed is a row of its own.
        speed = end_speed(dof)
        most = envelope(speed)
        if envelope.fade:
            most *= maximum(envelope.left(speed, 1), used * speed >= 0)
        rows = eq.nonlinear(({dof: 1}, -used * most))
        if envelope.fade:
            start, width = envelope.fade
            at_start = fixed(eq, -envelope(as_formula(start)))
            rows.append(ramp(eq, sign(used) * start, width, used * at_start))

        shaft = declare_shaft(eq, rows)
        loss = _loss(eq, shaft.mean_torque, shaft.mean_speed, shaft.work / WHOLE.span)
        heat = kept(eq, loss * WHOLE.span)
        book_heat(eq, heat)
        drawn = Total(eq, shaft.work + heat)
        if eq.has("battery"):
            eq.after_tick(BUS.taken, BUS.taken + drawn.each_tick)
        eq.output(
            torque=shaft.torque,
            power=drawn.rate,
            loss=Total(eq, heat).so_far,
            energy=drawn.so_far,
            regenerated=Total(eq, maximum(-drawn.each_tick, 0)).so_far,
            envelope=envelope.faded(dof.speed, -dof.speed),
        )


class _Envelope:
    """The most torque at a speed. Called, it stays flat from where the top speed's fade starts."""

    def __init__(self, eq: KindEquations) -> None:
        table = table_in(eq, "curve")
        self._eq, self._curve = eq, FullLoad.of(table) if table else None
        self.fade = fade_of(eq, self._curve)

    def __call__(self, speed: Formula) -> Formula:
        # min(maxTorque, maxPower / |speed|, curve(|speed|))
        eq, curve, limits = self._eq, self._curve, []
        speed = maximum(minimum(abs(speed), self.fade[0]) if self.fade else abs(speed), TINY)
        if eq.has("max_torque"):
            limits.append(eq.field("max_torque"))
        if eq.has("max_power"):
            limits.append(eq.field("max_power") / speed)
        if curve:
            limits.append(
                curve(speed) * (1 if curve.is_flat else minimum(curve.last_speed / speed, 1))
            )
        return minimum(*limits) if limits[1:] else limits[0] if limits else as_formula(0)

    def left(self, speed: Formula, is_braking: Term) -> Formula:
        """Braking fades just past the top speed, or a motor could not come back from there."""
        assert self.fade
        start, width = self.fade
        return clamp((start - abs(speed)) / width + (1 + is_braking), 0, 1)

    def faded(self, speed: Formula, demand: Formula) -> Formula:
        return self(speed) * self.left(speed, demand * speed < 0) if self.fade else self(speed)


def _share_of_battery(eq: KindEquations, wanted: Formula) -> Formula:
    """Asks the battery for the power that a torque takes now. Returns the share that it grants."""
    speed, withheld = eq.ends[0].speed, eq.memory()
    # Losses are not in proportion to the torque, so they are taken at the last tick's share.
    last = maximum(1 - withheld, _LEAST_SHARE)
    torque = last * wanted
    power = torque * speed
    # From a standstill a torque asks for next to nothing, which an empty battery must refuse too.
    asked = planned(eq, (power + _loss(eq, torque, speed, power)) / last + TINY * abs(torque))
    eq.before_tick(BUS.asked, BUS.asked + maximum(asked, 0))
    eq.before_tick(BUS.offered, BUS.offered - minimum(asked, 0))
    share = where(asked < 0, BUS.share_of_offered, BUS.share_of_asked)
    eq.after_tick(withheld, 1 - share)
    eq.output(share=1 - withheld)
    return share


def _loss(eq: KindEquations, torque: Formula, speed: Formula, power: Formula) -> Formula:
    """Electrical less shaft power. Efficiency is power out over power in, either way."""

    def read(table: Table) -> Formula:
        # A map's torque and power are above 0 while it drives. One with no others holds both ways.
        place = {"rpm": abs(speed) * RPM_PER_RAD_PER_S, "power": power}
        place["torque"] = where(speed < 0, -torque, torque)
        if table.axis(last := table.names[-2])[0] >= 0:
            place[last] = abs(place[last])
        return table.at(**place)

    table = table_in(eq, "efficiency")
    efficiency = read(table) if table else eq.field("efficiency")
    loss = power * (where(power > 0, 1 / efficiency, efficiency) - 1)
    return loss + read(table) if (table := table_in(eq, "loss")) else loss
