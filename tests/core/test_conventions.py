"""The conventions of docs/guides/network.md, and the solver's promises about its effort."""

import math
import random

import numpy as np
import pytest
from scipy.optimize import brentq

from shaftnet import Clutch, Differential, Gear, Part, Shaft, ShaftNetwork, SimulationError, Spring
from shaftnet.core._network import kernel_of

RAD_PER_S = math.pi / 30


def stepped(parts, links=(), step=1 / 60, **settings):
    net = ShaftNetwork(parts, links, **settings)
    net.step(step)
    return net.state()


def chain(count, **fields):
    parts = [Part(name=f"g{n}", inertia=1, **fields) for n in range(count)]
    links = [Gear(name=f"m{n}", a=f"g{n}", b=f"g{n + 1}", ratio=-1) for n in range(count - 1)]
    return ShaftNetwork(parts, links)


def test_unstated_initial_speeds_follow_with_the_least_energy():
    parts = [
        Part(name="in", initial_speed=12),
        Part(name="a", inertia=1),
        Part(name="b", inertia=3),
    ]
    parts.append(Part(name="beyond"))
    links = [
        Differential(name="diff", input="in", a="a", b="b", ratio=3),
        Clutch(name="clutch", a="a", b="beyond", capacity=1),
    ]
    state = ShaftNetwork(parts, links).state()
    assert [part.speed for part in state.parts.values()] == pytest.approx([12, 6, 2, 0])


def test_stated_speeds_that_conflict_meet_as_an_impact():
    parts = [
        Part(name="a", inertia=1, initial_speed=10),
        Part(name="b", inertia=4, initial_speed=0),
    ]
    state = stepped(parts, [Shaft(name="shaft", a="a", b="b")])
    assert state.parts["b"].speed == pytest.approx(2)
    assert state.links["shaft"].loss == pytest.approx(50 - 10)


def test_a_driven_part_reports_what_holding_its_speed_took():
    parts = [Part(name="p", inertia=2, friction=3, damping=0.5, torque=99, driven_speed=4)]
    net = ShaftNetwork(parts)
    net.set("p", driven_speed=6)
    net.step(1 / 50)
    assert net.state().parts["p"].torque == pytest.approx(2 * 2 * 50 + 3 + 0.5 * 6)


def test_a_long_step_is_cut_into_ticks_and_reports_their_mean_torque():
    parts = [Part(name="p", inertia=2, brake=4, initial_speed=1)]
    state = stepped(parts, step=2)
    assert state.parts["p"].brake_torque == pytest.approx(-2 * 1 / 2)
    # Speeds 1 - n/15 at the ends of the ticks of 1/30 s.
    assert state.parts["p"].angle == pytest.approx(sum(1 - n / 15 for n in range(1, 16)) / 30)


def test_a_rising_curve_takes_the_first_end_speed_that_it_meets():
    curve = [[0, 1], [100, 2], [200, 400], [300, 400], [400, 0]]
    step, inertia = 1 / 30, 0.01
    state = stepped([Part(name="p", inertia=inertia, curve=curve, throttle=1)], step=step)

    def imbalance(speed):
        return np.interp(speed / RAD_PER_S, *zip(*curve, strict=True)) - inertia * speed / step

    assert imbalance(250 * RAD_PER_S) > 0, "there is a second end speed further on"
    assert state.parts["p"].speed == pytest.approx(brentq(imbalance, 0, 100 * RAD_PER_S), rel=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_redundant_frictions_split_with_the_least_sum_of_squares_over_limits(seed):
    rng = random.Random(seed)
    limits = np.array([rng.uniform(1, 50) for _ in range(6)])
    speeds = np.array([1, *(rng.choice([-1, 1]) * rng.uniform(0.1, 5) for _ in range(5))])
    load = rng.uniform(0.05, 0.99) * limits @ np.abs(speeds)
    parts = [Part(name=f"p{n}", inertia=1, friction=limits[n]) for n in range(6)]
    links = [Gear(name=f"g{n}", a=f"p{n}", b="p0", ratio=speeds[n]) for n in range(1, 6)]
    net = ShaftNetwork(parts, links)
    # It arrives from sliding, so the warm start is no help.
    net.set("p0", torque=-2 * limits @ np.abs(speeds))
    net.step(1e-6)
    net.set("p0", torque=load)
    for _ in range(3):
        net.step(1 / 60)

    def split(multiplier):
        return limits * np.clip(multiplier * speeds, -1, 1)

    expected = split(brentq(lambda m: split(m) @ speeds - load, 0, 100, xtol=1e-14))
    actual = [-part.brake_torque for part in net.state().parts.values()]
    assert actual == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("closing_ratio", "turns"), [(1 / 3, True), (0.333333, False)])
def test_a_gear_loop_turns_only_if_its_ratios_agree(closing_ratio, turns):
    parts = [Part(name="a", inertia=1, torque=10), Part(name="b", inertia=9)]
    links = [
        Gear(name="out", a="a", b="b", ratio=3),
        Gear(name="back", a="b", b="a", ratio=closing_ratio),
    ]
    state = stepped(parts, links, step=1)
    assert state.settled
    assert state.parts["a"].speed == pytest.approx(5 if turns else 0, abs=1e-12)


def test_a_clutch_holds_in_a_loop_whose_ratios_agree_to_twelve_digits():
    parts = [Part(name="a", inertia=1, torque=10, initial_speed=30), Part(name="b", inertia=9)]
    links = [
        Gear(name="out", a="a", b="b", ratio=3),
        Gear(name="back", a="b", b="c", ratio=0.333333333333),
        Clutch(name="clutch", a="c", b="a", capacity=50),
    ]
    clutch = stepped([*parts, Part(name="c")], links, step=1).links["clutch"]
    assert not clutch.slipping
    assert clutch.torque == pytest.approx(0, abs=1e-9)


def test_immovable_parts_that_disagree_give_the_least_squared_slips():
    parts = [
        Part(name="slow", driven_speed=2),
        Part(name="mid"),
        Part(name="fast", driven_speed=10),
    ]
    links = [Shaft(name="shaft", a="mid", b="slow"), Gear(name="gear", a="fast", b="mid", ratio=2)]
    state = stepped(parts, links)
    assert not state.settled
    # (v - 2)^2 / 2 + (10 - 2 v)^2 / 5 is least at v = 50 / 13.
    assert state.parts["mid"].speed == pytest.approx(50 / 13)


def test_a_wedged_lock_holds_its_preload_and_is_not_settled():
    parts = [
        Part(name="in"),
        Part(name="a", driven_speed=1),
        Part(name="b", inertia=1, torque=-500),
    ]
    links = [
        Differential(name="diff", input="in", a="a", b="b", bias=9, preload=7),
        Gear(name="loop", a="in", b="b", ratio=0.8),
    ]
    # b must turn at 5/3, so the lock slips. Then b's balance needs 0.3 |T| = 0.4 |T| + a load.
    state = stepped(parts, links)
    assert not state.settled
    assert state.links["diff"].lock_torque == pytest.approx(-7)


def test_changing_inertia_or_stiffness_counts_as_supplied_energy():
    parts = [Part(name="frame", driven_speed=0), Part(name="held", driven_speed=0)]
    parts.append(Part(name="p", inertia=1, initial_speed=4))
    net = ShaftNetwork(
        parts, [Spring(name="s", a="frame", b="held", stiffness=2, initial_windup=3)]
    )
    net.set("p", inertia=3)
    net.set("s", stiffness=10)
    net.step(0.01)
    assert net.state().energy.supplied == pytest.approx(2 * 16 / 2 + 8 * 9 / 2)


def test_time_and_angle_keep_their_digits_over_a_million_steps():
    net = ShaftNetwork([Part(name="p", initial_speed=0.7)])
    result = net.simulate(1000, 1e-3, outputs=["parts.p.angle"])
    assert result["parts.p.angle"][-1] == pytest.approx(700, rel=1e-15)


def test_an_overflow_is_an_error_that_leaves_the_state():
    net = ShaftNetwork([Part(name="p", initial_speed=1)])
    before = net.state()
    net.set("p", torque=1e200)
    with pytest.raises(SimulationError, match="extreme torque"):
        net.step(0.01)
    assert net.state() == before


def test_a_steady_tick_costs_one_solve_even_when_the_step_jitters():
    net = chain(80, friction=1)
    net.set("g0", torque=200)
    net.step(1 / 60)
    net.step(1 / 60)
    before = kernel_of(net).effort()
    for n in range(2, 602):
        net.step((n + 1) / 60 - n / 60)
    after = kernel_of(net).effort()
    assert after["factorisations"] == before["factorisations"]
    assert after["solves"] - before["solves"] == 600


def test_a_long_chain_of_clutches_lets_go_in_bounded_work():
    def factorisations(count):
        parts = [Part(name=f"p{n}", inertia=1, friction=1) for n in range(count)]
        links = [
            Clutch(name=f"c{n}", a=f"p{n}", b=f"p{n + 1}", capacity=2 * (count - n))
            for n in range(count - 1)
        ]
        net = ShaftNetwork(parts, links)
        net.set("p0", torque=10 * count)
        net.step(1 / 60)
        state = net.state()
        assert state.settled
        # The first clutch slips, and drives all the rest against their friction.
        assert state.parts["p0"].speed == pytest.approx((8 * count - 1) / 60)
        momentum = sum(part.speed for part in state.parts.values())
        assert momentum == pytest.approx(9 * count / 60)
        return kernel_of(net).effort()["factorisations"]

    assert max(factorisations(100), factorisations(2000)) < 80
