"""The energy cases pass, miss when the car is wrong, and name what is wrong with their data."""

import json
import shutil
from dataclasses import replace

import pytest

from shaftnet import ModelError
from shaftnet.validation._cases.catalogue import FAMILIES
from shaftnet.validation._harness.runner import run_case
from shaftnet.validation._harness.selection import select
from support.common import DATA, needs_data

ENERGY = [family for family in FAMILIES if family.subsystem == "Energy use"]


def titled(title, folder=DATA):
    [entry] = select(ENERGY, only=[title], reference=folder)[0]
    return entry.case


def misses(case):
    _, checks, failure = run_case(case)
    assert failure is None
    return {check.label for check in checks if not check.passed}


@needs_data
@pytest.mark.slow
@pytest.mark.parametrize("title", [case.title for family in ENERGY for case in family.cases])
def test_each_case_passes(title):
    assert misses(titled(title)) == set()


@needs_data
@pytest.mark.parametrize(("car", "kwh"), [("Leaf", 2.138809), ("Fusion", 7.514621)])
def test_the_reference_is_what_fastsim_prints_for_hwfet(car, kwh):
    expected = titled(f"FASTSim's {car} on HWFET").checks[0].expected
    assert expected / 3.6e6 == pytest.approx(kwh, abs=1e-6)


@needs_data
def test_a_gear_that_loses_too_much_misses():
    case = titled("FASTSim's Leaf on HWFET")
    lossy = replace(case, links=[case.links[0] | {"efficiency": 0.96}])
    assert misses(lossy) == {"energy from the cells"}


@needs_data
def test_a_missing_figure_is_named(tmp_path):
    shutil.copytree(DATA / "cycles", tmp_path / "cycles")
    (tmp_path / "energy").mkdir()
    (tmp_path / "energy/leaf.json").write_text(json.dumps({"veh_kg": 1500}))
    with pytest.raises(ModelError, match=r"leaf\.json: has no 'props'"):
        titled("FASTSim's Leaf on HWFET", tmp_path)
