"""Scenes that their caller steps, and input functions that react to the run."""

import warnings

import pytest

from shaftnet import ModelError, SimulationError
from shaftnet.fmus import FmuError, Scene
from support.common import EXAMPLES, MASTERS, last
from support.scenes import FLYWHEEL, block

# The joint holds 9.81 N, and breaks once it is pulled with more than 20.
HOOK = {
    "bodies": [{"name": "ball", "mass": 1, "inertia": [1, 1, 1], "position": [0, 0, 50]}],
    "joints": [{"name": "hook", "kind": "fixed", "body": "ball", "breakForce": 20}],
}
PULL = {"ball.forceZ": ([0.5, 0.5], [0, -20])}


@pytest.mark.parametrize("master", MASTERS)
def test_stepping_gives_the_bits_of_simulate(master):
    scene = Scene.load(EXAMPLES / "rear-drive.toml")
    run = scene.start(step=1 / 64, master=master)
    first = run.state()
    run.set("engine", throttle=1)
    run.set("rl", {"brake_torque": "0.02 kN.m"})
    for _ in range(4):
        run.step(0.25)
    inputs = {"engine.throttle": 1, "rl.brakeTorque": 20}
    result, state = scene.simulate(1, 1 / 64, inputs, master=master), run.state()
    assert state.bodies["car"].speed == last(result, "bodies.car.speed") > 1
    assert state.wheels["rl"].slip_speed == state["wheels.rl.slipSpeed"]
    assert state.energy.kinetic == last(result, "energy.kinetic")
    assert (state.time, state.settled) == (1, True)
    assert (first.time, first.bodies["car"].speed) == (0, 0)


def test_a_state_has_signals_components_and_hints(tmp_path):
    scene = Scene(
        parts=FLYWHEEL, signals={"two": "1 + 1"}, components=[block(tmp_path, "clock", "Clock")]
    )
    run = scene.start(0.1)
    run.step(0.25)
    state = run.state()
    assert (state.signals["two"], state.components["clock"].steps) == (2, 3)
    with pytest.raises(AttributeError, match="did you mean `speed`"):
        _ = state.parts["wheel"].sped


def test_a_refused_set_changes_nothing():
    run = Scene(parts=[{"name": "wheel", "inertia": 1, "initialSpeed": 0}]).start()
    for fields, message in [
        ({"friction": -1}, "give 0 or more"),
        ({"brak": 1}, "did you mean `wheel.brake`"),
        ({"initial_speed": 1}, "only at the start"),
    ]:
        with pytest.raises(ModelError, match=message):
            run.set("wheel", torque=5, **fields)
    with pytest.raises(ModelError, match="give more than 0"):
        run.step(0)
    run.step(1)
    assert run.state().parts["wheel"].speed == 0


def test_a_run_lists_its_events_so_far():
    run = Scene(**HOOK).start()
    run.step(0.5)
    assert run.events == ()
    run.set("ball", force_z=-20)
    run.step(0.5)
    [event] = run.events
    assert (event.source, event.kind) == ("hook", "break")
    assert event.time == pytest.approx(0.5, abs=0.02)


def test_a_failure_names_its_member_and_ends_the_run(tmp_path):
    run = Scene(components=[block(tmp_path, "fuse", "Fuse", blowsAt=0.5)]).start(0.1)
    run.step(0.3)
    with pytest.raises(FmuError, match=r"fuse failed at t = 0.5 s"):
        run.step(0.5)
    assert run.state().time == pytest.approx(0.3)
    with pytest.raises(SimulationError, match="start another"):
        run.step(0.1)


def test_an_alarm_warns_once():
    run = Scene(parts=[{"name": "w", "inertia": 1, "friction": "0.1 - time"}]).start()
    with pytest.warns(RuntimeWarning, match="left its range"):
        run.step(0.5)
    with warnings.catch_warnings(action="error"):
        run.step(0.5)


@pytest.mark.parametrize(("steps", "count"), [({}, 10), ({"network": 0.025}, 40)])
def test_an_input_function_sees_the_state_at_each_step_of_its_member(steps, count):
    # Each step of length h closes the share h of the gap to 1 rad/s.
    inputs = {"wheel.torque": lambda time, state: 1 - state.parts["wheel"].speed}
    result = Scene(parts=FLYWHEEL, steps=steps).simulate(1, 0.1, inputs)
    assert last(result, "parts.wheel.speed") == pytest.approx(1 - (1 - 1 / count) ** count)
    assert result["wheel.torque"].values == pytest.approx(1 - result["parts.wheel.speed"].values)


def test_input_functions_hear_of_events_as_they_come():
    scene, heard = Scene(**HOOK), []
    by_state = scene.simulate(1, 0.1, PULL | {"ball.forceX": lambda _, state: len(state.events)})
    by_callback = scene.simulate(
        1, 0.1, PULL | {"ball.forceX": lambda _: len(heard)}, on_event=heard.append
    )
    assert by_state["ball.forceX"].values.tolist() == [0] * 6 + [1] * 5
    assert by_callback.identical(by_state)
    assert last(by_state, "bodies.ball.x") == pytest.approx(0.4**2 / 2, rel=0.05)


def test_an_input_functions_fault_reaches_the_caller():
    scene = Scene(parts=FLYWHEEL)
    with pytest.raises(ModelError, match=r"'wheel.friction' is -1 at t = 0.5 s: give 0 or more"):
        scene.simulate(1, 0.1, {"wheel.friction": lambda time, _: -1 if time >= 0.5 else 0})
    with pytest.raises(ZeroDivisionError):
        scene.simulate(1, 0.1, {"wheel.torque": lambda time, _: 1 / (time - 0.5)})
