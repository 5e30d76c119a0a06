"""The energy cases, by the kind of their reference."""

from functools import partial

from ..._harness.case import NeedsData
from .camry import measured_fuel
from .cell import pulse_test
from .fastsim import against_fastsim

_CYCLES = ("udds", "hwfet")

MEASURED = (
    NeedsData("A Leaf cell's measured pulse test", pulse_test),
    *(
        NeedsData(f"A Camry's measured fuel on {cycle.upper()}", partial(measured_fuel, cycle))
        for cycle in _CYCLES
    ),
)
FASTSIM = tuple(
    NeedsData(f"FASTSim's {car.title()} on {cycle.upper()}", partial(against_fastsim, car, cycle))
    for car in ("leaf", "fusion")
    for cycle in _CYCLES
)
