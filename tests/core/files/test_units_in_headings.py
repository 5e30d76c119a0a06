"""A heading's unit is found wherever a logger puts it, and a word is not taken for one."""

import math

import pandas as pd
import pytest

from shaftnet import ModelError, Part, ShaftNetwork

RPM, POUND_FOOT = math.pi / 30, 4.4482216152605 * 0.3048


def picked(heading, field):
    log = pd.DataFrame({"timeMs": [0, 2000], heading: [0, 2]})
    rig = ShaftNetwork([Part(name="m", inertia=1)])
    return float(rig.simulate(1, 1, log, columns={heading: field})[field][-1])


def looked_up(heading):
    file = pd.DataFrame({"time_min": [0, 2], heading: [0, 2]})
    tables = {"f": {"file": file, "x": "time_min", "values": heading}}
    return float(ShaftNetwork(tables=tables, signals={"y": "f(60)"}).simulate(1, 1)["signals.y"][0])


@pytest.mark.parametrize(
    ("heading", "field", "size"),
    [
        ("RPM", "m.drivenSpeed", RPM),
        ("EngineRPM", "m.drivenSpeed", RPM),
        ("TorqueLbFt", "m.torque", POUND_FOOT),
        ("Torque (lb-ft) STD", "m.torque", POUND_FOOT),
        ("Tq <kNm>", "m.torque", 1000),
        ("Tq|kNm", "m.torque", 1000),
        ("TorqueMin", "m.torque", 1),
        ("TorsionBar", "m.torque", 1),
    ],
)
def test_a_picked_column_is_converted(heading, field, size):
    assert picked(heading, field) == pytest.approx(size)


@pytest.mark.parametrize("heading", ["kW", "Power (kW) mean"])
def test_a_unit_that_does_not_fit_is_refused(heading):
    with pytest.raises(ModelError, match="does not convert"):
        picked(heading, "m.torque")


@pytest.mark.parametrize("heading", ["torque_min", "v_ms", "mu_t", "gain_kp"])
def test_a_look_up_does_not_guess_a_unit(heading):
    with pytest.raises(ModelError, match="may or may not be a unit"):
        looked_up(heading)


@pytest.mark.parametrize(("heading", "size"), [("p_bar", 1e5), ("x_m", 1), ("rpm", 1)])
def test_a_look_up_converts_a_clear_unit(heading, size):
    assert looked_up(heading) == pytest.approx(size)


def test_a_dyno_sheet_may_head_its_power_by_the_unit():
    sheet = pd.DataFrame({"RPM": [1000, 3000], "kW": [10, 45]})
    (_, low), (_, high) = Part(name="m", inertia=1, curve=sheet).curve
    assert (low, high) == pytest.approx((10 / RPM, 15 / RPM))


def test_a_converters_unit_may_be_in_capitals():
    def first_factor(heading):
        table = pd.DataFrame({"speed ratio": [0, 0.9], heading: [140, 210]})
        link = {"name": "c", "kind": "converter", "a": "a", "b": "b", "capacityFactor": table}
        parts = [Part(name=name, inertia=1) for name in "ab"]
        net = ShaftNetwork(parts, [{**link, "torqueRatio": [[0, 2], [0.9, 1]]}])
        return net.links[0].capacity_factor[0][1]

    assert first_factor("K [RPM/SQRT(LBF.FT)]") == pytest.approx(140 * RPM / POUND_FOOT**0.5)
