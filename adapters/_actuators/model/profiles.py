"""Profiles as a file states them, and the shapes that they stand for."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any

import numpy as np

from shaftnet.core._base.errors import ModelError, suggest
from shaftnet.core._declaration.document import Key, Nested, Table
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import (
    Field,
    Number,
    Switch,
    TextError,
    Vector,
    Word,
    item_in,
)

from .fields import Amount, Shift
from .waveforms import WAVES, Loop, Spline, Wave, Waveform, Window

_PULSE_DUTY = 0.1
_CONSTANT = Word("", ("const",))


class Profile(Element):
    """Constant, unless it is one of the subclasses."""

    def build(self, in_cycles: bool) -> Waveform:
        """Raises ValueError with the hint if its fields do not fit together."""
        return Waveform()


class ProfileField(Nested):
    """Either "const", or a table whose one key is the kind of profile."""

    holds: type[Element] = Profile
    otherwise: Field | None = _CONSTANT

    @property
    def table(self) -> Table:
        return PROFILE

    def check(self, value: object) -> Profile:
        if isinstance(value, str) and value == "const":
            return Profile()
        if not isinstance(value, Mapping) or len(value) != 1:
            raise ValueError(
                f'give "const", or a table with one of the keys {", ".join(_KINDS)}, '
                "such as { ramp = { time = 2 } }"
            )
        [(kind, fields)] = value.items()
        if kind not in _KINDS:
            raise ValueError(f"unknown profile; {suggest(kind, _KINDS)}")
        try:
            profile: Profile = PROFILE.keys[kind].field.check(fields)
        except ModelError as error:
            raise error.within(kind) from None
        return profile


class _Keys(Field):
    def check(self, value: Any) -> tuple[tuple[float, float], ...]:
        try:
            if not isinstance(value, list | tuple | np.ndarray) or not len(value):
                raise ValueError
            keys = tuple((item_in("s", x), item_in(None, y)) for x, y in value)
        except TextError:
            raise
        except (TypeError, ValueError):
            raise ValueError("give a list of [place, value] pairs of finite numbers") from None
        for number, ((before, _), (after, _)) in enumerate(pairwise(keys), start=2):
            if after <= before:
                raise ValueError(
                    f"key {number} is at {after:g}, after {before:g}; give rising places"
                )
        return keys

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": Vector("", lengths=(2,)).json_schema(), "minItems": 1}


def _period(stated: float | None, in_cycles: bool) -> float:
    if in_cycles and stated not in (None, 1):
        raise ValueError(f"period = {stated:g}: with `over` it is 1 cycle; leave it out")
    if stated is None and not in_cycles:
        raise ValueError("`period` is missing; add it, or run the profile `over` something")
    return stated or 1.0


_Period = Annotated[
    float,
    Number("Length of one cycle; required unless it runs `over` something", "s", minimum=1e-9),
]


class _For(Profile):
    duration: Annotated[float, Number("How long it lasts", "s", minimum=1e-9)]

    def build(self, in_cycles: bool) -> Waveform:
        return Window(Waveform(), length=self.duration)


class _Delay(Profile):
    after: Annotated[float, Number("How long it waits", "s", minimum=0)]
    inner: Annotated[Profile, ProfileField("What follows the wait")] = Profile()

    def build(self, in_cycles: bool) -> Waveform:
        return Window(self.inner.build(in_cycles), start=self.after)


class _Periodic(Profile):
    period: _Period | None = None
    duty: (
        Annotated[
            float,
            Number(
                "Share of the cycle that the wave fills, up to 1; if unset, 0.5 for `square` "
                "and `half-sine`, else 1",
                positive=True,
            ),
        ]
        | None
    ) = None
    phase: Annotated[Amount, Shift("Cycles, or the angle, already gone at the start", ("rad",))] = (
        Amount(0)
    )
    shape: Annotated[str, Word("The wave", tuple(WAVES))] = "square"

    def build(self, in_cycles: bool) -> Waveform:
        duty = self.duty or (0.5 if self.shape in ("square", "half-sine") else 1.0)
        if duty > 1:
            raise ValueError(f"duty = {duty:g}: give at most 1")
        phase = self.phase.number / (math.tau if self.phase.unit else 1)
        if not self.phase.unit and abs(phase) > 1:
            raise ValueError(
                f'phase = {phase:g} is in cycles; give at most 1, or an angle as "{phase:g}deg"'
            )
        return Wave(_period(self.period, in_cycles), duty, phase % 1, self.shape)


class _Pulse(Profile):
    period: _Period | None = None
    count: (
        Annotated[int, Number("How many pulses; endless if unset", minimum=1, integer=True)] | None
    ) = None
    width: (
        Annotated[
            float,
            Number("How long each lasts; if unset, a tenth of the period", "s", minimum=1e-9),
        ]
        | None
    ) = None

    def build(self, in_cycles: bool) -> Waveform:
        period = _period(self.period, in_cycles)
        width = self.width or period * _PULSE_DUTY
        if width > period:
            raise ValueError(f"width = {width:g}: give at most the period, {period:g}")
        pulses = Wave(period, width / period, 0.0, "square")
        if self.count is None:
            return pulses
        if in_cycles:
            raise ValueError("with `over` a profile repeats for ever; leave out `count`")
        return Window(pulses, length=(self.count - 1) * period + width)


class _Curve(Profile):
    keys: Annotated[Sequence[tuple[float, float]], _Keys("[place, value] pairs, in rising place")]
    interp: Annotated[str, Word("How keys are joined", ("linear", "step", "smooth"))] = "linear"
    loop: Annotated[bool, Switch("Whether it starts again after its last key")] = False

    def build(self, in_cycles: bool) -> Waveform:
        spline = Spline(self.keys, self.interp)
        if not self.loop:
            return spline
        if spline.span == math.inf:
            raise ValueError("a curve loops from 0 to its last key; put that after 0")
        if in_cycles and spline.span > 1:
            raise ValueError("with `over` one cycle is 1; give keys from 0 to 1")
        return Loop(spline, 1.0 if in_cycles else spline.span)


class _Ramp(Profile):
    time: Annotated[float, Number("How long it takes to reach 1", "s", minimum=1e-9)]

    def build(self, in_cycles: bool) -> Waveform:
        return Spline([(0.0, 0.0), (self.time, 1.0)], "linear")


_KINDS: dict[str, type[Profile]] = {
    "for": _For,
    "delay": _Delay,
    "periodic": _Periodic,
    "pulse": _Pulse,
    "curve": _Curve,
    "ramp": _Ramp,
}
PROFILE = Table(
    "profile",
    {
        kind: Key(Nested("One kind of profile", Table(f"{kind}Profile", element=profile)))
        for kind, profile in _KINDS.items()
    },
)


def shape_over(profile: Profile, variable: str) -> Waveform:
    """`variable` is "time", "angle", "phase" or "sensor"."""
    shape = profile.build(in_cycles=variable != "time")
    if shape.repeats or variable == "sensor":
        return shape
    if variable == "time":
        return Window(shape)
    if 1 < shape.span < math.inf and not isinstance(profile, _Delay):
        raise ValueError(f"it runs to {shape.span:g}, but with `over` one cycle is 1; shorten it")
    return Loop(shape, 1.0)
