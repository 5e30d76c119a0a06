"""Random cars on random roads, through the master, the native engine and the tyres."""

import random

import numpy as np
import pytest

from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from support.random_bodies import run_at_random
from support.random_cars import CORNERS, random_car, random_driving

# Harsh driving on rough roads raises alarms.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
SEEDS = [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 15))]
DURATION = 3
# Of small.tir: its peaks with no load, and their shifts, along and across together.
MOST_MAGIC_FRICTION = np.hypot(1.1 + 0.1 + 0.01, 0.9 + 0.15 + 0.02 + 0.03)


def drawn(seed):
    pick = random.Random(seed)
    return random_car(pick), pick.choice((1 / 30, 1 / 60, 1 / 200)), random_driving(pick, DURATION)


@pytest.mark.parametrize("seed", SEEDS)
def test_results_are_finite_and_tyres_keep_within_their_friction(seed):
    keys, step, inputs = drawn(seed)
    result = Scene(**keys).simulate(DURATION, step, inputs=inputs)
    assert np.isfinite(result.to_array()).all()
    [tyre] = keys["tyres"]
    friction = tyre["grip"] * (MOST_MAGIC_FRICTION if "coefficients" in tyre else 1)
    for name in CORNERS:
        force, side_force, load, grip = (
            result[f"wheels.{name}.{field}"].values
            for field in ("force", "sideForce", "load", "groundGrip")
        )
        # A step's limit follows from the load that it starts with.
        limit = (friction * grip * load)[:-1]
        assert (np.hypot(force, side_force)[1:] <= limit * (1 + 1e-7)).all()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_coasting_car_makes_no_energy(seed):
    keys, step, _ = drawn(seed)
    result = Scene(**keys).simulate(DURATION, step)
    kinetic, *others = (
        result[f"energy.scene.{term}"] for term in ("kinetic", "potential", "elastic")
    )
    stored = (kinetic + sum(others)).values
    # The steps are of first order. This is a tenth of what the bodies' own alarm allows.
    in_play = max(kinetic.max(), keys["bodies"][0]["mass"] * 0.2**2 / 2)
    assert stored.max() - stored[0] < 0.002 * in_play


@pytest.mark.parametrize("seed", SEEDS)
def test_a_restored_car_repeats_itself(seed):
    pick = random.Random(seed)
    assert run_at_random(random_car(pick), pick)[0] == "finished"


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "fmi"), [(0, 2), (12, 3)])
def test_its_fmu_gives_the_bits_of_the_scene(tmp_path, seed, fmi):
    keys, step, inputs = drawn(seed)
    scene = Scene(**keys)
    path = export_fmu(scene, tmp_path / "car.fmu", step=step, fmi=fmi, platforms=["host"])
    exported = simulate_fmu(path, DURATION, step, inputs)
    direct = scene.simulate(DURATION, step, inputs=inputs)
    assert {"bodies.car.x", "wheels.rl.force"} <= set(exported)
    assert [name for name in exported if not exported[name].equals(direct[name])] == []
