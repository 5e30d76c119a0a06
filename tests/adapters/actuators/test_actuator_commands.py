"""Commands, ramps, bindings and saved states, on the actuators alone."""

import math

import pytest

from shaftnet import ModelError
from support.actuators import ActuatorRig, torque

STROKE = {"periodic": {"period": 0.45, "duty": 0.5}}
SWITCHABLE = {"name": "a", "kind": "spin", "mode": "switchable", "speed": 2, "rampUp": 1}


def bound(*bindings, **keys):
    actuator = torque(**{"command": 0} | keys.pop("fields", {}))
    others = keys.pop("others", [])
    return ActuatorRig(
        actuator, *others, bindings=[{"actuator": "a"} | b for b in bindings], **keys
    )


def commands_under(rig, signal, readings):
    found = []
    for reading in readings:
        rig[signal] = reading
        rig.run(0.1)
        found.append(rig["actuators.a.command"])
    return found


def test_firing_an_idle_actuator_plays_one_cycle():
    rig = ActuatorRig(torque(profile=STROKE, on=False, command=2))
    assert rig.run(1) == 0
    rig["a.fire"] = 1
    assert rig.run(2) == pytest.approx(0.45)
    assert (rig.count("start"), rig.count("stop")) == (1, 1)
    assert rig["events.a.stop.time"] == pytest.approx(1.45)


def test_a_finished_profile_plays_again_when_fired_or_restarted():
    timed = [{"at": 1.03, "do": "fire"}, {"at": 2, "command": 0}, {"at": 2.5, "command": 3}]
    commands = [each | {"actuator": "a"} for each in timed]
    rig = ActuatorRig(torque(profile={"for": {"duration": 0.25}}), commands=commands)
    assert rig.run(3) == pytest.approx(0.25 * 5)
    assert rig.count("done") == rig.count("start") == 3
    assert not rig["actuators.a.running"]


def test_hosts_with_other_steps_and_start_times_switch_together():
    angles = []
    for step, told_at in ((0.25, 0.25), (1 / 30, 0.5), (0.001, 0.1)):
        rig = ActuatorRig(SWITCHABLE | {"command": 0})
        rig.run(told_at, step)
        rig["a.command"], rig["a.at"] = 1, 0.617
        rig.run(3 - told_at, step)
        angles.append(rig["actuators.a.angle"])
    command = {"at": 0.617, "actuator": "a", "command": 1}
    late = ActuatorRig(SWITCHABLE | {"command": 0}, commands=[command], start=2.0)
    late.run(1)
    assert [*angles, late["actuators.a.angle"]] == pytest.approx([2 * (3 - 0.617 - 0.5)] * 4, 1e-14)


def test_a_reversal_slows_by_one_ramp_and_speeds_up_by_the_other():
    commands = [{"at": 0.5, "actuator": "a", "command": -1}]
    rig = ActuatorRig(SWITCHABLE | {"rampDown": 0.2}, commands=commands)
    rig.run(2)
    assert rig["actuators.a.angle"] == pytest.approx(2 * (0.125 + 0.025 - 0.5 - 0.4))
    assert rig["actuators.a.speed"] == -2


@pytest.mark.parametrize(
    ("binding", "expected"),
    [
        ({"action": "s"}, [0.5, 3, 3, 0.5, 3]),
        ({"action": "s", "as": "toggle"}, [0, 3, 3, 3, 0.5]),
        ({"action": "s", "as": "axis"}, [0.5, 3, 2.4, 0.6, 3]),
        ({"action": "s", "as": "axis", "component": "y"}, [0.5, 3, 2.4, 0.6, 3]),
        ({"interactable": "s"}, [0, 3, 3, 3, 0.5]),
        ({"interactable": "s", "as": "on"}, [0, 3, 3, 3, 3]),
        ({"interactable": "s", "as": "off"}, [0, 0.5, 0.5, 0.5, 0.5]),
    ],
)
def test_inputs_command_through_bindings(binding, expected):
    rig = bound(binding | {"value": 3, "rest": 0.5})
    [signal] = [name for name in rig.position if name.startswith(("actions", "interactables"))]
    assert commands_under(rig, signal, [0, 1, 0.8, 0.2, 1]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("source", "signal"), [("action", "actions"), ("interactable", "interactables")]
)
def test_each_press_is_one_impulse(source, signal):
    rig = bound({source: "s", "as": "press"}, fields={"kind": "impulse"})
    commands_under(rig, f"{signal}.s", [0, 1, 1, 0, 1, 0])
    assert rig["actuators.a.firings"] == 2


@pytest.mark.parametrize(
    ("mode", "start", "impulse"),
    [("on", 0, 2 * 0.67), ("set", 1, 0.33 + 2 * 0.67), ("off", 1, 0.33), ("toggle", 1, 0.33)],
)
def test_an_event_commands_at_its_own_instant(mode, start, impulse):
    timers = [
        torque(name, profile={"for": {"duration": t}}) for name, t in (("b", 0.33), ("c", 0.1))
    ]
    binding = {"event": "actuator:done", "match": {"name": "b"}, "as": mode, "value": 2}
    assert bound(binding, fields={"command": start}, others=timers).run(1) == pytest.approx(impulse)


ZONES = [{"name": "box", "x": [1, 2]}, {"name": "ball", "position": [1.5, 0, 0], "radius": 0.5}]
ACTORS = {"actors": {"hero": ["player"], "crate": []}}


@pytest.mark.parametrize("zone", ["box", "ball"])
@pytest.mark.parametrize(
    ("binding", "expected"),
    [
        ({}, [0, 1, 1, 0, 0]),
        ({"as": "toggle"}, [0, 1, 1, 1, 0]),
        ({"as": "on"}, [0, 1, 1, 1, 1]),
        ({"actor": "tag:player"}, [0, 1, 1, 0, 0]),
        ({"actor": "crate"}, [0] * 5),
    ],
)
def test_bodies_command_through_zones_and_cannot_jump_them(zone, binding, expected):
    rig = bound({"zone": zone} | binding, zones=ZONES, surroundings=ACTORS)
    assert commands_under(rig, "heard.bodies.hero.x", [0, 1.2, 1.9, 3, -1]) == expected
    assert rig.count("enter", zone) == rig.count("exit", zone) == 2
    assert rig[f"events.{zone}.exit.time"] == pytest.approx(0.35)


def test_animate_routes_a_readout_and_a_trigger():
    rig = bound(
        {"animate": {"entity": "rower", "parameter": "arm", "from": "phase", "scale": 360}},
        {"animate": {"entity": "rower", "trigger": "grunt", "on": "stroke"}},
        fields={"kind": "impulse", "command": 1, "profile": {"pulse": {"period": 0.4}}},
    )
    rig.run(0.9)
    assert (rig["animate.rower.arm"], rig["animate.rower.grunt"]) == pytest.approx((90, 3))


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        ({"actuator": "b", "action": "x"}, "no such actuator"),
        ({"action": "x", "as": "inside"}, "use one of hold, press"),
        ({"action": "x", "zone": "y"}, "give one of"),
        ({"acton": "x"}, "did you mean `action`"),
        ({"zone": "hill"}, "no such zone"),
        ({"event": "actuator:strat"}, "did you mean `actuator:start`"),
        ({"event": "start", "match": {"name": "z"}}, "raises no 'start'"),
        ({"event": "start", "match": {"nam": "a"}}, "did you mean `name`"),
        ({"animate": {"entity": "e", "trigger": "t", "on": "stall"}}, "no such event"),
        ({"animate": {"entity": "e", "parameter": "p", "from": "mood"}}, "from = 'mood'"),
    ],
)
def test_a_broken_binding_says_why_and_leaves_the_rest_running(broken, words):
    rig = bound(broken, {"action": "go"})
    assert commands_under(rig, "actions.go", [0, 1]) == [0, 1]
    assert (rig["bindings.1.error"], rig["bindings.2.error"]) == (1, 0)
    assert words in rig.component.problems[0]


def test_bindings_that_set_each_other_off_are_cut():
    loop = {"event": "start", "as": "off"}, {"event": "stop", "as": "on"}
    rig = bound(*loop, fields={"command": 1})
    rig.run(0.2)
    assert 2 in (rig["bindings.1.error"], rig["bindings.2.error"])


def test_a_restored_state_continues_identically():
    oar = {"pivot": [0, 1, 0], "reach": [0, 2, -1], "arc": [-1, 1], "period": 0.7}
    keys = {
        "fields": {"profile": STROKE},
        "others": [
            SWITCHABLE | {"name": "spin"},
            {"name": "motor", "kind": "motor", "speed": 3, "maxTorque": 1, "inertia": 1},
            {"name": "oar", "kind": "blade", "oar": oar},
        ],
        "commands": [{"at": 0.77, "actuator": "spin", "do": "off"}],
        "water": {},
    }
    first, second = (bound({"event": "stall", "as": "press"}, **keys) for _ in range(2))
    first.run(0.3)
    second.component.restore(first.component.save())
    assert first.run(1) == second.run(1) == pytest.approx(0.225)
    assert first.component.save() == second.component.save()
    with pytest.raises(ModelError, match="another model"):
        first.component.restore(ActuatorRig(torque()).component.save())


@pytest.mark.parametrize("is_late", [False, True])
@pytest.mark.parametrize(("gain", "droop"), [(1e12, 0), (4, 0.75)])
def test_a_motor_on_a_host_s_shaft_is_stable_at_any_gain(gain, droop, is_late):
    motor = {
        "name": "a",
        "kind": "motor",
        "speed": 10,
        "maxTorque": 8,
        "gain": gain,
        "inertia": 0.1,
    }
    rig, speed, heard = ActuatorRig(motor), 0.0, 0.0
    for _ in range(300):
        rig["a.nodeSpeed"] = speed
        impulse = rig.run(1 / 30, 1 / 30)
        speed, heard = speed + ((heard if is_late else impulse) - 3 / 30) / 0.1, impulse
    assert speed == pytest.approx(10 - droop, abs=1e-6)
    assert rig.count("overload") == rig.count("overload") // 2 * 2 > 0


@pytest.mark.parametrize("kind", [{"kind": "motor"}, {"kind": "spin", "mode": "jammable"}])
def test_a_motor_that_is_restarted_while_still_jammed_trips_again(kind):
    motor = {"name": "a", "speed": 1, "maxTorque": 1, "inertia": 1} | kind
    trip = {"actuator": "a", "event": "machine:stall", "match": {"element": "a"}, "as": "off"}
    rig = ActuatorRig(motor, bindings=[trip], commands=[{"at": 1.03, "actuator": "a", "do": "on"}])
    rig.run(2)
    assert (rig.count("stall"), rig["events.a.stop.time"]) == pytest.approx((2, 1.53))


def test_an_oar_counts_strokes_and_a_press_rows_one():
    oar = {"pivot": [0, 1, 0], "reach": [0, 2, -0.1], "arc": ["-45deg", "45deg"], "period": 2}
    rig = ActuatorRig({"name": "a", "kind": "blade", "oar": oar, "command": 0}, water={})
    rig["a.fire"] = 1
    rig.run(0.4, 0.01)
    # Mid drive, the blade moves at reach × arc × π / (2 × drive time).
    speed = 2 * (math.pi / 2) * math.pi / (2 * 0.8)
    assert rig["actuators.a.force"] == pytest.approx(60 * speed**2, rel=2e-3)
    rig.run(1, 0.01)
    assert abs(rig["actuators.a.force"]) < 1e-9
    rig.run(3)
    assert (rig["actuators.a.firings"], rig["events.a.stop.time"]) == pytest.approx((1, 2))
