"""The warning of a loop that rings at the sampling rate."""

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from support.common import EXAMPLES

SPEED = "parts.rotor.speed"
SQUARE = "(1 if time % 0.02 < 0.005 or time % 0.02 > 0.015 else -1)"


def rotor(torque, **keys):
    part = {"name": "rotor", "inertia": 1, "initialSpeed": 1, "torque": torque}
    return ShaftNetwork(parts=[part], inputs={"u": 0}, **keys)


@pytest.mark.parametrize(
    ("torque", "signals", "culprit"),
    [
        # The pole is 1 - c h / J, which is -1.1.
        (f"-210 * {SPEED}", {}, "rotor.torque"),
        (f"clamp(-500 * {SPEED}, -50, 50) + u + sin(time)", {}, "rotor.torque"),
        (f"-210 * {SPEED} + noise(1)", {}, "rotor.torque"),
        (f"-7 * sign({SPEED})", {}, "rotor.torque"),
        ("slow", {"slow": {"value": f"-70 * {SPEED}", "period": 0.03}}, "signals.slow"),
        ("0 * u", {"x": "1 - 1.2 * previous(x)"}, "signals.x"),
    ],
)
def test_a_loop_that_rings_is_named(torque, signals, culprit):
    with pytest.warns(RuntimeWarning, match=f"{culprit} = .* rings at the sampling rate") as caught:
        run = rotor(torque, signals=signals).simulate(1.5, 0.01)
    assert len(caught) == 1
    assert "period" in run.attrs["warnings"]


@pytest.mark.parametrize(
    ("torque", "signals"),
    [
        (f"100 * (3.3 - {SPEED})", {}),
        (f"150 * (3.3 - {SPEED}) + 0.7", {}),
        (f"10 - 20 * hysteresis({SPEED}, 1.01, 1.02)", {}),
        (f"10 if {SPEED} < 1.05 else -10", {}),
        (f"100 * noise(1) - 100 * {SPEED}", {}),
        (f"derivative(noise(2) + 0.1 * {SPEED}) - {SPEED}", {}),
        (f"{SQUARE} - {SPEED}", {}),
        (f"pid(target - {SPEED}, 20, 5, 0)", {"target": SQUARE}),
        (f"toggle - {SPEED}", {"toggle": "1 - previous(toggle)"}),
    ],
)
def test_healthy_loops_are_quiet(torque, signals):
    run = rotor(torque, signals=signals).simulate(500, 1, outputs=[SPEED], inputs={"maxStep": 0.01})
    assert not run.attrs["warnings"]


def test_following_an_input_that_alternates_is_quiet():
    run = rotor(f"20 * (u - {SPEED})").simulate(2, 0.01, {"inputs.u": lambda t: round(t * 100) % 2})
    assert not run.attrs["warnings"]


def test_the_example_clutch_rings_only_at_too_long_a_tick():
    clutch = ShaftNetwork.load(EXAMPLES / "fading-clutch.toml")
    run = clutch.simulate(8, 0.02)
    assert not run.attrs["warnings"]
    assert run["links.clutch.temperature"].max() > 373.15
    with pytest.warns(RuntimeWarning, match=r"clutch.capacity = .* rings at the sampling rate"):
        clutch.simulate(8, 0.02, {"maxStep": 0.01})


@pytest.mark.slow
def test_a_native_fmu_logs_it(tmp_path):
    fmpy = pytest.importorskip("fmpy")
    from shaftnet.fmus import export_fmu

    export_fmu(rotor(f"-210 * {SPEED}"), tmp_path / "rings.fmu")
    lines = []
    result = fmpy.simulate_fmu(
        str(tmp_path / "rings.fmu"),
        stop_time=1,
        output_interval=0.01,
        logger=lambda *words: lines.append(words[-1].decode()),
    )
    assert sum("rotor.torque" in line and "rings" in line for line in lines) == 1
    assert np.max(result["expressionAlarm"]) == 1
