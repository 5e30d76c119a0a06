"""Gear meshes between bodies, and ropes on drums."""

import math
import tomllib

import numpy as np
import pytest

from shaftnet import ModelError
from shaftnet.fmus import Scene
from support.common import EXAMPLES, refusal
from support.couplings import SPACE, Stepped, body, both_masters, hinge, part

X, Y = [1, 0, 0], [0, 1, 0]
# Where b is, its axis, the mesh's own fields, and b's speed over a's.
PAIRS = {
    "spur": ([0.3, 0, 0.05], [0, 0, 1], {"radiusB": 0.2, "faceWidth": 0.08}, -0.5),
    "internal": ([0.3, 0, 0], [0, 0, 1], {"radiusB": 0.4}, 0.25),
    "bevel": ([0.1, 0, 0.2], X, {"radiusB": 0.2}, 0.5),
    "worm": ([0.3, 0, 0.05], Y, {"radiusB": 0.2, "lead": 0.04}, -0.04 / math.tau / 0.2),
    "rack": ([0.1, 0.5, 0], Y, {}, 0.1),
}


def pair(name, /, **changes):
    position, axis, fields, _ = PAIRS[name]
    mesh = {"name": "m", "kind": name, "a": "a", "b": "b", "radiusA": 0.1, "axisB": axis}
    kind = "prismatic" if name == "rack" else "hinge"
    return SPACE | {
        "bodies": [body("a", moment=0.01), body("b", position, 3, 3)],
        "joints": [hinge("h", "a"), hinge("k", "b", axis=axis, kind=kind)],
        "meshes": [{k: v for k, v in (mesh | fields | changes).items() if v is not None}],
        "parts": [part("drive", joint="h", torque=2), part("load", joint="k")],
    }


@both_masters
@pytest.mark.parametrize("kind", PAIRS)
def test_each_kind_of_mesh_has_its_ratio_and_passes_its_force(master, kind):
    ratio = PAIRS[kind][-1]
    rig = Stepped(master, **pair(kind))
    names = ("joints.h.velocity", "joints.k.velocity", "parts.load.speed")
    first, second, load = rig.run(0.4, *names)
    acceleration = 2 / (0.01 + 3 * ratio**2)
    assert first == pytest.approx(acceleration * np.arange(1, 13) / 30, rel=1e-5)
    assert second == pytest.approx(ratio * first, rel=1e-5)
    assert load == pytest.approx(second, rel=1e-5)
    arm = PAIRS[kind][2].get("radiusB", 1)
    assert abs(rig["meshes.m.force"]) == pytest.approx(
        3 * abs(ratio) * acceleration / arm, rel=1e-5
    )


def test_a_pinion_that_is_carried_along_a_rack_turns():
    rig = Stepped(
        "ordered",
        **SPACE,
        bodies=[body("cart", mass=3, force=[12, 0, 0]), body("pinion", moment=0.02)],
        markers=[{"name": "rack", "position": [0, -0.1, 0]}],
        joints=[
            {"name": "rail", "kind": "prismatic", "body": "cart", "axis": X},
            hinge("h", "pinion", connected="cart"),
        ],
        meshes=[
            {"name": "m", "kind": "rack", "a": "pinion", "b": "rack", "radiusA": 0.1, "axisB": X}
        ],
    )
    rig.run(0.5)
    assert rig["bodies.cart.speed"] == pytest.approx(0.5 * 12 / (3 + 1 + 2), rel=1e-6)
    assert rig["joints.h.angle"] == pytest.approx(-rig["joints.rail.travel"] / 0.1, rel=1e-6)


@both_masters
def test_a_blow_on_a_light_gear_does_not_shift_the_phase(master):
    rig = Stepped(master, **pair("spur"))
    rig["load.brake"], rig["a.torqueZ"] = 500, 400
    first, second = rig.run(0.3, "joints.h.angle", "joints.k.angle")
    assert first[-1] > 1
    assert first + 2 * second == pytest.approx(0, abs=1e-5)


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("spur", {"radiusB": 0.25}, "its pitch circles miss each other by 0.05 m"),
        ("spur", {"axisB": Y}, "its axes are not parallel"),
        ("spur", {"radiusB": None}, "`radiusB` is missing"),
        ("spur", {"b": "a"}, "cannot move against each other"),
        ("spur", {"b": "c"}, "b = 'c': no such body or marker"),
        ("spur", {"lead": 1}, "only a worm has a `lead`"),
        ("spur", {"name": "h"}, "give each joint, winch and mesh its own name"),
        ("internal", {"radiusA": 0.5}, "`b` is the ring"),
        ("worm", {"lead": None}, "`lead` is missing"),
        ("rack", {"axisB": [0, 1, 1]}, "not at a right angle"),
        ("rack", {"radiusB": 1}, "a rack has no `radiusB`"),
    ],
)
def test_bad_meshes_are_refused(kind, changes, words):
    assert words in refusal(**pair(kind, **changes))


def hoist(rope=None, **drum):
    return {
        "ground": False,
        "maxSubStep": 1 / 120,
        "bodies": [body("drum", [0, 0, 2], 0.4), body("load", mass=40)],
        "markers": [{"name": "beam", "position": [0, 0, 2]}],
        "joints": [hinge("h", "drum", axis=Y)],
        "winches": [{"name": "rope", "drum": "h", "radius": 0.2, "end": "load"} | (rope or {})],
        "parts": [part("barrel", joint="h", **drum)],
    }


@both_masters
def test_two_falls_halve_the_tension_and_the_speed(master):
    rig = Stepped(master, **hoist({"over": ["load"], "end": "beam"}, torque=50))
    rig.run(0.5)
    rising = (2 * 50 / 0.2 - 40 * 9.81) / (40 + 0.4 * (2 / 0.2) ** 2)
    assert rig["bodies.load.velocityZ"] == pytest.approx(0.5 * rising, rel=1e-4)
    assert rig["parts.barrel.speed"] == pytest.approx(0.5 * rising * 2 / 0.2, rel=1e-4)
    assert rig["winches.rope.tension"] == pytest.approx(40 * (9.81 + rising) / 2, rel=1e-4)


@both_masters
def test_a_rope_does_not_push(master):
    rig = Stepped(master, **hoist(torque=-40))
    rig.run(0.3)
    assert rig["bodies.load.velocityZ"] == pytest.approx(-0.3 * 9.81)
    assert rig["parts.barrel.speed"] == pytest.approx(-0.3 * 100)
    assert rig["winches.rope.tension"] == 0 < rig["winches.rope.slack"]


@both_masters
def test_a_falling_load_takes_up_the_slack_and_shares_its_momentum(master):
    rig = Stepped(master, **hoist({"slack": 0.2}))
    rig.run(0.5)
    assert rig["bodies.load.velocityZ"] == pytest.approx(-0.5 * 9.81 * 40 / (40 + 10), rel=1e-4)
    assert rig["parts.barrel.speed"] == pytest.approx(rig["bodies.load.velocityZ"] / 0.2, rel=1e-4)


def test_bad_winches_are_refused():
    assert "drum = 'x': no such hinge" in refusal(**hoist({"drum": "x"}))
    assert "coincide" in refusal(**hoist({"over": ["beam"]}))
    assert "give a list of names" in refusal(**hoist({"over": "beam"}))
    over_a_sheave = hoist({"over": ["sheave"]}, torque=100)
    over_a_sheave["markers"] = [{"name": "sheave", "position": [0, 0, 0.3]}]
    for keys in (over_a_sheave, hoist(torque=400)):
        with pytest.raises(ModelError, match="has wound a run of its rope down to nothing"):
            Stepped("ordered", **keys).run(1)


def test_the_crane_lifts_and_slews_and_restores_its_state():
    keys = tomllib.loads((EXAMPLES / "crane.toml").read_text("utf-8")) | {"maxSubStep": 1 / 120}
    rig = Stepped("jacobi", **keys)
    for motor in ("hoist", "slew"):
        rig[f"{motor}.throttle"], rig[f"{motor}.brake"] = 1, 0
    rig.run(0.8)
    saved = {fmu: component.save() for fmu, component in rig.components.items()}
    names = ("joints.drumAxle.velocity", "joints.slewing.velocity", "parts.slew.speed")
    lifting, slewing, motor = first = rig.run(0.4, *names)
    assert lifting[-1] == pytest.approx(50 * math.pi / 30 * (1 - 981 / 2400), rel=0.01)
    assert motor == pytest.approx(slewing * 6 * 90, rel=0.01)
    for fmu, component in rig.components.items():
        component.restore(saved[fmu])
    assert (rig.run(0.4, *names) == first).all()


def test_a_network_drives_both_wheels_and_a_joint():
    car = tomllib.loads((EXAMPLES / "rear-drive.toml").read_text("utf-8"))
    car["bodies"].append(body("drum", [0, 0, 2], 20, 200))
    car["parts"].append(part("mixer", joint="h", drivenSpeed=3))
    scene = Scene(**car, joints=[hinge("h", "drum", connected="car")])
    result = scene.simulate(1, 1 / 30, {"engine.throttle": 1}, master="jacobi")
    assert float(result["joints.h.velocity"][-1]) == pytest.approx(3)
    assert float(result["bodies.car.speed"][-1]) > 1
    assert not [name for name in result if ".port." in name]
    assert result.attrs["warnings"] == ""


def test_a_gear_whose_hinge_lies_across_it_is_refused():
    scene = pair("spur") | {"joints": [hinge("h", "a"), hinge("k", "b", axis=Y)]}
    with pytest.raises(ModelError, match="`b` turns on joint 'k', whose axis is not the gear's"):
        Scene(**scene)


def test_a_mesh_needs_its_own_name_also_with_no_network():
    scene = pair("spur", name="h")
    del scene["parts"]
    with pytest.raises(ModelError, match="give each joint, winch and mesh its own name"):
        Scene(**scene)


def test_the_jerk_of_a_slack_rope_is_the_winchs_loss():
    end = Scene.load(EXAMPLES / "winch.toml").simulate(1, 1 / 60).isel(time=-1)
    # The motor and drum, near their free speed at the rope, meet the load in an inelastic impact.
    winding = (0.05 * 30**2 + 0.45) / 0.2**2
    speed = 1500 * math.pi / 30 / 30 * 0.2
    most = winding * 200 / (winding + 200) * speed**2 / 2
    assert 0.8 * most < end["winches.rope.loss"] < most
    assert float(end["energy.dissipated"]) == pytest.approx(float(end["winches.rope.loss"]))


def events(result):
    return list(zip(result["events.kind"].values, result["events.time"].values, strict=True))


def forked(kind, way, driven, **changes):
    """A pair whose `b` rides on a fork. `a` turns at 6 rad/s, by a motor or by a network."""
    keys = pair(kind, **changes)
    keys["bodies"].append(body("fork", PAIRS[kind][0]))
    keys["bodies"][1] = body("b", PAIRS[kind][0], 0.3, 0.003)
    keys["joints"][1] |= {"connected": "fork"}
    slide = hinge("slide", "fork", axis=way, kind="prismatic", motorMode="velocity")
    keys["joints"].append(slide)
    keys["parts"][0] = part("drive", joint="h", drivenSpeed=6)
    if driven == "motor":
        keys["joints"][0] |= {"motorMode": "velocity", "motorVelocity": 6}
        del keys["parts"]
    return keys


# The way in which b leaves, the faceWidth, and how far b goes until it is free and until it meshes.
Z = [0, 0, 1]
SLIDES = {
    "spur": (Z, 0.08, 0.03, 0.03),
    "internal": (Z, 0.03, 0.03, 0.03),
    "rack": (Z, 0.03, 0.03, 0.03),
    "worm": (Z, 0.16, 0.03, 0.03),
    "bevel": (X, 0.03, 0.03, 0.006),
}


@pytest.mark.parametrize("driven", ["motor", "network"])
@pytest.mark.parametrize("kind", PAIRS)
def test_a_gear_that_slides_out_is_free_and_meshes_again_at_its_new_phase(kind, driven):
    way, width, out, back = SLIDES[kind]
    inputs = {"slide.motorVelocity": lambda t: 0.0 if t < 0.195 else 0.2 if t < 0.495 else -0.2}
    speed = "h.motorVelocity" if driven == "motor" else "drive.drivenSpeed"
    inputs[speed] = lambda t: 6.0 if t < 0.45 else 3.0
    result = Scene(**forked(kind, way, driven, faceWidth=width)).simulate(0.84, 0.01, inputs)
    assert events(result) == [
        ("disengage", pytest.approx(0.2 + out / 0.2, abs=0.006)),
        ("engage", pytest.approx(0.8 - back / 0.2, abs=0.006)),
    ]
    free, ratio = result.sel(time=slice(0.4, 0.6)), PAIRS[kind][-1]
    assert not free["meshes.m.engaged"].any()
    assert not free["meshes.m.force"].any()
    assert np.ptp(free["joints.k.velocity"].values) < 1e-6
    if kind != "worm":  # a wheel that slides along a worm rolls on it
        assert free["joints.k.velocity"].values == pytest.approx(6 * ratio, rel=1e-3)
        assert result["joints.k.velocity"].values[-1] == pytest.approx(3 * ratio, rel=1e-3)
    assert abs(result["meshes.m.slip"]).max() < 1e-5


def test_gears_that_start_apart_are_free_if_their_teeth_have_a_width():
    result = Scene(**pair("spur", faceWidth=0.04)).simulate(0.2, 0.05)
    assert result["joints.h.velocity"].values[-1] == pytest.approx(2 / 0.01 * 0.2, rel=1e-4)
    assert not result["joints.k.velocity"].any()
    assert events(result) == []


def test_an_offset_warns_if_the_teeth_have_no_width():
    with pytest.warns(RuntimeWarning) as caught:
        Scene(**pair("spur", faceWidth=None)).simulate(0.1, 0.05)
    assert any("start 0.05 m apart along their axis" in str(each.message) for each in caught)
    with pytest.warns(RuntimeWarning):
        result = Scene(**forked("rack", Z, "motor")).simulate(0.2, 0.05, {"slide.motorVelocity": 1})
    assert "can slide apart along their axis, with 'fork'" in result.attrs["warnings"]
    assert "t = 0.05 s, mesh 'm': its gears are over 0.01 m apart" in result.attrs["warnings"]
    assert result["meshes.m.engaged"].all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", PAIRS)
def test_a_mesh_lets_go_once_an_axle_has_broken(kind):
    keys = pair(kind) | {"gravity": 9.81}
    keys["joints"][1]["breakForce"] = 1e4
    inputs = {"k.breakForce": lambda t: 1e4 if t < 0.1 else 1.0}
    result = Scene(**keys).simulate(0.8, 0.02, inputs)
    assert [kind for kind, _ in events(result)] == ["break", "disengage"]
    # The drive then has only its own gear to turn.
    assert np.diff(result["parts.drive.speed"][-5:]) == pytest.approx(2 / 0.01 * 0.02, rel=1e-4)
    assert np.diff(result["bodies.b.velocityZ"][-5:]) == pytest.approx(-9.81 * 0.02)


def test_a_gear_that_tilts_away_is_free():
    keys = forked("internal", Z, "motor", faceWidth=0.5)
    keys["joints"][2] |= {"kind": "hinge", "axis": X, "motorVelocity": 1}
    assert events(Scene(**keys).simulate(0.4, 0.05)) == [
        ("disengage", pytest.approx(0.25, abs=0.01))
    ]


def test_a_rope_lets_go_with_its_drum_and_snatches_nothing_when_that_is_back():
    scene = Scene(
        ground=False,
        bodies=[body("drum"), body("load", [0, 0, -2], 5)],
        joints=[hinge("axle", "drum", axis=Y, motorMode="velocity")],
        winches=[{"name": "rope", "drum": "axle", "radius": 0.1, "end": "load"}],
    )
    inputs = {"axle.active": lambda t: not 0.095 < t < 0.295, "drum.forceZ": 9.81}
    result = scene.simulate(0.5, 0.01, inputs)
    assert events(result) == [("disengage", pytest.approx(0.1)), ("engage", pytest.approx(0.3))]
    assert result["winches.rope.length"].sel(time=0.2).item() == pytest.approx(2, abs=1e-4)
    assert result["bodies.load.z"].values[-1] == pytest.approx(-2 - 9.81 * 0.2**2 / 2, abs=0.01)


@both_masters
def test_a_network_runs_free_of_a_drum_that_breaks_away(master):
    scene = Scene(
        ground=False,
        bodies=[body("drum"), body("load", [0, 0, -2], mass=5)],
        joints=[hinge("axle", "drum", axis=Y, breakForce=1e3)],
        winches=[{"name": "rope", "drum": "axle", "radius": 0.1, "end": "load"}],
        parts=[part("barrel", joint="axle", inertia=0.5, torque=8)],
    )
    result = scene.simulate(
        0.6, 0.02, {"axle.breakForce": lambda t: 1e3 if t < 0.19 else 1.0}, master=master
    )
    assert events(result) == [("break", pytest.approx(0.2)), ("disengage", pytest.approx(0.2))]
    assert np.diff(result["parts.barrel.speed"][-9:]) == pytest.approx(8 / 0.5 * 0.02)
    assert np.diff(result["bodies.load.velocityZ"][-9:]) == pytest.approx(-9.81 * 0.02)
    assert not result["winches.rope.tension"][-9:].any()
