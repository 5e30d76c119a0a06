"""What expressions add to a step, and their growth for ten times the signals: at most 13."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from shaftnet import ShaftNetwork
from shaftnet.core._model.file import read_model_data
from shaftnet.core._network import kernel_of

from ._harness.growth import part_counts, print_growth
from ._harness.runners import FmuRunner
from ._harness.scene import STEP, Scene
from ._harness.timing import Options, fastest, judged, print_table, three_digits, timed

_MOST_RATIO = 4 / 3
_STEPS = 100
_EXAMPLE = Path(__file__).parents[1] / "examples" / "straight-line.toml"
# With the throttle and the grade, they are ten: cruise control with a traction limiter.
_SIGNALS = {
    "speed": "bodies.chassis.speed",
    "target": "min(2 * time, top)",
    "error": "target - speed",
    "demand": "pid(error, gain, 0.1, 0, 0, 1)",
    "slip": "max(wheels.rl.slipSpeed, wheels.rr.slipSpeed)",
    "cut": "clamp(2 - slip, 0, 1)",
    "fuel": "integral(demand * parts.engine.speed)",
    "fast": "speed > 0.9 * top",
}


def _model() -> dict[str, Any]:
    return {k: v for k, v in read_model_data(_EXAMPLE).items() if k not in ("format", "fmu")}


def straight_line() -> dict[str, ShaftNetwork]:
    """The car on a fixed throttle, and under ten expressions."""
    plain, driven = _model(), _model()
    plain["parts"][0]["throttle"] = 0.5
    driven["parts"][0]["throttle"] = "lag(demand * cut, 0.1)"
    driven["chassis"]["grade"] = "hill(time)"
    driven |= {
        "parameters": {"top": 12, "gain": 0.5},
        "tables": {"hill": {"x": [0, 4, 6, 10], "values": [0, 0, 0.05, 0.05]}},
        "signals": _SIGNALS,
    }
    return {"None": ShaftNetwork(**plain), "Ten": ShaftNetwork(**driven)}


def _report_step(options: Options) -> None:
    with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
        runners = [
            FmuRunner(Scene(name, network, "", {}), Path(folder, name))
            for name, network in straight_line().items()
        ]
        runs = [partial(runner.run, options.clock) for runner in runners]
        plain, driven = (seconds * 1e6 for seconds in fastest(runs, options.repeats or 100))
        for runner in runners:
            if not runner.speeds()[-1] > 30:
                raise SystemExit("straight-line: its wheels should turn at over 30 rad/s by now")
            runner.close()
    ratio = judged(driven / plain, ".2f", most=_MOST_RATIO)
    print_table(
        ["Model", "Step, µs", "With ten expressions, µs", f"Ratio (≤ {_MOST_RATIO:.2f})"],
        [["straight-line", three_digits(plain), three_digits(driven), ratio]],
    )


def _figures(count: int, options: Options) -> list[float]:
    """A chain of lags, each of which names the next, so that all have to be put in order."""
    signals = {f"s{n}": f"lag(s{n + 1}, 0.01) + 0.001" for n in range(1, count)}
    signals[f"s{count}"] = "1 - parts.rotor.speed"
    parts = [{"name": "rotor", "inertia": 1000, "torque": "s1"}]
    build = partial(ShaftNetwork, parts, signals=signals, max_step=STEP)
    network = build()
    runs: list[Callable[[], object]] = [build, partial(network.step, _STEPS * STEP)]
    loading, stepping = fastest(
        [partial(timed, options.clock, run) for run in runs], options.repeats or 3
    )
    return [loading * 1e3, stepping / _STEPS * 1e6, kernel_of(network).memory_size / 1e6]


def report(options: Options) -> None:
    if options.only in "straight-line":
        _report_step(options)
    if options.only in "lags":
        figures = {count: _figures(count, options) for count in part_counts(options)}
        print_growth(["Loading, ms", "Tick, µs", "Memory, MB"], {"lags": figures}, "Signals")
