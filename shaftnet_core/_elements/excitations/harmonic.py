"""One harmonic of a part's angle, such as a propeller's blade order."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np

from ..._declaration.equations import KindEquations
from ..._declaration.fields import End, Number
from ..._declaration.formula import cos
from ..maps import NumberOr
from ..parts import RPM_PER_RAD_PER_S
from ..periodic import acting_phase, acting_speed, declare_resolution, frequency, unresolved
from ..sources.base import PointsInput, table_in
from ..torque_curve import TorqueCurve
from .base import Excitation, declare_torques
from .spectrum import Spectrum, SpeedOf, ValueOf

_AMPLITUDE = "Its peak torque: a number, or [rpm, N.m] points over the part's speed"


class Harmonic(Excitation):
    """A torque of `amplitude` × cos(`order` × the part's angle + `phase`)."""

    alarms: ClassVar[tuple[str, ...]] = unresolved("a tenth of its period")
    elsewhere: ClassVar[dict[str, str]] = {
        "orders": "give one excitation for each `order`",
        "bore": 'add kind = "cylinders"',
        "frequency": 'for a torque over time, give a part torque = "10 * sin(2 * pi * 50 * time)"',
    }

    kind: Literal["harmonic"] = "harmonic"
    part: Annotated[str, End("The part that it acts on, and whose angle it follows")]
    order: Annotated[float, Number("Periods in each turn of the part", positive=True, initial=True)]
    amplitude: Annotated[
        float | PointsInput,
        NumberOr(_AMPLITUDE, "N.m", needs="amplitude", table=TorqueCurve(_AMPLITUDE)),
    ]
    phase: Annotated[float, Number("How far it leads a cosine", "rad")] = 0.0

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        if not eq.has("amplitude"):
            return
        (dof,), order, table = eq.ends, eq.field("order"), table_in(eq, "amplitude")
        rpm = abs(acting_speed(dof)) * RPM_PER_RAD_PER_S
        amplitude = table.at(rpm=rpm) if table else eq.field("amplitude")
        phase = acting_phase(eq, dof, order, eq.field("phase"), math.tau)
        declare_torques(eq, [(amplitude * cos(phase), 0)])
        declare_resolution(eq, frequency(order, dof) * (True if table else amplitude != 0))

    def _spectra(self, speed_of: SpeedOf, value_of: ValueOf) -> list[Spectrum]:
        rpms = np.abs(speed_of(self.part)) * RPM_PER_RAD_PER_S
        points = self.amplitude if isinstance(self.amplitude, tuple) else None
        sizes = np.interp(rpms, *np.transpose(points or [(0, value_of("amplitude"))]))
        torques = sizes[:, None] * np.exp(1j * value_of("phase"))
        return [Spectrum(self.part, np.array([value_of("order")]), {self.part: torques})]
