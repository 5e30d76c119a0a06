"""The manual's page, the command line and sweeps, as a user meets them."""

import re
import shutil
import tomllib

import pytest
from typer.testing import CliRunner

from shaftnet._cli import app
from shaftnet.fmus import Scene
from shaftnet.reports import plot
from shaftnet.studies import sweep
from support.actuators import torque
from support.common import EXAMPLES, last


def test_the_page_runs(tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    page = (EXAMPLES.parent / "docs/guides/actuators.md").read_text("utf-8")
    blocks = re.findall(r"```(\w+)\n(.*?)```", page, re.S)
    result = Scene(**tomllib.loads(dict(blocks)["toml"])).simulate(5, 1 / 30)
    assert last(result, "actuators.die.work") < 0 < last(result, "actuators.drive.work")
    assert plot(result).axes
    for code in (code for language, code in blocks if language == "python"):
        exec(code, {})
    assert "kind='stall'" in capsys.readouterr().out
    assert (tmp_path / "profile.png").exists()


def test_the_command_line_exports_actuators_and_names_a_broken_binding(tmp_path):
    file = tmp_path / "rig.toml"
    file.write_text(
        'actuators = [{ name = "a", kind = "spin", speed = "30rpm" }]\n'
        'bindings = [{ actuator = "a", action = "go" }]\n'
    )
    run = CliRunner().invoke
    assert "binding 1 does nothing" in run(app, ["check", str(file)]).output
    assert not run(
        app, ["export", str(file), "--actuators", "-o", str(tmp_path / "a.fmu")]
    ).exit_code
    assert re.search("runtime +python", run(app, ["check", str(tmp_path / "a.fmu")]).output)


def test_an_actuator_s_fields_can_be_swept():
    scene = Scene(parts=[{"name": "shaft", "inertia": 2}], actuators=[torque(node="shaft")])
    found = sweep(scene, {"a.magnitude": [2, 6]}, 1, 0.5, workers=1, progress=False)
    assert found["parts.shaft.speed"].isel(time=-1).values == pytest.approx([1, 3])
