"""Harmonics and cylinders, in a run and as a spectrum."""

import json
import math

import numpy as np
import pytest

from shaftnet import Cylinders, ModelError, ShaftNetwork
from shaftnet.core._analysis.summary import step_warnings
from shaftnet.core._elements.excitations.spectrum import spectra
from shaftnet.core._network import model_of
from support.common import ROOT

DIESEL = ROOT.parent / "shared/data/torsion/diesel_six.json"
UNITS = {"units": {"angle": "deg", "pressure": "bar"}}
ANGLES, FIRED = [-360, -60, 0, 20, 90, 180, 360], [1, 4, 50, 70, 9, 1, 1]
MOTORED = [1, 4, 30, 20, 2, 1, 1]
PRESSURE = {"angle": ANGLES, "pressure": FIRED} | UNITS
SIZES = {"bore": 0.08, "stroke": 0.09, "rod": 0.15}
ENGINE = {"name": "engine", "kind": "cylinders", "part": "crank", **SIZES}
BLADES = {"name": "blades", "part": "crank", "order": 3, "amplitude": 20, "phase": "30 deg"}


def driven(excitation, speed=100, **keys):
    parts = [{"name": "crank", "drivenSpeed": speed}]
    return ShaftNetwork(parts, excitations=[excitation], **keys)


def spectrum(engine, speed):
    element = Cylinders(**engine)
    return spectra(element, lambda _: np.array([float(speed)]), lambda key: getattr(element, key))


def one_cycle(engine, speed=100, count=1440):
    """The crank's angle in the middle of each tick, and the torque there."""
    step = 4 * math.pi / speed / count
    run = driven(engine, speed).simulate(count * step, step)
    return (np.arange(count) + 0.5) * speed * step, run["excitations.engine.torque"].values[1:]


@pytest.mark.parametrize(
    ("method", "step", "error"), [("tick", 1e-4, 1e-4), ("precise", 0.05, 2e-5)]
)
def test_a_harmonic_does_the_work_of_its_integral(method, step, error):
    run = driven(BLADES, method=method).simulate(0.2, step)
    work = 20 / 3 * (np.sin(300 * run["time"] + math.pi / 6) - 0.5)
    np.testing.assert_allclose(run["excitations.blades.work"], work, atol=error * 20 / 3)


def test_an_amplitude_follows_its_curve_over_speed():
    blades = BLADES | {"amplitude": [[0, 0], ["200 rad/s", "1 kN.m"]], "phase": 0}
    network = driven(blades, -50)
    network.step(1e-9)
    assert network.state().excitations["blades"].torque == pytest.approx(250)


def test_a_free_part_swings_as_a_pendulum_does_under_precise():
    parts = [{"name": "crank", "inertia": 0.1, "initialSpeed": 30}]
    run = ShaftNetwork(parts, excitations=[BLADES], method="precise").simulate(2, 0.1)
    gained = 20 / 3 * (np.sin(3 * run["parts.crank.angle"] + math.pi / 6) - 0.5)
    np.testing.assert_allclose(run["energy.kinetic"], 45 + gained, rtol=2e-5)


def test_a_tick_that_is_too_long_warns_in_check_and_in_the_run():
    network = driven(BLADES)
    assert "a tenth of its period" in step_warnings(model_of(network), 0.0022)[0]
    assert not step_warnings(model_of(network), 0.002)
    with pytest.warns(RuntimeWarning, match="excitation 'blades': a tick has been longer"):
        assert "blades" in network.simulate(0.022, 0.0022).attrs["warnings"]


def test_the_reciprocating_mass_has_the_orders_of_the_textbook_series():
    [found] = spectrum(ENGINE | {"reciprocatingMass": 2, "rod": 0.45}, 100)
    ratio = 0.1
    # T / (m r² ω²), as sines, to λ³
    sines = [ratio / 4 + ratio**3 / 16, -1 / 2, -3 * ratio / 4 - 9 * ratio**3 / 32, -(ratio**2) / 4]
    assert found.orders[:4].tolist() == [1, 2, 3, 4]
    scaled = found.torques["crank"][0, :4] / (2 * 0.045**2 * 100**2)
    np.testing.assert_allclose(scaled, -1j * np.array(sines), atol=ratio**4 / 4)


@pytest.mark.parametrize(
    "changes",
    [
        {"firingOrder": "1-3-4-2", "reciprocatingMass": 0.5, "phase": 0.4},
        {"firingAngles": [0, "270 deg"], "crankcasePressure": "1 bar", "throttle": 0.5},
        {"motoring": {"angle": ANGLES, "pressure": MOTORED} | UNITS, "throttle": 0.3},
        {"pressure": PRESSURE | {"rpm": [500, 2000], "pressure": [MOTORED, FIRED]}},
        {"pressure": PRESSURE | {"load": [0, 1], "pressure": [MOTORED, FIRED]}, "throttle": 0.6},
    ],
)
def test_a_run_has_the_harmonics_of_the_spectrum(changes):
    engine = ENGINE | {"pressure": PRESSURE} | changes
    (angles, torque), [found] = one_cycle(engine), spectrum(engine, 100)
    orders, expected = np.arange(1, 25) / 2, np.zeros(24, complex)
    expected[np.isin(orders, found.orders)] = found.torques["crank"][0]
    measured = 2 * np.exp(-1j * np.outer(orders, angles)) @ torque / len(angles)
    np.testing.assert_allclose(measured, expected, atol=1e-4 * abs(expected).max())


def test_the_mean_torque_is_the_indicated_work_and_can_be_left_out():
    # 10 bar through the whole of one downward stroke.
    square = {"angle": [0, 0, 180, 180, 720], "pressure": [0, 10, 10, 0, 0]} | UNITS
    engine = ENGINE | {"pressure": square, "firingOrder": [1, 2, 3], "throttle": 0.5}
    mean = 3 * 0.5 * 1e6 * math.pi / 4 * 0.08**2 * 0.09 / (4 * math.pi)
    assert one_cycle(engine)[1].mean() == pytest.approx(mean, rel=1e-5)
    assert abs(one_cycle(engine | {"meanTorque": False})[1].mean()) < 1e-5 * mean
    with pytest.warns(RuntimeWarning, match="engine: it varies with an angle"):
        linear = driven(engine).linearize(["engine.throttle"], ["excitations.engine.torque"])
    assert linear.D[0, 0] == pytest.approx(mean / 0.5, rel=1e-5)


def test_cylinders_on_their_own_parts_lag_as_they_fire():
    engine = ENGINE | {"pressure": PRESSURE, "part": list("abc"), "firingOrder": [1, 3, 2]}
    a, b, c = (each.torques[each.follows][0, 0] for each in spectrum(engine, 100))
    np.testing.assert_allclose([c / a, b / a], np.exp(-0.5j * np.radians([240, 480])))
    parts = [{"name": name, "drivenSpeed": 100} for name in "abc"]
    step = math.radians(2) / 100
    run = ShaftNetwork(parts, excitations=[engine]).simulate(360 * step, step)
    peaks = [int(run[f"parts.{name}.linkTorque"].argmax("time")) for name in "acb"]
    assert np.diff(peaks).tolist() == [120, 120]


@pytest.mark.skipif(not DIESEL.exists(), reason="needs the reference data")
def test_a_diesel_has_its_published_harmonics():
    data = json.loads(DIESEL.read_text())
    sizes, (angles, trace) = data["geometry"], np.transpose(data["pressure_deg_MPa"])
    rpms, peaks = np.transpose(data["peak_rpm_MPa"])
    rows = np.outer(peaks, trace / trace.max()) * 10
    engine = ENGINE | sizes | {"pressure": {"rpm": rpms, "angle": angles, "pressure": rows} | UNITS}
    for row in (0, 30, 60):
        # They transform 500 samples from 0 to 720°, which counts that angle twice.
        speed, turn = data["rpm"][row] * math.pi / 30, 4 * math.pi / 499
        run = driven(engine | {"phase": -turn / 2}, speed).simulate(
            500 * turn / speed, turn / speed
        )
        ours = np.fft.rfft(run["excitations.engine.torque"][1:])[1:25] / 250
        theirs = np.array([1, 1j]) @ [data[f"cylinder_torque_{n}"][row] for n in ("re", "im")]
        # They cut the piston's acceleration off at λ, which shows in the whole orders.
        radius = sizes["stroke"] / 2
        cut = sizes["reciprocating_mass"] * (radius * speed) ** 2 * (radius / sizes["rod"]) ** 3 / 4
        np.testing.assert_allclose(ours[::2], theirs[::2], rtol=1e-3)
        np.testing.assert_allclose(ours[1::2], theirs[1::2], atol=cut)


@pytest.mark.parametrize(
    ("heading", "rows"),
    [
        ("Crank angle [deg];Cylinder pressure [bar]", [FIRED]),
        ("angle [deg];500 rpm;2000 rpm", [MOTORED, FIRED]),
    ],
)
def test_a_file_gives_what_the_same_table_gives(tmp_path, heading, rows):
    lines = (";".join(map(str, cells)) for cells in zip(ANGLES, *rows, strict=True))
    (file := tmp_path / "trace.csv").write_text("\n".join([heading, *lines]))
    is_grid = len(rows) > 1
    given = {"file": file, "columns": {"values": "pressure [bar]"}} if is_grid else file
    inline = PRESSURE | ({"rpm": [500, 2000], "pressure": rows} if is_grid else {})
    [read], [typed] = (spectrum(ENGINE | {"pressure": each}, 100) for each in (given, inline))
    np.testing.assert_allclose(read.torques["crank"], typed.torques["crank"])


@pytest.mark.parametrize("change", [{"part": "crank"}, {"firingOrder": [1, 2]}, {"strokes": 2}])
def test_an_engines_layout_is_not_set_during_a_run(change):
    with pytest.raises(ModelError, match="only at the start"):
        driven(ENGINE | {"reciprocatingMass": 1}).set("engine", change)


def test_cylinders_survive_a_file_and_an_assembly(tmp_path):
    engine = ENGINE | {"pressure": PRESSURE, "part": ["crank"] * 2, "firingOrder": "1-2"}
    network = driven(engine | {"bore": "size"}, parameters={"size": 0.07})
    network.save(tmp_path / "engine.toml")
    outer = ShaftNetwork(assemblies=[{"name": "left", "file": tmp_path / "engine.toml"}])
    own, nested = network.simulate(0.01, 1e-3), outer.simulate(0.01, 1e-3)
    assert own["excitations.engine.work"][-1] == nested["left.excitations.engine.work"][-1] > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"part": "crnk"}, "no such part; did you mean `crank`"),
        ({"part": ["crank"] * 3, "firingOrder": [1, 2]}, "`part` lists 3 parts"),
        ({"firingOrder": [1, 3, 3]}, "each number from 1 to 3 once"),
        ({"firingAngles": [0, 270]}, "are in rad"),
        ({"strokes": 2}, "covers 720°"),
        ({"strokes": 3}, "give 2 or 4"),
        ({"bore": 82}, "are in m"),
        ({"rod": 0.04}, "too short"),
        ({"pressure": None}, "it has no torque"),
        ({"pressure": {"angle": ANGLES, "pressure": FIRED}}, 'units = { angle = "deg" }'),
    ],
)
def test_a_mistake_is_named(changes, message):
    with pytest.raises(ModelError, match=message):
        driven(ENGINE | {"pressure": PRESSURE} | changes)


def test_a_pressure_that_is_counted_from_the_wrong_dead_centre_warns():
    shifted = PRESSURE | {"angle": [angle + 180 for angle in ANGLES]}
    with pytest.warns(RuntimeWarning, match="'engine': `pressure` is highest near a bottom"):
        driven(ENGINE | {"pressure": shifted}, method="precise").simulate(0.01, 0.01)


def test_cylinders_give_the_same_vibration_in_time_and_over_speed():
    engine = ENGINE | {"pressure": PRESSURE, "reciprocatingMass": 0.5, "meanTorque": False}
    engine |= {"part": ["crank", "rear"], "firingOrder": [1, 2], "phase": 0.3}
    parts = [{"name": name, "inertia": 40, "initialSpeed": 100} for name in engine["part"]]
    shaft = {"name": "web", "kind": "spring", "a": "crank", "b": "rear", "stiffness": 1e6}
    network = ShaftNetwork(
        parts, [shaft | {"damping": 3e3}], excitations=[engine], method="precise"
    )
    name, cycle = "links.web.windup", 4 * math.pi / 100
    expected = network.forced_response("crank", [3000 / math.pi], outputs=[name])[name][0]
    run = network.simulate(3 * cycle, cycle / 200).isel(time=slice(-200, None))
    waves = np.exp(-1j * np.outer(expected["order"], run["parts.crank.angle"]))
    measured = waves @ run[name].values / 100
    np.testing.assert_allclose(measured, expected, atol=0.01 * float(abs(expected).max()))
