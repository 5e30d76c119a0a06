"""An oar: the path of its blade, the force on the blade, and the law that counts its strokes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ..._bodies.media import Air, Water
from ..._common.geometry import Triple, cross, plus, rotation_of, scaled, to_world, turn
from ..model.actuators import Blade, Oar
from ..model.command_state import Command
from ..model.waveforms import TOLERANCE
from .base import ActuatorLaw, Connections
from .forces import FIRINGS

# The blade rises within this share of the recovery, and drops within the same.
_RISING = 0.25


def _ease(share: float) -> tuple[float, float]:
    """From 0 to 1 along half a cosine, and its slope."""
    return (1 - math.cos(math.pi * share)) / 2, math.pi / 2 * math.sin(math.pi * share)


class BladePose(NamedTuple):
    """In the body's frame."""

    point: Triple
    # Per stroke.
    velocity: Triple
    normal: Triple


def stroke_pose(oar: Oar, strokes: float) -> BladePose:
    phase, (catch, finish) = strokes % 1, oar.arc
    raised = rising = 0.0
    if phase < oar.drive:
        swung, swinging = _ease(phase / oar.drive)
        swinging /= oar.drive
    else:
        length = 1 - oar.drive
        share = (phase - oar.drive) / length
        swung, swinging = _ease(1 - share)
        swinging /= -length
        raised, rising = _ease(min(share / _RISING, (1 - share) / _RISING, 1))
        rising *= math.copysign(1 / (_RISING * length), 0.5 - share)
    arm = to_world(rotation_of(turn(oar.axis, catch + (finish - catch) * swung)), oar.reach)
    tangent = cross(oar.axis, arm)
    feathered = raised * math.pi / 2 * oar.feather
    # It faces the way that it pulls, so that mirrored oars feather alike.
    signed_length = math.copysign(math.hypot(*tangent), finish - catch)
    face = scaled(tangent, math.cos(feathered) / signed_length)
    return BladePose(
        plus(plus(oar.pivot, arm), oar.axis, oar.lift * raised),
        plus(scaled(tangent, (finish - catch) * swinging), oar.axis, oar.lift * rising),
        plus(face, oar.axis, math.sin(feathered)),
    )


def plate_law(
    blade: Blade, water: Water | None, air: Air, height: float, wind: Sequence[float] = ()
) -> tuple[float, Triple]:
    """(k, flow) of  force = k |u| u  along the normal, with u the flow through the face.

    `wind` is the air's present flow, where that is an input.
    """
    medium = water if water and height < water.level else air
    x, y, z = wind if wind and medium is air else medium.flow
    return medium.density * blade.drag_coefficient * blade.area / 2, (x, y, z)


@dataclass
class _Strokes:
    # Since the last restart, as of `time`.
    made: float = 0.0
    time: float = 0.0
    # Within the step.
    rowed: float = 0.0
    rowed_time: float = 0.0


class OarLaw(ActuatorLaw):
    """The command is the stroke rate. Idle, the oar is out of the water."""

    def __init__(self, fields: Blade, connections: Connections) -> None:
        super().__init__(fields, connections)
        self._oar = fields.oar
        self._strokes = _Strokes()
        self.saved.append(self._strokes)
        self._firings = self.add_outputs(FIRINGS)
        self.event_kinds += ["stroke"]

    @property
    def _rate(self) -> float:
        return self.commanded.level / self._oar.period

    def begin_step(self, time: float, step: float) -> None:
        self._strokes.rowed = self._strokes.rowed_time = 0.0

    def restart(self, time: float) -> None:
        self._strokes.made, self._strokes.time = 0.0, time

    def next_change(self) -> float:
        """The end of the present stroke."""
        if not (rate := self._rate):
            return math.inf
        made = self._strokes.made * math.copysign(1, rate)
        return self._strokes.time + (math.floor(made) + 1 - made) / abs(rate)

    def advance(self, start: float, end: float) -> None:
        strokes = self._strokes
        if self._rate:
            if strokes.made % 1 == 0:
                self.state.firings += 1
                self.emit("stroke", start, self.state.firings)
            strokes.rowed += self._rate * (end - start)
            strokes.rowed_time += end - start
            is_whole = self.next_change() <= end + TOLERANCE
            strokes.made = round(self.cycles(self.next_change())) if is_whole else self.cycles(end)
            if is_whole:
                self.commanded.shot = None
        strokes.time = end

    def end_step(self, time: float, step: float, upcoming: Sequence[tuple[float, Command]]) -> None:
        super().end_step(time, step, upcoming)
        strokes = self._strokes
        self._firings.write(firings=self.state.firings)
        self.demands.write(
            strokes=strokes.made,
            strokesTime=time - self.state.epoch,
            rate=strokes.rowed / step,
            share=strokes.rowed_time / step,
        )

    def value(self, time: float) -> float:
        return float(self.state.is_running and self.cycles(time) % 1 < self._oar.drive)

    def cycles(self, time: float) -> float:
        return self._strokes.made + self._rate * (time - self._strokes.time)
