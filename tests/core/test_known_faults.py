"""Scenarios that trip other drivetrain solvers, each with its closed form."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from shaftnet import Clutch, Differential, Gear, Part, Shaft, ShaftNetwork
from shaftnet.core._network import kernel_of

pytestmark = pytest.mark.parametrize("step", [1 / 30, 1 / 60, 1 / 1000])

CURVE = [[1000, 180], [4500, 260], [6500, 210], [7200, 0]]
REV_LIMIT = 7200 * math.pi / 30


def run(parts, links, duration, step, inputs=None, **settings):
    result = ShaftNetwork(parts, links, **settings).simulate(duration, step, inputs)
    assert result["settled"].all()
    return {name: result[name].values for name in result.variables}


def test_two_brakes_on_one_motion_share_the_load_and_let_go_together(step):
    parts = [Part(name="a", inertia=1, brake=10), Part(name="b", inertia=1, brake=30)]
    links = [Shaft(name="shaft", a="a", b="b")]
    held = run(parts, links, 1, step, {"a.torque": 20})
    assert_array_equal(held["parts.a.angle"], 0)
    assert_allclose(held["parts.a.brakeTorque"][1:], -5, rtol=1e-12)
    assert_allclose(held["parts.b.brakeTorque"][1:], -15, rtol=1e-12)
    sliding = run(parts, links, 1, step, {"a.torque": 50})
    assert_allclose(sliding["parts.b.speed"], 5 * sliding["time"], rtol=1e-12)


def test_friction_under_prescribed_motion_is_the_same_both_ways(step):
    def sweep(start):
        parts = [Part(name="host", driven_speed=start), Part(name="load", inertia=1, friction=5)]
        speeds = ([0, 1, 1.5, 2.5], [start, 0, 0, -start])
        links = [Shaft(name="shaft", a="host", b="load")]
        return run(parts, links, 3, step, {"host.drivenSpeed": speeds})

    down, up = sweep(1), sweep(-1)
    speed, friction = down["parts.load.speed"][1:], down["parts.load.brakeTorque"][1:]
    assert {-1, 0, 1} == set(np.sign(speed))
    assert_array_equal(friction[speed != 0], -5 * np.sign(speed[speed != 0]))
    assert np.abs(friction).max() <= 5
    assert_array_equal(up["parts.load.brakeTorque"], -down["parts.load.brakeTorque"])


@pytest.mark.parametrize("way", [1, -1])
def test_a_brake_stops_its_part_and_keeps_it_stopped(step, way):
    result = run([Part(name="p", inertia=2, brake=4, initial_speed=10 * way)], [], 7, step)
    expected = way * np.maximum(10 - 2 * result["time"], 0)
    assert_allclose(result["parts.p.speed"], expected, atol=1e-9)
    assert_array_equal(result["parts.p.speed"][result["time"] > 5 + step / 2], 0)
    assert (np.diff(result["energy.kinetic"]) <= 0).all()


def test_a_biased_differential_settles_while_its_torque_changes_sign(step):
    parts = [
        Part(name="in", inertia=1e-9),
        Part(name="fast", driven_speed=20),
        Part(name="slow", driven_speed=10),
    ]
    links = [Differential(name="diff", input="in", a="fast", b="slow", bias=3)]
    result = run(parts, links, 2, step, {"in.torque": ([0, 2], [400, -400])})
    torque = result["in.torque"][:-1]
    assert_allclose(result["parts.slow.linkTorque"][1:], torque / 2 + abs(torque) / 4, atol=1e-9)
    assert_allclose(result["parts.fast.linkTorque"][1:], torque / 2 - abs(torque) / 4, atol=1e-9)
    assert result["parts.slow.linkTorque"][1] == pytest.approx(300)
    assert (result["links.diff.lockTorque"] * result["links.diff.slip"] >= 0).all()


def test_a_load_exactly_at_the_limit_holds(step):
    net = ShaftNetwork(
        [
            Part(name="still", inertia=1, friction=10, torque=10),
            Part(name="motor", inertia=0.3, torque=20),
            Part(name="load", inertia=0.3),
        ],
        [Clutch(name="clutch", a="motor", b="load", capacity=10)],
    )
    for _ in range(300):
        net.step(step)
        state = net.state()
        assert state.parts["still"].angle == 0
        assert not state.links["clutch"].slipping
    assert state.parts["load"].speed == pytest.approx(20 / 0.6 * state.time, rel=1e-12)
    assert kernel_of(net).effort()["factorisations"] <= 3


def test_a_half_engaged_clutch_passes_half_its_capacity(step):
    parts = [Part(name="a", inertia=1, initial_speed=100), Part(name="b", inertia=3)]
    result = run(parts, [Clutch(name="c", a="a", b="b", capacity=150, engage=0.5)], 2, step)
    time = result["time"]
    assert_allclose(result["parts.b.speed"], 25 * np.minimum(time, 1), atol=1e-9)
    assert_array_equal(result["links.c.torque"][1:][time[1:] < 1 - step / 2], 75)
    assert abs(time[~result["links.c.slipping"]][0] - 1) <= step * 1.001
    assert result["links.c.loss"][-1] == pytest.approx(3750, rel=1e-9)


@pytest.mark.parametrize(("ratio", "throttle"), [(-3.2, 1), (3.2, -1)])
def test_the_rev_limit_holds_in_reverse(step, ratio, throttle):
    parts = [Part(name="engine", inertia=0.2, curve=CURVE, throttle=throttle), Part(name="out")]
    result = run(parts, [Gear(name="gear", a="engine", b="out", ratio=ratio)], 5, step)
    assert np.abs(result["parts.engine.speed"]).max() <= REV_LIMIT * (1 + 1e-12)
    assert result["parts.engine.speed"][-1] == pytest.approx(throttle * REV_LIMIT, rel=1e-9)
    assert result["parts.out.speed"][-1] == pytest.approx(-REV_LIMIT / 3.2, rel=1e-9)


@pytest.mark.parametrize("ticks_per_step", [1, 3, 16])
def test_a_slipping_clutch_gives_its_capacity_however_the_step_is_cut(step, ticks_per_step):
    parts = [Part(name="motor", driven_speed=1000), Part(name="load", inertia=1)]
    links = [Clutch(name="clutch", a="motor", b="load", capacity=100)]
    result = run(parts, links, 1, step, max_step=step / ticks_per_step)
    assert result["parts.load.speed"][-1] == pytest.approx(100, rel=1e-12)


def test_every_row_is_current_and_a_run_resumes_without_a_seam(step):
    net = ShaftNetwork([Part(name="p", inertia=2, torque=4)])
    whole, first = net.simulate(1, step), net.simulate(0.5, step)
    for _ in range(round(0.5 / step)):
        net.step(step)
    second = net.simulate(0.5, step)
    assert (whole["time"][0], whole["time"][-1]) == (0, 1)
    assert_allclose(whole["parts.p.speed"], 2 * whole["time"], rtol=1e-12)
    assert whole.sel(time=slice(0, 0.5)).identical(first)
    assert whole.sel(time=slice(0.5, 1)).identical(second)
