"""A pair of gears whose teeth bend, have play, and are not quite true."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal

import numpy as np

from ..._declaration.element import expressions_of
from ..._declaration.equations import KindEquations
from ..._declaration.fields import Number
from ..._declaration.formula import Term, cos, sin
from ..excitations.spectrum import Periodic, Spectrum, SpeedOf, ValueOf
from ..periodic import declare_resolution, frequency, or_mean, slope_over_angle, unresolved
from .base import PairLink
from .springs import declare_coil, total

# Of the base radius: a slope of the error past this is a slip of units.
_STEEPEST_ERROR = 0.2


class Mesh(PairLink, Periodic):
    """Gears on a spring along their line of action: `a` turns `ratio` times as fast as `b`."""

    alarms: ClassVar[tuple[str, ...]] = unresolved("a tenth of a tooth's passing")
    unit_swaps: ClassVar[dict[str, str]] = {"rad": "m", "rad/s": "m/s"}
    elsewhere: ClassVar[dict[str, str]] = {
        key: hint for key, hint in PairLink.elsewhere.items() if key != "backlash"
    }

    kind: Literal["mesh"] = "mesh"
    ratio: Annotated[
        float, Number("Speed of a over speed of b; negative reverses", nonzero=True, initial=True)
    ]
    radius: Annotated[float, Number("Base radius of a's gear", "m", positive=True, initial=True)]
    stiffness: Annotated[
        float, Number("Tooth force per deflection, along the line of action", "N/m", positive=True)
    ]
    damping: Annotated[float, Number("Tooth force per rate of that", "N.s/m", minimum=0)] = 0.0
    backlash: (
        Annotated[
            float,
            Number(
                "Total play along the line of action", "m", minimum=0, needs="backlash", neutral=0
            ),
        ]
        | None
    ) = None
    transmission_error: (
        Annotated[
            float,
            Number(
                "Amplitude by which b lags without load, as a sine of `teeth` × a's angle",
                "m",
                minimum=0,
                needs="transmission_error",
            ),
        ]
        | None
    ) = None
    teeth: (
        Annotated[
            int, Number("Teeth of a's gear", minimum=1, integer=True, initial=True, needs="teeth")
        ]
        | None
    ) = None

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.a, self.b, self.ratio)]

    def conflicts(self) -> Iterator[str]:
        if self.transmission_error is None:
            return
        is_known = "transmission_error" not in expressions_of(self)
        if self.teeth is None:
            yield "`transmissionError` needs `teeth`, which gives its order"
        elif is_known and self.transmission_error * self.teeth > _STEEPEST_ERROR * self.radius:
            yield '`transmissionError` is a large share of a tooth; it is in m, so write "5 um"'

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        radius, ratio = eq.field("radius"), eq.field("ratio")
        arm: Term = radius
        if has_error := eq.has("transmission_error") and eq.has("teeth"):
            size, teeth = eq.field("transmission_error"), eq.field("teeth")
            slope = slope_over_angle(a, lambda x: sin(teeth * x), lambda x: teeth * cos(teeth * x))
            eq.define(arm := eq.memory(), radius - or_mean(eq, size * slope, 0))
        # deflection = radius (a's angle - ratio b's angle) - error sin(teeth a's angle)
        rows = declare_coil(eq, {a: arm, b: -radius * ratio})
        force = total(rows, "torque")
        eq.output(
            ratio=ratio,
            torque=radius * force,
            force=force,
            slip=arm * a.speed - radius * ratio * b.speed,
            windup=rows[0].windup,
            loss=total(rows, "loss"),
            power=total(rows, "power"),
        )
        if has_error:
            declare_resolution(eq, frequency(teeth, a) * (size > 0))

    def _rippled_parts(self) -> tuple[str, ...]:
        return () if self.transmission_error is None else (self.a,)

    def _spectra(self, speed_of: SpeedOf, value_of: ValueOf) -> list[Spectrum]:
        if self.transmission_error is None or not (size := value_of("transmission_error")):
            return []
        teeth, radius = value_of("teeth"), value_of("radius")
        # With the gears held, the deflection is -error sin(teeth θ), whose amplitude is i error.
        passing = teeth * speed_of(self.a)[:, None]
        windup = np.full(passing.shape, 1j * size, np.complex128)
        slip = 1j * passing * windup
        force = value_of("stiffness") * windup + value_of("damping") * slip
        torques = {self.a: -radius * force, self.b: value_of("ratio") * radius * force}
        outputs = {"windup": windup, "slip": slip}
        return [Spectrum(self.a, np.array([teeth], float), torques, radius * force, outputs)]
