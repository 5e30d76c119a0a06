"""An FMU with the Python runtime in a C host that unloads it, from any folder."""

import os
import struct
import subprocess
import sys

import fmpy
import pytest

from shaftnet.fmus import Scene, export_fmu
from support.fmus import FMI_HEADERS, HERE, run, tool, wheel
from support.outside_fmus import unruly_fmu

from .drivers.python_environment import preloaded_python, python_path

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses glibc")
# 1 N.m for 2 s on 2 kg.m2.
SPEED = 1.0


def numbers_of(done):
    return [struct.unpack(">d", bytes.fromhex(b))[0] for b in done.stdout.decode().split()[:-1]]


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "wheel.fmu"
    return export_fmu(wheel(), path, "python", platforms=["host"])


@pytest.fixture(scope="module")
def c_host(archive):
    program = archive.with_name("reload_host")
    run(tool("cc"), f"-I{FMI_HEADERS}", HERE / "c/reload_host.c", "-o", program, "-ldl")

    def drive(
        folder, start, environment, path=archive, names=("wheel.torque", "parts.wheel.speed")
    ):
        fmpy.extract(path, folder)
        contents, [library] = fmpy.read_model_description(path), folder.glob("binaries/*/*.so")
        uri = (folder / "resources").as_uri().replace("file:///", start)
        by_name = {v.name: str(v.valueReference) for v in contents.modelVariables}
        references = [by_name[name] for name in names]
        command = program, library, contents.guid, uri, "3"
        # Memory that is written to once it is freed then shows.
        environment |= {"LC_ALL": "C", "MALLOC_PERTURB_": "165", "PATH": os.environ["PATH"]}
        return subprocess.run([*command, *references], env=environment, capture_output=True)

    return drive


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start"),
    [("run(1) 50%", "file:/"), ("Büro", "file:///"), ("a%20b", "file://localhost/")],
)
def test_three_loads_and_a_clean_exit(c_host, tmp_path, name, start):
    environment = python_path(tmp_path / "packages") | preloaded_python()
    done = c_host(tmp_path / name, start, environment)
    assert (done.returncode, done.stderr) == (0, b"")
    assert numbers_of(done) == pytest.approx([SPEED] * 3, rel=1e-12)


@pytest.mark.slow
def test_a_scenes_outside_fmu_gets_its_process_in_such_a_host_too(c_host, tmp_path):
    member = {"name": "k", "fmu": str(unruly_fmu(tmp_path))}
    scene = Scene(components=[member], fmu={"inputs": ["k.u"]})
    path = export_fmu(scene, tmp_path / "scene.fmu", "python", platforms=["host"])
    environment = python_path(tmp_path / "packages") | preloaded_python()
    done = c_host(tmp_path / "Büro", "file:///", environment, path, ("k.u", "k.y"))
    assert (done.returncode, done.stderr) == (0, b"")
    assert numbers_of(done) == pytest.approx([6] * 3, rel=1e-12)


def test_a_host_without_python_gets_no_instance(c_host, tmp_path):
    done = c_host(tmp_path / "fmu", "file:///", {})
    assert (done.returncode, done.stderr) == (1, b"car != NULL\n")


def test_fmus_in_odd_folders_follow_each_other_in_a_python_host(archive, tmp_path):
    other = export_fmu(wheel(4.0), tmp_path / "other.fmu", "python", platforms=["host"])
    for path, name, speed in ((archive, "Büro", SPEED), (other, "車", SPEED / 2)):
        folder = fmpy.extract(path, tmp_path / name)
        result = fmpy.simulate_fmu(str(folder), stop_time=2, start_values={"wheel.torque": 1})
        assert result["parts.wheel.speed"][-1] == pytest.approx(speed, rel=1e-12)
