"""Networks that are put together from others."""

from collections.abc import Callable

import numpy as np

from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array

from ..._harness.case import Case, link, part
from ..._harness.checks import exact, recurrence
from ..._harness.grid import CaseGrid

_MOTOR, _HUB, _PEAK, _PEDAL, _DURATION = 0.05, 2.0, 100.0, 0.8, 2
# Each axle's ratio, and its share of the pedal.
_AXLES = {"front": (4.1, 0.4), "rear": (3.0, 0.6)}
_AXLE = {
    "parameters": {"ratio": 1},
    "inputs": {"demand": 0},
    "parts": [
        part("motor", inertia=_MOTOR, torque=f"{_PEAK} * demand"),
        part("output", inertia=_HUB),
    ],
    "links": [link("gear", "gear", "motor", "output", ratio="ratio")],
}


def _written_flat(variable: str) -> Callable[[CaseGrid], Array]:
    def run(grid: CaseGrid) -> Array:
        parts, links = [], [link("tie", "shaft", "frontOutput", "rearOutput")]
        for axle, (ratio, share) in _AXLES.items():
            motor, output = f"{axle}Motor", f"{axle}Output"
            parts.append(part(motor, inertia=_MOTOR, torque=f"{_PEAK} * (pedal * {share})"))
            parts.append(part(output, inertia=_HUB))
            links.append(link(f"{axle}Gear", "gear", motor, output, ratio=ratio))
        flat = ShaftNetwork(parts, links, inputs={"pedal": _PEDAL})
        return np.asarray(flat.simulate(_DURATION, grid.h)[variable])

    return run


def case_assembly_against_flat() -> Case:
    torque = sum(_PEAK * _PEDAL * share * ratio for ratio, share in _AXLES.values())
    inertia = sum(_HUB + _MOTOR * ratio**2 for ratio, _ in _AXLES.values())
    return Case(
        title="An assembly against the same model written flat",
        setup="One axle, a motor J_m geared by n to a hub J, is used twice. Each use has its own "
        "ratio and its own share s of the pedal, and a shaft ties the hubs.",
        keys={
            "links": [link("tie", "shaft", "front.output", "rear.output")],
            "inputs": {"pedal": _PEDAL},
            "assemblies": [
                {
                    "name": name,
                    "network": _AXLE,
                    "parameters": {"ratio": ratio},
                    "inputs": {"demand": f"pedal * {share}"},
                }
                for name, (ratio, share) in _AXLES.items()
            ],
        },
        duration=_DURATION,
        derivation={
            "ω = t·Σ(n·s·τ) / Σ(J + n²·J_m)": "The hubs' speed.",
            "y = y_flat": "The model with every part written out gives the same run.",
        },
        checks=[
            exact("rear.parts.output.speed", lambda g: torque / inertia * g.t, plot=True),
            recurrence("front.parts.motor.angle", _written_flat("parts.frontMotor.angle")),
            recurrence("rear.links.gear.torque", _written_flat("links.rearGear.torque")),
            recurrence("links.tie.torque", _written_flat("links.tie.torque")),
        ],
    )
