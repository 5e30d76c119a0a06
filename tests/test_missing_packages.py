"""Where an install leaves a package out, only what needs it says so."""

import importlib.metadata
import subprocess
import sys
import types

import pytest
import xarray as xr

from shaftnet import ShaftNetwork, SimulationError
from shaftnet.core._base import optional
from shaftnet.fmus import Scene
from shaftnet.reports import plot
from support.common import CAR, EXAMPLES, column

WITHOUT_THEM = """
import sys
sys.modules.update(mujoco=None, h5py=None, h5netcdf=None, orjson=None)
from shaftnet._cli import main
main()
"""
HINGED = EXAMPLES / "crane.toml"


def without_them(folder, *arguments):
    command = [sys.executable, "-c", WITHOUT_THEM, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
def test_a_network_and_a_car_on_its_road_need_none_of_them(tmp_path):
    for model in (CAR, EXAMPLES / "rear-drive.toml"):
        done = without_them(tmp_path, "simulate", model, "--duration", "1", "-o", "run.csv")
        assert done.returncode == 0, done.stderr
        assert column(tmp_path / "run.csv", "time")[-1] == 1
    sweep = "sweep", CAR, "--duration", "1", "--vary", "gear.ratio=2,3", "-o"
    assert without_them(tmp_path, *sweep, "cases.csv").returncode == 0
    assert set(column(tmp_path / "cases.csv", "gear.ratio")) == {2, 3}
    for command in (sweep, ("simulate", CAR, "-o")):
        assert without_them(tmp_path, *command, "run.nc").stderr.startswith("error: NetCDF-4 files")
    assert not (tmp_path / "run.nc").exists()


def test_only_netcdf_4_needs_h5py_to_be_read(tmp_path, monkeypatch):
    log = xr.Dataset({"gear.ratio": ("time", [2.0, 2.0])}, {"time": [0.0, 1.0]})
    log.to_netcdf(tmp_path / "old.nc", engine="scipy")
    log.to_netcdf(tmp_path / "new.nc", engine="h5netcdf")
    monkeypatch.setitem(sys.modules, "h5py", None)
    car = ShaftNetwork.load(CAR)
    assert car.simulate(0.1, inputs=tmp_path / "old.nc")["gear.ratio"][0] == 2
    for read in (plot, lambda path: car.simulate(0.1, inputs=path)):
        with pytest.raises(SimulationError, match="use CSV, or run `pip install h5py h5netcdf`"):
            read(tmp_path / "new.nc")


@pytest.mark.parametrize("module", [None, types.SimpleNamespace(__version__="4.0.1")])
def test_joints_name_the_mujoco_that_they_need(module, monkeypatch):
    monkeypatch.setitem(sys.modules, "mujoco", module)
    with pytest.raises(SimulationError, match=r"run `pip install mujoco-core==4\.2\.0`"):
        Scene.load(HINGED).simulate(0.1)


def test_the_mix_with_mujoco_3_is_named_with_its_cure(tmp_path, monkeypatch, request):
    (record := tmp_path / "mujoco-3.3.7.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mujoco\nVersion: 3.3.7\n")
    monkeypatch.syspath_prepend(tmp_path)
    optional._mujoco_mix.cache_clear()
    request.addfinalizer(optional._mujoco_mix.cache_clear)
    cure = r"mujoco 3\.3\.7 is installed.*pip uninstall -y mujoco mujoco-core"
    with pytest.warns(RuntimeWarning, match=cure):
        Scene.load(HINGED).simulate(0.1)
    monkeypatch.setitem(sys.modules, "mujoco", None)
    with pytest.raises(SimulationError, match=cure):
        Scene.load(HINGED).simulate(0.1)


def test_the_guard_knows_the_pinned_version():
    assert importlib.metadata.version("mujoco-core") == optional.MUJOCO_VERSION
