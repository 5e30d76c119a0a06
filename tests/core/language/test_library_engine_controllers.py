"""The library's power-split supervisor and throttle blend, against statics worked out by hand."""

import math

import pytest

from shaftnet import ShaftNetwork

RPM = math.pi / 30
MACHINES = {"engineEnvelope": 140, "motoringTorque": 15, "generatorEnvelope": 60}
MACHINES |= {"motorEnvelope": 200, "ratio": 3, "motorRatio": 2, "lever": 0.1}


def controller(library, **inputs):
    return ShaftNetwork(assemblies=[{"name": "it", "library": library, "inputs": inputs}])


def signals(library, **inputs):
    run = controller(library, **inputs).simulate(0.5, 0.1)
    return lambda name: run[f"it.signals.{name}"].values[-1]


def supervisor(speed, lack=0, **inputs):
    """Its charge is `lack` (J) below that which leaves room for 70 % of the kinetic energy."""
    charge = 0.6 - (lack + min(0.7 * 750 * speed**2, 468e3)) / 4.68e6
    return signals("power-split-supervisor", **MACHINES | {"charge": charge} | inputs, speed=speed)


def test_the_engine_gives_the_power_on_its_best_line_and_the_machines_balance():
    speed = 1900 * RPM
    it = supervisor(20, force=1000, engineSpeed=speed, running=1)
    torque = 20e3 / speed
    assert it("targetSpeed") == pytest.approx(speed)
    assert it("throttle") == pytest.approx((torque + 15) / 155)
    # The sun takes a quarter of the carrier's torque, and the ring the rest.
    assert 60 * it("generatorDemand") == pytest.approx(-torque / 4)
    assert 2 * 200 * it("motorDemand") == pytest.approx(100 - 0.75 * torque)
    assert it("brake") == pytest.approx(0, abs=1e-9)


def test_a_light_load_is_electric_until_the_battery_lacks_charge():
    it = supervisor(10, force=400)
    assert (it("on"), it("generatorDemand")) == (0, 0)
    assert it("motorDemand") == pytest.approx(40 / 2 / 200)
    low = supervisor(10, lack=120e3, force=400)
    assert (low("on"), low("power")) == (1, pytest.approx(4e3 + 120e3 / 20))
    assert low("generatorDemand") > 0
    assert low("throttle") == 0


def test_the_engine_turns_where_the_generator_would_be_too_fast():
    it = supervisor(55, force=0)
    assert it("targetSpeed") == pytest.approx((3 * 550 - 9500 * RPM) / 4)


@pytest.mark.parametrize(
    ("speed", "charge", "regenerated"), [(5, 0.6, 3000), (20, 0.6, 1000), (20, 0.9, 0), (1, 0.6, 0)]
)
def test_friction_takes_the_braking_that_the_battery_does_not(speed, charge, regenerated):
    it = supervisor(speed, force=-3000, charge=charge)
    assert -it("motorDemand") * 200 * 2 / 0.1 == pytest.approx(regenerated)
    assert it("brake") == pytest.approx(3000 - regenerated, abs=1e-9)


ENGINE = {"envelope": 200, "motoringTorque": 20, "gearing": 10, "engineSpeed": 200}


@pytest.mark.parametrize(
    ("inputs", "throttle", "brake"),
    [
        ({"force": 930}, 120 / 220, 0),
        ({"force": 930, "lockUp": 0, "pumpTorque": 50, "turbineTorque": 100}, 70 / 220, 0),
        ({"force": -1000}, 0, 800),
        # At idle the brakes hold the converter's creep too.
        ({"force": -1000, "lockUp": 0, "engineSpeed": 70, "turbineTorque": 40}, 0, 1400),
    ],
)
def test_the_throttle_and_the_brakes_give_the_force(inputs, throttle, brake):
    it = signals("throttle-blend", **ENGINE | inputs)
    assert (it("throttle"), it("brake")) == pytest.approx((throttle, brake))


def test_the_pedal_is_a_share_of_the_power_and_falls_back_slowly():
    blend = controller("throttle-blend", force="0.93 * 2600 * (time < 0.999)", speed=25)
    pedal = blend.simulate(5, 0.01)["it.signals.pedal"].values
    assert pedal[[50, -1]] == pytest.approx([0.5, 0.5 / math.e], rel=0.005)
