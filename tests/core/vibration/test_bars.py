import math

import numpy as np
import pytest

from shaftnet import Bar, ModelError, Part, ShaftNetwork
from shaftnet.fmus import export_fmu, simulate_fmu

POLAR = math.pi * 0.05**4 / 32
OWN_INERTIA = 7850 * POLAR * 2


def line(first=None, keys=None, **fields):
    parts = [Part(name="a", inertia=0.01, **first or {}), Part(name="b", inertia=0.02)]
    bar = Bar(**{"name": "s", "a": "a", "b": "b", "length": 2, "diameter": "50 mm"} | fields)
    return ShaftNetwork(parts, [bar], **keys or {})


def test_it_starts_with_its_ends_and_the_ledger_counts_its_inertia():
    state = line({"initial_speed": 10}, elements=7).state()
    assert state.parts["b"].speed == pytest.approx(10)
    assert state.energy.kinetic == pytest.approx((0.03 + OWN_INERTIA) * 10**2 / 2)


@pytest.mark.parametrize("method", ["tick", "precise"])
def test_a_steady_torque_gives_the_torques_windup_and_stress_of_a_heavy_shaft(method):
    keys = {"method": method, "max_step": 1e-3}
    result = line({"torque": -100}, keys, elements=4, damping=30).simulate(0.2, 0.01)
    end, acceleration = result.isel(time=-1), -100 / (0.03 + OWN_INERTIA)
    taken, given = (0.02 + OWN_INERTIA) * acceleration, 0.02 * acceleration
    assert end["links.s.torque"] == pytest.approx(taken, rel=1e-5)
    assert end["links.s.outputTorque"] == pytest.approx(given, rel=1e-5)
    assert end["links.s.stress"] == pytest.approx(taken * 0.025 / POLAR, rel=1e-5)
    assert end["links.s.windup"] == pytest.approx((taken + given) / (80e9 * POLAR), rel=1e-5)
    held = sum(end[f"energy.{n}"] for n in ("kinetic", "elastic", "dissipated", "numerical"))
    assert held == pytest.approx(float(end["energy.supplied"]))
    assert end["links.s.loss"] == pytest.approx(float(end["energy.dissipated"]))


@pytest.mark.slow
def test_its_fmu_gives_the_same_stress(tmp_path):
    net = line({"torque": 100}, {"method": "precise"}, elements=3, inner_diameter=0.02, damping=1)
    fmu = export_fmu(net, tmp_path / "bar.fmu", platforms=["host"])
    ours, its = net.simulate(0.02, 1e-3), simulate_fmu(fmu, 0.02, 1e-3)
    assert ours["links.s.stress"].max() > 1e6
    np.testing.assert_array_equal(its["links.s.stress"], ours["links.s.stress"])


def test_it_counts_as_a_part_of_a_mode():
    modes = line(elements=10).modes()
    np.testing.assert_allclose(modes["kineticShare"].sum("part"), 1)
    share = modes["kineticShare"].sel(mode=0, part="s")
    assert share == pytest.approx(OWN_INERTIA / (0.03 + OWN_INERTIA))


def test_its_geometry_may_name_parameters():
    named = line(keys={"parameters": {"d": 0.05}}, diameter="d", elements=3)
    np.testing.assert_allclose(named.modes()["frequency"], line(elements=3).modes()["frequency"])


def test_a_coarse_step_is_warned_of():
    with pytest.warns(RuntimeWarning, match="link 's': a step of"):
        line({"torque": 1}).simulate(0.1)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"inner_diameter": 0.05}, "give less than its `diameter`"),
        ({"elements": 201}, "give 200 or less"),
        ({"elements": 2.5}, "whole number"),
        ({"material": "steel"}, "`shearModulus` and `density`"),
    ],
)
def test_a_wrong_field_is_named(fields, message):
    with pytest.raises(ModelError, match=message):
        line(**fields)


def test_it_keeps_its_motion_in_an_assembly_when_the_network_is_rebuilt():
    inner = line({"initial_speed": 10}, elements=3)
    net = ShaftNetwork(assemblies=[{"name": "line", "network": inner}], max_step=1e-4)
    net.step(0.01)
    net.set("line.a", drag=0)
    net.step(0.01)
    assert net.state().energy.kinetic == pytest.approx((0.03 + OWN_INERTIA) * 10**2 / 2)
    assert "line.links.s.stress" in net.simulate(0.01, 0.01)


def test_a_bar_stands_between_its_ends_in_a_modes_shape():
    parts = [{"name": name, "inertia": 5} for name in "abc"]
    bar = {"kind": "bar", "length": 1, "diameter": 0.1}
    links = [bar | {"name": a + b, "a": a, "b": b} for a, b in ("cb", "ab")]
    names = ShaftNetwork(parts, links).modes()["part"].values
    assert names.tolist() == ["a", "ab", "b", "cb", "c"]
