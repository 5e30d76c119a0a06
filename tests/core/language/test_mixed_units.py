"""A value is never taken for one in another unit."""

import math

import pytest

from shaftnet import ModelError, ShaftNetwork

PARAMETERS = {
    "target": "300 rpm",
    "redline": {"value": 6000, "unit": "rpm"},
    "weight": "5 kg",
    "mains": "50 Hz",
}
TABLES = {"boost": {"x": [0, 1], "values": [1, 2], "unit": "kN.m"}}


def rotor(part=None, **keys):
    parts = [{"name": "w", "inertia": 2, **(part or {})}]
    return ShaftNetwork(parts, parameters=PARAMETERS, tables=TABLES, **keys)


@pytest.mark.parametrize(
    ("signal", "message"),
    [
        ("parts.w.rpm > target", "is in rpm, and `target` is in rad/s"),
        ("2 * (redline - abs(parts.w.speed))", "`redline` at column 6: .* by 0.1047198"),
        ("min(redline, target)", "is in rpm, and `target` is in rad/s"),
        ("time > '5 kg'", "does not convert to s"),
        ("lag(time, '5 Hz')", "does not convert to s"),
        ("lag(time, mains)", "is in Hz"),
        ({"value": "parts.w.speed", "unit": "rpm"}, "is in rad/s, and this takes rpm"),
    ],
)
def test_a_signal_refuses_mixed_units(signal, message):
    with pytest.raises(ModelError, match=message):
        rotor(signals={"y": signal})


@pytest.mark.parametrize(
    ("part", "message"),
    [
        ({"initialSpeed": "redline"}, "is in rpm, and this takes rad/s"),
        ({"initialSpeed": "mains"}, "could count turns or radians"),
        ({"torque": "weight"}, "does not convert to N.m"),
        ({"torque": "boost(time) if time > 1 else 0"}, "is in kN.m, and this takes N.m"),
    ],
)
def test_a_field_refuses_another_unit(part, message):
    with pytest.raises(ModelError, match=message):
        rotor(part)


def test_an_assembly_refuses_an_input_in_another_unit():
    inner = ShaftNetwork(inputs={"speed": "0 rad/s"}, signals={"y": "speed"})
    with pytest.raises(ModelError, match="is in rpm, and this takes rad/s"):
        rotor(assemblies=[{"name": "a", "network": inner, "inputs": {"speed": "parts.w.rpm"}}])


def test_conversions_by_hand_and_a_gain_of_one_pass():
    signals = {
        "margin": {"value": "redline - parts.w.rpm", "unit": "rpm"},
        "shown": {"value": "target * 30 / pi", "unit": "rpm"},
    }
    part = {"initialSpeed": "redline * pi / 30", "torque": "target - parts.w.speed"}
    first = rotor(part, signals=signals).simulate(0.01, 0.01).isel(time=0)
    assert first["parts.w.speed"] == pytest.approx(200 * math.pi)
    assert first["signals.margin"] == pytest.approx(0, abs=1e-9)
    assert first["signals.shown"] == pytest.approx(300)
