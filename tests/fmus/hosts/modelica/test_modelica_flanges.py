"""Flanges as acausal connectors, under the loads of flange_rigs.mo. `-s` prints the errors."""

import re
import tomllib
from pathlib import Path

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.core._native.build import compile_c, host_platform
from shaftnet.fmus import export_modelica

from ..drivers import run_omc
from ..drivers.locate import run_program
from .test_modelica_in_omc import after_samples, built
from .test_modelica_sources import STRICT, parameters_flag

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
PERIOD = 0.001
TIME = PERIOD * np.arange(2001)
LIGHT = 0.001  # a part that states no inertia
TORQUE_IN = {"input": "torque"}
OUTPUTS = ["flanges.*.speed", "flanges.*.angle"]


def hub():
    part = {"name": "hub", "inertia": 1, "initialSpeed": 0, "flange": TORQUE_IN}
    lists = {"inputs": ["hub.torque", "hub.brake"], "outputs": OUTPUTS}
    return ShaftNetwork(parts=[part], fmu=lists)


def gearbox():
    """The speed flange's stated inertia must count for nothing, as the real load is attached."""
    return ShaftNetwork(
        parts=[
            {"name": "engine", "inertia": 1, "initialSpeed": 0},
            {"name": "shaft"},
            {"name": "hub", "initialSpeed": 0, "flange": {"input": "speed", "inertia": 3}},
        ],
        links=[
            {"name": "clutch", "kind": "clutch", "a": "engine", "b": "shaft", "capacity": 1000},
            {"name": "gear", "kind": "gear", "a": "shaft", "b": "hub", "ratio": 1},
        ],
        fmu={
            "inputs": ["engine.torque", "gear.ratio", "hub.flange.speed"],
            "outputs": [*OUTPUTS, "parts.engine.speed"],
        },
    )


def coupling():
    spring = {"name": "rubber", "kind": "spring", "stiffness": 100, "damping": 5}
    return ShaftNetwork(
        parts=[{"name": "motor", "drivenSpeed": 10}, {"name": "hub", "flange": TORQUE_IN}],
        links=[spring | {"a": "motor", "b": "hub"}],
        fmu={"inputs": [], "outputs": OUTPUTS},
    )


def axle():
    sides = [{"name": side, "flange": TORQUE_IN} for side in ("left", "right")]
    ends = {"input": "pinion", "a": "left", "b": "right"}
    return ShaftNetwork(
        parts=[{"name": "pinion", "inertia": 1, "torque": 20}, *sides],
        links=[{"name": "diff", "kind": "differential", "ratio": 4, **ends}],
        fmu={"inputs": [], "outputs": OUTPUTS},
    )


def car_without_wheels(car_file):
    data = tomllib.loads(car_file.read_text("utf-8"))
    hubs = {"inertia": 0.01, "flange": TORQUE_IN}
    parts = [part | hubs if part["name"].startswith("rear") else part for part in data["parts"]]
    lists = data["fmu"] | {"outputs": [*OUTPUTS, "parts.engine.speed"]}
    return ShaftNetwork(parts=parts, links=data["links"], fmu=lists)


@pytest.fixture(scope="module")
def rigs(car_file, tmp_path_factory):
    folder = tmp_path_factory.mktemp("flanges")
    networks = {"Hub": hub(), "Gearbox": gearbox(), "Coupling": coupling(), "Axle": axle()}
    networks["Car"] = car_without_wheels(car_file)
    packages = [export_modelica(network, folder / name) for name, network in networks.items()]
    source = "".join((HERE / name).read_text() for name in ("flange_loads.mo", "flange_rigs.mo"))
    return built(source, "Rigs", packages, folder)


@pytest.fixture(scope="module")
def run(rigs):
    rows = after_samples(rigs.run(TIME[-1] + PERIOD / 2), 0, PERIOD, len(TIME))
    return {name: column.to_numpy() for name, column in rows.items()}


def assert_within_1_percent(run, name, wanted):
    """Of the largest value wanted, at every sample."""
    error = float(abs(run[name] - wanted).max() / abs(wanted).max())
    print(f"\n{name}: {100 * error:.2g} %", end="")
    assert error < 0.01


def integral(speed):
    return np.concatenate([[0], np.cumsum(speed[1:] + speed[:-1])]) * PERIOD / 2


def assert_load_moves_at(run, load, speed):
    assert_within_1_percent(run, f"{load}.w", speed)
    assert_within_1_percent(run, f"{load}.phi", integral(speed))


def assert_moves_at(run, rig, speed, load="load", part="hub"):
    """The load and the network's own part both do."""
    assert_load_moves_at(run, f"{rig}.{load}", speed)
    assert_within_1_percent(run, f"{rig}.network.flanges_{part}_speed", speed)


def angle_gap(run, rig, part="hub"):
    """The network sums end speeds, which leads the true angle by half a period of speed gained."""
    speed, angle = (run[f"{rig}.network.flanges_{part}_{name}"] for name in ("speed", "angle"))
    return run[f"{rig}.network.{part}_flange.phi"] - (angle - PERIOD / 2 * (speed - speed[0]))


@pytest.mark.parametrize(("rig", "load"), [("swept1", 0.01), ("swept2", 1), ("swept3", 100)])
def test_a_load_of_any_inertia_moves_as_one_with_the_part(run, rig, load):
    # (1 + load) w' = 10 + 30 sin 10 t - 2 w
    steady = 5 + (30 * np.exp(10j * TIME) / (2 + 10j * (1 + load))).imag
    assert_moves_at(run, rig, steady - steady[0] * np.exp(-2 * TIME / (1 + load)))


GEARED = [("geared1", 1), ("geared2", 100), ("geared3", 10_000)]
SINE_IMPULSE = 30 * (1 - np.cos(10 * TIME))


def geared_speed(load):
    return (100 * TIME + SINE_IMPULSE) / (100 * (1 + LIGHT) + LIGHT + load)


@pytest.mark.parametrize(("rig", "load"), GEARED)
def test_a_light_part_shows_the_inertia_behind_its_gear(run, rig, load):
    assert_moves_at(run, rig, geared_speed(load))


@pytest.mark.parametrize(("rig", "load"), GEARED)
def test_a_free_housing_takes_the_momentum_that_the_shafts_do_not(run, rig, load):
    in_shafts = (10 * (1 + LIGHT) + LIGHT + load) * geared_speed(load)
    assert_within_1_percent(run, f"{rig}.housing.w", (SINE_IMPULSE - in_shafts) / 50)


def test_a_stiff_spring_rings_on_for_450_cycles(run):
    phase = np.sqrt(2e6) * TIME
    assert_within_1_percent(run, "sprung.load.w", -10 * np.cos(phase))
    assert_within_1_percent(run, "sprung.network.flanges_hub_speed", 10 * np.cos(phase))
    assert_within_1_percent(run, "sprung.load.shaft.tau", 2e7 / np.sqrt(2e6) * np.sin(phase))


def test_a_spring_inside_the_network_swings_the_load(run):
    # inertia slip'' + 5 slip' + 100 slip = 0, from slip = 10 and slip' = -50 / inertia
    decay = 2.5 / (1 + LIGHT)
    frequency = np.sqrt(100 / (1 + LIGHT) - decay**2)
    swing = np.cos(frequency * TIME) - decay / frequency * np.sin(frequency * TIME)
    assert_moves_at(run, "flexing", 10 - 10 * np.exp(-decay * TIME) * swing)


@pytest.mark.parametrize("rig", ["winch1", "winch2", "winch3"])
def test_a_brake_stops_a_load_holds_it_and_lets_go(run, rig):
    assert_moves_at(run, rig, np.interp(TIME % 1, [0, 0.25, 0.25 + 2.5 / 6], [0, 2.5, 0]))
    creep = np.ptp(run[f"{rig}.load.phi"][1900:2000])
    print(f"\n{rig}: creeps {creep:.2g} rad in 0.1 s", end="")
    assert creep < 1e-7


def test_a_heavy_load_is_held_to_the_brakes_limit_and_then_breaks_loose(run):
    assert_moves_at(run, "overloaded", np.maximum(TIME - 0.5, 0) * 2000 / (100 + LIGHT))
    assert abs(run["overloaded.load.phi"][:500]).max() < 1e-6


def clutch_closing(time, engine, speed, ratio, load):
    """The speeds of the engine and the hub, as a clutch of 100 N.m slips and then locks."""
    driven = load + LIGHT + ratio**2 * LIGHT
    gain = (100 * ratio - 2) / driven
    slipping = np.minimum(time, (engine - ratio * speed) / (100 + ratio * gain))
    lost = 2 / (driven + ratio**2) * (time - slipping)
    return engine - 100 * slipping - ratio * lost, speed + gain * slipping - lost


@pytest.mark.parametrize(("rig", "load"), [("launch1", 0.4), ("launch2", 4), ("launch3", 400)])
def test_a_clutch_locks_slips_through_a_shift_and_locks_again(run, rig, load):
    engine, speed = clutch_closing(TIME[:1251], 100, 0, 2, load)
    # The shaft turns at twice the hub's speed when the direct gear meets it.
    shifted = speed[-1] * (load + 3 * LIGHT) / (load + 2 * LIGHT)
    later = clutch_closing(TIME[1251:] - 1.25, engine[-1], shifted, 1, load)
    assert_within_1_percent(run, f"{rig}.network.parts_engine_speed", np.append(engine, later[0]))
    speed = np.append(speed, later[1])
    assert_load_moves_at(run, f"{rig}.load", speed)
    # The network sees a lock only after the period in which the slip has passed 0.
    slip_per_period = PERIOD * (100 + 400 / load)
    assert abs(run[f"{rig}.network.flanges_hub_speed"] - speed).max() < slip_per_period


SIDES = np.array([1 + LIGHT, 30 + LIGHT])


@pytest.mark.parametrize(("rig", "shares"), [("open", [2, 2]), ("biased", [4 / 3, 8 / 3])])
def test_a_differential_splits_its_torque_between_two_flanges(run, rig, shares):
    # side inertia * side acceleration = share * (20 - 2 (left + right acceleration)) + outside
    inertia = np.diag(SIDES) + np.outer(shares, [2, 2])
    accelerations = np.linalg.solve(inertia, 20 * np.array(shares) + [-5, 0])
    for side, acceleration in zip(("left", "right"), accelerations, strict=True):
        assert_moves_at(run, rig, acceleration * TIME, side, side)


def test_two_flanges_that_are_locked_together_stay_together(run):
    assert_moves_at(run, "locked", 75 / (16 + SIDES.sum()) * TIME, "left", "left")
    assert abs(run["locked.left.phi"] - run["locked.right.phi"]).max() < 1e-9


def test_one_flange_turns_while_the_other_is_held(run):
    assert_moves_at(run, "braked", 40 / (4 + SIDES[1]) * TIME, "right", "right")
    assert abs(run["braked.left.phi"]).max() < 1e-9


def test_a_load_may_prescribe_the_motion_and_its_start(run):
    assert_within_1_percent(run, "dynamometer.network.flanges_hub_speed", 20 + 2 * TIME)
    # 1 kg.m2 * 2 rad/s2 = torque + 0.25 torque - 3, once the sampled feedback has settled
    np.testing.assert_allclose(run["dynamometer.network.hub_flange.tau"][20:], 4, rtol=1e-3)


def test_a_car_with_its_wheels_outside_drives_as_one_network_does(run, car):
    braking = np.arange(len(TIME)) >= 1000
    inputs = {
        "engine.throttle": 0.8 * ~braking,
        "clutch.engage": 2 * TIME * ~braking,
        "gear.ratio": np.where(TIME < 0.6999, 3.2, 2),
        "rearLeft.brake": 1700.0 * braking,
        "rearRight.brake": 1500.0 * braking,
    }
    whole = car.simulate(2, PERIOD, {name: (TIME, v, "discrete") for name, v in inputs.items()})
    assert_within_1_percent(run, "drive.network.parts_engine_speed", whole["parts.engine.speed"])
    for load, part in (("left", "rearLeft"), ("right", "rearRight")):
        speed = np.asarray(whole[f"parts.{part}.speed"])
        assert speed[-1] == 0
        assert_load_moves_at(run, f"drive.{load}", speed)


@pytest.mark.parametrize("kind", ["winch", "launch"])
@pytest.mark.parametrize("number", [1, 2, 3])
def test_the_angle_that_a_stop_or_a_lock_puts_between_part_and_flange_dies_away(run, kind, number):
    gap = abs(angle_gap(run, f"{kind}{number}"))
    print(f"\n{kind}{number}: angle gap {gap.max():.2g} rad, at the end {gap[-1]:.2g}", end="")
    assert gap[-1] < gap.max() / 10


def test_a_period_longer_than_a_tick_is_refused(rigs):
    message = r"sprung.network.samplePeriod = 0.05 at t = 0 s: .* at most maxStep"
    with pytest.raises(run_omc.RunFailed, match=message):
        rigs.run(1, **{"sprung.network.samplePeriod": 0.05})


def test_a_connector_replaces_the_flanges_signals_and_has_its_own_place(tmp_path):
    parts = [{"name": "Räder", "flange": TORQUE_IN}, {"name": "Rader", "flange": TORQUE_IN}]
    text = (export_modelica(ShaftNetwork(parts=parts), tmp_path / "Two") / "package.mo").read_text()
    pins = re.findall(r"Interfaces\.(\w+) (\w+).*?extent = (.*?)\)", text, re.S)
    assert [name for kind, name, _ in pins if kind == "Flange"] == [
        "Rader_2_flange",
        "Rader_flange",
        "support",
    ]
    assert len({place for *_, place in pins}) == len(pins)
    assert not re.search(r"_flange_(torque|slope)|_alarm", text)


def test_repeated_calls_in_any_order_take_one_step(tmp_path):
    part = {"name": "hub", "inertia": 2, "flange": TORQUE_IN}
    lists = {"inputs": ["hub.torque"], "outputs": ["parts.hub.speed"]}
    package = export_modelica(ShaftNetwork(parts=[part], fmu=lists), tmp_path / "Hub")
    (tmp_path / "ModelicaUtilities.h").write_text("void ModelicaFormatError(const char *, ...);\n")
    flags = [
        "-O0",
        "-fno-sanitize=undefined",  # whose runtime takes Zig half a minute to build
        "-Wconversion",
        f"-I{package}/Resources/Include",
        parameters_flag(package, "hub"),
    ]
    source = HERE / "repeated_flange_calls.c"
    compile_c([*STRICT, *flags, source, "-o", "calls"], host_platform(), tmp_path)
    printed = np.loadtxt(run_program([tmp_path / "calls"], tmp_path).decode().splitlines())
    # The speed, the acceleration, the inverse inertia, and the torque on the housing
    wanted = [[0, 3, 0.5, 0], [0.05, 3, 0.5, -6], [0.1, 3, 0.5, -6]]
    np.testing.assert_allclose(printed, wanted, rtol=1e-5)
