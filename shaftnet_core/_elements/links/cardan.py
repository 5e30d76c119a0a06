"""The Cardan, Hooke or universal joint.

With θ the angle of a's yoke and q = tan²(bend / 2), b leads a by

    lead = atan2(q sin 2θ, 1 - q cos 2θ),    which is to say   tan(θ + lead) = tan θ / cos(bend)
"""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np

from ..._declaration.equations import WHOLE, KindEquations
from ..._declaration.fields import Number
from ..._declaration.formula import Formula, atan2, cos, maximum, sign, sin, tan, where
from ..excitations.spectrum import Periodic, Spectrum, SpeedOf, ValueOf
from ..periodic import (
    declare_resolution,
    frequency,
    or_mean,
    slope_over_angle,
    stage_end,
    unresolved,
)
from ..sources.base import Total, fixed
from ..sources.machine import work_in_tick
from .base import PairLink

_STEEPEST = math.radians(60)
# The share of any drift that each radian of turning takes back. A stage iterates on it.
_RETURN_IN_TICKS, _RETURN_IN_STAGES = 1.0, 0.02
_MOST_DRAINED = 0.01


class Cardan(PairLink, Periodic):
    """A universal joint: `b` runs ahead of `a` and falls back twice in each turn."""

    alarms: ClassVar[tuple[str, ...]] = (
        f"ticks have drained over {100 * _MOST_DRAINED:g} % of the energy through its changing "
        'ratio; use method = "precise", or a shorter `maxStep`',
        *unresolved("a twentieth of its turn"),
    )
    elsewhere: ClassVar[dict[str, str]] = PairLink.elsewhere | {"angle": "write `bend`"}

    kind: Literal["cardan"] = "cardan"
    bend: Annotated[
        float,
        Number(
            'Angle between the two shafts, as "8 deg"', "rad", minimum=-_STEEPEST, maximum=_STEEPEST
        ),
    ]
    phase: Annotated[
        float,
        Number(
            "Angle of a's yoke out of the plane of the bend, while a's own angle is 0",
            "rad",
            initial=True,
        ),
    ] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        half, phase = tan(eq.field("bend") / 2), eq.field("phase")
        q = fixed(eq, half * half)

        def lead(angle: Formula) -> Formula:
            twice = 2 * (angle + phase)
            return atan2(q * sin(twice), 1 - q * cos(twice))

        def slope(angle: Formula) -> Formula:
            return (1 - q * q) / (1 + q * q - 2 * q * cos(2 * (angle + phase))) - 1

        # The row holds speeds, so angles would drift. Its ratio takes that back, and does no work.
        eq.start(offset := eq.memory(), a.angle + lead(a.angle) - b.angle)
        drift = stage_end(a) + lead(stage_end(a)) - stage_end(b) - offset
        rate = where(
            WHOLE.precise, _RETURN_IN_STAGES, _RETURN_IN_TICKS / (1 + abs(WHOLE.tick * a.speed))
        )
        # Far from its place, as when its speeds conflict, b gains a tenth at the most.
        returned = sign(a.speed) * rate * drift / (1 + 10 * abs(drift))
        gain = (1 + slope_over_angle(a, lead, slope)) * (1 + returned)
        eq.define(ratio := eq.memory(), 1 / or_mean(eq, gain, 1))
        # a - ratio b = 0
        row = eq.hold({a: 1, b: -ratio})
        eq.start(row.ripples, 1)
        eq.start(ratio, 1 / or_mean(eq, 1 + slope(a.angle), 1))
        eq.start(Formula("ENTRY", index=1), -ratio)
        # A tick meets each new ratio as a small impact, whose heat is the method's and not real.
        heat = -work_in_tick(eq, [row])
        eq.add_after_tick(WHOLE.dissipated, -heat)
        eq.add_after_tick(WHOLE.numerical, heat)
        slip = a.speed - ratio * b.speed
        eq.output(ratio=ratio, torque=row.torque, slip=slip, loss=0, power=row.power)
        # That heat is set against the most kinetic energy so far, and the work that has passed.
        eq.after_tick(most := eq.memory(), maximum(most, Formula("KINETIC")))
        drained, passed = (Total(eq, each).so_far for each in (heat, row.power * WHOLE.span))
        is_draining = (q > 0) * (drained > _MOST_DRAINED * (most + abs(passed)))
        declare_resolution(eq, frequency(2, a) * (q > 0), is_draining)

    def _rippled_parts(self) -> tuple[str, ...]:
        return (self.b,)

    def _spectra(self, speed_of: SpeedOf, value_of: ValueOf) -> list[Spectrum]:
        if not (q := math.tan(value_of("bend") / 2) ** 2):
            return []
        # lead = q sin 2θ + q² sin 4θ / 2 + ..., of which the first term is taken.
        lead = np.full((len(speed_of(self.a)), 1), -1j * q * np.exp(2j * value_of("phase")))
        return [Spectrum(self.a, np.array([2.0]), {}, lead=lead)]
