"""How a network starts: its speeds, its first row, and a self-locking gear at rest."""

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_fmu, simulate_fmu

each_method = pytest.mark.parametrize("method", ["tick", "precise"])


def link(kind, a, b, **fields):
    return {"name": f"{a}_{b}", "kind": kind, "a": a, "b": b, **fields}


def model(parts, *links, **settings):
    named = [{"name": name, **fields} for name, fields in parts.items()]
    return {"parts": named, "links": list(links), **settings}


def speeds(data):
    return {name: part.speed for name, part in ShaftNetwork(**data).state().parts.items()}


def rolling(engine=(), **clutch):
    return model(
        {
            "engine": {"inertia": 0.3, "torque": 80, "friction": 15, **dict(engine)},
            "box": {"inertia": 0.05},
            "car": {"inertia": 90, "initialSpeed": 25, "brake": 20},
        },
        link("clutch", "engine", "box", capacity=300, **clutch),
        link("gear", "box", "car", ratio=6),
        start="engaged",
    )


@each_method
def test_an_engaged_start_turns_the_engine_and_makes_no_heat(method):
    result = ShaftNetwork(**rolling(), method=method).simulate(1)
    assert result["parts.engine.speed"][0] == pytest.approx(150, rel=1e-12)
    assert not result["links.engine_box.loss"].any()


@pytest.mark.parametrize(
    ("data", "speed"),
    [(rolling(engage=0), 0), (rolling({"brake": 40}), 150), (rolling({"brake": 900}), 0)],
    ids=["open", "weak brake", "strong brake"],
)
def test_the_stronger_of_a_clutch_and_a_brake_holds(data, speed):
    assert speeds(data) == pytest.approx({"engine": speed, "box": 150, "car": 25}, abs=1e-9)


def test_speeds_follow_through_a_braked_ring_but_not_through_friction():
    def started(**ring):
        parts = {"s": {"inertia": 1}, "r": {"inertia": 1, **ring}}
        parts["c"] = {"inertia": 9, "initialSpeed": 10}
        gears = {"name": "p", "kind": "planetary", "sun": "s", "ring": "r", "carrier": "c"}
        return speeds(model(parts, gears | {"ratio": 3}, start="engaged"))

    assert started(brake=50) == pytest.approx({"s": 40, "r": 0, "c": 10})
    # The least kinetic energy with  sun + 3 ring = 40.
    assert started(friction=50) == pytest.approx({"s": 4, "r": 12, "c": 10})


def wound():
    return model(
        {"a": {"inertia": 2, "torque": 70}, "b": {"inertia": 1}, "frame": {"drivenSpeed": 0}},
        link("gear", "a", "b", ratio=3),
        link("spring", "b", "frame", stiffness=5000, damping=200, backlash=0.2),
        start="equilibrium",
    )


@each_method
def test_a_machine_in_equilibrium_has_its_torques_from_the_first_row(method):
    result = ShaftNetwork(**wound(), method=method).simulate(0.1)
    expected = {"links.a_b": 70, "links.b_frame": 210, "parts.a": 70, "parts.frame": -210}
    for name, torque in expected.items():
        assert result[f"{name}.torque"].values == pytest.approx(torque)


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_an_fmu_starts_in_gear_with_its_torques(tmp_path, runtime):
    export_fmu(
        ShaftNetwork(**rolling() | {"start": "relaxed"}),
        tmp_path / "m.fmu",
        runtime=runtime,
        platforms=["host"],
    )
    first = simulate_fmu(tmp_path / "m.fmu", 0.1, parameters={"start": 2}).isel(time=0)
    acceleration = (65 - 20 / 6) / (0.35 + 90 / 36)
    assert first["parts.engine.speed"] == pytest.approx(150)
    assert first["parts.engine.acceleration"] == pytest.approx(acceleration)
    assert first["links.engine_box.power"] == pytest.approx((65 - 0.3 * acceleration) * 150)


def test_a_scene_starts_in_gear():
    result = Scene(networks=[{"name": "n", **rolling()}]).simulate(0.1)
    assert result["n.parts.engine.speed"][0] == pytest.approx(150)


def test_the_first_row_has_dampers_ropes_and_drag_but_no_impact():
    data = model(
        {
            "a": {"inertia": 1, "initialSpeed": 10, "damping": 0.5, "drag": 0.02},
            "b": {"inertia": 1, "initialSpeed": 4},
            "c": {"inertia": 1, "initialSpeed": -4},
            "drum": {"drivenSpeed": 0},
            "load": {"mass": 20, "hangs": True, "gravity": 10},
        },
        link("spring", "a", "b", damping=3),
        link("shaft", "b", "c"),
        link("drum", "drum", "load", radius=0.1, stiffness=1e5, falls=2, slack=0.3),
        start="equilibrium",
    )
    state = ShaftNetwork(**data).state()
    assert state.links["a_b"].torque == pytest.approx(18)
    assert state.links["b_c"].torque == pytest.approx(9)
    assert state.links["drum_load"].tension == pytest.approx(100)
    assert state.parts["a"].brake_torque == pytest.approx(-7)
    assert state.parts["a"].acceleration == pytest.approx(-25)


def test_the_first_row_follows_what_was_set():
    network = ShaftNetwork([{"name": "a", "inertia": 2, "torque": 70}], start="equilibrium")
    network.set("a", torque=6)
    assert network.simulate(0.1)["parts.a.acceleration"].values == pytest.approx(3)


def test_a_relaxed_start_shows_a_wound_spring_but_no_load_that_an_input_replaces():
    data = model(
        {"a": {"inertia": 1, "initialSpeed": 50}, "b": {"inertia": 1}, "frame": {"drivenSpeed": 0}},
        link("clutch", "a", "b", capacity=400),
        link("spring", "b", "frame", stiffness=10, initialWindup=0.5),
    )
    result = ShaftNetwork(**data).simulate(0.1, inputs={"a_b.engage": 0})
    assert not result["links.a_b.torque"].any()
    assert not result["parts.a.acceleration"].any()
    assert result["links.b_frame.torque"][0] == pytest.approx(5)


def hoist(motor, load, **settings):
    parts = {"worm": {"inertia": 2e-3, "torque": motor}, "drum": {"inertia": 90, "torque": load}}
    gear = link("gear", "worm", "drum", ratio=50, efficiency=0.35, backEfficiency=-0.4)
    return ShaftNetwork(**model(parts, gear, **settings))


# Lowering takes 0.4 × 500 / 50 = 4 N.m, and lifting 500 / 50 / 0.35 = 28.6 N.m.
@each_method
@pytest.mark.parametrize("motor", [-3.9, -1, 0, 10, 28])
def test_a_worm_that_can_rest_does(motor, method):
    from_the_start = hoist(motor, -500, method=method).simulate(0.5)
    later = {
        "worm.torque": ([0, 0.2], [0, motor], "discrete"),
        "drum.torque": ([0, 0.2], [0, -500], "discrete"),
    }
    for result in (from_the_start, hoist(0, 0, method=method).simulate(0.5, inputs=later)):
        assert np.abs(result["parts.drum.speed"]).max() < 1e-12
        assert result["settled"].all()


@pytest.mark.parametrize(("motor", "way"), [(-4.1, -1), (29, 1)])
def test_a_worm_that_cannot_rest_moves(motor, way):
    assert way * hoist(motor, -500).simulate(0.5)["parts.drum.speed"][-1] > 1e-4
