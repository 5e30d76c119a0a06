"""Whole cars: as one FMU beside Jolt's, in `simulate`, in a sweep, and as they grow."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import loky
import numpy as np
import xarray as xr

from shaftnet import sweep
from shaftnet.fmus import Scene, export_fmu
from shaftnet.studies import final, peak

from ._harness.runners import BareFmu
from ._harness.scene import STEP, STEP_COUNT, TIMES, Array
from ._harness.timing import (
    Clock,
    Options,
    fastest,
    judged,
    peak_megabytes,
    print_table,
    three_digits,
    timed,
)

Table = dict[str, Any]

_ROOT = Path(__file__).parents[1]
_EXAMPLES = _ROOT / "examples"
_LANE_CHANGE = _EXAMPLES / "lane-change.toml"
_DURATION = STEP * STEP_COUNT
# Every body must end faster than this, in m/s, or the run was not the one described.
_UNDER_WAY = 3.0
# And a turning one must yaw faster than this, in rad/s.
_TURNING = 0.1
_STEER = 0.05 * np.minimum(TIMES, 1)
_DRIVE = {"engine.throttle": 0.5 * np.minimum(TIMES, 1), "fl.steer": _STEER, "fr.steer": _STEER}
_TEN_SIGNALS = [
    *(f"bodies.car.{name}" for name in ("x", "y", "yaw", "roll", "speed", "yawRate")),
    *("parts.engine.speed", "links.clutch.torque", "wheels.fl.load", "tyres.fl.slipAngle"),
]
_MOST_SIMULATE, _MOST_SWEEP, _MOST_MEGABYTES, _MOST_GROWTH = 1.5, 2, 400, 1.3


def _example() -> Table:
    return tomllib.loads((_EXAMPLES / "rear-drive.toml").read_text(encoding="utf-8"))


def _many_wheels(count: int) -> Scene:
    """One long vehicle pulling away in a curve. Each axle steers, and has its own drive."""
    example, axles = _example(), count // 2
    mass, length = 350 * count, 1.5 * axles
    wheels, links = [], []
    parts: list[Table] = []
    for axle in range(axles):
        x = 1.5 * (axle - (axles - 1) / 2)
        sides = {f"left{axle}": 0.8, f"right{axle}": -0.8}
        for name, y in sides.items():
            place = {"name": name, "position": [x, y, -0.2], "steer": x / 200}
            wheels.append(example["wheels"][0] | place)
            parts.append({"name": f"{name}Hub", "wheel": name})
        parts.append({"name": f"motor{axle}", "inertia": 0.1, "torque": 60})
        ends = {"input": f"motor{axle}", "a": f"left{axle}Hub", "b": f"right{axle}Hub"}
        links.append({"name": f"diff{axle}", "kind": "differential", "ratio": 3.9, **ends})
    body = {
        "name": "car",
        "mass": mass,
        "size": [length + 1, 1.8, 0.5],
        "collides": False,
    }
    return Scene(bodies=[body], wheels=wheels, tyres=example["tyres"], parts=parts, links=links)


def _many_vehicles(count: int) -> Scene:
    """The example car side by side, each with a network of its own."""
    example = _example()
    bodies, wheels, networks = [], [], []
    for n in range(count):
        bodies.append(example["bodies"][0] | {"name": f"car{n}", "position": [0, 5 * n]})
        wheels += [w | {"name": f"{w['name']}{n}", "body": f"car{n}"} for w in example["wheels"]]
        parts = [p | {"wheel": f"{p['wheel']}{n}"} if "wheel" in p else p for p in example["parts"]]
        networks.append({"name": f"drive{n}", "parts": parts, "links": example["links"]})
    return Scene(bodies=bodies, wheels=wheels, tyres=example["tyres"], networks=networks)


@contextlib.contextmanager
def _exported(scene: Scene, inputs: Mapping[str, Array]) -> Iterator[BareFmu]:
    with tempfile.TemporaryDirectory() as folder:
        path = export_fmu(scene, Path(folder, "car.fmu"), platforms=["host"], step=STEP)
        with contextlib.closing(BareFmu(path, inputs)) as fmu:
            yield fmu


def _check_turning(who: str, speed: float, yaw_rate: float) -> None:
    if not (speed > _UNDER_WAY and abs(yaw_rate) > _TURNING):
        raise SystemExit(f"{who} ends at {speed:g} m/s and {yaw_rate:g} rad/s; it should turn")


def _bare_step(fmu: BareFmu, clock: Clock) -> float:
    seconds = fmu.run(clock)
    _check_turning("the FMU", fmu.read("bodies.car.speed"), fmu.read("bodies.car.yawRate"))
    return seconds


def _simulated_step(clock: Clock, scene: Scene, outputs: list[str], inputs: Table) -> float:
    start = clock()
    result = scene.simulate(_DURATION, STEP, inputs, outputs=outputs)
    seconds = clock() - start
    for name, speed in result.data_vars.items():
        is_body_speed = str(name).startswith("bodies.") and str(name).endswith(".speed")
        if is_body_speed and not speed[-1] > _UNDER_WAY:
            raise SystemExit(f"{name} ends at {float(speed[-1]):g} m/s; the vehicle should drive")
    if result.attrs["warnings"]:
        raise SystemExit(f"the run did not hold: {result.attrs['warnings']}")
    return seconds / STEP_COUNT


@contextlib.contextmanager
def _jolt(is_wall_clock: bool) -> Iterator[Callable[[], float] | None]:
    """A function that drives Jolt's car once and gives the seconds of a step, if Jolt is there."""
    folder, node = Path(os.environ.get("JOLT_FOLDER", ".")), shutil.which("node")
    package = folder.resolve() / "node_modules" / "jolt-physics"
    if not node or not package.is_dir():
        print(
            "Jolt is skipped. It needs `node` on PATH, and JOLT_FOLDER set to a folder in which "
            "you have run `npm install jolt-physics@1.1.2`.\n"
        )
        yield None
        return
    script, pipe = Path(__file__).parent / "_peers/jolt_peer.mjs", subprocess.PIPE
    command = [node, str(script), (package / "dist" / "jolt-physics.wasm.js").as_uri()]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as peer:

        def drive() -> float:
            assert peer.stdout
            print(json.dumps([STEP, STEP_COUNT]), file=peer.stdin, flush=True)
            if not (line := peer.stdout.readline()):
                raise SystemExit("Jolt's script ended; see its message above")
            run = json.loads(line)
            _check_turning("Jolt's car", run["speed"], run["yawRate"])
            return float(run["wall" if is_wall_clock else "cpu"]) / STEP_COUNT

        yield drive


def _print_steps(options: Options) -> None:
    clock = options.clock
    formula = [{"name": "road", "file": str(_ROOT / "tests" / "support" / "small.tir")}]
    scenes = {
        "simple": Scene(**_example()),
        "Magic Formula": Scene(**_example() | {"tyres": formula}),
    }
    inputs = {name: (TIMES, values) for name, values in _DRIVE.items()}
    with contextlib.ExitStack() as stack:
        runs: list[Callable[[], float]] = []
        for scene in scenes.values():
            fmu = stack.enter_context(_exported(scene, _DRIVE))
            runs.append(partial(_bare_step, fmu, clock))
            runs.append(partial(_simulated_step, clock, scene, _TEN_SIGNALS, inputs))
        jolt = stack.enter_context(_jolt(clock is time.perf_counter))
        # Enough runs for Node to finish optimising Jolt.
        times = fastest([*runs, jolt] if jolt else runs, options.repeats or 40)
    rows = []
    for n, tyres in enumerate(scenes):
        bare, simulated = times[2 * n : 2 * n + 2]
        ratio = judged(times[-1] / bare, ".2f", least=1 if tyres == "simple" else 0) if jolt else ""
        peer = [three_digits(1e6 * times[-1]) if jolt else "skipped", ratio]
        own = [three_digits(1e6 * simulated), judged(simulated / bare, ".2f", most=_MOST_SIMULATE)]
        rows.append([tyres, three_digits(1e6 * bare), *peer, *own])
    headings = ["Tyres", "FMU, µs", "Jolt, µs", "Jolt over FMU (≥ 1 simple)", "`simulate`, µs"]
    print_table([*headings, f"`simulate` over FMU (≤ {_MOST_SIMULATE})"], rows)


def _grid(count: int) -> dict[str, list[float]]:
    return {
        "inputs.target": np.linspace(16, 25, count // 10).tolist(),
        "driver.parameters.preview": np.linspace(0.55, 0.9, 10).tolist(),
    }


def _sweep(count: int) -> xr.Dataset:
    metrics = {
        "miss": peak("driver.signals.miss"),
        "roll": peak("bodies.car.roll"),
        "distance": final("bodies.car.x"),
    }
    return sweep(_LANE_CHANGE, _grid(count), _DURATION, STEP, metrics=metrics, progress=False)


def _print_sweep(options: Options) -> None:
    count, clock = 100 if options.quick else 1000, options.clock
    # CPU time counts every core's.
    cores = loky.cpu_count() if clock is time.perf_counter else 1
    grid, bare, distances = _grid(count), 0.0, []
    with _exported(Scene.load(_LANE_CHANGE), {}) as fmu:
        for case in product(*grid.values()):
            bare += STEP_COUNT * fmu.run(clock, held=dict(zip(grid, case, strict=True)))
            distances.append(fmu.read("bodies.car.x"))
    results: list[xr.Dataset] = []
    swept = timed(clock, lambda: results.append(_sweep(count)))
    if not np.allclose(results[0]["distance"].values.ravel(), distances, rtol=1e-9, atol=0):
        raise SystemExit("the sweep and the bare FMU end at different places")
    ratio = judged(swept / (bare / cores), ".2f", most=_MOST_SWEEP)
    memory = peak_megabytes(_sweep, count, _MOST_MEGABYTES)
    headings = ["Lane changes", "Bare FMU, s", "Cores", "Sweep, s", f"Ratio (≤ {_MOST_SWEEP})"]
    print_table(
        [*headings, f"Peak memory, MB (≤ {_MOST_MEGABYTES})"],
        [[f"{count:,}", f"{bare:.2f}", str(cores), f"{swept:.2f}", ratio, memory]],
    )


def _print_growth(
    what: str, make: Callable[[int], Scene], counts: Sequence[int], options: Options
) -> None:
    runs = [
        partial(_simulated_step, options.clock, make(n), ["bodies.*.speed"], {}) for n in counts
    ]
    times = fastest(runs, options.repeats or 7)
    each = [seconds / count for seconds, count in zip(times, counts, strict=True)]
    print_table(
        [what, "Step, µs", "× real time", f"Each, over the first row's (≤ {_MOST_GROWTH})"],
        (
            [
                str(count),
                three_digits(1e6 * seconds),
                three_digits(STEP / seconds),
                judged(one / each[0], ".2f", most=_MOST_GROWTH),
            ]
            for count, seconds, one in zip(counts, times, each, strict=True)
        ),
    )


def report(options: Options) -> None:
    tables: dict[str, Callable[[Options], None]] = {
        "step": _print_steps,
        "sweep": _print_sweep,
        "wheels": partial(_print_growth, "Wheels", _many_wheels, (4, 8, 16, 32)),
        "cars": partial(_print_growth, "Cars", _many_vehicles, (1, 2, 4, 8, 16)),
    }
    for name, print_one in tables.items():
        if options.only in name:
            print_one(options)
