"""What the driveline's fields refuse, and what `set` does to them."""

import math
import re

import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._reauthor import reauthored

MAP = {"rpm": [0, 1000], "throttle": [0, 1], "torque": [[0, 10], [0, 10]]}
K = [[0, 10], [0.9, 20]]


def pair(kind, a=(), b=(), **fields):
    parts = [{"name": "a", "inertia": 1, **dict(a)}, {"name": "b", **(dict(b) or {"inertia": 1})}]
    return ShaftNetwork(parts, [{"name": "x", "kind": kind, "a": "a", "b": "b", **fields}])


def alone(**fields):
    return ShaftNetwork([{"name": "x", **fields}])


def box(**fields):
    return pair("gearbox", ratios=[3, 2, -3], **fields)


def unbooked(network, at_start):
    energy = network.state().energy
    gained = energy.supplied - energy.dissipated - energy.numerical
    return energy.kinetic + energy.elastic - at_start - gained


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: pair("gear", ratio=2, efficiency=0), "efficiency = 0: give more than 0"),
        (lambda: pair("gear", ratio=2, backEfficiency=1.1), "give 1 or less"),
        (lambda: pair("gear", ratio=2, housing="a"), "`a` names the same part"),
        (lambda: pair("gear", ratio=2, housing="case"), "housing = 'case': no such part"),
        (lambda: pair("gearbox", ratios=[]), "give a list, such as"),
        (lambda: pair("gearbox", ratios=[2, 0]), "for each gear, give a number other than 0"),
        (lambda: box(gear=3), "has no such gear; give -1 to 2"),
        (lambda: pair("converter", capacityFactor=10), "[speed ratio, value] pairs"),
        (lambda: pair("converter", capacityFactor=K[::-1]), "rising speed ratio"),
        (lambda: pair("converter", capacityFactor=[[1, 30]]), "give a point below 1"),
        (
            lambda: pair("converter", capacityFactor=K, torqueRatio=[[0, 2]]),
            "efficiency would be 2",
        ),
        (lambda: pair("clutch", capacity=1, peak=0.9), "peak = 0.9: give 1 or more"),
        (lambda: pair("spring", backlash=-1), "backlash = -1: give 0 or more"),
        (lambda: pair("rack", radius=1), "give that part a `mass`"),
        (lambda: pair("shaft", b={"mass": 1}), "drive it as the `b` of a `rack` or a `drum`"),
        (lambda: pair("drum", b={"mass": 1}, radius=1), "`stiffness` is missing"),
        (lambda: alone(mass=1, inertia=2), "does not go with `mass`"),
        (lambda: alone(force=1), "this needs `mass`"),
        (lambda: alone(mass=1, gravity=1.6), "add `hangs = true`"),
        (lambda: alone(cooling=1), "this needs `heatCapacity`"),
        (lambda: alone(map=MAP, curve=[[0, 1]]), "both given; keep one"),
        (lambda: alone(map=MAP | {"torque": [[0, 10]]}), "give `torque` 2 rows"),
        (lambda: alone(map=MAP | {"rpm": [5, 5]}), "give `rpm` in rising order"),
        (lambda: alone(map="absent.csv"), "absent.csv: cannot be read"),
        (lambda: ShaftNetwork([{"name": "x"}], method="exact"), "`tick`, `precise`"),
        (lambda: ShaftNetwork([{"name": "x"}], tolerance=0), "give 1e-12 or more"),
        (lambda: ShaftNetwork([{"name": "x"}], start="equilibrum"), "`equilibrium`"),
    ],
)
def test_a_bad_model_is_refused_with_the_hint(build, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        build()


@pytest.mark.parametrize(
    ("build", "change", "message"),
    [
        (box, {"gear": 3}, "give -1 to 2"),
        (box, {"gear": 1.5}, "give a whole number"),
        (box, {"ratios": [3, 2, 1]}, "keep its length and layout"),
        (lambda: pair("gear", ratio=2), {"housing": "a"}, "the network's structure"),
        (lambda: pair("converter", capacityFactor=K), {"torqueRatio": [[0, 2]]}, "would be 2"),
        (alone, {"heatCapacity": 1}, "the network's structure"),
        (alone, {"mass": 1}, "the network's structure"),
        (lambda: alone(mass=1), {"torque": 1}, "does not go with `mass`"),
        (lambda: alone(heatCapacity=1), {"initialTemperature": 1}, "only at the start"),
        (lambda: alone(curve=[[0, 1]]), {"map": MAP}, "both given; keep one"),
    ],
)
def test_a_bad_change_is_refused_and_changes_nothing(build, change, message, tmp_path):
    network = build()
    with pytest.raises(ModelError, match=re.escape(message)):
        network.set("x", change)
    network.save(tmp_path / "now.toml", current=True)
    assert ShaftNetwork.load(tmp_path / "now.toml").links == network.links
    assert ShaftNetwork.load(tmp_path / "now.toml").parts == network.parts


def test_an_efficiency_can_be_added_while_running():
    network = pair("gear", a={"torque": 10}, ratio=2)
    network.step(1)
    network.set("x", efficiency=0.5)
    network.step(1)
    assert network.state().parts["b"].speed == pytest.approx(20 / 5 + 10 / 3, rel=1e-12)


def test_drag_can_be_added_as_an_input_or_by_set():
    def fan():
        return ShaftNetwork([{"name": "x", "inertia": 1, "initialSpeed": 10}], method="precise")

    network = fan()
    network.step(1)
    network.set("x", drag=0.1)
    network.step(1)
    assert network.state().parts["x"].speed == pytest.approx(5, rel=1e-6)
    result = fan().simulate(2, inputs={"x.drag": ([0, 1, 1], [0, 0, 0.1])})
    assert result["parts.x.speed"][-1] == pytest.approx(5, rel=1e-6)


def test_a_peak_added_at_rest_holds_more():
    network = alone(inertia=1, brake=10, torque=9)
    network.step(1)
    network.set("x", peak=1.5, torque=14)
    network.step(1)
    assert network.state().parts["x"].speed == 0


def test_backlash_added_to_a_wound_spring_keeps_its_windup_and_books_the_energy():
    held = {"drivenSpeed": 0}
    network = pair("spring", a=held, b=held, stiffness=100, initialWindup=0.3)
    network.step(0.1)
    network.set("x", backlash=0.2)
    network.step(0.1)
    state = network.state()
    assert (state.links["x"].windup, state.links["x"].torque) == pytest.approx((0.3, 20))
    assert state.energy.elastic == pytest.approx(2)
    assert unbooked(network, at_start=4.5) == pytest.approx(0, abs=1e-12)


def test_a_map_can_be_replaced_and_removed_and_is_flat_past_its_edges():
    network = alone(inertia=1, throttle=3, map=MAP, initialSpeed=-500)
    for table in (MAP, MAP | {"torque": [[0, 20], [0, 20]]}, None):
        network.set("x", map=table)
        network.step(1)
    assert network.state().parts["x"].speed == pytest.approx(-470)


def test_a_map_file_is_found_beside_its_model_and_saved_in_place(tmp_path):
    (tmp_path / "map.csv").write_text("rpm,0,1\n0,0,10\n1000,0,10\n")
    (tmp_path / "m.toml").write_text('parts = [{name="x", inertia=1, throttle=0.5, map="map.csv"}]')
    ShaftNetwork.load(tmp_path / "m.toml").save(tmp_path / "saved.toml")
    (tmp_path / "map.csv").unlink()
    result = ShaftNetwork.load(tmp_path / "saved.toml").simulate(1)
    assert result["parts.x.speed"][-1] == pytest.approx(5)


def test_a_gearbox_with_no_synchroniser_shifts_as_an_impact():
    network = box(b={"inertia": 1, "initialSpeed": 10})
    network.set("x", gear=2, ratios=[3, 1, -3])
    network.step(0.01)
    state = network.state()
    assert (state.links["x"].engaged_gear, state.links["x"].synchronising) == (2, False)
    assert (state.parts["b"].speed, state.links["x"].loss) == pytest.approx((20, 100))


def test_a_synchroniser_too_weak_for_its_load_never_engages():
    network = box(a={"torque": 10}, b={"drivenSpeed": 5}, syncTorque=8)
    network.set("x", gear=2)
    network.step(2)
    state = network.state()
    assert (state.links["x"].engaged_gear, state.links["x"].synchronising) == (0, True)
    assert state.parts["a"].speed == pytest.approx(15 + 2 * 2)


def test_more_slack_lowers_the_load_and_a_new_mass_changes_the_tension():
    load = {"mass": 1, "hangs": True}
    network = pair("drum", a={"drivenSpeed": 0}, b=load, radius=1, stiffness=100, damping=30)
    network.set("x", slack=0.5)
    network.set("b", mass=2)
    network.step(20)
    state = network.state()
    assert state.links["x"].tension == pytest.approx(2 * 9.81)
    assert state.parts["b"].position == pytest.approx(-0.5 - 2 * 9.81 / 100)
    assert math.isnan(state.parts["b"].angle)
    assert unbooked(network, at_start=0) == pytest.approx(0, abs=1e-9)


def test_a_self_locking_gear_that_a_heavy_load_overhauls_jams_at_once():
    """r·J_a + η_b·J_b/r < 0 has no sliding solution."""
    network = pair(
        "gear",
        a={"inertia": 0.001, "initialSpeed": -100},
        b={"inertia": 20, "torque": -100},
        ratio=10,
        efficiency=0.4,
        backEfficiency=-0.5,
    )
    network.step(1e-3)
    state = network.state()
    assert (state.parts["a"].speed, state.settled) == (0, True)
    assert state.links["x"].loss == pytest.approx((0.001 * 100**2 + 20 * 10**2) / 2, rel=1e-3)


def test_an_item_of_a_list_left_at_its_default_can_be_reauthored():
    fluid = {"name": "c", "kind": "converter", "a": "a", "b": "b", "capacityFactor": [[0, 10]]}
    net = ShaftNetwork([{"name": "a"}, {"name": "b"}], [fluid])
    assert reauthored(net, {"c.torqueRatio[1]": 0.9}).links[0].torque_ratio == ((0, 0.9),)


@pytest.mark.parametrize(
    ("turbine", "torque"), [(95, (100 / 24) ** 2), (99.5, 0.5 * (100 / 29.4) ** 2), (100, 0)]
)
def test_a_converters_table_may_reach_a_speed_ratio_of_one(turbine, torque):
    parts = [{"name": "a", "drivenSpeed": 100}, {"name": "b", "drivenSpeed": turbine}]
    table = [[0, 10], [0.9, 18], [1, 30]]
    link = {"name": "c", "kind": "converter", "a": "a", "b": "b", "capacityFactor": table}
    assert ShaftNetwork(parts, [link]).simulate(0.1)["links.c.torque"][-1] == pytest.approx(torque)


@pytest.mark.parametrize("inertia", [1e-4, 0.05, 20])
@pytest.mark.parametrize("start", [0, 130])
def test_such_a_converter_settles_as_its_turbine_runs_up_to_the_pump(inertia, start):
    parts = [
        {"name": "a", "drivenSpeed": 100},
        {"name": "b", "inertia": inertia, "initialSpeed": start},
    ]
    table = [[0, 10], [0.9, 18], [1, 30]]
    link = {"name": "c", "kind": "converter", "a": "a", "b": "b", "capacityFactor": table}
    result = ShaftNetwork(parts, [link]).simulate(100, 1 / 30)
    assert result["settled"].all()
    assert result["parts.b.speed"][-1] == pytest.approx(100, rel=1e-3)
