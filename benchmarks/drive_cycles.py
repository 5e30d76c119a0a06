"""The example cars on UDDS, in CPU time beside FASTSim's cars of the same kinds."""

import json
import os
import re
import subprocess
import sys
import time
import tomllib
from functools import partial
from pathlib import Path
from typing import Any

from shaftnet import ShaftNetwork

from ._timing import Options, fastest, judged, print_table, three_digits, timed

_EXAMPLES = Path(__file__).parents[1] / "examples"
# Each example, with the row of FASTSim's database that has its Leaf, Fusion or Prius.
_CARS = {"electric-car": 20, "petrol-car": 29, "hybrid-car": 36}
_STEPS, _CONVERGED = (1, 0.5, 0.25, 0.1, 0.05), 0.005
_MOST_ERROR = 0.01
_SOURCES = r"(batteries|engines)\.\w+\.energy"


def _car(name: str, cycle: dict[str, list[float]], step: float) -> ShaftNetwork:
    keys = tomllib.loads((_EXAMPLES / f"{name}.toml").read_text(encoding="utf-8"))
    keys = {key: value for key, value in keys.items() if key not in ("format", "fmu")}
    keys |= {"cycle": cycle, "maxStep": step}
    return ShaftNetwork(**keys)


def _energy(car: ShaftNetwork, duration: float) -> float:
    """From the fuel and the cells."""
    run = car.simulate(duration, 1)
    if run.attrs["warnings"]:
        raise SystemExit(f"the run did not hold: {run.attrs['warnings']}")
    names = [name for name in run.data_vars if re.fullmatch(_SOURCES, str(name))]
    return sum(float(run[name][-1]) for name in names)


def _peer_seconds(peer: "subprocess.Popen[str]", row: int) -> float:
    assert peer.stdout
    print(row, file=peer.stdin, flush=True)
    return float(peer.stdout.readline())


def _row(
    name: str, cycle: dict[str, Any], peer: "subprocess.Popen[str]", repeats: int
) -> list[str]:
    duration = cycle["time"][-1]
    converged = _energy(_car(name, cycle, _CONVERGED), duration)
    for step in _STEPS:
        car = _car(name, cycle, step)
        if abs(error := _energy(car, duration) / converged - 1) <= _MOST_ERROR:
            break
    own = partial(timed, time.process_time, partial(car.simulate, duration, 1))
    theirs, ours = fastest([partial(_peer_seconds, peer, _CARS[name]), own], repeats)
    return [
        name,
        f"{step:g}",
        judged(100 * error, "+.2f", least=-100 * _MOST_ERROR, most=100 * _MOST_ERROR),
        three_digits(1e3 * ours),
        three_digits(1e3 * theirs),
        judged(theirs / ours, ".2f", least=1 if name == "electric-car" else 0),
    ]


def report(options: Options) -> None:
    python = os.environ.get("FASTSIM_PYTHON", sys.executable)
    # -P keeps this folder's modules from hiding FASTSim's.
    command = [python, "-P", str(Path(__file__).with_name("_fastsim_peer.py"))]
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
        rows = [_row(name, cycle, peer, options.repeats or 15) for name in names]
    headings = ["Car", "Tick, s", "Energy's error, % (≤ 1)", "CPU, ms", f"FASTSim {version}, ms"]
    print_table([*headings, "Ratio (≥ 1 electric)"], rows)
