"""ModelStructure against behaviour: an output may follow only what is declared for it."""

import math
import warnings
import xml.etree.ElementTree as ET

import fmpy
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_actuators, export_block, export_fmu, export_ssp
from support.common import EXAMPLES, ROOT

CLUTCH = f"{EXAMPLES / 'clutch.py'}:FadingClutch"
ACTUATORS = ROOT / "tests/release/64f5f79/files/actuators.toml"
BLOCK = """
from shaftnet.adapters import Block, Input, Output, Parameter

class Gain(Block):
    u = Input("In")
    gain = Parameter("Out over in", default=2.0)
    y = Output("Out")

    def start(self):
        self.step(0)

    def step(self, step):
        self.y = self.gain * self.u
"""


def moved(variable):
    """Another value that the variable takes."""
    if variable.type == "Boolean":
        return variable.start != "true"
    start = float(variable.start or 1)
    low, high = float(variable.min or -math.inf), float(variable.max or math.inf)
    if not variable.type.startswith(("Real", "Float")):
        return int(start + 1 if start + 1 <= high else max(start - 1, low))
    raised = start * 1.001 if start else 0.25
    return raised if low <= raised <= high else start * 0.999


def outputs_after(folder, description, changed, is_stepping):
    """Every output, after `changed` were set during initialization or after a step."""
    fmu = fmpy.instantiate_fmu(folder, description)

    def change():
        for v in changed:
            getattr(fmu, "set" + v.type)([v.valueReference], [moved(v)])

    def read():
        outputs = (unknown.variable for unknown in description.outputs)
        return [getattr(fmu, "get" + v.type)([v.valueReference])[0] for v in outputs]

    if description.fmiVersion == "2.0":
        fmu.setupExperiment(startTime=0)
        fmu.enterInitializationMode()
    else:
        fmu.enterInitializationMode(startTime=0)
    if is_stepping:
        fmu.exitInitializationMode()
        fmu.doStep(0, 0.01)
        change()
        samples = [read()]
    else:
        read()
        change()
        samples = [read()]
        fmu.exitInitializationMode()
        samples.append(read())
    fmu.freeInstance()
    assert not any(math.isnan(value) for row in samples for value in row)
    return list(zip(*samples, strict=True))


def followers(path):
    """Checks the declarations, and returns the initial outputs that did follow something.

    The variables that an output is declared free of are changed together, so a few runs do.
    """
    folder = fmpy.extract(path, path.with_suffix(""))
    description = fmpy.read_model_description(folder, validate=False)
    settable = [v for v in description.modelVariables if v.causality in ("input", "parameter")]
    live = [v for v in settable if v.variability != "fixed"]
    followed = set()
    for unknowns, knowns, is_stepping in (
        (description.initialUnknowns, settable, False),
        (description.outputs, live, True),
    ):
        plain = outputs_after(folder, description, [], is_stepping)
        lists = [
            u.dependencies if u.dependencies is None else set(u.dependencies) for u in unknowns
        ]
        for declared in {frozenset(each) for each in lists if each is not None}:
            free = [v for v in knowns if v not in declared]
            probed = outputs_after(folder, description, free, is_stepping)
            for unknown, own, before, after in zip(unknowns, lists, plain, probed, strict=True):
                assert own != declared or before == after, (path.name, unknown.variable.name)
        if not is_stepping:
            inputs = [v for v in knowns if v.causality == "input" or "initialSpeed" in v.name]
            probed = outputs_after(folder, description, inputs, False)
            rows = zip(unknowns, plain, probed, strict=True)
            followed = {u.variable.name for u, before, after in rows if before != after}
    return followed


def clutched(torque=0, flange=None, **keys):
    parts = [
        {"name": "a", "inertia": 1, "initialSpeed": 3, "torque": 5},
        {"name": "b", "inertia": 2, "brake": 1} | ({"flange": flange} if flange else {}),
        {"name": "c", "inertia": 1, "damping": 0.1, "torque": torque},
    ]
    links = [
        {"name": "k", "kind": "clutch", "a": "a", "b": "b", "capacity": 10},
        {"name": "s", "kind": "spring", "a": "b", "b": "c", "stiffness": 50},
    ]
    return ShaftNetwork(parts, links, **keys)


PORT = {"shaftPorts": [{"name": "out", "part": "b"}]}
NETWORKS = {
    "port": PORT,
    "equilibrium": {"start": "equilibrium"},
    "engaged": {"start": "engaged", "fmu": {"inputs": ["a.torque"]}, **PORT},
    "flange": {"flange": {"input": "speed", "inertia": 1}},
    "expressions": {
        "torque": "g * u",
        "parameters": {"g": 2},
        "inputs": {"u": 1},
        "signals": {"y": "g * u + parts.a.speed", "z": "lag(u, 0.1) + time"},
        **PORT,
    },
}


@pytest.mark.parametrize(("runtime", "fmi"), [("native", 2), ("native", 3), ("python", 2)])
@pytest.mark.parametrize("name", NETWORKS)
def test_networks(name, runtime, fmi, tmp_path):
    network = clutched(**NETWORKS[name])
    path = export_fmu(network, tmp_path / "a.fmu", runtime, platforms="host", fmi=fmi)
    followed = followers(path)
    assert "parts.a.speed" in followed
    declared = fmpy.read_model_description(path, validate=False).initialUnknowns
    assert "input" not in {v.causality for unknown in declared for v in unknown.dependencies}


def test_a_module(tmp_path):
    path = export_block(CLUTCH, tmp_path / "a.fmu", {"capacity": 40})
    assert "shafts.source.speed" in followers(path)


def test_a_block_alone_and_in_a_scene_beside_a_module_with_a_free_end(tmp_path):
    (tmp_path / "gain.py").write_text(BLOCK)
    block = f"{tmp_path / 'gain.py'}:Gain"
    assert followers(export_block(block, tmp_path / "a.fmu")) == {"y"}
    scene = Scene(
        components=[
            {"name": "gain", "python": block},
            {"name": "clutch", "python": CLUTCH, "parameters": {"capacity": 40}},
        ],
        parts=[{"name": "hub", "inertia": 1, "initialSpeed": 2}],
        shafts=[{"name": "in", "from": "hub", "to": "clutch"}],
        connections=[{"from": "gain.y", "to": "hub.torque"}],
    )
    assert "gain.y" in followers(export_fmu(scene, tmp_path / "b.fmu", "python"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    ["automatic", "hybrid-car", "straight-line"],
)
def test_example_networks(name, tmp_path):
    network = ShaftNetwork.load(EXAMPLES / f"{name}.toml")
    followers(export_fmu(network, tmp_path / "a.fmu", platforms="host"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "file",
    [
        *(EXAMPLES / f"{n}.toml" for n in ("modules", "rear-drive", "lane-change", "crane")),
        ACTUATORS,
    ],
    ids=lambda file: file.stem,
)
def test_scenes_whole_and_member_by_member(file, tmp_path):
    scene = Scene.load(file)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        paths = [export_fmu(scene, tmp_path / "whole.fmu", platforms="host")]
        fmpy.extract(export_ssp(scene, tmp_path / "a.ssp"), tmp_path / "ssp")
    if file == ACTUATORS:
        paths.append(export_actuators(scene, tmp_path / "actuators.fmu"))
    for path in (*paths, *tmp_path.glob("ssp/resources/*.fmu")):
        followers(path)


@pytest.mark.slow
def test_a_large_network_has_no_lists_that_grow_with_its_square(tmp_path):
    parts = [{"name": f"p{n}", "inertia": 1} for n in range(200)]
    path = export_fmu(ShaftNetwork(parts, fmu={"inputs": []}), tmp_path / "a.fmu", platforms=[])
    root = ET.parse(f"{fmpy.extract(path, tmp_path / 'a')}/modelDescription.xml")
    assert {u.get("dependencies") for u in root.find("ModelStructure/InitialUnknowns")} == {None}
