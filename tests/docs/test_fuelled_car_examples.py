"""examples/petrol-car.toml and hybrid-car.toml, over whole cycles."""

import tomllib

import numpy as np
import pytest
import xarray as xr

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu, simulate_fmu
from shaftnet.reports import plot, plot_energy
from shaftnet.studies import vehicle_summary
from support.common import EXAMPLES, ROOT, last
from support.sources import ledger_error

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
both_cars = pytest.mark.parametrize("name", ["petrol", "hybrid"])

CYCLES = ROOT.parent / "shared" / "data" / "cycles"
HILLS = {
    "time": [0, 5, 15, 30, 36, 45, 60, 80, 95, 110],
    "speed": [0, 0, 12, 12, 0, 0, 20, 25, 0, 0],
    "grade": [0.1, 0.1, 0.1, 0, -0.12, -0.12, 0, 0.05, 0.05, 0.05],
}
# Real cars of each kind and size lie within these, in L/100 km, on every one of the cycles.
PLAUSIBLE = {"petrol": (4.5, 9), "hybrid": (2.8, 6.5)}


def car(name, cycle, **settings):
    model = tomllib.loads((EXAMPLES / f"{name}-car.toml").read_text(encoding="utf-8"))
    return ShaftNetwork(**model | {"cycle": cycle} | settings)


@pytest.mark.slow
@both_cars
@pytest.mark.parametrize("cycle", ["nedc", "udds", "hwfet", "us06", "wltc_3b"])
def test_it_follows_a_cycle_on_a_converged_amount_of_fuel(name, cycle):
    if cycle != "nedc":
        if not CYCLES.exists():
            pytest.skip("needs the published cycles")
        cycle = str(CYCLES / f"{cycle}.csv")
    run = car(name, cycle).simulate(step=1)
    summary = vehicle_summary(run)
    fine = vehicle_summary(car(name, cycle, maxStep=0.025).simulate(step=1))
    assert summary["fuel"] == pytest.approx(fine["fuel"], rel=0.004)
    assert PLAUSIBLE[name][0] < summary["fuel"] < PLAUSIBLE[name][1]
    assert 3.6 * np.sqrt(np.mean(run["driver.signals.miss"] ** 2)) < 0.3
    assert run["settled"].all()
    assert ledger_error(run) < 1e-12
    if name == "hybrid":
        assert abs(summary["charge_change"]) < 0.005


@pytest.mark.parametrize(("mass", "axle"), [(1150, 4.1), (1900, 3.0)])
def test_another_hybrid_ends_with_its_charge_too(mass, axle):
    hybrid = car("hybrid", "nedc")
    hybrid.set("car.parameters", mass=mass)
    hybrid.set("axle", ratio=axle)
    run = hybrid.simulate(step=1)
    assert last(run, "batteries.battery.charge") == pytest.approx(0.6, abs=0.005)
    assert np.ptp(run["batteries.battery.charge"].values) > 0.05


@pytest.mark.parametrize("speed", [8, 14, 22, 33])
@pytest.mark.parametrize("grade", [-0.05, 0, 0.04, 0.08])
def test_the_automatic_does_not_hunt_on_a_steady_hill(speed, grade):
    cycle = {"time": [0, 40, 150], "speed": [0, speed, speed], "grade": [grade] * 3}
    steady = car("petrol", cycle).simulate(step=1).sel(time=slice(70, None))
    assert vehicle_summary(steady)["shifts"] == 0
    assert steady["car.parts.body.speed"].values == pytest.approx(speed, abs=0.03)


def test_a_long_descent_fills_the_hybrid_no_further_than_its_limit():
    run = car("hybrid", {"time": [0, 300], "speed": [20, 20], "grade": [-0.08] * 2}).simulate(
        step=1
    )
    assert run["batteries.battery.charge"].max() == pytest.approx(0.85, abs=0.005)
    assert run["car.parts.body.speed"].values == pytest.approx(20, abs=0.1)
    assert last(run, "engines.engine.fuel") == 0


@pytest.mark.slow
@both_cars
def test_its_fmu_gives_the_same_bits(name, tmp_path):
    network = car(name, HILLS)
    hosted = simulate_fmu(export_fmu(network, tmp_path / "car.fmu", platforms=["host"]), step=1)
    run = network.simulate(step=1)
    for output in ("engines.engine.fuel", "parts.crank.speed", "car.parts.body.speed"):
        assert np.array_equal(hosted[output], run[output])


def test_the_default_plot_shows_the_sources_and_not_the_controllers():
    figure = plot(car("hybrid", HILLS).simulate(step=1))
    shown = {
        axes.get_ylabel(): [text.get_text() for text in legend.get_texts()]
        for axes in figure.axes
        if (legend := axes.get_legend())
    }
    assert shown["speed (m/s)"] == ["car.body", "driver.target"]
    assert next(iter(shown)) == "speed (m/s)"
    assert not [name for name in shown["speed (rad/s)"] if "." in name]
    assert shown["power (W)"] == ["engine", "generator", "motor", "battery"]
    assert {"fuel flow (kg/s)", "charge"} <= shown.keys()
    assert not [label for label in shown if label.startswith("signal")]


@pytest.mark.parametrize("name", ["electric", "petrol", "hybrid"])
def test_the_driver_is_told_a_changed_mass(name):
    # At rest on the level, it holds the car with 3 m/s² times the mass that it knows.
    network = car(name, {"time": [0, 2], "speed": [0, 0]})
    network.set("car.parameters", mass=2500)
    assert last(network.simulate(step=1), "driver.signals.braking") == pytest.approx(7500)


def test_a_petrol_cars_summary_and_picture_count_its_fuel():
    network = car("petrol", HILLS)
    network.set("engine", tank=0.05)
    run = network.simulate(step=0.25)
    summary, kg = vehicle_summary(run), last(run, "engines.engine.fuel")
    km = last(run, "car.parts.body.position") / 1000
    assert summary["fuel"] == pytest.approx(100 * kg / 0.745 / km, rel=1e-3)
    assert summary["range"] == pytest.approx(km * 50 * 0.745 / kg, rel=1e-3)
    assert summary["shifts"] == np.count_nonzero(np.diff(run["shifts.signals.gear"][1:])) > 5
    labels = [text.get_text() for text in plot_energy(run).axes[0].texts]
    assert [each for each in labels if "engine (fuel)" in each and f"{43 * kg:.3g} MJ" in each]


@pytest.mark.parametrize(("from_cells", "ranges"), [(0.04, [500]), (0.06, [])])
def test_a_hybrid_that_lives_on_its_cells_has_no_range_by_its_tank(from_cells, ranges):
    gains = {
        "trip.distance": 1e4,
        "engines.e.fuelVolume": 1e-3,
        "engines.e.energy": 32e6,
        "engines.e.tankVolume": 0.05,
        "batteries.b.energy": from_cells * 32e6,
    }
    run = xr.Dataset({name: ("time", [0, gain]) for name, gain in gains.items()})
    assert [v for name, v in vehicle_summary(run).items() if name == "range"] == ranges
