"""Bad data for bodies and tyres is refused, all at once, with cause and hint."""

import subprocess
import sys

import pytest

from shaftnet.adapters._multibody import Bodies
from shaftnet.adapters._tyres.component import Tyres
from shaftnet.adapters._tyres.model import embed_tyre_files
from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core import ModelError
from support.adapters import SMALL_TIR, car_data


def problems(component, data):
    with pytest.raises(ModelError) as caught:
        component(data)
    return caught.value.problems


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        ({}, "`bodies` is missing"),
        ({"bodies": {"name": "a"}}, "give a list of tables"),
        ({"bodies": [3]}, "entry 1 of `bodies` = 3: give a table"),
        (car_data(gravty=1), "did you mean `gravity`"),
        (car_data(gravity=[0, 0, -9.81]), "give a number"),
        (car_data(maxSubStep=0.1), "at most 1/30 s"),
        (car_data(ground={"patch": []}), "did you mean `patches`"),
        (car_data(ground={"patches": [{"x": [2, 1], "grip": 1}]}), "smaller number first"),
        (car_data({"mass": 0}), "body 'car': mass = 0: give more than 0"),
        (car_data({"inertia": None}), "add `inertia`, or `size`"),
        (car_data({"inertia": [1, 1, 3]}), "within the sum of the other two"),
        (car_data({"inertia": [1, 1, float("nan")]}), "3 finite numbers"),
        (car_data({"shape": "spere", "size": [1]}), "did you mean `sphere`"),
        (car_data({"shape": "sphere"}), "`size` is missing; add [radius]"),
        (car_data({"size": [1, 2]}), "[length, width, height] for a box"),
        (car_data({"heading": 1, "orientation": [0, 0, 1]}), "keep one"),
        (car_data({"size": [4, 1.7, 1.4]}), "its shape starts 0.15 m inside the ground"),
        (car_data({"position": [0, 0, 0]}), "a wheel starts 0.55 m inside the ground"),
        (car_data(wheel={"position": [1, 0, 0]}), "cannot rest on its springs"),
        (car_data({"heading": 1.57}, ground={"grade": 2}), "cannot rest on its springs"),
    ],
)
def test_one_fault_in_the_bodies_gives_one_problem(data, expected):
    (problem,) = problems(Bodies, data)
    assert expected in problem


def test_every_fault_in_the_bodies_comes_at_once():
    data = car_data({"drag": -1}, ground={"grip": -1})
    data["wheels"][0] |= {"body": "cra"}
    data["wheels"][1] |= {"name": "car", "stifness": 1}
    found = problems(Bodies, data)
    assert len(found) == 5
    for expected in ("drag = -1", "grip = -1", "mean `car`", "used 2 times", "mean `stiffness`"):
        assert any(expected in problem for problem in found)


def test_every_fault_in_the_tyres_comes_at_once():
    fit = read_tir(SMALL_TIR)
    tyres = [
        {"name": "road", "grip": -1},
        {"name": "lost", "file": "nowhere.tir"},
        {"name": "mixed", "file": str(SMALL_TIR), "slipStiffness": 1},
        {"name": "twice", "file": str(SMALL_TIR), "coefficients": fit},
        {"name": "typo", "coefficients": fit | {"PDX11": 1}},
        {"name": "flat", "coefficients": fit | {"INFLPRES": 2e6}},
    ]
    wheels = [{"name": "a", "tyre": "raod"}, {"name": "a", "tyre": "road", "side": "Left"}]
    expected = [
        "grip = -1",
        "tyre 'lost': nowhere.tir: cannot be read",
        "`slipStiffness` belongs to the simple law",
        "keep one",
        "mean `PDX1`",
        "10 times its nominal pressure",
        "mean `road`",
        "used 2 times",
        "mean `left`",
    ]
    found = problems(Tyres, {"tyres": tyres, "wheels": wheels})
    assert len(found) == len(expected)
    for words in expected:
        assert any(words in problem for problem in found)


def test_embedding_names_each_file_that_it_cannot_read(tmp_path):
    tyres = [{"name": "a", "file": "a.tir"}, {"name": "b", "file": "b.tir"}]
    first, second = problems(lambda data: embed_tyre_files(data, tmp_path), tyres)
    assert "a.tir" in first
    assert "b.tir" in second


def test_importing_the_adapters_does_not_load_mujoco():
    check = "import sys, shaftnet.adapters; sys.exit('mujoco' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0
