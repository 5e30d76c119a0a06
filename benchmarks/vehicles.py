"""Whole cars as coupled FMUs, against real time and their numbers of wheels and vehicles."""

import tomllib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, get_args

from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.scene import Master

from ._scene import STEP, STEP_COUNT
from ._timing import Clock, Options, fastest, print_table

Table = dict[str, Any]

_REAR_DRIVE = Path(__file__).parents[1] / "examples" / "rear-drive.toml"
_DURATION = STEP * STEP_COUNT
# Every body must end faster than this, in m/s, or the run was not the one described.
_UNDER_WAY = 3.0


def _example() -> Table:
    return tomllib.loads(_REAR_DRIVE.read_text(encoding="utf-8"))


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


def _seconds(clock: Clock, scene: Scene, master: Master = "ordered") -> float:
    start = clock()
    result = scene.simulate(_DURATION, STEP, master=master)
    seconds = clock() - start
    for name, speed in result.data_vars.items():
        is_body_speed = str(name).startswith("bodies.") and str(name).endswith(".speed")
        if is_body_speed and not speed[-1] > _UNDER_WAY:
            raise SystemExit(f"{name} ends at {float(speed[-1]):g} m/s; the vehicle should drive")
    if result.attrs["warnings"]:
        raise SystemExit(f"the run did not hold: {result.attrs['warnings']}")
    return seconds


def _cells(seconds: float) -> list[str]:
    return [f"{seconds / STEP_COUNT * 1e6:.0f}", f"{_DURATION / seconds:.1f}"]


def _print_growth(
    what: str, make: Callable[[int], Scene], counts: Sequence[int], clock: Clock, repeats: int
) -> None:
    times = fastest([partial(_seconds, clock, make(count)) for count in counts], repeats)
    # Where cost is linear, each one added costs the same.
    added = [
        f"{(times[n] - times[n - 1]) / (counts[n] - counts[n - 1]) / STEP_COUNT * 1e6:.0f}"
        for n in range(1, len(counts))
    ]
    print_table(
        [what, "Step, µs", "× real time", "Each one added, µs"],
        (
            [str(n), *_cells(t), more]
            for n, t, more in zip(counts, times, ["", *added], strict=True)
        ),
    )


def report(options: Options) -> None:
    # A scene's first run also exports its FMUs.
    clock, repeats = options.clock, max(2, options.repeats or 7)
    scene, masters = Scene.load(_REAR_DRIVE), get_args(Master)
    times = fastest([partial(_seconds, clock, scene, master) for master in masters], repeats)
    print_table(
        ["rear-drive.toml", "Step, µs", "× real time"],
        ([master, *_cells(seconds)] for master, seconds in zip(masters, times, strict=True)),
    )
    _print_growth("Wheels", _many_wheels, (4, 8, 16, 32), clock, repeats)
    _print_growth("Vehicles", _many_vehicles, (1, 2, 4, 8, 16), clock, repeats)
