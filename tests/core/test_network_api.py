import copy
import dataclasses
import pickle

import numpy as np
import pytest

from shaftnet import Clutch, Differential, Gear, ModelError, Part, ShaftNetwork
from support.common import CAR


@pytest.fixture
def car():
    return ShaftNetwork.load(CAR)


def drive(net, steps=30):
    for _ in range(steps):
        net.step(1 / 60)
    return net.state()


def test_both_spellings_and_both_forms_build_the_same_network():
    typed = ShaftNetwork([Part(name="p", initial_speed=3, damping=1)], max_step=0.01)
    plain = ShaftNetwork([{"name": "p", "initialSpeed": 3, "damping": 1}], maxStep=0.01)
    assert drive(typed) == drive(plain)
    assert typed.parts == plain.parts


def test_state_is_an_immutable_snapshot_of_the_last_step(car):
    before = car.state()
    car.set("engine", throttle=0.8)
    assert car.state().parts["engine"].throttle == 0
    after = drive(car)
    assert (before.time, before.parts["engine"].speed) == (0, 100)
    assert after.parts["engine"].throttle == 0.8
    assert (after.links["gear"].kind, after.links["gear"].ratio) == ("gear", 3.2)
    assert after.links["diff"].slipping is True
    with pytest.raises(dataclasses.FrozenInstanceError):
        after.parts["engine"].speed = 0
    with pytest.raises(TypeError):
        after.parts["engine"] = None
    assert pickle.loads(pickle.dumps(after)) == after


def test_running_values_that_overshoot_are_clamped(car):
    car.set("clutch", {"engage": 1.4})
    car.set("rearLeft", brake=-5)
    state = drive(car, 1)
    assert (state.links["clutch"].engage, state.parts["rearLeft"].brake) == (1, 0)


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("engin", {"throttle": 1}, "did you mean `engine`"),
        ("engine", {"throttle": 1, "frction": 1}, "did you mean `friction`"),
        ("engine", {"throttle": 1, "inertia": -1}, "inertia = -1: give 0 or more"),
        ("engine", {"throttle": float("nan")}, "finite"),
        ("engine", {"throttle": 1, "initialSpeed": 3}, "only at the start"),
        ("engine", {"throttle": 1, "curve": [[2, 1], [1, 1]]}, "rising rpm"),
        ("gear", {"ratio": 1e101}, "compound past 1e100"),
        ("gear", {"a": "engine"}, "structure"),
        ("diff", {"locked": "yes"}, "true or false"),
    ],
)
def test_a_refused_set_changes_nothing(car, name, fields, message):
    with pytest.raises(ModelError, match=message):
        car.set(name, **fields)
    assert drive(car) == drive(ShaftNetwork.load(CAR))


@pytest.mark.parametrize("step", [0, -1, float("nan"), float("inf"), "soon", 1e9])
def test_a_refused_step_changes_nothing(car, step):
    car.set("engine", throttle=1)
    before = car.state()
    with pytest.raises(ModelError, match="step"):
        car.step(step)
    assert car.state() == before


@pytest.mark.parametrize(
    "duplicate", [ShaftNetwork.copy, copy.deepcopy, lambda n: pickle.loads(pickle.dumps(n))]
)
def test_a_copy_continues_identically_and_independently(car, duplicate):
    car.set("engine", throttle=1, curve=[[0, 100], [5000, 0]])
    drive(car, 3)
    car.set("gear", ratio=2)
    twin = duplicate(car)
    assert drive(twin) == drive(car)
    twin.set("engine", throttle=0)
    assert drive(twin) != drive(car)
    twin.reset()
    assert drive(twin) == drive(ShaftNetwork.load(CAR))


def test_any_part_can_be_given_a_curve_or_a_driven_speed_and_lose_it_again():
    net = ShaftNetwork([Part(name="p", inertia=2)])
    net.set("p", curve=[[0, 8]], throttle=0.5)
    net.step(1)
    assert net.state().parts["p"].speed == pytest.approx(2)
    net.set("p", drivenSpeed=7)
    net.step(1)
    assert net.state().parts["p"].speed == 7
    net.set("p", drivenSpeed=None, curve=None, torque=-2)
    net.step(1)
    assert net.state().parts["p"].speed == pytest.approx(6)


@pytest.mark.parametrize("suffix", [".toml", ".json"])
def test_save_writes_the_authored_values_unless_asked_for_the_current(car, tmp_path, suffix):
    path = tmp_path / f"saved{suffix}"
    car.set("gear", ratio=0.1 + 0.2)
    car.save(path)
    saved = ShaftNetwork.load(path)
    assert (saved.name, saved.parts, saved.links) == ("car", car.parts, car.links)
    car.save(path, current=True)
    assert ShaftNetwork.load(path).links[1].ratio == 0.1 + 0.2
    assert "rear*.brake" in path.read_text()


def test_simulate_matches_stepping_and_leaves_the_network(car):
    car.set("engine", throttle=0.7)
    result = car.simulate(0.5, 1 / 60)
    assert car.state().time == 0
    assert result["parts.engine.speed"][-1] == drive(car).parts["engine"].speed
    assert result["parts.engine.linkTorque"].attrs["units"] == "N.m"
    assert result["links.clutch.slipping"].dtype == bool


@pytest.mark.parametrize(
    ("name", "given", "at_each_step"),
    [
        ("p.torque", 3, [3, 3, 3, 3]),
        ("p.torque", lambda t: 10 * t, [0, 1, 2, 3]),
        ("p.torque", ([0.1, 0.3], [2, 4]), [2, 2, 3, 4]),
        ("p.torque", ([0, 0.3, 0.3], [1, 1, 9]), [1, 1, 1, 9]),
        ("p.torque", ([0, 0.3], [1, 4], "discrete"), [1, 1, 1, 4]),
        ("gear.ratio", ([0, 0.3], [1, 4]), [1, 1, 1, 4]),
        ("gear.ratio", ([0, 0.3], [1, 4], "continuous"), [1, 2, 3, 4]),
        ("diff.locked", ([0, 0.2], [False, True]), [0, 0, 1, 1]),
    ],
)
def test_a_step_reads_its_inputs_at_its_start(name, given, at_each_step):
    links = [
        Gear(name="gear", a="p", b="q", ratio=1),
        Differential(name="diff", input="q", a="r", b="s"),
    ]
    net = ShaftNetwork([Part(name=name) for name in "pqrs"], links)
    result = net.simulate(0.4, 0.1, {name: given})
    in_effect = ("parts." if name == "p.torque" else "links.") + name
    assert result[in_effect].values[1:].astype(float) == pytest.approx(at_each_step)


def test_a_duration_that_is_no_multiple_of_the_step_ends_with_a_short_step():
    result = ShaftNetwork([Part(name="p", inertia=1, torque=2)]).simulate(0.25, 0.1)
    assert result["time"].values.tolist() == [0, 0.1, 0.2, 0.25]
    assert result["parts.p.speed"][-1] == pytest.approx(0.5)


def test_outputs_narrow_the_result(car):
    result = car.simulate(0.1, outputs=["parts.rear*.speed", "settled"])
    assert list(result) == ["parts.rearLeft.speed", "parts.rearRight.speed", "settled"]


def test_every_bad_input_is_reported_at_once(car):
    inputs = {
        "engine.throtle": 1,
        "engine.initialSpeed": 3,
        "engine.friction": ([0, 1], [1, -2]),
        "engine.torque": lambda t: np.nan,
        "gear.ratio": ([1, 0], [1, 2]),
        "clutch.engage": ([0, 1], [1]),
        "diff.locked": 0.5,
    }
    with pytest.raises(ModelError) as error:
        car.simulate(1, inputs=inputs)
    assert [problem.split("'")[1] for problem in error.value.problems] == list(inputs)
    assert "is -2 at t = 1 s: give 0 or more" in str(error.value)


@pytest.mark.parametrize(
    "given",
    [
        [(0, 0), (1, 1)],
        (np.array([0, 1000], "timedelta64[ms]"), [0, 1]),
        ([0, 1], np.ma.masked_equal([0, -999], -999)),
    ],
)
def test_tables_that_would_be_misread_are_refused(car, given):
    with pytest.raises(ModelError, match="input 'engine"):
        car.simulate(1, inputs={"engine.throttle": given})


def test_inputs_may_be_a_csv_file_and_outputs_one_name(car):
    result = car.simulate(5, inputs=CAR.with_name("launch.csv"), outputs="links.gear.ratio")
    assert set(result["links.gear.ratio"].values) == {3.2, 2.1}
    with pytest.raises(ModelError, match="inputs is a list; give a table's path"):
        car.simulate(1, inputs=[("engine.throttle", 1)])


def test_a_result_too_large_for_memory_is_refused(car):
    with pytest.raises(ModelError, match="record fewer `outputs`"):
        car.simulate(1e6, 1e-4)


def test_a_typed_object_checks_its_fields():
    with pytest.raises(ModelError, match="link 'c': capacity = -1: give 0 or more"):
        Clutch(name="c", a="a", b="b", capacity=-1)
