"""Quantities in networks. The sizes of the units are those of NIST SP 811."""

import json
import math
import pickle
import subprocess
import sys
import tomllib

import pytest

from shaftnet import ModelError, Part, ShaftNetwork, Spring
from shaftnet.studies import fit, latin_hypercube, sweep, time_to

LB, FT, G, RPM = 0.45359237, 0.3048, 9.80665, math.pi / 30
LBF = LB * G
HOT = {"heatCapacity": 1}


def spellings(field, size, units, **others):
    return [(field, f"3 {unit}", 3 * size, others) for unit in units.split(",")]


@pytest.mark.parametrize(
    ("field", "text", "expected", "others"),
    [
        *spellings("torque", 1, "Nm,N-m,N·m,N m,NM,N*m"),
        *spellings("torque", LBF * FT, "lb.ft,ft-lb,lbf·ft,lb-ft,lbft,ft lbs"),
        *spellings("torque", LBF * FT / 12, "in-lb"),
        *spellings("torque", 1e-3, "mNm,Nmm"),
        *spellings("torque", 1e6, "MNm"),
        *spellings("inertia", 1, "kg.m2,kgm²,kg m**2,Nms2/rad"),
        *spellings("inertia", 1e-4, "kg*cm^2"),
        *spellings("inertia", LB * FT**2, "lb-ft2"),
        *spellings("inertia", LBF * FT, "lb-ft-s^2,slug.ft2"),
        *spellings("initial_speed", RPM, "rpm,RPM,1/min,min^-1,min⁻¹,U/min,r/min"),
        *spellings("initial_speed", math.tau, "rev/s"),
        *spellings("initial_speed", 1 / 3.6, "km/h,kph,KM/H", mass=1),
        *spellings("initial_speed", 0.44704, "mph", mass=1),
        *spellings("initial_angle", math.pi / 180, "deg,°,°CA,deg CA,°KW,CAD"),
        *spellings("damping", 1, "Nm/(rad/s),Nm/rad/s,Nms,Nms/rad"),
        *spellings("damping", 3.6, "N/(km/h)", mass=1),
        *spellings("drag", 3.6**2, "N/(km/h)^2", mass=1),
        *spellings("drag", LBF / 0.44704**2, "lbf/mph^2", mass=1),
        *spellings("mass", 1000, "t"),
        *spellings("mass", LB, "lb"),
        *spellings("force", LBF, "lb", mass=1),
        *spellings("throttle", 0.01, "%"),
        *spellings("heat_capacity", 1800, "kJ/°F"),
        ("ambient", "90 degC", 363.15, HOT),
        ("ambient", "-40°F", 233.15, HOT),
        ("initial_speed", "800rpm", 800 * RPM, {}),
        ("inertia", "1/4 kg.m2", 0.25, {}),
    ],
)
def test_a_quantity_is_converted(field, text, expected, others):
    part = Part(name="p", **{field: text}, **others)
    assert getattr(part, field) == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize(
    ("fields", "hint"),
    [
        ({"initialSpeed": "50 Hz"}, "turns or radians"),
        ({"initialSpeed": "50 1/s"}, "turns or radians"),
        ({"initialSpeed": "50 km/h"}, "convert to rad/s"),
        ({"initialSpeed": "50 rpm", "mass": 1}, "convert to m/s"),
        ({"initialAngle": "5 %"}, "convert to rad"),
        ({"throttle": "5 deg"}, "pure number"),
        ({"torque": "5 kWh"}, "convert to N.m"),
        ({"torque": "5 kg.m"}, "kgf.m"),
        ({"torque": "5 MNM"}, "`mNm` or `MNm`"),
        ({"torque": "1e308 MNm"}, "finite"),
        ({"flange": {"input": "torque", "torque": "2 * g"}}, "not a number followed by a unit"),
        ({"mass": "1,500 kg"}, "no mark for thousands"),
        ({"mass": "1 500 kg"}, "no mark for thousands"),
        ({"mass": "-2 t"}, "mass = '-2 t': give more than 0"),
        ({"mass": "2 t." + "(" * 9 + "t" + "^9)" * 9}, "not a known unit"),
        ({"curve": [[1000, "5 kW"]]}, "'5 kW': `kW` does not convert to N.m; divide a power"),
        ({"initial_speed": "160 km/h"}, "gear ratio over radius"),
        ({"inertia": "15 gal"}, "3.785 L in the US"),
    ],
)
def test_a_wrong_quantity_is_refused_with_its_cause(fields, hint):
    with pytest.raises(ModelError) as error:
        Part(name="p", **fields)
    (problem,) = error.value.problems
    assert hint in problem


def sprung(stiffness, **size):
    spring = Spring(name="s", a="a", b="b", stiffness=stiffness)
    return ShaftNetwork([Part(name="a", **size), Part(name="b", **size)], [spring])


def test_a_link_takes_the_units_of_its_ends():
    assert sprung("2 N/mm", mass=1).links[0].stiffness == 2000
    assert sprung("2 Nm/deg").links[0].stiffness == pytest.approx(360 / math.pi)
    for text, size, unit in [("2 N/mm", {}, "N.m/rad"), ("2 Nm/deg", {"mass": 1}, "N/m")]:
        with pytest.raises(ModelError, match=f"link 's': stiffness.*convert to {unit}"):
            sprung(text, **size)
        with pytest.raises(ModelError, match=f"convert to {unit}"):
            sprung(1, **size).set("s", stiffness=text)
    with pytest.raises(ModelError, match=r"convert to N\.m/rad"):
        sprung("2 Nm")


def test_set_inputs_and_times_take_quantities():
    net = ShaftNetwork([Part(name="car", mass="1 t", initial_speed="36 km/h")])
    net.set("car", brake="1 kN")
    result = net.simulate("0.05 min", "500 ms", {"car.force": "3 kN"})
    assert result["time"].size == 7
    assert result["parts.car.speed"].values[-1] == pytest.approx(10 + 2 * 3)


def test_save_keeps_the_text(tmp_path):
    parts = [
        {"name": "a", "inertia": "500 kg.cm2", "curve": [["100 rad/s", "9 lb-ft"], [5000, 3.5]]},
        {"name": "b", "map": {"rpm": ["10 rev/s"], "throttle": ["50 %"], "torque": [["1 kNm"]]}},
    ]
    factor = [["0 %", "150 rpm/sqrt(Nm)"]]
    links = [{"name": "c", "kind": "converter", "a": "a", "b": "b", "capacityFactor": factor}]
    net = pickle.loads(pickle.dumps(ShaftNetwork(parts, links, max_step="5 ms")))
    assert net.parts[0].curve[0] == pytest.approx((100 / RPM, 9 * LBF * FT))
    assert net.parts[1].map == {"rpm": (600,), "throttle": (0.5,), "torque": ((1000,),)}
    assert net.links[0].capacity_factor[0] == pytest.approx((0, 150 * RPM))
    net.set("a", friction=2)
    net.save(tmp_path / "m.toml")
    saved = tomllib.loads((tmp_path / "m.toml").read_text())
    assert (saved["parts"], saved["links"], saved["maxStep"]) == (parts, links, "5 ms")
    net.set("a", inertia=2)
    net.save(tmp_path / "m.json", current=True)
    assert json.loads((tmp_path / "m.json").read_text())["parts"][0]["inertia"] == 2


def test_studies_take_quantities():
    net = ShaftNetwork([Part(name="car", mass=1000, force=1000)])
    metrics = {"t": time_to("parts.car.speed", "36 km/h")}
    options = {"metrics": metrics, "progress": False, "workers": 1}
    grid = sweep(net, {"car.mass": ["1 t", 2000]}, "0.5 min", "100 ms", **options)
    assert grid["t"].values == pytest.approx([10, 20])
    cases = latin_hypercube({"car.mass": ("1 t", "2000 kg")}, 3)
    sampled = sweep(net, cases, 30, 0.1, **options)
    assert sampled["t"].values == pytest.approx(sampled["car.mass"].values / 100)
    assert all(10 < time < 20 for time in sampled["t"].values)
    measured = {"time": [0, 1, 2, 3], "parts.car.speed": [0, 0.8, 1.6, 2.4]}
    for start in (("1 t", "2 t"), "1.1 t"):
        assert fit(net, measured, {"car.mass": start}).values["car.mass"] == pytest.approx(1250)


def test_a_fields_own_unit_does_not_load_pint():
    code = (
        "import sys, shaftnet as s;"
        "s.ShaftNetwork([s.Part(name='p', torque='5 Nm', inertia='2 kgm²')]).step(0.1);"
        "sys.exit('pint' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
