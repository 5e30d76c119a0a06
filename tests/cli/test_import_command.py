"""Levels in Unreal's text format, imported and run against closed forms."""

import math
import tomllib
from pathlib import Path

import numpy as np
import pytest

from shaftnet.fmus import Scene
from support.common import last

CUBE = "StaticMesh=\"/Script/Engine.StaticMesh'/Engine/BasicShapes/Cube.Cube'\""
WEIGHTLESS = (
    'BodyInstance=(CollisionProfileName="a,b",bSimulatePhysics=True,bOverrideMass=True,'
    'bEnableGravity=False,CollisionResponses=(ResponseArray=((Channel="Pawn"))),'
    "MassInKgOverride=50.000000)"
)
ACTIVE = "bAutoActivate=True"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def actor(name, *components, header="", label=None):
    """Each component is its class, its name and its lines. The first is the root."""
    lines = [f"Begin Actor Class=/Script/Engine.Actor Name={name} {header}"]
    for kind, own, *_ in components:
        lines += [f'Begin Object Class=/Script/Engine.{kind}Component Name="{own}"', "End Object"]
    for _, own, *properties in components:
        lines += [f'Begin Object Name="{own}"', *properties, "End Object"]
    lines += [f'RootComponent="{components[0][1]}"', f'ActorLabel="{label or name}"', "End Actor"]
    return "\n      ".join(lines)


def level(*actors):
    inside = "\n".join(actors)
    return f"Begin Map\n Begin Level\n{inside}\n End Level\nBegin Surface\nEnd Surface\nEnd Map\n"


def hull(*lines):
    return "StaticMesh", "Hull", CUBE, WEIGHTLESS, *lines


def jet(*lines):
    return "PhysicsThruster", "Jet", "AttachParent=\"/Script/Engine.SceneComponent'Hull'\"", *lines


@pytest.fixture
def imported(command):
    """Returns the scene's keys, and the warnings."""

    def run(text, encoding="utf-8"):
        Path("level.t3d").write_text(text, encoding)
        code, _, err = command("import level.t3d -o scene.toml")
        assert code == 0, err
        return tomllib.loads(Path("scene.toml").read_text("utf-8")), err

    return run


def simulated(duration=1):
    return Scene.load("scene.toml").simulate(duration, 1 / 30)


def vector(result, prefix, endings="XYZ"):
    return [last(result, prefix + ending) for ending in endings]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_thruster_pushes_down_its_minus_x_in_newtons(imported, encoding):
    # The hull faces Unreal's +y, which is to the right, and the jet's nose is 30° up.
    placed = "RelativeLocation=(X=100,Y=200,Z=300)", "RelativeRotation=(Pitch=0,Yaw=90,Roll=0)"
    pushing = jet("RelativeRotation=(Pitch=30,Yaw=0,Roll=0)", "ThrustStrength=10000", ACTIVE)
    keys, err = imported(level(actor("Kähn", hull(*placed), pushing)), encoding)
    assert (keys["bodies"][0]["position"], err) == ([1, -2, 3], "")
    expected = [0, 2 * math.cos(math.pi / 6), -2 * math.sin(math.pi / 6)]
    assert vector(simulated(), "bodies.Kähn.velocity") == pytest.approx(expected, abs=1e-9)


def test_an_attached_thruster_is_placed_by_its_parents_scale_and_turns_it(imported):
    # It is 1 m to the right of a 2 m cube's centre, and pulls back with 10 N.
    pushing = jet("RelativeLocation=(X=0,Y=50,Z=0)", "ThrustStrength=1000", ACTIVE)
    imported(level(actor("Raft", hull("RelativeScale3D=(X=2,Y=2,Z=2)"), pushing)))
    assert last(simulated(), "bodies.Raft.yawRate") == pytest.approx(-10 / (50 * 4 / 6), rel=1e-4)


def test_an_actor_under_a_parent_actor_is_exported_in_the_world(imported):
    raft = actor("Raft", hull("RelativeLocation=(X=500)", "RelativeRotation=(Yaw=90)"))
    thruster = "PhysicsThruster", "Thruster0", "RelativeLocation=(X=500,Y=100)"
    keys, err = imported(level(actor("Jet", thruster, header="ParentActor=Raft"), raft))
    [force] = keys["actuators"]
    assert (force["node"], force["at"], force["dir"]) == ("Raft", [1, 0, 0], [0, -1, 0])
    assert (force["magnitude"], force["on"]) == (1, False)
    assert "lacks Auto Activate" in err


@pytest.mark.parametrize(
    ("lines", "angle", "degrees"),
    [
        ([], "yaw", -90),
        (["RotationRate=(Pitch=40,Yaw=0,Roll=0)"], "pitch", -20),
        (["RotationRate=(Pitch=0,Yaw=0,Roll=40)"], "roll", 20),
    ],
)
def test_rotating_movement_turns_as_unreals_rotator_does(imported, lines, angle, degrees):
    imported(level(actor("Fan", ("StaticMesh", "Mesh"), ("RotatingMovement", "Turn", *lines))))
    result = simulated(0.5)
    assert math.degrees(last(result, f"bodies.Fan.{angle}")) == pytest.approx(degrees)
    assert vector(result, "bodies.Fan.", "xyz") == pytest.approx([0, 0, 0], abs=1e-5)


@pytest.mark.parametrize(("is_local", "rates"), [(True, [0, 0, -1]), (False, [0, -1, 0])])
def test_a_rotation_is_about_its_own_axes_or_the_worlds(imported, is_local, rates):
    # Rolled to the right, its left side is up.
    mesh = "StaticMesh", "Mesh", "RelativeRotation=(Pitch=0,Yaw=0,Roll=90)"
    movement = "RotatingMovement", "Turn", f"bRotationInLocalSpace={is_local}"
    imported(level(actor("Fan", mesh, movement)))
    spin = vector(simulated(0.2), "bodies.Fan.", ["rollRate", "pitchRate", "yawRate"])
    assert spin == pytest.approx(math.pi * np.array(rates), abs=1e-6)


def test_a_directional_wind_is_the_airs_flow(imported):
    wind = "WindDirectionalSource", "Wind", "Speed=4", "Strength=2", "RelativeRotation=(Yaw=90)"
    keys, _ = imported(level(actor("Breeze", wind), actor("Kite", hull())))
    assert keys["air"] == {"flow": [0, -8, 0]}
    keys["bodies"][0]["drag"] = 25
    # The airspeed falls as u / (1 + k u t / m).
    result = Scene(**keys).simulate(1, 1 / 30)
    assert last(result, "bodies.Kite.velocityY") == pytest.approx(-8 + 8 / 5)


def test_what_has_no_equivalent_is_listed_on_the_screen_and_in_the_scene(imported):
    orbiting = "RotatingMovement", "Turn", "PivotTranslation=(X=100,Y=0,Z=0)"
    keys, err = imported(
        level(
            actor("Blast", ("RadialForce", "Force")),
            actor("Gust", ("WindDirectionalSource", "Wind", "bPointWind=True")),
            actor("Moon", hull(), orbiting),
        )
    )
    for listed in ("'Blast': a radial force", "'Gust': a point wind", "a pivot translation"):
        assert f"{listed} is unsupported" in err
        assert f"{listed} is unsupported" in Path("scene.toml").read_text("utf-8")
    assert "air" not in keys


def test_values_that_a_blueprint_may_hold_are_doubted(imported):
    text = level(actor("Raft", hull(), jet(ACTIVE)))
    archetype = " Archetype=\"/Script/Engine.X'/Game/BP.BP_C:Jet_GEN_VARIABLE'\""
    _, err = imported(text.replace('Component Name="Jet"', 'Component Name="Jet"' + archetype))
    assert "'Raft_Jet': the export omits what its Blueprint sets" in err


def test_labels_stay_text_and_become_distinct_names(imported):
    labels = ["v1.2", "v1.2", "world", r"\"] # = [x\\", "a\x0bgravity = 1"]
    keys, _ = imported(
        level(*(actor(f"A{n}", hull()[:2] + hull()[3:], label=a) for n, a in enumerate(labels)))
    )
    names = ["v1_2", "v1_2_2", "world_2", '"] # = [x\\', "a_gravity = 1"]
    assert [body["name"] for body in keys["bodies"]] == names
    assert keys["gravity"] == 9.8


GOOD = level(actor("Raft", hull(), jet(ACTIVE, "ThrustStrength=5")))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no `Begin Actor`"),
        (GOOD[: GOOD.index("End Actor")], "line 3: this actor has no `End`"),
        (GOOD.replace("End Actor", "End Object"), "`End Object` matches no `Begin`"),
        (GOOD.replace("=5\n", "=nan\n"), "line 15: ThrustStrength = 'nan': give a finite"),
        (GOOD.replace(ACTIVE, "RelativeLocation=(X=1,5)"), "with decimal points"),
        (GOOD.replace("'Hull'", "'Keel'"), "is not in this file"),
        (GOOD.replace("'Hull'", "'Jet'"), "attached in a circle"),
        (level(actor("Lamp", ("PointLight", "Light"))), "has no thruster"),
    ],
)
def test_a_bad_level_is_refused_and_nothing_is_written(command, text, message):
    Path("level.t3d").write_text(text)
    code, _, err = command("import level.t3d")
    assert (code, err[:18]) == (1, "error: level.t3d: ")
    assert message in err
    assert not Path("level.toml").exists()


def test_a_vector_is_written_on_one_line(imported):
    keys, _ = imported(GOOD)
    assert f"position = {keys['bodies'][0]['position']}\n" in Path("scene.toml").read_text("utf-8")
