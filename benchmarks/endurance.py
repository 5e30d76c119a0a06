"""The example car for 24 hours at 1 kHz, stepped from Python, with a new throttle each second."""

import math
import mmap
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

from shaftnet import ShaftNetwork

from ._harness.timing import Options, judged, print_table
from .scenes.car import CAR_FILE

_RATE = 1000
_MOST_ERROR = 1e-6
_MOST_GROWTH_KB = 100
_PAGE_COUNTS = Path("/proc/self/statm")


def _resident_kb() -> float:
    """Where the system does not tell, Python's own blocks at 100 bytes each."""
    if _PAGE_COUNTS.exists():
        return int(_PAGE_COUNTS.read_text().split()[1]) * mmap.PAGESIZE / 1e3
    return sys.getallocatedblocks() / 10


def _phase_error(car: ShaftNetwork) -> float:
    """Of the gear or the differential, in rad. Fractions add no rounding of their own."""
    state = car.state()
    angle = {name: Fraction(part.angle) for name, part in state.parts.items()}
    gear, final = (Fraction(state.links[name].ratio or 0) for name in ("gear", "diff"))
    errors = (
        angle["gearbox"] - gear * angle["driveshaft"],
        angle["driveshaft"] - final * (angle["rearLeft"] + angle["rearRight"]) / 2,
    )
    return float(max(map(abs, errors)))


def _rows(marks: tuple[int, ...]) -> Iterator[list[str]]:
    car, first_kb = ShaftNetwork.load(CAR_FILE), None
    # Unequal sides keep the differential at work.
    car.set("rearLeft", damping=3.0)
    car.set("rearRight", damping=4.0)
    for second in range(1, marks[-1] + 1):
        car.set("engine", throttle=0.5 + 0.4 * math.sin(second / 7))
        for _ in range(_RATE):
            car.step(1 / _RATE)
        if second in marks:
            state, phase_error = car.state(), _phase_error(car)
            first_kb = first_kb or _resident_kb()
            yield [
                *(f"{second / 3600:.2g}", f"{state.parts['gearbox'].angle:.1e}"),
                *(
                    judged(e, ".1g", most=_MOST_ERROR)
                    for e in (abs(state.time - second), phase_error)
                ),
                judged(_resident_kb() - first_kb, ".0f", most=_MOST_GROWTH_KB),
            ]


def report(options: Options) -> None:
    print_table(
        [
            *("Hours", "Gearbox's angle, rad", "Time error, s (≤ 1e-6)"),
            *("Phase error, rad (≤ 1e-6)", f"Memory gained, kB (≤ {_MOST_GROWTH_KB})"),
        ],
        _rows((36, 360) if options.quick else (36, 3600, 24 * 3600)),
    )
