"""A car from its data sheet: its cycle, its summary and its flow of energy."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import shaftnet
from shaftnet import ModelError, ShaftNetwork
from shaftnet.reports import plot_energy
from shaftnet.studies import vehicle_metrics, vehicle_summary

EXAMPLE = Path(__file__).parents[2] / "examples" / "electric-car.toml"
TOWN = {"time": [0, 10, 40, 50, 55], "speed": [0, 15, 15, 0, 0]}
CRUISE = {"time": [0, 100], "speed": ["50 mph", "50 mph"]}


def command(*arguments):
    line = [sys.executable, "-m", "shaftnet", *map(str, arguments)]
    return subprocess.run(line, capture_output=True, text=True, check=False)


def bands(result):
    """The joules of each band in the picture, by its label."""
    texts = (text.get_text().split("   ") for text in plot_energy(result).axes[0].texts)
    scale = {"J": 1, "kJ": 1e3, "MJ": 1e6}
    sizes = ((label, *size.split(",")[0].split()) for label, size in texts)
    return {label: float(number) * scale.get(unit, 0) for label, number, unit in sizes}


@pytest.fixture
def town(tmp_path):
    rows = "".join(f"{t},{v}\n" for t, v in zip(*TOWN.values(), strict=True))
    (path := tmp_path / "town.csv").write_text("time,speed [m/s]\n" + rows)
    return path


def test_a_cruise_uses_the_work_of_its_road_load(tmp_path):
    ShaftNetwork.load(EXAMPLE).save(path := tmp_path / "plain.json")
    data = json.loads(path.read_text())
    data["motors"][0]["efficiency"] = 0.9
    data["batteries"][0] |= {"resistance": 0, "voltage": [[0, 3], [1, 4]]}
    del data["format"]
    summary = vehicle_summary(ShaftNetwork(**data | {"cycle": CRUISE}).simulate(step=0.1))
    speed, force = 50 * 0.44704, (27 + 0.25 * 50 + 0.018 * 50**2) * 4.44822
    per_metre = force / 0.97 / 0.9 + 300 / speed
    assert summary["distance"] == pytest.approx(speed / 10, rel=1e-4)
    assert summary["electricity"] == pytest.approx(per_metre / 36, rel=1e-3)
    assert summary["range"] == pytest.approx(150 * 3600 * 96 * 3.5 / per_metre / 1000, rel=1e-3)
    assert summary["charge_change"] < 0


def test_the_picture_tells_the_losses_apart():
    run = ShaftNetwork.load(EXAMPLE, cycle=TOWN).simulate(step=0.02)
    drawn, speed = bands(run), run["car.parts.body.speed"]
    drag = 0.018 * 4.44822 / 0.44704**2 * (speed**3).integrate("time").item()
    rolling = 4.44822 * (27 * speed + 0.25 / 0.44704 * speed**2).integrate("time").item()
    braking = (run["blend.signals.brake"] * speed).integrate("time").item()
    assert drawn["car.body (air drag)"] == pytest.approx(drag, rel=0.01)
    assert drawn["car.body (rolling)"] == pytest.approx(rolling, rel=0.01)
    assert drawn["car.body (brake)"] == pytest.approx(braking, rel=0.05)
    assert drawn["battery (accessories)"] == 300 * 55
    assert 0.5 < drawn["regenerated"] / (1750 * 15**2 / 2) < 1
    assert not {"other work", "other losses"} & drawn.keys()


def test_a_wheel_tells_slip_rolling_and_its_brake_apart():
    wheel = {"name": "w", "radius": 0.3, "inertia": 1, "rollingResistance": 0.01}
    network = ShaftNetwork(
        chassis={"mass": 1000, "initialSpeed": 20},
        wheels=[wheel | {"brakeTorque": "600 * (time >= 2)"}],
        parts=[{"name": "axle", "wheel": "w"}],
    )
    run = network.simulate(6, 0.002)
    drawn, angle = bands(run), run["parts.axle.angle"].values
    assert drawn["w (rolling)"] == pytest.approx(98.1 * 0.3 * angle[-1], rel=0.01)
    assert drawn["w (brake)"] == pytest.approx(600 * (angle[-1] - angle[1000]), rel=0.01)
    slip = (run["wheels.w.force"] * run["wheels.w.slipSpeed"]).integrate("time").item()
    assert drawn["w (tyre slip)"] == pytest.approx(slip, rel=0.02)


def test_a_sweep_gives_the_summary_of_each_case():
    car = ShaftNetwork.load(EXAMPLE, cycle=TOWN)
    swept = shaftnet.sweep(
        car, {"reduction.ratio": [7, 9]}, step=0.5, metrics=vehicle_metrics(), workers=1
    )
    for name, value in vehicle_summary(car.simulate(step=0.5)).items():
        assert swept[name].values[1] == pytest.approx(value)
    assert swept["electricity"].units == "kWh/100 km"
    assert np.isnan(swept["fuel"]).all()


@pytest.mark.filterwarnings("ignore:the step of")
def test_a_fit_finds_the_road_load_from_a_logged_cycle():
    car = ShaftNetwork.load(EXAMPLE, cycle=TOWN)
    heavy = car.copy()
    heavy.set("car.parameters", A=35)
    log = heavy.simulate(step=0.5, outputs=["batteries.battery.energy"])
    found = shaftnet.fit(car, log, ["car.parameters.A"], step=0.5)
    assert found.values["car.parameters.A"] == pytest.approx(35, rel=1e-3)


def test_what_is_no_vehicle_says_so():
    flywheel = EXAMPLE.with_name("flywheel.toml")
    with pytest.raises(ModelError, match="follows no cycle"):
        ShaftNetwork.load(flywheel, cycle="nedc")
    with pytest.raises(ModelError, match="driver"):
        vehicle_summary(ShaftNetwork.load(flywheel).simulate(1))


@pytest.mark.slow
def test_every_command_takes_a_cycle(town, tmp_path):
    expected = vehicle_summary(ShaftNetwork.load(EXAMPLE, cycle=town).simulate())
    rows, picture, fmu = (tmp_path / name for name in ("run.csv", "energy.png", "car.fmu"))
    options = ("--record", "*.charge", "-o", rows, "--energy", picture)
    streamed = command("simulate", EXAMPLE, "--cycle", town, *options)
    assert rows.read_text().split("\n")[0] == "time,batteries.battery.charge"
    assert picture.stat().st_size
    command("export", EXAMPLE, "--cycle", town, "-o", fmu, "--platform", "host")
    for run in (streamed, command("simulate", fmu)):
        assert not run.stderr
        assert "after 55 s" in run.stdout
        assert f"{expected['electricity']:.4g}  kWh/100 km" in run.stdout
    varied = ("--vary", "reduction.ratio=9", "--metric", "vehicle")
    (row,) = csv.DictReader(io.StringIO(command("sweep", EXAMPLE, "--cycle", town, *varied).stdout))
    assert float(row["range"]) == pytest.approx(expected["range"])
