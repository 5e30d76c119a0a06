"""Breaking, switching, latching, contacts, soft ends, saved states, and refusals."""

import math
import re

import numpy as np
import pytest

from shaftnet.adapters._multibody import Bodies
from shaftnet.core import ModelError, SimulationError
from support.adapters import G, Named, car_data
from support.joints import body, joint, machine, trace

CUBE = {"size": [0.4, 0.4, 0.4]}
JELLY = {**CUBE, "soft": {"young": 1e5, "particles": [2, 2, 3]}}
TOP = {"box": {"min": [-0.5, -0.5, 0.4], "max": [0.5, 0.5, 0.5]}}


def chain():
    bodies = [body("a", [0.5, 0, 0]), body("b", [1.5, 0, 0]), body("c", [2.5, 0, 0])]
    pin = {"localAnchor": [-0.5, 0, 0]}
    joints = [
        joint("hinge", "j", "a", yieldTorque=3, **pin),
        joint("ball", "k", "b", connected="a", breakForce=40, **pin),
        joint("hinge", "l", "c", connected="b", limitMax=5, **pin),
    ]
    return machine(bodies, joints)


def coupling(**fields):
    bodies = [body("a", initialVelocity=[1, 0, 0], **CUBE), body("b", [1, 0, 0], **CUBE)]
    markers = [
        {"name": "hook", "body": "a", "position": [0.3, 0, 0]},
        {"name": "eye", "body": "b", "position": [-0.3, 0, 0]},
    ]
    latch = {"body": "hook", "connected": "eye", "latchReach": 0.05, "collideConnected": False}
    joints = [joint("fixed", **latch, **fields), joint("ball", "rival", **latch)]
    return machine(bodies, joints, markers=markers, gravity=0)


def hung_jelly(kind="ball", **fields):
    return machine([body(**JELLY)], [joint(kind, **fields)])


def falling_off_a_rail():
    fields = {"path": [[0, 0, 0], [0.2, 0, -0.3], [0.5, 0, -0.4]], "ends": "open", "friction": 0.1}
    return machine([body()], [joint("rail", **fields)])


def test_a_joint_passes_on_no_more_than_breaks_it():
    bodies = [body(position=[0, 0, -1], initialVelocity=[0, 0, -10])]
    rig = machine(bodies, [joint("rope", maxDistance=2, breakForce=100)], gravity=0).run(0.2)
    assert rig["bodies.bob.velocityZ"] == pytest.approx(-10)
    assert (rig["joints.j.broken"], rig["joints.j.engaged"], rig["joints.j.force"]) == (1, 0, 0)
    assert rig["events.j.break.time"] == pytest.approx(0.1, abs=1 / 240)
    assert rig["events.j.break.value"] == rig["joints.j.forceAtBreak"] > 100


def test_torque_breaks_too_and_switching_hints():
    fields = {"localAnchor": [-0.5, 0, 0], "breakTorque": 10}
    rig = machine([body()], [joint("fixed", **fields)]).run(0.1)
    rig["j.breakTorque"] = 9
    assert rig.run(0.1)["joints.j.torqueAtBreak"] == pytest.approx(G)
    rig["j.active"], rig["j.breakTorque"] = 0, 0
    height = rig.run(0.1)["bodies.bob.z"]
    rig["j.active"] = 1
    assert rig.run(0.1)["bodies.bob.z"] == pytest.approx(height, abs=1e-6)
    assert (rig["joints.j.broken"], rig["events.j.break.count"]) == (0, 1)


def test_a_break_in_a_tree_keeps_every_bodys_motion():
    whole, broken = chain(), chain()
    whole["k.breakForce"] = broken["k.breakForce"] = 0
    whole.run(0.5), broken.run(0.5)
    broken["k.active"] = 0
    whole.step(1e-7), broken.step(1e-7)
    for name in (name for name in whole.outputs() if name.startswith("bodies.")):
        assert broken[name] == pytest.approx(whole[name], abs=1e-4), name


def test_a_latch_joins_releases_and_rearms():
    rig = coupling()
    (force,) = trace(rig, ["joints.j.peakForce"], 1)
    assert rig["events.j.latch.time"] == pytest.approx(0.35, abs=1.01 / 240)
    assert rig["events.j.latch.value"] == pytest.approx(1)
    assert [rig["bodies.a.velocityX"], rig["bodies.b.velocityX"]] == pytest.approx([0.5, 0.5])
    assert rig["bodies.b.x"] - rig["bodies.a.x"] == pytest.approx(0.6, abs=1e-6)
    assert force.max() < 50
    assert not rig["joints.rival.engaged"]
    rig["j.active"] = rig["rival.active"] = 0
    rig.run(0.1)["j.active"] = 1
    assert not rig.run(0.1)["joints.j.engaged"]
    rig["b.forceX"] = 4
    rig.run(0.3)["b.forceX"] = -4
    assert rig.run(1)["events.j.latch.count"] == 2


@pytest.mark.parametrize(
    ("make", "event"),
    [
        (chain, "k.break"),
        (coupling, "j.latch"),
        (falling_off_a_rail, "j.leave"),
        (lambda: hung_jelly(region={"nearest": [0.5, 0.5, 0.5]}, breakForce=24), "j.break"),
    ],
)
def test_a_saved_state_continues_identically(make, event):
    def rest(rig):
        return [rig.run(0.1).outputs() for _ in range(9)], rig.component.save()

    rig = make().run(1 / 60)
    assert rig[f"events.{event}.count"] == 0
    before = rig.component.save()
    first = rest(rig)
    assert rig[f"events.{event}.count"] == 1
    after, later = rig.component.save(), rest(rig)
    rig.component.restore(before)
    assert rest(rig) == first
    fresh = make()
    fresh.component.restore(after)
    assert rest(fresh) == later


@pytest.mark.parametrize(("collide", "travel"), [(True, -0.1), (False, -1)])
def test_joined_bodies_collide_unless_told_not_to(collide, travel):
    bodies = [{"name": "post", "static": True, **CUBE}, body(position=[0, 0, 0.5], **CUBE)]
    fields = {"axis": [0, 0, 1], "limitMin": -1, "collideConnected": collide}
    rig = machine(bodies, [joint("prismatic", connected="post", **fields)]).run(0.7)
    assert rig["joints.j.travel"] == pytest.approx(travel, abs=1e-4)
    if collide:
        assert rig["joints.j.force"] == pytest.approx(0, abs=1e-3)
        rig["j.collideConnected"] = 0
        assert rig.run(0.6)["joints.j.travel"] == pytest.approx(-1, abs=1e-4)


def test_shapes_that_overlap_at_a_break_part_freely():
    bodies = [{"name": "post", "static": True, **CUBE}, body(position=[0.3, 0, 0], **CUBE)]
    fields = {"connected": "post", "collideConnected": False, "breakForce": 1}
    rig = machine(bodies, [joint("fixed", **fields)]).run(0.5)
    assert [rig["bodies.bob.x"], rig["bodies.bob.velocityZ"]] == pytest.approx([0.3, -G / 2])


def test_a_beam_shares_its_weight_between_a_hinge_and_the_ground():
    bodies = [body(position=[0, 0], shape="sphere", size=[0.2], friction=0)]
    joints = [joint("hinge", localAnchor=[-1, 0, 0])]
    rig = machine(bodies, joints, ground=True)
    rig["bob.torqueY"] = 5
    assert rig.run(0.3)["joints.j.forceZ"] == pytest.approx(-5, rel=1e-4)


def test_a_load_hung_from_a_car_rests_on_its_wheels():
    data = car_data()
    data["bodies"].append(body(position=[0, 0, 3], mass=100))
    rig = Named(Bodies({**data, "joints": [joint("fixed", connected="car")]})).run(3)
    loads = sum(rig[f"wheels.{wheel}.load"] for wheel in ("fl", "fr", "rl", "rr"))
    assert loads == pytest.approx(1600 * G, rel=1e-3)


@pytest.mark.parametrize(
    ("kind", "region", "top"),
    [
        ("ball", TOP, 0.2),
        ("fixed", TOP, 0.2),
        ("fixed", None, 0),
        ("fixed", {"box": {"min": [-1, -1, 0.1], "max": [1, 1, 1]}, "space": "world"}, 0.2),
    ],
)
def test_a_soft_body_hangs_by_a_region(kind, region, top):
    rig = hung_jelly(kind, region=region).run(0.5)
    assert rig["joints.j.z"] == pytest.approx(top, abs=1e-6)
    assert rig["joints.j.forceZ"] == pytest.approx(2 * G, rel=1e-4)
    # The thirds of its weight stretch two layers, each as stiff as E·A/l, within its coarse mesh.
    sag = 2 * G / (1e5 * 0.16 / 0.2) * (2 / 3 + 1) / 3 if region else 0
    assert -rig["bodies.bob.z"] == pytest.approx(sag, rel=0.25, abs=1e-6)


def test_a_soft_body_swings_from_one_particle_and_rests_on_the_ground():
    rig = hung_jelly(region={"nearest": [0.5, 0.5, 0.5]})
    x, lowest = trace(rig, ["joints.j.x", "bodies.bob.z"], 0.6)
    assert x == pytest.approx(0.2, abs=1e-5)
    assert lowest.min() == pytest.approx(0.2 - math.sqrt(0.12), abs=0.01)
    resting = machine([body(position=[0, 0], **JELLY)], [], ground=True).run(0.3)
    assert resting["bodies.bob.z"] == pytest.approx(0.2, abs=2e-3)


def test_a_shelf_carries_the_soft_body_on_it():
    bodies = [body(size=[1, 1, 0.2]), body("jelly", [0.2, 0, 0.301], **JELLY)]
    rig = machine(bodies, [joint("fixed")]).run(0.3)
    # MuJoCo's contacts between a box and a flex come and go, so only the mean is steady.
    carried = trace(rig, ["joints.j.forceZ", "joints.j.torqueY"], 0.7, 1 / 240).mean(axis=1)
    assert carried == pytest.approx([4 * G, -0.4 * G], rel=5e-3)


def test_two_soft_bodies_are_held_face_to_face():
    bottom = {"box": {"min": [-0.5, -0.5, -0.5], "max": [0.5, 0.5, -0.4]}}
    fields = {"connected": "a", "region": TOP, "remoteRegion": bottom, "collideConnected": False}
    joints = [joint("fixed", "k", "a", region=TOP), joint("fixed", **fields)]
    rig = machine([body("a", **JELLY), body(position=[0, 0, -0.4], **JELLY)], joints).run(0.5)
    assert [rig["joints.k.force"], rig["joints.j.force"]] == pytest.approx([4 * G, 2 * G], rel=1e-3)


def test_a_blow_up_is_an_error_and_leaves_the_last_outputs():
    rig = chain().run(0.1)
    rig["k.breakForce"], rig["c.forceY"], rig["c.torqueX"] = 0, 1e7, 1e7
    with pytest.raises(SimulationError, match="blew up"):
        rig.run(1)
    assert np.isfinite(list(rig.outputs().values())).all()


def test_joints_at_odds_are_an_error():
    joints = [joint("fixed", "k"), joint("hinge", motorMode="velocity", motorVelocity=0.1)]
    with pytest.raises(SimulationError, match="joint 'j' is forced against another"):
        machine([body()], joints).run(1 / 60)


def test_a_heavy_load_swings_on_light_links():
    links = [body(f"b{n}", [0, 0, -0.1 - 0.2 * n], 0.2, inertia=[1e-3] * 3) for n in range(4)]
    links.append(body("b4", [0, 0, -0.9], 500, inertia=[1e-3] * 3, initialVelocity=[0.1, 0, 0]))
    above = ["world", *(link["name"] for link in links)]
    joints = [
        joint("ball", f"j{n}", f"b{n}", connected=above[n], localAnchor=[0, 0, 0.1])
        for n in range(5)
    ]
    (x,) = trace(machine(links, joints), ["bodies.b4.x"], 1)
    rate = math.sqrt(G / 0.9)
    assert x == pytest.approx(0.1 / rate * np.sin(rate * np.arange(1, 61) / 60), abs=1e-4)


@pytest.mark.slow
def test_a_whipping_chain_makes_no_energy():
    links = [body(f"b{n}", [0.1 + 0.2 * n, 0, 0], 0.2, size=[0.19, 0.02, 0.02]) for n in range(8)]
    above = ["world", *(link["name"] for link in links)]
    pin = {"localAnchor": [-0.1, 0, 0], "collideConnected": False}
    joints = [joint("hinge", f"j{n}", f"b{n}", connected=above[n], **pin) for n in range(8)]
    rig = machine([link | {"collides": False} for link in links], joints)
    heights = trace(rig, [f"bodies.b{n}.z" for n in range(8)], 4)
    assert heights.mean(axis=0).max() < 0.01


def test_a_bad_live_value_is_held_off_and_the_joint_keeps_its_own():
    rig = machine([body()], [joint("prismatic", axis=[0, 0, 1], limitMin=-0.1, limitMax=0)])
    rig["j.limitMin"] = 1
    with pytest.warns(RuntimeWarning, match="joint 'j': its limits leave no range"):
        rig.step(0.1)
    assert rig.run(0.3)["joints.j.travel"] == pytest.approx(-0.1, abs=1e-6)


LINE = [[0, 0, 0], [1, 0, 0]]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        (joint("weld"), "kind = 'weld': use one of `fixed`"),
        (joint("rail", path=LINE, stiffness=1), "stiffness = 1: a rail joint does not take it"),
        (joint("rope", maxDistance=1, axisX=1), "axisX = 1: a rope joint does not take it"),
        (joint("prismatic", minAngle=1), "minAngle = 1: a prismatic joint does not take it"),
        (joint("hinge", yieldForce=1), "(it is for: prismatic, rope, generic)"),
        (joint("hinge", limitMn=1), "did you mean `limitMin`?"),
        (joint("hinge", axis=[1, 0, 0], axisY=1), "`axisY` and `axis` are both given"),
        (joint("hinge", axisY=0), "give a direction"),
        (joint("hinge", limitMin=2, limitMax=1), "swap them"),
        (joint("hinge", limitMin=30), "its angX starts at 0 degrees, beyond its limit"),
        (joint("hinge", axisLimits={"angY": [0, 1]}), "this joint holds angY"),
        (joint("ball", axisLimits={"angle": [0, 1]}), "'angle' is no axis"),
        (joint("ball", axisMotors={"angX": {"mode": "fast"}}), "angX: mode = 'fast'"),
        (joint("hinge", yieldTorque=1, stiffness=1), "one of a yield, a motor and a spring"),
        (joint("rope"), "`maxDistance` is missing"),
        (joint("rope", maxDistance=1, reelSpeed=0), "reelSpeed = 0: give more than 0"),
        (joint("rope", maxDistance=1, yieldForce=-1), "yieldForce = -1: give 0 or more"),
        (joint("rail", path=LINE, closed=True), "give at least 3"),
        (joint("rail", path=[*LINE, [1, 0, 0]]), "points 2 and 3 are together"),
        (joint("rail", path=[*LINE, [1, 0]]), "point 3 is no position"),
        (joint("rail", path=LINE, ends="shut"), "ends = 'shut'"),
        (joint("rail", path=[*LINE, [0, 0, 0]]), "turns back on itself at point 2"),
        (joint("ball", connected="bbo"), "connected = 'bbo': no such body or marker; did you"),
        (joint("ball", connected="bob"), "both of its ends are on 'bob'"),
        (joint("ball", body="post"), "neither of its ends can move"),
        (joint("ball", region=TOP), "'bob' is no soft body"),
        (
            joint("ball", remoteAnchor=[1, 0, 0]),
            "1 m apart; move a body, or give remoteAnchor = [0, 0",
        ),
        (joint("hinge", remoteAxis=[1, 0, 0]), "give remoteAxis = [0, 1, 0]"),
        (joint("ball", connected="post"), "set `collideConnected = false`"),
    ],
)
def test_a_bad_joint_is_refused_by_name(fields, message):
    post = {"name": "post", "static": True, "position": [0.3, 0, 0], **CUBE}
    with pytest.raises(ModelError, match="joint 'j': .*" + re.escape(message)):
        machine([body(**CUBE), post], [fields])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"bodies": [body(static=True, drag=1)]}, "a static body takes no `drag`"),
        ({"bodies": [{"name": "a", **CUBE}]}, "`mass` is missing"),
        ({"bodies": [body("world")]}, "choose another"),
        ({"bodies": [body(soft={"young": 1e4})]}, "give it a box's `size`"),
        ({"bodies": [body(**CUBE, soft={"young": 1, "poisson": 0.5})]}, "give less than 0.5"),
        ({"bodies": [body()], "markers": [{"name": "m", "body": "m"}]}, "no such body"),
        (car_data(ground=False), "wheels need the ground"),
    ],
)
def test_bad_bodies_and_markers_are_refused(data, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        Bodies(data)
