"""What a run makes of an input table, and when it warns of one."""

import numpy as np
import pytest

import shaftnet
from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import Scene, export_fmu, simulate_fmu

SPEED = "parts.rotor.speed"
PARTS = [{"name": "rotor", "inertia": 1}]
KILOHERTZ = np.arange(2001) / 1000

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def pulse(at, base=0):
    return [at, at, at + 0.005, at + 0.005], [base, base + 1000, base + 1000, base]


def ripple(size, base=0):
    return KILOHERTZ, base + size * np.cos(2 * np.pi * 60 * KILOHERTZ)


def run(table, **options):
    return ShaftNetwork(PARTS).simulate(2, 1 / 60, {"rotor.torque": table}, **options)


@pytest.mark.parametrize(
    "table",
    [
        pulse(0.505),
        pulse(0.5),
        ([0, 0.005], [1000, 0], "discrete"),
        pulse(0.505, 200),
        ripple(100),
        ripple(8, 200),
    ],
    ids=["between", "on a step", "at the start", "on a base", "ripple", "small ripple"],
)
def test_what_the_steps_skip_is_warned_of(table):
    with pytest.warns(RuntimeWarning, match="'rotor.torque': steps of 0.0167 s skip.*mean"):
        assert "skip" in run(table).attrs["warnings"]


@pytest.mark.parametrize(
    "table",
    [
        ([0, 0.507, 0.507, 1.2, 1.201], [0, 0, 50, 50, -20]),
        ([0, 0.001], [0, 100]),
        ([0.5, 0.55, 0.6], [0, 100, 0]),
        ([30, 31], [0, 1]),
        (KILOHERTZ, np.sin(2 * np.pi * 3 * KILOHERTZ)),
        (KILOHERTZ, np.random.default_rng(0).normal(100, 1, 2001)),
    ],
    ids=["jumps", "quick rise", "triangle", "later", "smooth log", "noisy log"],
)
def test_ordinary_tables_give_no_warning(table):
    assert run(table).attrs["warnings"] == ""


@pytest.mark.parametrize(
    ("table", "impulse"),
    [
        (pulse(0.505), 5),
        (pulse(0.498), 5),
        (ripple(100), 0),
        (([0.101, 0.104, 0.11], [0, 1000, 0]), 4.5),
        (([0, 0.101, 0.104], [0, 1000, 0], "discrete"), 3),
    ],
)
def test_the_mean_keeps_the_impulse(table, impulse):
    assert run(table, sampling="mean")[SPEED][-1] == pytest.approx(impulse, abs=1e-9)


def test_scenes_and_sweeps_sample_as_networks_do():
    inputs = {"rotor.torque": pulse(0.505)}
    scene, cases = Scene(parts=PARTS), {"rotor.inertia": [2]}
    assert scene.simulate(1, inputs=inputs, sampling="mean")[SPEED][-1] == pytest.approx(5)
    swept = shaftnet.sweep(ShaftNetwork(PARTS), cases, 1, inputs=inputs, sampling="mean")
    assert swept[SPEED][0, -1] == pytest.approx(2.5)
    with pytest.warns(RuntimeWarning, match="skip"):
        scene.simulate(1, inputs=inputs)
    with pytest.warns(RuntimeWarning, match="skip"):
        shaftnet.sweep(ShaftNetwork(PARTS), cases, 1, inputs=inputs)


def test_an_unknown_sampling_is_refused():
    with pytest.raises(ModelError, match="sampling = 'average'"):
        run(1, sampling="average")


@pytest.mark.parametrize("first", [3600, 1.7e9 + 0.1])
def test_a_late_log_is_warned_of_and_can_start_at_its_first_row(first):
    table = first + np.array([0, 0.3, 0.3, 2]), [10, 10, 0, 0]
    with pytest.warns(RuntimeWarning, match="column 'time' starts at .*from_first_row"):
        run(table)
    assert run(table, from_first_row=True)[SPEED][-1] == pytest.approx(3)


def test_a_percentage_for_a_share_is_warned_of():
    def engine(**fields):
        return ShaftNetwork([PARTS[0] | {"curve": [[0, 10], [9e5, 10]], **fields}])

    changed = engine()
    changed.set("rotor", throttle=60)
    for network, inputs in (
        (engine(), {"rotor.throttle": ([0, 1], [0, 60])}),
        (engine(throttle=60), None),
        (changed, None),
    ):
        with pytest.warns(RuntimeWarning, match=r"rotor.throttle'? reaches 60.*write 0\.6"):
            network.simulate(1, inputs=inputs)
    assert engine(throttle=-1.1).simulate(1).attrs["warnings"] == ""


def test_an_exported_fmu_knows_its_shares(tmp_path):
    network = ShaftNetwork([PARTS[0] | {"curve": [[0, 10], [9e5, 10]]}])
    path = export_fmu(network, tmp_path / "engine.fmu", runtime="python")
    with pytest.warns(RuntimeWarning, match="'rotor.throttle' reaches 60") as caught:
        simulate_fmu(path, 0.1, inputs={"rotor.throttle": 60, "rotor.torque": 60})
    assert len(caught) == 1


def test_milliseconds_without_a_unit_are_warned_of(tmp_path):
    path, rows = tmp_path / "log.csv", ",rotor.torque\n0,1\n1000,1\n5000,1\n"
    path.write_text("Time" + rows)
    with pytest.warns(RuntimeWarning, match=r"column 'Time' has no unit.*\[ms\]"):
        ShaftNetwork(PARTS).simulate(1, inputs=path)
    path.write_text("Time [s]" + rows)
    assert ShaftNetwork(PARTS).simulate(1, inputs=path).attrs["warnings"] == ""
