"""The ratio that each gear of a transmission gives, and the gears that are tied up or left free."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._compiler.transmissions import transmissions_of
from .._elements.transmission import Transmission, clutches_by_gear, clutches_of
from .._model.model import Model
from .echelon import Terms
from .topology import HOLD, Topology, TopologyRow, rows_around

TIED_UP, FREE = "tied up", "free"


@dataclass(frozen=True)
class GearRatio:
    gear: int
    clutches: Sequence[str]
    # The speed of the input over that of the output, and of the load; or TIED_UP or FREE.
    ratio: float | str
    overall: float | str


@dataclass(frozen=True)
class GearTable:
    name: str
    input: str
    output: str
    load: str
    gears: list[GearRatio]

    def warnings(self) -> Iterator[str]:
        for each in self.gears:
            label, closed = (
                f"transmission {self.name!r}: gear {each.gear}",
                ", ".join(each.clutches),
            )
            if each.ratio == TIED_UP:
                yield (
                    f"{label} is tied up: with {closed or 'nothing'} closed, {self.input} cannot "
                    f"turn {self.output}; take a clutch out of it"
                )
            elif each.ratio == FREE and each.gear:
                yield (
                    f"{label} is left free: with {closed or 'nothing'} closed, {self.input} does "
                    f"not drive {self.output}; add a clutch to it"
                )


# Each part's speed, as a sum over the speeds that are left free.
_Motions = Mapping[str, Terms]


def _ratio(motions: _Motions, first: str, second: str) -> float | str:
    a, b = motions[first], motions[second]
    if not (a and b):
        return TIED_UP
    ratios = [a[free] / b[free] for free in a] if a.keys() == b.keys() else []
    is_fixed = ratios and all(math.isclose(each, ratios[0], rel_tol=1e-9) for each in ratios)
    return ratios[0] if is_fixed else FREE


def _motions(topology: Topology, around: list[TopologyRow], closed: set[str]) -> list[_Motions]:
    """With these clutches closed: as it is, and then with each freewheel holding as well."""
    rows = around + [row for row in topology.rows if row.owner in closed and row.law == HOLD]
    found: list[_Motions] = []
    for pawl in ([], *([row] for row in topology.rows if row.is_freewheel)):
        speeds = topology.eliminate(rows + pawl, topology.frames).motions()
        dofs = ((part.name, topology.dof_of[part.name]) for part in topology.model.parts)
        found.append({part: {} if j in topology.frames else speeds[j] for part, j in dofs})
    return found


def _distances(model: Model, starts: Sequence[str]) -> dict[str, int]:
    """How many links lie between the nearest of `starts` and each part, other than by a frame."""
    frames = {part.name for part in model.parts if part.driven_speed == 0}
    neighbours: dict[str, list[str]] = {part.name: [] for part in model.parts}
    for link in model.links:
        for end in link.ends.values():
            neighbours[end] += link.ends.values()
    found = {part: 0 for part in starts if part not in frames}
    for part in (queue := list(found)):
        for other in neighbours[part]:
            if other not in found and other not in frames:
                found[other] = found[part] + 1
                queue.append(other)
    return found


def _table(topology: Topology, scope: Sequence[str], box: Transmission) -> GearTable:
    """Where the model does not say, the input is its first source, and the load its heaviest part.
    The output is then the part on which most links meet, of those that move with the load."""

    def full(name: str) -> str:
        return ".".join((*scope, name))

    model = topology.model
    clutches, table = set(map(full, clutches_of(box))), clutches_by_gear(box)
    gears = [gear for gear in table if str(gear) in box.gears]
    around = rows_around(topology, clutches)
    motions = {gear: _motions(topology, around, set(map(full, table[gear]))) for gear in table}
    ends = [end for link in model.links if link.name in clutches for end in link.ends.values()]
    joined = _distances(model, ends)
    parts = [part for part in model.parts if part.name in joined] or list(model.parts)
    driving = model.driving_parts()
    source = min(parts, key=lambda part: (bool(part.mass), part.name not in driving)).name
    first = full(box.input) if box.input else source
    others = [part for part in parts if part.name != first] or parts
    load = max(
        reversed(others),
        key=lambda p: (bool(p.mass or p.wheel), p.driven_speed is not None, p.mass or p.inertia),
    ).name
    meeting = Counter(end for link in model.links for end in link.ends.values())
    distances = _distances(model, [first])
    with_load = [p.name for p in others if isinstance(_ratio(motions[0][0], p.name, load), float)]
    output = min(with_load or [load], key=lambda p: (-meeting[p], distances.get(p, 0)))
    output = full(box.output) if box.output else output
    load = load if isinstance(_ratio(motions[0][0], output, load), float) else output

    def in_gear(gear: int) -> GearRatio:
        plain, *with_pawls = motions[gear]
        if _ratio(plain, first, output) == FREE and gear:
            holding = (
                each for each in with_pawls if isinstance(_ratio(each, first, output), float)
            )
            plain = next(holding, plain)
        return GearRatio(gear, table[gear], *(_ratio(plain, first, to) for to in (output, load)))

    return GearTable(full(box.name), first, output, load, list(map(in_gear, gears)))


def gear_tables(model: Model) -> list[GearTable]:
    if not (boxes := list(transmissions_of(model))):
        return []
    topology = Topology(model)
    return [_table(topology, scope, box) for scope, box in boxes]
