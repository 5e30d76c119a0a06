"""Anti-roll bars, links, curves, alignment, steering, downforce and the wheels' moments."""

import math

import numpy as np
import pytest

from shaftnet import ModelError
from support.chassis import (
    AHEAD,
    ASIDE,
    BODY,
    DAMPER,
    FRONT,
    HEIGHT,
    MASS,
    MOMENTS,
    PLACES,
    REAR,
    SPRING,
    G,
    car,
    end,
    of_wheels,
    on_both_engines,
)

BRAKED = {"brakeTorque": 2000}
approx = pytest.approx


@on_both_engines
@pytest.mark.parametrize("bar", [20_000, 2e6])
def test_a_bar_stiffens_roll_and_leaves_heave_alone(jointed, bar):
    axles = [{"wheels": FRONT, "antiRoll": bar}]
    loaded = {"torque": [500, 0, 0], "force": [0, 0, -1200]}
    result = car(jointed, loaded, BRAKED, axles=axles).simulate(2.5, step=1 / 30)
    rise = of_wheels(result, "compression")
    roll, springs = end(result, "bodies.car.roll"), 2 * SPRING * ASIDE**2
    assert rise.mean() == approx(1200 / 4 / SPRING, rel=0.005)
    loads = of_wheels(result, "load")
    assert (loads[1] - loads[0]) * ASIDE == approx((springs + bar) * roll, rel=0.01)
    assert (loads[3] - loads[2]) * ASIDE == approx(springs * roll, rel=0.01, abs=0.5)


@on_both_engines
def test_a_roll_centre_at_the_centre_of_mass_leaves_no_roll(jointed):
    def roll(height):
        axles = [{"wheels": pair, "rollCentre": height} for pair in (FRONT, REAR)]
        scene = car(jointed, {"force": [0, 2000, 0], "initialSpeed": 5}, axles=axles)
        return end(scene.simulate(2.5, step=1 / 30), "bodies.car.roll")

    assert roll(0) < -0.015
    assert abs(roll(HEIGHT)) < 2e-4


@on_both_engines
@pytest.mark.parametrize(("key", "torque"), [("antiDive", "brake"), ("antiSquat", "motor")])
def test_full_anti_dive_and_anti_squat_keep_an_axle_still(jointed, key, torque):
    pair = FRONT if torque == "brake" else REAR

    def travel(share):
        each = {name: {f"{torque}Torque": 400} for name in pair}
        scene = car(jointed, {"initialSpeed": 15}, each=each, axles=[{"wheels": pair, key: share}])
        return end(scene.simulate(2, step=1 / 30), f"wheels.{pair[0]}.compression")

    plain = travel(0)
    assert plain > 0.008
    # The wheels' own mass is lower than the body's, and the body pitches a little.
    assert abs(travel(1)) < 0.07 * plain


@on_both_engines
def test_a_spring_follows_its_curve_and_goes_on_past_its_end(jointed):
    curve = {"x": [-0.05, 0, 0.01, 0.02], "values": [2, 3, 3.2, 3.8], "unit": "kN"}
    scene = car(jointed, {"force": [0, 0, -8000]}, {"stiffness": None, "springCurve": curve})
    result = scene.simulate(3, step=1 / 30)
    assert of_wheels(result, "compression") == approx(0.02 + 1200 / 60_000, rel=0.002)


@on_both_engines
@pytest.mark.parametrize(("push", "rate"), [(-2000, 0.02), (2000, -0.01)])
def test_a_damper_follows_its_curve(jointed, push, rate):
    curve = {"x": [-0.01, 0, 0.01, 0.03], "values": [-500, 0, 400, 600]}
    wheel = {"damping": None, "damperCurve": curve, "stiffness": 1}
    result = car(jointed, {"force": [0, 0, push]}, wheel).simulate(1, step=1 / 30)
    assert end(result, "bodies.car.upSpeed") == approx(-rate, rel=0.01)


@on_both_engines
def test_toe_and_camber_follow_the_travel_and_mirror(jointed):
    camber = {"x": [-0.1, 0.1], "values": [1, -3], "unit": "deg"}
    scene = car(jointed, {"force": [0, 0, -6000]}, {"toe": "0.2 deg", "camber": camber})
    result = scene.simulate(2.5, step=1 / 30)
    assert np.degrees(of_wheels(result, "steerAngle")) == approx([-0.2, 0.2] * 2)
    assert np.degrees(of_wheels(result, "inclination")) == approx([2, -2] * 2, rel=0.005)


@on_both_engines
def test_ackermann_steering_turns_the_wheels_about_one_centre(jointed):
    steering = {"wheels": FRONT, "ratio": 15, "trail": 0.03}
    scene = car(jointed, {"steering": steering, "initialSpeed": 2})
    result = scene.simulate(1.5, step=1 / 30, inputs={"car.steeringAngle": 15 * 0.4})
    radius = 2 * AHEAD / math.tan(0.4)
    inner, outer = (math.atan(2 * AHEAD / (radius + y)) for y in (-ASIDE, ASIDE))
    assert of_wheels(result, "steerAngle") == approx([inner, outer, 0, 0])
    speed = end(result, "bodies.car.speed")
    assert end(result, "bodies.car.yawRate") == approx(speed / radius, rel=0.01)


@on_both_engines
def test_the_steering_torque_is_that_of_the_side_forces_on_their_trail(jointed):
    steering = {"wheels": FRONT, "ratio": 15, "trail": 0.03, "ackermann": 0, "angle": 0.3}
    result = car(jointed, {"steering": steering, "initialSpeed": 20}).simulate(2.5, step=1 / 30)
    assert of_wheels(result, "steerAngle") == approx([0.02, 0.02, 0, 0])
    front = MASS / 2 * end(result, "bodies.car.speed") * end(result, "bodies.car.yawRate")
    assert end(result, "bodies.car.steeringTorque") == approx(front * 0.03 / 15, rel=0.01)


@on_both_engines
def test_downforce_loads_the_axles_about_its_centre(jointed):
    body = {"downforce": 1.5, "pressureCentre": -AHEAD / 2, "initialSpeed": 30}
    result = car(jointed, body).simulate(2.5, step=1 / 30)
    down = 1.5 * end(result, "bodies.car.speed") ** 2
    gained = of_wheels(result, "load") - MASS * G / 4
    assert gained == approx(down * np.array([1, 1, 3, 3]) / 8, rel=0.05)
    assert gained.sum() == approx(down, rel=0.002)


@on_both_engines
@pytest.mark.parametrize("master", ["ordered", "jacobi"])
def test_a_car_in_the_air_pitches_as_its_wheels_speed_up(jointed, master):
    body = {"position": [0, 0, 5], "wheelMoments": True, "initialSpeed": 9}
    scene = car(jointed, body, {"mass": 1e-3, "stiffness": 100, "damping": 1}, gravity=0)
    drive = {f"{name}.motorTorque": ([0, 0.5, 0.5], [100, 100, 0]) for name in REAR}
    result = scene.simulate(1, step=1 / 30, master=master, inputs=drive)
    gained = (of_wheels(result, "speed") - of_wheels(result, "speed", 0)).sum()
    assert gained == approx(100, rel=0.07)
    assert end(result, "bodies.car.pitchRate") == approx(-gained / MOMENTS[1], rel=1e-4)


@on_both_engines
@pytest.mark.parametrize("master", ["ordered", "jacobi"])
def test_a_wheel_that_spins_from_the_start_gives_no_kick(jointed, master):
    parts = [{"name": "hub", "wheel": "rl", "initialSpeed": 80}]
    scene = car(jointed, {"position": [0, 0, 5], "wheelMoments": True}, gravity=0, parts=parts)
    result = scene.simulate(0.2, step=1 / 30, master=master)
    assert end(result, "wheels.rl.speed") == approx(80)
    assert end(result, "bodies.car.pitchRate") == approx(0, abs=1e-9)
    with pytest.raises(ModelError, match=r"rl\.inertia"):
        scene.simulate(0.1, inputs={"rl.inertia": 2})


@on_both_engines
def test_spinning_wheels_roll_a_yawing_car(jointed):
    body = {"position": [0, 0, 5], "wheelMoments": True, "initialSpeed": 30}
    body |= {"initialSpin": [0, 0, 0.2]}
    scene = car(jointed, body, {"mass": 1e-3, "stiffness": 100, "damping": 1}, gravity=0)
    result = scene.simulate(0.2, step=1 / 30)
    momentum = of_wheels(result, "speed").sum()
    assert end(result, "bodies.car.rollRate") == approx(momentum * 0.04 / MOMENTS[0], rel=0.01)


@pytest.mark.parametrize("master", ["ordered", "jacobi"])
def test_the_bars_and_links_change_no_momentum(master):
    links = {"antiRoll": 3e4, "rollCentre": 0.15, "antiDive": 0.5, "antiSquat": 0.5}
    body = {"steering": {"wheels": FRONT, "angle": 0.05}, "initialSpeed": 15}
    axles = [{"wheels": pair} | links for pair in (FRONT, REAR)]
    scene = car(False, body, {"mass": 1e-6, "brakeTorque": 200}, axles=axles, maxSubStep=1 / 60)
    result = scene.simulate(1, step=1 / 60, master=master)
    assert abs(end(result, "bodies.car.roll")) > 0.005
    # With one sub-step to a step, the loads are all that hold it up.
    loads = sum(result[f"wheels.{name}.load"].values[1:] for name in PLACES)
    lift = BODY * (np.diff(result["bodies.car.velocityZ"]) * 60 + G)
    assert lift == approx(loads, rel=0.01)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"axles": [{"wheels": ["fl", "fx"]}]}, "no wheel 'fx'"),
        ({"axles": [{"wheels": ["fl"]}]}, "give two wheels"),
        ({"axles": [{"wheels": ["fl", "rl"]}]}, "a left and a right wheel of one body"),
        ({"axles": [{"wheels": FRONT}, {"wheels": FRONT}]}, "each wheel on one axle"),
        ({"axles": [{"wheels": FRONT, "antiDive": 30}]}, "3 or less"),
        ({"axles": [{"wheels": FRONT, "rollCentre": 80}]}, 'write "80 mm"'),
        ({"tyre": {"verticalStiffness": 250}}, 'write "250 N/mm"'),
        ({"body": {"steering": {"wheels": FRONT, "ratio": 15, "angle": 90}}}, 'write "90 deg"'),
        ({"body": {"steering": {"wheels": ["left"]}}}, "it has no wheel 'left'"),
        ({"body": {"steering": {"wheels": []}}}, "ahead of the others"),
        ({"body": {"wheelMoments": True}, "wheel": {"inertia": None}}, "needs the `inertia`"),
        ({"wheel": {"camber": -1.5}}, "looks like degrees"),
        ({"wheel": {"toe": [[0, 0], [1, 0]]}}, "give a table"),
        ({"wheel": {"toe": {"x": [0, 0], "values": [0, 0.1]}}}, "given twice"),
        ({"wheel": {"springCurve": {"x": [0, 1], "values": [0, SPRING]}}}, "keep one"),
        ({"wheel": {"springCurve": {"x": [0, 1], "values": [1, 0]}}}, "rise with the compression"),
        ({"wheel": {"damperCurve": {"x": [-1, 0, 1], "values": [DAMPER, 0, 9]}}}, "in rebound"),
    ],
)
def test_a_bad_chassis_is_refused(keys, message):
    with pytest.raises(ModelError, match=message):
        car(**keys)


@on_both_engines
def test_a_car_that_lands_on_its_roof_warns(jointed):
    scene = car(jointed, {"position": [0, 0, 1], "orientation": [math.pi, 0, 0]})
    assert end(scene.simulate(0.2, step=1 / 30), "bodies.car.alarm") == 0
    with pytest.warns(RuntimeWarning, match="'car' has overturned"):
        assert end(scene.simulate(1, step=1 / 30), "bodies.car.alarm") == 2
