"""Flanges against a linear host that is integrated exactly."""

import math
import pickle
import random
import re
from dataclasses import dataclass
from functools import cache

import numpy as np
import pytest
from scipy.linalg import expm

from shaftnet import ModelError, Part, ShaftNetwork, SpeedFlange, TorqueFlange
from shaftnet.core._analysis.summary import summarise
from shaftnet.core._network import model_of, tables_of
from shaftnet.core._runtime.variables import NetworkComponent

STEP = 1e-3
TORQUE_IN = {"input": "torque"}
GAINS, DIVERGES = "gains energy", "chatters or diverges"


def speed_in(inertia=1.0, **fields):
    return {"input": "speed", "inertia": inertia, **fields}


@cache
def motion(inertia, slope, stiffness, step):
    return expm(np.array([[0, inertia, 0], [-stiffness, -slope, 1], [0, 0, 0]]) / inertia * step)


@dataclass
class Host:
    """A damper and a spring to the ground, and a torque. With an inertia it gives its speed."""

    inertia: float | None = None
    slope: float = 0.0
    stiffness: float = 0.0
    torque: float = 0.0
    angle: float = 0.0
    speed: float = 0.0
    gives_slope: bool = False

    def outputs(self):
        if self.inertia:
            return {"speed": self.speed}
        torque = self.torque - self.slope * self.speed - self.stiffness * self.angle
        return {"torque": torque, "slope": self.slope * self.gives_slope}

    def step(self, flange, step):
        if not self.inertia:
            self.speed = flange.speed
            self.angle += step * flange.speed
            return
        start = [self.angle, self.speed, self.torque + flange.torque]
        self.angle, self.speed, _ = (
            motion(self.inertia, self.slope, self.stiffness, step) @ start
        ).tolist()


def shaft(flange, **fields):
    return ShaftNetwork([{"name": "shaft", "inertia": 1, "flange": flange, **fields}], maxStep=1)


def couple(network, host, steps, jacobi=True, each_step=None):
    """The flange's state after each step. If not `jacobi`, the network sees the host's new step."""
    states = [network.state().flanges["shaft"]]
    for number, step in enumerate(steps):
        if each_step:
            each_step(number)
        old = host.outputs()
        host.step(states[-1], step)
        network.set("shaft.flange", old if jacobi else host.outputs())
        network.step(step)
        states.append(network.state().flanges["shaft"])
    return states[1:]


def geared(flange, **settings):
    parts = [
        {"name": "motor", "inertia": 0.2, "torque": 10, "damping": 0.01, "initialSpeed": 30},
        {"name": "shaft", "inertia": 1, "friction": 2, "flange": flange},
    ]
    gear = {"name": "gear", "kind": "gear", "a": "motor", "b": "shaft", "ratio": 3}
    return ShaftNetwork(parts, [gear], **settings)


BOTH = pytest.mark.parametrize(
    ("flange", "inertia"), [(TORQUE_IN, None), (speed_in(2), 2)], ids=["torque in", "speed in"]
)
MASTERS = pytest.mark.parametrize("jacobi", [True, False], ids=["jacobi", "ordered"])


@pytest.mark.parametrize("suffix", [".toml", ".json"])
def test_flanges_are_saved_and_loaded_whole(tmp_path, suffix):
    flanges = [TorqueFlange(), SpeedFlange(inertia=1.2, load={"slope": 3, "inertia": 2})]
    network = ShaftNetwork([Part(name=f"p{n}", flange=f) for n, f in enumerate(flanges)])
    network.set("p0.flange", torque=5)
    network.save(path := tmp_path / f"model{suffix}")
    assert [part.flange for part in ShaftNetwork.load(path).parts] == flanges
    network.save(path, current=True)
    assert ShaftNetwork.load(path).parts[0].flange == TorqueFlange(torque=5)


@pytest.mark.parametrize(
    ("flange", "message"),
    [
        ("torque", 'give a table, such as { input = "torque" }'),
        ({}, "`input` is missing; use one of `torque`, `speed`"),
        ({"input": "sped"}, "did you mean `speed`?"),
        ({"input": "speed"}, "flange: `inertia` is missing; add it"),
        (speed_in(0), "flange: inertia = 0: give more than 0"),
        ({"input": "torque", "inertia": 1}, "flange: inertia = 1: unknown field"),
        ({"input": "torque", "slope": -1}, "flange: slope = -1: give 0 or more"),
        (speed_in(load={"stifness": 1}), "flange: load: stifness = 1: unknown field; did you"),
        (speed_in(load=3), "flange: load = 3: give a table"),
    ],
)
def test_a_bad_flange_is_refused_with_its_hint(flange, message):
    with pytest.raises(ModelError, match="part 'shaft'.*" + re.escape(message)):
        shaft(flange)


@pytest.mark.parametrize(
    ("name", "field"), [("shaft", "flange"), ("shaft.flange", "input"), ("shaft.flange", "load")]
)
def test_a_running_flange_keeps_its_structure(name, field):
    with pytest.raises(ModelError, match="structure"):
        shaft(TORQUE_IN).set(name, {field: None})


def test_an_fmu_keeps_a_flanges_input_and_alarm_whatever_its_lists_say():
    def roles(network):
        return {v.name: v.role for v in NetworkComponent(tables_of(network)).variables}

    lists = {"inputs": ["motor.torque"], "outputs": ["settled"]}
    assert roles(geared(speed_in(), fmu=lists))["shaft.flange.speed"] == "input"
    narrowed = roles(geared(TORQUE_IN, fmu=lists))
    assert narrowed["shaft.flange.torque"] == "input"
    assert [n for n, role in narrowed.items() if role == "output"] == [
        "flanges.shaft.alarm",
        "settled",
    ]
    assert "housingTorque" in roles(geared(TORQUE_IN))
    assert "housingTorque" not in roles(geared(None))


@pytest.mark.parametrize("max_step", [1, 0.03])
def test_a_slope_acts_over_one_step_as_an_inertia_of_slope_times_step(max_step):
    network = ShaftNetwork([Part(name="p", inertia=2, flange=TorqueFlange())], maxStep=max_step)
    result = network.simulate(1, 0.1, {"p.flange.torque": 10, "p.flange.slope": 30})
    assert result["flanges.p.speed"].values == pytest.approx(10 / (2 + 3) * result["time"].values)
    assert result["flanges.p.torque"].values[1:] == pytest.approx(-10 * 2 / (2 + 3))


@BOTH
@pytest.mark.parametrize("max_step", [1, STEP / 3])
def test_energy_torque_and_angular_momentum_balance(flange, inertia, max_step):
    network = geared(flange, maxStep=max_step)
    host = Host(inertia, slope=4, stiffness=300, gives_slope=True)
    start = before = network.state()
    for _ in range(100):
        [at_flange] = couple(network, host, [STEP])
        state = network.state()
        part = state.parts["shaft"]
        change = {
            p.name: p.inertia * (state.parts[p.name].speed - before.parts[p.name].speed) / STEP
            for p in network.parts
        }
        assert change["shaft"] == pytest.approx(part.torque + part.brake_torque + part.link_torque)
        assert sum(change.values()) + at_flange.torque == pytest.approx(-state.housing_torque)
        before = state
    energy = state.energy
    assert abs(at_flange.work) > 1
    assert energy.kinetic - start.energy.kinetic == pytest.approx(
        energy.supplied - energy.dissipated - energy.numerical, rel=1e-9
    )


def test_the_housing_takes_what_a_stalled_gearbox_gives_and_nothing_from_a_tyre():
    parts = [
        {"name": "motor", "torque": 10},
        {"name": "shaft", "flange": {"input": "torque", "torque": -30}},
        {"name": "hub", "wheel": "w", "flange": {"input": "torque", "torque": 100}},
    ]
    gear = {"name": "gear", "kind": "gear", "a": "motor", "b": "shaft", "ratio": 3}
    vehicle = {"chassis": {"mass": 100, "grade": 0.1}, "wheels": [{"name": "w", "radius": 0.5}]}
    network = ShaftNetwork(parts, [gear], **vehicle)
    network.step(0.1)
    assert network.state().wheels["w"].force > 100
    assert network.state().housing_torque == pytest.approx(-30)


@MASTERS
@pytest.mark.parametrize("true_inertia", [0.45, 1, 5])
def test_a_speed_flange_accelerates_both_sides_as_one(true_inertia, jacobi):
    host = Host(true_inertia, torque=-20)
    states = couple(shaft(speed_in(), inertia=3, torque=100), host, [STEP] * 600, jacobi)
    acceleration = 80 / (3 + true_inertia)
    assert states[-1].torque == pytest.approx(20 + true_inertia * acceleration, rel=1e-5)
    in_flight = STEP * states[-1].torque
    momentum = 3 * states[-1].speed + true_inertia * host.speed + in_flight
    assert momentum == pytest.approx(80 * 0.6, rel=1e-12)
    assert states[-1].alarm is None


@MASTERS
def test_a_braked_speed_flange_yields_as_check_says_and_does_not_creep(jacobi):
    network, host = shaft(speed_in(2), brake=1000), Host(2, torque=-500)
    [advice] = summarise(model_of(network)).flanges
    states = couple(network, host, [STEP] * 400, jacobi)
    assert host.speed == pytest.approx(0, abs=1e-10)
    assert (states[-1].torque, states[-1].angle, states[-1].alarm) == (pytest.approx(500), 0, None)
    # A host that steps first also falls freely for a step.
    yielding = STEP**2 / advice.holding_stiffness + (0 if jacobi else STEP**2 / host.inertia)
    assert host.angle == pytest.approx(-500 * yielding)


@MASTERS
def test_a_speed_flange_holds_through_wildly_uneven_steps(jacobi):
    draw = random.Random(0)
    steps = [STEP * draw.choice([1, 1, 0.5, 0.1, 1e-4]) for _ in range(800)]
    host = Host(1, torque=-500)
    states = couple(shaft(speed_in(), brake=1000), host, steps, jacobi)
    assert max(abs(state.torque) for state in states) < 2 * 500
    assert (host.speed, states[-1].alarm) == (pytest.approx(0, abs=1e-6), None)


def test_a_first_step_fed_with_zero_does_not_brake_a_spinning_flange():
    network = shaft(speed_in(), initialSpeed=50)
    network.step(STEP)
    states = couple(network, Host(1, speed=50), [STEP] * 5)
    assert [(state.speed, state.torque) for state in states] == [(50, 0)] * 5


@BOTH
def test_a_pickled_network_carries_on_to_the_bit(flange, inertia):
    network, host = geared(flange), Host(inertia, slope=4)
    couple(network, host, [STEP] * 20)
    twin, twin_host = pickle.loads(pickle.dumps((network, host)))
    assert couple(twin, twin_host, [STEP] * 5) == couple(network, host, [STEP] * 5)


@BOTH
def test_the_residual_is_the_gap_to_the_hosts_own_account(flange, inertia):
    network, host = shaft(flange, torque=50), Host(inertia, slope=0 if inertia else 4)
    states = couple(network, host, [STEP] * 200)
    if inertia:
        # The network has heard of all but the host's last step.
        taken = inertia * (host.speed - states[-2].torque * STEP / inertia) ** 2 / 2
    else:
        taken = sum(4 * state.speed**2 * STEP for state in states[:-2])
    assert states[-1].energy_residual == pytest.approx(states[-2].work - taken)
    assert 0 < abs(states[-1].energy_residual) < 0.05 * taken


LIMITS = {
    "damper": ("torque in", TORQUE_IN, Host(slope=500)),
    "spring": ("torque in", TORQUE_IN, Host(slope=100, stiffness=36000)),
    "tyre": ("torque and slope in", TORQUE_IN, Host(None, 360, 36000, gives_slope=True)),
    "ringing wheel": ("speed in", speed_in(), Host(1, slope=10, stiffness=36000)),
}


@pytest.mark.parametrize("case", LIMITS)
def test_check_finds_the_step_at_which_real_runs_turn_unstable(case):
    wiring, flange, host = LIMITS[case]
    flange = flange | {"load": {"slope": host.slope, "stiffness": host.stiffness}}
    [advice] = summarise(model_of(shaft(flange))).flanges
    assert advice.suitable_input == flange["input"]

    def run(share):
        """The growth of the torque, and the alarm, where they are worst: free or held."""
        outcomes = []
        for brake in (0, 1e30) if host.inertia else (0,):
            network = shaft(flange, initialSpeed=1, brake=brake)
            steps = [share * advice.largest_steps[wiring]] * 600
            states = couple(network, Host(**vars(host) | {"speed": 1}), steps)
            torques = np.abs([state.torque for state in states])
            outcomes.append((torques[-100:].max() / torques[100:200].max(), states[-1].alarm))
        return max(outcomes, key=lambda outcome: outcome[0])

    (decay, _), (growth, alarm) = run(0.97), run(1.03)
    assert decay < 1 < growth
    assert alarm
    assert run(0.5)[1] is None


def test_check_has_the_closed_form_limit_of_a_damper_behind_a_differential():
    flange = {"input": "torque", "load": {"slope": 600}}
    parts = [{"name": "pinion", "inertia": 1}]
    parts += [{"name": side, "inertia": 1.2, "flange": flange} for side in "ab"]
    diff = {"name": "d", "kind": "differential", "input": "pinion", "a": "a", "b": "b", "ratio": 4}
    for advice in summarise(model_of(ShaftNetwork(parts, [diff]))).flanges:
        # The sides can turn against each other, and then the pinion is no help.
        assert advice.network_inertia == pytest.approx(1.2)
        limits = {"torque in": pytest.approx(1.2 / 600), "torque and slope in": math.inf}
        assert advice.largest_steps == limits
    [advice] = summarise(model_of(geared(TORQUE_IN))).flanges
    assert advice.network_inertia == pytest.approx(1 + 0.2 * 3**2)


@pytest.mark.parametrize(
    ("flange", "message"),
    [
        ({"input": "torque", "load": {"inertia": 2}}, 'use input = "speed"'),
        ({"input": "torque", "load": {"stiffness": 2}}, "shortest step is unstable; damp"),
        (speed_in(3, load={"inertia": 1}), "shortest step is unstable; state the host's"),
    ],
)
def test_check_warns_of_a_flange_that_cannot_work(flange, message):
    [warning] = summarise(model_of(shaft(flange))).warnings
    assert message in warning


@pytest.mark.parametrize(
    ("flange", "host", "fields", "alarm"),
    [
        (TORQUE_IN, Host(stiffness=4000, angle=0.1), {}, GAINS),
        (TORQUE_IN, Host(slope=5000), {"torque": 1}, DIVERGES),
        (speed_in(), Host(0.3, torque=1), {"brake": 1e30}, DIVERGES),
        # The brake slips, which keeps the chatter from growing.
        (speed_in(), Host(0.3, torque=1), {"brake": 50, "inertia": 20}, DIVERGES),
    ],
)
def test_an_unstable_coupling_raises_its_alarm(flange, host, fields, alarm):
    count = 80 if host.slope else 500
    assert couple(shaft(flange, **fields), host, [STEP] * count)[-1].alarm == alarm


def test_a_torque_that_alternates_without_growing_raises_the_alarm():
    # At step = 2 inertia / slope, each step exactly reverses the speed's error.
    network = shaft(TORQUE_IN, torque=1)
    for _ in range(200):
        network.set("shaft.flange", torque=-2 / STEP * network.state().flanges["shaft"].speed)
        network.step(STEP)
    assert network.state().flanges["shaft"].alarm == DIVERGES


@BOTH
@MASTERS
@pytest.mark.parametrize("stiffness", [0, 20000])
def test_rough_use_of_a_sound_coupling_raises_no_alarm(flange, inertia, jacobi, stiffness):
    draw = random.Random(1)
    network = geared(flange)
    host = Host(inertia, slope=200 if stiffness else 1, stiffness=stiffness)

    def abuse(number):
        if number % 60 == 0:
            network.set("motor", torque=draw.choice([0, 0, 1, -100, 300]))
            network.set("gear", ratio=draw.choice([0, 1, 3, -8]))
            network.set("shaft", brake=draw.choice([0, 0, 100, 1e5]))
            host.torque = draw.choice([0, 0, 0.01, -400])

    assert couple(network, host, [STEP] * 1500, jacobi, abuse)[-1].alarm is None


def test_a_host_that_steps_half_as_often_raises_the_alarm():
    network, host = shaft(speed_in(), brake=1e30), Host(1, torque=-100)
    for _ in range(200):
        network.set("shaft.flange", host.outputs())
        host.step(network.state().flanges["shaft"], 2 * STEP)
        network.step(STEP)
        network.step(STEP)
    assert network.state().flanges["shaft"].alarm == DIVERGES
