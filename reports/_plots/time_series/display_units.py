"""Converts a plot's lines and its time axis to the units that the user asks for."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.units import Conversion, conversion, is_unit
from shaftnet.core._base.variable import matching

from ..._common.signals import CSV_HAS_NO_UNITS, UNKNOWN_UNIT, Series
from .selection import Overlay, Trace, is_whole

Units = str | Iterable[str | Mapping[str, str]] | Mapping[str, str]

_USUAL = ["rpm", "rad/s", "deg", "km/h", "mph", "m/s", "mm", "N.m", "lbf.ft", "kN", "kW", "hp"]
_USUAL += ["kJ", "kWh", "°C", "°F", "%", "ms", "min", "h"]


@cache
def _conversion(units: str, wanted: str) -> Conversion | None:
    """From a signal's own units to the wanted ones, if they measure the same."""
    try:
        # This way round, since it is the user's spelling that may need interpreting.
        scale, offset = conversion(wanted, units)
    except ValueError:
        return None
    if units == "J" and _conversion("N.m", wanted):
        return None  # A unit of torque.
    return Conversion(1 / scale, -offset / scale)


class DisplayUnits:
    """The user's `units`, checked against the lines that are drawn."""

    def __init__(self, units: Units | None, overlays: Sequence[Overlay]) -> None:
        signals = [trace.signal for overlay in overlays for trace in overlay.traces]
        own = {signal.variable.name: signal.units for signal in signals} | {"time": "s"}
        plain, by_pattern = _sorted_out(units)
        self._by_name = _by_name(by_pattern, own)
        drawn = dict.fromkeys([*(s.units for s in signals if not is_whole(s)), "s"])
        self._by_units = _by_units(plain, list(drawn))
        self.time = self._by_name.get("time") or self._by_units.get("s", "s")
        self.per_second = 1.0 if self.time == "s" else 1 / conversion(self.time, "s").scale

    def converted(self, overlay: Overlay) -> Overlay:
        return overlay._replace(traces=[Trace(n, self._converted(s)) for n, s in overlay.traces])

    def _converted(self, signal: Series) -> Series:
        general = None if is_whole(signal) else self._by_units.get(signal.units)
        wanted = self._by_name.get(signal.variable.name, general)
        if wanted and (convert := _conversion(signal.units, wanted)):
            return replace(signal, values=convert(signal.values), units=wanted)
        return signal


def _sorted_out(units: Units | None) -> tuple[list[str], dict[str, str]]:
    """The units for wherever they fit, and those for certain signals."""
    is_list = isinstance(units, Iterable) and not isinstance(units, str | Mapping)
    items: list[object] = [] if units is None else list(units) if is_list else [units]
    plain = [item for item in items if not isinstance(item, Mapping)]
    by_pattern = {str(k): v for item in items if isinstance(item, Mapping) for k, v in item.items()}
    for unit in (*plain, *by_pattern.values()):
        if not isinstance(unit, str) or not is_unit(unit):
            raise ModelError(f"units: {short_repr(unit)} is no unit; {suggest(unit, _USUAL)}")
    return list(dict.fromkeys(map(str, plain))), by_pattern


def _by_name(by_pattern: Mapping[str, str], own: Mapping[str, str]) -> dict[str, str]:
    """A pattern's unit goes to those of its signals that it fits. A later one overrides."""
    chosen: dict[str, str] = {}
    for pattern, unit in by_pattern.items():
        names = matching(pattern, own, "signal that is drawn")
        if not (fitting := [name for name in names if _conversion(own[name], unit)]):
            present = sorted({own[name] for name in names})
            raise ModelError(f"units: `{unit}` does not fit {pattern}, {_hint(present)}")
        chosen |= dict.fromkeys(fitting, unit)
    return chosen


def _by_units(plain: Sequence[str], drawn: Sequence[str]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    for unit in plain:
        if not (fitting := [units for units in drawn if _conversion(units, unit)]):
            raise ModelError(f"units: `{unit}` fits nothing that is drawn, {_hint(drawn)}")
        for units in fitting:
            if chosen.setdefault(units, unit) != unit:
                raise ModelError(
                    f"units: `{chosen[units]}` and `{unit}` measure the same; keep one, and give "
                    "the other by its signal's name"
                )
    return chosen


def _hint(present: Sequence[str]) -> str:
    if UNKNOWN_UNIT in present:
        return f"whose units are not known; {CSV_HAS_NO_UNITS}"
    fitting = [unit for unit in _USUAL if any(_conversion(units, unit) for units in present)]
    cure = f"use a unit such as {', '.join(fitting)}" if fitting else "leave it out"
    return f"which is in {', '.join(units or 'pure numbers' for units in present)}; {cure}"
