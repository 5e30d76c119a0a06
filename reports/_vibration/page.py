"""A network's modes, critical speeds and vibratory loads, as one self-contained page."""

import base64
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._analysis.linear.model import linear_model
from shaftnet.core._analysis.linear.modes import modes
from shaftnet.core._analysis.vibration.response import settings_of
from shaftnet.core._base.doubts import collected, warn, within
from shaftnet.core._base.files import FilePath, write_atomically
from shaftnet.core._network import kernel_of, model_of, response_of
from shaftnet.studies import count_cycles, track_orders
from shaftnet.studies._fatigue import equivalent_range
from shaftnet.studies._signals import angle_of

from .._common.pages import page_environment
from .._common.style import printed_units
from .._plots.campbell import plot_campbell
from .._plots.modes import elastic_modes, plot_modes
from .._plots.waterfall import plot_waterfall
from .shaft_figure import shaft_figure, strongest_orders
from .shafts import ShaftLoad, barred_ranges, limits_by_link, output_of, signals_of

_MOST_FIGURES, _MOST_WATERFALLS, _MOST_ROWS = 24, 3, 60
_SLOPES = (3, 5, 10)
# A bar's highest stress may be this many times that of its ends without a warning.
_INSIDE = 1.05


@dataclass(frozen=True)
class _InARun:
    """What a run in time shows of one shaft."""

    signal: str
    unit: str
    tracked: xr.DataArray | None
    ranges: list[float]  # of its largest cycle, and then the equivalent one at each slope


def _image(figure: Figure) -> str:
    """As an image, a figure's ids and text stay apart from the page's."""
    drawn = io.BytesIO()
    figure.savefig(drawn, format="svg", dpi=130, metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawn.getvalue()).decode()


def figure_text(number: float) -> str:
    return "–" if np.isnan(number) else f"{number:,.0f}" if abs(number) >= 1000 else f"{number:.4g}"


def _mode_rows(natural: xr.Dataset) -> list[tuple[Any, ...]]:
    if not natural.sizes["mode"]:
        return []
    strains, energies = natural["strainShare"].values, natural["kineticShare"].values
    columns = [natural[name].values for name in ("mode", "frequency", "dampingRatio")]
    columns += [natural["spring"].values[strains.argmax(axis=1)], strains.max(axis=1)]
    columns += [natural["part"].values[energies.argmax(axis=1)], energies.max(axis=1)]
    return list(zip(*columns, strict=True))[:_MOST_ROWS]


def _critical_rows(response: xr.Dataset, shafts: Sequence[ShaftLoad]) -> list[tuple[Any, ...]]:
    """Each with the shaft that its order loads most there. Of too many, the strongest."""
    names = ("criticalSpeed", "criticalOrder", "criticalMode", "criticalFrequency")
    speeds, orders, *_ = columns = [response[name].values for name in names]
    rpm = response["rpm"].values
    rows = np.rint(np.interp(speeds, rpm, np.arange(len(rpm)))).astype(int)
    places = rows, np.searchsorted(response["order"].values, orders)
    torques = np.array([shaft.by_order[places] for shaft in shafts])
    most, which = torques.max(axis=0), torques.argmax(axis=0)
    return [
        (*(column[n] for column in columns), shafts[which[n]], most[n])
        for n in np.sort(np.argsort(-most)[:_MOST_ROWS])
    ]


def _signal_in(run: xr.Dataset, shaft: ShaftLoad) -> str | None:
    """Of a bar's two ends, the one that swings more."""
    if not (recorded := [name for name in signals_of(shaft.link) if name in run]):
        return None
    at_ends = max(abs(run[name].values).max() for name in recorded)
    if (worst := output_of(shaft.link)) in run and run[worst].values.max() > _INSIDE * at_ends:
        warn(
            f"link {shaft.link.name!r}: its stress is highest between its ends, where the run's "
            "cycles are not counted; split it into two bars there"
        )
    return max(recorded, key=lambda name: run[name].values.std())


def _in_a_run(shaft: ShaftLoad, run: xr.Dataset, signal: str) -> _InARun:
    tracked = None
    try:
        found = track_orders(run, signal, shaft.response.attrs["reference"], _orders_of(shaft))
        tracked = found[signal]
    except ModelError as error:
        warn(*within("the run's orders are not tracked", error.problems))
    cycles, seconds = count_cycles(run, signal), np.ptp(run["time"].values)
    loads = [cycles["range"].values.max(initial=0)]
    loads += (equivalent_range(cycles, slope, seconds) for slope in _SLOPES)
    if shaft.modulus:
        return _InARun(signal, "MPa", tracked, [load / 1e6 for load in loads])
    return _InARun(signal, shaft.unit, tracked, loads)


def _orders_of(shaft: ShaftLoad) -> list[float]:
    return list(shaft.response["order"].values[strongest_orders(shaft)])


def _run_section(
    drawn: Sequence[ShaftLoad], run: xr.Dataset
) -> tuple[dict[str, _InARun], list[str]]:
    reference = drawn[0].response.attrs["reference"]
    angle_of(run, reference)
    if not (recorded := [(shaft, signal) for shaft in drawn if (signal := _signal_in(run, shaft))]):
        raise ModelError(
            f"the run has no shaft's load; record one, such as {signals_of(drawn[0].link)[0]}"
        )
    waterfalls = [
        _image(plot_waterfall(run, signal, reference, orders=_orders_of(shaft)))
        for shaft, signal in recorded[:_MOST_WATERFALLS]
    ]
    return {each.link.name: _in_a_run(each, run, signal) for each, signal in recorded}, waterfalls


def _shafts(
    network: ShaftNetwork, settings: Mapping[str, Any], excitations: object
) -> list[ShaftLoad]:
    """The links that bear a load, those nearest their limits first."""
    links = {link.name: link for link in model_of(network, current=True).links}
    if not links:
        raise ModelError("the network has no links, so no shaft to report on; add a `spring`")
    limits = limits_by_link(links, settings["limits"])
    outputs = [output_of(link) for link in links.values()]
    response = response_of(network, settings, excitations, outputs, resolves_peaks=True)
    shafts = [ShaftLoad(link, response, limits.get(name)) for name, link in links.items()]
    return sorted(shafts, key=lambda shaft: (shaft.share is None, -(shaft.share or shaft.peak)))


def write_page(
    network: ShaftNetwork,
    path: FilePath,
    settings: Mapping[str, Any],
    excitations: object,
    run: xr.Dataset | None,
    changes: Sequence[str] = (),
) -> list[ShaftLoad]:
    """`settings` is from `settings_of`, and `changes` from --set. Returns the page's shafts."""
    doubts: list[str] = []
    try:
        with collected() as doubts:
            shafts = _shafts(network, settings, excitations)
            rounding = 1e-12 * max(shaft.peak for shaft in shafts)
            drawn = [each for each in shafts if each.peak > rounding or each.limit][:_MOST_FIGURES]
            in_run, waterfalls = ({}, []) if run is None else _run_section(drawn or shafts, run)
    finally:
        warn(*doubts)
    response = shafts[0].response
    every_mode = modes(linear_model(kernel_of(network), settings["locked"] or ()))
    natural, rpm, orders = (
        elastic_modes(every_mode),
        response["rpm"].values,
        response["order"].values,
    )
    has_modes = natural.sizes["mode"] > 0
    campbell = has_modes and rpm[0] < rpm[-1] and plot_campbell(natural, orders, (rpm[0], rpm[-1]))
    tracked = {name: each.tracked for name, each in in_run.items()}
    environment = page_environment(__package__)
    environment.filters.update(figure=figure_text, units=printed_units)
    page = environment.get_template("vibration.html").render(
        about=response.attrs,
        locked=settings["locked"] or (),
        changes=changes,
        rpm=rpm,
        orders=orders.tolist(),
        doubts=doubts,
        shafts=shafts,
        barred=barred_ranges(shafts),
        figures=[(s, _image(shaft_figure(s, tracked.get(s.link.name)))) for s in drawn],
        mode_count=natural.sizes["mode"],
        modes=_mode_rows(natural),
        shapes=has_modes and _image(plot_modes(natural)),
        campbell=campbell and _image(campbell),
        critical_count=response.sizes["critical"],
        criticals=_critical_rows(response, shafts),
        in_run=in_run,
        waterfalls=waterfalls,
        slopes=_SLOPES,
    )
    write_atomically(path, page.encode())
    return shafts


def write_vibration_report(
    network: ShaftNetwork,
    path: FilePath,
    *,
    limits: Mapping[str, Any] | None = None,
    run: xr.Dataset | None = None,
    reference: str | None = None,
    rpm: ArrayLike | None = None,
    excitations: Iterable[Mapping[str, Any]] | None = None,
    modal_damping: float | None = None,
    loss_factor: float | None = None,
    locked: Iterable[str] | None = None,
    neglect: Iterable[str] | None = None,
) -> Path:
    """Write one HTML page of a network's modes, critical speeds and vibratory torques.

    An argument that is left out is taken from the model's `vibration` table.

    Args:
        network: The network, in the gear and clutch states to report on.
        path: The page's file.
        limits: By link, with `*` as a wildcard: a torque (N.m), a bar's stress with its unit, as
            "40 MPa", or [rpm, limit] points. They add to the model's own, and overrule them.
        run: A run in time, whose waterfalls, tracked orders and fatigue loads are added.
        reference: The part whose speed is swept.
        rpm: Its speeds (rev/min). More are added wherever a peak would fall between two.
        excitations: As for `ShaftNetwork.forced_response`.
        modal_damping: The share of critical damping that is added to every mode.
        loss_factor: The η that makes every stiffness k (1 + iη).
        locked: The clutches, locks and brakes that are to hold, whatever their state.
        neglect: The elements that the linear model may simplify without a warning.

    Returns:
        The page's path. Each doubt stands on the page, and gives a RuntimeWarning too.
    """
    settings = settings_of(
        model_of(network).vibration,
        rpm,
        reference=reference,
        modal_damping=modal_damping,
        loss_factor=loss_factor,
        locked=locked,
        neglect=neglect,
        limits=limits,
    )
    write_page(network, path, settings, excitations, run)
    return Path(path)
