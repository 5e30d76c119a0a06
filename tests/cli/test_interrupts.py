"""Ctrl-C stops a run that would take hours, and the steps so far are kept."""

import pickle
import signal
import sys

import numpy as np
import pandas as pd
import pytest

from shaftnet import Interrupted, Part, ShaftNetwork, Spring, _cli
from shaftnet.core._runtime import events
from shaftnet.core._runtime.kernel import Kernel
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._master import master
from support.common import EXAMPLES

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")


@pytest.fixture
def ctrl_c_in(monkeypatch):
    """Python's own handler for Ctrl-C gets a signal, 50 ms of CPU time into a method."""
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)

    def arrange(owner, name):
        method = getattr(owner, name)

        def armed(*arguments):
            monkeypatch.setattr(owner, name, method)
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.05)
            return method(*arguments)

        monkeypatch.setattr(owner, name, armed)

    yield arrange
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    signal.signal(signal.SIGVTALRM, before)


def wheels(**settings):
    parts = [Part(name=f"w{n}", inertia=2, torque=4) for n in range(200)]
    return ShaftNetwork(parts, **settings)


def rattle():
    """It takes 1 s to cross the play, and π / 100 s to bounce back."""
    parts = [Part(name="frame", driven_speed=0), Part(name="a", inertia=1, initial_speed=1)]
    spring = Spring(name="s", a="a", b="frame", stiffness=1e4, backlash=1)
    return ShaftNetwork(parts, [spring], method="precise")


def assert_accelerates(times, speeds, duration):
    assert 0 < np.max(times) < duration
    assert np.asarray(speeds) == pytest.approx(2 * np.asarray(times), rel=1e-9)


@pytest.mark.parametrize("settings", [{}, {"max_step": 1e-4}, {"method": "precise"}])
def test_a_network_keeps_its_steps_so_far(ctrl_c_in, settings):
    ctrl_c_in(Kernel, "run")
    with pytest.raises(KeyboardInterrupt, match="stopped at t = ") as stop:
        wheels(**settings).simulate(1e4, 0.01, {"w0.torque": 4}, outputs=["parts.w0.speed"])
    result = pickle.loads(pickle.dumps(stop.value)).result
    assert_accelerates(result.time, result["parts.w0.speed"], 1e4)


@pytest.mark.parametrize("method", ["tick", "precise"])
def test_one_long_step_is_stopped_and_undone(ctrl_c_in, method):
    net = wheels(max_step=1e-6, method=method)
    for done in (0, 1):
        ctrl_c_in(Kernel, "step")
        with pytest.raises(KeyboardInterrupt):
            net.step(50.0)
        net.step(1e-5)
        assert net.state().parts["w0"].speed == pytest.approx(2e-5 * (done + 1))


@pytest.mark.parametrize("room", [3, 10_000])
def test_events_are_those_of_the_steps_kept(ctrl_c_in, monkeypatch, room):
    monkeypatch.setattr(events, "_FIRST_CAPACITY", room)
    ctrl_c_in(Kernel, "run")
    with pytest.raises(Interrupted) as stop:
        rattle().simulate(1e5, 0.75, outputs=["parts.a.speed"])
    result = stop.value.result
    assert result.sizes["event"] > 0
    assert result.identical(
        rattle().simulate(float(result.time[-1]), 0.75, outputs="parts.a.speed")
    )


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_an_fmu_keeps_its_steps_so_far(ctrl_c_in, runtime, tmp_path):
    wheel = ShaftNetwork([Part(name="w", inertia=2, torque=4)], max_step=1e-6)
    path = export_fmu(wheel, tmp_path / "wheel.fmu", runtime, platforms=["host"])
    ctrl_c_in(master._Master, "advance")
    with pytest.raises(Interrupted) as stop:
        simulate_fmu(path, 1e3, 0.01, outputs=["parts.w.speed"])
    assert_accelerates(stop.value.result.time, stop.value.result["parts.w.speed"], 1e3)


def test_a_scene_keeps_its_steps_so_far(ctrl_c_in):
    scene = Scene.load(EXAMPLES / "rear-drive.toml")
    ctrl_c_in(master._Master, "advance")
    with pytest.raises(Interrupted) as stop:
        scene.simulate(1e3)
    result = stop.value.result
    assert result.sizes["time"] > 2
    assert result.identical(scene.simulate(float(result.time[-1])))


def test_the_command_writes_what_it_has(ctrl_c_in, tmp_path, capsys):
    model, table = tmp_path / "wheels.toml", tmp_path / "run.csv"
    wheels(max_step=1e-4).save(model)
    words = ["simulate", model, "--duration", "1e4", "--record", "parts.w0.speed", "-o", table]
    ctrl_c_in(Kernel, "run")
    with pytest.raises(SystemExit) as ended:
        _cli.app(list(map(str, words)))
    assert ended.value.code == 130
    assert "stopped at t = " in capsys.readouterr().err
    written = pd.read_csv(table)
    assert_accelerates(written["time"], written["parts.w0.speed"], 1e4)
