"""The Magic Formula (5.2, PAC2002 and 6.1) at zero camber, for force along and across the wheel.

Equation numbers are those of Pacejka, Tire and Vehicle Dynamics, 3rd edition. Forces are worked
out per unit load. Each is written as a secant: a positive stiffness times the distance of the slip
from the slip that gives no force.
"""

from collections.abc import Mapping
from math import asin, atan, copysign, cos, exp, hypot, pi, sin, tan
from typing import Any

from .coefficients import VERSION_6_FITS, check_coefficients
from .law import Secant

# A fit can give nonsense outside the measured loads and slips. These bounds keep it physical.
_LEAST_OF_NOMINAL = 0.1
_LEAST_WEIGHT = 0.01
_MOST_ANGLE = 0.97 * pi
_MOST_LOAD_IF_UNSTATED = 3.0
_LEAST_LOW_SPEED = 0.1
_NO_GRIP = 1e-9
# Nearer than this to a curve's zero, its secant would be rounding noise.
_NEAR_ZERO = 1e-9
_NEWTON_ROUNDS = 30
_OFF_THE_GROUND = Secant(0.0, 0.0, 0.0, 0.0, 0.0)


class _Curve:
    """y = D sin(C atan(Bx − E (Bx − atan Bx))) + Sv, with x = slip + Sh, rising through 0."""

    __slots__ = ("b", "c", "d", "e_above", "e_below", "sh", "sv", "zero")

    def __init__(
        self, slope: float, c: float, d: float, e: float, skew: float, sh: float, sv: float
    ) -> None:
        self.b, self.c, self.d, self.sh = slope / (c * d), c, d, sh
        self.e_above, self.e_below = min(e * (1 - skew), 1.0), min(e * (1 + skew), 1.0)
        # A larger shift could leave the curve with no zero.
        most_shift = d * min(c, 1.0) / 2
        self.sv = sv = copysign(most_shift, sv) if abs(sv) > most_shift else sv
        # Newton's method on Bx − E (Bx − atan Bx) = tan(asin(−Sv/D)/C).
        bx = target = tan(asin(-sv / d) / c)
        e = self.e_above if target > 0 else self.e_below
        for _ in range(_NEWTON_ROUNDS):
            if abs(residual := bx - e * (bx - atan(bx)) - target) < 1e-15:
                break
            bx -= residual / (1 - e * bx * bx / (1 + bx * bx))
        self.zero = bx / self.b - sh

    def secant(self, slip: float) -> tuple[float, bool]:
        """y / (slip − zero), and whether the slip is past the peak."""
        if abs(slip - self.zero) < _NEAR_ZERO:
            slip = self.zero + _NEAR_ZERO
        bx = self.b * (slip + self.sh)
        e = self.e_above if bx > 0 else self.e_below
        angle = self.c * atan(bx - e * (bx - atan(bx)))
        secant = (self.d * sin(angle) + self.sv) / (slip - self.zero)
        if abs(angle) <= pi / 2:
            return secant, False
        if abs(angle) > pi:
            secant = 0.0
        return max(secant, _LEAST_OF_NOMINAL * self.d / abs(slip - self.zero)), True

    def peak(self, sign: float) -> float:
        """The largest |y| on one side. With C under 1 it is only approached."""
        e = self.e_above if sign >= 0 else self.e_below
        angle = self.c * (pi / 2 if e < 1 else atan(pi / 2))
        height = self.d * sin(angle) if angle < pi / 2 else self.d
        return height + (self.sv if sign >= 0 else -self.sv)


def _weight(b: float, c: float, e: float, shift: float, slip: float) -> float:
    """G = g(slip + Sh)/g(Sh), with g(x) = cos(C atan(Bx − E (Bx − atan Bx))) (4.E51, 4.E59)."""
    here, base = b * (slip + shift), b * shift
    weight = cos(c * atan(here - e * (here - atan(here))))
    weight /= cos(c * atan(base - e * (base - atan(base))))
    return weight if weight > _LEAST_WEIGHT else _LEAST_WEIGHT


def _ellipse_radius(along: _Curve, across: _Curve, fx: float, fy: float) -> float:
    """The radius of the friction ellipse in the direction of (fx, fy), or along x if that is 0."""
    x = abs(fx) + 1e-6 * along.d
    return hypot(x, fy) / hypot(x / along.peak(fx), fy / across.peak(fy))


def _at_load(nominal: float, change: float, dfz: float) -> float:
    """|nominal + change · dfz|, kept from reaching 0."""
    factor = 1 + change / nominal * dfz
    return abs(nominal) * (factor if factor > _LEAST_OF_NOMINAL else _LEAST_OF_NOMINAL)


class MagicFormula:
    """One tyre on one side, in ISO axes: side slip to the left gives force to the right."""

    def __init__(
        self, coefficients: Mapping[str, Any], side: str | None = None, radius: float | None = None
    ) -> None:
        """`side` and the wheel's `radius` default to those of the fit."""
        self._fit = c = check_coefficients(coefficients)
        fitted_side = "right" if c.TYRESIDE == "RIGHT" else "left"
        mirrored = (side not in (None, fitted_side)) != (c.USE_MODE < 0)
        self._mirror = -1.0 if mirrored else 1.0
        # In ISO axes the fit's Fy falls with its slip angle. One that rises counts the angle
        # the other way.
        self._falls = -copysign(1, c.PKY1 * c.PKY2)
        self._nominal_load = c.FNOMIN * c.LFZO
        self._most_load = c.FZMAX or _MOST_LOAD_IF_UNSTATED * self._nominal_load
        self._low_speed = max(c.VXLOW, _LEAST_LOW_SPEED)
        self._uses_ellipse = c.FE_METHOD == "YES" or not (c.RBX1 * c.RCX1 and c.RBY1 * c.RCY1)

        is_version_6 = c.FITTYP in VERSION_6_FITS
        self._friction_x = c.LMUX * c.pressure_factor(c.PPX3, c.PPX4)
        self._friction_y = c.LMUY * c.pressure_factor(c.PPY3, c.PPY4)
        self._slope_x = c.LKX * c.pressure_factor(c.PPX1, c.PPX2)
        self._slope_y = abs(c.PKY1) * c.LKY * c.pressure_factor(c.PPY1)
        self._stiffest_load = abs(c.PKY2) * c.pressure_factor(c.PPY2)
        self._slope_shape = c.PKY4 if is_version_6 and c.PKY4 else 2.0
        # Before 6.1 the moment is proportional to the load even with no QSY7.
        self._rolling_power = (c.QSY7 or 1.0) if is_version_6 else 1 + c.QSY7
        radius_ratio = c.UNLOADED_RADIUS / (radius or c.UNLOADED_RADIUS)
        self._rolling_scale = radius_ratio * c.FNOMIN * c.LMY * c.pressure_ratio**c.QSY8

    def secant(
        self, load: float, grip: float, speed: float, slip_speed: float, side_speed: float
    ) -> Secant:
        # Towards standstill true slips grow without bound, and their secants would vanish.
        reference = max(abs(speed), self._low_speed)
        slip, side_slip = slip_speed / reference, side_speed / reference
        c = self._fit
        if c.LMUV:
            # Friction falls with the sliding speed (4.E7).
            grip /= 1 + c.LMUV * abs(speed) * hypot(slip, side_slip) / c.LONGVL
        if load <= 0 or grip < _NO_GRIP:
            return _OFF_THE_GROUND
        # Rolling backwards, it is the same tyre turned half round.
        sign_x = 1.0 if speed >= 0 else -1.0
        sign_y = sign_x * self._mirror * self._falls
        kappa, alpha = sign_x * slip, sign_y * side_slip
        # The forces at zero slip come from rolling, so they fade out towards standstill.
        speed_ratio = abs(speed) / self._low_speed
        fade = 1.0 if speed_ratio >= 1 else (1 - cos(pi * speed_ratio)) / 2
        relative_load = max(min(load, self._most_load) / self._nominal_load, 1e-12)
        dfz = relative_load - 1
        along, across = self._pure_curves(relative_load, grip, fade)

        kx, ky, alpha_zero, is_past = self._combine(along, across, dfz, fade, kappa, alpha)
        fx, fy = kx * (kappa - along.zero), ky * (alpha - alpha_zero)
        present = hypot(fx, fy)
        peak = present if is_past else _ellipse_radius(along, across, fx, fy)
        # Under combined slip the force can turn down before either pure curve does.
        if peak / 2 < present < peak:
            kappa += 1e-4 * (kappa - along.zero)
            alpha += 1e-4 * (alpha - across.zero)
            next_kx, next_ky, next_zero, _ = self._combine(along, across, dfz, fade, kappa, alpha)
            if hypot(next_kx * (kappa - along.zero), next_ky * (alpha - next_zero)) < present:
                peak = present
        limit = max(present, peak)
        return Secant(load * kx, load * ky, sign_x * along.zero, sign_y * alpha_zero, load * limit)

    def rolling_force(self, load: float, speed: float, force: float) -> float:
        """R0 Fz0 (q1 + q2 Fx/Fz0 + q3 |V/V0| + q4 (V/V0)⁴) (Fz/Fz0)^q7 (p/p0)^q8 / radius"""
        if load <= 0:
            return 0.0
        c = self._fit
        speed_ratio, driving = abs(speed) / c.LONGVL, (force if speed >= 0 else -force) / c.FNOMIN
        share = c.QSY1 + c.QSY2 * driving + c.QSY3 * speed_ratio + c.QSY4 * speed_ratio**4
        moment: float = self._rolling_scale * share * (load / c.FNOMIN) ** self._rolling_power
        return max(moment, 0.0)

    def _pure_curves(self, relative_load: float, grip: float, fade: float) -> tuple[_Curve, _Curve]:
        """Fx0 (4.E9 to 4.E18) and Fy0 (4.E19 to 4.E29), the latter negated if it falls."""
        c = self._fit
        dfz = relative_load - 1
        along = _Curve(
            _at_load(c.PKX1, c.PKX2, dfz) * exp(c.PKX3 * dfz) * self._slope_x,
            c.PCX1 * c.LCX,
            _at_load(c.PDX1, c.PDX2, dfz) * self._friction_x * grip,
            (c.PEX1 + (c.PEX2 + c.PEX3 * dfz) * dfz) * c.LEX,
            c.PEX4,
            (c.PHX1 + c.PHX2 * dfz) * c.LHX * fade,
            (c.PVX1 + c.PVX2 * dfz) * c.LVX * c.LMUX * grip * fade,
        )
        angle = min(self._slope_shape * atan(relative_load / self._stiffest_load), _MOST_ANGLE)
        across = _Curve(
            self._slope_y * sin(angle) / relative_load,
            c.PCY1 * c.LCY,
            _at_load(c.PDY1, c.PDY2, dfz) * self._friction_y * grip,
            (c.PEY1 + c.PEY2 * dfz) * c.LEY,
            c.PEY3,
            (c.PHY1 + c.PHY2 * dfz) * c.LHY * fade,
            -self._falls * (c.PVY1 + c.PVY2 * dfz) * c.LVY * c.LMUY * grip * fade,
        )
        return along, across

    def _combine(
        self, along: _Curve, across: _Curve, dfz: float, fade: float, kappa: float, alpha: float
    ) -> tuple[float, float, float, bool]:
        """Both secants, the side slip of no force, and whether a pure curve is past its peak."""
        c = self._fit
        (kx, past_x), (ky, past_y) = along.secant(kappa), across.secant(alpha)
        if self._uses_ellipse:
            # Each force gives way to the other's slip, and together they stay in the ellipse.
            kx /= hypot(1, kx * (alpha - across.zero) / across.d)
            ky /= hypot(1, ky * (kappa - along.zero) / along.d)
            return kx, ky, across.zero, past_x or past_y
        # Fx = Gxα Fx0 (4.E50 to 4.E57); cos(atan z) = 1/hypot(1, z)
        b = c.RBX1 * c.LXAL / hypot(1, c.RBX2 * kappa)
        kx *= _weight(b, c.RCX1, min(c.REX1 + c.REX2 * dfz, 1.0), c.RHX1, alpha)
        # Fy = Gyκ Fy0 + SVyκ (4.E58 to 4.E67)
        b = c.RBY1 * c.LYKA / hypot(1, c.RBY2 * (alpha - c.RBY3))
        ky *= _weight(b, c.RCY1, min(c.REY1 + c.REY2 * dfz, 1.0), c.RHY1 + c.RHY2 * dfz, kappa)
        induced = copysign(across.d, c.PDY1) * (c.RVY1 + c.RVY2 * dfz) / hypot(1, c.RVY4 * alpha)
        induced *= sin(c.RVY5 * atan(c.RVY6 * kappa)) * c.LVYKA * fade
        return kx, ky, across.zero + self._falls * induced / ky, past_x or past_y
