"""Times every scene on both sides, and the export, and prints the figures as Markdown."""

import argparse
import importlib
import pkgutil
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mujoco

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu

from . import scenes
from ._runners import FmuRunner, MujocoRunner
from ._scene import Scene
from ._timing import fastest, print_table
from .scenes.car import CAR_FILE

# MuJoCo's constraints are soft, so speeds may differ by this share of the highest or of 1 rad/s.
_SAME_MACHINE = 0.01


def _all_scenes() -> Iterator[Scene]:
    for module in pkgutil.iter_modules(scenes.__path__):
        yield from importlib.import_module(f"{scenes.__name__}.{module.name}").scenes()


def _speed_gap(scene: Scene, ours: FmuRunner, theirs: MujocoRunner) -> float:
    """Stops the benchmark unless both sides made the run that the scene describes."""
    for part, (low, high) in scene.end_speeds.items():
        if not low <= (speed := ours.speed(part)) <= high:
            raise SystemExit(f"{scene.name}: {part} ends at {speed} rad/s, not {low} to {high}")
    parts = [part.name for part in scene.network.parts]
    gap = max(abs(ours.speed(part) - theirs.speed(part)) for part in parts)
    if not gap <= _SAME_MACHINE * max(1, *(abs(ours.speed(part)) for part in parts)):
        raise SystemExit(f"{scene.name}: MuJoCo's speeds end {gap:g} rad/s off; check its model")
    return gap


def _scene_cells(scene: Scene, folder: Path, repeats: int) -> list[str]:
    ours, theirs = FmuRunner(scene, folder), MujocoRunner(scene)
    runs = (ours.run, partial(ours.run, read_outputs=True), theirs.run)
    stepping, reading, reference = (seconds * 1e6 for seconds in fastest(runs, repeats))
    gap = _speed_gap(scene, ours, theirs)
    ours.close()
    return [
        *(scene.name, f"{reference:.2f}", f"{stepping:.2f}", f"{reference / stepping:.1f}"),
        *(f"{reading:.2f} ({ours.output_count})", f"{reference / reading:.1f}", f"{gap:.1e}"),
    ]


def _export_seconds(network: ShaftNetwork, path: Path) -> float:
    start = time.perf_counter()
    export_fmu(network, path)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("word", nargs="?", default="", help="only the scenes named with this")
    parser.add_argument("--repeats", type=int, default=30, help="runs to take the fastest of")
    options = parser.parse_args()
    chosen = [scene for scene in _all_scenes() if options.word in scene.name]
    if not chosen or options.repeats < 1:
        parser.error("nothing to run; give part of a scene's name, and 1 or more repeats")

    print(f"MuJoCo {mujoco.__version__}; time for one step, fastest of {options.repeats} runs\n")
    reading = "+ all outputs, µs (n)"
    headings = ["Scene", "MuJoCo, µs", "Step, µs", "Ratio", reading, "Ratio", "Speed gap, rad/s"]
    with tempfile.TemporaryDirectory(prefix="shaftnet-") as temporary:
        folder = Path(temporary)
        rows = (_scene_cells(s, folder / str(n), options.repeats) for n, s in enumerate(chosen))
        print_table(headings, rows)
        export = partial(_export_seconds, ShaftNetwork.load(CAR_FILE), folder / "car.fmu")
        [seconds] = fastest([export], 5)
    print(f"Warm export of the car for the default platforms: {seconds:.2f} s")


if __name__ == "__main__":
    main()
