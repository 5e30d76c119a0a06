"""Measures the accuracy page's figures that no validation case gives, and finds them on it."""

import json
import tomllib
from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

import shaftnet
from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene
from shaftnet.validation._cases.catalogue import FAMILIES
from shaftnet.validation._harness.grid import RunSpec
from shaftnet.validation._harness.rigs import IN_PYTHON
from shaftnet.validation._harness.runner import run_case
from shaftnet.validation._harness.selection import select
from support.common import DATA, EXAMPLES, MASTERS, ROOT, needs_data

pytestmark = pytest.mark.slow


def assert_stated(words):
    print(words)
    page = (ROOT / "docs/reference/accuracy.md").read_text(encoding="utf-8")
    if words not in " ".join(page.split()):
        pytest.fail(f"the accuracy page should say: {words}")


def case_named(name):
    [entry] = select(FAMILIES, only=[name], reference=DATA if DATA.is_dir() else None)[0]
    return entry.case


def worst_of_each_check(case, **changes):
    _, checks, failure = run_case(replace(case, **changes))
    assert failure is None
    return [check.worst for check in checks[: len(case.checks)]]


def percent(found):
    return 100 * found.error / abs(found.expected[0])


def test_a_step_steer_at_each_step():
    keys = tomllib.loads((EXAMPLES / "rear-drive.toml").read_text(encoding="utf-8"))
    keys["bodies"][0]["initialSpeed"] = 20
    del keys["parts"], keys["links"]
    scene, signals = Scene(**keys), {"Yaw rate": "bodies.car.yawRate", "Roll": "bodies.car.roll"}
    steers = dict.fromkeys(["fl.steer", "fr.steer"], ([0, 1, 1.1], [0, 0, np.radians(2)]))

    def run(rate, master):
        return scene.simulate(3, 1 / rate, steers, master=master, outputs=list(signals.values()))

    fine, rows = run(6000, "ordered"), []
    for master, shown in zip(MASTERS, ("ordered", "Jacobi"), strict=True):
        runs = [run(rate, master) for rate in (30, 60, 150, 400)]
        for label, name in signals.items():
            misses = [abs(r[name] - np.interp(r["time"], fine["time"], fine[name])) for r in runs]
            shares = [float(100 * miss.max() / abs(fine[name]).max()) for miss in misses]
            rows.append(f"| {label}, {shown} | {' | '.join(f'{s:.1f} %' for s in shares)} |")
    assert_stated(" ".join(rows))


def test_the_quarter_car_at_the_default_sub_step():
    case = case_named("quarter_car")
    keys = {key: value for key, value in case.keys.items() if key != "maxSubStep"}
    [height] = worst_of_each_check(case, keys=keys, runs=[RunSpec(60, "ordered")])
    # The tolerance is 1.5 % of the amplitude.
    assert_stated(f"quarter car is off by {1.5 * height.share:.1f} %")


@needs_data
def test_the_step_steers_with_the_masses_in_their_true_places():
    vehicles = json.loads((DATA / "handling/commonroad_vehicles.json").read_bytes())
    errors = []
    for title, vehicle in [
        ("Step steer of 2°, Ford Escort", "ford_escort"),
        ("Step steer of 0.5°, BMW 320i", "bmw_320i"),
        ("Step steer of 2°, BMW 320i", "bmw_320i"),
    ]:
        case = case_named(title)
        [body], wheels = case.keys["bodies"], case.keys["wheels"]
        shift = wheels[0]["position"][0] - vehicles[vehicle]["a"]
        for wheel in wheels:
            wheel["position"][0] -= shift
        body["inertia"][2] += body["mass"] * shift**2
        keys = {**case.keys, "connections": []}
        errors.append(list(map(percent, worst_of_each_check(case, keys=keys))))
    yaw, roll, rise = np.max(errors, axis=0)
    assert_stated(f"up to {yaw:.1f} % in yaw rate, {roll:.1f} % in roll and {rise:.1f} % in rise")


@needs_data
def test_the_camry_with_a_usual_efficiency():
    errors = []
    for cycle in ("UDDS", "HWFET"):
        case = case_named(f"A Camry's measured fuel on {cycle}")
        *others, final = case.links
        links = [*others, final | {"efficiency": 0.9}]
        fuel, *_ = worst_of_each_check(case, rig=IN_PYTHON, runs=case.judged_runs, links=links)
        assert fuel.simulated > fuel.expected
        errors.append(percent(fuel))
    assert_stated("{:.1f} % too high on UDDS and {:.1f} % on HWFET".format(*errors))


@needs_data
def test_backlash_at_the_default_tolerance():
    found = worst_of_each_check(case_named("MSL Backlash"), runs=[RunSpec(60, method="precise")])
    # The tolerance of an angle or a speed is 0.1 % of its size.
    assert_stated(f"add up to {0.1 * max(f.share for f in found if not f.names):.2f} %")


def test_how_often_a_fits_intervals_hold_the_truth():
    truth = {"rotor.friction": 1.5, "rotor.damping": 0.04, "rotor.initialSpeed": 200}
    guesses = {"inertia": 2, "friction": 1, "damping": 0.1, "initialSpeed": 190}
    network, times = ShaftNetwork([{"name": "rotor", **guesses}]), np.linspace(0, 50, 201)
    speeds = (200 + 1.5 / 0.04) * np.exp(-0.04 / 2 * times) - 1.5 / 0.04
    held = np.zeros(3, int)
    for seed in range(100):
        noisy = speeds + np.random.default_rng(seed).normal(0, 0.5, len(times))
        fit = shaftnet.fit(network, {"time": times, "parts.rotor.speed": noisy}, list(truth))
        held += [fit.intervals[n][0] < value < fit.intervals[n][1] for n, value in truth.items()]
    assert_stated("held the true values {}, {} and {} times".format(*held))


def test_how_often_they_do_with_noise_in_the_torque():
    truth = {"motor.inertia": 0.5, "motor.friction": 0.4}
    network = ShaftNetwork([{"name": "motor", "inertia": 1, "friction": 1}])
    times = np.arange(401) / 100
    torque = np.interp(times, [1, 1.01, 2.5, 2.51], [2, 8, 8, -1])
    speeds = 50 + cumulative_trapezoid(torque - 0.4, times, initial=0) / 0.5
    held = np.zeros(2, int)
    for seed in range(100):
        noisy = np.random.default_rng(seed).normal
        log = {"motor.torque": noisy(torque, 0.15), "parts.motor.speed": noisy(speeds, 0.05)}
        fit = shaftnet.fit(network, {"time": times, **log}, list(truth))
        held += [fit.intervals[n][0] < value < fit.intervals[n][1] for n, value in truth.items()]
    assert_stated("held the true values {} and {} times".format(*held))
