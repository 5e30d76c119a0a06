"""Tables as datasheets and standards print them."""

import math

import numpy as np
import pytest

from shaftnet import Converter, ModelError, Part, ShaftNetwork
from shaftnet.adapters import read_table
from shaftnet.fmus import Scene

LBF_FT = 1.3558179483314


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (path := tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return path

    return save


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("rpm,1500,2500,3500,4500\ntorque,80,95.5,110,90\n", 1),
        ("Sheet 2\n\nSpeed (rpm);1500;2500;3500;4500\nTorque (lb-ft);80;95,5;110;90\n", LBF_FT),
        ("Speed,rpm,1500,2500,3500,4500\nPower,kW,13,25,40,42\nTorque,Nm,80,95.5,110,90\n", 1),
        ("1500\t2500\t3500\t4500\n80\t95.5\t110\t90\n", 1),
        ("Engine Speed (RPM x1000),Torque (Nm)\n1.5,80\n2.5,95.5\n3.5,110\n4.5,90\n", 1),
        ("Drehzahl [1/min];Moment [Nm]\n1.500;80\n2.500;95,5\n3.500;110\n4.500;90\n", 1),
    ],
)
def test_a_curve_in_rows_or_in_thousands(saved, text, scale):
    rpms, torques = np.transpose(Part(name="engine", curve=saved(text)).curve)
    assert rpms == pytest.approx([1500, 2500, 3500, 4500])
    assert torques == pytest.approx(np.array([80, 95.5, 110, 90]) * scale)


def test_a_bad_cell_of_a_curve_in_rows_is_named_by_its_column(saved):
    with pytest.raises(ModelError, match="column 3: torque = 'x'"):
        Part(name="engine", curve=saved("rpm,1500,2500,3500,4500\ntorque,80,x,110,90\n"))


def converter_rig(table):
    parts = [Part(name="pump", driven_speed="2000 rpm"), Part(name="out", driven_speed="1000 rpm")]
    link = Converter(name="tc", a="pump", b="out", capacity_factor=table, torque_ratio=table)
    return ShaftNetwork(parts, [link])


def test_a_converters_points_in_overrun_are_left_out_with_a_warning(saved):
    table = saved("nu,mu,MP1000\n0,2,60\n0.5,1.5,50\n0.9,1,25\n1,1,0\n1.2,1,-30\n3,1,-400\n")
    with pytest.warns(RuntimeWarning, match="above a speed ratio of 1"):
        result = converter_rig(table).simulate(0.1)
    assert result["links.tc.torque"][-1] == pytest.approx(50 * 2**2)
    assert result["links.tc.outputTorque"][-1] == pytest.approx(50 * 2**2 * 1.5)


def test_a_converter_in_rows_takes_a_quantity_for_a_point(saved):
    table = saved("Speed ratio,0,0.5,0.9,1\nTorque ratio,2,1.5,1,0\nK [rpm/sqrt(Nm)],9,9,9,9\n")
    result = converter_rig(table).simulate(0.1, inputs={"tc.capacityFactor[2]": "200 rpm/sqrt(Nm)"})
    assert result["links.tc.torque"][-1] == pytest.approx((2000 / 200) ** 2)


def test_speed_ratios_in_per_cent_are_not_taken_for_overrun():
    with pytest.raises(ModelError, match="speed ratios of -1 to 1"):
        Converter(name="tc", a="a", b="b", capacity_factor=[[0, 12], [50, 13], [90, 20]])


def test_a_block_finds_a_column_by_its_words_and_unit(saved):
    wanted = {"time": "s", "speed": "m/s"}
    times, speeds = read_table(saved("Test time (ms),Car speed (km/h)\n0,0\n500,18\n"), wanted)
    assert (times.tolist(), speeds.tolist()) == ([0, 0.5], [0, pytest.approx(5)])
    for header in ("time_s,car speed,b", "time_s,car speed [mph],wind speed [mph]"):
        with pytest.raises(ModelError, match=r"its headings are .*speed\|HEADING"):
            read_table(saved(f"{header}\n0,0,0\n1,1,0\n"), wanted)
    with pytest.raises(ModelError, match="no columns headed speed"):
        read_table(saved("time,wind speed [mph]\n0,0\n1,1\n"), wanted | {"wind speed": "m/s"})


@pytest.mark.parametrize(
    ("above", "time", "speed"),
    [("Run 4\nms;km/h", 0.5, 5), (";km/h", 500, 5), ("Test;A", 500, 18), ("-----;-----", 500, 18)],
)
def test_units_over_the_header_are_no_title(saved, above, time, speed):
    table = saved(f"{above}\ntime;speed\n0;0\n500;18\n")
    times, speeds = read_table(table, {"time": "s", "speed": "m/s"})
    assert (times[1], speeds[1]) == pytest.approx((time, speed))


def test_times_and_values_take_quantities():
    import pint

    rig, units = ShaftNetwork([Part(name="a", inertia=1)]), pint.UnitRegistry()
    for pair in (
        (["0 s", "500 ms"], [0, "60 rpm"]),
        (units.Quantity([0, 500], "ms"), units.Quantity([0, 60], "rpm")),
    ):
        result = rig.simulate(0.5, 0.25, {"a.drivenSpeed": pair})
        assert result["a.drivenSpeed"].values == pytest.approx([0, math.pi, math.tau])
    with pytest.raises(ModelError, match=r"a\.torque.*'5 kg'.*N\.m"):
        rig.simulate(1, inputs={"a.torque": ([0, 1], [0, "5 kg"])})


def test_a_motors_gains_take_quantities_as_inputs():
    body = {"name": "arm", "mass": 1, "inertia": [1, 1, 1]}
    hinge = {"name": "j", "kind": "hinge", "body": "arm", "motorMode": "position"}
    scene = Scene(bodies=[body], joints=[hinge | {"motorModel": "force"}])
    inputs = {"j.motorStiffness": "2 Nm/deg"}
    result = scene.simulate(0.05, inputs=inputs)
    assert result["j.motorStiffness"][0] == pytest.approx(2 * 180 / math.pi)
