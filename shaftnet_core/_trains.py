"""What moves as one when clutches hold, springs are rigid and differentials run straight."""

from collections import defaultdict
from dataclasses import dataclass

from ._machine import FLOW, GRIP, HOLD, SPRING, Machine, Row


@dataclass(frozen=True)
class Turning:
    name: str
    ratio: float  # the train's first part's speed over this one's
    inertia: float
    is_linear: bool  # its speed is in m/s and its inertia in kg
    on_joint: bool = False  # its inertia is that of bodies in another FMU, and counts as 0 here

    @property
    def reflected_inertia(self) -> float:
        return self.inertia / self.ratio**2


def _stopped(machine: Machine, rows: list[Row]) -> set[int]:
    return machine.eliminate(rows, machine.frames).stopped_columns()


def _without_jamming(machine: Machine, kept: list[Row], rows: list[Row]) -> list[Row]:
    """`kept`, and as many of `rows`, first ones first, as stop nothing more from turning."""
    stopped = len(_stopped(machine, kept))

    def extended(kept: list[Row], rows: list[Row]) -> list[Row]:
        if len(_stopped(machine, kept + rows)) == stopped:
            return kept + rows
        if len(rows) == 1:
            return kept
        return extended(extended(kept, rows[: len(rows) // 2]), rows[len(rows) // 2 :])

    return extended(kept, rows) if rows else kept


def _with_reactions(machine: Machine, kept: list[Row]) -> list[Row]:
    """`kept`, and what ties a planetary member or a housing to the frame while its gears turn."""
    model = machine.model
    gears = [
        {machine.dof_of[part] for part in link.ends.values()} - machine.frames
        for link in model.links
        if link.kind == "planetary" or "housing" in link.ends
    ]
    members = set[int]().union(*gears)
    unbraked = {part.name for part in model.parts if not part.brake}
    holders = [
        row
        for row in machine.rows
        if row.law in (HOLD, SPRING) and row.limit and row.owner not in unbraked
        if len(free := row.terms.keys() - machine.frames) == 1 and free <= members
    ]

    def standing(rows: list[Row]) -> int:
        stopped = _stopped(machine, rows)
        return sum(ends <= stopped for ends in gears)

    for row in sorted(holders, key=lambda row: row.is_freewheel):
        if standing([*kept, row]) == standing(kept):
            kept = [*kept, row]
    return kept


def trains(machine: Machine) -> list[list[Turning]]:
    yielding = [
        row
        for row in machine.rows
        if row.law in (HOLD, GRIP, SPRING, FLOW) and not row.is_rigid and not row.is_mesh_loss
        if len(row.terms) > 1 and not row.terms.keys() & machine.frames
    ]
    yielding.sort(key=lambda row: row.is_freewheel or row.law == FLOW)
    rows = _without_jamming(machine, machine.rigid, [row for row in yielding if row.limit])
    rows = _with_reactions(machine, rows)
    rows = _without_jamming(machine, rows, [row for row in yielding if not row.limit])
    motions = machine.eliminate(rows, machine.frames).motions()

    parts = machine.model.parts
    sources = {part.name for part in parts if part.is_source}
    linear = {*machine.kernel.lowered.groups["bodies"], *(p.name for p in parts if p.mass)}
    on_joints = set(machine.model.ports.joint_parts(parts).values())
    first_speeds: dict[int, float] = {}
    found: dict[int, list[Turning]] = defaultdict(list)
    for name in sorted(machine.dof_of, key=lambda name: (name in linear, name not in sources)):
        dof = machine.dof_of[name]
        if len(motions[dof]) == 1 and dof not in machine.frames and dof not in machine.ports:
            [(train, speed)] = motions[dof].items()
            ratio = first_speeds.setdefault(train, speed) / speed
            on_joint = name in on_joints
            inertia = 0.0 if on_joint else float(machine.dofs[dof]["inertia"])
            own_name = name.partition(".")[0]
            found[train].append(Turning(own_name, ratio, inertia, name in linear, on_joint))
    return [train for train in found.values() if len(train) > 1]
