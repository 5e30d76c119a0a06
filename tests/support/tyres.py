"""What the tyres' tests share."""

from math import tan

from shaftnet.adapters._tyres.component import Tyres
from support.adapters import Named


def wheel(side="left", **tyre):
    wheels = [{"name": "w", "tyre": "t", "side": side}]
    return Named(Tyres({"tyres": [{"name": "t", **tyre}], "wheels": wheels}))


class TyreRig:
    """One Magic Formula tyre. `side` and `radius` default to those of the fit."""

    def __init__(self, fit, side=None, radius=None):
        side = side or ("right" if fit.get("TYRESIDE") == "RIGHT" else "left")
        entry = {"name": "w", "tyre": "t", "side": side} | ({"radius": radius} if radius else {})
        self._tyre = Named(
            Tyres({"tyres": [{"name": "t", "coefficients": fit}], "wheels": [entry]})
        )

    def outputs(self, load, grip, speed, slip_speed, side_speed):
        names = ("load", "groundGrip", "groundSpeed", "slipSpeed", "sideSpeed")
        for name, value in zip(names, (load, grip, speed, slip_speed, side_speed), strict=True):
            self._tyre[f"w.{name}"] = value
        self._tyre.step(1.0)
        return {name.removeprefix("tyres.w."): x for name, x in self._tyre.outputs().items()}

    def forces(self, load, slip, slip_angle, speed, grip=1.0):
        """(Fx, Fy), for slip = slip speed / |speed| and tan(slip_angle) = side speed / |speed|."""
        side_slip = tan(slip_angle)
        law = self.outputs(load, grip, speed, slip * abs(speed), side_slip * abs(speed))
        return (
            law["slipStiffness"] * (slip - law["slipOffset"]),
            -law["corneringStiffness"] * (side_slip - law["sideSlipOffset"]),
        )
