"""Engines, against their closed forms."""

import numpy as np
import pytest

from shaftnet import Engine, ModelError, ShaftNetwork
from support.common import last
from support.sources import both_methods, events, ledger_error

RPM = np.pi / 30
CURVE = [[1000, 150], [4000, 240], [6000, 200]]


def bench(part, settings=None, **engine):
    keys = {"name": "engine", "part": "crank", "curve": CURVE, "motoring": 20, **engine}
    return ShaftNetwork([{"name": "crank", **part}], engines=[Engine(**keys)], **settings or {})


@both_methods
@pytest.mark.parametrize("step", [0.01, 1, 10])
@pytest.mark.parametrize("inertia", [0.001, 0.3])
def test_it_idles_and_meets_its_limiter_at_any_step(method, step, inertia):
    part, settings = {"inertia": inertia, "brake": 60}, {"method": method, "max_step": step}
    net = bench(part, settings, idleSpeed="800 rpm", maxSpeed="5500 rpm")
    run = net.simulate(60, 10, {"engine.throttle": lambda t: float(20 <= t < 40)})
    assert run["parts.crank.rpm"].values == pytest.approx(
        [800] * 3 + [5500] * 2 + [800] * 2, rel=1e-3
    )
    assert run["settled"].all()
    assert last(run, "energy.supplied") == pytest.approx(43e6 * last(run, "engines.engine.fuel"))
    assert ledger_error(run) < 1e-12


def test_the_throttle_moves_between_motoring_and_full_load():
    net = bench({"drivenSpeed": "2500 rpm"}, motoring=[[0, -10], [5000, -50]], throttle=0.4)
    run = net.simulate(1, 1)
    assert last(run, "engines.engine.torque") == pytest.approx(0.4 * 195 - 0.6 * 30)
    assert last(run, "engines.engine.envelope") == pytest.approx(195)
    assert last(run, "engines.engine.motoringTorque") == pytest.approx(30)


@both_methods
def test_it_stalls_warns_and_starts_again_only_by_its_key(method):
    part = {"inertia": 0.5, "brake": "250 if 1 <= time < 2 else 0"}
    net = bench(part, {"method": method}, idleSpeed=80, starter=60, on="not 3 <= time < 4")
    with pytest.warns(RuntimeWarning, match="engine 'engine': has stalled"):
        run = net.simulate(6, 0.1)
    # Its full 150 N.m against 250 N.m lose half the idle speed in 0.2 s.
    assert events(run, "engine") == [(pytest.approx(1.2, abs=0.04), "stall")]
    speed = run["parts.crank.speed"].values
    assert speed[[20, 40, 43, 60]] == pytest.approx([0, 0, 0.3 * 40 / 0.5, 80], rel=1e-3)
    assert run["engines.engine.running"].values[[5, 25, 35, 43, 60]].tolist() == [1, 0, 0, 0, 1]
    assert np.ptp(run["engines.engine.fuel"].values[13:44]) == 0
    assert ledger_error(run) < 1e-12


def test_a_start_that_fails_warns():
    net = bench({"inertia": 1, "initialSpeed": 0}, idleSpeed=80, starter=10)
    with pytest.warns(RuntimeWarning, match="has not started"):
        assert events(net.simulate(7, 1), "engine") == [(pytest.approx(5, abs=0.04), "no start")]


@pytest.mark.parametrize(("cut", "flow"), [(True, 0), (False, 2e-4)])
def test_the_fuel_cut(cut, flow):
    net = bench(
        {"inertia": 1, "initialSpeed": 400}, {"max_step": 1}, idleFuel="0.2 g/s", fuelCut=cut
    )
    run = net.simulate(3, 1)
    assert last(run, "parts.crank.speed") == pytest.approx(340)
    assert last(run, "engines.engine.fuelVolume") == pytest.approx(3 * flow / 745)


# At 2500 rpm and a throttle of 0.5 it gives 87.5 N.m.
POWER = 87.5 * 2500 * RPM
OVER_TORQUE = {"rpm": [2000, 3000], "torque": [50, 125]}


@pytest.mark.parametrize(
    ("fuel", "flow"),
    [
        (None, 107.5 * 2500 * RPM / 0.38 / 43e6),
        (OVER_TORQUE | {"flow": [[1, 2], [2, 3]], "units": {"flow": "g/s"}}, 2e-3),
        (
            OVER_TORQUE | {"bsfc": [[300, 260], [280, 240]], "units": {"bsfc": "g/kWh"}},
            POWER * 0.27 / 3.6e6,
        ),
        ({"rpm": [2500], "load": [0, 1], "flow": [[0, "10.8 kg/h"]]}, 1.5e-3),
        (
            {"power": [0, "20 kW", "40 kW"], "efficiency": [0.1, 0.3, 0.4], "steps": True},
            POWER / 0.3 / 43e6,
        ),
        # Past its edges, the fuel for each turn is in proportion to torque + motoring.
        ({"rpm": [5000], "torque": [195], "flow": [["8 g/s"]]}, 2e-3),
    ],
)
def test_each_kind_of_fuel_map(fuel, flow, tmp_path):
    bench({"drivenSpeed": "2500 rpm"}, throttle=0.5, fuel=fuel).save(tmp_path / "engine.json")
    run = ShaftNetwork.load(tmp_path / "engine.json").simulate(1, 1)
    assert last(run, "engines.engine.fuelRate") == pytest.approx(flow)
    assert last(run, "engines.engine.loss") == pytest.approx(flow * 43e6 - POWER)


@pytest.mark.parametrize(
    ("table", "columns", "flow"),
    [
        ("Speed [rpm],Torque [Nm],Fuel flow [kg/h]\n2500,50,3.6\n2500,125,10.8\n", None, 2e-3),
        ("rpm,torque,BSFC [g/kWh]\n2500,50,300\n2500,125,240\n", None, POWER * 0.27 / 3.6e6),
        ("rpm\\load,0,1\n2000,0,3\n3000,0,5\n", {"values": "flow [g/s]"}, 2e-3),
    ],
)
def test_fuel_maps_from_files(table, columns, flow, tmp_path):
    (path := tmp_path / "fuel.csv").write_text(table)
    fuel = {"file": path, "columns": columns} if columns else path
    run = bench({"drivenSpeed": "2500 rpm"}, throttle=0.5, fuel=fuel).simulate(1, 1)
    assert last(run, "engines.engine.fuelRate") == pytest.approx(flow)


def test_accessories_cost_fuel_even_at_rest():
    fuel = {"power": [0], "efficiency": [0.2]}
    run = bench({"drivenSpeed": 0}, fuel=fuel, load=700).simulate(10, 1)
    assert last(run, "engines.engine.energy") == pytest.approx(35e3)


@pytest.mark.parametrize(
    ("engine", "message"),
    [
        ({"fuel": {"power": [0], "bsfc": [240]}}, 'units = { bsfc = "g/kWh" }'),
        ({"fuel": {"power": [0], "efficiency": [0.3]}, "efficiency": 0.3}, "not go with `fuel`"),
        ({"starter": 50}, "needs `idleSpeed`"),
        ({"heatingValue": 43}, "heatingValue = 43"),
        ({"inertia": 0.2}, "give it to the engine's `part`"),
    ],
)
def test_a_wrong_engine_is_refused(engine, message):
    with pytest.raises(ModelError, match=message):
        bench({"inertia": 1}, **engine)


def test_a_part_that_travels_is_refused():
    with pytest.raises(ModelError, match="join the two by a `rack`"):
        bench({"mass": 1000})


@pytest.mark.parametrize("fuel", ["mistyped.csv", "250 g/kWh"])
def test_a_fuel_map_that_is_no_file_is_named_so(fuel):
    with pytest.raises(ModelError, match="no such file; give a map of `bsfc`"):
        bench({"inertia": 1}, fuel=fuel)


@both_methods
@pytest.mark.parametrize("idle", [{}, {"idleSpeed": "800 rpm"}])
def test_it_stops_when_its_tank_is_empty(method, idle):
    # 2 g/s at 800 kg/m³ empty 2.6 mL in 1.04 s.
    fuel = {"power": [0, 1e6], "flow": [2, 2], "units": {"flow": "g/s"}}
    keys = {"fuel": fuel, "density": 800, "tank": "2.6 mL", "throttle": 1, **idle}
    net = bench({"drivenSpeed": 200}, {"method": method, "max_step": 0.1}, **keys)
    with pytest.warns(RuntimeWarning, match="larger `tank`"):
        run = net.simulate(2, 0.1)
    assert events(run, "engine") == [(pytest.approx(1.07, abs=0.031), "empty")]
    assert last(run, "engines.engine.fuelVolume") == pytest.approx(2.675e-6, abs=0.076e-6)
    assert last(run, "engines.engine.torque") == pytest.approx(-20)
    assert ledger_error(run) < 1e-12


@pytest.mark.parametrize(("key", "rpm"), [("idleSpeed", 800), ("maxSpeed", 5500)])
def test_a_speed_in_plain_rpm_is_refused(key, rpm):
    with pytest.raises(ModelError, match=f'write "{rpm} rpm"'):
        bench({"inertia": 1}, **{key: rpm})
