"""The example cars on UDDS, in CPU time beside FASTSim's cars of the same kinds."""

import json
import os
import re
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from shaftnet import ShaftNetwork

from ._harness.timing import Options, fastest, judged, print_table, three_digits, timed

_EXAMPLES = Path(__file__).parents[1] / "examples"
# Each example, with the row of FASTSim's database that has its Leaf, Fusion or Prius.
_CARS = {"electric-car": 20, "petrol-car": 29, "hybrid-car": 36}
_STEPS, _CONVERGED = (1.5, 1, 0.5, 0.25, 0.1, 0.05), 0.005
_PEER_STEP = 1
_MOST_ERROR = 0.01
_SOURCES = r"(batteries|engines)\.\w+\.energy"


def _run(
    name: str, cycle: dict[str, list[float]], step: float, duration: float
) -> Callable[[], xr.Dataset]:
    keys = tomllib.loads((_EXAMPLES / f"{name}.toml").read_text(encoding="utf-8"))
    keys = {key: value for key, value in keys.items() if key not in ("format", "fmu")}
    keys |= {"cycle": cycle, "maxStep": step}
    return partial(ShaftNetwork(**keys).simulate, duration, max(step, _PEER_STEP))


def _energy(run: xr.Dataset) -> float:
    """From the fuel and the cells."""
    names = [name for name in run.data_vars if re.fullmatch(_SOURCES, str(name))]
    return sum(float(run[name][-1]) for name in names)


def _peer_seconds(peer: "subprocess.Popen[str]", row: int) -> float:
    assert peer.stdout
    print(row, file=peer.stdin, flush=True)
    return float(peer.stdout.readline())


def _rows(
    name: str, cycle: dict[str, Any], peer: "subprocess.Popen[str]", repeats: int
) -> Iterator[list[str]]:
    """At the longest step that is accurate enough; and if that is over FASTSim's, at its step."""
    duration = cycle["time"][-1]
    converged = _energy(_run(name, cycle, _CONVERGED, duration)())
    is_longest = True
    for step in _STEPS:
        run = _run(name, cycle, step, duration)
        result = run()
        if result.attrs["warnings"] or abs(error := _energy(result) / converged - 1) > _MOST_ERROR:
            continue
        if is_longest or step == _PEER_STEP:
            own = partial(timed, time.process_time, run)
            theirs, ours = fastest([partial(_peer_seconds, peer, _CARS[name]), own], repeats)
            has_target = is_longest and name == "electric-car"
            yield [
                name,
                f"{step:g}",
                f"{100 * error:+.2f}",
                three_digits(1e3 * ours),
                three_digits(1e3 * theirs),
                judged(theirs / ours, ".2f", least=1 if has_target else 0),
            ]
        if step <= _PEER_STEP:
            return
        is_longest = False
    raise SystemExit(f"{name}: no step gives the converged energy without a warning")


def report(options: Options) -> None:
    python = os.environ.get("FASTSIM_PYTHON", sys.executable)
    # -P keeps this folder's modules from hiding FASTSim's.
    command = [python, "-P", str(Path(__file__).parent / "_peers/fastsim_peer.py")]
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True
    ) as peer:
        assert peer.stdout
        if not (first := peer.stdout.readline()):
            print(
                f"Skipped: FASTSim does not load in {python}. Install fastsim==2.1.5 in an "
                "environment of its own, and set FASTSIM_PYTHON to that one's Python.\n"
            )
            return
        version, cycle = json.loads(first)
        names = [name for name in _CARS if options.only in name]
        rows = [row for name in names for row in _rows(name, cycle, peer, options.repeats or 15)]
    headings = ["Car", "Tick, s", "Energy's error, % (≤ 1)", "CPU, ms", f"FASTSim {version}, ms"]
    print_table([*headings, "Ratio (≥ 1 electric)"], rows)
