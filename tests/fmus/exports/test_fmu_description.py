"""What a host reads in modelDescription.xml, and that the binary bears it out."""

import math
import re
import tomllib
import xml.etree.ElementTree as ET

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import export_fmu, simulate_fmu
from support.common import EXAMPLES
from support.fmus import ODD_NAMES, car, oddly_named, rig, wheel

NETWORK_KEYS = {"format", "name", "maxStep", "method", "parts", "links", "fmu"}
BUILDERS = {"no links": wheel, "rig": rig, "odd names": oddly_named} | {
    path.name: lambda path=path: ShaftNetwork.load(path)
    for path in sorted(EXAMPLES.rglob("*.toml"))
    if tomllib.loads(path.read_text("utf-8")).keys() <= NETWORK_KEYS
}
each_network = pytest.mark.parametrize("build", BUILDERS.values(), ids=BUILDERS)


def variables_of(path):
    return {v.name: v for v in fmpy.read_model_description(path, validate=False).modelVariables}


def named(variables, causality):
    return [name for name, variable in variables.items() if variable.causality == causality]


def described(network, folder, **options):
    return variables_of(export_fmu(network, folder / "a.fmu", platforms=[], **options))


@each_network
@pytest.mark.parametrize("naming", ["flat", "structured"])
@pytest.mark.slow
def test_validator_finds_nothing(unpacked, build, runtime, naming):
    assert validate_fmu(str(unpacked(build, runtime, naming).with_suffix(".fmu"))) == []


@each_network
def test_starts_are_those_in_the_binary(new, build):
    instance = new(build)
    for name, variable in instance.variables.items():
        if variable.causality == "output":
            assert variable.start is None
        else:
            assert instance[name] == float({"true": 1, "false": 0}.get(s := variable.start, s))


@each_network
def test_agrees_with_python_to_the_bit(unpacked, build, runtime):
    folder = unpacked(build, runtime)
    real_inputs = [
        v for v in variables_of(folder).values() if (v.causality, v.type) == ("input", "Real")
    ]
    inputs = {
        variable.name: ([0, 1], [float(variable.start), float(variable.start) * 0.5 + 0.7])
        for variable in real_inputs
        if ".curve[" not in variable.name
    }
    ours = simulate_fmu(folder.with_suffix(".fmu"), 2, 1 / 30, inputs)
    python = build().simulate(2, 1 / 30, inputs)
    assert any(ours[name].values[-1] != ours[name].values[0] for name in {*ours} - {*inputs})
    for name in ours:
        np.testing.assert_array_equal(ours[name], python[name], err_msg=name)


def test_a_start_that_needs_17_digits_keeps_them(tmp_path):
    assert float(described(wheel(0.1 + 0.2), tmp_path)["wheel.inertia"].start) == 0.1 + 0.2


def test_no_output_depends_on_an_input(unpacked, runtime):
    root = ET.parse(unpacked(rig, runtime) / "modelDescription.xml").getroot()
    scalars = enumerate(root.iter("ScalarVariable"), 1)
    expected = [
        {"index": str(n), "dependencies": ""} for n, v in scalars if v.get("causality") == "output"
    ]
    assert expected
    assert [unknown.attrib for unknown in root.find("ModelStructure/Outputs")] == expected
    scalars = enumerate(root.iter("ScalarVariable"), 1)
    parameters = " ".join(str(n) for n, v in scalars if v.get("causality") == "parameter")
    initial = [entry | {"dependencies": parameters} for entry in expected]
    assert [unknown.attrib for unknown in root.find("ModelStructure/InitialUnknowns")] == initial


def test_units_have_their_si_meaning(unpacked, runtime):
    description = fmpy.read_model_description(unpacked(rig, runtime))
    units = {unit.name: unit for unit in description.unitDefinitions}
    variables = {variable.name: variable for variable in description.modelVariables}
    assert {variable.unit for variable in variables.values()} - {None} == units.keys()
    expected = {  # kg, m, s, rad, factor
        "motor.inertia": (1, 2, 0, 0, 1),
        "coil.stiffness": (1, 2, -2, -1, 1),
        "coil.damping": (1, 2, -1, -1, 1),
        "parts.motor.torque": (1, 2, -2, 0, 1),
        "parts.motor.speed": (0, 0, -1, 1, 1),
        "parts.motor.rpm": (0, 0, -1, 1, 2 * math.pi / 60),
        "energy.kinetic": (1, 2, -2, 0, 1),
        "maxStep": (0, 0, 1, 0, 1),
    }
    for name, meaning in expected.items():
        base = units[variables[name].unit].baseUnit
        assert (base.kg, base.m, base.s, base.rad, base.factor) == pytest.approx(meaning), name
    [rpm] = units["rad/s"].displayUnits
    assert rpm.factor * 2 * math.pi == pytest.approx(60)
    assert all(variable.description for variable in variables.values())


def test_default_naming_is_flat_with_a_scalar_port_for_each_input(unpacked, runtime):
    description = fmpy.read_model_description(unpacked(car, runtime))
    assert description.variableNamingConvention == "flat"
    throttle = variables_of(unpacked(car, runtime))["engine.throttle"]
    assert (throttle.causality, throttle.type) == ("input", "Real")
    signals = [each for each in description.modelVariables if each.causality != "parameter"]
    assert {variable.type for variable in signals} == {"Real", "Boolean"}


def test_flat_names_are_the_users_own(unpacked, runtime):
    variables = variables_of(unpacked(oddly_named, runtime))
    for inertia, name in enumerate(ODD_NAMES, 1):
        assert float(variables[f"{name}.inertia"].start) == inertia
        assert f"parts.{name}.speed" in variables


def test_structured_names_are_plain_unique_and_map_back(unpacked, open_fmu, runtime):
    instance = open_fmu(unpacked(oddly_named, runtime, "structured")).start().step(0.01)
    assert len(instance.variables) == len(instance.description.modelVariables)
    flat_names = {}
    for name, variable in instance.variables.items():
        assert re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*(\[\d+\])?)*", name, re.ASCII)
        assert not any(other.startswith(name + ".") for other in instance.variables)
        renamed = re.search(r" \(([^()]*\.[^()]*)\)$", variable.description)
        flat_names[renamed[1] if renamed else name] = name
    assert flat_names.keys() == variables_of(unpacked(oddly_named, runtime)).keys()
    assert flat_names["rear_left.torque"] == "rear_left.torque"
    for inertia, name in enumerate(ODD_NAMES, 1):
        speed = instance[flat_names[f"parts.{name}.speed"]]
        assert speed == pytest.approx(0.01 / inertia, rel=1e-12)


def test_names_that_would_collide_are_refused(tmp_path):
    network = ShaftNetwork([{"name": "parts", "curve": [[0, 1], [1, 0]]}, {"name": "curve[1]"}])
    with pytest.raises(ModelError, match=r"two variables would be named 'parts\.curve"):
        described(network, tmp_path)


def test_without_a_list_every_set_field_is_an_input(unpacked):
    variables = variables_of(unpacked(rig))
    parameters = named(variables, "parameter")
    settings = {"maxStep", "method", "tolerance", "start"}
    assert {name for name in parameters if not re.search(r"\.initial|\.curve\[", name)} == settings
    assert {"hub.inertia", "diff.locked", "coil.stiffness"} <= {*named(variables, "input")}
    assert variables["motor.initialSpeed"].variability == "fixed"
    assert variables["motor.curve[2].rpm"].variability == "tunable"


def test_driven_speed_and_curve_exist_only_where_declared(unpacked):
    names = variables_of(unpacked(rig))
    assert [name for name in names if "drivenSpeed" in name] == ["belt.drivenSpeed"]
    assert [name for name in names if "curve" in name] == [
        f"motor.curve[{point}].{column}" for point in (1, 2) for column in ("rpm", "torque")
    ]


def test_lists_narrow_inputs_and_outputs(tmp_path):
    lists = {"inputs": ["*.engage", "motor.curve"], "outputs": ["parts.*t.speed", "settled"]}
    variables = described(ShaftNetwork(rig().parts, rig().links, fmu=lists), tmp_path)
    points = {name for name in variables if "curve" in name}
    assert {*named(variables, "input")} == {"clutch.engage", "drag.engage", *points}
    speeds = [f"parts.{name}.speed" for name in ("left", "right", "belt")]
    # An alarm stays, whatever the list says.
    assert named(variables, "output") == [*speeds, "settled", "overdamped"]
    ratio = variables["gear.ratio"]
    assert (ratio.causality, ratio.variability) == ("parameter", "tunable")


def test_empty_lists_are_valid(tmp_path):
    variables = described(wheel(fmu={"inputs": [], "outputs": []}), tmp_path)
    assert named(variables, "parameter") == list(variables)
    assert validate_fmu(str(tmp_path / "a.fmu")) == []


def test_current_exports_what_was_set(tmp_path, runtime):
    network = wheel(2)
    network.set("wheel", inertia=4, torque=8, drivenSpeed=None)
    for current, speed in ((False, 0), (True, 2)):
        path = export_fmu(network, tmp_path / "a.fmu", runtime, current=current, platforms="host")
        assert float(variables_of(path)["wheel.inertia"].start) == (4 if current else 2)
        assert simulate_fmu(path, 1)["parts.wheel.speed"][-1] == pytest.approx(speed, rel=1e-12)


def test_it_proposes_ten_seconds_at_60_hz(unpacked, runtime):
    proposed = fmpy.read_model_description(unpacked(car, runtime)).defaultExperiment
    assert (float(proposed.stopTime), float(proposed.stepSize)) == (10, 1 / 60)
