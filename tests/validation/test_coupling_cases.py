"""The validation cases for modules and mechanisms miss when the machine is wrong."""

from dataclasses import replace

from shaftnet.validation._cases.scene import mechanisms, modules
from shaftnet.validation._harness.case import cases_in
from shaftnet.validation._harness.runner import run_case


def case_named(name):
    return next(case for case in cases_in(mechanisms, modules)() if case.name == name)


def missed(case):
    _, checks, failure = run_case(replace(case, runs=case.runs[:1]))
    assert failure is None
    return [check.label for check in checks if not check.passed]


def test_a_windmill_with_a_stiffer_pump_misses():
    case = case_named("windmill")
    case.parts[1]["damping"] *= 1.01
    assert "joints.hub.velocity from 6 s" in missed(case)


def test_a_clutch_that_is_too_weak_misses():
    case = case_named("split_locked_clutch")
    case.keys["networks"][1]["links"][0]["capacity"] = 100
    assert "gearbox.links.clutch.slipping" in missed(case)
