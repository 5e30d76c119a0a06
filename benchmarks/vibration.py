"""The forced response: its CPU time beside openTorsion's, and the memory of a long shaft line."""

import contextlib
import io
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet import Part, ShaftNetwork, Spring
from shaftnet._cli import app
from shaftnet.validation._cases.vibration.opentorsion import shaft_line

from ._harness.timing import (
    Options,
    fastest,
    judged,
    peak_megabytes,
    print_table,
    three_digits,
    timed,
)

_MARINE = Path(__file__).parents[2] / "shared/data/torsion/marine_steam_turbine.json"
_MARINE_SPEEDS, _INERTIAS, _ORDERS = 5000, 200, 24
_LEAST_GAIN, _MOST_MEGABYTES = 10, 1000


def _own_torques(case: dict[str, Any]) -> list[float]:
    """It builds the model too, as the peer does."""
    blades = {"part": "node0", "order": case["order"], "amplitude": case["amplitudes"]}
    response = ShaftNetwork(**shaft_line(case)).forced_response(
        "node0", case["rpm"], [blades], modal_damping=case["modal_damping_ratio"]
    )
    return [float(response[f"links.shaft{n}.torque.sum"].max()) for n in range(len(case["shafts"]))]


def _beside_the_peer(case: dict[str, Any], repeats: int) -> None:
    python = os.environ.get("OPENTORSION_PYTHON", sys.executable)
    script = Path(__file__).parent / "_peers/opentorsion_peer.py"
    answers = []

    def peer_seconds() -> float:
        done = subprocess.run(
            [python, script], input=json.dumps(case), text=True, capture_output=True, check=True
        )
        answers.append(json.loads(done.stdout))
        return float(answers[-1][0])

    ours = _own_torques(case)
    try:
        own, peer = fastest(
            [lambda: timed(time.process_time, lambda: _own_torques(case)), peer_seconds], repeats
        )
    except subprocess.CalledProcessError:
        print("Set OPENTORSION_PYTHON to a Python that has opentorsion==0.3.2.\n")
        return
    apart = np.abs(np.divide(ours, answers[-1][1]) - 1).max()
    row = [three_digits(1e3 * own), three_digits(1e3 * peer), judged(peer / own, least=_LEAST_GAIN)]
    print_table(
        ["Case", "shaftnet, ms", "openTorsion, ms", f"Gain (≥ {_LEAST_GAIN})", "Peaks differ by"],
        [[f"Marine, {len(case['rpm']):,} speeds", *row, judged(apart, ".0e", most=1e-3)]],
    )


def _long_line() -> ShaftNetwork:
    return ShaftNetwork(
        [Part(name=f"disc{n}", inertia=1 + n % 3, damping=n % 5) for n in range(_INERTIAS)],
        [
            Spring(name=f"shaft{n}", a=f"disc{n - 1}", b=f"disc{n}", stiffness=2e6, damping=n % 7)
            for n in range(1, _INERTIAS)
        ],
        excitations=[
            {"name": f"order{n}", "part": f"disc{n % 6}", "order": n / 2, "amplitude": 900 / n}
            for n in range(1, _ORDERS + 1)
        ],
        vibration={"reference": "disc0", "modalDamping": 0.01, "limits": {"*": 5000}},
    )


def from_python(speeds: int) -> None:
    _long_line().forced_response(rpm=np.linspace(100, 3000, speeds))


def from_the_command_line(speeds: int) -> None:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        _long_line().save(model := f"{folder}/line.toml")
        options = ["--rpm", f"100:3000:{speeds}", "-o", f"{folder}/line.html"]
        app(["vibration", model, *options], standalone_mode=False)


def report(options: Options) -> None:
    if (path := Path(os.environ.get("MARINE_CASE", _MARINE))).is_file():
        case = json.loads(path.read_bytes())
        rpm = np.linspace(1, 100, _MARINE_SPEEDS)
        amplitudes = np.interp(rpm, case["rpm"], case["amplitudes"])
        case |= {"rpm": rpm.tolist(), "amplitudes": amplitudes.tolist()}
        _beside_the_peer(case, options.repeats or 3)
    else:
        print("Set MARINE_CASE to the reference data's torsion/marine_steam_turbine.json.\n")
    speeds, rows = 200 if options.quick else 2000, []
    for job in (from_python, from_the_command_line):
        if options.only in job.__name__:
            start = options.clock()
            megabytes = peak_megabytes(job, speeds, _MOST_MEGABYTES)
            seconds = three_digits(options.clock() - start)
            rows.append([job.__name__.replace("_", " ").capitalize(), megabytes, seconds])
    size = f"{_INERTIAS} inertias, {speeds:,} speeds, {_ORDERS} orders"
    print_table([size, f"Peak memory, MB (≤ {_MOST_MEGABYTES:,})", "Time, s"], rows)
