"""FMI 3.0 exports: what they share with FMI 2.0, and the calls that differ."""

import re
import sys
import zipfile
from pathlib import Path

import fmpy
import pytest
from fmpy import fmi3
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu
from lxml import etree

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import Scene, export_fmu
from support.common import EXAMPLES
from support.fmus import FMI_HEADERS, STRICT_C, car, oddly_named, rig, run, tool

TYPES = {"Real": "Float64", "Integer": "Int32", "Boolean": "Boolean"}


def disc():
    return ShaftNetwork([{"name": "disc", "inertia": 2, "torque": 6}], name="disc")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("fmi3") / "disc.fmu"
    export_fmu(disc(), path, platforms="host", fmi=3)
    return Path(fmpy.extract(path, path.with_suffix("")))


class Host:
    def __init__(self, folder, token=None, **options):
        description = fmpy.read_model_description(folder, validate=False)
        self.reference = {v.name: v.valueReference for v in description.modelVariables}
        self.log = []
        self.fmu = fmi3.FMU3Slave(
            guid=token or description.guid, modelIdentifier="disc", unzipDirectory=str(folder)
        )
        try:
            self.fmu.instantiate(logMessage=lambda *e: self.log.append(e[3].decode()), **options)
        except Exception as error:
            raise RuntimeError(self.log) from error

    def start(self, **times):
        self.fmu.enterInitializationMode(**times)
        self.fmu.exitInitializationMode()
        return self

    def get(self, *names):
        return self.fmu.getFloat64([self.reference[name] for name in names])


@pytest.fixture
def host(folder):
    opened = Host(folder)
    yield opened
    opened.fmu.freeInstance()


@pytest.mark.parametrize(
    ("build", "naming"),
    [
        (rig, "flat"),
        (oddly_named, "flat"),
        pytest.param(oddly_named, "structured", marks=pytest.mark.slow),
        pytest.param(
            lambda: Scene.load(EXAMPLES / "lane-change.toml"), "flat", marks=pytest.mark.slow
        ),
        pytest.param(
            lambda: ShaftNetwork.load(EXAMPLES / "petrol-car.toml"), "flat", marks=pytest.mark.slow
        ),
    ],
)
def test_it_is_valid_and_has_the_variables_and_bits_of_fmi_2(build, naming, tmp_path):
    old, new = (
        export_fmu(build(), tmp_path / f"{fmi}.fmu", platforms="host", naming=naming, fmi=fmi)
        for fmi in (2, 3)
    )
    assert validate_fmu(str(new)) == []
    before, after = (fmpy.read_model_description(path, validate=False) for path in (old, new))
    assert (before.fmiVersion, after.fmiVersion) == ("2.0", "3.0")
    assert before.guid != after.guid
    *variables, time = after.modelVariables
    assert (time.name, time.causality, time.unit) == ("time", "independent", "s")
    keys = "name valueReference causality variability start min max unit description quantity"
    for one, other in zip(before.modelVariables, variables, strict=True):
        assert TYPES[one.type] == other.type
        assert [getattr(one, k) for k in keys.split()] == [getattr(other, k) for k in keys.split()]
    given = {v.name: 0.8 for v in variables if v.name.endswith("throttle") and v.start}
    first, second = (
        fmpy.simulate_fmu(path, False, 0, 2, output_interval=1 / 64, start_values=given)
        for path in (old, new)
    )
    assert len(first) == 129
    assert first.dtype.names == second.dtype.names
    for name in first.dtype.names:
        assert first[name].astype(float).tobytes() == second[name].astype(float).tobytes(), name


def test_time_is_read_among_other_variables(host):
    host.start(startTime=5).fmu.doStep(5, 0.5)
    values = host.get("time", "parts.disc.speed", "time", "disc.torque")
    assert values == pytest.approx([5.5, 6 / 2 * 0.5, 5.5, 6], rel=1e-12)
    assert host.fmu.doStep(5.5, 0.25) == (False, False, False, 5.75)


def test_time_gives_way_to_a_part_of_that_name(tmp_path):
    path = export_fmu(ShaftNetwork([{"name": "time"}]), tmp_path / "a.fmu", platforms=[], fmi=3)
    assert fmpy.read_model_description(path).modelVariables[-1].name == "time_"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f, r: f.setFloat64([r["time"]], [1]), "time is the independent variable"),
        (lambda f, r: f.getInt32([r["time"]]), "read it with fmi3GetFloat64"),
        (lambda f, r: f.setFloat64([r["disc.inertia"]], [-2]), "disc.inertia = -2: give more than"),
        (lambda f, r: f.getFloat64([r["time"] + 1]), "no Float64 has the value reference"),
        (lambda f, r: f.getInt32([r["settled"]]), "settled is no Int32"),
        (lambda f, r: f.getFloat32([0]), "fmi3GetFloat32 fits no variable"),
        (lambda f, r: f.getFloat64([0], nValues=2), "one value for each reference"),
        (lambda f, r: f.doStep(0, 3), "past stopTime = 2"),
        (lambda f, r: f.doStep(1, 0.5), "go back with fmi3SetFMUState"),
        (lambda f, r: f.enterEventMode(), "fmi3EnterEventMode is not offered"),
        (lambda f, r: f.enterInitializationMode(), "called after fmi3ExitInitializationMode"),
    ],
)
def test_a_refused_call_says_why_and_changes_nothing(host, call, message):
    host.start(stopTime=2)
    with pytest.raises(FMICallException) as raised:
        call(host.fmu, host.reference)
    assert raised.value.status == fmi3.fmi3Error
    [logged] = host.log
    assert message in logged
    host.fmu.doStep(0, 1)
    assert host.get("parts.disc.speed") == pytest.approx([3])


@pytest.mark.parametrize(
    ("options", "message"),
    [({"token": "100%s"}, "token given is 100%s"), ({"eventModeUsed": True}, "no event mode")],
)
def test_instances_that_it_cannot_give(folder, options, message):
    with pytest.raises(RuntimeError, match=message):
        Host(folder, **options)


def test_a_serialised_state_resumes_in_another_instance_and_reset_forgets_it(host, folder):
    host.start().fmu.setFloat64([host.reference["disc.torque"]], [8])
    host.fmu.doStep(0, 1)
    saved = host.fmu.serializeFMUState(host.fmu.getFMUState())
    other = Host(folder)
    other.fmu.setFMUState(other.fmu.deserializeFMUState(saved))
    other.fmu.doStep(1, 1)
    assert other.get("time", "parts.disc.speed") == pytest.approx([2, 8])
    other.fmu.reset()
    assert other.start().get("time", "parts.disc.speed", "disc.torque") == [0, 0, 6]
    other.fmu.freeInstance()


def test_the_build_description_is_valid_and_names_the_source(folder):
    schema = etree.XMLSchema(file=str(FMI_HEADERS.parent / "schema/fmi3/fmi3BuildDescription.xsd"))
    description = etree.parse(folder / "sources/buildDescription.xml")
    schema.assertValid(description)
    assert description.xpath("//SourceFile/@name") == ["disc.c"]
    assert (folder / "sources/disc.c").exists()


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="uses GNU tools")
@pytest.mark.parametrize("prefix", ["", "disc_"])
def test_sources_build_without_a_warning_and_show_all_75_functions(folder, prefix, tmp_path):
    library = tmp_path / "disc.so"
    flags = (*STRICT_C, f"-I{FMI_HEADERS}", *["-DFMI3_OVERRIDE_FUNCTION_PREFIX"] * (not prefix))
    run(tool("cc"), *flags, "-shared", "-fPIC", folder / "sources/disc.c", "-o", library, "-lm")
    header = (FMI_HEADERS / "fmi3Functions.h").read_text(errors="replace")
    standard = {prefix + name for name in re.findall(r"FMI3_Export\s+(fmi3\w+)TYPE", header)}
    assert len(standard) == 75
    assert set(run(tool("nm"), "-D", "--defined-only", "-j", library).split()) == standard


@pytest.mark.slow
def test_a_scenes_sources_compile_as_one_file(tmp_path):
    scene = Scene.load(EXAMPLES / "lane-change.toml")
    fmpy.extract(export_fmu(scene, tmp_path / "a.fmu", platforms=[], fmi=3), tmp_path / "a")
    [source] = tmp_path.glob("a/sources/*.c")
    assert run(tool("cc"), *STRICT_C, f"-I{FMI_HEADERS}", "-fsyntax-only", source) == ""


@pytest.mark.skipif(sys.platform != "linux", reason="reads ELF")
def test_the_library_takes_three_functions_from_its_host(folder):
    [library] = folder.glob("binaries/*-linux/disc.so")
    assert run(tool("nm"), "-D", "-u", "-j", library).split() == ["calloc", "free", "vsnprintf"]


@pytest.mark.parametrize("name", ["win64", "x86_64-windows"])
def test_a_platform_goes_by_either_name(name, tmp_path):
    with zipfile.ZipFile(export_fmu(disc(), tmp_path / "a.fmu", platforms=name, fmi=3)) as archive:
        binaries = [file for file in archive.namelist() if file.startswith("binaries/")]
    assert binaries == ["binaries/x86_64-windows/disc.dll"]


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (car, {"fmi": 1}, "use 2 or 3"),
        (car, {"fmi": True}, "use 2 or 3"),
        (car, {"fmi": 3, "runtime": "python"}, "only FMI 2.0; use the native runtime"),
        (lambda: Scene.load(EXAMPLES / "modules.toml"), {"fmi": 3}, "'clutch'.*export as FMI 2.0"),
    ],
)
def test_what_cannot_be_exported_is_refused(build, options, message, tmp_path):
    with pytest.raises(ModelError, match=message):
        export_fmu(build(), tmp_path / "a.fmu", **options)
    assert not list(tmp_path.iterdir())
