"""What a network warns of, and how each kind of run gives that."""

import pickle
import warnings
from functools import partial

import pytest

from shaftnet import ShaftNetwork
from shaftnet.core._analysis.summary import step_warnings
from shaftnet.core._network import model_of
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.studies import sweep

ENVELOPE = [[0, 200], [3000, 200], [9000, 60]]


def doubts(run, *arguments, **options):
    """A run's warnings, which must be given once each, at the caller's line, and be listed."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = run(*arguments, **options)
    lines = result.attrs["warnings"].splitlines()
    assert [str(warning.message) for warning in caught] == lines
    assert {(w.category, w.filename) for w in caught} <= {(RuntimeWarning, __file__)}
    return lines


def servo(pinion=0, rotor=4e-6):
    parts = [
        {"name": "rotor", "inertia": rotor, "torque": 0.002},
        {"name": "pinion", "inertia": pinion},
    ]
    return {
        "parts": parts,
        "links": [{"name": "key", "kind": "shaft", "a": "rotor", "b": "pinion"}],
    }


def motor(rpm, throttle, **law):
    fields = {"inertia": 1e6, "initialSpeed": rpm * 3.141592653589793 / 30, "throttle": throttle}
    return {"parts": [{"name": "motor", **fields, **(law or {"curve": ENVELOPE})}]}


def test_a_stand_in_that_matters_warns_and_its_cure_works():
    network = ShaftNetwork(**servo())
    for each in (network, network.copy(), pickle.loads(pickle.dumps(network))):
        [line] = doubts(each.simulate, 1)
        assert "'pinion'" in line
    cure = float(line.partition("inertia = ")[2].split()[0])
    result = ShaftNetwork(**servo(cure)).simulate(1)
    assert result["parts.rotor.speed"][-1] == pytest.approx(500, rel=1e-5)
    assert result.attrs["warnings"] == ""


@pytest.mark.parametrize(("rotor", "count"), [(0.098, 1), (0.1, 0)])
def test_a_stand_in_matters_above_one_percent(rotor, count):
    assert len(doubts(ShaftNetwork(**servo(rotor=rotor)).simulate, 0.1)) == count


@pytest.mark.parametrize(("ratio", "count"), [(4, 0), (5, 1)])
def test_a_stand_in_before_a_differential_meets_both_sides(ratio, count):
    parts = [{"name": "p"}, {"name": "l", "inertia": 1}, {"name": "r", "inertia": 1}]
    gears = {"name": "d", "kind": "differential", "input": "p", "a": "l", "b": "r", "ratio": ratio}
    assert len(doubts(ShaftNetwork(parts, [gears]).simulate, 0.1)) == count


def test_an_inertia_that_the_run_gives_is_no_stand_in():
    network = ShaftNetwork(**servo())
    assert not doubts(network.simulate, 0.1, inputs={"pinion.inertia": 1e-7})
    assert not doubts(sweep, network, {"pinion.inertia": [1e-7, 1e-6]}, 0.1, progress=False)
    network.set("pinion", inertia=1e-7)
    assert not doubts(network.simulate, 0.1)


MAP = {"rpm": [0, 4000], "throttle": [0, 1], "torque": [[0, 90], [-20, 90]]}


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (motor(9000, -1), 1),
        (motor(9000, -0.1), 1),
        (motor(2000, -1), 0),
        (motor(9000, 0), 0),
        # The most power is on the falling segment, 81.8 kW at 5,786 rpm. 60 N.m reach it at 13,018.
        (motor(13000, 1), 0),
        (motor(13300, 1), 1),
        (motor(9000, -1, curve=[[-9000, 60], [-3000, 200], *ENVELOPE]), 0),
        (motor(9000, 1, curve=[[0, 50]]), 0),
        (motor(5000, 1, map=MAP), 1),
        (motor(5000, 0, map=MAP), 0),
    ],
)
def test_a_curve_warns_where_it_gives_more_power_than_it_has(data, count):
    network = ShaftNetwork(**data)
    lines = doubts(network.simulate, 0.1)
    assert len(lines) == count
    assert step_warnings(model_of(network), 0.01) == lines


@pytest.mark.parametrize(
    ("data", "words"), [(servo(), "stands for"), (motor(9000, -1), "past its ends")]
)
@pytest.mark.parametrize("runner", ["scene", "sweep", "native", "python"])
def test_every_kind_of_run_warns_once(tmp_path, runner, data, words):
    network = ShaftNetwork(**data, fmu={"outputs": ["parts.*.speed"]})
    if runner == "scene":
        [line] = doubts(Scene(networks=[{"name": "n", **data}]).simulate, 0.1)
    elif runner == "sweep":
        cases = {f"{network.parts[0].name}.damping": [n * 1e-9 for n in range(50)]}
        [line] = doubts(sweep, network, cases, 0.1, progress=False)
    else:
        with warnings.catch_warnings(action="ignore"):
            export_fmu(network, tmp_path / "m.fmu", runtime=runner, platforms=["host"])
        [line] = doubts(simulate_fmu, tmp_path / "m.fmu", 0.1)
    assert words in line


@pytest.mark.parametrize("outputs", [None, ["parts.a.speed"]])
@pytest.mark.parametrize("as_fmu", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_steps_that_do_not_settle_are_warned_of_whatever_is_recorded(as_fmu, outputs, tmp_path):
    parts = [{"name": name, "drivenSpeed": 1} for name in "ab"]
    network = ShaftNetwork(parts, [{"name": "rod", "kind": "shaft", "a": "a", "b": "b"}])
    inputs = {"b.drivenSpeed": lambda time: 1 + (time > 0.65)}
    run = network.simulate
    if as_fmu:
        run = partial(simulate_fmu, export_fmu(network, tmp_path / "a.fmu", platforms=["host"]))
    (line,) = doubts(run, 1, 0.1, inputs, outputs=outputs)
    assert line.startswith("3 steps did not settle, the first ending at t = 0.8 s")
