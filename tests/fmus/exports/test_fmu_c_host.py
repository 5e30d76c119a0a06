"""The native binary in a host that has no Python."""

import os
import re
import shutil
import struct
import subprocess
import sys

import fmpy
import pytest

from support.fmus import FMI_HEADERS, HERE, STEP, car, missing, run, tool

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads ELF and uses glibc")


@pytest.fixture(scope="module")
def expected():
    """The bits of the speed that the host prints, from the Python API."""
    network = car()
    network.set("engine", throttle=1)
    for _ in range(120):
        network.step(STEP)
    return struct.pack(">d", network.state().parts["rearLeft"].speed).hex()


@pytest.fixture(scope="module")
def drive(tmp_path_factory):
    program = tmp_path_factory.mktemp("host") / "reload_host"
    run(tool("cc"), "-std=c99", f"-I{FMI_HEADERS}", HERE / "c/reload_host.c", "-o", program, "-ldl")

    def drive_car(folder, uri="", cycles=1, **settings):
        description = fmpy.read_model_description(folder, validate=False)
        reference = {v.name: str(v.valueReference) for v in description.modelVariables}
        references = (reference["engine.throttle"], reference["parts.rearLeft.speed"])
        arguments = (library_in(folder), description.guid, uri, str(cycles), *references)
        return run(program, *arguments, env={"LC_ALL": "C"} | settings).split()

    return drive_car


def library_in(folder):
    [library] = folder.glob("binaries/*/car.so")
    return library


def test_twenty_loads_give_the_same_bits_and_a_clean_exit(unpacked, drive, expected):
    assert drive(unpacked(car), cycles=20) == [expected] * 20 + ["0.5"]


def test_library_needs_nothing_and_shows_only_the_34_functions(unpacked):
    library = library_in(unpacked(car))
    assert "NEEDED" not in run(tool("readelf"), "-d", library)
    symbols = re.findall(r"(\S+) +(\w+)$", run(tool("readelf"), "-W", "--dyn-syms", library), re.M)
    defined = {name for section, name in symbols if section.isdigit()}
    assert not [name for section, name in symbols if section == "UND"]
    assert len(defined) == 34
    header = (FMI_HEADERS / "fmi2Functions.h").read_text(errors="replace")
    assert defined <= set(re.findall(r"fmi2FullName\((fmi2\w+)\)", header))


@pytest.mark.parametrize("name", ["a b", "müller", "run(1)", "50%"])
def test_any_unpack_path_and_uri_form(unpacked, drive, expected, tmp_path, name):
    folder = shutil.copytree(unpacked(car), tmp_path / name)
    uri = (folder / "resources").as_uri()
    for start in ("file:///", "file:/", "file://localhost/"):
        assert drive(folder, uri.replace("file:///", start))[0] == expected


def test_decimal_comma_changes_nothing_and_is_kept(unpacked, drive, expected, tmp_path):
    command = (tool("localedef"), "-i", "de_DE", "-f", "ISO-8859-1", tmp_path / "de_DE")
    if subprocess.run(command, capture_output=True, env=os.environ | {"LC_ALL": "C"}).returncode:
        missing("glibc's locale sources, to generate de_DE")
    assert drive(unpacked(car), LC_ALL="de_DE", LOCPATH=str(tmp_path)) == [expected, "0,5"]
