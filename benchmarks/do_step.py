"""One step of 1/60 s through `fmi2DoStep`, beside MuJoCo's `mj_step`, and the accuracy of each."""

import importlib
import pkgutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import mujoco
import numpy as np

from . import scenes
from ._harness.accuracy import creep, ratio_error
from ._harness.runners import FmuRunner, MujocoRunner
from ._harness.scene import Scene
from ._harness.timing import Options, fastest, judged, print_table, three_digits

# MuJoCo's time over ours must reach these, with steady inputs and with changing ones.
_LEAST_STEPPING, _LEAST_READING = (10, 7), (4, 3)
_RATIO = "Ratio (≥ {}, launch {})"
# MuJoCo's constraints are soft, so speeds may differ by this share of the highest or of 1 rad/s.
_SAME_MACHINE = 0.01


def _all_scenes() -> Iterator[Scene]:
    for module in pkgutil.iter_modules(scenes.__path__):
        yield from importlib.import_module(f"{scenes.__name__}.{module.name}").scenes()


def _check_run(scene: Scene, ours: FmuRunner, theirs: MujocoRunner) -> None:
    """Stops the benchmark unless both sides' timed runs were what the scene describes."""
    speeds, names = ours.speeds(), [part.name for part in scene.network.parts]
    for part, (low, high) in scene.end_speeds.items():
        if not low <= (speed := speeds[names.index(part)]) <= high:
            raise SystemExit(f"{scene.name}: {part} ends at {speed} rad/s, not {low} to {high}")
    gap = np.max(np.abs(speeds - theirs.speeds()))
    if not gap <= _SAME_MACHINE * max(1, *np.abs(speeds)):
        raise SystemExit(f"{scene.name}: MuJoCo's speeds end {gap:g} rad/s off; check its model")


def _rows(scene: Scene, folder: Path, options: Options) -> tuple[list[str], list[str]]:
    """Of the table of times, and of that of accuracy."""
    ours, theirs, clock = FmuRunner(scene, folder), MujocoRunner(scene), options.clock
    runs = [partial(ours.run, clock), partial(ours.run, clock, True), partial(theirs.run, clock)]
    stepping, reading, peer = (seconds * 1e6 for seconds in fastest(runs, options.repeats or 30))
    _check_run(scene, ours, theirs)
    traces = ours.trace(), theirs.trace()
    ours.close()
    changes = bool(scene.inputs)
    times = [
        *(three_digits(peer), three_digits(stepping)),
        judged(peer / stepping, least=_LEAST_STEPPING[changes]),
        f"{three_digits(reading)} ({ours.output_count})",
        judged(peer / reading, least=_LEAST_READING[changes]),
    ]
    errors = [measure(scene, trace) for measure in (ratio_error, creep) for trace in traces]
    return [scene.name, *times], [scene.name, *("" if e is None else f"{e:.2g}" for e in errors)]


def report(options: Options) -> None:
    chosen = [scene for scene in _all_scenes() if options.only in scene.name]
    with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
        rows = [_rows(scene, Path(folder, str(n)), options) for n, scene in enumerate(chosen)]
    print_table(
        [
            *("Scene", f"MuJoCo {mujoco.__version__}, µs", "Step, µs"),
            *(_RATIO.format(*_LEAST_STEPPING), "+ outputs, µs (n)", _RATIO.format(*_LEAST_READING)),
        ],
        (times for times, _ in rows),
    )
    print_table(
        ["Scene", "Ratio error, rad/s", "MuJoCo's", "Creep, rad", "MuJoCo's"],
        (errors for _, errors in rows),
    )
