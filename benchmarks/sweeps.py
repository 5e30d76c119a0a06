"""A sweep of ten-second launches of the car at 60 Hz, against the bare kernel over the cores."""

import time
from functools import partial
from itertools import product
from pathlib import Path

import loky
import numpy as np
import xarray as xr

from shaftnet import ShaftNetwork, sweep
from shaftnet.core._network import kernel_of
from shaftnet.core._runtime.variables import output_bindings, settable_bindings
from shaftnet.studies import final, peak, time_to

from ._harness.timing import Clock, Options, fastest, judged, peak_megabytes, print_table, timed

_CAR = Path(__file__).parents[1] / "examples" / "car.toml"
_STEP, _STEP_COUNT = 1 / 60, 600
_TIMES = np.arange(_STEP_COUNT + 1) / 60
_INPUTS = {"engine.throttle": np.ones_like(_TIMES), "clutch.engage": np.minimum(_TIMES, 1)}
_HEAT = "links.clutch.loss"
_MOST_RATIO, _MOST_MEGABYTES = 2, 300


def _grid(side: int) -> dict[str, list[float]]:
    return {
        "gear.ratio": np.linspace(1.2, 4, side).tolist(),
        "clutch.capacity": np.linspace(300, 700, side).tolist(),
    }


def _sweep(side: int) -> xr.Dataset:
    metrics = {
        "timeTo50": time_to("parts.rearLeft.speed", 50 / 3.6 / 0.3),
        "peakTorque": peak("links.gear.torque"),
        "heat": final(_HEAT),
    }
    inputs = {name: (_TIMES, values) for name, values in _INPUTS.items()}
    duration = _STEP * _STEP_COUNT
    return sweep(_CAR, _grid(side), duration, _STEP, inputs, metrics=metrics, progress=False)


def _bare_seconds(clock: Clock, side: int, heats: list[float]) -> float:
    """Only the calls that step are timed, on one core, and they read no output."""
    kernel, grid = kernel_of(ShaftNetwork.load(_CAR)), _grid(side)
    bindings = (*settable_bindings(kernel.lowered), *output_bindings(kernel.lowered))
    number = {binding.variable.name: binding.index for binding in bindings}
    driven = np.array([number[name] for name in _INPUTS], np.int32)
    given, nothing = np.column_stack(list(_INPUTS.values())), np.empty((_STEP_COUNT, 0))
    run = partial(kernel.run, _STEP, driven, given, np.empty(0, np.int32), nothing)
    seconds = 0.0
    heats.clear()
    for case in product(*grid.values()):
        kernel.reset()
        for name, value in zip(grid, case, strict=True):
            kernel.author(number[name], value)
        kernel.start()
        seconds += timed(clock, run)
        heats.append(kernel.read(number[_HEAT]))
    return seconds


def report(options: Options) -> None:
    side = 30 if options.quick else 100
    is_wall_clock = options.clock is time.perf_counter
    # CPU time counts every core's.
    cores = loky.cpu_count() if is_wall_clock else 1
    heats: list[float] = []
    results: list[xr.Dataset] = []
    bare, swept = fastest(
        [
            partial(
                _bare_seconds, options.clock if is_wall_clock else time.thread_time, side, heats
            ),
            partial(timed, options.clock, lambda: results.append(_sweep(side))),
        ],
        options.repeats or 3,
    )
    if results[-1]["heat"].values.ravel().tolist() != heats:
        raise SystemExit("the sweep and the bare kernel end with different heats in the clutch")
    ratio = judged(swept / (bare / cores), ".2f", most=_MOST_RATIO)
    memory = peak_megabytes(_sweep, side, _MOST_MEGABYTES)
    print_table(
        ["Launches", "Bare kernel, s", "Cores", "Sweep, s", "Ratio", "Peak memory, MB"],
        [[f"{side**2:,}", f"{bare:.2f}", str(cores), f"{swept:.2f}", ratio, memory]],
    )
