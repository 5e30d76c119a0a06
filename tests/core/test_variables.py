"""A variable's name is made from its path, and a bare name decodes to the same path."""

import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._base.variable import Variable, decode_name
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.scene import recorded_outputs

NAMED = {
    "settled": Variable("settled", "output"),
    "parts.output.speed": Variable("speed", "output", "parts", ("output",)),
    "parts.links.speed": Variable("speed", "output", "parts", ("links",)),
    "parts.energy.speed": Variable("speed", "output", "parts", ("energy",)),
    "ports.car.surge.work": Variable("work", "output", "ports", ("car", "surge")),
    "events.wheels.break.count": Variable("count", "output", "events", ("wheels", "break")),
    "joints.parts.a.speed": Variable("speed", "output", "parts", ("a",), ("joints",)),
    "joints.energy.kinetic": Variable("kinetic", "output", "energy", (), ("joints",)),
    "parts.flange.torque": Variable("torque", "input", owner=("parts", "flange")),
}


@pytest.mark.parametrize(("name", "variable"), NAMED.items())
def test_a_name_is_made_from_its_path_and_decodes_to_it(name, variable):
    assert variable.name == name
    assert decode_name(name, variable.role) == variable


def test_nested_models_put_their_names_first():
    speed = NAMED["parts.output.speed"].within("front").within("car")
    assert (speed.name, speed.owner_name) == ("car.front.parts.output.speed", "car.front.output")
    assert decode_name(speed.name) == speed
    assert (
        Variable("torque", "input", owner=("motor",)).within("front").name == "front.motor.torque"
    )


def test_a_part_named_like_a_ports_axis_is_not_taken_for_wiring():
    corners = {"fl": (1, 1), "fr": (1, -1), "rl": (-1, 1), "rr": (-1, -1)}
    scene = Scene(
        bodies=[{"name": "car", "mass": 1000, "inertia": [500, 1500, 1500]}],
        wheels=[
            {"name": n, "body": "car", "position": [*at, 0], "radius": 0.3, "tyre": "road"}
            for n, at in corners.items()
        ],
        tyres=[{"name": "road"}],
        parts=[{"name": "roll", "inertia": 1, "wheel": "rl"}],
    )
    outputs = recorded_outputs(scene, None)
    assert "parts.roll.speed" in outputs
    assert "ports.car.roll.sent" not in outputs


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("car.speed", "did you mean `car.parts.body.speed`"),
        ("pack.soc", "use one of `batteries.pack.charge`"),
        ("parts.dif.speed", "did you mean `parts.diff.speed`"),
    ],
)
def test_a_hint_keeps_to_the_owner_that_was_named(name, hint):
    network = ShaftNetwork(
        parts=[{"name": "diff", "inertia": 1}],
        batteries=[{"name": "pack", "capacity": "60 Ah", "voltage": 400}],
        assemblies=[{"name": "car", "library": "road-load"}],
    )
    with pytest.raises(ModelError, match=hint):
        network.simulate(1, outputs=[name])
