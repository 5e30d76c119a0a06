"""Users' own cases, from their file to the report and the exit code."""

import json
import os
from dataclasses import replace
from xml.etree import ElementTree

import pytest
import tomli_w
from typer.testing import CliRunner

from shaftnet import ModelError, ShaftNetwork
from shaftnet._cli import app
from shaftnet.fmus import export_fmu
from shaftnet.validation import run_validation
from shaftnet.validation._harness.rigs import procedure
from shaftnet.validation._harness.selection import Entry
from shaftnet.validation._harness.user_cases import read_case_file
from shaftnet.validation._run import run_entries
from support.common import ROOT

PART = '=<b>"x_a"&{{7*7}}'
SPEED = f"parts.{PART}.speed"
WHEEL = {"parts": [{"name": PART, "inertia": 2}]}
CASE = {
    "name": "<i>spin</i> x_a",
    "model": "wheel.toml",
    "inputs": "drive.csv",
    "expected": "expected.csv",
    "tolerance": 1e-9,
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture
def folder(tmp_path):
    """10 N·m on 2 kg·m², so the speed is 5·t. No time but the first is on a step."""
    folder = tmp_path / "Prüfung 1"
    folder.mkdir()
    (folder / "wheel.toml").write_text(tomli_w.dumps(WHEEL))
    (folder / "scene.toml").write_text(tomli_w.dumps(WHEEL | {"components": []}))
    (folder / "drive.csv").write_text(f"time,{quoted(PART + '.torque')}\n0,10\n")
    table = f"Rig 3\r\nTime;{quoted(SPEED)}\r\ns;rad/s\r\n0;0\r\n0,41;2,05\r\n1,01;5,05\r\n"
    (folder / "expected.csv").write_text(table, "utf-16", newline="")
    return folder


def case_file(folder, *changes, **keys):
    cases = [{k: v for k, v in (CASE | change).items() if v is not None} for change in changes]
    (folder / "cases.toml").write_text(tomli_w.dumps({"format": 1, "cases": cases, **keys}))
    return folder / "cases.toml"


def test_a_network_a_scene_and_an_fmu_are_compared_with_the_table(folder):
    export_fmu(ShaftNetwork(**WHEEL), folder / "wheel.fmu", platforms=["host"])
    heavier = {"set": {f"{PART}.inertia": 2.02}}
    path = case_file(
        folder,
        {"step": ["1/30", 0.004], "description": "<script>x_a</script>"},
        {"name": "scene", "model": "scene.toml", "master": ["ordered", "jacobi"]},
        {"name": "held", "model": "wheel.fmu", "inputs": None, "set": {PART: {"torque": 10}}},
        {"name": "loose", "model": "wheel.fmu", "tolerance": {"*": "1%"}, **heavier},
        {"name": "tight", "model": "wheel.fmu", "tolerance": {SPEED: "0.9%", "*": 9}, **heavier},
    )
    options = [str(path), "-o", str(folder / "out"), "--workers", "1"]
    outcome = CliRunner().invoke(app, ["validate", *options])
    assert outcome.exit_code == 1
    assert "[5/5] tight" in outcome.stderr
    assert f"missed: tight (cases): {SPEED} = 5, expected 5.05 at 1.01 s" in outcome.stderr

    cases = json.loads((folder / "out/report.json").read_bytes())["cases"]
    assert [case["passed"] for case in cases] == [True, True, True, True, False]
    assert [run["rate"] for run in cases[0]["checks"][0]["runs"]] == [30, 250]
    assert [run["master"] for run in cases[1]["checks"][0]["runs"]] == ["ordered", "jacobi"]
    assert cases[2]["fmuSha256"] == {"wheel": cases[2]["model"]["files"][0]["sha256"]}

    junit = ElementTree.parse(folder / "out/junit.xml")
    assert junit.find("*/testcase").get("name") == CASE["name"]
    page = (folder / "out/report.html").read_text("utf-8")
    assert "&lt;script&gt;x_a&lt;/script&gt;" in page
    assert "parts.=&lt;b&gt;&#34;x_a&#34;&amp;{{7*7}}.speed" in page
    assert not any(tag in page for tag in ("<i>", "<b>", "<script"))


def test_a_table_of_results_serves_as_expected_values(folder):
    names = {key: str(folder / name) for key, name in CASE.items() if key in ("inputs", "expected")}
    options = ["--duration", "0.5", "--input", names["inputs"], "-o", names["expected"]]
    assert (
        CliRunner().invoke(app, ["simulate", str(folder / "wheel.toml"), *options]).exit_code == 0
    )
    validation = run_validation(files=case_file(folder, {"tolerance": 0}), workers=1)
    assert validation.passed
    assert {SPEED, "energy.kinetic", "settled"} <= {c.label for c in validation.cases[0].checks}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tolerence": 1}, "unknown key; did you mean `tolerance`"),
        ({"tolerance": None}, "`tolerance` is missing"),
        ({"tolerance": -1}, "give 0 or more"),
        ({"tolerance": float("inf")}, "finite"),
        ({"tolerance": "small"}, 'such as "0.5%"'),
        ({"tolerance": {}}, "has none for parts"),
        ({"tolerance": {"*": 1, "speed": 1}}, "'speed' matches no column"),
        ({"model": "gone.toml"}, "gone.toml: cannot be read"),
        ({"model": 3}, "give a path"),
        ({"expected": "drive.csv"}, "nothing could miss"),
        ({"inputs": "expected.csv"}, "line 2: column .* matches no input"),
        ({"inputs": None, "expected": "drive.csv"}, "line 1: column .* matches no output"),
        ({"step": "1/0"}, "step = '1/0'"),
        ({"master": "jacobi"}, "is no scene"),
        ({"model": "scene.toml", "master": "jacoby"}, "did you mean `jacobi`"),
        ({"set": {f"{PART}.torque": 1}}, "in `inputs` and in `set`"),
        ({"set": {"nothing": 1}}, "no such field"),
    ],
)
def test_a_wrong_case_is_refused_before_anything_runs(folder, change, message):
    with pytest.raises(ModelError, match=f"cases.toml: case 'second': .*{message}"):
        run_validation(pytest.fail, files=[case_file(folder, {}, {"name": "second", **change})])


def test_a_wrong_file_is_refused(folder):
    with pytest.raises(ModelError, match="reads format 1"):
        read_case_file(case_file(folder, {}, format=2))
    with pytest.raises(ModelError, match="used 2 times"):
        read_case_file(case_file(folder, {}, {}))
    with pytest.raises(ModelError, match="has no cases"):
        read_case_file(folder / "wheel.toml")
    with pytest.raises(ModelError, match="add --built-in"):
        run_validation(files=case_file(folder, {}), full=True)


@pytest.mark.slow
def test_a_case_that_kills_its_worker_is_a_miss_and_the_rest_go_on(folder):
    (good,) = read_case_file(case_file(folder, {})).cases
    fatal = replace(good, rig=procedure("a crash", lambda *_: os._exit(1)))
    validation = run_entries([Entry("", "", case) for case in (fatal, good)], workers=2)
    assert "its process died" in validation.cases[0].failure
    assert validation.cases[1].passed


def test_the_example_passes():
    assert run_validation(files=ROOT / "examples/cases.toml", workers=1).passed


def test_set_acts_on_a_network_as_if_its_file_said_so(folder):
    """The new ratio is no impact, and 1 N·m meets 1 + 9 / (0.5 × 3²) kg·m²."""
    parts = [{"name": "a", "inertia": 1, "torque": 1}, {"name": "b", "inertia": 9}]
    gear = {"name": "g", "kind": "gear", "a": "a", "b": "b", "ratio": 1}
    ShaftNetwork(parts, [gear]).save(folder / "geared.toml")
    (folder / "ramp.csv").write_text(
        "time,parts.a.speed,parts.b.speed\n0,6,2\n3,7,2.333333333333\n"
    )
    held = {"g": {"ratio": 3, "efficiency": 0.5}, "a.initialSpeed": 6, "method": "precise"}
    case = {"model": "geared.toml", "inputs": None, "expected": "ramp.csv", "set": held}
    assert run_validation(files=case_file(folder, case), workers=1).passed
