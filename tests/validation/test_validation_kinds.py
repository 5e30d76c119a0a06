"""Cases that choose their runs, that are no time series, or that fit an order."""

import math
import warnings
from dataclasses import replace

import numpy as np
import pytest

from shaftnet.core import ModelError
from shaftnet.validation._cases.catalogue import FAMILIES
from shaftnet.validation._cases.network.springs import case_spring
from shaftnet.validation._harness.case import Case
from shaftnet.validation._harness.checks import Only, Values, exact
from shaftnet.validation._harness.convergence import Convergence
from shaftnet.validation._harness.grid import RunSpec
from shaftnet.validation._harness.rigs import IN_PYTHON, procedure
from shaftnet.validation._harness.runner import run_case
from shaftnet.validation._harness.selection import Entry, select
from shaftnet.validation._run import run_entries

SPRING = replace(
    case_spring(), name="spring", rig=IN_PYTHON, runs=[RunSpec(30), RunSpec(45)], convergence=[]
)
NETWORKS = [family for family in FAMILIES if family.subsystem == "Networks"]
WINDUP = SPRING.checks[0]


def verdicts(case):
    _, checks, failure = run_case(case)
    return failure or {check.label: check for check in checks}


def measuring(measure, *checks, **fields):
    rig = procedure("a formula", measure)
    return Case(name="x", title="x", setup="", rig=rig, derivation={}, checks=checks, **fields)


def test_a_check_may_hold_in_some_runs_only():
    found = verdicts(replace(SPRING, checks=[Only([RunSpec(45)], WINDUP)]))
    assert list(found[WINDUP.label].by_run) == [RunSpec(45)]
    assert list(found["energy ledger closes"].by_run) == [RunSpec(30), RunSpec(45)]
    assert "does not make" in verdicts(replace(SPRING, checks=[Only([RunSpec(50)], WINDUP)]))


def test_a_run_puts_its_method_in_the_model():
    runs = [RunSpec(30), RunSpec(30, method="precise", tolerance=1e-6)]
    check = Values("tolerance", "given", 1e-6)
    case = measuring(lambda model, *_: {"given": model.get("tolerance", 0)}, check, runs=runs)
    assert [found.passed for found in verdicts(case)["tolerance"].by_run.values()] == [False, True]


@pytest.mark.parametrize(
    ("found", "passed"),
    [([1.0009, 100.09], True), ([1.002, 100.09], False), ([1, math.nan], False)],
)
def test_each_value_has_its_own_limit(found, passed):
    case = measuring(lambda *_: {"f": found}, Values("f", "f", [1, 100], relative=1e-3))
    assert verdicts(case)["f"].passed is passed


def test_a_missing_value_is_a_miss():
    case = measuring(lambda *_: {"f": [1]}, Values("f", "f", [1, 1]))
    assert "1 values, expected 2" in verdicts(case)


@pytest.mark.parametrize(
    ("order", "or_higher", "passed"),
    [(1, False, True), (2, True, False), (0.5, False, False), (0.5, True, True)],
)
def test_the_order_is_fitted(order, or_higher, passed):
    study = Convergence(WINDUP, order, or_higher=or_higher)
    found = verdicts(replace(SPRING, convergence=[study]))[study.label]
    assert found.fit.order == pytest.approx(1, abs=0.05)
    assert found.passed is passed


def test_no_error_has_no_order():
    study = Convergence(exact("energy.dissipated", lambda g: np.zeros_like(g.t)), 1, or_higher=True)
    assert not verdicts(replace(SPRING, convergence=[study]))[study.label].passed


def test_a_warning_that_each_run_repeats_is_kept_once():
    def warning(model, folder, run):
        warnings.warn(f"gear2 rattles at {run.rate} Hz", stacklevel=1)
        warnings.warn("gear3 rattles at 1.5e-3 Hz", stacklevel=1)
        return {"f": 1}

    case = measuring(warning, Values("f", "f", 1), runs=[RunSpec(30), RunSpec(60)])
    (outcome,) = run_entries([Entry("", "", case)]).cases
    assert outcome.warnings == ("gear2 rattles at 30 Hz", "gear3 rattles at 1.5e-3 Hz")


def test_a_subset_is_named_by_subsystem_family_or_case():
    def names(*only):
        return [entry.case.name for entry in select(NETWORKS, only=only)[0]]

    assert names("springs", "SHAFT") == ["shaft", "spring", "damped_spring", "stiff_spring"]
    assert names("*_spring") == ["damped_spring", "stiff_spring"]
    assert names("networks") == names()
    with pytest.raises(ModelError, match="did you mean `Clutches`"):
        names("springs", "cluches")
