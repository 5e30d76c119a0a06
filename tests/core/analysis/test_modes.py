import json
from decimal import Decimal

import numpy as np
import pytest
from scipy import signal

from shaftnet import ModelError, ShaftNetwork
from support.common import ROOT

PUBLISHED = ROOT.parent / "shared/data/modes/torsional_modes.json"
TURN = 2 * np.pi


def link(name, kind, a, b, **fields):
    return {"name": name, "kind": kind, "a": a, "b": b, **fields}


def driveline(engine=(), clutch=(), shaft=(), car=()):
    return ShaftNetwork(
        parts=[
            {"name": "engine", "inertia": 0.2, **dict(engine)},
            {"name": "gearbox", "inertia": 0.02},
            {"name": "axle", "inertia": 1},
            {"name": "car", "inertia": 140, **dict(car)},
        ],
        links=[
            link("clutch", "clutch", "engine", "gearbox", capacity=300, **dict(clutch)),
            link("gear", "gear", "gearbox", "axle", ratio=12),
            link("shaft", "spring", "axle", "car", stiffness=9000, **dict(shaft)),
        ],
    )


def shuffle(upstream=0.22, ratio=12, car=140):
    return np.sqrt(9000 * (1 / (upstream * ratio**2 + 1) + 1 / car)) / TURN


def hz(network, **options):
    return network.modes(**options)["frequency"].values


@pytest.mark.skipif(not PUBLISHED.exists(), reason="needs the outside reference data")
@pytest.mark.parametrize("number", range(4))
def test_published_systems_match_to_the_digits_given(number):
    system = json.loads(PUBLISHED.read_text(), parse_float=Decimal)["cases"][number]
    network = ShaftNetwork(
        [{"name": name, "inertia": float(j)} for name, j in system["inertias"].items()],
        [link(a + b, "spring", a, b, stiffness=float(k)) for a, b, k in system["springs"]]
        + [link(a + b, "gear", a, b, ratio=float(r)) for a, b, r in system["gears"]],
    )
    given = list(map(Decimal, system["frequencies"]))
    found = hz(network)
    assert [Decimal(f).quantize(g) for f, g in zip(found, given, strict=True)] == given
    assert found[0] == 0


def test_modes_follow_the_gear_and_clutch_that_were_set():
    network = driveline()
    assert hz(network) == pytest.approx([0, shuffle()], rel=1e-12)
    network.set("gear", ratio=5)
    assert hz(network) == pytest.approx([0, shuffle(ratio=5)], rel=1e-12)
    network.set("clutch", engage=0)
    assert hz(network) == pytest.approx([0, 0, shuffle(0.02, 5)], rel=1e-12)
    assert hz(network, locked=["clutch"]) == pytest.approx([0, shuffle(ratio=5)], rel=1e-12)
    assert network.state().time == 0


def test_a_clutch_counts_as_open_until_it_locks_and_stays_locked_through_a_new_ratio():
    network = driveline({"initialSpeed": 100})
    assert network.modes().attrs["loose"] == "clutch"
    assert hz(network) == pytest.approx([0, 0, shuffle(0.02)])
    network.step(3)
    assert hz(network) == pytest.approx([0, shuffle()])
    network.set("gear", ratio=5)
    assert hz(network) == pytest.approx([0, shuffle(ratio=5)])


def test_a_brake_or_a_driven_part_grounds_the_machine_and_bearing_friction_does_not():
    grounded = [shuffle(car=np.inf)]
    assert hz(driveline(car={"friction": 50})) == pytest.approx([0, shuffle()])
    assert hz(driveline(car={"brake": 50})) == pytest.approx(grounded)
    assert hz(driveline(car={"drivenSpeed": 0})) == pytest.approx(grounded)
    assert hz(driveline(), locked="car") == pytest.approx(grounded)
    sliding = driveline(car={"brake": 50, "initialSpeed": 3})
    assert hz(sliding) == pytest.approx([0, shuffle()])


@pytest.mark.parametrize("damping", [0, 40, 5000])
def test_damping_ratio_and_shape(damping):
    mode = driveline(shaft={"damping": damping}).modes().isel(mode=1)
    ratio = damping * TURN * shuffle() / (2 * 9000)
    assert float(mode["dampingRatio"]) == pytest.approx(ratio, abs=1e-12)
    swing = shuffle() * np.sqrt(1 - ratio**2) if ratio < 1 else np.nan
    assert float(mode["dampedFrequency"]) == pytest.approx(swing, nan_ok=True)
    # It has no momentum.
    car = -(0.22 * 144 + 1) / 12 / 140
    assert mode["shape"].values == pytest.approx([1, 1, 1 / 12, car])
    assert float(mode["kineticShare"].sum()) == pytest.approx(1)
    assert float(mode["strainShare"].sel(spring="shaft")) == pytest.approx(1)


@pytest.mark.parametrize("rise", [-30, 30])
def test_the_slope_of_a_curve_damps_or_feeds_a_mode(rise):
    motor = {"name": "motor", "inertia": 2, "throttle": 0.5, "initialSpeed": 10}
    network = ShaftNetwork(
        [motor | {"curve": [[0, 100], [300, 100 + rise]]}, {"name": "frame", "drivenSpeed": 10}],
        [link("coil", "spring", "motor", "frame", stiffness=800)],
    )
    slope = 0.5 * rise / (300 * TURN / 60)
    assert network.modes()["dampingRatio"].item() == pytest.approx(-slope / (2 * 2 * 20))


def test_a_soft_mode_keeps_its_digits_beside_a_stiff_one():
    network = ShaftNetwork(
        [{"name": "a", "inertia": 1e6}, {"name": "b", "inertia": 1e6}, {"name": "c"}],
        [
            link("soft", "spring", "a", "b", stiffness=1),
            link("x", "spring", "b", "c", stiffness=1e9),
        ],
    )
    assert hz(network)[1] == pytest.approx(np.sqrt(2e-6) / TURN, rel=1e-6)


def test_a_differential_has_a_mode_with_its_sides_together_and_one_with_them_opposed():
    sides = ("left", "right")
    network = ShaftNetwork(
        [{"name": "engine", "inertia": 0.5}]
        + [{"name": side, "inertia": 0.1} for side in sides]
        + [{"name": side + "Wheel", "drivenSpeed": 0} for side in sides],
        [link("diff", "differential", *sides, input="engine", ratio=4)]
        + [link(side + "Shaft", "spring", side, side + "Wheel", stiffness=500) for side in sides],
    )
    together, opposed = np.sqrt([1000 / (0.5 * 16 + 0.2), 500 / 0.1]) / TURN
    assert hz(network) == pytest.approx([together, opposed])
    network.set("diff", locked=True)
    assert hz(network) == pytest.approx([together])


def test_tyres_tie_the_car_to_the_driveline_and_their_slip_damps_it():
    network = ShaftNetwork(
        [
            {"name": "motor", "inertia": 30, "initialSpeed": 10},
            {"name": "hub", "inertia": 2, "wheel": "tyre"},
        ],
        [link("shaft", "spring", "motor", "hub", stiffness=9000)],
        chassis={"mass": 1500, "initialSpeed": 3},
        wheels=[{"name": "tyre", "radius": 0.3, "slipStiffness": 160000}],
    )
    mode = network.modes().isel(mode=1)
    assert float(mode["frequency"]) == pytest.approx(np.sqrt(9000 * (1 / 30 + 1 / 137)) / TURN)
    # For the windup, the three speeds, and a tyre torque of c (hub - car).
    c = 160000 / 3 * 0.3**2
    rates = [[0, 1, -1, 0], [-9000 / 30, 0, 0, 0], [4500, 0, -c / 2, c / 2], [0, 0, c, -c]]
    pole = max(np.linalg.eigvals(np.array(rates) / [[1], [1], [1], [135]]), key=np.imag)
    assert float(mode["dampingRatio"]) == pytest.approx(-pole.real / abs(pole))


def test_state_space_gives_the_transfer_functions_of_two_inertias():
    outputs = ["links.shaft.torque", "parts.car.acceleration", "links.clutch.torque"]
    a, b, c, d = driveline(shaft={"damping": 40}).state_space(["engine.torque"], outputs)
    s = 1j * np.array([3.0, 18, 90])
    upstream, spring = 0.22 * 144 + 1, 9000 + 40 * s
    shaft = 12 / upstream * spring / (s**2 + spring * (1 / upstream + 1 / 140))
    clutch = 1 - 0.2 * 12 * (12 - shaft) / upstream
    found = np.hstack([c @ np.linalg.solve(x * np.eye(len(a)) - a, b) + d for x in s])
    assert found == pytest.approx(np.array([shaft, shaft / 140, clutch]))


def test_scipy_takes_the_matrices_and_its_step_response_is_the_simulated_one():
    network = driveline(shaft={"damping": 40})
    names = ["parts.engine.rpm", "links.shaft.windup", "links.gear.torque"]
    run = network.simulate(0.5, 1e-5, {"engine.torque": 1}, outputs=names).isel(
        time=slice(0, None, 1000)
    )
    _, response = signal.step(network.state_space("engine.torque", names), T=run["time"].values)
    for name, linear in zip(names, response.T, strict=True):
        assert linear[1:] == pytest.approx(run[name].values[1:], abs=2e-3 * abs(linear).max())


def test_a_machine_that_cannot_move_has_no_modes():
    assert ShaftNetwork([{"name": "frame", "drivenSpeed": 0}]).modes().sizes["mode"] == 0


def test_unknown_names_are_refused():
    with pytest.raises(ModelError, match="did you mean `clutch`"):
        driveline().modes(locked=["cluch"])
    with pytest.raises(ModelError, match=r"`engine\.torque`"):
        driveline().state_space(["engine.throttle"], ["parts.car.speed"])
    with pytest.raises(ModelError, match="no output of the linear model"):
        driveline().state_space(["engine.torque"], ["links.clutch.loss"])


def test_backlash_counts_as_closed_and_a_mesh_as_lossless():
    network = driveline(shaft={"backlash": 0.05, "damping": 40})
    network.set("gear", efficiency=0.9)
    mode = network.modes().isel(mode=1)
    assert float(mode["frequency"]) == pytest.approx(shuffle())
    assert float(mode["dampingRatio"]) == pytest.approx(40 * TURN * shuffle() / (2 * 9000))


@pytest.mark.parametrize("method", ["tick", "precise"])
def test_a_load_bounces_on_its_rope_above_a_self_locking_worm_unless_the_rope_is_slack(method):
    def hoist(back, slack=0):
        return ShaftNetwork(
            [
                {"name": "motor", "inertia": 0.01},
                {"name": "drum", "inertia": 1},
                {"name": "load", "mass": 500, "hangs": True},
            ],
            [
                link("worm", "gear", "motor", "drum", ratio=30, backEfficiency=back),
                link(
                    "rope", "drum", "drum", "load", radius=0.2, stiffness=2e5, falls=2, slack=slack
                ),
            ],
            method=method,
        )

    bounce = 2e5 * 2**2 / 500
    assert hz(hoist(-0.2)) == pytest.approx([np.sqrt(bounce) / TURN])
    assert hz(hoist(0.5)) == pytest.approx([0, np.sqrt(bounce + 2e5 * 0.2**2 / 10) / TURN])
    assert hoist(-0.2, slack=0.1).modes().attrs["loose"] == "rope"
    assert hz(hoist(-0.2, slack=0.1)) == [0]
    a, b, c, d = hoist(-0.2, 0.1).state_space("load.force", "links.rope.stretch", locked="rope")
    assert (d - c @ np.linalg.solve(a, b)).item() == pytest.approx(-1 / (2 * 2e5))


def test_a_gearbox_a_planetary_set_and_a_freewheel_reflect_their_inertias():
    network = ShaftNetwork(
        [{"name": name, "inertia": 1} for name in ("engine", "input", "sun", "carrier")]
        + [{"name": "frame", "drivenSpeed": 0}],
        [
            link("pawl", "freewheel", "engine", "input"),
            link("box", "gearbox", "input", "sun", ratios=[3, 2], syncTorque=50),
            {"name": "set", "kind": "planetary", "ratio": 3}
            | {"sun": "sun", "ring": "frame", "carrier": "carrier"},
            link("shaft", "spring", "carrier", "frame", stiffness=9000),
        ],
    )
    for gear, ratio in ((1, 3), (2, 2)):
        network.set("box", gear=gear)
        assert hz(network) == pytest.approx([np.sqrt(9000 / (1 + 16 * (1 + 2 * ratio**2))) / TURN])
    network.set("box", gear=0)
    assert hz(network, locked="box") == pytest.approx([0, np.sqrt(9000 / 17) / TURN])


def test_a_converter_and_quadratic_drag_damp_by_their_slopes():
    network = ShaftNetwork(
        [
            {"name": "pump", "inertia": 0.2, "initialSpeed": 200, "drag": 1e-3},
            {"name": "turbine", "inertia": 2, "initialSpeed": 50},
        ],
        [
            link("fluid", "converter", "pump", "turbine", capacityFactor=[[0, 20], [0.9, 20]])
            | {"torqueRatio": [[0, 2], [0.8, 1]]}
        ],
    )
    # T = (pump / 20)², and the turbine gets T (2 - 1.25 turbine / pump).
    slopes = np.array([[-1 - 2 * 1e-3 * 200, 0], [2 - 1.25 * 50 / 400, -1.25 * 200 / 400]])
    a, b, c, d = network.state_space("*.torque", "parts.*.speed")
    found = c @ np.linalg.solve(3j * np.eye(4) - a, b) + d
    assert found == pytest.approx(np.linalg.inv(3j * np.diag([0.2, 2]) - slopes), rel=1e-6)


def test_a_flange_is_a_free_end():
    network = driveline(car={"flange": {"input": "speed", "inertia": 50}})
    assert hz(network) == pytest.approx([0, shuffle()])


@pytest.mark.parametrize(("speed", "slope"), [(99.95, 50 / 0.1), (50, 0)])
def test_a_motors_limiter_is_a_damper_only_while_it_regulates(speed, slope):
    # Its 50 N.m fade over the last thousandth of its top speed.
    motor = {"name": "motor", "part": "rotor", "maxTorque": 50, "maxSpeed": 100, "demand": 1}
    rotor = {"name": "rotor", "inertia": 2, "initialSpeed": speed, "torque": -25}
    net = ShaftNetwork(parts=[rotor], motors=[motor])
    net.step(0.01)
    a, *_ = net.state_space("rotor.torque", "parts.rotor.speed")
    assert np.linalg.eigvals(a).real.min() == pytest.approx(-slope / 2, abs=1e-3)
