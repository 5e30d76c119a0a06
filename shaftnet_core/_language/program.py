"""A model's expressions as a list of assignments, each of one formula to one memory.

The kernel makes them in order, each when its clock is due (expr_sample.c).
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from itertools import chain

from .._base.errors import ModelError
from .._base.struct import Struct
from .._declaration.formula import Formula, Term, as_formula, nodes
from .._native import abi
from .order import LoopError, in_loops, needs_first

STAGE_CLOCK, TICK_CLOCK = abi.CONSTANTS["SN_STAGE_CLOCK"], abi.CONSTANTS["SN_TICK_CLOCK"]
_MOST_LISTED = 12


class Level(IntEnum):
    """The most that a value depends on."""

    PARAMETERS = 0
    TIME = 1  # with no period and no state
    INPUTS = 2  # or a state of its own
    NETWORK = 3


class Phase(IntEnum):
    """Assignments are made phase by phase, and each after whatever it needs."""

    CHART_TIMES = 0
    CONDITIONS = 1
    TRANSITIONS = 2
    VALUES = 3
    UPDATES = 4  # of states that only the next evaluation reads


class Source(Struct):
    """What a user wrote."""

    name: str  # as a result or `set` spells it
    text: str

    def __str__(self) -> str:
        return f"{self.name} = {self.text!r}" if len(self.text) < 200 else self.name


@dataclass(eq=False, slots=True)
class Assignment:
    target: Formula
    formula: Formula
    source: Source
    clock: int
    phase: Phase = Phase.VALUES
    has_state: bool = False  # it may read its own last value
    role: str = "VALUE"  # an sn_expression_role without its prefix
    detail: int = 0  # which drive, delay or chart
    also_needs: tuple[Formula, ...] = ()
    # In a loop it takes this formula instead, which breaks the loop.
    in_a_loop: Formula | None = None
    level: Level = Level.PARAMETERS
    needs: list["Assignment"] = field(default_factory=list)


class Record:
    """One of the kernel's structs among the memories; its members are attributes."""

    def __init__(self, c_type: str, first: int) -> None:
        self._c_type, self.first = c_type, first

    def __getattr__(self, member: str) -> Formula:
        return Formula("MEMORY", index=self.first + abi.offset(self._c_type, member))


class Delay(Struct):
    state: Record
    seconds: Formula
    clock: int
    alarm: int


@dataclass(frozen=True, eq=False)
class Call:
    """One use of a function with a state, for analyses that need its meaning."""

    function: str
    arguments: dict[str, Formula]
    result: Formula
    source: Source
    clock: int


class Probe(Struct):
    memory: Formula
    output: int
    clock: int
    is_mean: bool


class Program:
    """Its fields are the `parameter_count` parameters and then the inputs."""

    def __init__(self, parameter_count: int) -> None:
        self.parameter_count = parameter_count
        self.memory_count = 0
        self.assignments: list[Assignment] = []
        self.delays: list[Delay] = []
        self.calls: list[Call] = []
        self.probes: dict[tuple[int, int], Probe] = {}
        self.alarms: list[str] = []
        self.sampler = self.record("sn_sampler")
        self.clocks = [self.record("sn_clock"), self.record("sn_clock")]
        self._clock_numbers: dict[Hashable, int] = {}

    def memory(self) -> Formula:
        """A new number in the state, which starts at 0."""
        self.memory_count += 1
        return Formula("MEMORY", index=self.memory_count - 1)

    def record(self, c_type: str) -> Record:
        record = Record(c_type, self.memory_count)
        self.memory_count += len(abi.MEMBERS[c_type])
        return record

    def clock(self, key: Hashable) -> tuple[int, bool]:
        """The number of the clock with this key, and whether it is new and still needs a period."""
        if is_new := key not in self._clock_numbers:
            self._clock_numbers[key] = len(self.clocks)
            self.clocks.append(self.record("sn_clock"))
        return self._clock_numbers[key], is_new

    def alarm(self, text: str) -> int:
        """The number of a new warning, which a run gives once."""
        self.alarms.append(text)
        return len(self.alarms) - 1

    def probe(self, output: int, clock: int, is_mean: bool) -> Formula:
        """One of the network's outputs, as this clock reads it."""
        if (output, clock) not in self.probes:
            self.probes[output, clock] = Probe(self.memory(), output, clock, is_mean)
        return self.probes[output, clock].memory

    def add(self, assignment: Assignment) -> Assignment:
        self.assignments.append(assignment)
        return assignment

    def sort(self) -> None:
        """Puts the assignments in order, with those of parameters alone first."""
        every = self.assignments
        makers = {a.target.index: n for n, a in enumerate(every) if a.phase == Phase.VALUES}

        def needs(number: int) -> list[int]:
            each = every[number]
            read = (leaf for leaf in _leaves(each) if leaf.operation == "MEMORY")
            found = dict.fromkeys(makers[leaf.index] for leaf in read if leaf.index in makers)
            return [n for n in found if n != number or not each.has_state]

        graph = [needs(number) for number in range(len(every))]
        for number in in_loops(graph) if self.delays else ():
            if (instead := every[number].in_a_loop) is not None:
                every[number].formula = instead
                graph[number] = needs(number)
        try:
            roots = sorted(range(len(every)), key=lambda number: every[number].phase)
            order = list(chain.from_iterable(needs_first(graph, roots)))
        except LoopError as loop:
            raise _loop_error([every[number].source for number in loop.members]) from None
        levels = {probe.memory.index: Level.NETWORK for probe in self.probes.values()}
        levels[self.clocks[TICK_CLOCK].now.index] = Level.TIME
        for number in order:
            each = every[number]
            each.needs = [every[needed] for needed in graph[number]]
            has_memory = each.has_state or each.phase != Phase.VALUES
            each.level = max(
                (self._level(leaf, levels) for leaf in _leaves(each)), default=Level.PARAMETERS
            )
            if has_memory or (each.level == Level.TIME and each.clock != TICK_CLOCK):
                each.level = max(each.level, Level.INPUTS)
            if each.phase == Phase.VALUES:
                levels[each.target.index] = each.level
        self.assignments = sorted(
            (every[n] for n in order), key=lambda a: a.level > Level.PARAMETERS
        )

    def _level(self, leaf: Formula, levels: dict[int, Level]) -> Level:
        if leaf.operation == "MEMORY":
            return levels.get(leaf.index, Level.INPUTS)
        is_parameter = leaf.operation == "FIELD" and leaf.index < self.parameter_count
        return Level.PARAMETERS if is_parameter else Level.INPUTS

    def needed_by(self, wanted: list[Assignment]) -> list[Assignment]:
        """These assignments and all that they need, in order. Call `sort` first."""
        found = set(wanted)
        for each in reversed(self.assignments):
            if each in found:
                found.update(each.needs)
        return [each for each in self.assignments if each in found]

    def at_stages(self, wanted: list[Assignment]) -> list[Assignment]:
        """Copies of these functions of time, for the stages of `precise`. They have memories of
        their own, so that the signals keep their sampled values."""
        moved = {self.clocks[TICK_CLOCK].now.index: self.clocks[STAGE_CLOCK].now}
        copies, drives = [], set(wanted)
        for each in self.needed_by(wanted):
            if each.level == Level.TIME:
                target = moved[each.target.index] = self.memory()
                formula, role = (
                    _moved(each.formula, moved),
                    each.role if each in drives else "PIECE",
                )
                copies.append(
                    replace(each, target=target, formula=formula, clock=STAGE_CLOCK, role=role)
                )
        return copies


class Writer(Struct):
    """Adds the assignments of one source, on one clock."""

    program: Program
    source: Source
    clock_number: int

    @property
    def clock(self) -> Record:
        return self.program.clocks[self.clock_number]

    def memory(self) -> Formula:
        return self.program.memory()

    def assign(self, target: Formula, value: Term, phase: Phase = Phase.VALUES) -> Assignment:
        made = Assignment(target, as_formula(value), self.source, self.clock_number, phase)
        return self.program.add(made)

    def kept(self, value: Formula) -> Formula:
        """The same value, worked out once for all the formulas that use it."""
        return self.assign(self.memory(), value).target if value.operands else value

    def advance(self, state: Formula, value: Term) -> Formula:
        """Gives a state its value for this evaluation. Within `value` it has its last one."""
        self.assign(state, value).has_state = True
        return state

    def afterwards(self, state: Formula, value: Term) -> Assignment:
        """Gives a state its value for the next evaluation. So `value` closes no loop."""
        return self.assign(state, value, Phase.UPDATES)


def fields_read(assignment: Assignment) -> Iterator[int]:
    """The parameters and inputs that it reads directly."""
    return (leaf.index for leaf in _leaves(assignment) if leaf.operation == "FIELD")


def _leaves(assignment: Assignment) -> Iterator[Formula]:
    every = chain(nodes(assignment.formula), assignment.also_needs)
    return (node for node in every if not node.operands and node.operation != "CONSTANT")


def _moved(formula: Formula, memories: dict[int, Formula]) -> Formula:
    copies: dict[int, Formula] = {}
    for node in nodes(formula):
        if node.operation == "MEMORY":
            copies[id(node)] = memories.get(node.index, node)
        else:
            copies[id(node)] = replace(node, operands=tuple(copies[id(o)] for o in node.operands))
    return copies[id(formula)]


def _loop_error(members: list[Source]) -> ModelError:
    names = [source.name for source in dict.fromkeys(members)]
    listed = names if len(names) <= _MOST_LISTED else [*names[:_MOST_LISTED], "…"]
    return ModelError(
        f"{' → '.join([*listed, names[0]])}: a loop, in which each needs the next; break it with "
        "previous(), integral() or delay()"
    )
