"""Dymola's reference results, and that the driveline's cases miss when the model is wrong."""

from dataclasses import replace

import pytest

from shaftnet import ModelError
from shaftnet.validation._cases.catalogue import FAMILIES
from shaftnet.validation._cases.driveline import dymola
from shaftnet.validation._harness.case import Subsystem
from shaftnet.validation._harness.rigs import IN_PYTHON
from shaftnet.validation._harness.runner import run_case
from shaftnet.validation._harness.selection import select
from support.common import DATA, needs_data

SUBSYSTEMS = (Subsystem.DRIVELINE, Subsystem.PRECISE, Subsystem.CONTROL)
OURS = [f for f in FAMILIES if f.subsystem in SUBSYSTEMS]


def misses(case, **wrong):
    """`wrong` gives, by a part's or link's name, fields to change."""
    changed = {
        key: [each | wrong.get(each["name"], {}) for each in getattr(case, key)]
        for key in ("parts", "links")
    }
    _, checks, failure = run_case(replace(case, rig=IN_PYTHON, convergence=(), **changed))
    assert failure is None
    return {check.label for check in checks if not check.passed}


def named(name, reference=None):
    [entry] = select(OURS, only=[name], reference=reference)[0]
    return entry.case


@needs_data
@pytest.mark.parametrize("title", [case.title for case in dymola.CASES])
def test_dymola_s_signals_and_events_are_met(title):
    assert misses(named(title, DATA)) == set()


@needs_data
def test_one_percent_of_efficiency_misses_dymola():
    wrong = misses(named("MSL LossyGearDemo1", DATA), gear={"efficiency": 0.495})
    assert {"Inertia2.w", "events of gear"} <= wrong


@pytest.mark.parametrize(
    ("name", "wrong", "label"),
    [
        ("pi_speed_loop", {"rotor": {"inertia": 2.0001}}, "parts.rotor.speed"),
        (
            "anti_windup",
            {"rotor": {"torque": "clamp(pid(target - parts.rotor.speed, p, i, 0), -16, 16)"}},
            "parts.rotor.speed",
        ),
        ("lag", {"slow": {"torque": "lag(previous(u), 0.3)"}}, "parts.slow.torque"),
        ("thermostat", {"disc": {"heatCapacity": 50.1}}, "length of each spell"),
        ("delay_stability", {"at": {"inertia": 1.00001}}, "growth rates"),
    ],
)
def test_a_slightly_wrong_loop_misses(name, wrong, label):
    assert misses(named(name)) == set()
    assert label in misses(named(name), **wrong)


def test_a_missing_reference_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"has no msl/First\.csv"):
        named("MSL First", tmp_path)


@pytest.mark.parametrize(
    ("name", "wrong", "label"),
    [
        ("ravigneaux", {"single": {"ratio": 2.177}}, "parts.output.speed in each gear"),
        ("planetary_efficiency", {"set": {"efficiency": 0.9001}}, "links.set.loss"),
        ("clutch_to_clutch", {"high": {"capacity": 390}}, "heat of the shift"),
        ("self_locking", {"gear": {"backEfficiency": -0.499}}, "parts.b.speed"),
        ("peak", {"clutch": {"peak": 1.52}}, "parts.clutched.speed"),
        ("quadratic_drag", {"fan": {"drag": 0.03001}}, "parts.fan.speed"),
        ("emergency_stop", {"rope": {"stiffness": 3.99e5}}, "peak rope tension of tick"),
        ("emergency_stop", {"drum": {"inertia": 150.01}}, "stopping distance"),
        ("lock_up", {"clutch": {"capacity": 220.001}}, "lock-up time"),
        ("ten_hertz", {"shaft": {"damping": 2e-4}}, "least and largest amplitude"),
    ],
)
def test_a_slightly_wrong_model_misses(name, wrong, label):
    assert label in misses(named(name), **wrong)
