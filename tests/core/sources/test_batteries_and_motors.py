"""Batteries and motors, against their closed forms."""

import warnings

import numpy as np
import pytest

import shaftnet
from shaftnet import Battery, ModelError, Motor, ShaftNetwork
from support.common import last
from support.sources import both_methods, events, ledger_error

RPM = np.pi / 30
PACK = {"name": "pack", "capacity": "10 Ah", "voltage": 400, "initialCharge": 0.5}


def dyno(speed=100, battery=None, settings=None, /, **motor):
    supply = {"battery": "pack"} if battery is not None else {}
    return ShaftNetwork(
        [{"name": "dyno", "drivenSpeed": speed}],
        batteries=[PACK | battery] if supply else [],
        motors=[{"name": "motor", "part": "dyno", "maxTorque": 200, **supply, **motor}],
        **settings or {},
    )


def drained(**cells):
    """2 kWh under 1 kW, which leaves a charge of a half after an hour if its voltage is level."""
    pack = {"name": "pack", "capacity": "2 kWh", "voltage": 360, "load": "1 kW"} | cells
    return ShaftNetwork(batteries=[pack], parameters={"volts": 48}, max_step=10)


@pytest.mark.parametrize(
    "cells",
    [
        {},
        {"voltage": "volts"},
        {"voltage": [[0, 3], [0.1, 3.5], [1, 4.2]], "series": 96, "parallel": 3},
    ],
)
def test_a_capacity_in_kwh_is_what_the_whole_battery_gives(cells):
    with pytest.warns(RuntimeWarning, match="is empty"):
        run = drained(**cells).simulate(7300, 100)
    assert run["batteries.pack.charge"].sel(time=7100) > 0
    assert last(run, "batteries.pack.energy") == pytest.approx(7.2e6, rel=1e-5)
    assert last(run, "batteries.pack.fullEnergy") == 7.2e6


def test_a_capacity_in_kwh_stays_an_energy(tmp_path):
    cases = {"pack.capacity": ["2 kWh", "4 kWh"], "pack.voltage": [400, 800]}
    swept = shaftnet.sweep(drained(), cases, 3600, 1800, workers=1, progress=False)
    left = swept["batteries.pack.charge"].isel(time=-1).values
    assert left == pytest.approx(np.array([[0.5, 0.5], [0.75, 0.75]]))

    network = drained(voltage=[360, 360])
    network.set("pack", capacity=1.44e7, voltage=[90, 90])
    network.save(tmp_path / "saved.toml", current=True)
    for each in (network, ShaftNetwork.load(tmp_path / "saved.toml")):
        assert last(each.simulate(3600, 1800), "batteries.pack.charge") == pytest.approx(0.75)


def test_a_capacity_keeps_the_dimension_that_the_model_gives_it():
    with pytest.raises(ModelError, match="`Ah` does not convert to J"):
        drained().set("pack", capacity="60 Ah")
    with pytest.raises(ModelError, match="`capacity` as one quantity"):
        drained(capacity="60 Ah").set("pack", capacity="2 kWh")


def test_an_energy_within_an_expression_is_not_silently_a_charge():
    with pytest.warns(RuntimeWarning, match="a cell's charge, here 52200 Ah"):
        drained(capacity="0.9 * '58 kWh'").simulate(1)


@both_methods
@pytest.mark.parametrize("demand", [1, -0.5])
@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(("speed", "most"), [(0, 200), (100, 200), (700, 5e4 / 700), (1100, 0)])
def test_the_envelope_is_the_same_in_four_quadrants(method, demand, way, speed, most):
    motor = {"maxPower": "50 kW", "maxSpeed": 1000, "efficiency": 0.8, "demand": demand}
    run = dyno(way * speed, None, {"method": method}, **motor).simulate(0.2, 0.1)
    shaft = demand * most * way * speed
    assert last(run, "motors.motor.torque") == pytest.approx(demand * most, abs=1e-9)
    assert last(run, "motors.motor.power") == pytest.approx(max(shaft / 0.8, shaft * 0.8), abs=1e-6)


@pytest.mark.parametrize("top", [{"maxSpeed": "9000 rpm"}, {"curve": [[8999, 200], [9000, 0]]}])
@pytest.mark.parametrize("step", [0.001, 1])
def test_a_light_rotor_stops_at_its_top_speed_and_comes_back(top, step):
    motor = {"name": "motor", "part": "rotor", "maxTorque": 200, "maxPower": 5e4, **top}
    net = ShaftNetwork([{"name": "rotor", "inertia": 0.02}], motors=[motor], max_step=step)
    run = net.simulate(6, 1, {"motor.demand": lambda t: 1 if t < 3 else -1})
    assert run["parts.rotor.rpm"].values[[3, 6]] == pytest.approx([9000, -9000])
    assert run["settled"].all()


def test_a_curve_goes_on_at_constant_power():
    run = dyno(4000 * RPM, curve=[[0, 150], [2000, 100]], demand=1).simulate(1, 1)
    assert last(run, "motors.motor.torque") == pytest.approx(50)


def test_sources_and_a_torque_share_a_part_and_use_the_mean_speed():
    net = ShaftNetwork(
        [{"name": "rotor", "inertia": 10, "torque": 10}],
        motors=[Motor(name=n, part="rotor", max_torque=20, demand=1, efficiency=0.5) for n in "ab"],
        max_step=1,
    )
    run = net.simulate(4, 1)
    assert last(run, "parts.rotor.speed") == pytest.approx(20)
    assert last(run, "motors.a.energy") == pytest.approx(20 * (5 * 4**2 / 2) / 0.5)


@both_methods
def test_a_lag_is_exact_at_any_step(method):
    motor = {"name": "motor", "part": "rotor", "maxTorque": 10, "lag": 0.5}
    net = ShaftNetwork([{"name": "rotor", "inertia": 1}], motors=[motor], max_step=1, method=method)
    run = net.simulate(2, 1, {"motor.demand": 1})
    assert last(run, "parts.rotor.speed") == pytest.approx(10 * (2 - 0.5 * (1 - np.exp(-4))))


STAIRS = {"power": [0, 5, 15], "efficiency": [0, 80, 90], "steps": True}
GRID = {"rpm": [0, 200 / RPM], "torque": [0, 200], "loss": [[0, 1], [2, 5]]}


@pytest.mark.parametrize(
    ("keys", "demand", "power"),
    [
        ({"efficiency": STAIRS | {"units": {"power": "kW", "efficiency": "%"}}}, 0.5, 1e4 / 0.8),
        ({"efficiency": STAIRS | {"units": {"power": "kW", "efficiency": "%"}}}, -1, -2e4 * 0.9),
        ({"efficiency": STAIRS | {"units": {"power": "kW", "efficiency": "%"}}}, 0.1, 2e3 / 0.8),
        ({"efficiency": {"power": ["-20 kW", "20 kW"], "efficiency": [0.5, 0.9]}}, -1, -1e4),
        ({"loss": GRID | {"units": {"loss": "kW"}}}, -0.5, -1e4 + 2e3),
    ],
)
def test_maps_give_the_losses_and_are_saved(keys, demand, power, tmp_path):
    dyno(demand=demand, **keys).save(tmp_path / "model.toml")
    run = ShaftNetwork.load(tmp_path / "model.toml").simulate(1, 1)
    assert last(run, "motors.motor.power") == pytest.approx(power)


@pytest.mark.parametrize(
    "table",
    [
        "Power [kW];Efficiency [%]\n0;70\n20;90\n",
        "rpm,torque,efficiency\n0,0,0.7\n0,200,0.9\n5000,0,0.7\n5000,200,0.9\n",
        "Efficiency map\nrpm\\torque,0,200\n0,70%,90%\n5000,70%,90%\n",
    ],
)
def test_tables_are_read_from_files_beside_the_model(table, tmp_path):
    (tmp_path / "map.csv").write_text(table)
    (tmp_path / "cell.csv").write_text("SOC [%],OCV [mV]\n100,4200\n0,3000\n")
    (tmp_path / "model.toml").write_text(
        'parts = [{ name = "dyno", drivenSpeed = 100 }]\n'
        'batteries = [{ name = "pack", capacity = "5 Ah", voltage = "cell.csv", series = 100 }]\n'
        '[[motors]]\nname = "motor"\npart = "dyno"\nmaxTorque = 200\ndemand = 0.5\n'
        'efficiency = "map.csv"\n'
    )
    run = ShaftNetwork.load(tmp_path / "model.toml").simulate(1, 1)
    assert last(run, "motors.motor.power") == pytest.approx(1e4 / 0.8)
    assert last(run, "batteries.pack.voltage") == pytest.approx(420)


def test_cells_efficiency_and_temperature():
    cell = {"voltage": 4, "resistance": 0.01, "series": 100, "parallel": 5, "efficiency": 0.8}
    net = ShaftNetwork(batteries=[PACK | cell | {"heatCapacity": 1000}])
    state = net.simulate(20, 1, {"pack.current": lambda t: 50 if t < 10 else -50}).isel(time=-1)
    heat = 0.2 * 50**2 * 20 + 400 * 500 * (1 / 0.8 - 0.8)
    assert state["batteries.pack.voltage"] == pytest.approx(410)
    assert state["batteries.pack.charge"] == pytest.approx(0.5 - 500 * (1 / 0.8 - 0.8) / 180e3)
    assert state["batteries.pack.loss"] == pytest.approx(heat)
    assert state["batteries.pack.temperature"] == pytest.approx(293.15 + heat / 1000)


@both_methods
def test_motors_share_a_limit_by_one_factor_after_the_load(method):
    motors = [
        {"name": name, "part": "dyno", "battery": "pack", "maxTorque": 100, "demand": demand}
        for name, demand in (("a", 1), ("b", 0.5), ("generator", -0.2))
    ]
    net = ShaftNetwork(
        [{"name": "dyno", "drivenSpeed": 100}],
        batteries=[PACK | {"maxPower": 5000, "load": 1000}],
        motors=motors,
        method=method,
    )
    run = net.simulate(1, 0.5)
    torques = [last(run, f"motors.{motor['name']}.torque") for motor in motors]
    assert torques == pytest.approx([40, 20, -20])
    assert last(run, "batteries.pack.power") == pytest.approx(5000)
    assert [kind for _, kind in events(run, "pack")] == ["overloaded"]


@both_methods
@pytest.mark.parametrize("step", [0.01, 1])
def test_an_empty_battery_warns_and_gives_no_more(method, step):
    net = ShaftNetwork(
        [{"name": "rotor", "inertia": 2, "friction": 50}],
        batteries=[PACK | {"capacity": "250 A.s", "resistance": 0.1, "load": 100}],
        motors=[{"name": "m", "part": "rotor", "battery": "pack", "maxTorque": 150, "demand": 1}],
        method=method,
        max_step=step,
    )
    with pytest.warns(RuntimeWarning, match="battery 'pack': is empty"):
        run = net.simulate(20, 1)
    # 50 kJ = 150 N.m × 50 rad/s² × t² / 2, less the losses.
    [(time, kind)] = events(run, "pack")
    assert (time, kind) == (pytest.approx(3.6, abs=0.05 + step), "empty")
    assert run["batteries.pack.charge"].min() == 0
    assert last(run, "parts.rotor.speed") == last(run, "batteries.pack.power") == 0
    assert last(run, "batteries.pack.energy") == pytest.approx(50e3)
    assert last(run, "energy.supplied") == pytest.approx(50e3)
    assert ledger_error(run) < 1e-12


@both_methods
def test_a_full_battery_takes_only_its_load(method):
    battery = {"capacity": "100 A.s", "load": 500}
    run = dyno(100, battery, {"method": method}, demand=-1).simulate(3, 1)
    assert events(run, "pack") == [(pytest.approx(20e3 / 19.5e3, abs=0.04), "full")]
    assert last(run, "batteries.pack.charge") == pytest.approx(1)
    assert last(run, "motors.motor.torque") == pytest.approx(-5)
    assert last(run, "motors.motor.share") == pytest.approx(5 / 200)


def test_more_than_the_cells_can_give_warns_once_while_stepping():
    net = dyno(300, {"resistance": 1}, demand=1)
    with pytest.warns(RuntimeWarning, match="is overloaded") as caught:
        net.step(0.1), net.step(0.1)
    assert len(caught) == 1
    assert net.state().batteries["pack"].power == pytest.approx(400**2 / 4)
    assert net.state().batteries["pack"].alarm == "overloaded"


def test_a_stated_current_past_full_warns_and_is_booked():
    net = ShaftNetwork(batteries=[Battery(name="cell", capacity="10 A.s", voltage=4, current=-1)])
    with pytest.warns(RuntimeWarning, match="is full"):
        run = net.simulate(2, 1)
    assert last(run, "batteries.cell.charge") == 1
    assert last(run, "batteries.cell.excess") == pytest.approx(-8)
    assert last(run, "energy.numerical") == pytest.approx(8)


def test_fields_are_set_and_swept():
    net = dyno(100, {"voltage": [300, 400]}, demand=1)
    net.set("motor", maxTorque="100 Nm", efficiency=0.5)
    net.set("pack", voltage=[200, 200])
    net.step(1)
    assert net.state().batteries["pack"].current == pytest.approx(100)
    swept = shaftnet.sweep(dyno(demand=1), {"motor.efficiency": [0.5, 0.8]}, duration=1, step=1)
    assert swept["motors.motor.power"].isel(time=-1).values == pytest.approx([4e4, 2.5e4])


@pytest.mark.slow
def test_a_cell_is_fitted_alone():
    time = np.arange(0, 400.0)
    current = 5.0 * (time % 40 < 20)
    drawn = np.r_[0, np.cumsum(current[:-1])]
    pair = [0.0]
    for amperes in current[:-1]:
        pair.append(0.02 * amperes + (pair[-1] - 0.02 * amperes) * np.exp(-1 / 8))
    volts = np.interp(1 - drawn / 1100, [0, 0.5, 1], [3.1, 3.8, 4.2])
    volts -= pair + 0.01 * np.r_[0, current[:-1]]
    guess = {"voltage": [3, 3.6, 4.1], "resistance": 0.02, "rcResistance": [0.01], "rcTime": [5]}
    fit = shaftnet.fit(
        ShaftNetwork(batteries=[{"name": "cell", "capacity": 1100, **guess}], max_step=1),
        {"time": time, "batteries.cell.voltage": volts},
        [f"cell.{n}" for n in ("voltage[2]", "voltage[1]", "voltage[3]", "resistance")]
        + ["cell.rcResistance[1]", "cell.rcTime[1]"],
        inputs={"cell.current": lambda t: 5.0 * ((t + 1e-9) % 40 < 20)},
    )
    assert list(fit.values.values()) == pytest.approx([3.8, 3.1, 4.2, 0.01, 0.02, 8], rel=1e-4)


def test_an_assembly_brings_its_sources_and_may_use_an_outer_battery():
    inner = dyno(100, {}, {"inputs": {"pedal": 0}}, demand="pedal")
    net = ShaftNetwork(
        assemblies=[{"name": "front", "network": inner, "inputs": {"pedal": 0.5}}],
        motors=[
            {
                "name": "m",
                "part": "front.dyno",
                "battery": "front.pack",
                "maxTorque": 50,
                "demand": 1,
            }
        ],
    )
    assert last(net.simulate(1, 1), "front.batteries.pack.power") == pytest.approx(15e3)


@pytest.mark.parametrize(
    ("motor", "message"),
    [
        ({"battery": "pak"}, "no such battery; did you mean `pack`"),
        ({"part": "dynamo"}, "no such part"),
        ({"name": "dyno"}, "used 2 times"),
        ({"maxTorque": None}, "`maxTorque` is missing"),
        ({"efficiency": 92}, "give 1 or less"),
        ({"efficiency": {"power": [0, 1], "efficiency": [80, 90]}}, "write 0.9, not 90"),
        ({"efficiency": {"power": [0, 1], "efficiency": [0.8]}}, "2 values, to match power"),
        ({"efficiency": {"speed": [0], "efficiency": [1]}}, "over `rpm` and `torque`, or `power`"),
        ({"loss": {"power": [1, 0], "loss": [1, 1]}}, "rising order"),
        ({"curve": [[-100, 5], [100, 5]]}, "one quadrant"),
    ],
)
def test_a_wrong_motor_is_refused(motor, message):
    with pytest.raises(ModelError, match=message):
        dyno(100, {}, **motor)


@pytest.mark.parametrize(
    ("battery", "message"),
    [
        ({"capacity": "30 kW"}, "capacity = '30 kW'"),
        ({"initialCharge": 80}, "give 1 or less"),
        ({"voltage": [[0, 3], [100, 4]]}, "from 0 to 1"),
        ({"rcResistance": [0.1]}, "for every RC pair"),
    ],
)
def test_a_wrong_battery_is_refused(battery, message):
    with pytest.raises(ModelError, match=message):
        dyno(100, battery)


@pytest.mark.parametrize(
    ("capacity", "is_doubted"),
    [
        ("0.9 * '1.3 kWh'", True),
        ("0.9 * gross", True),
        ("usable", True),
        ("2 * parameters.listed", True),
        ("usable / 200", False),
        ("2 * cell", False),
        ("6 A h", False),
    ],
)
def test_an_energy_that_passes_for_a_charge_warns_however_small(capacity, is_doubted):
    parameters = {"gross": "1.3 kWh", "usable": "0.9 * gross", "cell": "6 Ah"}
    parameters["listed"] = {"value": 1300, "unit": "Wh"}
    pack = {"name": "pack", "capacity": capacity, "voltage": 200}
    with warnings.catch_warnings(action="ignore"):
        run = ShaftNetwork(parameters=parameters, batteries=[pack]).simulate(1, 1)
    assert ("write an energy as one quantity" in run.attrs["warnings"]) == is_doubted
