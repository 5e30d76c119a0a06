"""How a model's parts are joined, read from the kernel's rows at the start.

A *train* is a set of parts that move as one when engaged clutches and applied brakes hold,
springs are rigid and differentials run straight.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from .._base.variable import name_path
from .._compiler.tables import averaging_fields, lower
from .._elements.links.bar import Disc
from .._elements.links.clutches import HandingClutch
from .._model.model import Model
from .._native import abi
from .._runtime.kernel import Kernel
from .._runtime.variables import camel
from .echelon import Echelon, Terms

HOLD, GRIP, SPRING, NONLINEAR = (
    abi.CONSTANTS["SN_LAW_" + law] for law in ("HOLD", "GRIP", "SPRING", "NONLINEAR")
)


@dataclass(frozen=True)
class TopologyRow:
    owner: str
    torque_name: str
    law: int
    low: float
    high: float
    terms: Terms
    # The friction that stands for a gear's efficiency, which joins nothing.
    is_mesh_loss: bool

    @property
    def limit(self) -> float:
        return max(self.high, -self.low)

    @property
    def is_rigid(self) -> bool:
        return self.law == HOLD and min(self.high, -self.low) >= abi.UNLIMITED

    @property
    def holds_by_friction(self) -> bool:
        return self.law == HOLD and self.limit > 0

    @property
    def is_freewheel(self) -> bool:
        return self.law == HOLD and self.low == 0 and self.high >= abi.UNLIMITED


class Topology:
    """The dofs and rows of a started model. `frames` are the dofs that are driven at speed 0."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.kernel = Kernel(lower(model))
        for field in averaging_fields(self.kernel.lowered):
            self.kernel.author(field, 1)
        self.kernel.start()
        self.dofs = self.kernel.sections()["dofs"].copy()
        self.dof_of = self.kernel.lowered.dof_of
        self.ports = {j for j, dof in enumerate(self.dofs) if dof["is_port"]}
        self.driven = {j for j, dof in enumerate(self.dofs) if dof["driven"]} - self.ports
        self.frames = {j for j in self.driven if self.dofs[j]["driven_speed"] == 0}
        rows = list(self._read_rows())
        self.rows = [row for row in rows if not row.terms.keys() & self.ports]
        self.port_rows = [row for row in rows if row.terms.keys() & self.ports]
        self.rigid = [row for row in self.rows if row.is_rigid]

    def _read_rows(self) -> Iterator[TopologyRow]:
        lowered, state = self.kernel.lowered, self.kernel.sections()
        starts = lowered.tables["shapes"]["first_entry"].tolist()
        lows, highs = state["rows"]["low"].tolist(), state["rows"]["high"].tolist()
        dofs, entries = lowered.tables["entry_dofs"].tolist(), state["entries"].tolist()
        for group, elements in lowered.groups.items():
            for name, offsets in elements.items():
                eq = offsets.type.equations
                for row, shape in enumerate(eq.rows, start=offsets.first_row):
                    if shape.is_source:
                        continue
                    own = range(starts[row], starts[row + 1])
                    terms = {dofs[n]: entries[n] for n in own if entries[n]}
                    own_name = name_path(name)[len(offsets.scope) :]
                    pieces = *offsets.scope, group, *own_name, camel(shape.reported_as)
                    torque_name = ".".join(pieces)
                    if shape.reported_as not in eq.outputs:
                        torque_name = f"the {shape.reported_as} of {name}"
                    follows = shape.law == HOLD and shape.leader is not None
                    is_loss = follows and shape.reported_as == "torque"
                    yield TopologyRow(
                        name, torque_name, shape.law, lows[row], highs[row], terms, is_loss
                    )

    def eliminate(self, rows: Sequence[TopologyRow], fixed: Iterable[int] = ()) -> Echelon:
        held = set(fixed)
        free = [{j: value for j, value in row.terms.items() if j not in held} for row in rows]
        return Echelon(dict(enumerate(free)), len(self.dofs))


@dataclass(frozen=True)
class TrainMember:
    name: str
    ratio: float  # speed of the train's first part / speed of this one
    inertia: float
    is_linear: bool  # its speed is in m/s and its inertia in kg
    on_joint: bool = False  # its inertia is that of bodies in another FMU, and counts as 0 here

    @property
    def reflected_inertia(self) -> float:
        return self.inertia / self.ratio**2


def _stopped(topology: Topology, rows: list[TopologyRow]) -> set[int]:
    return topology.eliminate(rows, topology.frames).stopped_columns()


def _without_jamming(
    topology: Topology, kept: list[TopologyRow], rows: list[TopologyRow]
) -> list[TopologyRow]:
    """`kept`, and those of `rows` that can hold without stopping a part. Earlier rows win."""
    stopped = len(_stopped(topology, kept))

    def extended(kept: list[TopologyRow], rows: list[TopologyRow]) -> list[TopologyRow]:
        if len(_stopped(topology, kept + rows)) == stopped:
            return kept + rows
        if len(rows) == 1:
            return kept
        return extended(extended(kept, rows[: len(rows) // 2]), rows[len(rows) // 2 :])

    return extended(kept, rows) if rows else kept


class _Groups:
    """The sets of dofs that rows join, other than through a frame."""

    def __init__(self, topology: Topology, rows: Iterable[TopologyRow]) -> None:
        self._frames, self._parents = topology.frames, list(range(len(topology.dofs)))
        for row in rows:
            self.join(row)

    def of(self, dof: int) -> int:
        parents = self._parents
        while parents[dof] != dof:
            parents[dof] = parents[parents[dof]]
            dof = parents[dof]
        return dof

    def join(self, row: TopologyRow) -> bool:
        """Returns whether the row joined sets that were apart."""
        roots = {self.of(dof) for dof in row.terms.keys() - self._frames}
        for root in roots:
            self._parents[root] = min(roots)
        return len(roots) > 1


def _holders(topology: Topology) -> tuple[list[TopologyRow], list[TopologyRow]]:
    """The rows that ground a planetary member or a housing: brakes, and then what yields to them.

    Those are the freewheels, and a brake on the heaviest member, which is taken for the output.
    """
    model = topology.model
    drums = _Groups(topology, (row for row in topology.rigid if len(row.terms) == 2))
    members = {
        drums.of(topology.dof_of[part])
        for link in model.links
        if link.kind == "planetary" or "housing" in link.ends
        for part in link.ends.values()
    }
    inertias: dict[int, float] = defaultdict(float)
    for dof, inertia in enumerate(topology.dofs["inertia"].tolist()):
        inertias[drums.of(dof)] += inertia
    unbraked = {part.name for part in model.parts if not part.brake}
    held = [
        (inertias[drums.of(min(free))], row)
        for row in topology.rows
        if row.law in (HOLD, SPRING) and row.limit and row.owner not in unbraked
        if len(free := row.terms.keys() - topology.frames) == 1 and drums.of(min(free)) in members
    ]
    held.sort(key=lambda pair: pair[0])
    second_heaviest = sorted([0.0, 0.0, *(inertias[member] for member in members)])[-2]
    first: list[TopologyRow] = []
    later: list[TopologyRow] = []
    for inertia, row in held:
        (later if row.is_freewheel or inertia > second_heaviest else first).append(row)
    return first, later


def _still_turning(
    topology: Topology, kept: list[TopologyRow], rows: list[TopologyRow]
) -> list[TopologyRow]:
    """`kept`, and those of `rows` that stop neither a source nor a whole machine."""
    if not rows:
        return kept
    sources = {topology.dof_of[name] for name in topology.model.driving_parts()}
    groups, every_dof = _Groups(topology, kept), set(range(len(topology.dofs)))

    def turning(rows: list[TopologyRow]) -> tuple[set[int], set[int]]:
        moving = every_dof - topology.frames - _stopped(topology, rows)
        return moving & sources, set(map(groups.of, moving))

    before = turning(kept)
    for row in rows:
        if turning([*kept, row]) == before:
            kept = [*kept, row]
    return kept


def _yielding(topology: Topology) -> list[TopologyRow]:
    return [
        row
        for row in topology.rows
        if row.law in (HOLD, GRIP, SPRING, NONLINEAR) and not row.is_rigid and not row.is_mesh_loss
        if len(row.terms) > 1 and not row.terms.keys() & topology.frames
    ]


def _with_idle(
    topology: Topology, rows: list[TopologyRow], groups: _Groups, yielding: list[TopologyRow]
) -> list[TopologyRow]:
    # An open clutch is open. But one that alone parts two machines, such as a car's, sets no ratio,
    # and closing it shows what the engine will drive.
    clutches = {link.name for link in topology.model.links if link.kind == "clutch"}
    idle = [r for r in yielding if not r.limit and (r.owner not in clutches or groups.join(r))]
    return _without_jamming(topology, rows, idle)


def rows_around(topology: Topology, clutches: Collection[str]) -> list[TopologyRow]:
    """What holds apart from these clutches of one transmission, and from freewheels and brakes."""
    yielding = [row for row in _yielding(topology) if row.owner not in clutches]
    shifted = {
        name
        for name, offsets in topology.kernel.lowered.groups["links"].items()
        if isinstance(offsets.element, HandingClutch) and name not in clutches
    }
    firm = [r for r in yielding if r.limit and not r.is_freewheel and r.owner not in shifted]
    rows = _without_jamming(topology, topology.rigid, firm)
    rows = rows + [row for row in topology.rows if row.owner in shifted and row.holds_by_friction]
    groups = _Groups(topology, rows + [row for row in topology.rows if row.owner in clutches])
    return _with_idle(topology, rows, groups, yielding)


def _rows_that_hold(topology: Topology) -> list[TopologyRow]:
    yielding = _yielding(topology)
    clutches = {link.name for link in topology.model.links if link.kind == "clutch"}
    firm = [row for row in yielding if row.limit and not row.is_freewheel]
    rows = _without_jamming(
        topology, topology.rigid, sorted(firm, key=lambda row: row.law == NONLINEAR)
    )
    brakes, later = _holders(topology)
    if brakes or later:
        # A clutch may stop a part too, by tying it to a member that is grounded.
        taken = set(map(id, rows))
        left = [row for row in firm if row.owner in clutches and id(row) not in taken]
        rows = _still_turning(topology, rows, [*left, *brakes])
    rows = _without_jamming(topology, rows, [row for row in yielding if row.is_freewheel])
    rows = _still_turning(topology, rows, later)
    return _with_idle(topology, rows, _Groups(topology, rows), yielding)


def trains(topology: Topology) -> list[list[TrainMember]]:
    rows = _rows_that_hold(topology)
    motions = topology.eliminate(rows, topology.frames).motions()

    parts = topology.model.parts
    sources = topology.model.driving_parts()
    linear = {*topology.kernel.lowered.groups["bodies"], *(p.name for p in parts if p.mass)}
    on_joints = set(topology.model.joint_parts().values())
    first_speeds: dict[int, float] = {}
    found: dict[int, dict[str, TrainMember]] = defaultdict(dict)
    for name in sorted(topology.dof_of, key=lambda name: (name in linear, name not in sources)):
        dof = topology.dof_of[name]
        if len(motions[dof]) == 1 and dof not in topology.frames and dof not in topology.ports:
            [(train, speed)] = motions[dof].items()
            ratio = first_speeds.setdefault(train, speed) / speed
            on_joint = name in on_joints
            inertia = 0.0 if on_joint else float(topology.dofs[dof]["inertia"])
            offsets = topology.kernel.lowered.every_element[name]
            own_name = ".".join(offsets.path[: len(offsets.scope) + 1])
            # The discs of a bar are one member.
            if isinstance(offsets.element, Disc) and own_name in found[train]:
                inertia += found[train][own_name].inertia
            member = TrainMember(own_name, ratio, inertia, name in linear, on_joint)
            found[train][own_name if isinstance(offsets.element, Disc) else name] = member
    return [list(train.values()) for train in found.values() if len(train) > 1]
