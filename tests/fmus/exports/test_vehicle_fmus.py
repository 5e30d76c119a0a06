"""A car's bodies and tyres as native FMUs."""

import shutil
import sys
import zipfile

import fmpy
import pytest

from shaftnet.fmus import Scene
from shaftnet.fmus._scenes.scene import layout_of
from support.adapters import SMALL_TIR, car_data
from support.fmus import FMI_HEADERS, STRICT_C, run, tool

INPUTS = {
    "bodies": {"fl.steer": 0.2, "car.roll.sent": 900, "car.roll.sentTime": 1, "car.torqueZ": 800},
    "tyres": {"fl.load": 3500, "fl.groundSpeed": 20, "fl.slipSpeed": 0.7, "fl.sideSpeed": 0.9},
}
each_fmu = pytest.mark.parametrize("name", INPUTS)


def exported(name, folder, platforms):
    ground = {"grade": 0.1, "patches": [{"x": [1, 5], "grip": 0.2}]}
    data = car_data({"drag": 0.4, "initialSpeed": 9}, {"tyre": "t"}, ground=ground)
    scene = Scene(**data, tyres=[{"name": "t", "file": str(SMALL_TIR)}])
    layout_of(scene).subsystems[name].export(folder / "own.fmu", platforms)
    return folder / "own.fmu"


@each_fmu
def test_it_has_sources_and_no_python(name, tmp_path):
    files = zipfile.ZipFile(exported(name, tmp_path, [])).namelist()
    assert f"sources/{name}.c" in files
    assert not [file for file in files if file.startswith("resources/")]


@each_fmu
@pytest.mark.slow
def test_it_has_a_binary_for_every_platform(name, tmp_path):
    path = exported(name, tmp_path, None)
    folders = {f.split("/")[1] for f in zipfile.ZipFile(path).namelist() if "binaries/" in f}
    assert folders >= {"linux64", "win64", "darwin64", "aarch64-darwin"}


@each_fmu
@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="uses GNU tools")
def test_another_compiler_gives_the_same_bits_without_a_warning(name, open_fmu, tmp_path):
    shipped = fmpy.extract(exported(name, tmp_path, ["host"]), tmp_path / "shipped")
    built = shutil.copytree(shipped, tmp_path / "built")
    [library] = built.glob("binaries/*/*.so")
    flags = (*STRICT_C, "-O3", "-march=native", f"-I{FMI_HEADERS}", "-shared", "-fPIC")
    run(tool("cc"), *flags, built / f"sources/{name}.c", "-o", library, "-lm")
    instances = [open_fmu(folder) for folder in (built, shipped)]
    for instance in instances:
        for variable, value in INPUTS[name].items():
            instance[variable] = value
        before = instance.start().values()
        instance.step(count=200)
        assert instance.values() != before
    assert instances[0].save() == instances[1].save()
