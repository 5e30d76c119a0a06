"""A preview of an actuator's profile."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from shaftnet.adapters._actuators.model.actuators import Profiled
from shaftnet.adapters._actuators.model.check import build_actuator
from shaftnet.adapters._actuators.model.waveforms import TOLERANCE, bisect_first
from shaftnet.core import ModelError
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.core._timeseries.time_grid import STEP

from .._common.style import COLOURS, GREY, new_figure, style_axes

_SAMPLES = 2000
_MOST_STEPS = 100_000
_MOST_FIRINGS = 200


def _actuator(given: str | Mapping[str, Any]) -> Profiled:
    if not isinstance(given, Mapping) or "kind" not in given:
        given = {"kind": "torque", "magnitude": 1, "profile": given}
    actuator = build_actuator({"name": "profile", **given})
    if not isinstance(actuator, Profiled):
        raise ModelError(f"a {actuator.kind} has no profile; simulate it, and plot its `value`")
    if conflicts := list(actuator.conflicts()):
        raise ModelError(*conflicts)
    return actuator


def plot_profile(
    profile: str | Mapping[str, Any],
    start: float = 0.0,
    end: float | None = None,
    *,
    step: float | None = None,
) -> Figure:
    """Draw an actuator's profile, and mark its rising edges.

    Args:
        profile: A profile as a scene file gives it, or an actuator's whole table, whose
            instances are then drawn too.
        start: Where the plot starts, in s, or in cycles if the profile runs `over` something.
        end: Where it ends, in the same unit. By default it shows two periods, or the whole shape.
        step: A step, in the same unit. If given, the mean that each step applies is drawn too.

    Returns:
        A figure with one panel.
    """
    actuator = _actuator(profile)
    shape = actuator.shape()
    shifts = actuator.shifts(shape)
    start = checked("start", start, Number(""))
    if end is None:
        length = 2 * shape.span if shape.repeats else 1.25 * (shape.span + max(shifts))
        end = start + (length if length < math.inf else 1.0)
    if checked("end", end, Number("")) <= start:
        raise ModelError(f"end = {end:g}: give more than start, {start:g}")

    rises: list[float] = []
    for shift in shifts:
        before = shape.edges(start - shift - TOLERANCE)
        low, high = start - shift - TOLERANCE, end - shift
        for count in range(before, min(shape.edges(high - TOLERANCE), before + _MOST_FIRINGS)):
            rises.append(shift + bisect_first(lambda x, n=count: shape.edges(x) > n, low, high))  # type: ignore[misc]
    # A pulse may be narrower than the gap between samples.
    beside = [rise + side * TOLERANCE for rise in rises for side in (-1, 1)]
    places = np.sort([*np.linspace(start, end, _SAMPLES), *beside])
    copies = np.array([[shape.value(x - shift) for x in places.tolist()] for shift in shifts])

    figure = new_figure((8, 3.2))
    axes = figure.subplots()
    for number, copy in enumerate(copies if len(copies) > 1 else ()):
        axes.plot(places, copy, color=GREY, linewidth=1, label=None if number else "instances")
    axes.plot(places, copies.sum(axis=0), color=COLOURS[0], label="value")
    if step is not None:
        if (count := math.ceil((end - start) / checked("step", step, STEP) - 1e-9)) > _MOST_STEPS:
            raise ModelError(f"step = {step:g}: too many to draw; lengthen it, or narrow the range")
        ends = start + step * np.arange(count + 1)
        areas = [sum(shape.area(x - shift) for shift in shifts) for x in ends.tolist()]
        means = np.diff(areas) / step
        axes.stairs(means, ends, baseline=None, color=COLOURS[1], label="mean over each step")
    if rises:
        axes.plot(rises, [0] * len(rises), "^", color=COLOURS[2], label="an impulse fires")
    unit = "time (s)" if actuator.variable == "time" else f"{actuator.variable} (cycles)"
    axes.set(xlabel=unit, xlim=(start, end))
    axes.set_title(actuator.name, loc="left", parse_math=False)
    style_axes(axes)
    figure.legend(loc="outside upper right", ncols=4, frameon=False, fontsize=9)
    return figure
