"""Camber, the aligning moment and relaxation, against the equations as the book writes them."""

from collections import defaultdict
from itertools import product
from math import atan, copysign, cos, exp, hypot, pi, sin

import pytest

from shaftnet.adapters._tyres.coefficients import EFFECTS, NAMES
from shaftnet.adapters._tyres.lower import vertical_spring
from shaftnet.adapters._tyres.model import check_tyres
from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core import ModelError
from support.adapters import SMALL_TIR, reference_file
from support.tyres import wheel


def numbers(text):
    return {name: float(value) for name, value in (each.split("=") for each in text.split())}


BOTH = read_tir(SMALL_TIR) | numbers(
    "PDX3=4 PDY3=3 PEY4=-2 PKY3=0.4 PVY3=-0.3 PVY4=-0.1 RVY3=0.2 QBZ1=9 QBZ2=-1.5 QBZ3=0.3 "
    "QBZ4=0.2 QBZ5=-0.3 QBZ9=12 QBZ10=0.3 QCZ1=1.2 QDZ1=0.1 QDZ2=-0.005 QDZ3=0.4 QDZ4=2 "
    "QDZ6=-0.003 QDZ7=0.002 QDZ8=-0.15 QDZ9=0.03 QEZ1=-2 QEZ2=0.5 QEZ3=0.1 QEZ4=0.2 QEZ5=-1 "
    "QHZ1=0.002 QHZ2=0.001 QHZ3=0.1 QHZ4=0.05 SSZ1=0.02 SSZ2=0.03 SSZ3=0.5 SSZ4=-0.2"
)
SIX = BOTH | numbers("PEY5=3 PKY5=2 PKY6=-0.9 PKY7=-0.2 RBX3=20 RBY4=15 QDZ10=0.1 QDZ11=0.05")
FIVE = BOTH | numbers("FITTYP=52 PKY4=2 PHY3=0.03")


def respond(tyre, load, slip, side_slip, speed=15, step=1.0, **more):
    slips = {"slipSpeed": slip * abs(speed), "sideSpeed": side_slip * abs(speed)}
    for name, value in {"load": load, "groundSpeed": speed, **slips, **more}.items():
        tyre[f"w.{name}"] = value
    tyre.step(step)
    return {name.removeprefix("tyres.w."): value for name, value in tyre.outputs().items()}


def loads(out):
    return out["force"], out["sideForce"], out["aligningMoment"]


def by_the_book(fit, fz, kappa, alpha, gamma):
    """Equations 4.E9 to 4.E78 at the nominal pressure, with unit scaling factors."""
    p, six = defaultdict(float, fit), fit["FITTYP"] == 61
    fz0, radius, g = p["FNOMIN"], p["UNLOADED_RADIUS"], sin(gamma) if six else gamma
    dfz = fz / fz0 - 1

    def angle(b, c, e, x):
        return c * atan(b * x - min(e, 1) * (b * x - atan(b * x)))

    def by_load(name, first=1):
        return p[f"{name}{first}"] + p[f"{name}{first + 1}"] * dfz

    x, d = kappa + by_load("PHX"), by_load("PDX") * (1 - p["PDX3"] * gamma**2) * fz
    kx = fz * by_load("PKX") * exp(p["PKX3"] * dfz)
    e = by_load("PEX") * (1 - p["PEX4"] * copysign(1, x))
    fx = d * sin(angle(kx / p["PCX1"] / d, p["PCX1"], e, x)) + fz * by_load("PVX")

    d = by_load("PDY") * (1 - p["PDY3"] * g**2) * fz
    ky = p["PKY1"] * fz0 * (1 - p["PKY3"] * abs(g))
    ky *= sin(p["PKY4"] * atan(fz / fz0 / (p["PKY2"] + p["PKY5"] * g**2)))
    lift = fz * by_load("PVY", 3) * g
    sh = by_load("PHY") + ((fz * by_load("PKY", 6) * g - lift) / ky if six else p["PHY3"] * g)
    sv, y = fz * by_load("PVY") + lift, alpha + sh
    e = by_load("PEY") * (1 + p["PEY5"] * g**2 - (p["PEY3"] + p["PEY4"] * g) * copysign(1, y))
    fy = d * sin(angle(ky / p["PCY1"] / d, p["PCY1"], e, y)) + sv

    shape = (p["RBX1"] + p["RBX3"] * g**2) * cos(atan(p["RBX2"] * kappa)), p["RCX1"], 0
    fx *= cos(angle(*shape, alpha + p["RHX1"])) / cos(angle(*shape, p["RHX1"]))
    b = (p["RBY1"] + p["RBY4"] * g**2) * cos(atan(p["RBY2"] * (alpha - p["RBY3"])))
    fy *= cos(angle(b, p["RCY1"], 0, kappa + p["RHY1"])) / cos(angle(b, p["RCY1"], 0, p["RHY1"]))
    induced = d * (by_load("RVY") + p["RVY3"] * g) * cos(atan(p["RVY4"] * alpha))
    whole = fy + induced * sin(p["RVY5"] * atan(p["RVY6"] * kappa))

    at, ar = alpha + by_load("QHZ") + by_load("QHZ", 3) * g, alpha + sh + sv / ky
    bt = (by_load("QBZ") + p["QBZ3"] * dfz**2) * (1 + p["QBZ4"] * g + p["QBZ5"] * abs(g))
    et = by_load("QEZ") + p["QEZ3"] * dfz**2
    et *= 1 + (p["QEZ4"] + p["QEZ5"] * g) * 2 / pi * atan(bt * p["QCZ1"] * at)
    trail = fz * radius / fz0 * by_load("QDZ") * (1 + p["QDZ3"] * g + p["QDZ4"] * g**2)
    trail *= cos(angle(bt, p["QCZ1"], et, hypot(at, kx / ky * kappa)))
    dr = fz * radius * (by_load("QDZ", 6) + (by_load("QDZ", 8) + by_load("QDZ", 10) * abs(g)) * g)
    residual = dr * cos(atan((p["QBZ9"] + p["QBZ10"] * ky / d) * hypot(ar, kx / ky * kappa)))
    arm = radius * (p["SSZ1"] + p["SSZ2"] * whole / fz0 + by_load("SSZ", 3) * g)
    return fx, whole, (residual - trail * fy) * cos(atan(alpha)) + arm * fx


@pytest.mark.parametrize("fit", [FIVE, SIX])
def test_camber_and_the_moment_follow_the_book_on_either_side_and_in_reverse(fit):
    left, right = (
        wheel(side, coefficients=fit, fromFile=["camberStiffness", "trail"])
        for side in ("left", "right")
    )
    for fz, kappa, alpha, gamma in product(
        [2000, 5500], [-0.2, 0, 0.02], [-0.15, 0, 0.03], [-0.08, 0, 0.05]
    ):
        fx, fy, mz = by_the_book(fit, fz, kappa, alpha, gamma)
        for out, expected in (
            (respond(left, fz, kappa, alpha, inclination=gamma), (fx, fy, mz)),
            (respond(right, fz, kappa, -alpha, inclination=-gamma), (fx, -fy, -mz)),
            (respond(left, fz, -kappa, -alpha, -15, inclination=-gamma), (-fx, -fy, mz)),
        ):
            assert loads(out) == pytest.approx(expected, abs=1e-6)


def test_the_fields_give_thrust_towards_the_lean_and_a_moment_that_straightens():
    tyre = wheel(camberStiffness=3000, trail=0.04)
    assert respond(tyre, 4000, 0, 0, inclination=0.05)["sideForce"] == pytest.approx(-150)
    # 1200 N is 0.3 of the limit.
    for speed in (15, -15):
        out = respond(tyre, 4000, 0, 0.02, speed, inclination=0)
        assert loads(out) == pytest.approx((0, -1200, copysign(1200 * 0.04 * 0.7, speed)))
    assert respond(tyre, 4000, 0, 0.5)["aligningMoment"] == 0
    assert loads(respond(tyre, 4000, 0, 0, 0, inclination=0.05)) == (0, 0, 0)


def test_the_reported_force_builds_up_over_the_relaxation_length():
    tyre = wheel(relaxationLength=0.6)
    forces = [respond(tyre, 4000, 0, -0.01, step=4e-5)["sideForce"] for _ in range(1000)]
    assert forces[-1] == pytest.approx(600 * (1 - exp(-1)), rel=1e-3)
    assert respond(tyre, 0, 0, -0.01, step=4e-5)["sideForce"] == 0


@pytest.mark.parametrize(
    ("fit", "along", "across"),
    [
        (
            FIVE | numbers("PTX1=1.5 PTX2=0.2 PTX3=0.4 PTY1=2 PTY2=1.8"),
            1.5 * (1.5 + 0.1) * exp(-0.2) * 0.3,
            2 * sin(2 * atan(1.5 / 1.8)) * 0.3,
        ),
        (
            SIX | numbers("LONGITUDINAL_STIFFNESS=4e5 LATERAL_STIFFNESS=1e5 PCFX1=0.2 PCFY2=0.4"),
            6000 * 20 * exp(0.1) / (4e5 * 1.1),
            18 * 4000 * sin(1.8 * atan(0.75)) / (1e5 * 1.1),
        ),
    ],
)
def test_a_fits_relaxation_lengths_follow_the_load(fit, along, across):
    tyre = wheel(coefficients=fit, fromFile=["relaxationLength", "slipRelaxationLength"])
    out = respond(tyre, 6000, 0, 0)
    assert (out["slipRelaxationLength"], out["relaxationLength"]) == pytest.approx((along, across))


@pytest.mark.parametrize(
    "name", ["CityBus_Pac02Tire.tir", "MagicFormula61_Parameters.tir", "mf_185_80R14.tir"]
)
def test_measured_tyres_have_plausible_effects(name):
    file = reference_file(name)
    tyre, load = wheel(file=str(file), fromFile=list(EFFECTS)), read_tir(file, NAMES)["FNOMIN"]
    one, other = (respond(tyre, load, 0, alpha, step=1e6) for alpha in (0.01, -0.01))
    trail = (one["aligningMoment"] - other["aligningMoment"]) / (
        other["sideForce"] - one["sideForce"]
    )
    assert 0.01 < trail < 0.08
    assert 0.1 < one["relaxationLength"] < 1.5
    assert (
        respond(tyre, load, 0, -0.01, step=1e6, inclination=0.03)["sideForce"] < other["sideForce"]
    )


def test_a_files_vertical_spring_is_converted_and_read_only_on_request(tmp_path):
    file, text = tmp_path / "tyre.tir", SMALL_TIR.read_text()
    spring = "VERTICAL_STIFFNESS = 250\nVERTICAL_DAMPING = 0.05\nFNOMIN"
    in_mm = text.replace("'meter'", "'mm'").replace("RADIUS = 0.3", "RADIUS = 300")
    file.write_text(in_mm.replace("FNOMIN", spring))
    tyre = {"name": "t", "file": str(file), "fromFile": ["verticalStiffness"]}
    model = check_tyres({"tyres": [tyre], "wheels": [{"name": "w", "tyre": "t"}]})
    assert vertical_spring(model.tyres["t"]) == pytest.approx((250_000, 50))
    file.write_text(text + "\nQDZ1 = unknown\n")
    assert read_tir(file) == read_tir(SMALL_TIR)


@pytest.mark.parametrize(
    ("tyre", "message"),
    [
        ({"fromFile": ["trail"]}, "no file to read"),
        ({"file": str(SMALL_TIR), "fromFile": ["trail"]}, "no usable QDZ1"),
        ({"coefficients": SIX, "fromFile": ["trail"], "trail": 0.03}, "keep one"),
        ({"coefficients": SIX, "fromFile": ["camber"]}, "camberStiffness"),
        ({"coefficients": SIX, "fromFile": "trail"}, "give a list"),
        ({"verticalDamping": 50}, "add `verticalStiffness`"),
    ],
)
def test_an_effect_with_no_source_is_refused(tyre, message):
    with pytest.raises(ModelError, match=message):
        wheel(**tyre)
