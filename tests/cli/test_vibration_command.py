import math
import re
import shutil
from pathlib import Path

import pytest

from support.common import ROOT

PAIR = """
method = "precise"
parts = [{ name = "a", inertia = 1, initialSpeed = 60, torque = 40 }, { name = "b", inertia = 1, initialSpeed = 60 }]
links = [{ name = "s", kind = "spring", a = "a", b = "b", stiffness = 5000, damping = 1 }]
excitations = [{ name = "e", part = "a", order = 1, amplitude = 20 }]
"""  # noqa: E501


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pair.toml").write_text(PAIR)


def test_flags_give_what_the_model_does_not(command):
    options = "--reference a --rpm 100:2000 --limit s=0.05kN.m --set s.damping=0 --loss-factor 1e-3"
    code, printed, errors = command(f"vibration pair.toml {options}")
    assert (code, errors) == (0, "")
    # 10 / |1 - (ω / 100)²| = 50
    low, high = re.search(r"barred: (\S+) to (\S+) rpm", printed.replace(",", "")).groups()
    expected = [100 * math.sqrt(share) * 30 / math.pi for share in (0.8, 1.2)]
    assert [float(low), float(high)] == pytest.approx(expected, rel=1e-3)
    page = Path("pair-vibration.html").read_text(encoding="utf-8")
    assert "Barred speed range" in page
    assert "s.damping=0" in page


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("vibration pair.toml", "`reference` is missing"),
        ("vibration pair.toml --reference a --rpm 0:10", "two speeds above 0"),
        ("vibration pair.toml --reference a --rpm 1:10:1e9", "COUNT"),
        ("vibration pair.toml --reference a --rpm 1:10 --limit t=5", "'t'"),
        ("vibration pair.toml --reference a --rpm 1:10 --limit 5MPa", "only a `bar` has"),
        ("vibration pair.toml -o page.png", "end the page's name in .html"),
        ("simulate pair.toml --waterfall w.png", "needs --reference"),
        ("simulate pair.toml --waterfall w.png --reference c", "no such part"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(command, line, message):
    code, _, errors = command(line)
    assert code == 1
    assert message in errors
    assert [path.name for path in Path().iterdir()] == ["pair.toml"]


@pytest.mark.slow
def test_a_run_gives_a_waterfall_and_joins_the_page(command):
    run = "simulate pair.toml --duration 4 --step 0.002 --waterfall w.png --reference a"
    assert command(f"{run} --record *.torque") == (0, "", "")
    assert Path("w.png").read_bytes().startswith(b"\x89PNG")
    assert command(f"{run} -o run.csv")[0] == 0
    assert command("vibration pair.toml --reference a --rpm 500:1500 --run run.csv")[::2] == (0, "")
    assert "links.s.torque" in Path("pair-vibration.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_the_ship_has_one_barred_range_about_its_first_mode(command):
    shutil.copy(ROOT / "examples/ship.toml", ".")
    code, printed, errors = command("vibration ship.toml")
    assert (code, errors) == (0, "")
    [(low, high)] = re.findall(r"barred: (\S+) to (\S+) rpm", printed)
    # Two inertias on the shafts in series, at order 6.
    polar = [math.pi / 32 * size for size in (0.35**4, 0.43**4 - 0.11**4)]
    compliance = 11 / (80e9 * polar[0]) + 6.5 / (80e9 * polar[1])
    critical = math.sqrt((1 / 12700 + 1 / 14000) / compliance) / 6 * 30 / math.pi
    assert float(low) < critical < float(high) < float(low) + 5
