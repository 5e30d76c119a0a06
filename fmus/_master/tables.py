"""Lowers members and wires to the tables of scene.h."""

import math
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftnet.adapters._common.c_model import Kind

from .task import Endpoint, Task

SCENE = Kind("scene", __package__)
# C source has no word for infinity.
UNLIMITED = sys.float_info.max


@dataclass(frozen=True)
class SceneTables:
    # An sn_scene_model, but for its members and names.
    numbers: dict[str, float]
    tables: dict[str, NDArray[Any]]
    slots: dict[Endpoint, int]
    # The input that each wire feeds.
    wires: list[Endpoint]


def _structs(c_type: str, rows: Sequence[tuple[int, ...]]) -> NDArray[Any]:
    return np.array(rows, np.dtype(SCENE.structs[c_type]))


def lower_scene(
    tasks: Sequence[Task],
    fields: Sequence[Endpoint],
    outputs: Sequence[Endpoint],
    watched: Iterable[Endpoint],
    peaks: Iterable[Endpoint],
    ordered: bool = True,
    longest_piece: float = UNLIMITED,
    shortest_step: float = UNLIMITED,
) -> SceneTables:
    """`fields` and `outputs` become the scene's own, numbered in this order.

    The `watched` outputs and the `peaks` are read at every step. Any other output that no wire
    needs is read only when it is asked for, unless its member may have stepped ahead by then.
    """
    number = {task.name: n for n, task in enumerate(tasks)}
    read: list[dict[str, None]] = [{} for _ in tasks]
    for fmu, name in peaks:
        read[number[fmu]][name] = None
    peak_counts = list(map(len, read))
    ahead = (output for output in outputs if tasks[number[output[0]]].own_step)
    for fmu, name in (*watched, *ahead, *(s for task in tasks for s in task.sources.values())):
        read[number[fmu]][name] = None
    # A local variable that feeds nothing may be infinite, so such ones come last.
    wired = {source for task in tasks for source in task.sources.values()}
    local_counts = []
    for task, names in zip(tasks, read, strict=True):
        own = task.member.outside.local_names if task.member.outside else ()
        last = [name for name in names if name in own and (task.name, name) not in wired]
        for name in last:
            names[name] = names.pop(name)
        local_counts.append(len(last))
    endpoints = [(t.name, name) for t, names in zip(tasks, read, strict=True) for name in names]
    slots = {endpoint: slot for slot, endpoint in enumerate(endpoints)}

    fed: list[Endpoint] = []
    limits: list[float] = []
    lines: list[float] = []
    shares, wires, first_slot = [], [], 0
    for n, task in enumerate(tasks):
        feedback = task.feedback if ordered else ()
        own_slots = first_slot, len(read[n]), peak_counts[n], local_counts[n]
        own_wires = len(fed), len(task.sources), len(feedback)
        shares.append((*own_slots, *own_wires, task.has_shafts, bool(task.member.outside)))
        first_slot += len(read[n])
        for place, name in enumerate((*task.sources, *feedback)):
            source, variable = task.sources[name], task.member.variables[name]
            # The ordered master passes on what the members before this one have just computed.
            is_newest = place >= len(task.sources) or number[source[0]] < n
            is_prompt = ordered or task.is_relay or tasks[number[source[0]]].is_relay
            position = slots[source] + (0 if is_prompt and is_newest else len(slots))
            is_checked = not task.member.checks_itself
            refuses_zero = is_checked and variable.zero_hint is not None
            wires.append((position, refuses_zero, name in task.conversions, name in task.authored))
            lines += task.conversions.get(name, (1.0, 0.0))
            limits += (variable.minimum, variable.maximum) if is_checked else (-math.inf, math.inf)
            fed.append((task.name, name))

    def index(endpoint: Endpoint) -> int:
        return tasks[number[endpoint[0]]].member.indices[endpoint[1]]

    def pins(endpoints: Sequence[Endpoint]) -> NDArray[Any]:
        return _structs(
            "sn_scene_pin", [(number[e[0]], index(e), slots.get(e, -1)) for e in endpoints]
        )

    numbers = {
        "member_count": len(tasks),
        "slot_count": len(slots),
        "wire_count": len(wires),
        "field_count": len(fields),
        "longest_piece": float(longest_piece),
        "shortest_step": min([shortest_step, *(t.own_step for t in tasks if t.own_step)]),
    }
    tables = {
        "shares": _structs("sn_scene_share", shares),
        "own_steps": np.array([task.own_step for task in tasks], float),
        "slot_outputs": np.array(list(map(index, slots)), np.int32),
        "wires": _structs("sn_scene_wire", wires),
        "wire_fields": np.array(list(map(index, fed)), np.int32),
        "wire_limits": np.array(limits, np.float64).clip(-UNLIMITED, UNLIMITED),
        "wire_lines": np.array(lines, np.float64),
        "fields": pins(fields),
        "outputs": pins(outputs),
    }
    return SceneTables(numbers, tables, slots, fed)


class LastTables:
    """`lower_scene` for the tasks of one scene. It keeps its last result, since runs repeat."""

    def __init__(self) -> None:
        self._last: tuple[object, SceneTables] | None = None

    def __call__(self, tasks: Sequence[Task], *choices: Any) -> SceneTables:
        key, last = ([task.own_step for task in tasks], choices), self._last
        if last is None or last[0] != key:
            self._last = last = key, lower_scene(tasks, *choices)
        return last[1]
