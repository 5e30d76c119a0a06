"""The bodies' energy ledger against closed forms, and the errors that it must expose."""

import math

import numpy as np
import pytest

from shaftnet.adapters._bodies.mujoco import links
from shaftnet.adapters._multibody import Bodies, bodies_of
from shaftnet.fmus import Scene
from support.adapters import G, car
from support.joints import body, joint

pytestmark = pytest.mark.filterwarnings("error")

TERMS = ("kinetic", "potential", "elastic", "supplied", "dissipated", "numerical")
POST = {"name": "post", "static": True, "position": [9, 0, 0]}
each_engine = pytest.mark.parametrize("others", [[], [POST]], ids=["native", "mujoco"])
SLIDE = {"axis": [1, 0, 0]}


def run(duration, bodies, joints=(), inputs=None, **keys):
    scene = Scene(bodies=bodies, joints=list(joints), **{"ground": False, **keys})
    return scene.simulate(duration, 1 / 30, inputs)


def gains(result):
    columns = {term: result[f"energy.bodies.{term}"].values for term in TERMS}
    return {term: column[-1] - column[0] for term, column in columns.items()}


def assert_gains(result, share=1e-9, **expected):
    """The terms that are not named must not change."""
    limit = share * max(map(abs, expected.values()))
    assert gains(result) == pytest.approx(dict.fromkeys(TERMS, 0) | expected, abs=limit)


@each_engine
def test_a_fall_trades_potential_for_kinetic_energy(others):
    result = run(1, [body(position=[0, 0, 7]), *others])
    assert result["energy.bodies.potential"][0] == pytest.approx(2 * G * 7)
    assert_gains(result, kinetic=G**2, potential=-(G**2))


@each_engine
def test_a_force_and_a_torque_supply_their_work(others):
    result = run(2, [body(force=[3, 0, 0], torque=[0, 0, 0.5]), *others], gravity=0)
    work = (3 * 2) ** 2 / (2 * 2) + (0.5 * 2) ** 2 / (2 * 0.1)
    assert_gains(result, kinetic=work, supplied=work)


@each_engine
def test_the_wind_supplies_what_it_gives_a_body_and_the_heat_of_its_drag(others):
    result = run(2, [body(drag=0.1), *others], gravity=0, air={"flow": [10, 0, 0]})
    speed = 10 - 10 / (1 + 0.1 / 2 * 10 * 2)
    supplied, kinetic = 2 * speed * 10, speed**2
    assert_gains(result, 1e-4, kinetic=kinetic, supplied=supplied, dissipated=supplied - kinetic)


def test_a_spring_holds_its_energy_until_its_damper_takes_it():
    spring = joint("spring", connected="post", stiffness=200, damping=20, restLength=8)
    result = run(3, [body(), POST], [spring], gravity=0)
    assert_gains(result, 1e-4, elastic=-100, dissipated=100)


def test_a_stiffer_spring_is_supplied_and_a_broken_one_is_lost():
    spring = joint("spring", connected="post", stiffness=200, restLength=8, breakForce=700)
    stiffness = {"j.stiffness": lambda t: 200 if t < 0.1 else 600 if t < 0.3 else 800}
    bodies, joints = [body(), POST], [spring, joint("fixed", "hold")]
    assert_gains(run(0.2, bodies, joints, stiffness, gravity=0), 1e-4, elastic=200, supplied=200)
    broken = run(0.5, bodies, joints, stiffness, gravity=0)
    assert_gains(broken, 1e-4, elastic=-100, supplied=200, dissipated=300)


def test_a_motor_supplies_the_work_of_a_lift():
    lift = joint("prismatic", axis=[0, 0, 1], motorMode="velocity", motorVelocity=0.5)
    assert_gains(
        run(2, [body()], [lift]), 2e-3, kinetic=0.25, potential=2 * G, supplied=2 * G + 0.25
    )


@pytest.mark.parametrize(
    "catch",
    [
        joint("prismatic", limitMin=-1, limitMax=1, **SLIDE),
        joint("prismatic", yieldForce=20, **SLIDE),
        joint("rope", maxDistance=1),
        joint("fixed", remoteAnchorX=1, latchReach=0.02),
    ],
    ids=["stop", "yield", "rope", "latch"],
)
def test_what_catches_a_body_dissipates_its_energy(catch):
    result = run(1, [body(initialVelocity=[3, 0, 0])], [catch], gravity=0)
    assert_gains(result, 1e-3, kinetic=-9, dissipated=9)


def test_an_impact_is_heat_and_a_resting_contact_is_nothing():
    result = run(3, [body(size=[0.2] * 3, position=[0, 0, 1.1])], ground={})
    assert_gains(result, 1e-3, potential=-2 * G, dissipated=2 * G)
    assert np.ptp(result["energy.bodies.dissipated"].values[45:]) < 1e-6


def test_friction_takes_a_sliding_box_s_energy():
    box = body(size=[1, 1, 0.1], position=[0, 0, 0.05], friction=0.5, initialVelocity=[3, 0, 0])
    assert_gains(run(1.5, [box], ground={}), 1e-3, kinetic=-9, dissipated=9)


def test_a_soft_body_holds_the_energy_of_its_sag():
    young, mass, side = 2e4, 4.0, 0.4
    soft = {"young": young, "poisson": 0, "damping": 0.02, "particles": [3, 3, 4]}
    block = body(size=[side] * 3, position=[0, 0, side / 2], mass=mass, soft=soft)
    # A column under its own weight.
    expected = (mass * G) ** 2 / (6 * young * side)
    assert gains(run(1.5, [block], ground={}))["elastic"] == pytest.approx(expected, rel=0.15)


@pytest.mark.parametrize("engine", [bodies_of, Bodies], ids=["native", "mujoco"])
def test_a_car_s_struts_hold_half_of_a_new_load_s_work(engine):
    rig = car(wheel={"stiffness": 30000, "damping": 3000}, engine=engine)
    rig["car.forceZ"], before = -6000, rig.outputs()
    after = rig.run(4).outputs()
    gain = {
        term: after[f"energy.bodies.{term}"] - before[f"energy.bodies.{term}"] for term in TERMS
    }
    work = 6000 * (before["bodies.car.z"] - after["bodies.car.z"])
    assert gain["supplied"] == pytest.approx(work, rel=1e-3)
    assert gain["elastic"] + gain["potential"] == pytest.approx(work / 2, rel=0.01)
    # Implicit Euler adds stiffness × sub-step to the damping.
    added = 30000 / 240
    assert gain["numerical"] == pytest.approx(work / 2 * added / (3000 + added), rel=0.02)
    assert not after["energy.bodies.alarm"]


@pytest.fixture
def spins_ignored(monkeypatch):
    """No sub-step is shortened or corrected for a spin."""
    limits = links.spin_limits
    ignored = {"tilts": False, "most_turn": math.inf}
    monkeypatch.setattr(links, "spin_limits", lambda *given: (e | ignored for e in limits(*given)))


def tumble():
    block = body(inertia=[0.3, 0.5, 0.7], initialSpin=[25, -30, 20])
    result = run(10, [block, POST], gravity=0)
    spins = np.column_stack([result[f"bodies.bob.{n}Rate"] for n in ("roll", "pitch", "yaw")])
    return result, spins**2 @ [0.3, 0.5, 0.7] / 2


def top():
    lean, arm = 0.5, 0.08
    place = [arm * math.sin(lean), 0, arm * math.cos(lean)]
    moments = np.array([0.004, 0.004, 0.006])
    fields = {"inertia": list(moments), "orientation": [0, lean, 0], "initialSpin": [0, 0, 400]}
    result = run(3, [body(position=place, **fields)], [joint("ball", localAnchorZ=-arm)])
    spins = np.column_stack([result[f"bodies.bob.{n}Rate"] for n in ("roll", "pitch", "yaw")])
    about_tip = moments + 2 * arm**2 * np.array([1, 1, 0])
    return result, spins**2 @ about_tip / 2 + 2 * G * result["bodies.bob.z"].values


@pytest.mark.parametrize("motion", [tumble, top])
def test_a_fast_spin_has_little_error(motion):
    result, energy = motion()
    assert np.abs(result["energy.scene.numerical"]).max() < 1e-3 * energy[0]


@pytest.mark.parametrize(("motion", "sign"), [(tumble, 1), (top, -1)])
def test_a_spin_that_the_sub_step_cannot_follow_is_exposed(spins_ignored, motion, sign):
    with pytest.warns(RuntimeWarning, match="of the energy in play.*lower `maxSubStep`"):
        result, energy = motion()
    lost = energy[0] - energy[-1]
    assert sign * lost > 0.05 * energy[0]
    assert_gains(result, 0.02, kinetic=-lost, numerical=lost)
    assert "energy.bodies.numerical" in str(result.attrs["warnings"])
