"""Initialises other people's FMUs, so that none is read before the inputs that it needs are set.

An FMU leaves initialisation before any that it feeds. Only the members of a loop are in it
together, and their values are passed round until they agree, or else solved for.
"""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from graphlib import TopologicalSorter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import warn

from .task import Endpoint, Task

_MOST_ROUNDS = 200
# Values agree within this share of the size that they have, or had at first.
_AGREEMENT = 1e-10
# A loop whose values have grown by this factor will not come back.
_RUNAWAY = 1e6


class Starting(Protocol):
    """A run in its set-up. Members go by their numbers, and variables by their names."""

    # By slot. NaN stands for an output that is not known yet.
    published: Array

    def start_ours(self) -> None:
        """Starts all of shaftnet's own members afresh, from what is known of the others."""

    def give(self, member: int, values: Mapping[str, float]) -> None: ...

    def show(self, member: int, outputs: Sequence[str]) -> None:
        """Reads outputs into `published`."""

    def begin(self, member: int) -> None:
        """Ends its initialisation, and reads all its outputs."""


def _groups(tasks: Sequence[Task]) -> Iterator[list[int]]:
    """Each loop of members, and each member that is in none, after all that feed it."""
    number = {task.name: n for n, task in enumerate(tasks)}
    feeders = [{number[fmu] for fmu, _ in task.sources.values()} for task in tasks]
    upstream = []
    for n in range(len(tasks)):
        found = new = {n}
        while new := {feeder for each in new for feeder in feeders[each]} - found:
            found = found | new
        upstream.append(found)
    loops = [tuple(sorted(m for m in ups if n in upstream[m])) for n, ups in enumerate(upstream)]
    graph = {loop: {loops[f] for n in loop for f in feeders[n]} - {loop} for loop in loops}
    return map(list, TopologicalSorter(graph).static_order())


class SetUp:
    def __init__(self, run: Starting, tasks: Sequence[Task], slots: Mapping[Endpoint, int]) -> None:
        self._run, self._tasks, self._slots = run, tasks, slots
        self._outside = {n: t.member.outside for n, t in enumerate(tasks) if t.member.outside}
        wired = {source for task in tasks for source in task.sources.values()}
        # The outputs of each outside FMU that feed something and have not been read yet.
        self._unread = {n: sorted(o for f, o in wired if f == tasks[n].name) for n in self._outside}
        self._known: set[Endpoint] = set()
        self._given: dict[int, dict[str, float]] = {n: {} for n in self._outside}
        self._begun: set[int] = set()
        self._ours_are_stale = True

    def run(self) -> None:
        for group in _groups(self._tasks):
            ours = [self._tasks[n] for n in group if n not in self._outside]
            outside = [n for n in group if n in self._outside]
            is_loop = len(group) > 1 or any(
                fmu == self._tasks[n].name for n in group for fmu, _ in self._sources(n)
            )
            # One that does not say what its outputs need may work them out only as it begins.
            outside.sort(key=lambda n: bool(self._outside[n].needs.shaping))
            if is_loop and outside:
                self._solve(outside, ours)
            self._trust(ours)
            for member in outside:
                self._begin(member)
        self._run.start_ours()
        self._warn_of_late_inputs()

    def _sources(self, member: int) -> Iterable[Endpoint]:
        return self._tasks[member].sources.values()

    def _trust(self, ours: Iterable[Task]) -> None:
        self._known.update((task.name, name) for task in ours for name in task.member.indices)

    def _offered(self, member: int) -> dict[str, float]:
        """What its connections would give it now."""
        task, offered = self._tasks[member], {}
        names = {self._tasks[n].name for n in self._outside}
        for name, source in task.sources.items():
            if source not in self._known:
                continue
            if self._ours_are_stale and source[0] not in names:
                self._run.start_ours()
                self._ours_are_stale = False
            if math.isfinite(value := self._run.published.item(self._slots[source])):
                offered[name] = task.converted(name, value)
        return offered

    def _feed(self, member: int) -> None:
        if member not in self._begun:
            self._given[member] |= (offered := self._offered(member))
            self._run.give(member, offered)

    def _show(self, member: int, outputs: Sequence[str]) -> None:
        if member not in self._begun:
            self._run.show(member, outputs)
            self._note(member, outputs)

    def _note(self, member: int, outputs: Sequence[str]) -> None:
        self._known.update((self._tasks[member].name, name) for name in outputs)
        self._unread[member] = [name for name in self._unread[member] if name not in outputs]
        self._ours_are_stale = True

    def _begin(self, member: int) -> None:
        if member not in self._begun:
            self._feed(member)
            self._begun.add(member)
            self._run.begin(member)
            self._note(member, self._unread[member])

    def _readable(self, member: int) -> list[str]:
        return [name for name in self._unread[member] if self._outside[member].shows_early(name)]

    def _ready(self, member: int) -> list[str]:
        """The unread outputs that wait for no connection."""
        contents, sources = self._outside[member], self._tasks[member].sources
        awaited = [name for name, source in sources.items() if source not in self._known]
        return [name for name in self._readable(member) if not contents.depends(name, awaited)]

    def _solve(self, members: Sequence[int], ours: Sequence[Task]) -> None:
        """Reads each output in a loop once, in the order of their needs, and then iterates."""
        order: list[tuple[int, list[str]]] = []
        is_torn = bool(ours)
        while waiting := [n for n in members if self._unread[n]]:
            ready = next(((n, names) for n in waiting if (names := self._ready(n))), None)
            fed = next((n for n in waiting if self._known.issuperset(self._sources(n))), None)
            if not ready and ours:
                self._trust(ours)
                ours = ()
                continue
            if not ready and fed is None:
                # Some inputs must do with their start values, best where no need is declared.
                ready = next(((n, names) for n in waiting if (names := self._readable(n))), None)
                is_torn = True
            if ready:
                self._feed(ready[0])
                self._show(*ready)
                order.append(ready)
            else:
                self._begin(waiting[0] if fed is None else fed)
        self._trust(ours)
        if is_torn and order:
            self._iterate(order)

    def _iterate(self, order: Sequence[tuple[int, list[str]]]) -> None:
        read = [(self._tasks[member].name, name) for member, names in order for name in names]
        slots, bus = [self._slots[output] for output in read], self._run.published

        def change_from(values: Array) -> Array:
            """What one round adds to them."""
            bus[slots], self._ours_are_stale = values, True
            for member, names in order:
                self._feed(member)
                self._show(member, names)
            change: Array = bus[slots] - values
            return change

        def moves(change: Array) -> NDArray[np.bool_]:
            size = np.maximum(np.abs(first), np.abs(bus[slots]))
            return ~(np.abs(change) <= _AGREEMENT * size)

        first = bus[slots]
        for number in range(_MOST_ROUNDS):
            if not (is_moving := moves(change := change_from(bus[slots]))).any():
                return
            if number == 0:
                # By now every input has been fed.
                first, first_change = bus[slots], np.abs(change).max()
            elif not np.abs(change).max() < _RUNAWAY * (np.abs(first).max() + first_change):
                break
        moving = [output for output, does in zip(read, is_moving, strict=True) if does]
        listed = ", ".join(map(".".join, moving))
        from scipy.optimize import root

        if moves(change_from(root(change_from, first, tol=_AGREEMENT / 100).x)).any():
            bus[slots], self._ours_are_stale = first, True
            warn(
                f"{listed}: these depend on each other at the start, in a loop that does not "
                "settle, so they start out of step; put a state or a delay in the loop"
            )
            for member, _ in order:
                self._begin(member)
                self._given.pop(member, None)
        elif not np.abs(change).max() < first_change and not any(map(self._lags, moving)):
            warn(
                f"{listed}: these follow each other in a loop with a gain of 1 or more. Their "
                "start is solved, but a step passes values round once, so any change in them "
                "will not die away; put a state in the loop"
            )

    def _lags(self, output: Endpoint) -> bool:
        outside = next(task.member.outside for task in self._tasks if task.name == output[0])
        return bool(outside and outside.lags(output[1]))

    def _warn_of_late_inputs(self) -> None:
        self._ours_are_stale = False
        for member, given in self._given.items():
            task, contents, late = self._tasks[member], self._outside[member], []
            for name, value in self._offered(member).items():
                held = given.get(name, task.parameters.get(name, contents.variables[name].start))
                is_same = math.isclose(float(held or 0), value, rel_tol=1e-6, abs_tol=1e-9)
                if not is_same and contents.places[name][:2] in contents.needs.shaping:
                    late.append(name)
            if late:
                warn(
                    f"{task.name}: had to be initialised before {', '.join(late)} was known, since "
                    "what feeds it is in a loop and shows its value only after initialisation; "
                    "declare that as an output, or check the first row"
                )
