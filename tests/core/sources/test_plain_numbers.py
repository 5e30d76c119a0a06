"""A data sheet's figure that lacks its unit gives a warning."""

import pytest

from shaftnet import ShaftNetwork

SOURCES = {
    "batteries": {"name": "pack", "capacity": 540000, "voltage": [320, 400], "load": 300},
    "motors": {"name": "motor", "part": "shaft", "maxTorque": 300, "maxPower": 150000},
    "engines": {"name": "engine", "part": "shaft", "curve": [[1000, 100], [6000, 150]]},
}


def run_with(kind, key, value):
    sources = {k: [each | {key: value} if k == kind else each] for k, each in SOURCES.items()}
    return ShaftNetwork([{"name": "shaft", "inertia": 1}], **sources).simulate(0.01, 0.01)


@pytest.mark.parametrize(
    ("kind", "key", "value", "meant", "own"),
    [
        ("batteries", "capacity", 60, "Ah", "A.s"),
        ("batteries", "maxChargePower", 120, "kW", "W"),
        ("batteries", "load", 2, "kW", "W"),
        ("motors", "maxPower", 150, "kW", "W"),
        ("motors", "maxSpeed", 16000, "rpm", "rad/s"),
        ("engines", "tank", 50, "L", "m3"),
        ("engines", "idleFuel", 0.2, "g/s", "kg/s"),
        ("engines", "density", 0.83, "kg/L", "kg/m3"),
    ],
)
def test_it_warns_until_either_unit_is_stated(kind, key, value, meant, own):
    with pytest.warns(RuntimeWarning, match=f'{key} = {value}: .* write "{value} {meant}"'):
        assert key in run_with(kind, key, value).attrs["warnings"]
    for unit in (meant, own):
        assert not run_with(kind, key, f"{value} {unit}").attrs["warnings"]


def test_a_small_motor_may_have_a_small_plain_power():
    motor = {"name": "motor", "part": "shaft", "maxTorque": 0.5, "maxPower": 150}
    rig = ShaftNetwork([{"name": "shaft", "inertia": 1}], motors=[motor])
    assert not rig.simulate(0.01, 0.01).attrs["warnings"]
