import pytest

from shaftnet import Clutch, Differential, Gear, Part, Shaft, ShaftNetwork, Spring
from shaftnet.core._analysis.summary import summarise
from shaftnet.core._network import model_of
from support.common import EXAMPLES


def summary(parts, links=(), **keys):
    return summarise(model_of(ShaftNetwork(parts, links, **keys)))


def named(*names, **fields):
    return [Part(name=name, inertia=1, **fields) for name in names]


def test_the_car_has_its_ratios_and_reflected_inertia():
    car = summarise(model_of(ShaftNetwork.load(EXAMPLES / "car.toml")))
    [train] = car.trains
    assert car.degrees_of_freedom == 3
    assert [part.ratio for part in train] == pytest.approx([1, 1, 3.2, 12.48, 12.48])
    reflected = sum(part.reflected_inertia for part in train)
    assert reflected == pytest.approx(0.22 + 0.05 / 3.2**2 + 140 / 12.48**2)
    assert car.warnings == car.remarks == []


def test_a_dual_clutch_is_summarised_through_the_closed_clutch():
    links = [
        Clutch(name="odd", a="engine", b="first", capacity=1, engage=0),
        Clutch(name="even", a="engine", b="second", capacity=1),
        Gear(name="g1", a="first", b="out", ratio=3),
        Gear(name="g2", a="second", b="out", ratio=2),
    ]
    [train] = summary(named("engine", "first", "second", "out"), links).trains
    assert [part.ratio for part in train] == pytest.approx([1, 2 / 3, 1, 2])


def test_a_differential_with_one_side_on_the_frame_doubles_the_other():
    parts = [*named("in", "a"), Part(name="frame", driven_speed=0)]
    links = [Differential(name="diff", input="in", a="a", b="frame")]
    machine = summary(parts, links)
    assert machine.degrees_of_freedom == 1
    assert [part.ratio for part in machine.trains[0]] == pytest.approx([1, 0.5])


@pytest.mark.parametrize(
    ("parts", "links", "warning"),
    [
        (
            named("a", "b", "c"),
            [
                Gear(name="out", a="a", b="b", ratio=3),
                Gear(name="back", a="b", b="a", ratio=0.333333),
                Shaft(name="stub", a="b", b="c"),
            ],
            "loop of out, back disagree, so a, b, c cannot turn",
        ),
        (
            named("a", "b", initial_speed=5),
            [Gear(name="gear", a="a", b="b", ratio=2)],
            "initial speeds conflict across gear",
        ),
        (
            [Part(name="a", driven_speed=1), Part(name="b", driven_speed=2)],
            [Shaft(name="shaft", a="a", b="b")],
            "shaft cannot hold between parts whose drivenSpeed disagrees",
        ),
        (
            [*named("a", "b", brake=5), *named("c")],
            [Shaft(name="ab", a="a", b="b"), Shaft(name="bc", a="b", b="c")],
            "hold, parts.a.brakeTorque, parts.b.brakeTorque, links.ab.torque are statically",
        ),
        (named("a", throttle=1), [], "throttle does nothing without a curve"),
        (named("a", driven_speed=1, torque=2), [], "drivenSpeed overrides its torque"),
        ([Part(name="a"), Part(name="b", wheel="a")], [], "what it names is no wheel"),
    ],
)
def test_what_looks_amiss_is_named(parts, links, warning):
    machine = summary(parts, links)
    assert warning in [*machine.warnings, *machine.remarks][0]


@pytest.mark.parametrize(
    ("rotor", "start", "count"),
    [({}, "relaxed", 1), ({"initial_speed": 0}, "relaxed", 0), ({}, "equilibrium", 0)],
)
def test_a_speed_that_stops_at_a_spring_is_remarked_on(rotor, start, count):
    parts = [*named("rotor", **rotor), *named("diff"), *named("wheels", initial_speed=15)]
    links = [
        Gear(name="gear", a="rotor", b="diff", ratio=9),
        Spring(name="halfshaft", a="diff", b="wheels", stiffness=1e4, backlash=0.03),
        Spring(name="oil", a="diff", b="wheels", stiffness=0, damping=1),
    ]
    remarks = summary(parts, links, start=start).remarks
    assert ["jolt in halfshaft," in remark for remark in remarks] == [True] * count


def test_wheels_warn_of_an_overridden_inertia_and_of_weight_that_none_carries():
    wheels = [{"name": "w", "radius": 1, "inertia": 1, "loadShare": 0.2}]
    inertia, weight = summary(named("hub", wheel="w"), chassis={"mass": 1}, wheels=wheels).warnings
    assert "the inertia of 'w' overrides" in inertia
    assert "carry 0.2 times the weight" in weight


def test_friction_that_a_driven_part_keeps_sliding_is_not_indeterminate():
    parts = [Part(name="motor", driven_speed=5, friction=1), *named("load", friction=1)]
    assert summary(parts, [Shaft(name="shaft", a="motor", b="load")]).remarks == []
