"""Which earlier results a sweep takes for its own."""

import json

import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork, sweep
from shaftnet.fmus import Scene

CASES = {"disc.friction": [1, 2]}


def disc(inertia=2):
    return ShaftNetwork([{"name": "disc", "inertia": inertia, "initialSpeed": 9}])


def run(model, cases=CASES, **options):
    return sweep(model, cases, 1, 0.5, workers=1, progress=False, **options)


def test_the_digest_follows_the_model_its_set_fields_and_its_state():
    pushed, later, slowed = disc(), disc(), disc()
    for network in (pushed, slowed):
        network.set("disc", torque=1)
    later.set("disc", torque=0)
    for network in (later, slowed):
        network.step(0.5)
        network.set("disc", torque=0)
    digests = [run(model).sweep for model in (disc(), disc(3), pushed, later, slowed)]
    assert len(set(digests)) == len(digests)
    assert run(disc(2.0)).sweep == digests[0]


def test_the_digest_follows_a_file_that_a_scene_names(tmp_path):
    digests = []
    for inertia in (2, 2, 3):
        disc(inertia).save(file := tmp_path / "disc.toml")
        scene = Scene(networks=[{"name": "rig", "file": str(file)}])
        digests.append(run(scene, {"rig.disc.friction": [1]}).sweep)
    assert digests[0] == digests[1] != digests[2]


def test_the_digest_follows_the_tuples_in_a_metric():
    def until(span):
        return lambda result: result["parts.disc.speed"].sel(time=slice(*span)).mean()

    written = (lambda r: np.interp(0.5, (0, 1), (0, 1)), lambda r: np.interp(0.5, (0, 1), (0, 2)))
    metrics = until((0, 0.5)), until((0, 1)), *written
    assert len({run(disc(), metrics={"m": each}).sweep for each in metrics}) == len(metrics)


def test_an_unversioned_result_is_taken_only_for_the_same_cases():
    earlier = run(disc()).assign_attrs(sweep="0" * 64)
    with pytest.warns(RuntimeWarning, match="could not be checked"):
        run(disc(), resume=earlier)
    with pytest.raises(ModelError, match="another sweep"):
        run(disc(), {"disc.friction": [1, 3]}, resume=earlier)


def test_an_unversioned_checkpoint_of_another_size_is_refused(tmp_path):
    notes = json.dumps({"sweep": "0" * 64, "warning": []})
    np.savez(path := tmp_path / "old.npz", notes, [True] * 3, np.zeros((3, 3)))
    with pytest.raises(ModelError, match="another sweep"):
        run(disc(), outputs=["parts.disc.speed"], checkpoint=path)
