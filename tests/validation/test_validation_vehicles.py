"""The whole-car cases pass, miss when the car is wrong, and are chosen as the options say."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from shaftnet.core import ModelError
from shaftnet.validation import run_validation
from shaftnet.validation._cases.catalogue import FAMILIES
from shaftnet.validation._cases.vehicle.launch_reference import DURATION, reference_speed
from shaftnet.validation._cases.vehicle.saloon import STRAIGHT
from shaftnet.validation._harness import runner
from shaftnet.validation._harness.grid import RunSpec
from shaftnet.validation._harness.runner import judge, run_case, simulate
from shaftnet.validation._harness.selection import select
from support.common import DATA, ROOT, needs_data

BOTH = ["launch", "slope_hold", "coast_down"]
BOTH += [f"split_grip_{kind}" for kind in ("open", "limited_slip", "locked")]
NAMES = [f"{car}_{name}" for car in ("straight", "coupled") for name in BOTH]
NAMES += ["coupled_slow_turn", "coupled_relaxation"]
COARSE = RunSpec(30, "jacobi")


VEHICLES = [family for family in FAMILIES if family.subsystem == "Vehicles"]


def by_name(entries):
    return {entry.case.name: entry.case for entry in entries}


@pytest.fixture(scope="module")
def cases():
    return by_name(select(VEHICLES, full=True, reference=None)[0])


def run_once(case, folder, run=COARSE):
    return simulate(case, case.rig.build(case.model, folder), run)


def misses(case, result, run=COARSE):
    return {check.label for check in judge(case, {run: result}) if not check.passed}


def assert_passes(case):
    """In the coarsest run. `shaftnet validate` makes the others."""
    run = COARSE if COARSE in case.judged_runs else case.judged_runs[0]
    _, checks, failure = run_case(replace(case, runs=[run], contrast=None))
    assert (failure, [str(check) for check in checks if not check.passed]) == (None, [])


def test_the_default_run_holds_these_cases_and_names_the_rest():
    families, left_out = select(VEHICLES, full=False, reference=None)
    ride = {"quarter_car", "understeer_gradient", "roll_stiffness", "car_in_the_air"}
    assert set(by_name(families)) == {*NAMES, *ride}
    assert set(left_out.values()) == {"--full", "--full --reference DIR", "--reference DIR"}


@pytest.mark.parametrize("name", NAMES)
def test_case_passes(cases, name):
    assert_passes(cases[name])
    runs = {(run.rate, run.master) for run in cases[name].judged_runs}
    masters = ["ordered", "jacobi"] if name.startswith("coupled") else [None]
    assert runs >= {(rate, master) for rate in (30, 60) for master in masters}


def test_the_top_speed_is_approached_as_the_closed_form_says(cases, tmp_path):
    case = cases["coupled_top_speed"]
    start = replace(case, duration=20, checks=case.checks[:1])
    assert misses(start, run_once(start, tmp_path)) == set()


@pytest.mark.parametrize("is_sprung", [False, True])
def test_the_reference_of_the_launch_has_converged(is_sprung):
    times = np.linspace(0, DURATION, 1000)
    finer = reference_speed(is_sprung, tolerance=1e-9, sharpness=1e5)
    # A hundredth of what the launch may be off by.
    assert reference_speed(is_sprung)(times) == pytest.approx(finer(times), abs=8e-4)


def test_the_contrast_fails_by_its_step_and_not_by_its_model(cases, tmp_path):
    contrast = replace(cases["coupled_launch"].contrast, run=RunSpec(4000, "ordered"))
    result = runner.simulate_contrast(contrast, 2, tmp_path)
    expected = reference_speed(STRAIGHT.is_sprung)(result["time"].values)
    assert result["bodies.car.velocityX"].values == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize(
    ("name", "key", "field", "factor", "missed"),
    [
        ("coupled_launch", "bodies", "mass", 1.03, "bodies.car.velocityX"),
        ("coupled_coast_down", "tyres", "rollingResistance", 1.05, "bodies.car.velocityX"),
        ("coupled_split_grip_locked", "tyres", "grip", 1.002, "wheels.rr.force from 2 s"),
        ("coupled_slow_turn", "wheels", "radius", 1.002, "bodies.car.yawRate from 3 s"),
    ],
)
@pytest.mark.slow
def test_a_slightly_wrong_car_is_a_miss(cases, tmp_path, name, key, field, factor, missed):
    case = cases[name]
    entries = [entry | {field: entry[field] * factor} for entry in case.keys[key]]
    wrong = replace(case, keys={**case.keys, key: entries})
    assert missed in misses(wrong, run_once(wrong, tmp_path))


def test_creep_and_chatter_are_misses(cases, tmp_path):
    case, run = cases["straight_slope_hold"], RunSpec(30)
    result = run_once(case, tmp_path, run)
    creeping = result.assign(
        {name: result[name] - 1.7e-5 * result.time for name in STRAIGHT.position}
    )
    assert misses(case, creeping, run) == {"creep from 5 s"}

    case = cases["straight_launch"]
    result = run_once(case, tmp_path, run).copy(deep=True)
    result["wheels.fr.force"][-1] = 4
    assert misses(case, result, run) == {"wheels.fr.force from 12.5 s"}


def test_only_jacobi_is_allowed_its_lag(cases, tmp_path):
    case = cases["coupled_launch"]
    result = run_once(case, tmp_path)
    assert misses(case, result, RunSpec(30, "ordered")) == {"bodies.car.velocityX"}


@needs_data
def test_the_tyre_fmu_matches_mfeval():
    families, left_out = select(VEHICLES, full=False, reference=DATA)
    assert_passes(by_name(families)["magic_formula"])
    assert sorted(left_out.values()) == ["--full", "--full --reference DIR"]


@needs_data
def test_the_driver_follows_the_start_of_udds_and_a_leak_is_seen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    families, left_out = select(VEHICLES, full=True, reference=DATA)
    case = by_name(families)["udds"]
    assert (case.duration, left_out) == (1369, {})
    # From rest to rest.
    start = replace(case, duration=130)
    result = run_once(start, tmp_path)
    assert misses(start, result) == set()
    leaking = result.assign({"parts.engine.torque": result["parts.engine.torque"] * 1.003})
    assert misses(start, leaking) == {"energy ledger closes across the FMUs"}


@pytest.mark.parametrize(
    ("folder", "fault"), [("nowhere", "no such folder"), (".", "has no tyres/MagicFormula52")]
)
def test_a_wrong_folder_is_refused_before_anything_runs(tmp_path, folder, fault):
    with pytest.raises(ModelError, match=fault):
        run_validation(pytest.fail, reference=tmp_path / folder, only="Vehicles")


@pytest.mark.parametrize("rows", ["", "a,b\n1,2\n3,4\n", "Fz,kappa,Fx\n1,2,3\n1,2\n", "\xff"])
def test_a_wrong_table_is_refused(tmp_path, rows):
    tyres = tmp_path / "tyres"
    tyres.mkdir()
    shutil.copy(ROOT / "tests/support/small.tir", tyres / "MagicFormula52_Parameters.tir")
    (tyres / "MagicFormula52_mfeval_fx.csv").write_text(rows, encoding="latin-1")
    with pytest.raises(
        ModelError, match=r"fx.csv: .*(`Fz,kappa,Fx`|headed Fz|line 3: has 2 values)"
    ):
        run_validation(pytest.fail, reference=tmp_path, only="Vehicles")
