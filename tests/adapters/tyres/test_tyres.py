"""What the tyres publish for the network to solve."""

import json
import math
from itertools import product

import numpy as np
import pytest

from shaftnet.adapters._tyres.model import embed_tyre_files
from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core import SimulationError
from support.adapters import SMALL_TIR, reference_file
from support.tyres import TyreRig, wheel

INPUTS = ("load", "groundSpeed", "slipSpeed", "sideSpeed", "groundGrip")
REAL_FILES = (
    "335_65R22_5_G275MSA_95psi.tir",
    "CityBus_Pac02Tire.tir",
    "MagicFormula52_Parameters.tir",
    "MagicFormula61_Parameters.tir",
    "mf_185_80R14.tir",
)


def respond(tyres, load, speed, slip_speed, side_speed, grip=1.0):
    for name, value in zip(INPUTS, (load, speed, slip_speed, side_speed, grip), strict=True):
        tyres[f"w.{name}"] = value
    tyres.step(1 / 60)
    return {name.removeprefix("tyres.w."): value for name, value in tyres.outputs().items()}


@pytest.fixture(params=[None, *REAL_FILES])
def fit(request):
    return read_tir(reference_file(request.param) if request.param else SMALL_TIR)


def test_the_simple_law_is_linear_within_its_circle():
    tyres = wheel(grip=0.8, slipStiffness=90_000, corneringStiffness=30_000, rollingResistance=0.02)
    assert respond(tyres, 5000, -20, 0.2, 0.4, 0.5) == pytest.approx(
        {
            "connected": 1,
            "slipStiffness": 90_000,
            "corneringStiffness": 30_000,
            "slipOffset": 0,
            "sideSlipOffset": 0,
            "limit": 2000,
            "rollingForce": 100,
            "force": 900,
            "sideForce": -600,
            "slip": 0.01,
            "slipAngle": math.atan(0.02),
        }
    )
    sliding = respond(tyres, 5000, 20, 1, 4, 0.5)
    assert (sliding["force"], sliding["sideForce"]) == pytest.approx((1200, -1600))


def test_nothing_is_published_before_the_first_step():
    tyres = wheel()
    tyres["w.load"] = 4000
    assert not any(tyres.outputs().values())


@pytest.mark.parametrize("tyre", [{}, {"file": str(SMALL_TIR)}])
@pytest.mark.parametrize("state", [(0, 0, 0, 0, 0), (0, 20, 5, 1), (-10, 20, 5, 1)])
def test_off_the_ground_there_is_no_force(tyre, state):
    out = respond(wheel(**tyre), *state)
    assert [out[name] for name in ("limit", "force", "sideForce", "rollingForce")] == [0] * 4


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_published_law_gives_the_formulas_force(fit, side):
    tyres, formula, load = wheel(side, coefficients=fit), TyreRig(fit, side), fit["FNOMIN"]
    for speed, slip, side_slip in product([-9, 2, 30], [-1, -0.05, 0, 0.02, 4], [-2, 0, 0.03, 0.2]):
        out = respond(tyres, load, speed, slip * abs(speed), side_slip * abs(speed), 0.7)
        expected = pytest.approx(
            formula.forces(load, slip, math.atan(side_slip), speed, 0.7), abs=1e-6
        )
        assert (
            out["slipStiffness"] * (slip - out["slipOffset"]),
            -out["corneringStiffness"] * (side_slip - out["sideSlipOffset"]),
        ) == expected
        assert (out["force"], out["sideForce"]) == expected


def test_a_loaded_tyre_is_stiff_bounded_and_resists_sliding_in_every_state(fit):
    tyres = wheel(coefficients=fit)
    speeds = [-40, -1e-9, 0, 0.3, 15]
    for share, grip, *state in product([1e-6, 1, 8], [0.02, 1], speeds, speeds, speeds):
        load = share * fit["FNOMIN"]
        out = respond(tyres, load, *state, grip)
        assert min(out["slipStiffness"], out["corneringStiffness"]) > 0
        assert 0 < out["limit"] / (grip * load) < 2
        assert out["rollingForce"] >= 0
        if math.hypot(*state[1:]) > 10:
            assert out["force"] * state[1] - out["sideForce"] * state[2] > 0


def test_the_secant_is_smooth_through_the_slip_of_no_force(fit):
    tyres, load = wheel(coefficients=fit), 0.7 * fit["FNOMIN"]
    zero = respond(tyres, load, 1, 0, 0)["slipOffset"]
    slopes = [
        respond(tyres, load, 1, zero + d, 0)["slipStiffness"] for d in (-1e-6, 0, 1e-13, 2e-9)
    ]
    assert slopes == pytest.approx([slopes[0]] * 4, rel=1e-4)


@pytest.mark.parametrize("direction", [(1, 0), (-1, 0), (0, 1), (0, -1)])
def test_the_limit_is_the_peak_before_it_and_the_force_beyond(direction):
    tyres = wheel(
        coefficients=read_tir(SMALL_TIR) | {"PHX1": 0, "PVX1": 0, "PHY1": 0, "PVY1": 0, "RVY1": 0}
    )
    outs = [respond(tyres, 4000, 10, *(s * np.array(direction))) for s in np.linspace(0.1, 10, 200)]
    forces = [math.hypot(out["force"], out["sideForce"]) for out in outs]
    limits, top = [out["limit"] for out in outs], int(np.argmax(forces))
    assert 0 < top < 100
    assert limits[:top] == pytest.approx([4400 if direction[0] else 3600] * top)
    assert limits[top + 1 :] == pytest.approx(forces[top + 1 :])


def test_parked_it_holds_up_to_the_peak_whatever_the_rounding_noise():
    tyres = wheel(file=str(SMALL_TIR))
    for noise in product([-1e-15, 0, 1e-16], repeat=3):
        out = respond(tyres, 4000, *noise)
        assert out["limit"] == pytest.approx(4400)
        assert (out["force"], out["sideForce"], out["slip"]) == pytest.approx((0, 0, 0), abs=1e-6)


@pytest.mark.parametrize("brake", [0.5, 0.95, 1.3])
def test_a_braked_wheel_solved_on_the_last_steps_law_settles_or_locks(brake):
    tyres, speed, step, mass = wheel(file=str(SMALL_TIR)), 5.0, 1 / 30, 13.0
    drag, slip_speed, forces = brake * 4360, 0.0, []
    for _ in range(60):
        out = respond(tyres, 4000, speed, slip_speed, 0)
        # mass · Δ(slip speed) / step = −drag − force, with the force at the end of the step
        free, stiffness = slip_speed - drag * step / mass, out["slipStiffness"]
        force = (
            stiffness * (free / speed - out["slipOffset"]) / (1 + stiffness * step / mass / speed)
        )
        force = max(force, -out["limit"])
        slip_speed = max(free - force * step / mass, -speed)
        forces.append(force)
    assert np.ptp(forces[-10:]) < 1
    assert slip_speed == -speed if brake > 1 else forces[-1] == pytest.approx(-drag, abs=1)


def test_embedded_data_stands_alone():
    given = [{"name": "t", "file": SMALL_TIR.name, "grip": 0.9}, {"name": "plain"}]
    embedded, plain = json.loads(json.dumps(embed_tyre_files(given, SMALL_TIR.parent)))
    assert plain == {"name": "plain"}
    assert "file" in given[0]
    assert "file" not in embedded
    state = 3000, 10, 0.5, 0.2
    assert respond(wheel(**embedded), *state) == respond(
        wheel(file=str(SMALL_TIR), grip=0.9), *state
    )


def test_restoring_brings_back_inputs_and_outputs():
    tyres, other = wheel(file=str(SMALL_TIR)), wheel(file=str(SMALL_TIR))
    respond(tyres, 3000, 10, 0.5, 0.2)
    other.component.restore(tyres.component.save())
    assert other.outputs() == tyres.outputs()
    assert other.run(1).outputs() == tyres.outputs()


@pytest.mark.parametrize("tyre", [{}, {"file": str(SMALL_TIR)}])
def test_an_overflow_raises_and_keeps_the_outputs(tyre):
    tyres = wheel(**tyre)
    respond(tyres, 3000, 10, 0.5, 0.2)
    before = tyres.outputs()
    with pytest.raises(SimulationError, match="wheel 'w' overflows"):
        respond(tyres, 1e308, 0, 1e308, 0, 10)
    assert tyres.outputs() == before
