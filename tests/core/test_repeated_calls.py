"""`set` and `state` take short ways when they are called again and again."""

import copy
import dataclasses
import math
import pickle

import numpy as np
import pytest

from shaftnet import Gear, LinkState, ModelError, Part, PartState, ShaftNetwork, State
from shaftnet.core._network import kernel_of


def pair(**fields):
    parts = [Part(name="a", inertia=1, torque=2, **fields), Part(name="b", inertia=4)]
    return ShaftNetwork(parts, [Gear(name="g", a="a", b="b", ratio=2)])


def test_a_state_and_its_pieces_keep_their_values_through_later_steps():
    net, kept = pair(), []
    for _ in range(3):
        net.step(1.0)
        kept.append((net.state(), net.state().parts, net.state().parts["a"]))
    net.set("a", drag=1)
    net.step(1.0)
    net.reset()
    for time, (state, parts, part) in enumerate(kept, start=1):
        speeds = [state.parts["a"].speed, parts["a"].speed, part.speed, 2 * parts["b"].speed]
        assert speeds == pytest.approx([time] * 4)
        assert (state.time, state.energy.kinetic) == pytest.approx((time, time**2))


def test_a_state_that_is_not_kept_copies_nothing(monkeypatch):
    net = pair()
    monkeypatch.setattr(kernel_of(net), "copy_outputs", None)
    for time in (1, 2):
        net.step(1.0)
        part = net.state().parts["a"]
        assert part.speed == pytest.approx(time)


def test_a_state_behaves_as_its_dataclass():
    net = pair()
    net.step(1.0)
    state = net.state()
    part, link = state.parts["a"], state.links["g"]
    for view, plain in ((state, State), (part, PartState), (link, LinkState)):
        assert isinstance(view, plain)
        assert (
            view == plain(**vars(view)) == copy.deepcopy(view) == pickle.loads(pickle.dumps(view))
        )
        assert repr(view) == repr(plain(**vars(view)))
        for name in vars(view):
            with pytest.raises(dataclasses.FrozenInstanceError):
                setattr(view, name, 0)
    assert dataclasses.replace(part, speed=5) != part
    assert dataclasses.asdict(link)["kind"] == "gear"
    assert hash(part) == hash(state.parts["a"])


@pytest.mark.parametrize(
    ("field", "bad"),
    [
        *[("friction", -1.0), ("torque", math.nan), ("torque", math.inf)],
        *[("torque", True), ("torque", "1 kg"), ("torque", 10**400), ("torque", None)],
    ],
)
def test_a_field_that_was_set_before_still_refuses_a_bad_value(field, bad):
    net = pair()
    net.set("a", torque=4.0, friction=0.0, damping=0.0)
    with pytest.raises(ModelError, match=field):
        net.set("a", damping=9.0, **{field: bad})
    net.step(1.0)
    assert net.state().parts["a"].speed == pytest.approx(2)


@pytest.mark.parametrize("number", [float, int, np.float64, np.float32])
def test_the_last_of_several_values_acts_and_is_saved(number, tmp_path):
    net = pair()
    for torque, brake in ((1, 1), (3, 2), (6, -1)):
        net.set("a", torque=number(torque))
        net.set("a", {"brake": number(brake)})
    net.step(1.0)
    assert net.state().parts["a"].speed == pytest.approx(3)
    net.save(tmp_path / "now.toml", current=True)
    saved = ShaftNetwork.load(tmp_path / "now.toml").parts[0]
    assert (saved.torque, saved.brake) == (6, 0)


def test_an_optional_field_comes_back_under_its_other_spelling():
    net = pair()
    net.set("a", drivenSpeed=5.0)
    net.set("a", driven_speed=None)
    net.set("a", drivenSpeed=7.0)
    net.step(1.0)
    assert net.state().parts["a"].speed == 7


def test_a_field_is_still_found_after_the_tables_have_moved():
    net = pair()
    net.set("b", torque=0.0)
    net.set("a", drag=0)
    net.set("b", torque=4.0)
    net.step(1.0)
    assert net.state().parts["a"].speed == pytest.approx(2)


def test_the_results_of_repeated_runs_share_nothing_that_can_change():
    network = pair()
    first, second = network.simulate(1, 0.5), network.simulate(1, 0.5)
    for name, variable in first.variables.items():
        is_shared = np.shares_memory(variable.values, second.variables[name].values)
        assert not (is_shared and variable.values.flags.writeable)
        variable.attrs["units"] = "furlong"
    assert second["time"].units == "s"
    # An inertia of 1 + 4 / 2² = 2 under a torque of 2.
    speed = network.simulate(1, 0.5)["parts.a.speed"]
    assert speed.units == "rad/s"
    assert speed.values == pytest.approx([0, 0.5, 1])


@pytest.mark.parametrize("order", ["abc", "cba", "bca", "bac"])
def test_values_take_effect_in_whatever_order_they_are_set(order):
    torques = {"a": 1, "b": 2, "c": 3}
    net = ShaftNetwork([Part(name=name, inertia=1) for name in torques], [])
    for factor in (1, 10):
        for name in order:
            net.set(name, torque=factor * torques[name])
        net.step(1.0)
    assert [part.speed for part in net.state().parts.values()] == pytest.approx([11, 22, 33])


@pytest.mark.slow
def test_a_large_hub_turns_with_one_accurate_solve_in_each_tick():
    count = 10_000
    parts = [Part(name=f"p{n}", inertia=0.1, friction=1) for n in range(count)]
    gears = [Gear(name=f"g{n}", a="p0", b=f"p{n}", ratio=1) for n in range(1, count)]
    net = ShaftNetwork(parts, gears)
    net.set("p0", torque=2 * count)
    net.step(0.025)
    before = kernel_of(net).effort()["solves"]
    net.step(0.025)
    assert kernel_of(net).effort()["solves"] == before + 1
    assert net.state().parts["p1"].speed == pytest.approx(0.5, rel=2e-12)
