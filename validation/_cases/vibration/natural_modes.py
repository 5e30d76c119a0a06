"""Natural frequencies, against closed forms and against published systems."""

import json
import math
from decimal import Decimal
from functools import partial
from pathlib import Path

import numpy as np

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.files import read_text

from ..._harness.case import Case, NeedsData, link, part
from ..._harness.checks import Values, exact_values
from ..._harness.rigs import procedure
from ..common import reference_file

_FILE = "modes/torsional_modes.json"
_MODES = procedure("its natural modes", lambda model, *_: ShaftNetwork(**model).modes())


def case_chain_modes() -> Case:
    count, inertia, stiffness = 8, 0.5, 2000.0
    order, place = np.arange(count), np.arange(count) + 0.5
    hz = math.sqrt(stiffness / inertia) * np.sin(order * np.pi / (2 * count)) / np.pi
    first = np.cos(place * np.pi / count)
    return Case(
        title="Modes of a uniform chain",
        setup=f"N = {count} equal inertias J, joined by equal springs k, with both ends free.",
        rig=_MODES,
        parts=[part(f"disc{n}", inertia=inertia) for n in order],
        links=[
            link(f"shaft{n}", "spring", f"disc{n - 1}", f"disc{n}", stiffness=stiffness)
            for n in order[1:]
        ],
        derivation={
            "θ_n = cos((n + ½)·m·π/N)": "The standing wave m, flat at both free ends.",
            "ω_m = 2·√(k/J)·sin(m·π/2N)": "From J·θ̈_n = k·(θ_(n−1) − 2θ_n + θ_(n+1)).",
        },
        checks=[
            exact_values("frequency", "frequency", hz, "Hz"),
            exact_values("shape of mode 1", lambda modes: modes["shape"][1], first / first[0]),
        ],
    )


def case_shuffle_mode() -> Case:
    engine, gearbox, car, ratio, stiffness, damping = 0.2, 0.02, 140.0, 12.0, 9000.0, 40.0
    reduced = 1 / (1 / ((engine + gearbox) * ratio**2 + 1) + 1 / car)
    omega = math.sqrt(stiffness / reduced)
    return Case(
        title="Shuffle through a clutch and a gear",
        setup="An engine on a locked clutch drives a car's inertia through a gear and a damped "
        "half-shaft.",
        rig=_MODES,
        parts=[
            part("engine", inertia=engine),
            part("gearbox", inertia=gearbox),
            part("axle", inertia=1),
            part("car", inertia=car),
        ],
        links=[
            link("clutch", "clutch", "engine", "gearbox", capacity=300),
            link("gear", "gear", "gearbox", "axle", ratio=ratio),
            link("halfshaft", "spring", "axle", "car", stiffness=stiffness, damping=damping),
        ],
        derivation={
            "1/J = 1/(r²·(J_e + J_g) + J_a) + 1/J_c": "The two inertias that the spring joins.",
            "ω = √(k/J),  ζ = c/(2·J·ω)": "Their one elastic mode.",
        },
        checks=[
            exact_values("frequency", "frequency", [0, omega / (2 * math.pi)], "Hz"),
            exact_values(
                "damping ratio", lambda m: m["dampingRatio"][1], damping / (2 * reduced * omega)
            ),
        ],
    )


def _published(name: str, title: str, folder: Path) -> Case:
    path = reference_file(folder, _FILE, "give a folder that holds it")
    text = read_text(path)
    try:
        # As decimals, which keep how many digits were given.
        [system] = [s for s in json.loads(text, parse_float=Decimal)["cases"] if s["name"] == name]
        parts = [part(key, inertia=float(value)) for key, value in system["inertias"].items()]
        links = [
            link(f"{kind} {a}-{b}", kind, a, b, **{field: float(value)})
            for kind, field in (("spring", "stiffness"), ("gear", "ratio"))
            for a, b, value in system[kind + "s"]
        ]
        hz = [Decimal(value) for value in system["frequencies"]]
        limits = [0.5 * 10.0 ** int(value.as_tuple().exponent) if value else 0.0 for value in hz]
        source = str(system["source"])
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise ModelError(
            f"{path}: needs one entry of `cases` named {name!r}, with `source`, `inertias`, "
            "`springs`, `gears` and `frequencies`"
        ) from None
    return Case(
        name=name,
        title=title,
        setup=f"{len(parts)} inertias, free at the ends and undamped. Source: {source}.",
        rig=_MODES,
        parts=parts,
        links=links,
        derivation={
            "det(K − ω²·M) = 0": f"Its roots, as given in {_FILE}.",
            "|Δf| ≤ half the last digit": "Limit: what rounding the figures leaves open.",
        },
        checks=[
            Values("frequency", "frequency", list(map(float, hz)), absolute=limits, units="Hz")
        ],
    )


PUBLISHED = tuple(
    NeedsData(title, partial(_published, name))
    for name, title in {
        "two_inertias": "Two inertias on a shaft",
        "geared_twin_rotor": "Twin rotors geared to one motor",
        "five_inertia_chain": "A chain of five inertias",
        "branched_four_gears": "A branched train of four gears",
    }.items()
)
