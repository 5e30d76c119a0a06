"""An engine's cylinders: the torque of their gas and of their reciprocating masses.

With r half the stroke and λ = r / rod, a piston lies below its top dead centre by

    x = r (1 - cos θ) + rod (1 - √(1 - λ² sin² θ))

and, with primes for derivatives by the crank angle θ, it puts on its crank

    T = (area × pressure - mass ω² x″) x′
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ..._base.arrays import Array
from ..._base.struct import Struct
from ..._declaration.equations import KindEquations, Record
from ..._declaration.fields import NUMBER_SCHEMA, Field, Number, Reference, Switch, item_in
from ..._declaration.formula import Formula, LookupTable, Term, as_formula, cos, sin, sqrt, where
from ..maps import Table, Trace
from ..parts import RPM_PER_RAD_PER_S
from ..periodic import acting_phase, acting_speed, declare_resolution, frequency, unresolved
from ..sources.base import PointsInput, table_in
from .base import Excitation, declare_torques
from .spectrum import Spectrum, SpeedOf, ValueOf

_OVER_ANGLE, _OVER_RPM, _OVER_LOAD = ("angle",), ("rpm", "angle"), ("load", "angle")
_MOST_CYLINDERS = 32
# In m. No engine's is as large, so it was meant in mm.
_LARGEST_SIZE = 10
# Ten steps in each period of this order are 6° each, which follows a combustion's peak.
_RESOLVED_ORDER = 6
# Of a cycle, for its means and harmonics.
_SAMPLES = 2**14
# The values of λ at which a pressure's mean torque is tabulated.
_ROD_RATIOS = np.linspace(0, 0.96, 193)


class _Cranks(Reference):
    def check(self, value: object) -> Any:
        if isinstance(value, list | tuple) and value:
            return tuple(map(super().check, value))
        return super().check(value)

    def renamed(self, value: Any, rename: Callable[[str], str]) -> Any:
        return rename(value) if isinstance(value, str) else tuple(map(rename, value))

    def json_schema(self) -> dict[str, Any]:
        name = super().json_schema()
        return {"anyOf": [name, {"type": "array", "items": name, "minItems": 1}]}


class _BuiltIn(Field):
    """A number that shapes the equations, and so is no variable."""

    initial: ClassVar[bool] = True
    item: Number

    def check(self, value: object) -> float:
        return self.item.check(value)

    def json_schema(self) -> dict[str, Any]:
        return self.item.json_schema()


class _EachCylinder(Field):
    initial: ClassVar[bool] = True
    unit: str | None = None

    def check(self, value: object) -> tuple[float, ...]:
        if isinstance(value, str) and not self.unit:
            value = [int(n) if n.strip().isdecimal() else n for n in value.split("-")]
        if not isinstance(value, list | tuple | np.ndarray) or not len(value):
            raise ValueError("give a list, with a number for each cylinder")
        if len(value) > _MOST_CYLINDERS:
            raise ValueError(f"give {_MOST_CYLINDERS} cylinders or fewer")
        numbers = tuple(item_in(self.unit, item) for item in value)
        if self.unit:
            return numbers
        if sorted(numbers) != list(range(1, len(numbers) + 1)):
            raise ValueError(f"give each number from 1 to {len(numbers)} once, as in [1, 3, 4, 2]")
        return tuple(map(int, numbers))

    def json_schema(self) -> dict[str, Any]:
        listed = {"type": "array", "items": NUMBER_SCHEMA, "minItems": 1}
        return listed if self.unit else {"anyOf": [listed, {"type": "string"}]}


class _Firing(Field):
    """Stands for `part` in the equations: how long after θ = 0 each cylinder of each end fires."""

    initial: ClassVar[bool] = True
    delays: tuple[tuple[float, ...], ...]
    cycle: float


def _pressure(meaning: str, needs: str, *layouts: tuple[str, ...]) -> Trace:
    return Trace(meaning, needs=needs, kinds=("pressure",), layouts=(*layouts, _OVER_ANGLE))


def _peaks_at_the_bottom(table: Table) -> bool:
    angles = table.axis("angle")
    even = np.linspace(angles[0], angles[-1], 720)
    pressures = np.interp(even, angles, np.atleast_2d(table.columns[-1])[-1])
    swings = pressures - pressures.mean()
    return bool(np.ptp(pressures) and swings @ np.cos(even) < -0.25 * np.abs(swings).sum())


def dead_centre_warnings(excitations: Iterable[object]) -> Iterator[str]:
    for each in (each for each in excitations if isinstance(each, Cylinders)):
        for name in (n for n, table in each._pressures().items() if _peaks_at_the_bottom(table)):
            yield (
                f"{each.label(each.name)}: `{name}` is highest near a bottom dead centre; count "
                "its `angle` from a top one"
            )


class Cylinders(Excitation):
    """The cylinders of an engine or a compressor, from their pressure over the crank's angle."""

    alarms: ClassVar[tuple[str, ...]] = unresolved("6° of its crank's turning")
    elsewhere: ClassVar[dict[str, str]] = {
        "parts": "give `part` a list, with a name for each cylinder",
        "cylinders": "`firingOrder` says how many there are, as in [1, 3, 4, 2]",
        "count": "`firingOrder` says how many there are, as in [1, 3, 4, 2]",
    }

    kind: Literal["cylinders"] = "cylinders"
    part: Annotated[
        str | Sequence[str], _Cranks("The crank, or a list with the part of each cylinder in turn")
    ]
    bore: Annotated[float, Number("Diameter of a piston", "m", positive=True, initial=True)]
    stroke: Annotated[float, Number("Travel of a piston", "m", positive=True, initial=True)]
    rod: Annotated[
        float,
        Number("Length of a connecting rod", "m", positive=True, initial=True),
    ]
    reciprocating_mass: Annotated[
        float, Number("Mass of one piston, with its pin and its share of the rod", "kg", minimum=0)
    ] = 0.0
    pressure: (
        Annotated[
            PointsInput,
            _pressure(
                "A cylinder's `pressure` at full load, over a cycle's `angle` from a top dead "
                "centre; it may have a row for each `rpm` or each `load`",
                "pressure",
                _OVER_RPM,
                _OVER_LOAD,
            ),
        ]
        | None
    ) = None
    motoring: (
        Annotated[
            PointsInput,
            _pressure("The same at a throttle of 0; if unset, no torque", "motoring", _OVER_RPM),
        ]
        | None
    ) = None
    crankcase_pressure: Annotated[
        float, Number("Pressure under the pistons; 1 bar if the tables are absolute", "Pa")
    ] = 0.0
    throttle: Annotated[
        float,
        Number(
            "From 0 for `motoring` to 1 for `pressure`; or the `load` in that table",
            clamp=(0, 1),
            share=True,
        ),
    ] = 1.0
    strokes: Annotated[
        int, _BuiltIn("Strokes in a cycle: 2 or 4", Number("", minimum=2, maximum=4, integer=True))
    ] = 4
    firing_order: (
        Annotated[
            Sequence[int] | str,
            _EachCylinder("The cylinders as they fire, at even intervals; if unset, there is one"),
        ]
        | None
    ) = None
    firing_angles: (
        Annotated[
            Sequence[float],
            _EachCylinder("For uneven intervals: how far each cylinder in turn lags", "rad"),
        ]
        | None
    ) = None
    phase: Annotated[
        float, Number("The first to fire is at this `angle` while its part's is 0", "rad")
    ] = 0.0
    mean_torque: Annotated[
        bool, Switch("Whether it gives its mean torque; false beside an engine that gives that")
    ] = True
    highest_order: Annotated[
        float,
        _BuiltIn("The last order of a forced response", Number("", minimum=1, maximum=200)),
    ] = 12.0

    def conflicts(self) -> Iterator[str]:
        if self.strokes == 3:
            yield "strokes = 3: give 2 or 4"
            return
        if max(self.bore, self.stroke, self.rod) > _LARGEST_SIZE:
            yield '`bore`, `stroke` and `rod` are in m; write millimetres as "82 mm"'
        elif self.stroke / 2 > _ROD_RATIOS[-1] * self.rod:
            yield "`rod` is too short for the crank to turn; it is usually 1.5 to 2 times `stroke`"
        if self.firing_order and self.firing_angles:
            yield "`firingOrder` and `firingAngles` are both given; keep one"
        elif not isinstance(self.part, str) and len(self.part) != len(self._delays()):
            yield (
                f"`part` lists {len(self.part)} parts; give a `firingOrder` with as many "
                "cylinders, or name a part again for each cylinder that it carries"
            )
        if max(map(abs, self.firing_angles or [0])) > 2 * self._cycle():
            yield '`firingAngles` are in rad; write degrees as "270 deg"'
        if not (self.pressure or self.motoring or self.reciprocating_mass):
            yield "it has no torque; give `pressure`, `reciprocatingMass` or both"
        tables = self._pressures()
        if len(tables) == 2 and "load" in tables["pressure"].names:
            yield "`pressure` has a row for each `load`; give `motoring` as its row for a load of 0"
        for name, table in tables.items():
            angles, cycle = table.axis("angle"), self._cycle()
            if not 0.75 * cycle <= (span := angles[-1] - angles[0]) <= cycle * (1 + 1e-6):
                yield (
                    f"`{name}` covers {math.degrees(span):.4g}°, and a cycle of {self.strokes} "
                    f"strokes has {self.strokes * 180}°; give one whole cycle, or change `strokes`"
                    + '; its angles may need a unit, as "angle [deg]"'
                    * (span > 20 * cycle)
                )

    def _cycle(self) -> float:
        return self.strokes * math.pi

    def _delays(self) -> list[float]:
        if self.firing_angles:
            return list(self.firing_angles)
        order = np.argsort(self.firing_order or [1])
        return [float(place) * self._cycle() / len(order) for place in order]

    def _delays_by_part(self) -> dict[str, list[float]]:
        delays, by_part = self._delays(), dict[str, list[float]]()
        parts = [self.part] * len(delays) if isinstance(self.part, str) else self.part
        for part, delay in zip(parts, delays, strict=False):
            by_part.setdefault(part, []).append(delay)
        return by_part

    def _pressures(self) -> dict[str, Table]:
        given = {"pressure": self.pressure, "motoring": self.motoring}
        return {name: Table.of("", map) for name, map in given.items() if isinstance(map, Mapping)}

    def _parts(self) -> tuple[str, ...]:
        return tuple(self._delays_by_part())

    def _has_mean(self) -> bool:
        return bool(self.pressure) and self.mean_torque

    def _own_fields(self) -> tuple[tuple[str, Field], ...]:
        delays = tuple(map(tuple, self._delays_by_part().values()))
        return (*super()._own_fields(), ("part", _Firing("", delays, self._cycle())))

    @classmethod
    def _equations(
        cls, fields: Mapping[str, Field], optional: set[str], ends: int
    ) -> KindEquations:
        firing = fields["part"]
        count = len(firing.delays) if isinstance(firing, _Firing) else ends
        return super()._equations(fields, optional, count)

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        if not isinstance(firing := eq.declared("part"), _Firing):
            return
        tables = {name: table for name in ("pressure", "motoring") if (table := table_in(eq, name))}
        traces = _weighted(tables, firing.cycle, eq.field("throttle"))
        ends = zip(eq.ends, firing.delays, strict=True)
        declare_torques(eq, [_torque(eq, traces, dof, each, firing.cycle) for dof, each in ends])
        declare_resolution(eq, frequency(_RESOLVED_ORDER, eq.ends[0]))

    def _spectra(self, speed_of: SpeedOf, value_of: ValueOf) -> list[Spectrum]:
        cycle, radius, throttle = self._cycle(), value_of("stroke") / 2, value_of("throttle")
        orders = np.arange(1, int(self.highest_order * self.strokes / 2) + 1) * 2 / self.strokes
        angles = _sampled(cycle)
        lever, bend = _slider(np.sin(angles), np.cos(angles), radius / value_of("rod"), np.sqrt)

        def harmonics(samples: Array) -> Any:
            return np.fft.rfft(samples)[..., 1 : len(orders) + 1] * 2 / _SAMPLES

        inertial = -value_of("reciprocating_mass") * radius**2 * harmonics(bend * lever)
        swept, below = math.pi / 4 * value_of("bore") ** 2 * radius, value_of("crankcase_pressure")
        gases = [
            (trace, share * swept * harmonics((trace.samples - below) * lever))
            for trace, share in _weighted(self._pressures(), cycle, throttle)
        ]
        found = []
        for part, delays in self._delays_by_part().items():
            speeds = speed_of(part)
            one = speeds[:, None] ** 2 * inertial
            for trace, rows in gases:
                places = np.broadcast_to(trace.place(speeds, throttle), speeds.shape)
                one += np.transpose([np.interp(places, trace.rows, each) for each in rows.T])
            leads = np.exp(1j * np.outer(value_of("phase") - np.array(delays), orders)).sum(axis=0)
            torques = one * leads
            # Most orders cancel between the cylinders of one crank.
            sizes = np.abs(torques).max(axis=0, initial=0)
            kept = sizes > 1e-10 * np.abs(one).max(initial=0)
            if kept.any():
                found.append(Spectrum(part, orders[kept], {part: torques[:, kept]}))
        return found


def _sampled(cycle: float) -> Array:
    return np.linspace(0, cycle, _SAMPLES, endpoint=False, dtype=np.float64)


def _slider(sine: Any, cosine: Any, ratio: Any, root: Callable[[Any], Any]) -> tuple[Any, Any]:
    """x′ / r and x″ / r, of arrays or of formulas. `ratio` is λ."""
    lean = ratio * sine
    slant = ratio / root(1 - lean * lean)
    swing = slant * cosine
    return sine * (1 + swing), cosine + swing * cosine + sine * sine * slant * (swing * swing - 1)


class _PressureTrace(Struct):
    """A table of pressure, closed into a cycle. One over angle alone has a single row."""

    table: Table
    cycle: float

    @property
    def rows(self) -> Sequence[float]:
        return self.table.columns[0] if len(self.table.names) > 2 else (0.0,)

    def place(self, speed: Any, throttle: Any) -> Any:
        """Where it is read along its rows."""
        return abs(speed) * RPM_PER_RAD_PER_S if "rpm" in self.table.names else throttle

    @cached_property
    def _closed(self) -> tuple[Array, Array]:
        angles, values = np.array(self.table.axis("angle")), np.atleast_2d(self.table.columns[-1])
        end = angles[0] + self.cycle
        return np.r_[np.minimum(angles, end), end], np.c_[values, values[:, 0]]

    def _wrapped(self, angle: Any) -> Any:
        first = self.table.axis("angle")[0]
        return (angle - first) % self.cycle + first

    @cached_property
    def samples(self) -> Array:
        angles, values = self._closed
        wrapped = self._wrapped(_sampled(self.cycle))
        return np.array([np.interp(wrapped, angles, row) for row in values])

    @cached_property
    def _lookup(self) -> LookupTable:
        return LookupTable(self.rows, self._closed[1], self._closed[0])

    def at(self, place: Formula, angle: Formula) -> Formula:
        return self._lookup(place, self._wrapped(angle))

    @cached_property
    def mean(self) -> LookupTable:
        """The mean of pressure × x′ / r, over its rows and λ."""
        sine, cosine = (each(_sampled(self.cycle)) for each in (np.sin, np.cos))
        means = [self.samples @ _slider(sine, cosine, ratio, np.sqrt)[0] for ratio in _ROD_RATIOS]
        return LookupTable(self.rows, np.transpose(means) / _SAMPLES, _ROD_RATIOS)


def _weighted(
    tables: Mapping[str, Table], cycle: float, throttle: Any
) -> list[tuple[_PressureTrace, Any]]:
    """Each table with its share of the pressure."""
    shares = {"pressure": throttle, "motoring": 1 - throttle}
    return [
        (_PressureTrace(table, cycle), 1 if "load" in table.names else shares[name])
        for name, table in tables.items()
    ]


def _torque(
    eq: KindEquations,
    traces: Sequence[tuple[_PressureTrace, Term]],
    dof: Record,
    delays: Sequence[float],
    cycle: float,
) -> tuple[Formula, Formula]:
    """Of the cylinders on one part, and its mean."""
    radius, bore, speed = eq.field("stroke") / 2, eq.field("bore"), acting_speed(dof)
    ratio, area = radius / eq.field("rod"), math.pi / 4 * bore * bore
    whirl = eq.field("reciprocating_mass") * radius * speed * speed
    placed = [(trace, share, trace.place(speed, eq.field("throttle"))) for trace, share in traces]
    crank, below = (
        acting_phase(eq, dof, 1, eq.field("phase"), cycle),
        eq.field("crankcase_pressure"),
    )
    total = as_formula(0)
    for delay in delays:
        angle = crank - delay
        lever, bend = _slider(sin(angle), cos(angle), ratio, sqrt)
        pressure = sum(share * (trace.at(place, angle) - below) for trace, share, place in placed)
        total += (area * pressure - whirl * bend) * lever
    mean = sum(share * trace.mean(place, ratio) for trace, share, place in placed)
    mean, keeps_mean = len(delays) * area * radius * mean, eq.field("mean_torque")
    return radius * total - where(keeps_mean, 0, mean), keeps_mean * mean
