"""What `check` makes of the driveline's kinds."""

import tomllib

import pytest

from shaftnet import ShaftNetwork
from shaftnet.core._analysis.summary import step_warnings, summarise
from shaftnet.core._network import model_of
from shaftnet.core._reauthor import reauthored
from support.common import ROOT


def example(name, changes=()):
    return model_of(reauthored(ShaftNetwork.load(ROOT / f"examples/{name}.toml"), dict(changes)))


def summary(parts, *links):
    parts = [{"name": name, **fields} for name, fields in parts.items()]
    links = [{"name": f"link{n}", "a": "a", "b": "b", **link} for n, link in enumerate(links)]
    return summarise(model_of(ShaftNetwork(parts, links)))


def ratios(train):
    return {part.name: part.ratio for part in train}


@pytest.mark.parametrize(
    ("forward", "direct", "brake", "ratio"),
    [
        (1, 0, 0, 74 / 26),
        (1, 0, 9, (74 / 26 + 74 / 34) / (108 / 34)),
        (1, 1, 0, 1),
        (0, 1, 9, 74 / 108),
    ],
)
def test_an_automatic_has_the_ratio_of_its_closed_clutches_and_brakes(
    forward, direct, brake, ratio
):
    applied = {"forward.engage": forward, "direct.engage": direct, "largeSun.brake": brake}
    found = summarise(example("automatic", applied | {"wheels.brake": 100}))
    [train] = found.trains
    assert ratios(train)["ring"] == pytest.approx(ratio, rel=1e-6)
    assert (found.degrees_of_freedom, found.warnings) == (4, [])


def test_a_hoist_reflects_its_load_through_the_falls():
    [train] = summarise(example("worm-hoist")).trains
    assert [part.is_linear for part in train] == [False, False, True]
    assert train[2].reflected_inertia == pytest.approx(500 * (0.15 / 2 / 40) ** 2)


def test_a_gearbox_has_the_ratio_of_its_gear_and_none_in_neutral():
    box = {"kind": "gearbox", "ratios": [3, -2], "syncTorque": 5}
    assert ratios(summary({"a": {}, "b": {}}, box | {"gear": -1}).trains[0])["b"] == -2
    assert summary({"a": {}, "b": {}}, box | {"gear": 0}).trains == []


def test_a_freewheel_leaves_a_freedom_and_conflicts_one_way_only():
    def found(a, b):
        return summary({"a": {"initialSpeed": a}, "b": {"initialSpeed": b}}, {"kind": "freewheel"})

    assert (found(1, 2).degrees_of_freedom, found(1, 2).warnings) == (2, [])
    assert "initial speeds conflict" in found(2, 1).warnings[0]


def test_a_lossy_gear_on_a_sprung_housing_keeps_its_ratio():
    parts = {"a": {}, "b": {}, "h": {}, "frame": {"drivenSpeed": 0}}
    gear = {"kind": "gear", "ratio": 4, "efficiency": 0.9, "housing": "h"}
    [train] = summary(
        parts, gear, {"kind": "spring", "a": "h", "b": "frame", "stiffness": 9}
    ).trains
    assert ratios(train) == pytest.approx({"a": 1, "b": 4})
    assert summary(parts, gear).trains == []


def test_a_force_on_a_driven_mass_is_named():
    [warning] = summary({"a": {"mass": 1, "force": 2, "drivenSpeed": 1}}).warnings
    assert "drivenSpeed overrides its force" in warning


def test_a_sound_machine_of_every_kind_has_no_warning_but_of_the_step():
    data = tomllib.loads((ROOT / "tests/support/every_kind.toml").read_text("utf-8"))
    model = model_of(ShaftNetwork(**data))
    assert summarise(model).warnings == []
    [warning] = step_warnings(model, 1 / 60)
    assert "link 'shaft': a step of 0.0167 s" in warning
    assert step_warnings(model, 1e-3) == []
    assert step_warnings(model_of(ShaftNetwork(**data, maxStep=1e-3)), 1) == []
    assert step_warnings(model_of(ShaftNetwork(**data, method="precise")), 1) == []


# An eight-speed box of four sets, with brakes A and B and clutches C, D and E. Three are applied.
SETS = {"1": (2, "s12", "r1", "c1"), "2": (2, "s12", "r2", "in"), "3": (111 / 69, "s3", "r3", "c3")}
SETS["4"] = (85 / 23, "r3", "c1", "out")
CLUTCHES = {"C": ("in", "r3"), "D": ("c3", "out"), "E": ("s3", "r3")}
GEARS = {"ABC": 4.696, "ABE": 3.130, "BCE": 2.104, "BDE": 1.667, "BCD": 1.285, "CDE": 1.0}
GEARS |= {"ACD": 0.839, "ADE": 0.667, "ABD": -3.297}


@pytest.mark.parametrize("parked", [0, 900])
@pytest.mark.parametrize(("applied", "ratio"), [*GEARS.items(), ("AB", None)])
def test_an_eight_speed_box_has_its_published_ratios(applied, ratio, parked):
    parts = {
        name: {"inertia": 0.02} for name in ("out", "in", "s12", "r1", "c1", "r2", "s3", "r3", "c3")
    }
    parts["in"]["torque"] = 10
    parts["out"] = {"inertia": 3, "brake": parked}
    parts["s12"]["brake"], parts["r1"]["brake"] = (900 * (name in applied) for name in "AB")
    links = [{"name": "drum", "kind": "shaft", "a": "r2", "b": "s3"}]
    for name, (teeth, sun, ring, carrier) in SETS.items():
        members = {"sun": sun, "ring": ring, "carrier": carrier}
        links.append({"name": f"P{name}", "kind": "planetary", "ratio": teeth, **members})
    for name, (a, b) in CLUTCHES.items():
        plates = {"capacity": 900, "engage": float(name in applied)}
        links.append({"name": name, "kind": "clutch", "a": a, "b": b, **plates})
    network = ShaftNetwork([{"name": name, **fields} for name, fields in parts.items()], links)
    every_train = map(ratios, summarise(model_of(network)).trains)
    found = next((train for train in every_train if "in" in train), {})
    assert found.get("out") == (ratio and pytest.approx(ratio, abs=1e-3))
    if ratio and not parked:
        end = network.simulate(0.1).isel(time=-1)
        assert end["parts.in.speed"] / end["parts.out.speed"] == pytest.approx(found["out"])
