"""The library's driver, road load and brake blend, and the cycles that they follow."""

import math
import pickle
import warnings

import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork, sweep
from shaftnet.fmus import export_fmu, simulate_fmu
from shaftnet.studies import vehicle_metrics, vehicle_summary

LBF, MPH = 4.4482216152605, 0.44704
SPEED = "car.parts.body.speed"


def road(**parameters):
    return {"name": "car", "library": "road-load", "parameters": parameters}


def car(cycle, mass=1500, force=6000, lag=0, stated_mass=None, **keys):
    """Driven by an ideal torque. Its driver is told nothing of the road load."""
    return ShaftNetwork(
        [{"name": "axle", "inertia": 0.5, "torque": f"lag(driver.pedal, {lag}) * {force} * 0.32"}],
        [{"name": "shaft", "kind": "shaft", "a": "axle", "b": "car.wheels"}],
        max_step=1,
        cycle=cycle,
        assemblies=[
            road(mass=mass, A="30 lbf")
            | {"inputs": {"grade": "driver.grade", "brake": "driver.braking"}},
            {
                "name": "driver",
                "library": "driver",
                "parameters": {"mass": stated_mass or mass},
                "inputs": {"speed": SPEED, "maxForce": force},
            },
        ],
        **keys,
    )


HILLS = {
    "time": [0, 5, 15, 30, 36, 45, 60, 80, 90, 100],
    "speed": [0, 0, 14, 14, 0, 0, 20, 25, 0, 0],
    "grade": [0.1, 0.1, 0.1, 0, -0.12, -0.12, 0, 0.05, 0.05, 0.05],
}


# At 1 s, a wrong mass or a heavy unknown load takes it past its tolerance for a moment.
@pytest.mark.filterwarnings("ignore:.*cannot follow its cycle")
@pytest.mark.parametrize("step", [1, 0.02])
@pytest.mark.parametrize(
    ("mass", "lag", "error"), [(250, 0, 1), (1500, 0.3, 1), (1500, 0, 0.9), (30000, 0.1, 1.25)]
)
def test_the_driver_follows_hills_with_any_car(step, mass, lag, error):
    run = car(HILLS, mass, 4 * mass, lag, error * mass).simulate(step=step)
    miss = run[SPEED].values - np.interp(run["time"], HILLS["time"], HILLS["speed"])
    assert run["time"][-1] == 100
    assert 3.6 * np.sqrt(np.mean(miss**2)) < 1
    assert np.abs(run[SPEED].sel(time=slice(39, 45))).max() < 1e-12
    summary = vehicle_summary(run)
    assert summary["worst_miss"] == pytest.approx(3.6 * np.abs(miss).max())
    assert summary["distance"] == pytest.approx(1.047, rel=0.01)


def test_a_cycle_that_is_too_hard_is_an_event_and_a_warning(tmp_path):
    weak = car({"time": [0, 5, 60], "speed": [0, 20, 20]}, force=1500)
    with pytest.warns(RuntimeWarning, match="cannot follow its cycle"):
        run = weak.simulate(step=0.1)
    assert list(run["events.kind"].values) == ["missed", "met"]
    assert run[SPEED].max() < 20.5
    fmu = export_fmu(weak, tmp_path / "weak.fmu", platforms=["host"])
    with pytest.warns(RuntimeWarning, match="cannot follow its cycle"):
        hosted = simulate_fmu(fmu, step=0.1)
    assert vehicle_summary(hosted) == vehicle_summary(run)


@pytest.mark.parametrize(("a", "b", "c"), [(30, 0.3, 0.02), (40, -0.2, 0.025), (15, -0.5, 0.03)])
def test_a_coast_down_takes_the_time_of_its_closed_form(a, b, c):
    network = ShaftNetwork(assemblies=[road(A=a, B=b, C=c, mass="3500 lb", initialSpeed="70 mph")])
    run = network.simulate(600, 0.02, outputs=[SPEED])
    # t = m / root × [2 atan((2 C v + B) / root)], where root² = 4 A C - B²
    root, mass = math.sqrt(4 * a * c - b * b), 1.015 * 3500 * 0.45359237
    angle = math.atan((2 * c * 70 + b) / root) - math.atan(b / root)
    stop = int(np.argmax(run[SPEED].values < 1e-12))
    assert run["time"].values[stop] == pytest.approx(2 * mass * MPH / LBF * angle / root, rel=5e-4)
    assert np.abs(run[SPEED][stop:]).max() < 1e-12


@pytest.mark.parametrize("name", ["a", "parameters.a"])
def test_a_parameter_in_another_unit_is_not_passed_in(name):
    with pytest.raises(ModelError, match=r"is in N, and the assembly takes lbf"):
        ShaftNetwork(parameters={"a": "30 lbf"}, assemblies=[road(A=name)])


@pytest.mark.parametrize(
    ("inputs", "demand", "brake"),
    [
        ({"force": 1000, "speed": 0}, 0.25, 0),
        ({"force": -1000, "speed": 20}, -0.25, 0),
        ({"force": -5000, "speed": 10}, -1, 1000),
        ({"force": -5000, "speed": 25}, -0.5, 3000),
        ({"force": -1000, "speed": "6.5 km/h"}, -0.125, 500),
        ({"force": -1000, "speed": 0}, 0, 1000),
        ({"force": -1000, "speed": 20, "share": 0.25}, -0.25, 750),
    ],
)
def test_the_brakes_take_what_the_motor_cannot(inputs, demand, brake):
    blend = {"name": "blend", "library": "brake-blend", "parameters": {"maxPower": "50 kW"}}
    network = ShaftNetwork(assemblies=[blend | {"inputs": {"maxForce": 4000, **inputs}}])
    network.step(0.1)
    signals = network.state().signals
    assert (signals["blend.demand"], signals["blend.brake"]) == pytest.approx((demand, brake))


def trace(cycle):
    signals = {"v": "cycle.speed(time + period)", "g": "cycle.grade(time + period)"}
    return ShaftNetwork(cycle=cycle, signals=signals, max_step=1)


def test_the_nedc_has_its_published_length():
    speed = trace("NEDC").simulate(step=1)["signals.v"]
    assert (speed["time"].values[-1], 3.6 * speed.values.max()) == pytest.approx((1180, 120))
    assert speed.integrate("time").item() == pytest.approx(11_023, rel=1e-3)


ROWS = [(0, 0), (1, 5), (2, 10)]
FILES = {
    "RUNCOL.TXT\tA Fuel Economy Test Schedule\nTest Time, secs\tTarget Speed, mph\n": ("\t", MPH),
    "High Speed Driving Schedule\t\nTest Time\tTarget Speed\nsecs\tmph\n": ("\t", MPH),
    "seconds\tmph\n": ("\t", MPH),
    "\ufeffcycSecs,cycMps\n": (",", 1),
    "time_seconds,speed_meters_per_second\n": (",", 1),
    "Time (s);Vehicle speed (km/h)\n\n": (";", 1 / 3.6),
    "t,v_kmh\n": (",", 1 / 3.6),
}


@pytest.mark.parametrize("header", FILES)
def test_a_cycle_is_read_as_it_is_published(tmp_path, header):
    separator, unit = FILES[header]
    path = tmp_path / "cycle.txt"
    path.write_text(header + "".join(f"{t}{separator}{v}\n" for t, v in ROWS), "utf-8")
    assert trace(path).simulate(step=1)["signals.v"].values == pytest.approx(
        [0, 5 * unit, 10 * unit]
    )


def test_a_cycle_travels_with_its_grade(tmp_path):
    path = tmp_path / "cycle.csv"
    path.write_text("time,speed [m/s],Road grade [%],gear\n100,0,0,1\n101,,2,1\n102,4,6,2\n")
    network = trace(path)
    path.unlink()
    network.save(tmp_path / "saved.toml")
    for twin in (pickle.loads(pickle.dumps(network)), ShaftNetwork.load(tmp_path / "saved.toml")):
        run = twin.simulate(step=1)
        assert run["signals.v"].values == pytest.approx([0, 2, 4])
        assert run["signals.g"].values == pytest.approx([0, 0.02, 0.06])


def climb(run):
    """m, from the grades that a run met."""
    return np.trapezoid(run["signals.v"] * np.sin(np.arctan(run["signals.g"])), run["time"])


def test_a_phones_noisy_altitude_gives_the_hills(tmp_path):
    time = np.arange(601.0)
    speed = np.interp(time, [0, 20, 40, 280, 300, 330, 350, 600], [0, 0, 20, 20, 0, 0, 25, 25])
    along = np.append(0, np.cumsum(speed[1:] + speed[:-1]) / 2)
    altitude = 400 + 60 * np.sin(along / 1000) + np.random.default_rng(0).normal(0, 1, 601)
    np.savetxt(
        path := tmp_path / "log.csv",
        np.column_stack([time, along / 1000, altitude + 47, altitude, speed]),
        delimiter=",",
        header="Time (s),Distance (km),Altitude WGS84 (m),Altitude (m),Speed (m/s)",
        comments="",
    )
    run = trace(path).simulate(step=1)
    assert np.std(run["signals.g"] - 0.06 * np.cos(along / 1000)) < 0.004
    assert climb(run) == pytest.approx(60 * np.sin(along[-1] / 1000), abs=2)


@pytest.mark.parametrize(
    ("text", "metres"),
    [
        ("elevation [ft]\n0,20,0\n100,20,1000\n", 304.8),
        ("ele [m]\n0,20,0\n10,20,10\n300,20,-50\n320,20,\n400,20,30\n", 30),
        ("alt [m]\n0,0,5\n100,0,9\n", 0),
        ("altitude [m],grade\n0,20,0,0\n100,20,90,0\n", 0),
        ("accuracy [m],alt current [A]\n0,20,3,0\n100,20,90,50\n", 0),
    ],
)
def test_a_cycle_climbs_as_far_as_its_log(tmp_path, text, metres):
    (path := tmp_path / "log.csv").write_text("time,speed [m/s]," + text)
    assert climb(trace(path).simulate(step=1)) == pytest.approx(metres, abs=0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,speed\n0,0\n1,1\n", "states no unit"),
        ("0,0\n1,1\n", "no column of time"),
        ("time,speed [mph]\n0,0\n2,1\n1,1\n", "before the row above"),
        ("time,speed [mph],grade\n0,0,0\n1,1,4\n", "per cent"),
        ("time,speed [mph],slope [deg]\n0,0,0\n1,1,4\n", "`deg` does not convert"),
        ("time,speed [mph]\n0,0\n", "two rows"),
        ("time,speed [mph],elevation\n0,0,0\n1,1,0\n", "'elevation' states no unit"),
        ("time,speed [m/s],altitude [m]\n0,9,0\n1,9,420\n2,9,420\n", "had no fix"),
    ],
)
def test_an_unclear_cycle_is_refused(tmp_path, text, cause):
    (path := tmp_path / "cycle.csv").write_text(text)
    with pytest.raises(ModelError, match=cause):
        trace(path)


@pytest.mark.parametrize("mass", [1200, 2000])
def test_a_brochures_figures_replace_the_default_road_load(mass):
    body = road(mass=mass, rollingResistance=0.01, dragArea="0.3 * 2", initialSpeed=30)
    body["parameters"]["wheelInertia"] = 1e-6
    run = ShaftNetwork(assemblies=[body]).simulate(20, 0.01)
    # m dv/dt = -(a + c v²)
    a, c = 0.01 * 9.81 * mass, 0.5 * 1.2 * 0.6
    angle = math.atan(30 * math.sqrt(c / a)) - 20 * math.sqrt(a * c) / mass
    assert run[SPEED][-1] == pytest.approx(math.sqrt(a / c) * math.tan(angle), rel=1e-3)
    assert run["car.signals.resistance"][0] == pytest.approx(a + c * 900)


@pytest.mark.parametrize(
    ("name", "hint"), [("Cd", "`C`. .*a Cd goes into `dragArea`"), ("area", "coefficient times")]
)
def test_a_parameter_that_is_spelt_alike_comes_with_its_meaning(name, hint):
    with pytest.raises(ModelError, match=hint):
        ShaftNetwork(assemblies=[road(**{name: 0.3})])


def test_a_parameter_that_is_set_by_its_short_name_gets_the_full_one():
    with pytest.raises(ModelError, match=r"did you mean `car\.parameters\.mass`"):
        car(HILLS).simulate(inputs={"car.mass": 1800})


@pytest.mark.parametrize("name", ["wltp", "120 km/h"])
def test_a_cycle_that_is_not_built_in_says_what_is(name):
    with pytest.raises(ModelError, match='only "nedc" is built in'):
        car(name)


def doubts(network):
    with warnings.catch_warnings(action="ignore"):
        return network.simulate(0.1, 0.1).attrs["warnings"]


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"mass": 1900, "A": 110}, 'write "110 N"'),
        ({"mass": "12 t", "A": "0.006 * 9.81 * 12000"}, 'write "706.32 N"'),
        ({"mass": "3875 lb", "C": 0.3}, 'write "0.3 N/(m/s)^2"'),
        ({"mass": 1900, "dragArea": 2.36}, '"0.3 * 2.36"'),
        ({"mass": 1900, "dragArea": "2.36 m2"}, '"0.3 * 2.36"'),
    ],
)
def test_a_road_load_in_the_wrong_unit_warns(parameters, cure):
    network = ShaftNetwork(assemblies=[road(**parameters)])
    assert cure in doubts(network)
    outer = ShaftNetwork(assemblies=[{"name": "trailer", "network": network}])
    assert "assembly 'trailer.car'" in doubts(outer)


@pytest.mark.parametrize(
    "parameters",
    [
        {"mass": 800},
        {"mass": "2250 lb", "A": 26, "C": 0.017},  # a city car
        {"mass": "5000 lb", "A": 65, "C": 0.042},  # an off-roader on mud tyres
        {"mass": 2600, "dragArea": 3.2},  # an empty box van
        {"mass": "4.5 t", "A": 110, "C": 0.15},  # an empty lorry
        {"mass": "40 t", "A": 600, "C": 0.2},
        {"mass": 1500, "A": "110 lbf", "dragArea": "1 * 2.4"},
    ],
)
def test_a_real_road_load_does_not(parameters):
    assert doubts(ShaftNetwork(assemblies=[road(**parameters)])) == ""


@pytest.mark.parametrize(
    ("library", "name", "meant", "plain"),
    [
        ("shift-controller", "maxSpeed", "6000 rpm", 900),
        ("throttle-blend", "maxPower", "75 kW", 9000),
        ("dual-mass-flywheel", "stiffness", "8 N.m/deg", 200),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_plain_parameter_in_its_defaults_unit_is_doubted(library, name, meant, plain):
    def doubts(value):
        assembly = {"name": "a", "library": library, "parameters": {name: value}}
        return ShaftNetwork(assemblies=[assembly]).simulate(0.01, 0.01).attrs["warnings"]

    assert f'write "{meant}"' in doubts(float(meant.split()[0]))
    assert "plain number" not in doubts(meant) + doubts(plain)


def test_a_range_is_doubted_if_the_full_energy_drifts():
    voltage = "300 + 100 * batteries.pack.charge"
    pack = {"name": "pack", "capacity": "2 Ah", "voltage": voltage, "load": 4000}
    network = car({"time": [0, 20, 200], "speed": [0, 10, 10]}, batteries=[pack])
    run = network.simulate(step=1)
    with pytest.warns(RuntimeWarning, match="the range is unsure"):
        vehicle_summary(run)
    with pytest.warns(RuntimeWarning, match="the range is unsure"):
        sweep(network, {"pack.load": [4000, 5000]}, step=1, metrics=vehicle_metrics())
