"""Turns the user's choice of signals into panels, and lays several runs' panels over each other."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.variable import matching

from ..._common.signals import UNKNOWN_UNIT, Run, Series, group_by, is_of_expression
from .panels import Kind, Panel, choose_panels

Names = str | Iterable[str]
Signals = str | Iterable[Names] | Mapping[str, Names]

# The title of names that the user has not grouped, until they are split by what they measure.
LOOSE = "*"
_OF_A_STEP = ("torque", "force", "tension", "power", "acceleration", "command")
_WHOLE = ("gear", "engagedGear")
_QUANTITIES = {"rpm": "speed", "engagedGear": "gear"}


class Trace(NamedTuple):
    """One signal of one run. `run` is the run's place among those that are drawn."""

    run: int
    signal: Series


class Overlay(NamedTuple):
    """A panel's heading and style, with the lines of all runs in one unit."""

    panel: Panel
    traces: list[Trace]

    @property
    def units(self) -> str:
        return self.traces[0].signal.units

    def kind_of(self, signal: Series) -> Kind:
        variable = signal.variable
        if self.panel.kind:
            return self.panel.kind
        if variable.group:
            return "torque" if variable.field in _OF_A_STEP else "state"
        if is_of_expression(variable):
            return "torque"
        return "input" if variable.owner else "state"


def default_overlays(runs: Sequence[Run]) -> list[Overlay]:
    """The default panels of every run."""
    merged: dict[tuple[str, str, str], Overlay] = {}
    for number, run in enumerate(runs):
        for panel in choose_panels(run):
            first = panel.signals[0]
            # Signals with no unit may have several panels.
            own = first.label if panel.quantity == "signal" and not first.units else ""
            overlay = merged.setdefault((panel.quantity, first.units, own), Overlay(panel, []))
            overlay.traces.extend(Trace(number, signal) for signal in panel.signals)
    for overlay in merged.values():
        if overlay.panel.quantity == "input":
            # An input that varies in one run is worth seeing in those that hold it.
            names = dict.fromkeys(trace.signal.variable.name for trace in overlay.traces)
            overlay.traces[:] = _traces(names, runs)
    return list(merged.values())


def chosen_overlays(signals: Signals, runs: Sequence[Run]) -> list[Overlay]:
    """A panel for each of the user's groups, and one for all loose names, still in mixed units."""
    known = list(dict.fromkeys(name for run in runs for name in run.signals))
    order = {name: place for place, name in enumerate(known)}
    overlays = []
    for title, patterns in _groups(signals):
        if not patterns or not all(isinstance(pattern, str) for pattern in patterns):
            raise ModelError(f"signals = {short_repr(signals)}: give names, such as `{known[0]}`")
        found = ([p] if p in order else matching(p, known, "signal") for p in patterns)
        names = dict.fromkeys(
            name for each in found for name in sorted(each, key=order.__getitem__)
        )
        overlays.append(Overlay(Panel(title, [], None, shaded=True), _traces(names, runs)))
    return overlays


def _groups(signals: Signals) -> list[tuple[str, list[str]]]:
    """Each group's title, if it has one, and its patterns."""

    def listed(names: Names) -> list[str]:
        return (
            list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
        )

    if isinstance(signals, Mapping):
        return [(str(title), listed(names)) for title, names in signals.items()] or [("", [])]
    items: list[Names] = list(listed(signals))  # type: ignore[arg-type]
    if all(isinstance(item, str) for item in items):
        return [(LOOSE, list(map(str, items)))]
    return [("", listed(item)) for item in items]


def _traces(names: Iterable[str], runs: Sequence[Run]) -> list[Trace]:
    return [
        Trace(number, run.signals[name])
        for name in names
        for number, run in enumerate(runs)
        if name in run.signals
    ]


def split_by_units(overlay: Overlay) -> list[Overlay]:
    """An axis has one unit. Loose names that have none share a panel only with their like."""

    def measure(trace: Trace) -> tuple[str, str]:
        is_apart = overlay.panel.quantity == LOOSE and trace.signal.units in ("", UNKNOWN_UNIT)
        return trace.signal.units, _quantity(trace.signal) if is_apart else ""

    pieces = [overlay._replace(traces=t) for t in group_by(overlay.traces, measure).values()]
    return pieces if overlay.panel.kind else list(map(_headed, pieces))


def _quantity(signal: Series) -> str:
    return _QUANTITIES.get(signal.variable.field, signal.variable.field)


def is_whole(signal: Series) -> bool:
    """Whether it counts, as a gear's number does."""
    return signal.variable.field in _WHOLE or bool(signal.states)


def _headed(overlay: Overlay) -> Overlay:
    """Heads a chosen panel by what it shows, and shortens its labels where they stay distinct."""
    signals = [trace.signal for trace in overlay.traces]
    quantities = list(dict.fromkeys(map(_quantity, signals)))
    title = overlay.panel.quantity
    if title in ("", LOOSE):
        title = ", ".join(quantities) if len(quantities) <= 2 else "value"
    owners = {signal.variable.name: signal.variable.owner_name for signal in signals}
    traces = overlay.traces
    if len(quantities) == 1 and len(set(filter(None, owners.values()))) == len(owners):
        traces = [Trace(run, replace(s, label=s.variable.owner_name)) for run, s in traces]
    return Overlay(
        replace(overlay.panel, quantity=title, whole=all(map(is_whole, signals))), traces
    )
