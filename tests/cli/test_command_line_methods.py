"""Choosing the method on the command line, and the warning that points to it."""

import math
import shutil
from pathlib import Path

import pytest

from support.common import EXAMPLES, column

pytestmark = pytest.mark.filterwarnings("always::RuntimeWarning")

SWING = """
parts = [{ name = "bob", inertia = 1, torque = 100 }, { name = "frame", drivenSpeed = 0 }]
links = [{ name = "coil", kind = "spring", a = "bob", b = "frame", stiffness = 400 }]
fmu.inputs = ["bob.torque"]
"""


@pytest.fixture
def shaftnet(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("swing.toml").write_text(SWING)
    for name in ("dual-clutch.toml", "engine-map.csv", "rear-drive.toml"):
        shutil.copy(EXAMPLES / name, tmp_path)
    return command


def error_after_a_second():
    return abs(column("out.csv", "links.coil.windup")[-1] - (1 - math.cos(20)) / 4)


@pytest.mark.parametrize(
    ("exported", "simulated"),
    [
        ("", "swing.toml --method precise --tolerance 1e-10"),
        ("", "swing.toml --set method=precise --set tolerance=1e-10"),
        ("swing.toml", "swing.fmu --method precise --tolerance 1e-10"),
        ("swing.toml --method precise --tolerance 1e-10", "swing.fmu"),
    ],
)
def test_the_method_and_tolerance_reach_the_run(shaftnet, exported, simulated):
    if exported:
        assert shaftnet(f"export {exported} --platform host")[0] == 0
    assert shaftnet(f"simulate {simulated} --duration 1 -o out.csv") == (0, "", "")
    assert error_after_a_second() < 1e-10


def test_check_and_simulate_warn_once_that_the_step_damps_a_spring(shaftnet):
    shaftnet("export swing.toml --platform host")
    for line in ("check swing.toml", "simulate swing.toml", "simulate swing.fmu"):
        code, _, err = shaftnet(line)
        [warning] = err.splitlines()
        assert (code, warning[:8]) == (0, "warning:")
        assert "'coil'" in warning
        assert 'method = "precise"' in warning
    assert "a step of 0.001 s" in shaftnet("check swing.toml --step 1e-3")[2]


def test_steps_that_did_not_settle_are_named_beside_that_warning(shaftnet):
    jammed = SWING.replace("inertia = 1, torque = 100", "drivenSpeed = 1")
    shaft = 'links = [{ name = "rod", kind = "shaft", a = "bob", b = "frame" }, '
    Path("jammed.toml").write_text(jammed.replace("links = [", shaft))
    err = shaftnet("simulate jammed.toml --duration 1")[2]
    assert "damps it" in err
    assert "60 steps did not settle" in err


def test_set_takes_the_start_and_an_item_of_a_list(shaftnet):
    shaftnet("simulate swing.toml --set start=equilibrium --duration 1 -o out.csv")
    assert column("out.csv", "links.coil.windup") == pytest.approx([0.25] * 61)
    changes = "--set oddGears.gear=2 --set oddGears.ratios[2]=1.6"
    assert shaftnet(f"simulate dual-clutch.toml {changes} --duration 1 -o out.csv")[0] == 0
    assert set(column("out.csv", "links.oddGears.ratio")[1:]) == {1.6}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("simulate swing.toml --tolerance 1e-8", "add --method precise"),
        ("export swing.toml --method precise --tolerance 5", "give 1 or less"),
        ("simulate swing.toml --set start=taut", "`relaxed`, `equilibrium`"),
        ("simulate dual-clutch.toml --set oddGears.ratios[4]=1", "no such field"),
        ("simulate rear-drive.toml --method precise", "is a scene"),
        ("export rear-drive.toml --method precise", "is a scene"),
        ("check swing.toml --step 0", "--step = 0.0: give more than 0"),
    ],
)
def test_a_bad_option_is_refused_with_the_hint(shaftnet, line, message):
    code, _, err = shaftnet(line)
    assert code == 1
    assert message in err
