"""Fits to a test rig's logs, and what the step does to a fit."""

from functools import cache

import numpy as np
import pytest
from scipy import signal

import shaftnet
from shaftnet import ModelError, ShaftNetwork
from shaftnet.reports import plot

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

J1, J2, K, C, D = 0.012, 0.045, 180.0, 0.05, 0.006
TRUTH = {"load.inertia": J2, "shaft.stiffness": K}
TIMES = np.arange(301) / 500
TORQUE = np.interp(TIMES, [0, 0.1, 0.12, 0.3, 0.32], [2, 2, 5, 5, 1])
SPEED = "parts.motor.speed"


def rig():
    spring = {"kind": "spring", "stiffness": 165, "damping": C}
    return ShaftNetwork(
        [{"name": "motor", "inertia": J1}, {"name": "load", "inertia": 0.05, "damping": D}],
        [{"name": "shaft", "a": "motor", "b": "load", **spring}],
    )


def running():
    """The motor's speed, from a start at which both ends speed up alike."""
    a = [[-C / J1, C / J1, -K / J1], [C / J2, -(C + D) / J2, K / J2], [1, -1, 0]]
    windup = (TORQUE[0] - J1 * (TORQUE[0] - D * 30) / (J1 + J2)) / K
    system = a, [[1 / J1], [0], [0]], [[1, 0, 0]], 0
    speeds = signal.lsim(system, TORQUE, TIMES, [30, 30, windup])[1]
    return speeds + np.random.default_rng(0).normal(0, 0.03, len(TIMES))


@cache
def late_fit():
    log = {"time": 184.23 + TIMES, "motor.torque": TORQUE, SPEED: running()}
    return shaftnet.fit(rig(), log, list(TRUTH))


def holds(fit, truth):
    return all(fit.intervals[n][0] < value < fit.intervals[n][1] for n, value in truth.items())


def test_a_late_log_of_a_running_rig_starts_with_its_shaft_loaded():
    fit = late_fit()
    assert fit.values == pytest.approx(TRUTH, rel=0.005)
    assert holds(fit, TRUTH)
    assert fit.network.state().parts["load"].speed == pytest.approx(30, abs=0.02)
    assert "N.m/rad" in repr(fit)


def test_a_late_log_from_rest_starts_at_its_first_row_and_says_so():
    log = {"time": 90 + TIMES, "motor.torque": 2 + 0 * TIMES, SPEED: 2 * TIMES / J1}
    with pytest.warns(RuntimeWarning, match="start at 90 s .* starts there too"):
        fit = shaftnet.fit(ShaftNetwork([{"name": "motor", "inertia": 1}]), log, "motor.inertia")
    assert fit.values == pytest.approx({"motor.inertia": J1})


def test_a_fit_is_plotted_with_its_misfit():
    figure = plot(late_fit(), units=["rpm"])
    speeds, misfit = figure.axes
    assert [line.get_ydata().max() for line in speeds.lines[:2]] == pytest.approx(
        2 * [running().max() * 30 / np.pi], rel=0.01
    )
    assert np.std(misfit.lines[0].get_ydata()) == pytest.approx(0.03 * 30 / np.pi, rel=0.15)
    with pytest.raises(ModelError, match="holds its measurements"):
        plot(late_fit(), measured={"time": TIMES, SPEED: running()})


def test_several_logs_are_plotted_end_to_end():
    logs = [{"time": first + TIMES, SPEED: 30 - TIMES} for first in (50, 20)]
    fit = shaftnet.fit(ShaftNetwork([{"name": "motor", "inertia": 1}]), logs, "motor.friction")
    assert plot(fit).axes[0].lines[0].get_xdata()[-1] == pytest.approx(2 * TIMES[-1])


def coast_down():
    """Sampled far more seldom than the model ticks. J w' = −drag w², with J = 1 and drag = 0.002"""
    times = np.arange(41.0)
    speeds = 100 / (1 + 0.2 * times) + np.random.default_rng(0).normal(0, 0.01, len(times))
    model = ShaftNetwork([{"name": "motor", "inertia": 1, "initialSpeed": 100, "drag": 0.001}])
    return model, {"time": times, SPEED: speeds}, "motor.drag"


def test_ticks_shorter_than_the_samples_spacing_are_shortened_too():
    assert holds(shaftnet.fit(*coast_down()), {"motor.drag": 0.002})


def test_the_error_of_the_ticks_within_a_given_step_is_warned_of():
    with pytest.warns(RuntimeWarning):
        fit = shaftnet.fit(*coast_down(), step=1)
    assert "the step of 1 s moves motor.drag" in fit.warnings[0]
    assert not holds(fit, {"motor.drag": 0.002})
