"""The network against a planar body written out here, as any other FMU would stand in."""

import math
import random

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu, simulate_fmu

MASS, YAW_INERTIA, RADIUS = 1500.0, 2400.0, 0.3
CORNERS = {"fl": (1.3, 0.8), "fr": (1.3, -0.8), "rl": (-1.3, 0.8), "rr": (-1.3, -0.8)}
LOAD = MASS * 9.81 / 4
AXES = ("surge", "sway", "yaw")
INERTIA = np.array([MASS, MASS, YAW_INERTIA])


def car(speed=0.0, limit=LOAD):
    net = ShaftNetwork(
        chassis={"name": "car", "kind": "port", "initialSpeed": speed},
        wheels=[{"name": name, "radius": RADIUS, "inertia": 1.2} for name in CORNERS],
    )
    for name in CORNERS:
        net.set(name, connected=True, slipStiffness=8e4, corneringStiffness=6e4, limit=limit)
        steer(net, name, 0)
    for axis in ("heave", "roll", "pitch"):
        net.set(f"car.{axis}", connected=True)
    return net


def steer(net, wheel, angle):
    (x, y), c, s = CORNERS[wheel], math.cos(angle), math.sin(angle)
    net.set(wheel, alongSurge=c, alongSway=s, alongYaw=x * s - y * c)
    net.set(wheel, acrossSurge=-s, acrossSway=c, acrossYaw=x * c + y * s)


class Body:
    def __init__(self, speed=(0, 0, 0), pull=(0, 0, 0)):
        self.speed, self.pull = np.array(speed, float), np.array(pull, float)
        self.received, self.received_time, self.position = np.zeros(3), 0.0, np.zeros(3)

    def publish(self, net):
        for n, axis in enumerate(AXES):
            net.set(
                f"car.{axis}",
                connected=True,
                speed=self.speed[n],
                acceleration=self.pull[n],
                inverseInertia=1 / INERTIA[n],
                received=self.received[n],
                receivedTime=self.received_time,
            )

    def step(self, state, step):
        ports = [state.ports[f"car.{axis}"] for axis in AXES]
        sent = np.array([port.sent for port in ports])
        self.speed += (sent - self.received) / INERTIA + self.pull * step
        self.position += self.speed * step
        self.received, self.received_time = sent, ports[0].sent_time


def couple(net, body, step, late):
    body.publish(net)
    before = net.state()
    net.step(step)
    body.step(before if late else net.state(), step)
    return net.state()


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.parametrize("step", [1 / 30, 1 / 60])
def test_a_braked_car_holds_still_on_a_slope(step, late):
    net, body = car(), Body(pull=(-1.9, 0.7, 0))
    for wheel in CORNERS:
        net.set(wheel, brakeTorque=2000)
    for _ in range(5):
        couple(net, body, step, late)
    parked = body.position.copy()
    for _ in range(300):
        state = couple(net, body, step, late)
        assert state.settled
    # A parked tyre slips at 1 µm/s times its force over its stiffness.
    creep = 1e-6 * body.pull[:2] * MASS / (4 * np.array([8e4, 6e4])) * 300 * step
    assert (body.position - parked)[:2] == pytest.approx(creep, rel=1e-3)
    assert sum(wheel.force for wheel in state.wheels.values()) == pytest.approx(1.9 * MASS)
    assert sum(wheel.side_force for wheel in state.wheels.values()) == pytest.approx(-0.7 * MASS)


@pytest.mark.parametrize("late", [False, True])
def test_momentum_is_exact_whatever_is_in_flight(late):
    net, body = car(), Body()
    net.set("rl", motorTorque=300)
    net.set("rr", motorTorque=300)
    for _ in range(120):
        state = couple(net, body, 1 / 60, late)
    in_flight = state.ports["car.surge"].sent - body.received[0]
    spin = sum(1.2 * wheel.speed for wheel in state.wheels.values())
    assert MASS * body.speed[0] + in_flight + spin / RADIUS == pytest.approx(600 / RADIUS * 2)
    assert (in_flight > 0) == late


def test_locked_wheels_slide_against_the_motion_on_one_friction_circle():
    net, body = car(), Body(speed=(12, 9, 0))
    for wheel in CORNERS:
        net.set(wheel, brakeTorque=1e4)
    for _ in range(30):
        state = couple(net, body, 1 / 30, late=False)
    # Slip is 1 along and 0.75 across, so the tyres' own compliance turns the force a little.
    assert np.hypot(*body.speed[:2]) == pytest.approx(15 - 9.81, rel=1e-3)
    for wheel in state.wheels.values():
        assert wheel.slipping
        assert math.hypot(wheel.force, wheel.side_force) == pytest.approx(LOAD, rel=1e-9)


def test_rows_are_off_until_port_and_tyre_are_both_connected():
    for unplugged in ("car.surge", "rl"):
        net = car()
        Body().publish(net)
        net.set(unplugged, connected=False)
        net.set("rl", motorTorque=12)
        net.step(0.5)
        assert net.state().wheels["rl"].speed == pytest.approx(12 / 1.2 * 0.5)
        assert net.state().ports["car.surge"].sent == 0


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_ports_work_in_an_fmu_as_in_python(tmp_path, runtime):
    net = car()
    path = export_fmu(net, tmp_path / "car.fmu", runtime, current=True, platforms=["host"])
    inputs = {f"car.{axis}.connected": True for axis in (*AXES, "heave", "roll", "pitch")}
    inputs |= {"car.surge.inverseInertia": 1 / MASS, "rl.motorTorque": 30}
    result = simulate_fmu(path, 1, inputs=inputs)
    # A body that receives nothing has it all in flight, and the network allows for that.
    spin = sum(1.2 * float(result[f"wheels.{name}.speed"][-1]) for name in CORNERS)
    assert float(result["ports.car.surge.sent"][-1]) + spin / RADIUS == pytest.approx(30 / RADIUS)
    assert result.equals(net.simulate(1, inputs=inputs))


def test_wheels_start_rolling_at_the_chassis_speed():
    assert [wheel.speed for wheel in car(speed=6).state().wheels.values()] == pytest.approx(
        [20] * 4
    )


def check_tyre(wheel, limit, rolling_speed):
    """Inside the circle the slip is what the force needs; on it, any more lies along the force."""
    force = np.array([wheel.force, wheel.side_force])
    compliance = (rolling_speed if rolling_speed >= 1e-3 else 1e-6) / np.array([8e4, 6e4])
    beyond = np.array([wheel.slip_speed, -wheel.side_speed]) - compliance * force
    assert np.hypot(*force) <= limit * (1 + 1e-9)
    if np.hypot(*beyond) > 1e-9:
        assert np.hypot(*force) == pytest.approx(limit, rel=1e-9)
        assert beyond == pytest.approx(force / limit * np.hypot(*beyond), rel=1e-9, abs=1e-9)


def drive_at_random(seed):
    """Returns how many ticks did not settle."""
    rng = random.Random(seed)
    speed = [rng.choice([0, rng.uniform(-size, size)]) for size in (20, 3, 1)]
    net, body = car(speed[0]), Body(speed, [rng.uniform(-3, 3), rng.uniform(-3, 3), 0])
    step, limits, start = rng.choice([1 / 30, 1 / 60]), dict.fromkeys(CORNERS, LOAD), net.state()
    angles, unsettled = dict.fromkeys(CORNERS, 0.0), 0
    for _ in range(60):
        for name in CORNERS:
            if rng.random() < 0.1:
                limits[name] = LOAD * rng.choice([0.1, 1, rng.uniform(0.01, 2)])
                angles[name] = rng.choice([0, rng.uniform(-0.6, 0.6)])
                steer(net, name, angles[name])
                net.set(name, limit=limits[name], brakeTorque=rng.choice([0, 300, 3000]))
                net.set(name, motorTorque=rng.choice([0, rng.uniform(-1500, 1500)]))
        surge, sway, yaw = body.speed
        state = couple(net, body, step, late=False)
        unsettled += not state.settled
        for name, (x, y) in CORNERS.items() if state.settled else ():
            heading = math.cos(angles[name]), math.sin(angles[name])
            rolling_speed = abs(np.dot(heading, (surge - y * yaw, sway + x * yaw)))
            check_tyre(state.wheels[name], limits[name], rolling_speed)
    energy = state.energy
    balance = energy.supplied - energy.dissipated - energy.numerical
    assert energy.kinetic - start.energy.kinetic == pytest.approx(
        balance, abs=1e-9 * energy.dissipated
    )
    return unsettled


def test_random_driving_keeps_the_tyre_law_and_the_ledger():
    assert [seed for seed in range(40) if drive_at_random(seed)] == []
