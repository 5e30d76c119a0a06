"""How far the two sides of each shaft and port disagreed in a run, and the warnings for that."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from shaftnet.core._analysis.summary import loose_part_warnings
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.variable import NamePath, Variable, name_path
from shaftnet.core._network import model_of

from ..._master.task import Trace
from ..layout.check import Layout
from ..wiring.shafts import Shaft
from ..wiring.vehicles import BODIES, Vehicle

_SHAFT_FIELDS = ("work", "angle")
# A shaft chatters if the difference of its sides' speeds changes sign this often within a window.
_MOST_SWAPS, _WINDOW = 12, 30
# A difference counts only above this share of the shaft's highest speed, plus this speed (rad/s).
_SPEED_SHARE, _SPEED_ALLOWANCE = 1e-3, 1e-4
# A coupling error warns above this share of all that passed through the coupling, plus an
# allowance, so that rounding alone cannot warn in a run that hardly moves.
_TROUBLE_SHARE = 0.1
_ENERGY_ALLOWANCE = 10.0  # J
# A port's acceleration lags its springs, so leaning into a hard turn drifts 0.13 rad at 30 Hz.
_DRIFT_ALLOWANCE = 0.25  # m or rad
# The same limits, by their names in monitor.h.
LIMITS = {
    "most_swaps": _MOST_SWAPS,
    "window": _WINDOW,
    "trouble_share": _TROUBLE_SHARE,
    "energy_allowance": _ENERGY_ALLOWANCE,
    "drift_allowance": _DRIFT_ALLOWANCE,
    "speed_share": _SPEED_SHARE,
    "speed_allowance": _SPEED_ALLOWANCE,
}
NETWORK_FIELDS = ("sent", "sentTime", "work", "position")
BODY_FIELDS = ("received", "receivedTime", "work", "position", "speed")
SHORTER_STEP = "shorten the step, or use the ordered master if this was Jacobi"
# Of the energy residual and of the drift.
_MEANINGS = {
    "shafts": (
        "Work that the source side gave, less what the other side took",
        "Angle that the source side has turned, less that of the other side",
    ),
    "ports": (
        "Work that the network did, less the work that the body took",
        "The network's travel, less that of the body",
    ),
}


def chatter_warning(shaft: Shaft, traces: Mapping[str, Trace]) -> Iterator[str]:
    """The sides' speeds differ after a sudden change, but they should not keep swapping places."""
    times = min((traces[end.fmu].times for end in shaft.ends), key=len)
    if len(times) <= _WINDOW:
        return
    _, drift, _ = _shaft_gaps(shaft, traces, times)
    near = traces[shaft.ends[0].fmu]
    fastest = np.abs(np.diff(near.columns[shaft.ends[0].output("angle")]) / np.diff(near.times))
    gap = np.diff(drift) / np.diff(times)
    large = np.flatnonzero(np.abs(gap) > _SPEED_SHARE * fastest.max() + _SPEED_ALLOWANCE)
    swaps = large[1:][np.diff(np.sign(gap[large])) != 0]
    if (dense := swaps[_MOST_SWAPS:] - swaps[:-_MOST_SWAPS] <= _WINDOW).any():
        start = times[swaps[dense.argmax()]]
        yield f"{shaft.label}: from t = {start:.6g} s it chatters: {shaft.chatter_hint}"


def _shaft_gaps(shaft: Shaft, traces: Mapping[str, Trace], times: Array) -> tuple[Array, ...]:
    """At each time: the energy residual, the drift, and the work that the far side has taken."""
    reached = np.minimum(times, min(traces[end.fmu].times[-1] for end in shaft.ends))
    (near_work, near_angle), (far_work, far_angle) = (
        [
            np.interp(reached, traces[end.fmu].times, traces[end.fmu].columns[end.output(field)])
            for field in _SHAFT_FIELDS
        ]
        for end in shaft.ends
    )
    return -near_work - far_work, near_angle - far_angle, far_work


def traced_outputs(layout: Layout) -> dict[str, list[str]]:
    """What each FMU must keep from every step of its own, for the reports here."""
    traced = {name: ["settled"] if m.network else [] for name, m in layout.subsystems.items()}
    for name, subsystem in layout.subsystems.items():
        traced[name] += [
            variable.name for variable in subsystem.variables.values() if variable.alarms
        ]
    for vehicle in layout.vehicles:
        for fmu, fields in ((vehicle.network or "", NETWORK_FIELDS), (BODIES, BODY_FIELDS)):
            traced[fmu] += [f"ports.{port}.{field}" for port in vehicle.ports for field in fields]
    for end in (end for shaft in layout.shafts for end in shaft.ends):
        traced[end.fmu] += map(end.output, _SHAFT_FIELDS)
    return traced


def port_variables(layout: Layout) -> Iterator[Variable]:
    """The energy residual and the drift of each shaft and each vehicle's port."""
    couplings: list[tuple[str, NamePath, str | None]]
    couplings = [("shafts", (shaft.name,), "rad") for shaft in layout.shafts]
    for port in (port for vehicle in layout.vehicles for port in vehicle.ports):
        unit = layout.subsystems[BODIES].variables[f"ports.{port}.position"].unit
        couplings.append(("ports", name_path(port), unit))
    for group, owner, unit in couplings:
        residual, drift = _MEANINGS[group]
        yield Variable("energyResidual", "output", group, owner, meaning=residual, unit="J")
        yield Variable("drift", "output", group, owner, meaning=drift, unit=unit)


def _port_gaps(port: str, network: Trace, bodies: Trace, steps: Any) -> dict[str, Array]:
    """At these of the bodies' steps: the network's totals at the time that the body has received,
    less the body's own. Impulse in flight is thus on neither side."""
    prefix = f"ports.{port}."
    body = {field: bodies.columns[prefix + field][steps] for field in BODY_FIELDS}
    sent_time = network.columns[prefix + "sentTime"]
    in_network = {
        field: np.interp(body["receivedTime"], sent_time, network.columns[prefix + field])
        for field in ("sent", "work", "position")
    }
    # Where steps do not line up, a body takes part of an impulse early or late.
    early_work = body["speed"] * (body["received"] - in_network["sent"])
    # Impulses reach the body late, but its speed at the start does not.
    head_start = bodies.columns[prefix + "speed"][0] * (bodies.times[steps] - body["receivedTime"])
    return {
        prefix + "energyResidual": in_network["work"] - (body["work"] - early_work),
        prefix + "drift": in_network["position"] - (body["position"] - head_start),
    }


def _first_excess(gap: Array, turnover: Array, allowance: float) -> int | None:
    excess = np.abs(gap) > _TROUBLE_SHARE * turnover + allowance
    return int(excess.argmax()) if excess.any() else None


def _turnover(total: Array) -> Array:
    """How much a running total has changed so far, counting both directions."""
    turnover = np.zeros(len(total))
    np.abs(total[1:] - total[:-1]).cumsum(out=turnover[1:])
    return turnover


def _port_warnings(vehicle: Vehicle, gaps: Mapping[str, Array], bodies: Trace) -> Iterator[str]:
    times = bodies.times
    energy = sum((_turnover(bodies.columns[f"ports.{p}.work"]) for p in vehicle.ports), times * 0)
    for port in vehicle.ports:
        residual, drift = gaps[f"ports.{port}.energyResidual"], gaps[f"ports.{port}.drift"]
        if (row := _first_excess(residual, energy, _ENERGY_ALLOWANCE)) is not None:
            yield (
                f"port {port}: at t = {times[row]:.6g} s the coupling had "
                f"{'lost' if residual[row] > 0 else 'made'} {abs(residual[row]):.3g} J, against "
                f"{energy[row]:.3g} J passed: the other forces on the body changed faster than "
                f"the network heard of them; {SHORTER_STEP}"
            )
        travel = _turnover(bodies.columns[f"ports.{port}.position"])
        if (row := _first_excess(drift, travel, _DRIFT_ALLOWANCE)) is not None:
            yield (
                f"port {port}: at t = {times[row]:.6g} s the network and the body were "
                f"{abs(drift[row]):.3g} apart, in a travel of {travel[row]:.3g}: the body did not "
                f"move as its port foretold, as in an impact; {SHORTER_STEP}"
            )


def _shaft_warning(shaft: Shaft, residual: Array, passed: Array, times: Array) -> Iterator[str]:
    # One side gets a new input a step late, so the residual is held against the whole run's work.
    # The first step is left out, since it joins sides that may start at different speeds.
    later = residual[1:] - residual[1:2]
    if (row := _first_excess(later, passed[-1:], _ENERGY_ALLOWANCE)) is not None:
        row += 1
        yield (
            f"{shaft.label}: at t = {times[row]:.6g} s its sides were {abs(residual[row]):.3g} J "
            f"apart, against {passed[-1]:.3g} J passed in the run: {shaft.mismatch_hint}"
        )


def _unsettled_warning(network: str, trace: Trace) -> Iterator[str]:
    unsettled = trace.times[1:][trace.columns["settled"][1:] == 0]
    if len(unsettled):
        yield (
            f"{network}: {len(unsettled)} of {len(trace.times) - 1} steps did not settle, the "
            f"first ending at t = {unsettled[0]:.6g} s: its links, frictions and drives could not "
            "all be met; look for links between driven parts, or shorten the step"
        )


def _alarm_warnings(fmu: str, variables: Iterable[Variable], trace: Trace) -> Iterator[str]:
    for variable in variables:
        if not (variable.alarms and trace.columns[variable.name].any()):
            continue
        for code, text in enumerate(variable.alarms, start=1):
            if len(times := trace.times[trace.columns[variable.name] == code]):
                yield f"{fmu}: at t = {times[0]:.6g} s, {text}"


def coupling_columns(layout: Layout, traces: Mapping[str, Trace], times: Array) -> dict[str, Array]:
    """The `port_variables` at `times` (s), from the FMUs' `traced_outputs`."""
    columns: dict[str, Array] = {}
    for vehicle in layout.vehicles:
        network, bodies = traces[vehicle.network or ""], traces[BODIES]
        latest = np.searchsorted(bodies.times, times * (1 + 1e-12), side="right") - 1
        for port in vehicle.ports:
            columns |= _port_gaps(port, network, bodies, latest)
    for shaft in layout.shafts:
        residual, drift, _ = _shaft_gaps(shaft, traces, times)
        prefix = f"shafts.{shaft.name}."
        columns |= {prefix + "energyResidual": residual, prefix + "drift": drift}
    return columns


def coupling_warnings(layout: Layout, traces: Mapping[str, Trace], times: Array) -> list[str]:
    """Judges a run from its FMUs' `traced_outputs`, at the result's `times` (s)."""
    if not len(times):
        return []
    warnings: list[str] = []
    for name, subsystem in layout.subsystems.items():
        if subsystem.network:
            warnings += (
                f"{name}: {text}" for text in loose_part_warnings(model_of(subsystem.network))
            )
            warnings += _unsettled_warning(name, traces[name])
        warnings += _alarm_warnings(name, subsystem.variables.values(), traces[name])
    for vehicle in layout.vehicles:
        network, bodies = traces[vehicle.network or ""], traces[BODIES]
        gaps: dict[str, Array] = {}
        for port in vehicle.ports:
            gaps |= _port_gaps(port, network, bodies, slice(None))
        warnings += _port_warnings(vehicle, gaps, bodies)
    for shaft in layout.shafts:
        residual, _, work = _shaft_gaps(shaft, traces, times)
        warnings += _shaft_warning(shaft, residual, _turnover(work), times)
        warnings += chatter_warning(shaft, traces)
    return warnings
