"""Fits to a test rig's logs, and what the step does to a fit."""

from functools import cache

import numpy as np
import pytest
from scipy import signal
from scipy.integrate import cumulative_trapezoid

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


@pytest.mark.slow
@pytest.mark.parametrize("first", [0.001, 0.3])
def test_a_running_rig_need_not_be_logged_from_time_zero(first):
    log = {"time": first + TIMES, "motor.torque": TORQUE, SPEED: running()}
    assert shaftnet.fit(rig(), log, list(TRUTH)).values == pytest.approx(TRUTH, rel=0.005)


def flywheel():
    return ShaftNetwork([{"name": "motor", "inertia": 1, "friction": 1}])


FLYWHEEL = {"motor.inertia": 0.5, "motor.friction": 0.4}
SLOW_TIMES = np.arange(401) / 100
STEPS = np.interp(SLOW_TIMES, [1, 1.01, 2.5, 2.51], [2, 8, 8, -1])


def driven(torque=STEPS, torque_noise=0.0, seed=0):
    """J w' = torque − friction"""
    random = np.random.default_rng(seed)
    speeds = 50 + cumulative_trapezoid(torque - 0.4, SLOW_TIMES, initial=0) / 0.5
    return {
        "time": SLOW_TIMES,
        "motor.torque": random.normal(torque, torque_noise),
        SPEED: random.normal(speeds, 0.05),
    }


def half_widths(fit):
    return np.diff(list(fit.intervals.values())).ravel() / 2


def closed_form_half_widths(torque, torque_noise):
    """The speeds' noise is white, plus the random walk that the torque's noise integrates to."""
    net = cumulative_trapezoid(torque - 0.4, SLOW_TIMES, initial=0)
    gain = np.linalg.pinv(np.c_[-net / 0.5**2, -SLOW_TIMES / 0.5, np.ones(len(net))])
    walk = np.minimum.outer(SLOW_TIMES, SLOW_TIMES) * 0.01 * (torque_noise / 0.5) ** 2
    return 1.966 * np.sqrt(np.diag(gain @ (0.05**2 * np.eye(len(net)) + walk) @ gain.T))[:2]


def test_a_speed_may_start_a_sample_after_the_torque():
    log = driven()
    log[SPEED][::2] = np.nan
    assert holds(shaftnet.fit(flywheel(), log, list(FLYWHEEL)), FLYWHEEL)


def test_a_running_rig_may_be_logged_just_after_its_given_inputs_start():
    log = {"time": SLOW_TIMES[1:], SPEED: driven()[SPEED][1:]}
    fit = shaftnet.fit(flywheel(), log, list(FLYWHEEL), {"motor.torque": (SLOW_TIMES, STEPS)})
    assert holds(fit, FLYWHEEL)


def test_the_intervals_include_the_noise_of_a_measured_torque():
    fit = shaftnet.fit(flywheel(), driven(torque_noise=0.15), list(FLYWHEEL))
    expected = closed_form_half_widths(STEPS, 0.15)
    assert (expected > 3 * closed_form_half_widths(STEPS, 0)).all()
    assert (half_widths(fit) / expected > 0.7).all()
    assert (half_widths(fit) / expected < 2).all()


@pytest.mark.slow
def test_a_filter_does_not_hide_the_torques_noise():
    """The noise's size is itself estimated, so one log's intervals scatter."""
    white = np.random.default_rng(1).normal(0, 0.15, (9, len(STEPS)))
    logs = (driven() | {"motor.torque": STEPS + n} for n in signal.lfilter([0.2], [1, -0.8], white))
    widths = [half_widths(shaftnet.fit(flywheel(), log, list(FLYWHEEL))) for log in logs]
    assert (np.median(widths, axis=0) > 0.7 * closed_form_half_widths(STEPS, 0.15)).all()


def test_the_intervals_allow_for_when_between_two_samples_the_torque_jumped():
    torque = np.where(SLOW_TIMES % 2 < 1, 20.0, -10.0)
    speeds = 50 + np.r_[0, np.cumsum(torque[:-1] - 0.4)] * 0.01 / 0.5
    noise = np.random.default_rng(0).normal(0, 0.05, len(speeds))
    log = {"time": SLOW_TIMES, SPEED: speeds + noise}
    held = shaftnet.fit(flywheel(), log | {"motor.torque:discrete": torque}, list(FLYWHEEL))
    with pytest.warns(RuntimeWarning, match="follows a pattern"):
        ramped = shaftnet.fit(flywheel(), log | {"motor.torque": torque}, list(FLYWHEEL))
    assert holds(held, FLYWHEEL)
    assert holds(ramped, FLYWHEEL)
    assert (half_widths(ramped) > 3 * half_widths(held)).all()


def test_a_random_excitation_is_not_taken_for_noise():
    torque = np.random.default_rng(5).normal(STEPS, 3)
    fit = shaftnet.fit(flywheel(), driven(torque), list(FLYWHEEL))
    assert (half_widths(fit) < 3 * closed_form_half_widths(torque, 0)).all()
    assert (30 * half_widths(fit) < closed_form_half_widths(torque, 3)).all()


def test_a_torque_step_within_a_gap_is_warned_of():
    log = driven()
    log["motor.torque"][96:105] = np.nan
    with pytest.warns(RuntimeWarning, match="changes by 6 in a gap from 0.95 to 1.05 s"):
        shaftnet.fit(flywheel(), log, list(FLYWHEEL))


def test_a_dropout_is_named():
    log = driven()
    log[SPEED][123] = 0
    with pytest.warns(RuntimeWarning, match=f"misfit of {SPEED}, the worst at 1.23 s"):
        shaftnet.fit(flywheel(), log, list(FLYWHEEL))


def test_a_loggers_speed_without_a_unit_is_warned_of(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("time,n\n0,3000\n1,2900\n2,2800\n3,2700\n")
    with pytest.warns(RuntimeWarning, match="counts as rad/s. If it is in rpm"):
        shaftnet.fit(flywheel(), path, "motor.friction", columns={"n": SPEED})
    fit = shaftnet.fit(flywheel(), path, "motor.friction", columns={"n [rpm]": SPEED})
    assert fit.values["motor.friction"] == pytest.approx(100 * np.pi / 30)


def test_a_first_guess_that_stops_the_rig_at_once_gives_only_the_fits_own_warnings():
    log = {"time": [0, 1, 2, 3], SPEED: [30, 29, 28, 27]}
    model = ShaftNetwork([{"name": "motor", "inertia": 1, "initialSpeed": 30}])
    with pytest.warns(RuntimeWarning) as caught:
        fit = shaftnet.fit(model, log, {"motor.friction": 100}, step=1)
    assert tuple(str(each.message) for each in caught) == fit.warnings
