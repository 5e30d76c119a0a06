"""A whole scene's energy ledger: the sum of its networks' and its bodies', less what they trade."""

from collections.abc import Iterator

from shaftnet.core._base.variable import (
    ENERGY,
    ENERGY_TERMS,
    OF_BODIES,
    OF_SCENE,
    SCENE_ENERGY_TERMS,
    Variable,
)

from ..._master.task import Endpoint
from ..layout.check import Layout
from ..wiring.vehicles import BODIES

# The weight of each output in a sum.
Sum = dict[Endpoint, float]

_MEANINGS = {
    "supplied": "Work so far on all networks and bodies, less what they did on each other",
    "kinetic": "Energy in all that moves",
    "potential": "Energy of the bodies' weight, above z = 0",
    "elastic": "Energy in all springs",
    "dissipated": "Heat so far in all networks and bodies",
    "numerical": "Energy that the time steps and the couplings removed so far",
}


def _members(layout: Layout) -> tuple[list[str], bool]:
    """Its networks, and whether it has bodies. Other components' work counts as supplied."""
    networks = [name for name, each in layout.subsystems.items() if each.network]
    return networks, any(each.kind == "bodies" for each in layout.subsystems.values())


def ledger_variables(layout: Layout) -> list[Variable]:
    """There are none where one network's ledger is the whole, or none has one."""
    networks, has_bodies = _members(layout)
    return [
        Variable(term, "output", ENERGY, (OF_SCENE,), meaning=_MEANINGS[term], unit="J")
        for term in SCENE_ENERGY_TERMS
        if has_bodies or len(networks) > 1
    ]


def _traded(layout: Layout) -> Iterator[tuple[Endpoint, float]]:
    """The work that each member counts as supplied to it by another. It should add up to 0."""
    networks, has_bodies = _members(layout)
    if has_bodies:
        yield (BODIES, f"{ENERGY}.{OF_BODIES}.exchanged"), 1
    for vehicle in layout.vehicles:
        yield from (((vehicle.network or "", f"ports.{port}.work"), -1) for port in vehicle.ports)
    for shaft in layout.shafts:
        if all(end.fmu in (*networks, BODIES) for end in shaft.ends):
            yield from (((e.fmu, e.output("work")), 1) for e in shaft.ends if e.fmu in networks)


def _foreseen_impacts(layout: Layout, network: str) -> Iterator[Endpoint]:
    """A network models the bodies' stops and ropes, and books the heat that the bodies do too."""
    for name, variable in layout.subsystems[network].variables.items():
        if variable.group in ("ports", "shafts") and variable.field == "loss":
            yield network, name


def ledger_sums(layout: Layout) -> dict[str, Sum]:
    """Each of the `ledger_variables` by its name, as a sum of the members' outputs."""
    networks, has_bodies = _members(layout)
    sums: dict[str, Sum] = {term: {} for term in SCENE_ENERGY_TERMS}
    for network in networks:
        for term in ENERGY_TERMS:
            sums[term][network, f"{ENERGY}.{term}"] = 1
        for loss in _foreseen_impacts(layout, network):
            sums["supplied"][loss] = sums["dissipated"][loss] = -1
    for term in SCENE_ENERGY_TERMS if has_bodies else ():
        sums[term][BODIES, f"{ENERGY}.{OF_BODIES}.{term}"] = 1
    for work, sign in _traded(layout):
        sums["supplied"][work] = sums["numerical"][work] = -sign
    return {variable.name: sums[variable.field] for variable in ledger_variables(layout)}
