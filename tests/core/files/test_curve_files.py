"""Dyno sheets, maps and converters' tables, named in a model."""

import math

import numpy as np
import pandas as pd
import pytest

from shaftnet import Converter, ModelError, Part, ShaftNetwork

LBF_FT = 0.45359237 * 9.80665 * 0.3048
RPM = math.pi / 30


def written(tmp_path, text):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    return tmp_path / "a.csv"


def curve(tmp_path, text, **options):
    return np.array(Part(name="e", curve={"file": written(tmp_path, text), **options}).curve)


@pytest.mark.parametrize(
    "text",
    [
        "rpm,torque [N.m]\n1000,50\n5000,80\n",
        "1000|50\n2000|\n5000|80\n",
        "1000 50\n5000 80\n",
        "rpm,Nm\n5000,80\n1000,50\n",
        "Run 3, corrected\nPower (kW),Engine Speed (RPM),Engine Torque (Nm)\n5,1000,50\n42,5000,80",
        "Speed (km/h),Engine speed,Torque\n,1/min,Nm\n20,1000,50\n99,5000,80\n",
        f"RPM,Torque (lb-ft)\n1000,{50 / LBF_FT}\n5000,{80 / LBF_FT}\n",
        f"speed [rad/s];torque\n{1000 * RPM};50\n{5000 * RPM};80\n",
        f"rpm,power [kW]\n0,0\n1000,{50 * RPM}\n5000,{400 * RPM}\n",
    ],
)
def test_dyno_sheets_give_one_curve(tmp_path, text):
    assert curve(tmp_path, text) == pytest.approx(np.array([[1000, 50], [5000, 80]]))


@pytest.mark.parametrize("order", [1, -1])
def test_a_repeated_rpm_is_the_limiters_drop(tmp_path, order):
    text = "\n".join(["1000,50", "5000,80", "5000,0"][::order])
    assert curve(tmp_path, text).tolist() == [[1000, 50], [5000, 80], [5001, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("RPM,Torque,HP\n2626,200,100\n5252,300,300\n", "fits lbf.ft, not N.m"),
        ("rpm,max torque,drag torque\n1000,50,-5\n", "could both be the torque"),
        ("speed,torque\n100,50\n", "'speed' states no unit"),
        ("RPM x1000,torque\n1,50\n", "seems to be scaled"),
        ("1000,50,5\n2000,60,12\n", "no header, and 3 columns"),
        ("rpm,torque\n1000,50\n2000,60\n1000,45\n", "line 4: rpm = 1000 comes again"),
    ],
)
def test_doubtful_dyno_sheets_are_refused(tmp_path, text, message):
    with pytest.raises(ModelError, match=message):
        curve(tmp_path, text)


def test_a_model_file_picks_columns_and_is_saved_whole(tmp_path):
    written(tmp_path, "N,A,B\n1000,1,2\n5000,3,4\n")
    (tmp_path / "a.toml").write_text(
        '[[parts]]\nname = "e"\ninertia = 1\nthrottle = 1\ninitialSpeed = "3000 rpm"\n'
        'curve = { file = "a.csv", columns = { N = "rpm", B = "torque [lbf.ft]" } }\n'
    )
    (tmp_path / "other").mkdir()
    ShaftNetwork.load(tmp_path / "a.toml").save(tmp_path / "other/b.toml")
    speeds = ShaftNetwork.load(tmp_path / "other/b.toml").simulate(1e-4, 1e-4)["parts.e.speed"]
    assert float(speeds[1] - speeds[0]) / 1e-4 == pytest.approx(3 * LBF_FT, rel=1e-4)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (",1000,3000\n0,-1,-2\n80,5,6\n", {1: "throttle [%]"}),
        ("0,0,0.8,0.8\n1000,-1,5,5\n3000,-2,6,6\n", {1: "rpm"}),
        ("rpm,0,80\n1000,-1,5\n3000,-2,6\n", {"throttle": "throttle [%]"}),
        ("Pedal [%] / rpm,1000,3000\n0,-1,-2\n80,5,6\n", None),
    ],
)
def test_a_maps_axes_can_be_stated(tmp_path, text, columns):
    found = Part(name="e", map={"file": written(tmp_path, text), "columns": columns}).map
    assert found == {"rpm": (1000, 3000), "throttle": (0, 0.8), "torque": ((-1, 5), (-2, 6))}


def test_a_pivot_table_is_a_map():
    frame = pd.DataFrame([[-1, 5], [-2, 6]], pd.Index([1000, 3000], name="rpm"), [0, 1])
    assert Part(name="e", map=frame).map["torque"] == ((-1, 5), (-2, 6))


@pytest.mark.parametrize(
    ("heading", "factor"),
    [
        ("K-factor [rpm/sqrt(Nm)]", 150 * RPM),
        ("K (rpm/sqrt(lb-ft))", 150 * RPM / math.sqrt(LBF_FT)),
        ("MP1000 [Nm]", 1000 * RPM / math.sqrt(150)),
        ("Input torque at 2000 rpm", 2000 * RPM / math.sqrt(150)),
    ],
)
def test_a_converters_published_table(tmp_path, heading, factor):
    path = written(tmp_path, f"Speed Ratio,Torque Ratio,{heading},Eff\n0,2,150,0\n0.9,1,150,90\n")
    link = Converter(name="c", a="a", b="b", capacity_factor=path, torque_ratio=path)
    assert np.array(link.capacity_factor) == pytest.approx(np.array([[0, factor], [0.9, factor]]))
    assert link.torque_ratio == ((0, 2), (0.9, 1))


def test_a_capacity_factor_needs_its_unit(tmp_path):
    path = written(tmp_path, "SR,TR,K\n0,2,150\n0.9,1,190\n")
    with pytest.raises(ModelError, match="'K' states no unit"):
        Converter(name="c", a="a", b="b", capacity_factor=path)
