"""Runs that keep no traces warn of a coupling that goes wrong, as `simulate` does."""

import pytest

from shaftnet.adapters._common.c_component import CComponent
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._scenes.runs.monitor import Monitor
from shaftnet.fmus._scenes.scene import layout_of
from support.common import MASTERS
from support.scenes import free_rolling_tyres, vehicle

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
PORTS = "disagree at the ports of 'car'.*shorten the step"


def shaken():
    body, wheels = vehicle("car", initialSpeed=5)
    shaking = [{"from": "8000 * cos(10 * pi * time)", "to": "car.forceY"}]
    return Scene(bodies=[body], wheels=wheels, tyres=free_rolling_tyres(), connections=shaking)


@pytest.mark.parametrize("master", MASTERS)
def test_a_stepped_run_warns_once_of_ports_that_disagree(master):
    run = shaken().start(step=0.1, master=master)
    with pytest.warns(RuntimeWarning, match=PORTS):
        run.step(1)
    run.step(2)
    shaken().start(step=1 / 240, master=master).step(3)


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_one_fmu_logs_it_from_an_early_piece(tmp_path, runtime):
    fmu = export_fmu(shaken(), tmp_path / "car.fmu", runtime, platforms=["host"], step=0.1)
    with pytest.warns(RuntimeWarning, match=PORTS) as heard:
        simulate_fmu(fmu, 3, 1)
    assert len(heard) == 1
    simulate_fmu(fmu, 3, 1 / 240)


@pytest.mark.parametrize("master", MASTERS)
@pytest.mark.parametrize("steps", [{}, {"car": "1/240"}, {"bodies": "1/30"}])
def test_a_fast_turn_gives_no_warning_at_any_rates(master, steps):
    body, wheels = vehicle("car", initialSpeed=30)
    scene = Scene(bodies=[body], wheels=wheels, tyres=free_rolling_tyres(), steps=steps)
    run = scene.start(master=master)
    run.set("fl", steer=0.03)
    run.step(3)
    assert run.state().bodies["car"].y > 1


@pytest.mark.parametrize(
    ("offset", "alarm"),
    [(lambda n: n % 2, 1), (lambda n: n == 20, 0), (lambda n: n % 10 == 0, 0)],
    ids=["chatter", "one surprise", "six swaps in a window"],
)
def test_a_shaft_chatters_if_its_faster_side_keeps_changing(offset, alarm):
    networks = [{"name": name, "parts": [{"name": "m", "inertia": 1}]} for name in "ab"]
    scene = Scene(networks=networks, shafts=[{"name": "s", "from": "a.m", "to": "b.m"}])
    monitor = CComponent(Monitor(layout_of(scene), 1 / 60, {}).model)
    near, far, code = range(3)
    monitor.start(0)
    for n in range(1, 61):
        monitor.set(near, n / 6)
        monitor.set(far, n / 6 + 0.01 * offset(n))
        monitor.step(1 / 60)
    assert monitor.get(code) == alarm
