"""Scenes exported as SSP, in other people's masters."""

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_fmu, export_ssp
from support.common import ROOT

from .drivers.python_environment import preloaded_python, python_path
from .drivers.run_libcosim import require_libcosim
from .drivers.run_omsimulator import lua_string, run_lua

pytestmark = pytest.mark.slow

# A whole number of nanoseconds, which libcosim counts in.
STEP, STEPS = 0.02, 150


def in_libcosim(archive, signals, folder):
    require_libcosim()
    from libcosimpy.CosimExecution import CosimExecution
    from libcosimpy.CosimObserver import CosimObserver

    execution = CosimExecution.from_ssp_file(str(archive))
    observer = CosimObserver.create_last_value()
    assert execution.add_observer(observer)
    places = []
    for fmu, name in signals:
        slave = execution.slave_index_from_instance_name(fmu)
        references = {v.name.decode(): v.reference for v in execution.slave_variables(slave)}
        places.append((slave, [references[name]]))
    samples = []
    for _ in range(STEPS):
        assert execution.step()
        samples.append([observer.last_real_values(*place)[0] for place in places])
    return np.array(samples)


def in_omsimulator(archive, signals, folder):
    readings = ", ".join(
        f'got(oms_getReal(model .. ".root.{fmu}.{name}"))' for fmu, name in signals
    )
    script = f"""
    samples = io.open("samples.txt", "w")
    model, status = oms_importFile({lua_string(archive)})
    ok(status)
    ok(oms_instantiate(model))
    ok(oms_initialize(model))
    for number = 1, {STEPS} do
      ok(oms_stepUntil(model, (number - 0.5) * {STEP}))
      samples:write(table.concat({{{readings}}}, " "), "\\n")
    end
    samples:close()
    ok(oms_terminate(model))
    ok(oms_delete(model))
    """
    log = run_lua(script, folder, python_path(folder / "packages") | preloaded_python())
    assert "error" not in log, log
    assert "loop" not in log, log
    return np.loadtxt(folder / "samples.txt", ndmin=2)


HOSTS = pytest.mark.parametrize("host", [in_libcosim, in_omsimulator])


@HOSTS
def test_the_rear_drive_scene_agrees_with_our_jacobi_run(host, tmp_path):
    scene = Scene.load(ROOT / "examples" / "rear-drive.toml")
    signals = [
        ("bodies", "bodies.car.speed"),
        ("bodies", "wheels.rl.load"),
        ("network", "parts.engine.speed"),
        ("network", "wheels.rl.force"),
    ]
    theirs = host(export_ssp(scene, tmp_path / "car.ssp", step=STEP), signals, tmp_path)
    result = scene.simulate(STEPS * STEP, STEP, master="jacobi")
    ours = np.column_stack([result[name][1:] for _, name in signals])
    assert ours[-1, 0] > 2
    assert theirs == pytest.approx(ours, rel=1e-6, abs=1e-6)


@HOSTS
def test_parameters_arrive_and_unconnected_inputs_keep_their_starts(host, tmp_path):
    source = ShaftNetwork([{"name": "motor", "drivenSpeed": 0}], fmu={"inputs": []})
    export_fmu(source, tmp_path / "source.fmu", platforms=["host"])
    parameters = {"motor.drivenSpeed": 100}
    scene = Scene(
        components=[{"name": "source", "fmu": tmp_path / "source.fmu", "parameters": parameters}],
        parts=[{"name": "hub", "drivenSpeed": 0}, {"name": "disc", "inertia": 2, "brake": 1}],
        links=[
            {"name": "clutch", "kind": "clutch", "a": "hub", "b": "disc"}
            | {"capacity": 10, "engage": 0.5}
        ],
        connections=[{"from": "source.parts.motor.speed", "to": "hub.drivenSpeed"}],
    )
    archive = export_ssp(scene, tmp_path / "rig.ssp", step=STEP)
    speeds = host(archive, [("network", "parts.disc.speed")], tmp_path)[:, 0]
    assert np.diff(speeds) / STEP == pytest.approx((10 * 0.5 - 1) / 2)
