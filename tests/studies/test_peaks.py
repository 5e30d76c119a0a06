import numpy as np
import pytest

from shaftnet import ShaftNetwork, sweep
from shaftnet.fmus import export_fmu
from shaftnet.studies import final, highest, lowest, peak

COIL = "links.coil.torque"


def oscillator(**settings):
    return ShaftNetwork(
        [{"name": "disc", "inertia": 2, "initialSpeed": 3}, {"name": "frame", "drivenSpeed": 0}],
        [{"name": "coil", "kind": "spring", "a": "disc", "b": "frame", "stiffness": 1}],
        **settings,
    )


def test_peaks_are_taken_within_the_steps():
    stiffness = np.array([2000, 8000])
    metrics = {"peak": peak(COIL), "low": lowest(COIL), "fast": highest("parts.disc.speed")}
    result = sweep(
        oscillator(method="precise"),
        {"coil.stiffness": stiffness},
        0.5,
        0.25,
        outputs=COIL,
        metrics=metrics,
    )
    # All of the kinetic energy goes into the spring.
    expected = 3 * np.sqrt(2 * stiffness)
    assert result["peak"].values == pytest.approx(expected, rel=2e-3)
    assert result["low"].values == pytest.approx(-expected, rel=2e-3)
    assert result["fast"].values == pytest.approx(3, rel=1e-5)
    assert (abs(result[COIL]).max("time") < 0.5 * expected).all()
    assert not result["peak.impact"].any()


@pytest.mark.parametrize("as_fmu", [False, True])
def test_a_peak_from_a_rigid_impact_is_flagged(tmp_path, as_fmu):
    model = ShaftNetwork(
        [{"name": "motor", "drivenSpeed": 100}, {"name": "load", "inertia": 3, "torque": -40}],
        [{"name": "gear", "kind": "gear", "a": "motor", "b": "load", "ratio": 4}],
    )
    if as_fmu:
        model = export_fmu(model, tmp_path / "rig.fmu", platforms=["host"])
    torque = "links.gear.torque"
    result = sweep(
        model,
        {"load.inertia": [3]},
        1,
        0.01,
        {"gear.ratio": ([0, 0.5], [4, 2])},
        metrics={"jolt": peak(torque), "least": lowest(torque), "top": peak("parts.load.speed")},
        workers=1,
    ).squeeze()
    assert float(result["jolt"]) == pytest.approx((3 * 25 / 0.01 + 40) / 2)
    assert [float(result[name]) for name in ("least", "top")] == pytest.approx([10, 50])
    flags = [bool(result[name + ".impact"]) for name in ("jolt", "least", "top")]
    assert flags == [True, False, False]


def test_a_joints_ripple_is_no_impact():
    model = ShaftNetwork(
        [{"name": "a", "drivenSpeed": 10}, {"name": "b", "inertia": 3}],
        [{"name": "joint", "kind": "cardan", "a": "a", "b": "b", "bend": 0.1}],
    )
    metrics = {"top": peak("links.joint.torque")}
    result = sweep(model, {"b.inertia": [3]}, 0.4, 1e-3, metrics=metrics).squeeze()
    # inertia × (2 × speed)² × tan²(bend / 2)
    assert float(result["top"]) == pytest.approx(3 * 20**2 * 0.05004**2, rel=0.01)
    assert not result["top.impact"]


def test_cases_in_which_the_step_damps_a_spring_are_warned_of():
    network = oscillator()
    network.set("coil", stiffness=600)
    with pytest.warns(RuntimeWarning, match="1 of 2 cases.*damps 'coil'") as caught:
        result = sweep(
            network, {"coil.damping": [5, 20]}, 1, 1 / 60, metrics={"end": final(COIL), "own": len}
        )
    assert len(caught) == 1
    assert [bool(text) for text in result["warning"].values] == [True, False]
