"""Scenes with joints through `Scene.simulate`, beside plain MuJoCo and the first release."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ._harness.timing import Options, fastest, judged, print_table, three_digits, timed
from ._linkages import SUB_STEP, Linkage, chain, ladder

_STEP = 1 / 30
_MOST_OVER_MUJOCO, _LEAST_GAIN = 10, 6
_EXAMPLES = ("crane", "truss", "epicyclic", "winch")
# Prints the CPU time of an example's second run. Both versions can run it.
_TIME_EXAMPLE = """
import sys, time
from shaftnet.fmus import Scene
scene = Scene.load(sys.argv[1])
scene.simulate(0.1, 1 / 30)
start = time.process_time()
scene.simulate(float(sys.argv[2]), 1 / 30)
print(time.process_time() - start)
"""


def _runs(linkage: Linkage, duration: float, options: Options) -> list[Callable[[], float]]:
    """Ours returns every output. Each has built its model beforehand."""
    import mujoco

    from shaftnet.fmus import Scene

    scene, model = Scene(**linkage.keys), mujoco.MjModel.from_xml_string(linkage.mjcf)
    count = round(duration / SUB_STEP)
    scene.simulate(_STEP, _STEP)  # compiles and imports

    def peer() -> float:
        data = mujoco.MjData(model)
        return timed(options.clock, lambda: mujoco.mj_step(model, data, count))

    return [lambda: timed(options.clock, lambda: scene.simulate(duration, _STEP)), peer]


def _chain_of_40(options: Options) -> None:
    rows = []
    for duration in (1, 10) if options.quick else (1, 2, 10, 60):
        ours, peer = fastest(_runs(chain(40), duration, options), options.repeats or 3)
        ratio = judged(ours / peer, most=_MOST_OVER_MUJOCO)
        rows.append([f"{duration} s", three_digits(1e3 * ours), three_digits(1e3 * peer), ratio])
    print_table(["40 hinges", "shaftnet, ms", "MuJoCo, ms", f"Ratio (≤ {_MOST_OVER_MUJOCO})"], rows)


def _growth(options: Options) -> None:
    rows, duration = [], 1
    for name, linkage_of in (("Open", chain), ("Closed", ladder)):
        small, large = (
            fastest(_runs(linkage_of(count), duration, options), options.repeats or 2)
            for count in (30, 300)
        )
        ours, peer = (after / before for before, after in zip(small, large, strict=True))
        times = (three_digits(1e3 * each) for each in (small[0], large[0]))
        rows.append([name, *times, judged(ours, most=peer), f"{peer:.1f}"])
    print_table(["Chain", "30 joints, ms", "300 joints, ms", "Growth", "MuJoCo's growth"], rows)


def _examples(options: Options, release: str) -> None:
    def run(python: str, name: str) -> Callable[[], float]:
        # The release's own copies of the files, which every later version opens.
        path = Path(__file__).parents[1] / "tests/release/64f5f79/files" / f"{name}.toml"
        command = [python, "-W", "ignore", "-c", _TIME_EXAMPLE, str(path), "8"]
        return lambda: float(subprocess.check_output(command, cwd=path.parent, text=True))

    rows = []
    for name in _EXAMPLES:
        ours, then = fastest([run(sys.executable, name), run(release, name)], options.repeats or 2)
        times = (three_digits(1e3 * each) for each in (ours, then))
        rows.append([name, *times, judged(then / ours, least=_LEAST_GAIN)])
    print_table(["8 s of", "This version, ms", "64f5f79, ms", f"Gain (≥ {_LEAST_GAIN})"], rows)


def report(options: Options) -> None:
    if options.only in "hinges":
        _chain_of_40(options)
    if options.only in "growth":
        _growth(options)
    if options.only in "examples" and (release := os.environ.get("RELEASE_PYTHON")):
        _examples(options, release)
