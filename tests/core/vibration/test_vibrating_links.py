"""Springs that are not linear, Cardan joints and gear meshes, and the assemblies made of them."""

import math

import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._analysis.summary import step_warnings, summarise
from shaftnet.core._network import model_of

CURVE = {"curve": [[0.1, 0], [0.3, 20], [0.5, 100]], "stop": 0.7, "stopStiffness": 1e4}
MESH = {"ratio": 2, "radius": "30 mm", "stiffness": "200 N/um"}


def pair(kind, a=None, b=None, settings=None, **fields):
    parts = [{"name": "a", "inertia": 1, **(a or {})}, {"name": "b", **(b or {"drivenSpeed": 0})}]
    link = {"name": "link", "kind": kind, "a": "a", "b": "b", **fields}
    return ShaftNetwork(parts, [link], **settings or {})


def stiffness_of(network, **options):
    return float(network.modes(**options)["frequency"][-1] * math.tau) ** 2


@pytest.mark.parametrize(
    ("torque", "windup", "slope"),
    [(10, 0.2, 100), (20, 0.3, 400), (-60, -0.4, 400), (140, 0.6, 400), (284, 0.71, 10400)],
)
def test_a_curve_starts_under_its_load_and_has_its_slope_there(torque, windup, slope):
    network = pair("spring", {"torque": torque}, settings={"start": "equilibrium"}, **CURVE)
    assert network.state().links["link"].windup == pytest.approx(windup)
    assert stiffness_of(network) == pytest.approx(slope)


def test_a_curve_is_met_in_one_long_tick():
    network = pair("spring", {"torque": 140}, settings={"maxStep": 1e6}, **CURVE)
    with pytest.warns(RuntimeWarning, match="damps it"):
        run = network.simulate(1e6, 1e6)
    assert run["links.link.windup"][-1] == pytest.approx(0.6)
    assert run["energy.elastic"][-1] == pytest.approx(2 + 12 + 12)


@pytest.mark.parametrize("added", [("backlash", "friction"), ("friction", "backlash")])
@pytest.mark.parametrize("fields", [{}, CURVE])
def test_what_set_adds_acts_as_if_the_model_had_it(fields, added):
    fields = fields | {"stiffness": 50, "damping": 1}
    bare = pair("spring", {"torque": 70}, **fields)
    stated = pair("spring", {"torque": 70}, backlash=0, friction=0, **fields)
    for key in added:
        for network in (bare, stated):
            network.step(0.1)
            network.set("link", {key: 0.2})
            network.step(0.1)
        assert bare.state().links["link"].torque == pytest.approx(
            stated.state().links["link"].torque
        )


def test_a_flat_piece_is_named_as_loose():
    assert pair("spring", **CURVE).modes().attrs["loose"] == "link"


def test_a_curve_is_read_from_a_file_in_its_own_units(tmp_path):
    (file := tmp_path / "damper.csv").write_text("Angle [deg],Torque [kN.m]\n-9,-1\n0,0\n30,2\n")
    network = pair("spring", curve=file, initialWindup="15 deg")
    assert network.state().links["link"].torque == pytest.approx(1000)
    network.save(tmp_path / "saved.toml")
    assert stiffness_of(ShaftNetwork.load(tmp_path / "saved.toml")) == pytest.approx(12e3 / math.pi)


def test_friction_holds_in_a_run_and_is_left_out_of_the_modes_unless_locked():
    network = pair("spring", {"torque": 4}, stiffness=100, damping=2, friction=5)
    assert not network.simulate(1, 0.01)["parts.a.angle"].any()
    with pytest.warns(RuntimeWarning, match="'link': the linear model leaves out its friction"):
        assert stiffness_of(network) == pytest.approx(100)
    free = pair("spring", b={"inertia": 1}, stiffness=100, friction=5)
    assert free.modes(locked=["link"])["frequency"].values.tolist() == [0]


@pytest.mark.parametrize("damping", [1, 5])
def test_the_steepest_piece_decides_whether_a_tick_overdamps(damping):
    network = pair("spring", curve=CURVE["curve"], damping=damping)
    network.step(0.01)
    warned = bool(step_warnings(model_of(network), 0.01))
    assert warned == network.state().overdamped == (damping < 400 * 0.01)


@pytest.mark.parametrize(
    ("kind", "fields", "message"),
    [
        ("spring", {"curve": [[0, 0], [0.1, 5], [0.2, 4]]}, "must not fall"),
        ("spring", {"curve": [[0, 0], [30, 200]]}, "windups are in rad"),
        ("spring", {"curve": [[0, 5], [0.3, 200]]}, "is mirrored"),
        ("spring", {"curve": [0, 5]}, r"\[windup, torque\] pairs"),
        ("spring", {"stop": 1}, "needs `stopStiffness`"),
        ("cardan", {"bend": 8}, "or less"),
        ("mesh", MESH | {"transmissionError": 1e-6}, "needs `teeth`"),
        ("mesh", MESH | {"transmissionError": 5, "teeth": 20}, "it is in m"),
    ],
)
def test_a_mistake_is_named(kind, fields, message):
    with pytest.raises(ModelError, match=message):
        pair(kind, **fields)


def joint(method="tick", **fields):
    a = {"initialSpeed": 100, "torque": 50, "damping": 0.4}
    return pair("cardan", a, {"inertia": 0.2}, {"method": method}, bend="20 deg", **fields)


def off_the_joint(state, bend=math.pi / 9):
    a, b = state.parts["a"].angle, state.parts["b"].angle
    return abs(math.sin(b - math.atan2(math.sin(a), math.cos(a) * math.cos(bend))))


@pytest.mark.parametrize(
    ("method", "step", "count", "error"), [("tick", 1e-3, 20_000, 1e-4), ("precise", 0.1, 10, 1e-7)]
)
@pytest.mark.filterwarnings("ignore:.*ticks have drained")
def test_a_joints_angles_do_not_drift(method, step, count, error):
    network = joint(method)
    for _ in range(count):
        network.step(step)
    assert off_the_joint(state := network.state()) < error
    assert state.links["link"].loss == 0


def test_a_joint_follows_a_new_bend():
    network = joint()
    for bend in (0.1, 0.5):
        network.set("link", bend=bend)
        for _ in range(507):
            network.step(5e-4)
        assert off_the_joint(network.state(), bend) < 1e-4


def test_a_joint_counts_with_its_mean_ratio_and_warns_of_a_long_tick():
    summary = summarise(model_of(joint()))
    assert [member.ratio for member in summary.trains[0]] == [1, 1]
    assert not summary.warnings
    with pytest.warns(RuntimeWarning, match="swings by 6.4 %"):
        assert joint().modes()["shape"].values.tolist() == [[1, 1]]
    with pytest.warns(RuntimeWarning, match="link 'link': a tick has been longer"):
        joint().simulate(0.1, 0.01)


def test_a_mesh_crosses_its_backlash_and_bends_by_its_load():
    fields = MESH | {"backlash": "0.1 mm", "damping": 5e5}
    network = pair("mesh", {"torque": 60}, settings={"method": "precise"}, **fields)
    run = network.simulate(0.5, 0.1)
    assert run["events.time"][0] == pytest.approx(math.sqrt(2 * 5e-5 / 0.03 / 60))
    assert run["links.link.force"][-1] == pytest.approx(2000)
    assert run["links.link.windup"][-1] == pytest.approx(5e-5 + 2000 / 2e8)
    assert run["links.link.windup"].attrs["units"] == "m"
    assert stiffness_of(network) == pytest.approx(2e8 * 0.03**2)


def on_a_rig(library, free, held, torque, **parameters):
    return ShaftNetwork(
        [{"name": "lever", "inertia": 1, "torque": torque}, {"name": "frame", "drivenSpeed": 0}],
        [
            {"name": "in", "kind": "shaft", "a": "lever", "b": f"it.{free}"},
            {"name": "out", "kind": "shaft", "a": f"it.{held}", "b": "frame"},
        ],
        assemblies=[{"name": "it", "library": library, "parameters": parameters}],
        start="equilibrium",
    )


@pytest.mark.parametrize(
    ("degrees", "torque", "slope"),
    [(12, 60, 6), (-45, -(33 * 6 + 120), 12), (61, 33 * 6 + 26 * 12 + 180, 192)],
)
def test_the_dual_mass_flywheel_has_its_stages_and_its_stop(degrees, torque, slope):
    network = on_a_rig("dual-mass-flywheel", "primary", "secondary", torque, friction=0)
    assert network.state().parts["lever"].acceleration == pytest.approx(0, abs=1e-9)
    assert network.state().links["it.springs"].windup == pytest.approx(math.radians(degrees))
    assert stiffness_of(network) * 1.14 == pytest.approx(math.degrees(slope))


@pytest.mark.parametrize("progression", [1, 3])
def test_the_rubber_coupling_has_its_catalogues_figures(progression):
    idle, rated = (
        on_a_rig(
            "rubber-coupling", "input", "output", torque, progression=progression, frequency=14
        )
        for torque in (0, 1000)
    )
    assert stiffness_of(idle) * 1.05 == pytest.approx(8000)
    assert stiffness_of(rated) * 1.05 == pytest.approx(8000 * progression, rel=0.005)
    # ζ = ψ / 4π at the frequency that it was set for.
    modes = idle.modes()
    expected = modes["frequency"][0] / 14 / (4 * math.pi)
    np.testing.assert_allclose(modes["dampingRatio"][0], expected)


@pytest.mark.parametrize("way", [1, -1])
def test_a_transmission_error_gives_the_same_vibration_in_time_and_over_speed(way):
    speed, fields = 100, {"teeth": 20, "transmissionError": "5 um", "damping": 3e4}
    a, b = {"initialSpeed": way * speed, "inertia": 0.02}, {"initialSpeed": 50, "inertia": 0.1}
    settings = {"method": "precise", "tolerance": 1e-9}
    network = pair("mesh", a, b, settings, **MESH | fields | {"ratio": 2 * way})
    names = [f"links.link.{name}" for name in ("torque", "force", "windup")]
    response = network.forced_response("b", [speed * 15 / math.pi], outputs=names)
    period = math.tau / (20 * speed)
    run = network.simulate(10 * period, period / 100).isel(time=slice(-100, None))
    wave = np.exp(-40j * run["parts.b.angle"].values)
    for name, lag in zip(names, (0.005, 0.005, 0), strict=True):
        # A torque is its step's mean, and so half a step old.
        measured = 2 * (run[name].values * wave).mean() * np.exp(1j * math.tau * lag)
        assert measured == pytest.approx(response[name].sel(order=40).item(), rel=1e-3)


@pytest.mark.filterwarnings("error")
def test_the_modes_are_quiet_about_a_slight_joint_and_about_what_is_neglected():
    pair("cardan", b={"inertia": 1}, bend="6 deg").modes()
    accepted = {"vibration": {"neglect": ["link"]}}
    pair("spring", settings=accepted, stiffness=9, friction=1).modes()


@pytest.mark.parametrize(
    ("method", "bend", "warns"), [("tick", 30, True), ("tick", 6, False), ("precise", 30, False)]
)
def test_a_joint_warns_if_ticks_drain_its_energy(method, bend, warns, recwarn):
    a, settings = {"initialSpeed": 100}, {"method": method}
    run = pair("cardan", a, {"inertia": 1}, settings, bend=f"{bend} deg").simulate(0.5, 1e-3)
    energy = run["energy.kinetic"].values
    assert (energy[-1] < 0.99 * energy[0]) == warns
    assert ("ticks have drained" in run.attrs.get("warnings", "")) == warns == bool(recwarn)


@pytest.mark.parametrize("settings", [{"method": "precise"}, {"maxStep": 1e-4}])
@pytest.mark.parametrize(
    ("kind", "fields", "end"),
    [
        ("cardan", {"bend": "20 deg"}, "b"),
        ("mesh", MESH | {"teeth": 9, "transmissionError": 1e-4, "damping": 1e4}, "a"),
    ],
)
def test_link_torque_beside_a_varying_ratio_is_its_mean_over_a_long_step(
    kind, fields, end, settings
):
    a, b = {"initialSpeed": 20, "torque": 9}, {"inertia": 1, "initialSpeed": 10, "torque": -5}
    b = b if kind == "mesh" else {"inertia": 1, "torque": -5}
    network = pair(kind, a, b, settings, **fields)
    run = network.simulate(0.2, 0.05)
    inertial = np.diff(run[f"parts.{end}.speed"]) / 0.05
    applied = {"a": 9, "b": -5}[end]
    np.testing.assert_allclose(run[f"parts.{end}.linkTorque"][1:], inertial - applied, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "fields", "name", "number", "unit"),
    [
        ("cardan", {"bend": 0.1}, "phase", 90, "deg"),
        ("spring", {"stiffness": 1, "stopStiffness": 10}, "stop", 28, "deg"),
        ("bar", {"length": 1}, "diameter", 40, "mm"),
        ("bar", {"length": 1, "diameter": 0.04}, "shearModulus", 80, "GPa"),
    ],
)
def test_a_drawings_figure_without_its_unit_warns(kind, fields, name, number, unit):
    with pytest.warns(RuntimeWarning, match=f'{name} = {number}: .* write "{number} {unit}"'):
        pair(kind, **fields, **{name: number}).simulate(1e-3, 1e-3)
    stated = pair(kind, **fields, **{name: f"{number} {unit}"}).simulate(1e-3, 1e-3)
    assert "plain number" not in stated.attrs["warnings"]


def test_a_harmonics_phase_in_degrees_warns_in_a_forced_response():
    network = ShaftNetwork(
        [{"name": "a", "inertia": 1}],
        excitations=[{"name": "blades", "part": "a", "order": 2, "amplitude": 1, "phase": -40}],
    )
    with pytest.warns(RuntimeWarning, match='write "-40 deg"'):
        network.forced_response("a", [100])


def test_a_stop_between_masses_is_in_metres():
    parts = [{"name": name, "mass": 1} for name in "ab"]
    cord = {"name": "cord", "kind": "spring", "a": "a", "b": "b", "stop": 28, "stopStiffness": 9}
    run = ShaftNetwork(parts, [cord | {"stiffness": 1, "damping": 1}]).simulate(1e-3, 1e-3)
    assert "plain number" not in run.attrs["warnings"]
