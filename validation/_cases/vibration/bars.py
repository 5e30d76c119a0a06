"""Shafts from their geometry, against the wave equation."""

import math

import numpy as np

from shaftnet.core import ShaftNetwork

from ..._harness.case import Case, link, part
from ..._harness.checks import Values, exact_values
from ..._harness.rigs import procedure

MODES = procedure("its natural modes", lambda model, *_: ShaftNetwork(**model).modes())


def case_uniform_shaft_modes() -> Case:
    count, length, modulus, density = 40, 6.0, 80e9, 7850.0
    wave_speed = math.sqrt(modulus / density)
    numbers = (2 * np.arange(1, count + 1) - 1) * np.pi / (2 * length)
    turn = numbers * length / count
    cut = wave_speed * count / length * np.sqrt(6 * (1 - np.cos(turn)) / (2 + np.cos(turn)))
    hz = (wave_speed * numbers / (2 * np.pi))[:3]
    geometry = {"length": length, "diameter": 0.3, "innerDiameter": 0.1, "elements": count}
    return Case(
        title="Modes of a uniform shaft",
        setup=f"A hollow shaft of length L, fixed at one end, in {count} elements of length l.",
        rig=MODES,
        parts=[part("wall", drivenSpeed=0), part("tip", inertia=1e-12)],
        links=[link("shaft", "bar", "wall", "tip", **geometry)],
        derivation={
            "ω_m = c·β_m,  β_m = (2m − 1)·π/2L,  c = √(G/ρ)": "The wave equation's quarter waves.",
            "ω² = 6·(c/l)²·(1 − cos βl)/(2 + cos βl)": "The same waves on linear elements.",
            "Δω/ω ≤ (β·l)²/20": "Limit: the leading term of their difference is (β·l)²/24.",
        },
        checks=[
            Values(
                "lowest frequencies",
                lambda modes: modes["frequency"][:3],
                hz,
                absolute=hz * turn[:3] ** 2 / 20,
                units="Hz",
            ),
            exact_values("frequencies of the elements", "frequency", cut / (2 * np.pi), "Hz"),
        ],
    )
