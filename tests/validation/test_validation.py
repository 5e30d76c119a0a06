"""The analytic cases pass as FMUs, and the checks miss when something is wrong."""

import math
from dataclasses import replace

import numpy as np
import pytest

from shaftnet.core import ShaftNetwork
from shaftnet.validation._cases.catalogue import FAMILIES as CATALOGUE
from shaftnet.validation._cases.network.exponentials import Mode
from shaftnet.validation._harness.case import Subsystem
from shaftnet.validation._harness.checks import Basis, Comparison, exact
from shaftnet.validation._harness.grid import CaseGrid, RunSpec
from shaftnet.validation._harness.runner import judge
from shaftnet.validation._harness.selection import Entry, select
from shaftnet.validation._run import run_entries

FAMILIES = [family for family in CATALOGUE if family.subsystem is Subsystem.NETWORKS]
CASES = {case.name: case for family in FAMILIES for case in family.cases}


@pytest.fixture(scope="module")
def progress():
    return []


@pytest.fixture(scope="module")
def validation(progress):
    return run_entries(select(FAMILIES)[0], lambda *report: progress.append(report))


def simulate(case, rate=30):
    network = ShaftNetwork(parts=case.parts, links=case.links, name=case.name)
    inputs = {name: signal.table() for name, signal in case.inputs.items()}
    return network.simulate(duration=case.duration, step=1 / rate, inputs=inputs).copy(deep=True)


def misses(case, result, rate=30):
    return {check.label for check in judge(case, {RunSpec(rate): result}) if not check.passed}


def run_alone(*cases):
    return run_entries([Entry("Networks", "family", case) for case in cases])


@pytest.mark.parametrize("name", CASES)
def test_case_passes_as_an_fmu_at_every_rate(validation, name):
    (outcome,) = (outcome for outcome in validation.cases if outcome.case.name == name)
    assert outcome.failure is None
    assert [
        (check.label, run, found.error, found.tolerance)
        for check in outcome.checks
        for run, found in check.by_run.items()
        if not found.passed
    ] == []
    assert [run.rate for run in outcome.checks[0].by_run] == [30, 60, 1000]
    assert "energy ledger closes" in {check.label for check in outcome.checks}
    assert any(check.plot for check in outcome.checks)


def test_progress_counts_every_case(validation, progress):
    total = len(validation.cases)
    assert progress == [(case.title, i + 1, total) for i, case in enumerate(validation.cases)]


def test_each_case_has_its_own_name_and_fmu(validation):
    names = [getattr(case, "name", case.title) for family in CATALOGUE for case in family.cases]
    assert [name for name in names if names.count(name) > 1] == []
    assert len({outcome.fmus["network"] for outcome in validation.cases}) == len(CASES)


def test_first_order_bounds_are_sharp(validation):
    """A slack bound would pass a solver that is worse than implicit Euler."""
    shares = [
        check.by_run[RunSpec(1000)].share
        for outcome in validation.cases
        for check in outcome.checks
        if check.basis is Basis.FIRST_ORDER
    ]
    assert min(shares) > 0.9


@pytest.mark.parametrize("mu", [-0.1, -50, -1e4, 3j, 400j, -2 + 6j, -80 + 5j])
@pytest.mark.parametrize("rate", [30, 1000])
def test_the_mode_bound_holds_without_any_solver(mu, rate):
    mode, grid = Mode(mu, amplitude=2 - 1j), CaseGrid.spanning(2.0, RunSpec(rate))
    assert np.abs(mode.stepped(grid) - mode.continuous(grid)).max() <= mode.error_bound(grid)


@pytest.mark.parametrize("name", CASES)
def test_every_check_can_fail(name):
    case = CASES[name]
    result = simulate(case)
    assert misses(case, result) == set()
    wrong = result.map(lambda x: ~x if x.dtype == bool else x + 1e3 + result["time"])
    wrong = wrong.assign_coords(time=result["time"] + 1e-6).assign(
        broken=("time", np.full(result.sizes["time"], math.inf))
    )
    assert [check.label for check in judge(case, {RunSpec(30): wrong}) if check.passed] == []


def test_a_closed_form_wrong_by_one_part_in_a_hundred_million_is_a_miss():
    case = CASES["gear_ratio"]
    right = case.checks[0]
    wrong = exact(right.signal, lambda grid: right.expected(grid) * (1 + 1e-8))
    validation = run_alone(replace(case, checks=[right, wrong]))
    assert [check.passed for check in validation.cases[0].checks[:2]] == [True, False]
    assert not validation.passed


@pytest.mark.parametrize(
    ("name", "field"),
    [
        ("gear_ratio", "ratio"),
        ("clutch_lock_up", "capacity"),
        ("clutch_breakaway", "capacity"),
        ("preloaded_differential", "preload"),
        ("biased_differential", "bias"),
        ("viscous_differential", "damping"),
        ("spring", "stiffness"),
        ("damped_spring", "damping"),
    ],
)
def test_a_model_wrong_by_one_part_in_a_million_is_a_miss(name, field):
    case = CASES[name]
    (link,) = case.links
    wrong = replace(case, links=[{**link, field: link[field] * (1 + 1e-6)}])
    assert misses(case, simulate(wrong))


def test_nan_is_a_miss():
    case = CASES["gear_ratio"]
    result = simulate(case)
    result["parts.load.speed"][7] = math.nan
    assert misses(case, result) == {"parts.load.speed", "outputs that are not finite"}


@pytest.mark.parametrize(
    ("simulated", "expected", "tolerance"),
    [(1, math.nan, 1), (1, 1, math.nan), (1, 2, math.inf), (math.inf, math.inf, 1), (1e-300, 0, 0)],
)
def test_no_value_or_tolerance_passes_by_default(simulated, expected, tolerance):
    rows = [np.array([0.0, value]) for value in (1, simulated, expected)]
    assert not Comparison(*rows, tolerance, "").passed


def test_a_leak_in_the_ledger_is_a_miss():
    case = CASES["neutral"]
    result = simulate(case)
    result["energy.numerical"][-1] += 1e-8 * result["energy.kinetic"].max()
    assert misses(case, result) == {"energy ledger closes"}


@pytest.mark.parametrize(
    ("rows", "slipping"),
    [(slice(0, 31), True), (slice(27, None), False), (5, False), (40, True), (slice(None), True)],
    ids=["late", "early", "chatter before", "chatter after", "never"],
)
def test_a_wrong_event_is_a_miss(rows, slipping):
    case = CASES["clutch_lock_up"]
    result = simulate(case)
    result["links.clutch.slipping"][rows] = slipping
    assert misses(case, result) == {"lock-up time"}


def test_a_run_without_its_last_row_is_refused():
    case = CASES["gear_ratio"]
    with pytest.raises(ValueError, match="30 rows, expected 31"):
        misses(case, simulate(case).isel(time=slice(-1)))


def test_a_case_that_cannot_run_is_a_miss_and_the_rest_go_on():
    case = CASES["shaft"]
    validation = run_alone(replace(case, parts=case.parts[:1]), case)
    assert [outcome.passed for outcome in validation.cases] == [False, True]
    assert "rotor" in validation.cases[0].failure
    assert not validation.passed


def test_no_cases_is_no_pass():
    assert not run_alone().passed
