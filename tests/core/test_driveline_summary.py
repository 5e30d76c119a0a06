"""What `check` makes of the driveline's kinds."""

import tomllib

import pytest

from shaftnet import ShaftNetwork
from shaftnet.core._analysis.summary import step_warnings, summarise
from shaftnet.core._network import model_of, reauthored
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
