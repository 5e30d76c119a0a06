"""Printing, writing and plotting. In brackets is the growth for ten times the size: at most 13."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomli_w

from ._harness.growth import MOST_GROWTH, part_counts
from ._harness.timing import Options, fastest, judged, print_table, three_digits, timed
from .scenes.car import CAR_FILE

_MOST_MB = 500
_MOST_SECONDS, _USUAL_SPRINGS = 5, 1000
_WAYS = {
    "print": [],
    "CSV": ["-o", "run.csv"],
    "NetCDF": ["-o", "run.nc"],
    "plot": ["--plot", "run.png"],
}
# The same run in memory, and then written by the usual library.
_PEERS = {
    "CSV": "to_pandas().to_csv('run.csv')",
    "NetCDF": "to_netcdf('run.nc', engine='h5netcdf')",
}
_PEER = """import sys, shaftnet
model, duration, step, *inputs = sys.argv[1:]
shaftnet.ShaftNetwork.load(model).simulate(float(duration), float(step), *inputs)."""
# A child's peak memory starts from its parent's, so a small process starts the command.
_LAUNCHER = """import resource, subprocess, sys
subprocess.run([sys.executable, *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024))"""

# A model's file, the duration, the step, and any input table.
Run = Sequence[object]


def _measure(words: Sequence[object], options: Options) -> tuple[float, float]:
    """The seconds and the peak MB of Python with these arguments."""
    peaks = []

    def launch() -> None:
        command = [sys.executable, "-c", _LAUNCHER, *map(str, words)]
        peaks.append(float(subprocess.check_output(command, cwd=folder)) / 1e6)

    with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
        (seconds,) = fastest([lambda: timed(options.clock, launch)], options.repeats or 1)
    return seconds, max(peaks)


def _command(run: Run, flags: Sequence[str]) -> list[object]:
    model, duration, step, *inputs = run
    table = ["--input", *inputs] if inputs else []
    return [
        "-m",
        "shaftnet",
        "simulate",
        model,
        "--duration",
        duration,
        "--step",
        step,
        *table,
        *flags,
    ]


def _rows(runs: Mapping[int, Run], options: Options, *, are_springs: bool) -> list[list[str]]:
    """`runs` are by size, each ten times the one before. The peer takes only the first."""
    rows = []
    for way, flags in _WAYS.items():
        before = None
        for size, run in runs.items():
            seconds, peak = _measure(_command(run, flags), options)
            time, memory, ratio = three_digits(seconds), f"{peak:,.0f}", ""
            if not are_springs:
                memory = judged(peak, ",.0f", most=_MOST_MB)
            elif size == _USUAL_SPRINGS:
                time = judged(seconds, "#.3g", most=_MOST_SECONDS)
            if before:
                time += f" (×{judged(seconds / before, most=MOST_GROWTH)})"
            elif way in _PEERS:
                ratio = f"{_measure(['-c', _PEER + _PEERS[way], *run], options)[0] / seconds:.1f}"
            rows.append([way, f"{size:,}", time, ratio, memory])
            before = seconds
    return rows


def _springs(count: int, folder: Path) -> Run:
    parts = [{"name": f"p{n}", "inertia": 1, "torque": 10 * (n == 0)} for n in range(count + 1)]
    spring = {"kind": "spring", "stiffness": 100, "damping": 5}
    links = [{"name": f"k{n}", "a": f"p{n}", "b": f"p{n + 1}", **spring} for n in range(count)]
    path = folder / f"springs-{count}.toml"
    path.write_text(tomli_w.dumps({"parts": parts, "links": links}), encoding="utf-8")
    return path, 1, 1 / 60


def _drive(duration: int, folder: Path) -> Run:
    """The throttle never rests, so that the numbers are not round ones."""
    path = folder / f"drive-{duration}.csv"
    lines = (f"{second},{0.2 + 0.1 * (second % 7):.1f}\n" for second in range(duration + 1))
    path.write_text("time [s],engine.throttle\n" + "".join(lines), encoding="utf-8")
    return CAR_FILE, duration, 0.001, path


def report(options: Options) -> None:
    with tempfile.TemporaryDirectory(prefix="shaftnet-") as temporary:
        folder = Path(temporary)
        # The first run on a machine also compiles the kernel.
        _measure(_command(_drive(1, folder), []), options)
        if options.only in "springs":
            runs = {count: _springs(count, folder) for count in part_counts(options)}
            time = f"Time, s (≤ {_MOST_SECONDS} at {_USUAL_SPRINGS:,})"
            headings = ["Output", "Springs", time, "Peer's time over ours", "Peak, MB"]
            print_table(headings, _rows(runs, options, are_springs=True))
        if options.only in "car":
            runs = {duration: _drive(duration, folder) for duration in (36, 360)}
            rows = _rows(runs, options, are_springs=False)
            if not options.quick:
                flags = [*_WAYS["CSV"], *_WAYS["plot"]]
                seconds, peak = _measure(_command(_drive(3600, folder), flags), options)
                memory = judged(peak, ",.0f", most=_MOST_MB)
                rows.append(["CSV and plot", "3,600", three_digits(seconds), "", memory])
            memory = f"Peak, MB (≤ {_MOST_MB})"
            print_table(
                ["Output", "Car's run, s", "Time, s", "Peer's time over ours", memory], rows
            )
