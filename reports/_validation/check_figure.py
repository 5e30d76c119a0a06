"""The pictures of a check: its values and errors, the curves behind them, or its order."""

import math

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from shaftnet.core._base.arrays import Array
from shaftnet.validation._harness.checks import Basis, Comparison
from shaftnet.validation._harness.convergence import OrderFit
from shaftnet.validation._harness.grid import RunSpec
from shaftnet.validation._harness.outcomes import CheckOutcome
from shaftnet.validation._harness.traces import Curves

from .._common.style import printed_units
from .svg_chart import ChartAxis, ChartPanel, chart, floored_axis, linear_axis, log_axis

# Rings, dots, a line and a dashed line, so that all runs show where they agree.
_RUN_STYLES = ("run1 ring", "run2 dot", "run3", "run4 dashed")
_REFERENCES = {Basis.RECURRENCE: "recurrence", Basis.LIMIT: "reference"}
_MOST_ERROR_POINTS = 150
# The characters that fit side by side under a chart.
_AXIS_CHARACTERS = 64


def check_figure(check: CheckOutcome, contrast_label: str) -> Markup:
    if check.worst.curves:
        return _curves_figure(check, check.worst.curves)
    if check.worst.names:
        return _numbers_figure(check)
    runs = _drawn_runs(check)
    time = linear_axis("time (s)", [run.time for run in runs.values()], margin=0)
    styles = dict(zip(runs, _RUN_STYLES, strict=False))
    if len(runs) == 1 and check.worst.time.size > _MOST_ERROR_POINTS:
        styles = dict.fromkeys(runs, "run1")
    legend = [
        ("answer", _reference_name(check)),
        ("limit dashed", "tolerance"),
        *((style, str(run)) for run, style in styles.items()),
        *[("contrast", contrast_label)] * bool(check.contrast),
    ]
    panels = [_values(check, styles, time), _errors(check, styles, time)]
    description = f"{check.label}: simulated and expected, with the error and tolerance beneath"
    return chart(description, 330, panels, legend)


def _curves_figure(check: CheckOutcome, curves: Curves) -> Markup:
    """The signals that the worst run's numbers were read from."""
    trace = curves.trace
    reference_x, reference_y = trace.reference or ((), ())
    x = linear_axis(trace.x_label, [curves.x], margin=0)
    y = linear_axis(printed_units(trace.units), [*curves.lines.values(), reference_y])
    panel, legend = ChartPanel(x, y, 6, 292), []
    if trace.reference:
        # Beyond the run, it would pile up on the axis's end.
        inside = (x.low <= np.asarray(reference_x)) & (np.asarray(reference_x) <= x.high + 1e-9)
        panel.draw(np.extract(inside, reference_x), np.extract(inside, reference_y), "answer")
        legend.append(("answer", _reference_name(check)))
    for number, (name, values) in enumerate(curves.lines.items(), start=1):
        # Dashed, so that a line which it covers still shows.
        style = f"run{number}{' dashed' * (number > 1)}"
        panel.draw(curves.x, values, style)
        legend.append((style, name))
    legend += [("", f"at {check.worst_run}")] * bool(check.worst_run.rate)
    return chart(f"{check.label}: the signals that it is read from", 330, [panel], legend)


def _numbers_figure(check: CheckOutcome) -> Markup:
    """The worst run's numbers side by side, with each one's error and tolerance beneath."""
    found = check.worst
    places = np.arange(1.0, len(found.names) + 1)
    is_named = len(places) * max(map(len, found.names)) <= _AXIS_CHARACTERS
    every = math.ceil(len(places) / 16)
    labels = found.names if is_named else [f"{place:g}" for place in places]
    ticks = list(zip(places.tolist(), labels, strict=True))[every - 1 :: every]
    x = ChartAxis("" if is_named else "in the order of the table", 0.5, len(places) + 0.5, ticks)
    y = linear_axis(
        printed_units(found.units), [found.simulated, found.expected], least_span=_span(found)
    )
    values = ChartPanel(x, y, 6, 176, is_lowest=False)
    values.draw(places, found.expected, "answer dot")
    values.draw(places, found.simulated, "run1 ring")
    with np.errstate(divide="ignore"):
        errors, tolerances = np.log10(found.errors), np.log10(found.tolerances)
    axis, floor = _error_axis(check, tolerances, errors)
    beneath = ChartPanel(x, axis, 190, 292)
    beneath.draw(
        np.add.outer(places, [-0.5, 0.5]).ravel(), np.repeat(tolerances, 2), "limit dashed"
    )
    beneath.draw(places, np.maximum(errors, floor), "run1 ring")
    legend = [
        ("answer dot", _reference_name(check)),
        ("limit dashed", "tolerance"),
        ("run1 ring", str(check.worst_run) if check.worst_run.rate else "found"),
    ]
    description = f"{check.label}: found and expected, with the error and tolerance beneath"
    return chart(description, 330, [values, beneath], legend)


def _reference_name(check: CheckOutcome) -> str:
    return _REFERENCES.get(check.basis, "closed form")


def _span(found: Comparison) -> float:
    """The least that an axis must cover, so that an error within the tolerance looks small."""
    return 2 * found.tolerance if math.isfinite(found.tolerance) else 0.0


def _error_axis(
    check: CheckOutcome, tolerances: ArrayLike, errors: ArrayLike
) -> tuple[ChartAxis, int]:
    """For log₁₀ of both. Also gives its lowest tick, far below the tolerances, which holds 0."""
    limits, misses = (np.extract(np.isfinite(logs), logs).tolist() for logs in (tolerances, errors))
    depth = {Basis.FIRST_ORDER: 1, Basis.LIMIT: 3}.get(check.basis, 7)
    floor = math.floor(min(limits or misses or [0.0])) - depth
    return floored_axis("|error|", floor, max(limits + misses or [0.0]) + 0.3), floor


def _drawn_runs(check: CheckOutcome) -> dict[RunSpec, Comparison]:
    """As many runs as there are styles, always including the worst."""
    others = [run for run in check.by_run if run != check.worst_run][: len(_RUN_STYLES) - 1]
    return {run: found for run, found in check.by_run.items() if run in (*others, check.worst_run)}


def _values(check: CheckOutcome, styles: dict[RunSpec, str], time: ChartAxis) -> ChartPanel:
    runs = [check.by_run[run] for run in styles]
    series = [values for run in runs for values in (run.simulated, run.expected)]
    series += [check.contrast.simulated] if check.contrast else []
    axis = linear_axis(printed_units(check.worst.units), series, least_span=_span(check.worst))
    panel = ChartPanel(time, axis, 6, 176, is_lowest=False)
    if check.contrast:
        panel.draw(check.contrast.time, check.contrast.simulated, "contrast")
    # A recurrence differs from rate to rate. A continuous form is drawn on the finest grid.
    for run in runs if check.basis is Basis.RECURRENCE else [max(runs, key=lambda r: r.time.size)]:
        panel.draw(run.time, run.expected, "answer")
    for run, style in reversed(list(zip(runs, styles.values(), strict=True))):
        panel.draw(run.time, run.simulated, style)
    return panel


def _errors(check: CheckOutcome, styles: dict[RunSpec, str], time: ChartAxis) -> ChartPanel:
    colours = [(check.by_run[run], style.split()[0]) for run, style in styles.items()]
    drawn = [*([(check.contrast, "contrast")] if check.contrast else []), *colours]
    tolerances = [math.log10(r.tolerance) for r, _ in colours if 0 < r.tolerance < math.inf]
    errors = [math.log10(r.error) for r, _ in drawn if 0 < r.error < math.inf]
    axis, floor = _error_axis(check, tolerances, errors)
    panel = ChartPanel(time, axis, 190, 292)
    for run, colour in drawn:
        times, largest = _error_envelope(run)
        with np.errstate(divide="ignore"):
            panel.draw(times, np.maximum(np.log10(largest), floor), colour)
    is_shared = np.ptp(tolerances or [0.0]) < 0.01
    for run, colour in colours:
        if 0 < run.tolerance < math.inf:
            panel.level(math.log10(run.tolerance), f"{'limit' if is_shared else colour} dashed")
    return panel


def _error_envelope(run: Comparison) -> tuple[Array, Array]:
    """The largest error in each stretch of rows."""
    starts = np.arange(0, run.time.size, math.ceil(run.time.size / _MOST_ERROR_POINTS))
    return run.time[starts], np.maximum.reduceat(run.errors, starts)


def convergence_figure(label: str, fit: OrderFit) -> Markup:
    is_drawn = np.isfinite(fit.errors * fit.steps) & (fit.errors * fit.steps > 0)
    if not is_drawn.any():
        return Markup()
    steps, errors = np.log10(fit.steps[is_drawn]), np.log10(fit.errors[is_drawn])
    units = f" ({printed_units(fit.units)})" if fit.units else ""
    panel = ChartPanel(
        log_axis("step (s)", steps), log_axis(f"worst error{units}", errors), top=6, bottom=232
    )
    # Both lines pass through the points' centre.
    ends = np.array([steps.min(), steps.max()])
    panel.draw(ends, errors.mean() + fit.expected_order * (ends - steps.mean()), "answer")
    panel.draw(ends, errors.mean() + fit.order * (ends - steps.mean()), "run2")
    panel.draw(steps, errors, "run1 ring")
    legend = [
        ("run1 ring", "runs"),
        ("run2", f"fitted order {fit.order:.3f}"),
        ("answer", f"order {fit.expected_order:g}"),
    ]
    return chart(f"{label}: worst error against the step, on log axes", 270, [panel], legend)
