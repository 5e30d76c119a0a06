"""examples/cruise-control.toml, run, drawn, swept and fitted."""

import math
import re
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import shaftnet
from shaftnet.reports import plot
from shaftnet.studies import final
from support.common import ROOT

EXAMPLE = ROOT / "examples" / "cruise-control.toml"


def tuned(gain, reset):
    model = tomllib.loads(EXAMPLE.read_text()) | {"parameters": {"gain": gain, "reset": reset}}
    return shaftnet.ShaftNetwork(**model)


@pytest.fixture
def car():
    return shaftnet.ShaftNetwork.load(EXAMPLE)


@pytest.fixture
def drive(car):
    return car.simulate(100, 0.1, EXAMPLE.with_suffix(".csv"))


def test_it_holds_its_speed_on_the_hill_and_yields_to_the_pedal(drive):
    lever, climbing = 0.31 / 4.1, drive.sel(time=44, method="nearest")
    load = (1500 * 9.81 * math.sin(math.atan(0.08)) + 0.4 * 25**2) * lever + 15
    full = np.interp(25 / lever * 30 / math.pi, [1000, 4500], [180, 260])
    assert climbing["parts.car.speed"] == pytest.approx(25, abs=0.005)
    assert climbing["signals.demand"] == pytest.approx(load / full, rel=0.002)
    assert drive["signals.demand"].sel(time=63, method="nearest") == 0.8
    assert drive["events.kind"].values.tolist() == ["overridden", "holding"]
    assert drive["parts.car.speed"][-1] == pytest.approx(25, abs=0.005)


def test_its_plot_shows_the_signals_and_names_the_states(drive):
    drive["signals.far"] = drive["parts.car.position"].drop_attrs()
    figure = plot(drive)
    shown = [
        (axes.get_ylabel(), [text.get_text() for text in axes.get_legend().get_texts()])
        for axes in figure.axes
    ]
    assert shown[4:9] == [
        ("signal", ["grade", "control", "demand"]),
        ("signal (m/s)", ["error"]),
        ("signal", ["far"]),
        ("cruise", ["cruise"]),
        ("input", ["inputs.pedal"]),
    ]
    assert [text.get_text() for text in figure.axes[7].get_yticklabels()] == [
        "holding",
        "overridden",
    ]


def test_the_command_prints_the_signals_that_it_ends_with():
    command = [sys.executable, "-m", "shaftnet", "simulate", EXAMPLE, "--set", "inputs.pedal=1"]
    command += ["--set", "inputs.target=0", "--duration", "1"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.search(r"signals.demand +1\b.*charts.cruise.state +1\b", printed, re.DOTALL)


def test_a_sweep_of_its_parameters_gives_the_single_runs(car):
    vary = {"parameters.gain": [0.1, 0.5], "parameters.reset": ["2 s", "8000 ms"]}
    swept = shaftnet.sweep(
        car, vary, metrics={"end": final("parts.car.speed")}, duration=25, step=0.1
    )
    singles = [tuned(gain, reset).simulate(25, 0.1) for gain in (0.1, 0.5) for reset in (2, 8)]
    ends = [run["parts.car.speed"][-1].item() for run in singles]
    assert len(set(ends)) == 4
    assert swept["end"].values.ravel() == pytest.approx(ends, rel=1e-12)


@pytest.mark.filterwarnings("ignore:the step of 0.1 s moves")
def test_a_fit_finds_its_parameters(car):
    measured = tuned(0.2, 7).simulate(60, 0.1)[["parts.car.speed"]]
    found = shaftnet.fit(car, measured, ["parameters.gain", "parameters.reset"], step=0.1)
    assert list(found.values.values()) == pytest.approx([0.2, 7], rel=1e-4)
