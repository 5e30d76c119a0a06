import numpy as np
import pandas as pd
import pytest

import shaftnet
from shaftnet import ModelError, ShaftNetwork

SPEED = "parts.rotor.speed"
INERTIA, FRICTION, DAMPING = 2.0, 1.5, 0.04
LOSSES = {"rotor.friction": FRICTION, "rotor.damping": DAMPING}


def rotor(**fields):
    guesses = {"inertia": INERTIA, "friction": 1, "damping": 0.1, "initialSpeed": 200}
    return ShaftNetwork([{"name": "rotor", **guesses, **fields}])


def speed_after(times, start, torque=0.0):
    settling = (torque - FRICTION) / DAMPING
    return settling + (start - settling) * np.exp(-DAMPING / INERTIA * times)


def coast_down(seed=0, noise=0.5, count=201):
    times = np.linspace(0, 50, count)
    speeds = speed_after(times, 200) + np.random.default_rng(seed).normal(0, noise, count)
    return pd.DataFrame({"time": times, SPEED: speeds})


def holds(fit, truth):
    return [
        fit.intervals[name][0] < value < fit.intervals[name][1] for name, value in truth.items()
    ]


def test_a_noisy_coast_down_in_a_csv_file_gives_the_known_losses(tmp_path):
    coast_down().to_csv(tmp_path / "coast.csv", index=False)
    truth = LOSSES | {"rotor.initialSpeed": 200}
    fit = shaftnet.fit(rotor(initialSpeed=190), tmp_path / "coast.csv", list(truth))
    assert fit.values == pytest.approx(truth, rel=0.03)
    assert all(holds(fit, truth))
    assert float(fit.signals[SPEED].diff("source").std()) == pytest.approx(0.5, rel=0.1)
    assert fit.network.parts[0].friction == fit.values["rotor.friction"]
    assert "95 % from" in repr(fit)


def test_the_intervals_are_those_of_the_closed_form():
    data = coast_down()
    fit = shaftnet.fit(rotor(), data, list(LOSSES))
    from scipy.optimize import curve_fit

    def law(t, friction, damping):
        return (200 + friction / damping) * np.exp(-damping / INERTIA * t) - friction / damping

    best, covariance = curve_fit(law, data["time"], data[SPEED], [1, 0.1])
    errors = np.sqrt(np.diag(covariance))
    assert (np.abs(list(fit.values.values()) - best) < 0.3 * errors).all()
    widths = np.diff(list(fit.intervals.values())).ravel()
    assert widths == pytest.approx(2 * 1.972 * errors, rel=0.01)


def test_a_known_torque_makes_the_inertia_known_too():
    times = np.linspace(0, 40, 401)
    driven = speed_after(np.minimum(times, 10), 0, torque=30)
    speeds = speed_after(np.maximum(times - 10, 0), driven)
    speeds += np.random.default_rng(1).normal(0, 0.3, len(times))
    speeds[50:60] = np.nan
    truth = LOSSES | {"rotor.inertia": INERTIA}
    fit = shaftnet.fit(
        rotor(initialSpeed=0, inertia=5, damping=0),
        {"time": times, SPEED: speeds},
        list(truth),
        {"rotor.torque": ([0, 10, 10], [30, 30, 0])},
    )
    assert fit.values == pytest.approx(truth, rel=0.05)
    assert all(holds(fit, truth))


def test_a_coast_down_alone_cannot_give_the_inertia_and_says_so():
    fields = [*LOSSES, "rotor.inertia", "rotor.initialSpeed"]
    with pytest.warns(
        RuntimeWarning, match="not determine rotor.friction, rotor.damping, rotor.in"
    ):
        fit = shaftnet.fit(rotor(), coast_down(), fields)
    assert fit.intervals["rotor.inertia"] == (0, np.inf)
    assert fit.intervals["rotor.initialSpeed"] == pytest.approx((200, 200), abs=0.5)


def ring_down():
    network = ShaftNetwork(
        [{"name": "rotor", "inertia": 2, "initialSpeed": 1}, {"name": "frame", "drivenSpeed": 0}],
        [{"name": "coil", "kind": "spring", "a": "rotor", "b": "frame", "stiffness": 1}],
    )
    times = np.linspace(0, 2, 201)
    decay, swing = 3 / 4, np.sqrt(800 / 2 - 9 / 16)
    speeds = np.exp(-decay * times) * (
        np.cos(swing * times) - decay / swing * np.sin(swing * times)
    )
    noise = np.random.default_rng(2).normal(0, 0.02, len(times))
    return network, {"time": times, SPEED: speeds + noise}


@pytest.mark.slow
def test_a_range_finds_a_stiffness_and_the_step_does_not_pass_for_damping():
    fit = shaftnet.fit(*ring_down(), {"coil.stiffness": (100, 4000), "coil.damping": 1})
    assert all(holds(fit, {"coil.stiffness": 800, "coil.damping": 3}))
    assert fit.values == pytest.approx({"coil.stiffness": 800, "coil.damping": 3}, rel=0.03)


def test_a_step_that_is_given_and_too_long_is_warned_of():
    with pytest.warns(RuntimeWarning, match="the step of 0.001 s moves .*coil.damping"):
        shaftnet.fit(*ring_down(), {"coil.stiffness": 750, "coil.damping": 1}, step=1e-3)


def test_a_model_that_lacks_something_is_warned_of():
    with pytest.warns(RuntimeWarning, match="follows a pattern"):
        shaftnet.fit(rotor(damping=0), coast_down(), "rotor.friction")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fields": ["rotor.fricton"]}, "did you mean `rotor.friction`"),
        ({"fields": []}, "give names"),
        ({"fields": {"rotor.friction": (3, 1)}}, "lower end first"),
        ({"fields": {"rotor.friction": -1}}, "within 0 to inf"),
        ({"measured": {"time": [0, 1], SPEED: [2, 1]}}, "2 samples"),
        ({"measured": {"time": [0, 1, 2], "speed": [2, 1, 0]}}, "matches no output"),
        ({"measured": {"time": [0, 1, 2], "rotor.torque": [2, 1, 0]}}, "no output to fit"),
        ({"measured": {"time": [-1, 1, 2], SPEED: [2, 1, 0]}}, "before the model's 0 s"),
        ({"inputs": {"rotor.friction": 1}}, "also given another way"),
        ({"confidence": 95}, "such as 0.95"),
    ],
)
def test_bad_input_is_refused(change, message):
    with pytest.raises(ModelError, match=message):
        shaftnet.fit(**{"model": rotor(), "measured": coast_down(), "fields": LOSSES} | change)


def test_a_loggers_clock_that_starts_late_is_warned_of():
    measured = coast_down(count=21)
    measured["time"] += 60
    with pytest.warns(RuntimeWarning) as caught:
        shaftnet.fit(rotor(damping=0), measured, ["rotor.friction"], step=2.5)
    assert "the measurements start at 60 s" in str(caught[0].message)


def test_the_sampling_of_a_lag_does_not_bias_its_time_constant():
    # J dw/dt = T (1 - exp(-t / tau)), with samples further apart than a tick.
    times = np.linspace(0, 2, 41)
    speeds = 10 / 2 * (times - 0.3 * (1 - np.exp(-times / 0.3)))
    speeds += np.random.default_rng(0).normal(0, 0.002, times.size)
    rotor = {"name": "a", "inertia": 2, "torque": "lag(demand, tau)"}
    net = ShaftNetwork([rotor], parameters={"tau": 0.1}, inputs={"demand": 0})
    log = {"time": times, "parts.a.speed": speeds}
    found = shaftnet.fit(net, log, ["parameters.tau"], {"inputs.demand": 10})
    assert found.values["parameters.tau"] == pytest.approx(0.3, rel=0.005)
