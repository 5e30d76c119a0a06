"""The Magic Formula against MFeval, and against the equations as the book writes them."""

from collections import defaultdict
from itertools import product
from math import atan, cos, exp, hypot, sin, tan

import numpy as np
import pytest

from shaftnet.adapters._tyres.tir import read_tir
from support.adapters import SMALL_TIR, reference_file
from support.tyres import TyreRig

FIT = read_tir(SMALL_TIR)


def by_the_book(fit, fz, kappa, slip_angle):
    """Equations 4.E9 to 4.E67 at zero camber, with unit scaling factors but for friction."""
    p = defaultdict(float, {"LMUX": 1, "LMUY": 1, "LIP": 1, "PKY4": 2} | fit)
    fz0, alpha = p["FNOMIN"], tan(slip_angle)
    nominal = p["NOMPRES"] * p["LIP"]
    dfz, dpi = fz / fz0 - 1, (p["INFLPRES"] - nominal) / nominal if nominal else 0

    def angle(b, c, e, x):
        return c * atan(b * x - min(e, 1) * (b * x - atan(b * x)))

    def by_load(name):
        return p[f"{name}1"] + p[f"{name}2"] * dfz

    x = kappa + by_load("PHX")
    d = by_load("PDX") * (1 + p["PPX3"] * dpi + p["PPX4"] * dpi**2) * p["LMUX"] * fz
    k = fz * by_load("PKX") * exp(p["PKX3"] * dfz) * (1 + p["PPX1"] * dpi + p["PPX2"] * dpi**2)
    e = (by_load("PEX") + p["PEX3"] * dfz**2) * (1 - p["PEX4"] * np.sign(x))
    fx = d * sin(angle(k / p["PCX1"] / d, p["PCX1"], e, x)) + fz * by_load("PVX") * p["LMUX"]

    y = alpha + by_load("PHY")
    d = by_load("PDY") * (1 + p["PPY3"] * dpi + p["PPY4"] * dpi**2) * p["LMUY"] * fz
    k = p["PKY1"] * fz0 * (1 + p["PPY1"] * dpi)
    k *= sin(p["PKY4"] * atan(fz / fz0 / p["PKY2"] / (1 + p["PPY2"] * dpi)))
    e = by_load("PEY") * (1 - p["PEY3"] * np.sign(y))
    fy = d * sin(angle(k / p["PCY1"] / d, p["PCY1"], e, y)) + fz * by_load("PVY") * p["LMUY"]

    shape = p["RBX1"] * cos(atan(p["RBX2"] * kappa)), p["RCX1"], by_load("REX")
    fx *= cos(angle(*shape, alpha + p["RHX1"])) / cos(angle(*shape, p["RHX1"]))
    shape = p["RBY1"] * cos(atan(p["RBY2"] * (alpha - p["RBY3"]))), p["RCY1"], by_load("REY")
    fy *= cos(angle(*shape, kappa + by_load("RHY"))) / cos(angle(*shape, by_load("RHY")))
    induced = d * by_load("RVY") * cos(atan(p["RVY4"] * alpha))
    return fx, fy + induced * sin(p["RVY5"] * atan(p["RVY6"] * kappa))


def assert_by_the_book(fit):
    tyre = TyreRig(fit)
    loads = fit["FNOMIN"] * np.array([0.4, 1, 1.4])
    for state in product(loads, [-0.4, -0.03, 0, 0.01, 0.2], [-0.15, 0, 0.004, 0.06]):
        assert tyre.forces(*state, 15) == pytest.approx(by_the_book(fit, *state), abs=1e-6)


def test_longitudinal_force_matches_mfeval():
    tyre = TyreRig(read_tir(reference_file("MagicFormula52_Parameters.tir")))
    table = np.loadtxt(reference_file("MagicFormula52_mfeval_fx.csv"), delimiter=",", skiprows=1)
    # The table is rounded to 1e-6 N.
    assert [tyre.forces(fz, slip, 0, 15)[0] for fz, slip, _ in table] == pytest.approx(
        table[:, 2], abs=1e-6
    )


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"INFLPRES": 250_000},
        {"INFLPRES": 250_000, "LIP": 1.1},
        {"LMUX": 0.7, "LMUY": 0.6},
        {"PDY1": -0.9, "PDY2": 0.1},
    ],
)
def test_combined_forces_follow_the_book(changes):
    assert_by_the_book(FIT | changes)


@pytest.mark.parametrize(
    "name",
    [
        "CityBus_Pac02Tire.tir",
        "MagicFormula52_Parameters.tir",
        "MagicFormula61_Parameters.tir",
        "mf_185_80R14.tir",
    ],
)
def test_real_fits_follow_the_book(name):
    assert_by_the_book(read_tir(reference_file(name)))


def test_a_fit_that_counts_slip_angle_the_other_way_still_resists_sliding():
    fit = FIT | {"PKY1": 18}
    assert TyreRig(fit).forces(4000, 0.02, 0.1, 15) == pytest.approx(
        by_the_book(fit, 4000, 0.02, -0.1)
    )


def test_the_other_side_is_the_mirror_image():
    fx, fy = TyreRig(FIT, "left").forces(3000, 0.05, 0.03, 15)
    for fit, side in [
        (FIT, "right"),
        (FIT | {"TYRESIDE": "RIGHT"}, "left"),
        (FIT | {"USE_MODE": -4}, "left"),
    ]:
        assert TyreRig(fit, side).forces(3000, 0.05, -0.03, 15) == pytest.approx((fx, -fy))


def test_reverse_is_the_tyre_turned_round():
    tyre = TyreRig(FIT)
    fx, fy = tyre.forces(3000, 0.05, 0.03, 15)
    assert tyre.forces(3000, -0.05, -0.03, -15) == pytest.approx((-fx, -fy))


def test_grip_and_sliding_speed_scale_the_friction():
    expected = pytest.approx(by_the_book(FIT | {"LMUX": 0.5, "LMUY": 0.5}, 3000, 0.2, 0))
    assert TyreRig(FIT).forces(3000, 0.2, 0, 20, grip=0.5) == expected
    assert TyreRig(FIT | {"LMUV": 5}).forces(3000, 0.2, 0, 20) == expected


def test_without_combined_coefficients_the_forces_share_an_ellipse():
    fit = FIT | {"RBY1": 0, "PVX1": 0, "PVY1": 0, "PHX1": 0, "PHY1": 0}
    tyre = TyreRig(fit)
    assert tyre.forces(4000, 0.1, 0, 15)[0] == pytest.approx(by_the_book(fit, 4000, 0.1, 0)[0])
    assert tyre.forces(4000, 0, 0.1, 15)[1] == pytest.approx(by_the_book(fit, 4000, 0, 0.1)[1])
    slips = np.linspace(-0.5, 0.5, 41)
    forces = [tyre.forces(4000, slip, angle, 15) for slip, angle in product(slips, slips)]
    assert 0.99 < max(hypot(fx / 4400, fy / 3600) for fx, fy in forces) <= 1 + 1e-12


def test_beyond_the_fitted_load_the_forces_grow_in_proportion():
    at_most = np.array(by_the_book(FIT, 10_000, 0.1, 0.05))
    assert TyreRig(FIT).forces(50_000, 0.1, 0.05, 15) == pytest.approx(5 * at_most)


def test_rolling_resistance():
    share = 0.01 + 0.002 * 30 / 20
    new = TyreRig(FIT | {"INFLPRES": 250_000}, radius=0.25)
    assert new.outputs(2000, 1, -30, 0, 0)["rollingForce"] == pytest.approx(
        0.3 * 4000 * share * 0.5**0.9 * 1.25**-0.4 / 0.25
    )
    old = TyreRig(FIT | {"FITTYP": 6, "QSY7": 0, "QSY2": 0.02})
    driving = old.outputs(2000, 1, 30, 1, 0)
    assert driving["force"] > 500
    assert driving["rollingForce"] == pytest.approx(2000 * (share + 0.02 * driving["force"] / 4000))
    assert old.outputs(4000, 1, 30, -3, 0)["rollingForce"] == 0
