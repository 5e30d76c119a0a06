"""What the tyres' tests share."""

from math import tan

from shaftnet.adapters._tyres.magic_formula import MagicFormula


class TyreRig(MagicFormula):
    def forces(self, load, slip, slip_angle, speed, grip=1.0):
        """(Fx, Fy), for slip = slip speed / |speed| and tan(slip_angle) = side speed / |speed|."""
        side_slip = tan(slip_angle)
        law = self.secant(load, grip, speed, slip * abs(speed), side_slip * abs(speed))
        return (
            law.slip_stiffness * (slip - law.slip_offset),
            -law.cornering_stiffness * (side_slip - law.side_slip_offset),
        )
