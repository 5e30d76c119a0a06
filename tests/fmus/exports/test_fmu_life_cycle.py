"""Call order, parameters, time, and what a refused call does."""

import math
import random
from concurrent.futures import ThreadPoolExecutor

import fmpy
import numpy as np
import pytest
from fmpy import fmi2

from shaftnet import ShaftNetwork
from support.fmus import STEP, car, oddly_named, rig, wheel

SPEED = "parts.wheel.speed"
MODES = ("instantiated", "initializing", "stepping", "terminated")
ALLOWED_IN = {
    "setupExperiment": "instantiated",
    "enterInitializationMode": "instantiated",
    "exitInitializationMode": "initializing",
    "doStep": "stepping",
    "terminate": "stepping",
}


def exactly(value):
    return pytest.approx(value, rel=1e-12, abs=1e-12)


def bring_to(instance, mode):
    fmu = instance.fmu
    fmu.setupExperiment()
    calls = (fmu.enterInitializationMode, fmu.exitInitializationMode, fmu.terminate)
    for call in calls[: MODES.index(mode)]:
        call()
    return instance


@pytest.mark.parametrize("mode", MODES)
def test_calls_out_of_order_are_refused(new, mode):
    instance = bring_to(new(wheel), mode)
    for name in (name for name, allowed in ALLOWED_IN.items() if allowed != mode):
        call = getattr(instance.fmu, name)
        arguments = (0, STEP) if name == "doStep" else ()
        message = instance.refusal(lambda call=call, arguments=arguments: call(*arguments))
        assert message.startswith(f"fmi2{name[0].upper()}{name[1:]} was called")


@pytest.mark.parametrize(
    ("mode", "name", "value", "hint"),
    [
        ("stepping", "wheel.torque", math.nan, "finite"),
        ("stepping", "wheel.torque", -math.inf, "finite"),
        ("stepping", "wheel.inertia", -1, "0 or more"),
        ("instantiated", "maxStep", 0, "more than 0"),
        ("initializing", SPEED, 1, "output"),
        ("stepping", "wheel.initialSpeed", 1, "before fmi2ExitInitializationMode"),
        ("terminated", "wheel.torque", 1, "fmi2Reset"),
    ],
)
def test_bad_value_is_named_and_no_value_of_its_call_is_set(new, mode, name, value, hint):
    instance = bring_to(new(wheel), mode)
    names = [name] if mode == "terminated" else ["wheel.damping", name]
    references = [instance.variables[name].valueReference for name in names]
    message = instance.refusal(lambda: instance.fmu.setReal(references, [3, value][-len(names) :]))
    assert message.startswith(f"{name} = ")
    assert hint in message


def test_wrong_references_and_types_are_refused(new):
    instance = new(wheel).start()
    fmu, settled = instance.fmu, instance.variables["settled"].valueReference
    for reference in (len(instance.variables), 2**32 - 1):
        assert f"reference {reference};" in instance.refusal(lambda r=reference: fmu.getReal([r]))
    assert "settled is no Real" in instance.refusal(lambda: fmu.getReal([settled]))
    assert "is no Boolean" in instance.refusal(lambda: fmu.setBoolean([0], [True]))
    assert "is no Integer" in instance.refusal(lambda: fmu.setInteger([0], [1]))
    assert "is no String" in instance.refusal(lambda: fmu.setString([0], ["a"]))


@pytest.mark.parametrize(
    ("naming", "name", "logged"),
    [
        ("flat", "100%s%n.friction", "100%s%n.friction"),
        ("flat", "#r1#.friction", "##r1##.friction"),
        ("flat", "車輪.friction", "車輪.friction"),
        ("structured", "x2nd.friction", "x2nd.friction"),
    ],
)
def test_messages_carry_any_name(unpacked, open_fmu, runtime, naming, name, logged):
    instance = open_fmu(unpacked(oddly_named, runtime, naming)).start()
    message = instance.refusal(lambda: instance.__setitem__(name, -2))
    assert message == f"{logged} = -2: give 0 or more"


def test_zero_on_an_inertia_input_points_to_an_unconnected_port(new):
    instance = new(rig).start()
    message = instance.refusal(lambda: instance.__setitem__("hub.inertia", 0))
    assert message.startswith("hub.inertia = 0")
    assert "unconnected port" in message
    assert "inputs list" in message
    instance["fan.inertia"] = 0  # none was authored
    assert instance.step()["settled"]


def test_zero_inertia_parameter_is_a_light_shaft(new):
    instance = new(wheel)
    instance["wheel.inertia"], instance["wheel.torque"] = 0, 1
    assert instance.start().step(0.01)[SPEED] == exactly(0.01 / 0.001)


def test_curve_may_pass_through_disorder_but_not_step_in_it(new):
    instance = new(rig).start().step()
    instance["motor.curve[1].rpm"] = 7000
    assert instance.refusal(instance.step).startswith("motor.curve[2].rpm = 6000")
    instance["motor.curve[2].rpm"], instance["motor.throttle"] = 8000, 1
    assert instance.step()["parts.motor.torque"] == exactly(50)


def test_step_that_overflows_is_undone(new):
    instance = new(wheel).start()
    instance["wheel.torque"] = 1e300
    assert "extreme" in instance.refusal(lambda: instance.step(1))
    instance["wheel.torque"] = 4
    assert instance.step(1)[SPEED] == exactly(2)


def test_outputs_follow_parameters_during_initialization_but_not_inputs(new):
    instance = bring_to(new(wheel), "initializing")
    assert instance["energy.kinetic"] == 0
    instance["wheel.initialSpeed"], instance["wheel.brake"] = 3, 1
    assert instance[SPEED] == 3
    instance["wheel.inertia"] = 4
    assert instance["energy.kinetic"] == exactly(4 * 3**2 / 2)
    assert instance["parts.wheel.brake"] == 0
    instance.fmu.exitInitializationMode()
    assert instance.step(1)[SPEED] == exactly(3 - 1 / 4)


def test_tunable_parameter_acts_from_the_next_step(new):
    instance = new(wheel)
    instance["wheel.torque"] = 4
    instance.start().step(1)
    before = {name: instance[name] for name in instance.outputs}
    instance["wheel.inertia"], instance["wheel.brake"] = 8, 2
    assert {name: instance[name] for name in instance.outputs} == before
    assert instance.step(1)[SPEED] == exactly(4 / 2 + (4 - 2) / 8)


def test_reset_gives_a_fresh_instance(new):
    used, fresh = new(rig), new(rig)
    used["motor.initialSpeed"], used["coil.stiffness"], used["maxStep"] = 10, 5, 0.001
    used.start(3, stop=4).step(count=30)
    used["diff.locked"] = True
    used.fmu.terminate()
    used.fmu.reset()
    assert used.save() == fresh.save()
    assert used.start().step(0.5, 10).values() == fresh.start().step(0.5, 10).values()


@pytest.mark.parametrize("start", [0, -7.3, 1e6])
def test_any_start_time_and_any_steps(new, start):
    instance = new(wheel).start(start)
    instance["wheel.torque"] = 4
    steps = [10 ** random.Random(n).uniform(-6, 0.5) for n in range(40)]
    for step in steps:
        instance.step(step).step(0)
    assert instance[SPEED] == exactly(2 * math.fsum(steps))
    assert instance.fmu.getRealStatus(fmi2.fmi2LastSuccessfulTime) == instance.time


def test_jitter_in_a_step_of_max_step_adds_no_tick(new):
    """One implicit tick of drag divides the speed by 1 + damping step / inertia."""
    instance = new(wheel)
    instance["wheel.initialSpeed"], instance["wheel.damping"] = 1, 1
    instance.start()
    for n in range(300):
        instance.fmu.doStep(n / 30, (n + 1) / 30 - n / 30)
    assert instance[SPEED] == exactly((1 + 1 / 60) ** -300)


def test_clock_rounded_to_nanoseconds_is_followed(new):
    instance = new(wheel).start()
    instance["wheel.torque"] = 4
    for n in range(600):
        instance.fmu.doStep(round(n * STEP, 9), STEP)
    assert instance[SPEED] == exactly(20)


def test_stop_time_allows_for_rounding_and_no_more(new):
    instance = new(wheel).start(stop=10).step(count=600)
    assert instance.time > 10
    assert "past stopTime = 10" in instance.refusal(instance.step)


def test_bad_times_are_refused(new):
    instance = new(wheel)
    fmu = instance.fmu
    assert "startTime" in instance.refusal(lambda: fmu.setupExperiment(startTime=math.nan))
    assert "stopTime" in instance.refusal(lambda: fmu.setupExperiment(startTime=2, stopTime=1))
    instance.start().step()
    for step in (-STEP, math.nan, math.inf):
        assert "communicationStepSize" in instance.refusal(lambda h=step: instance.step(h))
    assert "maxStep" in instance.refusal(lambda: instance.step(1e9))
    for time in (0, 1, math.nan):
        assert "stands at" in instance.refusal(lambda t=time: fmu.doStep(t, STEP))


def test_input_shows_one_step_later_in_fmpy(unpacked, runtime):
    torque = np.array([(0, 0), (1, 0), (1, 5), (2, 5)], [("time", float), ("wheel.torque", float)])
    result = fmpy.simulate_fmu(
        str(unpacked(wheel, runtime)),
        stop_time=2,
        output_interval=0.1,
        input=torque,
        start_values={"wheel.inertia": 1},
    )
    speeds = np.interp([0.9, 1.0, 1.1, 1.2], result["time"], result[SPEED])
    assert speeds == exactly([0, 0, 0.5, 1])


def test_instances_on_threads_match_their_solo_runs(new):
    def drive(instance, throttle):
        instance["engine.throttle"] = throttle
        # Many ticks in each call, during which other threads run.
        instance["maxStep"] = 1e-4
        return instance.start().step(0.1, 20).values()

    throttles = [n / 8 for n in range(1, 9)]
    solo = [drive(new(car), throttle) for throttle in throttles]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(drive, [new(car) for _ in throttles], throttles)) == solo
    assert len({values["parts.engine.speed"] for values in solo}) == 8


def jammed():
    parts = [{"name": "a", "drivenSpeed": 1}, {"name": "b", "drivenSpeed": 2}]
    return ShaftNetwork(parts, [{"name": "shaft", "kind": "shaft", "a": "a", "b": "b"}])


def test_unsettled_steps_succeed_and_warn_once_if_asked(new):
    quiet, asked = (new(jammed, logging_on=False) for _ in range(2))
    asked.fmu.setDebugLogging(True, ["logStatusWarning"])
    assert quiet.start().step(count=3).log == []
    [(status, category, message)] = asked.start().step(count=3).log
    assert (status, category) == (fmi2.fmi2Warning, "logStatusWarning")
    assert "not settled" in message
    assert not asked["settled"]


def test_binary_is_of_the_version_and_types_that_hosts_expect(new):
    fmu = new(wheel).fmu
    assert (fmu.getVersion(), fmu.getTypesPlatform()) == ("2.0", "default")


def test_native_logs_errors_while_logging_is_off(unpacked, open_fmu):
    instance = open_fmu(unpacked(wheel), logging_on=False)
    assert "wheel.inertia" in instance.refusal(lambda: instance.__setitem__("wheel.inertia", -1))
    assert "not offered" in instance.refusal(instance.fmu.cancelStep)
    assert "no log category" in instance.refusal(lambda: instance.fmu.setDebugLogging(True, ["a"]))


@pytest.mark.parametrize("guid", ["", "{00000000-0000-0000-0000-000000000000}"])
def test_native_refuses_another_guid(unpacked, open_fmu, guid):
    with pytest.raises(RuntimeError, match="the GUID given is"):
        open_fmu(unpacked(wheel), guid=guid)


def twin():
    return wheel(inertia=5)


@pytest.mark.parametrize("order", [(wheel, twin), (twin, wheel)])
def test_two_models_of_one_name_keep_apart(new, order):
    instances = {build: new(build).start() for build in order}
    for _ in range(10):
        for instance in instances.values():
            instance["wheel.torque"] = 10
            instance.step(0.1)
    assert (instances[wheel][SPEED], instances[twin][SPEED]) == exactly((10 / 2, 10 / 5))
