"""Getting, setting and serialising an instance's state."""

import ctypes
import json
import sys

import pytest

from shaftnet import ShaftNetwork
from support.fmus import HERE, rig, run, wheel


def mid_run(instance):
    instance["motor.throttle"] = 0.6
    instance.start(5).step(count=40)
    assert instance["links.clutch.slipping"]
    assert instance["links.coil.windup"] > 0.1
    instance["left.brake"] = 9  # set, and not yet in effect
    return instance


def test_rollback_continues_to_the_bit(new):
    instance = mid_run(new(rig))
    state, time, at_save = instance.fmu.getFMUstate(), instance.time, instance.values()
    expected = instance.step(count=90).values()
    for ratio in (-2, 0):
        instance["gear.ratio"], instance["diff.locked"], instance["maxStep"] = ratio, True, 0.01
        assert instance.step(0.3).values() != expected
        instance.fmu.setFMUstate(state)
        instance.time = time
        assert instance.values() == at_save
        assert instance.step(count=90).values() == expected
    instance.fmu.freeFMUstate(state)


def test_restoring_before_every_step_changes_nothing(new):
    """Whatever the kernel carries from tick to tick is in the state."""
    steady, restored = mid_run(new(rig)), mid_run(new(rig))
    for n in range(150):
        for instance in (steady, restored):
            instance["right.brake"] = 200 * (n // 30 % 2)
        restored.restore(restored.save())
        assert restored.step().save() == steady.step().save()


@pytest.mark.slow
def test_state_continues_in_another_process(new, unpacked, runtime, tmp_path):
    instance = mid_run(new(rig))
    (tmp_path / "state").write_bytes(instance.save())
    script = (
        "import json, pathlib, sys, support.fmus\n"
        "instance = support.fmus.Instance(sys.argv[1])\n"
        "instance.restore(pathlib.Path(sys.argv[2]).read_bytes())\n"
        "instance.time = float(sys.argv[3])\n"
        "print(json.dumps(instance.step(count=90).values()))\n"
        "instance.fmu.freeInstance()\n"
    )
    arguments = (unpacked(rig, runtime), tmp_path / "state", repr(instance.time))
    printed = run(sys.executable, "-c", script, *arguments, cwd=HERE.parent)
    assert json.loads(printed) == instance.step(count=90).values()


def test_state_from_before_initialization_reopens_it(new):
    instance = new(wheel)
    instance["wheel.inertia"] = 4
    saved = instance.save()
    instance.start().step()
    instance.restore(saved)
    instance["wheel.initialSpeed"] = 3
    assert instance.start()["energy.kinetic"] == 4 * 3**2 / 2


def retuned_rig():
    """Its state has the same length as the rig's."""
    return ShaftNetwork(rig().parts, rig().links, name="rig", max_step=0.01)


def test_another_models_state_is_refused(new):
    instance = mid_run(new(rig))
    for other in (wheel, retuned_rig):
        saved = new(other).start().save()
        assert "not from this FMU" in instance.refusal(lambda s=saved: instance.restore(s))


def test_truncated_or_damaged_state_is_refused(new):
    instance = mid_run(new(rig))
    saved = instance.save()
    for wrong in (b"", saved[:4], saved[:50], saved[:-1], saved + b"\0"):
        assert "all of it" in instance.refusal(lambda s=wrong: instance.restore(s))
    for position in (41, 50, 66, len(saved) // 2, len(saved) - 1):
        wrong = bytearray(saved)
        wrong[position] ^= 1
        assert "damaged" in instance.refusal(lambda s=bytes(wrong): instance.restore(s))


def test_native_reuses_a_state_and_nulls_a_freed_one(unpacked, open_fmu):
    instance = open_fmu(unpacked(rig)).start()
    fmu = instance.fmu
    state = fmu.getFMUstate()
    address = state.value
    instance.step()
    fmu.fmi2GetFMUstate(fmu.component, ctypes.byref(state))
    assert state.value == address
    assert fmu.serializeFMUstate(state) == instance.save()
    fmu.freeFMUstate(state)
    assert state.value is None


def test_python_refuses_a_state_that_other_code_saved(unpacked, open_fmu, monkeypatch):
    saved = open_fmu(unpacked(rig, "python")).start().save()
    monkeypatch.setattr("shaftnet.fmus._python_runtime.slave._code_checksum", lambda: 1)
    instance = open_fmu(unpacked(rig, "python")).start()
    assert "another version" in instance.refusal(lambda: instance.restore(saved))
