"""The C sources in a native FMU, built by other tools."""

import os
import re
import shutil
import sys
import sysconfig

import fmpy
import pytest
from fmpy.build import build_platform_binary

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu
from support.fmus import FMI_HEADERS, HERE, STRICT_C, oddly_named, rig, run, tool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses GNU tools")


@pytest.fixture
def prefixing_headers(tmp_path):
    """FMPy's headers never add FMI2_FUNCTION_PREFIX. These do, as the standard's do."""
    folder = shutil.copytree(FMI_HEADERS, tmp_path / "headers")
    header = folder / "fmi2Functions.h"
    text, plain = header.read_text(errors="replace"), "#define fmi2FullName(name) name"
    prefixed = (
        "#define JOIN_NOW(a, b) a##b\n#define JOIN(a, b) JOIN_NOW(a, b)\n"
        "#define fmi2FullName(name) JOIN(FMI2_FUNCTION_PREFIX, name)"
    )
    assert plain in text
    header.write_text(
        text.replace(plain, f"#ifdef FMI2_FUNCTION_PREFIX\n{prefixed}\n#else\n{plain}\n#endif")
    )
    return folder


@pytest.mark.slow
def test_fmpy_builds_a_binary_that_gives_the_same_bits(unpacked, open_fmu, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    for name in ("cc", "cmake", "make"):
        tool(name)
    folder = fmpy.extract(export_fmu(rig(), tmp_path / "rig.fmu", platforms=[]), tmp_path / "rig")
    build_platform_binary(folder)
    built, shipped = open_fmu(folder), open_fmu(unpacked(rig))
    for instance in (built, shipped):
        instance["motor.throttle"] = 1
        instance.start().step(count=600)
    assert built.values() == shipped.values()
    assert built.save() == shipped.save()


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.slow
def test_sources_build_without_a_warning(unpacked, prefixing_headers, tmp_path, level):
    [source] = unpacked(oddly_named).glob("sources/*.c")
    library = tmp_path / "model.so"
    flags = (*STRICT_C, level, f"-I{prefixing_headers}", "-DFMI2_OVERRIDE_FUNCTION_PREFIX")
    run(tool("cc"), *flags, "-shared", "-fPIC", source, "-o", library, "-lm")
    shown = run(tool("nm"), "-D", "--defined-only", "-j", library).split()
    assert len(shown) == 34
    assert all(name.startswith("fmi2") for name in shown)
    # A call through the loader could land in another FMU of the process.
    assert not re.findall(r"\bfmi2\w+", run(tool("readelf"), "-W", "-r", library))


@pytest.mark.slow
def test_two_source_fmus_link_into_one_program(prefixing_headers, tmp_path):
    sources, guids = [], []
    for name, inertia in (("light", 2), ("heavy", 5)):
        network = ShaftNetwork([{"name": "wheel", "inertia": inertia, "torque": 10}], name=name)
        fmpy.extract(export_fmu(network, tmp_path / "a.fmu", platforms=[]), tmp_path / name)
        description = fmpy.read_model_description(tmp_path / name)
        [listed] = description.buildConfigurations[0].sourceFileSets[0].sourceFiles
        sources.append(tmp_path / name / "sources" / listed)
        guids.append(description.guid)
    [speed] = [v for v in description.modelVariables if v.name == "parts.wheel.speed"]
    program = tmp_path / "two_models"
    flags = (*STRICT_C, f"-I{prefixing_headers}")
    run(tool("cc"), *flags, HERE / "c/two_models.c", *sources, "-o", program, "-lm")
    speeds = [float(line) for line in run(program, *guids, str(speed.valueReference)).split()]
    assert speeds == pytest.approx([10 / 2, 10 / 5], rel=1e-12)
