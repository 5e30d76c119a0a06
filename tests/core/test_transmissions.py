"""Transmissions: their hand-over, their checks, and the losses of the links within them."""

import pickle

import numpy as np
import pytest
from laws import check_ledger, stored_energy
from random_networks import random_model, seeded

from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._analysis.summary import summarise
from shaftnet.core._network import model_of
from shaftnet.fmus import Scene, export_fmu

RATIOS = {"first": 3, "second": 2, "third": 1, "back": -3}
GEARS = {1: ["first"], 2: ["second"], 3: ["third"], -1: ["back"]}
METHODS = ("tick", "precise")


def layshaft(box=(), capacity=400, **keys):
    """An engine of 100 N.m, and an output that is held at 100 rad/s."""
    parts = [{"name": "engine", "inertia": 0.2, "torque": 100}, {"name": "out", "drivenSpeed": 100}]
    links = []
    for name, ratio in RATIOS.items():
        parts.append({"name": f"{name}Gear", "inertia": 0.001})
        links += [
            {
                "name": name,
                "kind": "clutch",
                "a": "engine",
                "b": f"{name}Gear",
                "capacity": capacity,
            },
            {"name": f"{name}Mesh", "kind": "gear", "a": f"{name}Gear", "b": "out", "ratio": ratio},
        ]
    boxes = [{"name": "box", "gears": GEARS, "gear": 1, "shiftTime": 0.4, **dict(box)}]
    return ShaftNetwork(parts, links, transmissions=boxes, **{"start": "engaged", **keys})


def shifts_of(run):
    is_shift = run["events.kind"].values == "shift"
    return list(zip(*(run[f"events.{k}"].values[is_shift] for k in ("time", "value")), strict=True))


@pytest.mark.parametrize("gear", [2, -1, "1 + 1", "3 if parts.out.speed > 50 else 1"])
def test_a_run_starts_with_its_gear_closed(gear):
    number = {"1 + 1": 2}.get(gear, gear if isinstance(gear, int) else 3)
    run = layshaft({"gear": gear}).simulate(0.2, 0.1)
    assert run["parts.engine.speed"].values == pytest.approx(100 * RATIOS[GEARS[number][0]])
    assert set(run["transmissions.box.gear"].values) == {number}
    assert not run["transmissions.box.shifts"].any()
    assert not shifts_of(run)


def test_with_no_gear_stated_the_first_steps_gear_is_no_shift():
    stated = layshaft()
    boxes = [{"name": "box", "gears": GEARS, "shiftTime": 5}]
    net = ShaftNetwork(stated.parts, stated.links, transmissions=boxes)
    net.set("box", gear=3)
    net.step(0.01)
    assert (net.state().links["third"].engage, net.state().transmissions["box"].shifts) == (1, 0)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("capacity", [400, 40_000])
@pytest.mark.parametrize("gear", [2, 3])
def test_an_upshift_neither_ties_up_nor_flares(method, capacity, gear):
    net = layshaft(capacity=capacity, method=method)
    run = net.simulate(1, 1 / 30, {"box.gear": ([0, 0.1], [1, gear])})
    assert run["links.first.torque"].min() >= 0
    assert run["links.first.loss"][-1] == pytest.approx(0, abs=1e-6)
    assert run["parts.engine.speed"].max() == pytest.approx(300)
    assert run["parts.engine.speed"][-1] == pytest.approx(100 * (4 - gear))
    assert run.time[run["transmissions.box.shifting"]].values == pytest.approx(
        np.arange(4, 15) / 30
    )
    assert run["transmissions.box.gear"].values.tolist() == [1] * 15 + [gear] * 16
    assert shifts_of(run) == [(pytest.approx(0.1), gear)]


def test_neutral_lets_go_and_leaves_no_torque_behind():
    run = layshaft().simulate(1, 0.25, {"box.gear": 0})
    # The clutch's 100 N.m fall linearly over 0.4 s, and are gone for the last tick of it.
    assert run["parts.engine.speed"][-1] == pytest.approx(300 + (100 - 20) / 0.2, abs=0.7)
    assert run["links.first.torque"].values[3:].tolist() == [0, 0]


@pytest.mark.parametrize("last", [1, 3])
def test_an_interrupted_shift_goes_on_from_where_it_was(last):
    run = layshaft().simulate(1.5, 1 / 30, {"box.gear": ([0, 0.1, 0.3], [1, 2, last])})
    for name in ("first", "second", "third"):
        assert np.diff(run[f"links.{name}.engage"]).max() <= 1.5 / 12 + 1e-12
    assert run["parts.engine.speed"][-1] == pytest.approx(100 * (4 - last))
    assert run["links.second.engage"].sel(time=0.7, method="nearest") == 0
    assert [gear for _, gear in shifts_of(run)] == [2, last]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("keys", [{}, {"max_step": 1}, {"period": 1}])
def test_a_step_of_a_second_holds_a_whole_shift(method, keys):
    run = layshaft({"gear": "1 + floor(time)"}, method=method, **keys).simulate(3, 1)
    assert run["parts.engine.speed"].values == pytest.approx([300, 300, 200, 100])
    assert run["transmissions.box.shifts"].values.tolist() == [0, 0, 1, 2]


def test_a_gear_that_does_not_exist_is_refused_or_warned_of():
    with pytest.raises(ModelError, match="give -1 to 3"):
        layshaft().set("box", gear=4)
    with pytest.raises(ModelError, match=r"box\.gear"):
        layshaft().simulate(1, 0.1, {"box.gear": 4})
    with pytest.warns(RuntimeWarning, match="left its range"):
        layshaft({"gear": "1 + 9 * time"}).simulate(1, 0.1)
    gapped = layshaft({"gears": {1: ["first"], 2: ["second"], 4: ["third"], -1: ["back"]}})
    with pytest.warns(RuntimeWarning, match="does not have, and kept its last"):
        assert gapped.simulate(1, 0.1, {"box.gear": 3})["transmissions.box.gear"][-1] == 1


@pytest.mark.parametrize(
    ("box", "message"),
    [
        ({"gear": 5}, "no such gear"),
        ({"gears": {"R": ["back"]}}, '"-1" for reverse'),
        ({"gears": {1: "first"}}, "for gear 1, give a list"),
        ({"gears": {1: ["frist"]}}, "no such clutch; did you mean .first."),
        ({"gears": {1: ["firstMesh"]}}, "is no clutch"),
        ({"name": "engine"}, "has this name already"),
        ({"output": "outt"}, "no such part"),
        ({"shiftTime": -1}, "0 or more"),
    ],
)
def test_a_mistake_is_named(box, message):
    with pytest.raises(ModelError, match=message):
        layshaft(box)


def test_its_clutches_cannot_be_engaged_by_hand():
    with pytest.raises(ModelError, match=r"driven by the expression 'box\.gear'"):
        layshaft().set("first", engage=0)


def test_a_shift_survives_a_pickle_and_an_added_field(tmp_path):
    net = layshaft()
    net.set("box", gear=2)
    net.step(0.1)
    twin = pickle.loads(pickle.dumps(net))
    twin.set("second", drag=0)
    for each in (net, twin):
        each.step(0.2)
    assert twin.state().parts["engine"].speed == pytest.approx(
        net.state().parts["engine"].speed, rel=1e-12
    )
    net.save(tmp_path / "box.toml", current=True)
    assert ShaftNetwork.load(tmp_path / "box.toml").state().parts["engine"].speed == pytest.approx(
        200
    )


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_a_scenes_fmu_shifts_with_the_same_bits(tmp_path, method):
    net = layshaft(method=method)
    net.save(tmp_path / "box.toml")
    scene = Scene(networks=[{"name": "car", "file": str(tmp_path / "box.toml")}])
    gears = [0, 0.25, 0.5, 1], [1, 3, 2, 0]
    ours = net.simulate(2, 0.125, {"box.gear": gears})
    theirs = scene.simulate(2, 0.125, {"car.box.gear": gears})
    for name in ("parts.engine.speed", "links.third.loss", "transmissions.box.shifts"):
        assert theirs[f"car.{name}"].values.tolist() == ours[name].values.tolist()


def test_the_summary_gives_each_ratio_and_names_faulty_gears():
    summary = summarise(model_of(layshaft({"gears": GEARS | {4: ["first", "third"], 5: []}})))
    [table] = summary.transmissions
    assert (table.input, table.output) == ("engine", "out")
    assert [each.ratio for each in table.gears] == [-3, 3, 2, 1, "tied up", "free"]
    assert [each.split(":")[1] for each in summary.warnings] == [
        " gear 4 is tied up",
        " gear 5 is left free",
    ]


@pytest.mark.parametrize(("closed", "fault"), [(["first", "third"], "tied up"), ([], "left free")])
def test_a_run_and_an_export_warn_of_a_faulty_gear(tmp_path, closed, fault):
    net = layshaft({"gears": GEARS | {4: closed}})
    with pytest.warns(RuntimeWarning, match=f"gear 4 is {fault}"):
        run = net.simulate(1, 0.1, {"box.gear": 4})
    assert run.attrs["warnings"].count(fault) == 1
    with pytest.warns(RuntimeWarning, match=f"gear 4 is {fault}"):
        export_fmu(net, tmp_path / "box.fmu", platforms=["host"])


def test_a_freewheel_completes_a_gear():
    parts = [{"name": "sun", "torque": 1}, {"name": "ring"}, {"name": "out", "inertia": 9}]
    ends = {"sun": "sun", "ring": "ring", "carrier": "out"}
    links = [
        {"name": "set", "kind": "planetary", "ratio": 2, **ends},
        {"name": "pawl", "kind": "freewheel", "a": "case", "b": "ring"},
        {"name": "lock", "kind": "clutch", "a": "sun", "b": "ring", "capacity": 9},
    ]
    boxes = [{"name": "box", "gears": {1: [], 2: ["lock"]}}]
    net = ShaftNetwork([*parts, {"name": "case", "drivenSpeed": 0}], links, transmissions=boxes)
    assert [
        each.ratio for each in summarise(model_of(net)).transmissions[0].gears
    ] == pytest.approx([3, 1])


def test_the_ledger_closes_through_random_shifts():
    shifts = 0
    for seed in range(60):
        parts, links = random_model(rng := seeded(seed))
        if not (clutches := [link["name"] for link in links if link["kind"] == "clutch"]):
            continue
        gears = {gear: [name for name in clutches if rng.random() < 0.5] for gear in (1, 2, 3)}
        box = {"name": "box", "gears": gears, "gear": 1, "shiftTime": rng.choice([0, 0.1, 0.4])}
        net = ShaftNetwork(parts, links, transmissions=[box])
        start, largest = stored_energy(parts, links, net.state()), 0
        for _ in range(8):
            net.set("box", gear=rng.randint(0, 3))
            net.step(rng.choice([0.01, 0.1, 0.5]))
            stored = stored_energy(parts, links, state := net.state())
            largest = check_ledger(start, stored, state, largest)
        shifts += net.state().transmissions["box"].shifts
    assert shifts > 100


@pytest.mark.parametrize("load", [-60, 60])
@pytest.mark.parametrize(("gear", "ratio", "share"), [(1, 3, 0.9), (2, 1.5, 0.95), (-1, -2, 0.8)])
def test_a_gearbox_has_an_efficiency_for_each_gear(load, gear, ratio, share):
    parts = [{"name": "a", "drivenSpeed": 30 * np.sign(ratio)}, {"name": "b", "torque": load}]
    box = {"name": "box", "kind": "gearbox", "a": "a", "b": "b", "ratios": [3, -2, 1.5]}
    net = ShaftNetwork(parts, [box | {"gear": gear, "efficiency": [0.5, 0.5, 0.5]}])
    net.set("box", efficiency=[0.9, 0.8, 0.95])
    net.step(0.01)
    assert net.state().links["box"].torque == pytest.approx(-load / ratio * share ** np.sign(load))


def test_a_gearbox_takes_one_efficiency_or_one_for_each_gear():
    parts = [{"name": "a", "drivenSpeed": 30}, {"name": "b", "torque": -60}]
    box = {"name": "box", "kind": "gearbox", "a": "a", "b": "b", "ratios": [3, 2, 1], "gear": 2}
    run = ShaftNetwork(parts, [box | {"efficiency": 0.75}]).simulate(0.1)
    assert run["links.box.torque"][-1] == pytest.approx(40)
    with pytest.raises(ModelError, match="a list of 3"):
        ShaftNetwork(parts, [box | {"efficiency": [0.9, 0.8]}])


@pytest.mark.parametrize(("load", "torque"), [(-40, 25), (40, -16)])
def test_a_differential_loses_power_both_ways(load, torque):
    parts = [
        {"name": "in", "drivenSpeed": 40},
        *({"name": side, "inertia": 1, "torque": load} for side in "ab"),
    ]
    ends = {"input": "in", "a": "a", "b": "b"}
    link = {"name": "axle", "kind": "differential", "ratio": 4, "efficiency": 0.8, **ends}
    assert ShaftNetwork(parts, [link]).simulate(0.1)["links.axle.torque"][-1] == pytest.approx(
        torque
    )


def test_an_open_clutch_drags_and_warms():
    parts = [{"name": "a", "drivenSpeed": 200}, {"name": "b", "drivenSpeed": 50}]
    wet = {"capacity": 90, "engage": 0, "drag": 0.02, "heatCapacity": 100}
    net = ShaftNetwork(parts, [{"name": "wet", "kind": "clutch", "a": "a", "b": "b", **wet}])
    net.step(2)
    state = net.state().links["wet"]
    assert (state.torque, state.loss, state.temperature) == pytest.approx((3, 900, 302.15))
