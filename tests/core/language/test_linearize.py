"""Linear models of networks with their expressions, against closed forms and runs."""

import sys

import numpy as np
import pytest
from scipy import signal

from shaftnet import ModelError, ShaftNetwork
from support.common import EXAMPLES

SPEED, ANGLE = "parts.rotor.speed", "parts.rotor.angle"
S = 1j * np.array([0.3, 2.0, 7.0])


@pytest.fixture(autouse=True)
def without_python_control(request, monkeypatch):
    if "slow" not in request.keywords:
        monkeypatch.setitem(sys.modules, "control", None)


def rotor(torque, **keys):
    part = {"name": "rotor", "inertia": 2, "torque": torque, **keys.pop("part", {})}
    return ShaftNetwork(parts=[part], inputs={"u": keys.pop("u", 0)}, **keys)


def response(system):
    a, b, c, d = system
    return np.array([(c @ np.linalg.solve(s * np.eye(len(a)) - a, b) + d)[0, 0] for s in S])


@pytest.mark.parametrize(
    ("torque", "transfer"),
    [
        (f"pid(u - {SPEED}, 8, 6, 0, -50, 50)", (8 * S + 6) / (2 * S**2 + 8 * S + 6)),
        (f"lag(u - 3 * {SPEED}, 0.2)", 1 / (2 * S * (1 + 0.2 * S) + 3)),
        (f"integral(u - {SPEED}) - {SPEED}", 1 / (2 * S**2 + S + 1)),
        (f"u - 50 * sin({ANGLE}) - 4 * tanh({SPEED})", S / (2 * S**2 + 4 * S + 50)),
        (f"rate(u - {SPEED}, 10)", 1 / (2 * S + 1)),
        ("u - 0.5 * parts.rotor.acceleration", 1 / (2.5 * S)),
        (f"u - (5 if {SPEED} > 1 else 3) * {SPEED} + 0 * noise(1)", 1 / (2 * S + 3)),
    ],
)
def test_feedback_matches_its_transfer_function(torque, transfer):
    system = rotor(torque).linearize("inputs.u", SPEED)
    np.testing.assert_allclose(response(system), transfer, rtol=1e-9)


def test_states_are_named_and_hold_no_spare_angle():
    net = rotor("lag(demand, 0.1)", signals={"demand": f"pid(u - {SPEED}, 8, 6, 0)"})
    system = net.linearize(["inputs.u", "rotor.torque"], [SPEED, "signals.*"])
    assert system.states == (SPEED, "signals.demand.pid", "rotor.torque.lag")
    assert system.inputs == ("inputs.u", "rotor.torque")
    assert system.outputs == (SPEED, "signals.demand")
    np.testing.assert_allclose(system.B, [[0, 0.5], [6, 0], [80, 0]])
    np.testing.assert_allclose(system.C, [[1, 0, 0], [-8, 1, 0]])


@pytest.mark.parametrize(
    ("torque", "transfer", "words"),
    [
        (f"u - delay({SPEED}, 0.2)", 1 / (2 * S + np.exp(-0.2 * S)), "delay.*Padé.*order 4"),
        (f"u - previous({SPEED})", 1 / (2 * S + np.exp(-1e-3 * S)), "previous.*Padé"),
        (f"u - derivative({SPEED})", 1 / (2 * S + S / (1 + 5e-4 * S)), "lag of 0.0005 s"),
        (f"pid(u - {SPEED}, 0, 0, 1)", 1 / (2 * (1 + 5e-4 * S) + 1), "pid.*lag of 0.0005 s"),
    ],
)
def test_approximations_are_stated(torque, transfer, words):
    with pytest.warns(RuntimeWarning, match=f"rotor.torque: .*{words}"):
        system = rotor(torque, period=1e-3).linearize("inputs.u", SPEED)
    np.testing.assert_allclose(response(system), transfer, rtol=1e-5)


@pytest.mark.parametrize(
    "torque",
    [
        f"pid(u - {SPEED}, 0.1, 50, 0, -2, 2)",
        f"integral(u - {SPEED}, -2, 2)",
        f"rate(u * time - {SPEED}, 1)",
    ],
)
def test_a_saturated_loop_is_open(torque):
    net = rotor(torque, u=10, maxStep=0.01)
    net.step(0.5)
    with pytest.warns(RuntimeWarning) as caught:
        system = net.linearize("inputs.u", SPEED)
    assert not system.A.any()
    assert not system.B.any()
    assert "at its limit" in str(caught[0].message)
    assert "inputs.u: a small change of it has no effect" in str(caught[1].message)


def test_coarse_sampling_is_warned_of():
    with pytest.warns(RuntimeWarning, match=r"rotor.torque: .* sampling at 0.1 s"):
        rotor(f"u - 20 * {SPEED}", period=0.1).linearize("inputs.u", SPEED)
    rotor(f"u - 20 * {SPEED}", period=0.001).linearize("inputs.u", SPEED)


def test_modes_and_state_space_warn_of_feedback_alone():
    for torque in (f"-50 * {ANGLE}", f"-integral({SPEED})"):
        with pytest.warns(RuntimeWarning, match=r"modes\(\) holds rotor.torque.*linearize"):
            rotor(torque).modes()
        with pytest.warns(RuntimeWarning, match=r"state_space\(\) holds rotor.torque"):
            rotor(torque).state_space("rotor.torque", SPEED)
    rotor("lag(u, 1) + sin(time)", signals={"seen": SPEED}).modes()


def test_faults_name_their_cause():
    with pytest.raises(ModelError, match=r"inputs.u"):
        rotor("u").linearize("inputs.v", SPEED)
    with pytest.raises(ModelError, match="initialSpeed"):
        rotor("u").linearize("rotor.initialSpeed", SPEED)
    with pytest.raises(ModelError, match=r"sqrt\(u\).*slope is not finite"):
        rotor("sqrt(u)").linearize("inputs.u", SPEED)


def driveline():
    return ShaftNetwork(
        method="precise",
        tolerance=1e-9,
        maxStep=2e-4,
        parameters={"grip": 40},
        tables={"mu": {"x": [0, 400], "values": [1, 0.6]}},
        parts=[
            {
                "name": "engine",
                "inertia": 0.5,
                "curve": [[0, 200], [6000, 0]],
                "throttle": 0.3,
                "initialSpeed": 200,
            },
            {"name": "input", "inertia": 0.2, "initialSpeed": 60, "friction": 2},
            {"name": "axle", "inertia": 0.5, "damping": 0.5},
            {"name": "load", "inertia": 3, "initialSpeed": 20, "drag": 0.2, "brake": 5},
            {"name": "dyno", "inertia": 1, "drivenSpeed": 10},
        ],
        links=[
            {
                "name": "clutch",
                "kind": "clutch",
                "a": "engine",
                "b": "input",
                "engage": 0.9,
                "capacity": "grip * mu(links.clutch.slip)",
            },
            {
                "name": "gear",
                "kind": "gear",
                "a": "input",
                "b": "axle",
                "ratio": 3,
                "efficiency": 0.9,
            },
            {
                "name": "shaft",
                "kind": "spring",
                "a": "axle",
                "b": "load",
                "stiffness": 400,
                "damping": 8,
            },
            {
                "name": "fan",
                "kind": "spring",
                "a": "load",
                "b": "dyno",
                "stiffness": 1e-9,
                "damping": 1,
            },
        ],
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("engine.throttle", 0.3),
        ("clutch.engage", 0.9),
        ("parameters.grip", 40),
        ("gear.ratio", 3),
        ("gear.efficiency", 0.9),
        ("shaft.stiffness", 400),
        ("load.brake", 5),
        ("load.drag", 0.2),
        ("dyno.drivenSpeed", 10),
    ],
)
@pytest.mark.filterwarnings("ignore:gear. .* imposes through a lag")
def test_any_live_field_moves_the_model_as_it_moves_a_run(name, value):
    # Downwards, since the jolt of a higher ratio would reverse the torque in the lossy gear.
    net, change = driveline(), -1e-4 * value
    net.step(3.0)
    outputs = ["parts.engine.speed", "parts.axle.speed", "links.shaft.torque", "links.clutch.power"]
    base, moved = (net.simulate(0.2, 0.02, {name: value + by}) for by in (0, change))
    _, linear = signal.step(tuple(net.linearize(name, outputs)), T=np.arange(11) * 0.02)
    for output, column in zip(outputs, linear.T, strict=True):
        run = (moved[output] - base[output]).values / change
        if "speed" not in output:
            # A run gives the mean over each step.
            column, run = (column[1:] + column[:-1]) / 2, run[1:]
        np.testing.assert_allclose(column[1:], run[1:], atol=0.03 * abs(run).max() + 1e-6)


def test_rigid_torques_agree_with_state_space():
    net = driveline()
    net = ShaftNetwork(
        net.parts[2:],
        [*net.links[2:3], {"name": "tie", "kind": "gear", "a": "load", "b": "dyno", "ratio": 2}],
    )
    net.step(0.1)
    for output in ("links.tie.torque", "parts.axle.acceleration"):
        ours, held = net.linearize("axle.torque", output), net.state_space("axle.torque", output)
        np.testing.assert_allclose(response(ours), response(held), rtol=1e-9)
    # With a ratio of 2, the dynamometer holds twice the torque that the gear takes.
    source, tie = (
        response(net.linearize("axle.torque", n)) for n in ("parts.dyno.torque", "links.tie.torque")
    )
    np.testing.assert_allclose(source, -2 * tie)


def test_a_temperature_is_a_state():
    # C T' = brake v - cooling T,  J v' = u - brake,  with a brake of 3 that fades by 0.01 a degree.
    brake = "3 - 0.01 * (parts.rotor.temperature - 293.15)"
    hot = {"initialSpeed": 50, "heatCapacity": 100, "cooling": 4, "brake": brake}
    system = rotor("u", part=hot).linearize("inputs.u", SPEED)
    assert system.states == ("parts.rotor.temperature", SPEED)
    np.testing.assert_allclose(system.A, [[-4.5 / 100, 3 / 100], [0.01 / 2, 0]], rtol=1e-6)


def test_heat_and_friction_at_rest_are_warned_of():
    with pytest.warns(RuntimeWarning, match=r"parts.rotor.loss: .* holds the heat"):
        rotor("u").linearize("inputs.u", [SPEED, "parts.rotor.loss"])
    with pytest.warns(RuntimeWarning, match="rotor: at rest, its friction is left out"):
        rotor("u", part={"friction": 1}).linearize("inputs.u", SPEED)


@pytest.mark.slow
def test_python_control_takes_it_as_it_is():
    control = pytest.importorskip("control")
    system = rotor(f"pid(u - {SPEED}, 8, 6, 0)").linearize("inputs.u", SPEED)
    assert system.inputs == ("inputs.u",)
    assert system.input_labels == ["inputs_u"]
    np.testing.assert_allclose(np.sort(control.poles(system)), [-3, -1])
    assert control.dcgain(control.ss(system)) == pytest.approx(1)
    assert control.feedback(system, 1).dcgain() == pytest.approx(0.5)
    assert control.step_response(system, 20).outputs[-1] == pytest.approx(1)
    assert control.tf(2 * system["parts_rotor_speed", "inputs_u"])(0) == pytest.approx(2)
    assert control.lqr(system, np.eye(2), 1)[0].shape == (1, 2)
    assert control.c2d(system, 0.1).dt == 0.1
    control.bode_plot(system)


def test_a_motor_brings_its_lag():
    motor = {"name": "m", "part": "rotor", "maxTorque": 50, "lag": 0.2, "demand": f"u - {SPEED}"}
    system = rotor(0, motors=[motor]).linearize("inputs.u", SPEED)
    assert system.states == ("motors.m.demand", SPEED)
    np.testing.assert_allclose(response(system), 50 / (2 * S * (1 + 0.2 * S) + 50), rtol=1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["automatic", "dual-clutch", "electric-axle", "straight-line"])
def test_every_field_and_variable_of_an_example_is_taken(name):
    net = ShaftNetwork.load(EXAMPLES / f"{name}.toml")
    net.step(0.5)
    assert all(np.isfinite(matrix).all() for matrix in net.linearize("*", "*"))
