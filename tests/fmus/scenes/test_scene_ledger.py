"""A scene's joined ledger, and runs that reuse its bodies."""

import numpy as np
import pytest
import xarray as xr

from shaftnet.fmus import Scene
from shaftnet.reports._plots.energy_flow import energy_flows
from support.adapters import car_data
from support.joints import body, joint

pytestmark = pytest.mark.filterwarnings("error")

TERMS = ("kinetic", "potential", "elastic", "supplied", "dissipated", "numerical")


def driven(**hinge):
    """A torque of 2 N·m on 0.3 kg·m², and on a body of 0.1 kg·m²."""
    return Scene(
        ground=False,
        gravity=0,
        bodies=[body()],
        joints=[joint("hinge", **hinge)],
        parts=[{"name": "rotor", "inertia": 0.3, "torque": 2}, {"name": "pin", "joint": "j"}],
        links=[{"name": "shaft", "kind": "gear", "a": "rotor", "b": "pin", "ratio": 1}],
    )


def ends(result):
    ledger = {term: result[f"energy.scene.{term}"].values for term in TERMS}
    stored = ledger["kinetic"] + ledger["potential"] + ledger["elastic"]
    flows = ledger["supplied"] - ledger["dissipated"] - ledger["numerical"]
    assert stored - stored[0] == pytest.approx(flows, abs=1e-9 * np.abs([*ledger.values()]).max())
    return {term: values[-1] - values[0] for term, values in ledger.items()}


def test_the_work_at_a_joint_cancels_and_the_network_keeps_its_own_ledger():
    result, work = driven().simulate(1, 1 / 60), 2**2 / (2 * 0.4)
    expected = dict.fromkeys(TERMS, 0) | {"kinetic": work, "supplied": work}
    assert ends(result) == pytest.approx(expected, abs=0.01 * work)
    assert result["energy.kinetic"][-1] == pytest.approx(0.75 * work, rel=0.01)
    assert result["energy.bodies.exchanged"][-1] == pytest.approx(0.25 * work, rel=0.01)


def test_an_impact_that_both_sides_model_is_counted_once():
    result = driven(limitMin=-90, limitMax=90).simulate(2, 1 / 240)
    expected = dict.fromkeys(TERMS, 0) | {"dissipated": np.pi, "supplied": np.pi}
    assert ends(result) == pytest.approx(expected, abs=0.03 * np.pi)
    flows = {flow.label: flow.energy for flow in energy_flows(result) if abs(flow.energy) > 0.1}
    assert flows == pytest.approx({"rotor": -np.pi, "bodies": np.pi}, rel=0.03)


def test_a_skid_is_heat_and_no_error():
    data = car_data({"initialSpeed": 10}, {"tyre": "road", "inertia": 1, "brakeTorque": 5000})
    result = Scene(**data, tyres=[{"name": "road"}]).simulate(3, 1 / 60)
    start = float(result["energy.scene.kinetic"][0])
    expected = dict.fromkeys(TERMS, 0) | {"kinetic": -start, "dissipated": start}
    assert ends(result) == pytest.approx(expected, abs=0.01 * start)


def test_the_work_in_a_shaft_between_networks_cancels():
    scene = Scene(
        networks=[
            {"name": "near", "parts": [{"name": "p", "inertia": 1, "torque": 6}]},
            {"name": "far", "parts": [{"name": "p", "inertia": 2}]},
        ],
        shafts=[{"name": "s", "from": "near.p", "to": "far.p"}],
    )
    expected = dict.fromkeys(TERMS, 0) | {"kinetic": 6, "supplied": 6}
    assert ends(scene.simulate(1, 1 / 60)) == pytest.approx(expected, abs=0.06)


def test_one_term_can_be_recorded_alone():
    scene, name = driven(), "energy.scene.numerical"
    alone = scene.simulate(0.5, outputs=[name])
    assert [each for each in alone if not each.startswith("events.")] == [name]
    xr.testing.assert_identical(alone[name], scene.simulate(0.5)[name])


def test_a_run_is_the_same_after_another_that_broke_and_changed_things():
    def scene():
        hinges = [joint("hinge", localAnchorX=-1, breakForce=500, stiffness=3)]
        return Scene(ground=False, bodies=[body(position=[1, 0, 0])], joints=hinges)

    used = scene()
    changed = used.simulate(0.5, inputs={"j.breakForce": lambda t: 500 - 999 * t, "bob.forceY": 9})
    assert changed["joints.j.broken"][-1]
    xr.testing.assert_identical(used.simulate(0.5), scene().simulate(0.5))


def test_a_result_is_what_xarray_would_have_built():
    result = driven().simulate(0.1)
    variables = {name: result.variables[name] for name in result.data_vars}
    built = xr.Dataset(variables, {"time": result.variables["time"]}, result.attrs)
    xr.testing.assert_identical(result, built)
    assert (result.sizes, [*result.xindexes]) == (built.sizes, ["time"])
