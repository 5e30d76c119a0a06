"""What `shaftnet check` reports: degrees of freedom, ratios, reflected inertias and warnings."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .._base.errors import SimulationError, first_few
from .._compiler.tables import averaging_fields, lower
from .._coupling.flange_stability import FlangeAdvice, advise
from .._elements.outputs import PROBLEMS
from .._elements.vehicle import Wheel
from .._model.model import Model
from .._runtime.kernel import Kernel
from .._runtime.overdamping import overdamping_warnings
from .._runtime.past_curve import past_curve_warnings
from .._runtime.snapshot import snapshot
from .._runtime.variables import camel
from .gear_ratios import GearTable, gear_tables
from .topology import Topology, TopologyRow, TrainMember, trains

_MOST_NAMED = 8
_FIRST_INSTANT = 1e-9
_SHAPES_A_TRAIN = ("ratio", "radius", "gear", "inertia", "mass")


@dataclass(frozen=True)
class Summary:
    degrees_of_freedom: int
    trains: list[list[TrainMember]]
    flanges: list[FlangeAdvice]
    warnings: list[str]
    # Worth knowing, but no sign of a mistake.
    remarks: list[str]
    # The ratios and inertias that depend on the run. The rest has their values at its start.
    varying: list[str]
    transmissions: list[GearTable]


def _listed(names: Iterable[str]) -> str:
    return first_few(list(dict.fromkeys(names)), _MOST_NAMED)


def _least_inertias(topology: Topology, parts: Sequence[str]) -> list[float]:
    """The least inertia that a torque on each of these parts can meet.

    Only the rigid rows hold, and the other parts in the list are pushed in whichever way speeds
    this one up most, as the two sides of a differential can be.
    """
    from scipy.sparse import diags, dok_array
    from scipy.sparse.linalg import splu

    count = len(topology.dofs)
    motions = dok_array((count, count))
    for dof, motion in enumerate(topology.eliminate(topology.rigid, topology.driven).motions()):
        if dof not in topology.driven and dof not in topology.ports:
            for free, speed in motion.items():
                motions[dof, free] = speed
    # mobility = N (N' M N)^-1 N'
    basis = motions.tocsr()
    reduced = basis.T @ diags(topology.dofs["inertia"]) @ basis
    unused = diags((reduced.diagonal() == 0).astype(float))
    arms = basis[[topology.dof_of[part] for part in parts]].toarray()
    mobility = arms @ splu((reduced + unused).tocsc()).solve(arms.T)
    own = np.sqrt(mobility.diagonal())
    # Gershgorin's bound, on the matrix scaled to a unit diagonal.
    most = own * (np.abs(mobility) @ np.divide(1, own, out=0 * own, where=own > 0))
    return [1 / each if each else math.inf for each in most.tolist()]


def _flange_advice(topology: Topology) -> list[FlangeAdvice]:
    flanges = {part.name: part.flange for part in topology.model.parts if part.flange}
    inertias = _least_inertias(topology, list(flanges)) if flanges else []
    return [advise(*item, inertia) for item, inertia in zip(flanges.items(), inertias, strict=True)]


def _flange_warnings(advice: Iterable[FlangeAdvice]) -> Iterator[str]:
    for each in advice:
        if each.stated_input != each.suitable_input:
            yield (
                f"flange {each.part!r}: the host has an inertia there, so it gives speed and takes "
                'torque; use input = "speed", or move that inertia into the part'
            )
        elif each.largest_steps.get(f"{each.stated_input} in") == 0:
            is_speed = each.stated_input == "speed"
            hint = "state the host's true `inertia`" if is_speed else "damp it, or add inertia"
            yield f"flange {each.part!r}: with this load even the shortest step is unstable; {hint}"


def _loop_rows(rows: Sequence[TopologyRow]) -> list[TopologyRow]:
    """The rows that lie on closed loops, found by pruning dead ends until none is left."""
    rows_at: dict[int, set[int]] = defaultdict(set)
    for number, row in enumerate(rows):
        for dof in row.terms:
            rows_at[dof].add(number)
    to_visit = list(rows_at)
    for dof in to_visit:
        if len(rows_at[dof]) == 1:
            [number] = rows_at[dof]
            for end in rows[number].terms:
                rows_at[end].discard(number)
                to_visit.append(end)
    return [rows[number] for number in sorted(set().union(*rows_at.values()))]


def _conflict_warnings(topology: Topology, jammed: set[int], varying: list[str]) -> Iterator[str]:
    if jammed:
        loop = _loop_rows([row for row in topology.rigid if row.terms.keys() & jammed])
        parts = (name for name, dof in topology.dof_of.items() if dof in jammed)
        owners = {row.owner for row in loop}
        changing = _listed(name for name in varying if name.rpartition(".")[0] in owners)
        yield (f"with {changing} as at the start of the run, " if changing else "") + (
            f"the ratios round the loop of {_listed(row.owner for row in loop)} disagree, so "
            f"{_listed(parts)} cannot turn; if they are meant to agree, give them to 12 digits"
        )

    def slipping(speeds: Mapping[int, float]) -> Iterator[str]:
        for row in (row for row in topology.rows if row.is_rigid or row.is_freewheel):
            terms = [value * speeds[j] for j, value in row.terms.items()]
            slip = sum(terms) if row.is_freewheel else abs(sum(terms))
            if slip > 1e-9 * sum(map(abs, terms)):
                yield row.owner

    at_start = _listed(slipping(dict(enumerate(topology.dofs["speed"]))))
    topology.kernel.request(topology.kernel.lowered.whole.field("method"), 0)
    topology.kernel.step(min(1 / 60, topology.model.settings.max_step))
    after_a_tick = _listed(slipping(dict(enumerate(topology.kernel.sections()["dofs"]["speed"]))))
    if after_a_tick and not snapshot(topology.kernel).settled:
        yield (
            f"{after_a_tick} cannot hold between parts whose drivenSpeed disagrees, so the network "
            "will not settle; change a speed or a ratio, or put a clutch between them"
        )
    elif at_start:
        yield (
            f"the initial speeds conflict across {at_start}, and will meet in the first tick as an "
            "impact; state initialSpeed on one of those parts only"
        )


def _indeterminate_warnings(topology: Topology) -> Iterator[str]:
    # Friction can hold against a fixed part, but must slide against one that is driven at a speed.
    holding = [r for r in topology.rows if r.holds_by_friction and r.terms.keys() - topology.driven]
    names = [
        rows[number].torque_name
        for rows, fixed in ((topology.rigid, topology.driven), (holding, topology.frames))
        for number in sorted(topology.eliminate(rows, fixed).indeterminate_rows())
    ]
    if names:
        yield (
            f"while they all hold, {_listed(names)} are statically indeterminate: their split is a "
            "convention (least sum of torque² / limit); add a spring where the real split matters"
        )


def _jolt_remarks(topology: Topology) -> Iterator[str]:
    """Springs that start moving at one end, while the other is at rest only by default."""
    if topology.model.settings.start != "relaxed":
        return
    springs = {link.name for link in topology.model.links if getattr(link, "stiffness", 0)}
    speeds = topology.dofs["speed"]
    stated = set(np.flatnonzero(topology.dofs["stated"] > 0).tolist())
    given = stated | topology.eliminate(topology.rigid, stated).stopped_columns()
    names = [
        row.owner
        for row in topology.rows
        if row.owner in springs and any(speeds[j] for j in row.terms)
        if any(not speeds[j] for j in row.terms.keys() - given)
    ]
    if names:
        yield (
            f"the run starts with a jolt in {_listed(names)}, since an initial speed does not pass "
            'a spring; to start both sides together, put start = "equilibrium" at the file\'s top'
        )


def loose_part_warnings(model: Model) -> Iterator[str]:
    problems = model.part_problems()
    for part in model.parts:
        if part.name in problems:
            reason = PROBLEMS[problems[part.name]]
            named = f"wheel = {part.wheel!r}" if part.wheel else f"joint = {part.joint!r}"
            cause = f"{named}: {reason}, so it turns on its own"
            yield f"{part.label(part.name)}: {cause}; name another"


def _field_warnings(model: Model) -> Iterator[str]:
    yield from loose_part_warnings(model)
    for part in model.parts:
        label = part.label(part.name)
        if part.throttle and not part.curve and not part.map:
            yield f"{label}: its throttle does nothing without a curve; add one, or use `torque`"
        drives = ("torque", "force", "curve", "map", "initial_speed")
        overridden = [name for name in drives if getattr(part, name)]
        if part.driven_speed is not None and overridden:
            yield f"{label}: drivenSpeed overrides its {_listed(map(camel, overridden))}; keep one"


def _wheel_warnings(model: Model, varying: Iterable[str]) -> Iterator[str]:
    with_inertia = {wheel.name for wheel in model.wheels if wheel.inertia}
    problems = model.part_problems()
    for part in model.parts:
        if part.inertia and part.wheel in with_inertia and part.name not in problems:
            cause = f"the inertia of {part.wheel!r} overrides its own"
            yield f"{part.label(part.name)}: {cause}; keep one"
    shares = [wheel.load_share for wheel in model.wheels if isinstance(wheel, Wheel)]
    total = sum(filter(None, shares))
    if any(name.endswith(".loadShare") for name in varying):
        return
    if shares and (total > 1 + 1e-9 or (total < 1 - 1e-9 and None not in shares)):
        yield (
            f"the wheels carry {total:g} times the weight; make loadShare add up to 1, unless "
            "wheels that are left out carry the rest"
        )


def step_warnings(model: Model, step: float) -> list[str]:
    """What a run in steps of this length will warn of from its start."""
    kernel = Kernel(lower(model))
    kernel.start()
    with contextlib.suppress(SimulationError):
        kernel.step(_FIRST_INSTANT)
    if model.settings.method != "tick":
        return past_curve_warnings(kernel)
    ticks = math.ceil(step / model.settings.max_step * (1 - 1e-9))
    found = [*past_curve_warnings(kernel), *overdamping_warnings(kernel, step / ticks)]
    if averaging_fields(kernel.lowered):
        # Whether a tick can follow what varies with an angle shows once one is taken.
        with contextlib.suppress(SimulationError):
            kernel.step(step / ticks)
        found += kernel.alarms()
    return found


def summarise(model: Model) -> Summary:
    topology = Topology(model)
    movable = len(topology.dofs) - len(topology.driven) - len(topology.ports)
    jammed = topology.eliminate(topology.rigid).stopped_columns()
    advice, boxes = _flange_advice(topology), gear_tables(model)
    every_varying = topology.kernel.lowered.expressions.varying
    varying = [name for name in every_varying if name.lower().endswith(_SHAPES_A_TRAIN)]
    return Summary(
        movable - topology.eliminate(topology.rigid, topology.driven).rank,
        trains(topology),
        advice,
        [
            *_field_warnings(model),
            *_wheel_warnings(model, every_varying),
            *_flange_warnings(advice),
            *(warning for box in boxes for warning in box.warnings()),
            *_conflict_warnings(topology, jammed, varying),
        ],
        [*_indeterminate_warnings(topology), *_jolt_remarks(topology)],
        varying,
        boxes,
    )
