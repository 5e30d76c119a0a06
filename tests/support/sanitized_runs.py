"""`python -m support.sanitized_runs FOLDER SEED...` builds the libraries that Python loads under
the sanitizers, runs random mechanisms and scenes on them, and prints what those reached."""

import json
import os
import random
import sys
import warnings
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from shaftnet import SimulationError, sweep
from shaftnet.adapters._bodies.mujoco import engine
from shaftnet.adapters._common import c_component
from shaftnet.core._native import build
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._loader import host_library
from shaftnet.studies import peak
from support.fmus import HERE, SANITIZE, run, tool, wheel
from support.outside_fmus import unruly_fmu
from support.random_bodies import random_scene, run_at_random
from support.random_cars import random_car, random_driving
from support.scenes import block, wires


def sanitized(folder, stem, source, flags=(), included=(), usual=build.built_for_host):
    # The kernel is slow to compile, and this second copy of it has the random calls.
    if stem == "network":
        return usual(stem, source, flags, included)
    source = HERE / "c/guarded_stack.c" if stem == "engine" else source
    path, options = folder / f"{stem}.so", ("-std=c99", "-g1", "-shared", "-fPIC", *SANITIZE)
    run(tool("cc"), *options, *flags, source, "-o", path, env=os.environ | {"LD_PRELOAD": ""})
    return path


def use_sanitized(folder):
    for module in (build, c_component, host_library):
        module.built_for_host = partial(sanitized, folder)
    calls, guarded = engine.foreign_calls()["mj"], engine.engine()
    calls.mj_markStack = engine.address_of(guarded.guarded_mark)
    calls.mj_stackAllocByte = engine.address_of(guarded.guarded_take)
    calls.mj_freeStack = engine.address_of(guarded.guarded_free)


def drive_with_guests(pick, folder):
    """A car beside a block and an outside FMU, each with its own step, under a table of inputs."""
    scene = Scene(
        **random_car(pick),
        components=[
            block(folder, "clock", "Clock"),
            {"name": "fmu", "fmu": str(unruly_fmu(folder))},
        ],
        connections=wires(("clock.steps", "fmu.u")),
        steps={name: pick.uniform(0.005, 0.05) for name in ("clock", "fmu")},
    )
    result = scene.simulate(pick.uniform(0.3, 0.6), 1 / 30, inputs=random_driving(pick, 0.6))
    assert np.isfinite(result["bodies.car.x"]).all()


def hear_an_fmu(folder):
    fmu = export_fmu(wheel(), folder / "wheel.fmu", fmi=3, platforms=["host"])
    with pytest.raises(SimulationError, match="passed 1e140"):
        simulate_fmu(fmu, 1, inputs={"wheel.torque": 1e300})


def sweep_at_random(pick):
    cases = {"wheel.torque": [pick.uniform(0, 9) for _ in range(3)]}
    metrics = {"top": peak("parts.wheel.speed")}
    result = sweep(wheel(), cases, duration=0.51, step=0.1, metrics=metrics, progress=False)
    np.testing.assert_allclose(result["top"], np.multiply(cases["wheel.torque"], 0.51 / 2))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    use_sanitized(folder := Path(sys.argv[1]))
    reached = Counter()
    for seed in sys.argv[2:]:
        pick = random.Random(int(seed))
        reached.update(run_at_random(random_scene(pick), pick))
    drive_with_guests(pick, folder)
    hear_an_fmu(folder)
    sweep_at_random(pick)
    print(json.dumps(reached))
