"""Tyres as a component: each publishes its force law about the present slip, for the network."""

import math
from collections.abc import Mapping
from typing import Any

from shaftnet.core._base.errors import SimulationError

from .._common.variable_list import (
    VariableList,
    VariableListComponent,
    check_step,
    flag,
    internal,
    live,
    output,
)
from .law import SimpleLaw
from .magic_formula import MagicFormula
from .model import Fitment, Tyre, check_tyres, embed_tyre_files

__all__ = ["Tyres", "embed_tyre_files"]

# The reported slips and forces divide by at least this speed, so that a parked wheel shows none.
_STANDSTILL = 0.01
_INPUTS = (
    live("load", "N", "Force normal to the ground"),
    live("groundGrip", None, "Factor on the tyre's friction", 1.0),
    live("groundSpeed", "m/s", "Speed of the contact point along the wheel"),
    live("slipSpeed", "m/s", "Spin × radius − groundSpeed"),
    live("sideSpeed", "m/s", "Speed of the contact point to the left"),
)
_OUTPUTS = (
    internal(flag("connected", "False until the first step")),
    output("slipStiffness", "N", "Force over slip, measured from slipOffset"),
    output("corneringStiffness", "N", "Side force over side slip, measured from sideSlipOffset"),
    internal(output("slipOffset", None, "The slip that gives no force")),
    internal(output("sideSlipOffset", None, "The side slip that gives no side force")),
    output("limit", "N", "Most force along and across together"),
    output("rollingForce", "N", "Rolling resistance at the wheel's radius"),
    output("force", "N", "Along the wheel, by the tyre's law at the present slip"),
    output("sideForce", "N", "To the left, by the tyre's law at the present slip"),
    output("slip", None, "slipSpeed / |groundSpeed|"),
    output("slipAngle", "rad", "atan(sideSpeed / |groundSpeed|)"),
)


class _Wheel:
    def __init__(self, variables: VariableList, wheel: Fitment, tyre: Tyre) -> None:
        self.name = wheel.name
        self.inputs = variables.add("", wheel.name, _INPUTS)
        self.outputs = variables.add("tyres", wheel.name, _OUTPUTS)
        self._grip = tyre.grip
        self._law: MagicFormula | SimpleLaw = (
            MagicFormula(tyre.coefficients, wheel.side, wheel.radius)
            if tyre.coefficients
            else SimpleLaw(tyre.slip_stiffness, tyre.cornering_stiffness, tyre.rolling_resistance)
        )

    def respond(
        self, load: float, ground_grip: float, speed: float, slip_speed: float, side_speed: float
    ) -> tuple[float, ...]:
        """The outputs for these inputs."""
        load, grip = max(load, 0.0), max(ground_grip, 0.0) * self._grip
        law = self._law.secant(load, grip, speed, slip_speed, side_speed)
        reference = max(abs(speed), _STANDSTILL)
        slip, side_slip = slip_speed / reference, side_speed / reference
        force = law.slip_stiffness * (slip - law.slip_offset)
        side_force = law.cornering_stiffness * (law.side_slip_offset - side_slip)
        if (total := math.hypot(force, side_force)) > law.limit:
            force, side_force = force * law.limit / total, side_force * law.limit / total
        rolling_force = self._law.rolling_force(load, speed, force)
        return 1.0, *law, rolling_force, force, side_force, slip, math.atan(side_slip)


class Tyres(VariableListComponent):
    """Built from a scene's `tyres` and `wheels`. A step depends on nothing but the inputs."""

    def __init__(self, data: Mapping[str, Any]) -> None:
        model = check_tyres(data)
        variables = VariableList()
        self._wheels = [_Wheel(variables, wheel, model.tyres[wheel.tyre]) for wheel in model.wheels]
        super().__init__(variables, model)

    def start(self, time: float) -> None:
        """Every output is 0 until the first step."""

    def step(self, step: float) -> None:
        check_step(step)
        responses = [self._response(wheel) for wheel in self._wheels]
        for wheel, response in zip(self._wheels, responses, strict=True):
            self._values[wheel.outputs] = response

    def _response(self, wheel: _Wheel) -> tuple[float, ...]:
        inputs = self._values[wheel.inputs]
        try:
            response = wheel.respond(*inputs)
        except (ArithmeticError, ValueError):
            response = (math.nan,)
        if not math.isfinite(sum(response)):
            given = ", ".join(f"{v.name} = {x:g}" for v, x in zip(_INPUTS, inputs, strict=True))
            raise SimulationError(
                f"the tyre on wheel {wheel.name!r} overflows at {given}; check what feeds these"
            )
        return response
