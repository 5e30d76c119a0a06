"""The generated reference is current and whole, and the schema agrees with the readers."""

import json
import re
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import Draft7Validator
from typer.testing import CliRunner

from shaftnet import ModelError, ShaftNetwork
from shaftnet._cli import app
from shaftnet.core._elements import outputs
from shaftnet.core._model.check import check_model
from shaftnet.core._runtime.variables import camel
from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.keys import is_scene_data
from support.common import ROOT
from support.manual import PAGES, blocks

sys.path.append(str(ROOT))
import docgen
from docgen import _specimens, _tree

SCHEMA = json.loads((ROOT / "api" / "schema.json").read_text("ascii"))
VALIDATOR = Draft7Validator(SCHEMA)
FILES = [*sorted((ROOT / "examples").rglob("*.toml")), ROOT / "tests/support/every_kind.toml"]


def problems(data):
    return [f"{error.json_path}: {error.message}" for error in VALIDATOR.iter_errors(data)]


def read(name):
    return tomllib.loads((ROOT / "examples" / name).read_text("utf-8"))


def test_the_generated_files_are_current():
    made = docgen.generated_files()
    stale = [name for name, text in made.items() if (ROOT / name).read_text("utf-8") != text]
    assert not stale, "run `python -m docgen`"


def test_every_reading_of_a_network_is_listed():
    page = (ROOT / "docs/reference/variables.md").read_text("utf-8")
    listed = set(re.findall(r"(?m)^\| `(?:energy\.)?(\w+)`", page))
    shown = {*outputs.GROUPS.values(), outputs.State, outputs.Energy} - {outputs.DriveState}
    assert {camel(name) for state in shown for name in outputs.readings(state)} <= listed


def test_every_kind_has_a_specimen():
    named = {*_specimens._LINKS, "planetary"}, _specimens._JOINTS, _specimens._ACTUATORS
    for table, specimens in zip(("link", "joint", "actuator"), named, strict=True):
        assert _tree.TABLES[table].tables.keys() <= set(specimens)


def test_the_schema_is_sound():
    Draft7Validator.check_schema(SCHEMA)


def test_every_example_is_valid():
    found = {file.name: problems(tomllib.loads(file.read_text("utf-8"))) for file in FILES}
    assert len(found) > 20
    assert {name: each for name, each in found.items() if each} == {}


def test_every_file_in_the_docs_is_valid():
    found = [
        (page, problems(tomllib.loads(text))) for page in PAGES for text in blocks(page, "toml")
    ]
    assert len(found) > 10
    assert [entry for entry in found if entry[1]] == []


HINGE = {"name": "j", "kind": "hinge", "body": "b"}
BODY = {"name": "b", "mass": 1, "size": [1, 1, 1], "position": [0, 0, 2]}
PULSE = {"delay": {"after": "5ms", "inner": {"pulse": {"period": "2min", "count": 2}}}}
PUSH = {"name": "a", "kind": "force", "node": "b", "magnitude": 1, "profile": PULSE}


@pytest.mark.parametrize(
    "data",
    [
        {"Parts": [{"NAME": "a", "Inertia": 1}]},
        {
            "method": "Precise",
            "parts": [{"Name": "a", "curve": [{"rpm": 0, "torque": 1}]}, {"name": "b"}],
            "links": [{"name": "g", "kind": "Gear", "a": "a", "b": "b", "ratio": 2}],
        },
        {
            "chassis": {"kind": "port"},
            "wheels": [{"name": "w", "radius": 1, "limit": 5}],
            "unavailableWheels": {"x": "taken"},
        },
        {"bodies": [BODY], "joints": [{**HINGE, "minAngle": -5, "axisZ": 1, "localAnchorX": 1}]},
        {
            "bodies": [{**BODY, "tags": ["player"]}],
            "joints": [
                {
                    **HINGE,
                    "kind": "generic",
                    "axisLimits": {"angZ": [-30, 30], "linY": {"min": 0}},
                    "axisMotors": {"angX": {"mode": "velocity", "maxForce": 50}},
                }
            ],
            "actuators": [{**PUSH, "dir": {"frame": "world", "v": [0, 0, 1]}}],
            "steps": {"bodies": "1/120"},
        },
        {
            "bodies": [BODY],
            "joints": [{**HINGE, "kind": "prismatic"}],
            "parts": [{"name": "p", "joint": "j", "force": 5}],
        },
    ],
)
def test_other_spellings_that_the_docs_allow_are_valid_and_load(data, tmp_path):
    data = {"$schema": "./shaftnet.schema.json", **data}
    assert problems(data) == []
    (file := tmp_path / "model.json").write_text(json.dumps(data))
    (Scene if "bodies" in data else ShaftNetwork).load(file)


@pytest.mark.parametrize(
    ("file", "path", "value", "complaint"),
    [
        ("car.toml", "parts.0.inertai", 1, "'inertai' does not match"),
        ("car.toml", "parts.0.inertia", -1, "less than the minimum of 0"),
        ("car.toml", "parts.0.inertia", [1], "is not of type"),
        ("car.toml", "parts.0.name", "a.b", "does not match"),
        ("car.toml", "parts.0.cooling", 1, "'heatCapacity' is a dependency"),
        ("car.toml", "parts.0.mass", 1, "should not be valid"),
        ("car.toml", "parts.0.flange", {"input": "speed"}, "'inertia' is a required"),
        ("car.toml", "links.0.kind", "clutc", "'clutc' is not one of"),
        ("car.toml", "links.0.kind", None, "'kind' is a required"),
        ("car.toml", "links.0.capacity", None, "'capacity' is a required"),
        ("car.toml", "links.0.ratio", 2, "'ratio' does not match"),
        ("car.toml", "method", "exact", "'exact' is not"),
        ("car.toml", "maxstepp", 1, "'maxstepp' does not match"),
        ("car.toml", "format", 2, "2 is not one of"),
        ("straight-line.toml", "wheels.0.limit", 1, "'limit' does not match"),
        ("straight-line.toml", "chassis.mass", None, "'mass' is a required"),
        ("rear-drive.toml", "wheels.0.tyre", None, "'tyre' is a required"),
        ("rear-drive.toml", "bodies.0.inertia", [1, 1], "too short"),
        ("rear-drive.toml", "ground", {"slope": 1}, "'slope' does not match"),
        ("crane.toml", "joints.0.maxDistance", 1, "'maxDistance' does not match"),
        ("crane.toml", "joints.0.kind", "rope", "'maxDistance' is a required"),
        ("conveyor.toml", "actuators.0.speed", "fast", "'fast' does not match"),
        ("four-cylinder.toml", "actuators.0.profile", {"ramp": {}}, "'time' is a required"),
        ("modules.toml", "components.0.python", None, "not valid"),
        ("modules.toml", "shafts.0.to", None, "'to' is a required"),
    ],
)
def test_the_schema_and_the_reader_both_refuse_a_mistake(file, path, value, complaint, monkeypatch):
    """A value of None leaves the key out."""
    monkeypatch.chdir(ROOT / "examples")
    data = table = read(file)
    *way, key = path.split(".")
    for step in way:
        table = table[int(step) if step.isdigit() else step]
    if value is None:
        del table[key]
    else:
        table[key] = value
    assert complaint in "\n".join(problems(data))
    is_scene = is_scene_data(data)
    with pytest.raises(ModelError):
        Scene(**data) if is_scene else check_model(data)


def test_a_case_needs_its_tolerance():
    data = read("cases.toml")
    del data["cases"][0]["tolerance"]
    assert problems(data) == ["$.cases[0]: 'tolerance' is a required property"]


def test_a_toml_file_may_name_its_schema(tmp_path):
    (file := tmp_path / "m.toml").write_text('#:schema ./s.json\nparts = [{ name = "a" }]\n')
    assert [part.name for part in ShaftNetwork.load(file).parts] == ["a"]


def test_the_command_prints_writes_and_locates_the_schema(tmp_path):
    def run(*words):
        return CliRunner().invoke(app, ["schema", *map(str, words)])

    assert json.loads(run().stdout) == SCHEMA
    assert json.loads(Path(run("--path").stdout.strip()).read_text()) == SCHEMA
    copied, model = tmp_path / "schema.json", tmp_path / "model.json"
    assert [run("-o", copied).exit_code for _ in range(2)] == [0, 0]
    assert json.loads(copied.read_text()) == SCHEMA
    model.write_text('{"parts": []}')
    assert "name another file" in str(run("-o", model).exception)
    assert model.read_text() == '{"parts": []}'
