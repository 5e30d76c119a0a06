"""Fits to logs as a logger writes them, and to several at once."""

import numpy as np
import pytest

import shaftnet
from shaftnet import ModelError, ShaftNetwork
from shaftnet.studies import Log

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MASS, A, B, C = 1500, 140.0, 2.0, 0.42
ROAD_LOAD = {"car.friction": A, "car.damping": B, "car.drag": C}
SPEED = "parts.car.speed"
TIMES = np.arange(1001) / 10


def car(**fields):
    return ShaftNetwork([{"name": "car", "mass": MASS, **fields}])


def coasting(start, times=TIMES, a=A, mass=MASS):
    """mass v' = −(a + B v + C v²)"""
    root = np.sqrt(4 * a * C - B**2)
    angle = np.arctan((2 * C * start + B) / root) - root * times / (2 * mass)
    return (root * np.tan(angle) - B) / (2 * C)


def logged(speeds, first=0.0, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.01, len(speeds))
    return {"time": first + TIMES, SPEED: speeds + noise}


@pytest.mark.parametrize("first", [0, 5321.4, 1.7e9])
def test_a_log_that_starts_in_motion_gives_the_start(first):
    fit = shaftnet.fit(car(), logged(coasting(35), first), list(ROAD_LOAD))
    assert fit.values == pytest.approx(ROAD_LOAD, rel=0.05)
    assert fit.starts == [{"car.initialSpeed": pytest.approx(35, abs=0.01)}]
    assert fit.network.parts[0].initial_speed == pytest.approx(35, abs=0.01)


def test_a_loggers_file_gives_the_road_load_unedited(tmp_path):
    speeds = 3.6 * logged(coasting(35))[SPEED]
    rows = [
        f"{n};{7200_000 + 100 * n};{'' if n % 97 < 4 else f'{speed:.3f}'};12,6;{'ok' * (n % 2)}"
        for n, speed in enumerate(speeds)
        if not 400 < n < 450
    ]
    text = "Test 7, northbound\n\nNo;time_ms;v_veh (km/h);U_batt [V];Note\n" + "\n".join(rows)
    (tmp_path / "log.csv").write_text(text.replace(".", ","))
    fit = shaftnet.fit(car(), tmp_path / "log.csv", list(ROAD_LOAD), columns={"v_veh": SPEED})
    assert fit.values == pytest.approx(ROAD_LOAD, rel=0.05)
    assert all(fit.intervals[n][0] < value < fit.intervals[n][1] for n, value in ROAD_LOAD.items())


def test_milliseconds_without_a_unit_are_warned_of(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(f"Time,{SPEED}\n0,30\n1000,29\n2000,28\n3000,27\n")
    with pytest.warns(RuntimeWarning, match="column 'Time' has no unit"):
        shaftnet.fit(car(), path, "car.friction")


def test_a_late_coast_down_from_the_stated_speed_starts_at_its_first_row():
    with pytest.warns(RuntimeWarning, match="start at 5000 s .* starts there too"):
        fit = shaftnet.fit(car(initialSpeed=35), logged(coasting(35), 5000), list(ROAD_LOAD))
    assert fit.values == pytest.approx(ROAD_LOAD, rel=0.05)


def test_a_stated_start_is_kept():
    with pytest.warns(RuntimeWarning, match="follows a pattern"):
        fit = shaftnet.fit(car(initialSpeed=30, drag=C), logged(coasting(35)), "car.friction")
    assert fit.starts == [{}]
    assert "follows a pattern" in fit.warnings[-1]


@pytest.mark.slow
def test_logs_share_the_fields_and_keep_their_own_inputs_starts_and_clocks():
    logs = [
        logged(coasting(35), 900),
        Log(
            logged(coasting(30, a=A - 100), 40, seed=1),
            {"car.force": ([0, 50, 50], [-9000, -9000, 100])},
            start={"car.initialSpeed": float(coasting(30, 10, a=A - 100))},
            start_time=50,
        ),
    ]
    truth = ROAD_LOAD | {"car.mass": MASS}
    fit = shaftnet.fit(car(mass=1000), logs, list(truth))
    assert fit.values == pytest.approx(truth, rel=0.05)
    assert fit.signals.sel(log=1)["time"][0] == 50
    assert not any(fit.identifiability["confounded_with"])
    assert fit.network.parts[0].initial_speed is None


@pytest.mark.slow
def test_sensitivities_are_the_closed_forms():
    fit = shaftnet.fit(
        car(initialSpeed=35, damping=B, drag=C), logged(coasting(35)), "car.friction"
    )
    slope = (coasting(35, a=A + 0.01) - coasting(35, a=A - 0.01)) / 0.02
    found = fit.sensitivities[SPEED].sel(field="car.friction").values
    assert found == pytest.approx(slope, rel=2e-3, abs=1e-9)
    effect = 0.01 * A * np.sqrt(np.mean(slope**2)) / 0.01
    assert fit.identifiability["effect"].item() == pytest.approx(effect, rel=0.05)


def test_fields_that_the_data_cannot_tell_apart_are_named():
    fields = {"car.friction": 100, "car.force": -10, "car.drag": 0.3}
    with pytest.warns(RuntimeWarning, match="not determine"):
        fit = shaftnet.fit(car(damping=B), logged(coasting(35)), fields, step=0.01)
    assert list(fit.identifiability["confounded_with"]) == [("car.force",), ("car.friction",), ()]
    assert "car.friction: cannot be told from car.force" in repr(fit)


@pytest.mark.parametrize("output", ["acceleration", "power"])
@pytest.mark.slow
def test_acceleration_and_power_can_be_fitted_to(output):
    speeds = coasting(35, a=A - 100)
    exact = {"acceleration": (100 - A - B * speeds - C * speeds**2) / MASS, "power": 100 * speeds}
    noise = np.random.default_rng(3).normal(1, 1e-3, len(TIMES))
    measured = {"time": TIMES, f"parts.car.{output}": exact[output] * noise}
    model = car(initialSpeed=35, force=100, damping=B)
    fit = shaftnet.fit(model, measured, {"car.friction": 100, "car.drag": 0.3})
    assert fit.values == pytest.approx({"car.friction": A, "car.drag": C}, rel=0.01)


def test_a_bad_log_is_named():
    late = Log(logged(coasting(35)), start_time=500)
    with pytest.raises(ModelError, match="log 1: measured: has 0 samples"):
        shaftnet.fit(car(), [logged(coasting(35)), late], list(ROAD_LOAD))


def test_a_fitted_start_speed_is_that_at_time_zero():
    times = np.linspace(2, 10, 41)
    measured = {"time": times, SPEED: 30 - 0.5 * times}
    model = shaftnet.ShaftNetwork([{"name": "car", "mass": 1000, "friction": 400}])
    fit = shaftnet.fit(model, measured, ["car.initialSpeed", "car.friction"])
    assert fit.values == pytest.approx({"car.initialSpeed": 30, "car.friction": 500})


def test_a_run_up_from_rest_keeps_its_clock_though_the_first_guess_stands_still():
    times = np.linspace(2, 10, 41)
    model = shaftnet.ShaftNetwork([{"name": "car", "mass": 1000}])
    fit = shaftnet.fit(model, {"time": times, SPEED: 0.5 * times}, "car.force")
    assert fit.values == pytest.approx({"car.force": 500})
    assert fit.starts == [{}]
    assert fit.network.simulate(2)[SPEED][-1] == pytest.approx(1)


def test_a_start_speed_may_be_fitted_through_a_gear():
    parts = [{"name": "a", "inertia": 1, "friction": 2}, {"name": "b", "inertia": 4}]
    gear = {"name": "g", "kind": "gear", "a": "a", "b": "b", "ratio": 2}
    times = np.linspace(0, 10, 41)
    measured = {"time": times, "parts.b.speed": (30 - times) / 2}
    fit = shaftnet.fit(shaftnet.ShaftNetwork(parts, [gear]), measured, "a.initialSpeed")
    assert fit.starts == [{}]
    assert fit.network.simulate(10)["parts.b.speed"][-1] == pytest.approx(10)
