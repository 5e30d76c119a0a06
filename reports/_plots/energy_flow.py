"""Where a run's energy came from and where it went, as a Sankey diagram."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from shaftnet.core._base.variable import ENERGY, OF_BODIES, OF_SCENE, TRIP, Variable

from .._common.signals import Run
from .._common.style import COLOURS, GREY, PLAIN, new_figure, shorten

_WORK, _HEAT, _STORED, _REUSED = COLOURS[:4]
_MEANINGS = {
    _WORK: "work",
    _HEAT: "heat",
    _STORED: "stored",
    _REUSED: "regenerated, which leaves on the right and returns on the left",
    GREY: "other",
}
_FLOWING = ("supplied", "dissipated", "numerical")
_MOST_BANDS = 12
_HEATED = (
    "links",
    "parts",
    "wheels",
    "bodies",
    "winches",
    "meshes",
    "batteries",
    "motors",
    "engines",
)
# The shares of an element's loss that it reports on their own.
_SHARES = {"brakeHeat": "brake", "dragLoss": "air drag", "slipLoss": "tyre slip"}
_TOTALS = ("loss", *_SHARES, "energy", "loadEnergy", "regenerated", "distance")
# As shares of the total: a band under the first is rounding, and a label needs the second.
_NOTHING, _LABEL_ROOM = 1e-7, 0.085


@dataclass(frozen=True)
class Flow:
    label: str
    energy: float  # In J: positive for a sink, negative for a source.
    colour: str


def is_in_energy_flow(variable: Variable) -> bool:
    """Whether `energy_flows` reads this output."""
    is_work = variable.group == "parts" and variable.field in ("speed", "torque", "force")
    is_work |= (variable.group, variable.field) == ("excitations", "work")
    return is_work or variable.group == ENERGY or variable.field in _TOTALS


def _joules(energy: float) -> str:
    return EngFormatter("J")(float(f"{energy:.3g}"))


def _gain(values: np.ndarray) -> float:
    return float(values[-1] - values[0])


def _work_by_part(run: Run, supplied: float) -> Iterator[Flow]:
    """Splits the supplied energy: a part's work is the sum of torque × mean speed × step."""
    speeds = {signal.label: signal.values for signal in run.states("parts", "speed")}
    works = {
        torque.label: float(torque.values[1:] * np.diff(run.time) @ (speed[1:] + speed[:-1]) / 2)
        for torque in (*run.states("parts", "torque"), *run.states("parts", "force"))
        if (speed := speeds.get(torque.label)) is not None
    }
    yield from (Flow(name, -work, _WORK) for name, work in works.items())
    rest = supplied - sum(works.values())
    yield Flow("other work" if works else "supplied", -rest, _WORK)


def _gains(run: Run, group: str, field: str) -> dict[str, float]:
    return {signal.label: _gain(signal.values) for signal in run.states(group, field)}


def _drawn(run: Run) -> Iterator[Flow]:
    """From fuel, cells and excitations. A result does not say which motors a battery supplies."""
    cells = _gains(run, "batteries", "energy")
    yield from (Flow(f"{name} (cells)", -energy, _STORED) for name, energy in cells.items())
    for name, energy in _gains(run, "engines", "energy").items():
        yield Flow(f"{name} (fuel)", -energy, _STORED)
    for name, energy in () if cells else _gains(run, "motors", "energy").items():
        yield Flow(f"{name} (supply)", -energy, _WORK)
    for name, work in _gains(run, "excitations", "work").items():
        yield Flow(name, -work, _WORK)


def _heats(run: Run) -> Iterator[Flow]:
    """What a vehicle loses on the road is told apart by its cause."""
    is_driven = bool(run.select(TRIP, "distance"))
    on_the_road = {
        *_gains(run, "wheels", "slipLoss"),
        *(_gains(run, "parts", "force") if is_driven else ()),
    }
    ledgers = _gains(run, ENERGY, "dissipated")
    if has_bodies := {OF_SCENE, OF_BODIES} <= ledgers.keys():
        yield Flow(OF_BODIES, ledgers[OF_BODIES], _HEAT)
    for group in _HEATED:
        if has_bodies and group in ("winches", "meshes"):
            continue
        shares = {cause: _gains(run, group, field) for field, cause in _SHARES.items()}
        for name, loss in _gains(run, group, "loss").items():
            if group not in ("parts", "wheels") or name not in on_the_road:
                yield Flow(name + " (air)" * (group == "bodies"), loss, _HEAT)
                continue
            own = {cause: heats[name] for cause, heats in shares.items() if name in heats}
            own["rolling"] = loss - sum(own.values())
            yield from (Flow(f"{name} ({cause})", heat, _HEAT) for cause, heat in own.items())
    for name, energy in _gains(run, "batteries", "loadEnergy").items():
        yield Flow(f"{name} (accessories)", energy, _HEAT)


def energy_flows(result: xr.Dataset) -> list[Flow]:
    """A run's sources and sinks of energy. They sum to 0, since the ledger balances."""
    run = Run(result)
    ledger = {term.label: _gain(term.values) for term in run.ledger()}
    if not {"kinetic", "elastic", *_FLOWING} <= ledger.keys():
        raise ValueError("cannot draw energy flow without the ledger; record `energy.*` too")
    if not np.isfinite(list(ledger.values())).all():
        raise ValueError("cannot draw the energy flow of a run that failed")
    heats, drawn = list(_heats(run)), list(_drawn(run))
    regenerated = sum(_gains(run, "motors", "regenerated").values())
    rest = ledger["dissipated"] - sum(heat.energy for heat in heats)
    return [
        *drawn,
        *(Flow("regenerated", sign * regenerated, _REUSED) for sign in (-1, 1) if regenerated),
        *_work_by_part(run, ledger["supplied"] + sum(flow.energy for flow in drawn)),
        *(Flow(term, gain, _STORED) for term, gain in ledger.items() if term not in _FLOWING),
        *heats,
        Flow("other losses" if heats else "dissipated", rest, _HEAT),
        Flow("numerical", ledger["numerical"], GREY),
    ]


def _bands(flows: Sequence[Flow], sign: int, total: float) -> list[Flow]:
    sized = (replace(flow, energy=sign * flow.energy) for flow in flows)
    bands = sorted((f for f in sized if f.energy > _NOTHING * total), key=lambda f: -f.energy)
    if len(bands) > _MOST_BANDS:
        rest = bands[_MOST_BANDS - 1 :]
        bands[_MOST_BANDS - 1 :] = [Flow(f"{len(rest)} more", sum(f.energy for f in rest), GREY)]
    return bands


def _draw_side(axes: Axes, bands: Sequence[Flow], side: int, total: float) -> None:
    """The trunk is 1 high at x = 0, and fans out to x = `side`."""
    x = np.linspace(0, 1, 60)
    ease = np.clip(x / 0.85, 0, 1) ** 2 * (3 - 2 * np.clip(x / 0.85, 0, 1))
    shares = [band.energy / total for band in bands]
    slots = [max(share + 0.03, _LABEL_ROOM) for share in shares]
    trunk_top, top = 0.5, sum(slots) / 2
    for band, share, slot in zip(bands, shares, slots, strict=True):
        start, end = trunk_top - share / 2, top - slot / 2
        middle = start + (end - start) * ease
        edges = (middle - share / 2, middle + share / 2)
        axes.fill_between(side * x, *edges, color=band.colour, alpha=0.75, linewidth=0.6)
        percent = f"{100 * share:.1f} %" if share >= 0.0005 else "under 0.1 %"
        text = f"{shorten(band.label)}   {_joules(band.energy)}, {percent}"
        align = "left" if side > 0 else "right"
        axes.text(side * 1.03, end, text, ha=align, va="center", fontsize=9.5, **PLAIN)
        trunk_top, top = trunk_top - share, top - slot


def plot_energy(result: xr.Dataset) -> Figure:
    """Draw where a run's energy came from, on the left, and where it went, on the right.

    Args:
        result: One run, with its `energy.*` outputs. For part of it, pass
            `result.sel(time=slice(2, 4))`.

    Returns:
        A Sankey diagram, in J. A scene's takes in its networks and its bodies. It starts from fuel
        and cells where the network has them, and what motors regenerate shows on both sides.
    """
    flows = energy_flows(result)
    total = sum(flow.energy for flow in flows if flow.energy > 0)
    if not total:
        raise ValueError("cannot draw the energy flow of a run in which no energy moved")
    sides = {side: _bands(flows, side, total) for side in (-1, 1)}
    height = 3.6 + 0.15 * max(map(len, sides.values()))
    times = result["time"].values
    title = f"{_joules(total)} from {times[0]:g} to {times[-1]:g} s"
    name = result.attrs.get("name")
    figure = new_figure((10, height), f"{name}: {title}" if name else title)
    axes = figure.subplots()
    for side, bands in sides.items():
        _draw_side(axes, bands, side, total)
    axes.plot([0, 0], [-0.5, 0.5], color="#222222", linewidth=5, solid_capstyle="butt")
    used = {band.colour for bands in sides.values() for band in bands}
    keys = [axes.fill([], [], c, alpha=0.75, label=m)[0] for c, m in _MEANINGS.items() if c in used]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys), frameon=False)
    axes.set(xlim=(-1, 1))
    axes.set_axis_off()
    return figure
