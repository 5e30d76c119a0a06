"""Inputs that are functions of the time and the state."""

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from shaftnet import ModelError, ShaftNetwork, SimulationError, sweep
from shaftnet.studies import peak

SPEED = "parts.rotor.speed"


def rotor(**keys):
    return ShaftNetwork(parts=[{"name": "rotor", "inertia": 2}], **keys)


def governor(time, state):
    return 4 * (10 - state.parts["rotor"].speed)


@pytest.mark.parametrize("method", ["tick", "precise"])
def test_a_proportional_loop_follows_its_recurrence(method):
    inputs = {"rotor.torque": governor, "rotor.damping": lambda time: 0}
    run = rotor(method=method).simulate(1.05, 0.1, inputs)
    errors = 10 * np.r_[0.8 ** np.arange(11), 0.8**10 * 0.9]
    np.testing.assert_allclose(run[SPEED], 10 - errors, atol=1e-12)
    np.testing.assert_allclose(run["rotor.torque"], 4 * errors)
    assert run["rotor.torque"].attrs["units"] == "N.m"


def test_it_is_called_once_for_each_row_with_a_state_that_lasts():
    seen = []
    rotor().simulate(1, 0.5, {"rotor.torque": lambda t, state: seen.append((t, state)) or 2})
    speeds = [(t, state.parts["rotor"].speed) for t, state in seen]
    np.testing.assert_allclose(speeds, [(0, 0), (0.5, 0.5), (1, 1)])


@pytest.mark.parametrize(
    "function", [lambda t, k=3: k, lambda *t: 3, CubicSpline([0, 1], [3, 3]), np.poly1d([3])]
)
def test_other_functions_get_only_the_time(function):
    run = rotor().simulate(1, 0.5, {"rotor.torque": function})
    np.testing.assert_array_equal(run["rotor.torque"], 3)


def test_faults_name_the_input_and_the_time():
    def run(function, name="rotor.damping"):
        rotor().simulate(1, 0.25, {name: function})

    with pytest.raises(SimulationError, match=r"'rotor.damping' failed at t = 0.5 s: ZeroDiv"):
        run(lambda t, state: 1 / (0.5 - t))
    with pytest.raises(ModelError, match=r"'rotor.damping' is -0.25 at t = 0.75 s"):
        run(lambda t, state: 0.5 - t)
    with pytest.raises(ModelError, match=r"'rotor.damping' is None at t = 0 s"):
        run(lambda t, state: None)
    with pytest.raises(ModelError, match="no such field"):
        run(governor, "rotor.dampng")


def test_a_sweep_refuses_it_with_the_cure():
    with pytest.raises(ModelError, match=r"'rotor.torque' is a function of .* as an expression"):
        sweep(
            rotor(),
            {"rotor.inertia": [1, 2]},
            duration=1,
            inputs={"rotor.torque": governor},
            metrics={"top": peak(SPEED)},
        )
