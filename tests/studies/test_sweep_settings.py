"""Sweeps over words, over fields that a model leaves out, and under either master."""

import math

import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork, sweep
from shaftnet.fmus import Scene
from shaftnet.studies import final, peak
from support.sweeps import two_discs

SPEED = {"speed": final("parts.motor.speed")}


@pytest.mark.parametrize(
    "cases", [{"method": ["tick", "precise"]}, [{"method": "tick"}, {"method": "precise"}]]
)
def test_method_is_swept_and_labelled_by_its_words(cases):
    net = ShaftNetwork([{"name": "motor", "inertia": 1, "damping": 1, "initialSpeed": 1}])
    result = sweep(net, cases, 1, 1 / 50, metrics=SPEED)
    assert result["method"].values.tolist() == ["tick", "precise"]
    assert result["speed"].values == pytest.approx([1.02**-50, math.exp(-1)], rel=1e-6)


def test_start_is_swept_by_its_words():
    net = ShaftNetwork(
        [{"name": "drum", "drivenSpeed": 0}, {"name": "load", "mass": 10, "hangs": True}],
        [{"name": "rope", "kind": "drum", "a": "drum", "b": "load", "radius": 1, "stiffness": 1e3}],
        method="precise",
    )
    metrics = {"tension": peak("links.rope.tension")}
    result = sweep(net, {"start": ["relaxed", "equilibrium"]}, 0.5, 0.01, metrics=metrics)
    # A load that is let go on a relaxed rope pulls with twice its weight.
    assert result["tension"].values == pytest.approx([196.2, 98.1], rel=1e-3)


@pytest.mark.parametrize(
    ("cases", "options", "message"),
    [
        ({"method": ["Precise"]}, {}, "did you mean `precise`"),
        ({"tolerance": [1e-3, 1e-6]}, {}, 'no effect under "tick"'),
        ({"motor.torque": [1]}, {"master": "jacobi"}, "is no scene"),
        ({"motor.torque": [1]}, {"metrics": {"top": peak}}, "say of which output"),
    ],
)
def test_slips_are_refused_before_the_run(cases, options, message):
    with pytest.raises(ModelError, match=message):
        sweep(two_discs(), cases, 0.1, **options)


def test_a_heat_capacity_that_the_model_leaves_out_is_swept():
    metrics = {"heat": final("links.clutch.temperature")}
    cases = {"clutch.heatCapacity": [10, 100]}
    result = sweep(
        two_discs(initialSpeed=100), cases | {"load.initialSpeed": [0]}, 1, metrics=metrics
    )
    heat = 0.75 * 100**2 / 2
    assert result["heat"].values.ravel() == pytest.approx(293.15 + heat / np.array([10, 100]))


def test_a_metric_function_sees_the_swept_values():
    metrics = {"share": lambda run: run["parts.motor.speed"][-1:] / run["motor.torque"]}
    result = sweep(two_discs(), {"motor.torque": [4, 8]}, 1, metrics=metrics, workers=1)
    assert result["share"].values == pytest.approx([0.25, 0.25])


def test_a_metric_function_that_returns_a_series_is_told_so():
    metrics = {"speed": lambda run: run["parts.motor.speed"]}
    with pytest.warns(RuntimeWarning, match="returned 11 values; return one number"):
        sweep(two_discs(), {"motor.torque": [4]}, 1, 0.1, metrics=metrics, workers=1)


def test_a_scene_is_swept_under_jacobi_and_over_what_its_networks_leave_out():
    def scene(**stated):
        rotor = {"name": "rotor", "inertia": 1, **stated}
        return Scene(
            networks=[
                {"name": "motor", "parts": [rotor]},
                {"name": "load", "parts": [{"name": "disc", "inertia": 3}]},
            ],
            shafts=[{"name": "shaft", "from": "motor.rotor", "to": "load.disc"}],
        )

    name, stated = "load.parts.disc.speed", scene(initialSpeed=5)
    # The load hears of a change a step later under Jacobi.
    run = (1, 0.1, {"motor.rotor.torque": ([0, 0.5], [0, 8], "discrete")})
    cases = {"motor.rotor.initialSpeed": [5]}
    result = sweep(scene(), cases, *run, outputs=[name], master="jacobi", workers=1)
    jacobi, ordered = (stated.simulate(*run, master=m)[name] for m in ("jacobi", "ordered"))
    assert result[name].values[0].tolist() == jacobi.values.tolist() != ordered.values.tolist()
    assert float(jacobi[-1]) == pytest.approx(5 + 0.5 * 8 / 4)
    with pytest.raises(ModelError, match="did you mean `jacobi`"):
        sweep(stated, {"motor.rotor.torque": [1]}, master="Jacobi")
