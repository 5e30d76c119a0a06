"""What an SSP archive holds. tests/fmus/hosts runs one."""

import zipfile
from pathlib import Path

import fmpy
import pytest
from fmpy.validation import validate_fmu
from lxml import etree

from shaftnet import ModelError
from shaftnet.fmus import Scene, export_ssp
from support.common import EXAMPLES
from support.scenes import FLYWHEEL, block, wires

SCHEMA = Path(fmpy.__file__).parent / "ssp/schema/SystemStructureDescription.xsd"


def structure(archive):
    with zipfile.ZipFile(archive) as files:
        return etree.fromstring(files.read("SystemStructure.ssd"))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    scene = Scene.load(EXAMPLES / "drive-cycle.toml")
    return export_ssp(scene, tmp_path_factory.mktemp("ssp") / "cycle.ssp", step=0.02)


def test_it_is_valid_ssp_1_with_the_solver_annotation(archive, tmp_path):
    root = structure(archive)
    etree.XMLSchema(file=str(SCHEMA)).assertValid(root)
    assert root.get("version") == "1.0"
    [master] = root.iterfind("{*}System/{*}Annotations//{*}FixedStepMaster")
    assert (master.get("description"), master.get("stepSize")) == ("oms-ma", "0.02")
    sources = [component.get("source") for component in root.iterfind(".//{*}Component")]
    with zipfile.ZipFile(archive) as files:
        assert [validate_fmu(files.extract(source, tmp_path)) for source in sources] == [[]] * 4


def test_only_connected_inputs_are_declared(archive):
    root = structure(archive)
    declared = [
        (component.get("name"), connector.get("name"))
        for component in root.iterfind(".//{*}Component")
        for connector in component.iterfind(".//{*}Connector[@kind='input']")
    ]
    fed = [(c.get("endElement"), c.get("endConnector")) for c in root.iterfind(".//{*}Connection")]
    assert sorted(declared) == sorted(set(fed)) == sorted(fed)
    assert ("network", "clutch.engage") in declared
    assert ("network", "engine.brake") not in declared


def test_the_same_scene_gives_the_same_bytes_from_any_folder(archive, tmp_path):
    for name in ("drive-cycle.toml", "driver.py", "town-cycle.csv"):
        (tmp_path / name).write_bytes((EXAMPLES / name).read_bytes())
    again = export_ssp(Scene.load(tmp_path / "drive-cycle.toml"), tmp_path / "b.ssp", step=0.02)
    assert again.read_bytes() == archive.read_bytes()


def test_names_become_identifiers_and_own_steps_are_warned_of(tmp_path):
    scene = Scene(
        components=[block(tmp_path, "2 Räder", "Clock"), block(tmp_path, "2-Räder", "Echo")],
        connections=wires(("2 Räder.now", "2-Räder.heard")),
        steps={"2 Räder": 0.001},
    )
    with pytest.warns(RuntimeWarning, match="SSP gives all FMUs one step, so 2 Räder will"):
        root = structure(export_ssp(scene, tmp_path / "a.ssp"))
    names = [component.get("name") for component in root.iterfind(".//{*}Component")]
    assert len(set(names)) == 2
    assert all(name.isascii() and name.isidentifier() for name in names)


def test_a_path_of_another_kind_is_refused(tmp_path):
    with pytest.raises(ModelError, match=r"ends in \.ssp"):
        export_ssp(Scene(parts=FLYWHEEL), tmp_path / "a.fmu")
