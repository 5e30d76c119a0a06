"""One run of the master in this process: its memory, its guests, and the reasons for its faults."""

import contextlib
import ctypes
import struct
import weakref
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from ctypes import c_double, c_int32, c_size_t, c_void_p
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shaftnet.adapters._common.c_component import Steppable, library
from shaftnet.adapters._common.c_model import CModel, Kind
from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import within
from shaftnet.core._compiler.tables import Lowered
from shaftnet.core._native.build import kernel_sources

from .. import _builder
from .._importer.fmu_guest import FmuGuest, RunEnded
from .members import Guest
from .set_up import SetUp
from .tables import SCENE, UNLIMITED, SceneTables, lower_scene
from .task import Endpoint, Task, Track

_ANSWER = ctypes.CFUNCTYPE(c_int32, c_int32)
# These are as in scene.h and harness.h.
_OUTPUT_NOT_FINITE, _INPUT_REFUSED, _TOO_MANY_PIECES = 2, 3, 4
_QUESTIONS, _INSTANT = 5, -1
# The fewest and the most steps that are worth sending to an FMU's process together.
_FEWEST_AHEAD, _MOST_AHEAD = 8, 4096
_LENGTH = struct.Struct("<Q")


class _NetworkKind(Kind):
    @property
    def sources(self) -> list[Any]:
        return [self.source, *kernel_sources()]


_NETWORK, _HARNESS = _NetworkKind("network", _builder.__name__), Kind("harness", __package__)


@cache
def _library() -> ctypes.CDLL:
    calls = library(_HARNESS)
    signatures: dict[str, tuple[Any, ...]] = {
        "sn_guest_member": (None, c_void_p, c_void_p),
        "sn_harness_size": (c_size_t, c_void_p),
        "sn_harness_open": (None, c_void_p, c_void_p, c_void_p),
        "sn_harness_prepare": (None, c_void_p, c_double),
        "sn_harness_start_ours": (c_int32, c_void_p),
        "sn_harness_begin": (c_int32, c_void_p, c_int32),
        "sn_harness_end_set_up": (c_int32, c_void_p),
        "sn_harness_record": (None, c_void_p, c_void_p),
        "sn_harness_run": (c_int32, c_void_p, c_double, c_size_t, c_void_p),
    }
    for name, (result, *arguments) in signatures.items():
        getattr(calls, name).restype, getattr(calls, name).argtypes = result, arguments
    return calls


class Failure(SimulationError):
    """A member failed in the step that began at `time` (s)."""

    def __init__(self, member: str, time: float, reason: str) -> None:
        super().__init__(f"{member} failed at t = {time:.9g} s: {reason}")
        self.facts = member, time, reason


class Ended(Failure):
    """A member was asked for a step after it had ended the run."""


@dataclass(frozen=True)
class Watch:
    """`callback` runs whenever members have published, if one of the `counters` has changed."""

    callback: Callable[["Harness"], None]
    # What the callback reads, and what it sets.
    outputs: Sequence[Endpoint]
    fields: Sequence[Endpoint] = ()
    # With None, it runs every time.
    counters: Sequence[Endpoint] | None = None


def _answers(
    handlers: Sequence[Callable[[], object]], raised: list[tuple[int, BaseException]]
) -> Generator[bool, int, None]:
    # A generator, so that Ctrl-C lands inside the `try`: ctypes discards what a callback raises.
    question = _INSTANT
    while True:
        try:
            while True:
                question = yield bool(raised)
                if not raised:
                    handlers[question]()
        except GeneratorExit:
            return
        except BaseException as error:
            raised.append((question, error))


def _callback(handlers: Sequence[Any], raised: list[tuple[int, BaseException]]) -> c_void_p:
    """An sn_answer, which cannot be called from within itself."""
    answers = _answers(handlers, raised)
    next(answers)
    return ctypes.cast(_ANSWER(answers.send), c_void_p)


@lru_cache(maxsize=1024)
def _numbers(packed: bytes) -> tuple[int, ...]:
    return tuple(memoryview(packed).cast("i"))


def _handlers(guest: Guest, shared: Any, indices: NDArray[np.int32], values: Array) -> list[Any]:
    """What answers each sn_question, whose arguments are in the sn_guest `shared`."""

    def exchange(call: Callable[[Sequence[int], Array], None]) -> None:
        call(_numbers(indices[: shared.count].tobytes()), values)

    moves = partial(exchange, guest.set), partial(exchange, guest.get)
    return [*moves, guest.start, guest.begin, lambda: guest.step(values.item(0))]


def _close_all(guests: Iterable[Guest]) -> None:
    with contextlib.ExitStack() as stack:
        for guest in guests:
            stack.callback(guest.close)


def _view(address: int, count: int) -> Array:
    return np.frombuffer(memoryview((c_double * count).from_address(address)))


class Harness:
    """Call `start`, then `advance` as often as needed. Both raise a Failure if a member fails.

    `outputs` are those that `record` and `advance` write as a row. They are read at every step
    unless `is_lazy`. With `tracks`, one for each task, the run has a known end.
    """

    def __init__(
        self,
        tasks: Sequence[Task],
        outputs: Sequence[Endpoint],
        *,
        fields: Sequence[Endpoint] = (),
        peaks: Sequence[Endpoint] = (),
        tracks: Sequence[Track] = (),
        watch: Watch | None = None,
        ordered: bool = True,
        longest_piece: float = UNLIMITED,
        start_time: float = 0.0,
        is_lazy: bool = False,
        lower: Callable[..., SceneTables] = lower_scene,
    ) -> None:
        self._c, self._tasks, self._start_time = _library(), tasks, start_time
        self._scene = Steppable.in_dll(self._c, "sn_scene")
        # A loaded FMU sets its own strings.
        self._starts = {
            (task.name, name): (value, task.member.variables[name].role)
            for task in tasks
            for name, value in task.parameters.items()
            if not isinstance(value, str)
        }
        fields = list(dict.fromkeys((*fields, *self._starts, *(watch.fields if watch else ()))))
        self._fields = {endpoint: number for number, endpoint in enumerate(fields)}
        watched = [*(() if is_lazy else outputs), *(watch.outputs if watch else ())]
        watched += [(t.name, n) for t, k in zip(tasks, tracks, strict=False) for n in k.traced]
        shortest = min((abs(track.grid.last_step) for track in tracks), default=0.0) or UNLIMITED
        self._tables = lower(
            tasks, fields, outputs, watched, peaks, ordered, longest_piece, shortest
        )
        # All that C points into.
        self._kept: list[object] = []
        self._raised: list[tuple[int, BaseException]] = []
        handlers: list[Any] = [None] * (_QUESTIONS * len(tasks))
        # Weakly, so that a run which is dropped frees its FMUs at once.
        handlers.append(watch and partial(watch.callback, weakref.proxy(self)))
        self._answer = _callback(handlers, self._raised)
        self._guests: dict[int, Guest] = {}
        self.close = weakref.finalize(self, _close_all, self._guests.values())
        members = self._members(tracks, handlers)
        self._model = self._struct(
            SCENE, "sn_scene_model", **self._tables.numbers, **self._tables.tables, members=members
        )
        self.tracks = (_HARNESS.structs["sn_track"] * len(tasks))()
        counters = self.slots(watch.counters or () if watch else ())
        self._own = self._struct(
            _HARNESS,
            "sn_harness",
            # A callback of its own, since a watch may set the inputs of a guest.
            answer=_callback(handlers, self._raised),
            tracks=ctypes.addressof(self.tracks),
            asks_always=bool(watch and watch.counters is None),
            counter_count=len(counters),
            counters=counters,
            counts=np.zeros(len(counters)),
            recorded_count=len(outputs),
            recorded=np.arange(len(outputs), dtype=np.int32),
        )
        self._address, model = ctypes.addressof(self._own), ctypes.addressof(self._model)
        self._memory = np.empty(self._c.sn_harness_size(model) // 8 + 1)
        self._c.sn_harness_open(self._address, model, self._memory.ctypes.data)
        self.published = _view(self._own.published, len(self._tables.slots))
        self._clocks = _view(self._own.clocks, 2 * len(tasks))
        is_alone = len(tasks) == 1 and not (watch or tasks[0].sources or tasks[0].own_step)
        # Of an outside FMU whose inputs are all known beforehand.
        self._lone_track = tracks[0] if is_alone and tracks and tasks[0].member.outside else None
        self._time = c_double.from_address(self._own.time)

    def _struct(self, kind: Kind, c_type: str, /, **members: Any) -> Any:
        plain = {k: m.ctypes.data if isinstance(m, np.ndarray) else m for k, m in members.items()}
        made = kind.structs[c_type](**plain)
        self._kept += members, made
        return made

    def _members(self, tracks: Sequence[Track], handlers: list[Any]) -> int:
        """The address of the scene's sn_scene_members."""
        members = (SCENE.structs["sn_scene_member"] * len(self._tasks))()
        self._kept.append(members)
        for number, (task, member) in enumerate(zip(self._tasks, members, strict=True)):
            model = task.member.model
            if isinstance(model, CModel | Lowered):
                kind = model.kind if isinstance(model, CModel) else _NETWORK
                member.kind = ctypes.addressof(Steppable.in_dll(library(kind), f"sn_{kind.name}"))
                member.model = ctypes.addressof(task.member.struct)
                continue
            times = tracks[number].grid.times if tracks else None
            self._guests[number] = guest = model(
                task.parameters, task.name, self._start_time, times
            )
            room = len(task.member.variables) + 1
            indices, values = np.zeros(room, np.int32), np.zeros(room)
            shared = self._struct(
                _HARNESS,
                "sn_guest",
                answer=self._answer,
                member=number,
                indices=indices,
                values=values,
            )
            first = _QUESTIONS * number
            handlers[first : first + _QUESTIONS] = _handlers(guest, shared, indices, values)
            self._c.sn_guest_member(ctypes.addressof(member), ctypes.addressof(shared))
        return ctypes.addressof(members)

    @property
    def time(self) -> float:
        return self._time.value

    @property
    def rows_done(self) -> int:
        return int(self._own.rows_done)

    def slots(self, outputs: Iterable[Endpoint]) -> NDArray[np.int32]:
        """Their places in `published`."""
        return np.array([self._tables.slots[output] for output in outputs], np.int32)

    @property
    def ending(self) -> tuple[str, float] | None:
        """The member that first ended the run, and the time (s)."""
        ends = [(g.end_time, n) for n, g in self._guests.items() if g.end_time is not None]
        return (self._tasks[min(ends)[1]].name, min(ends)[0]) if ends else None

    def new_warnings(self) -> list[str]:
        """What its guests have logged since the last call, each after its name."""
        logged = ((self._tasks[n].name, guest.new_warnings()) for n, guest in self._guests.items())
        return [line for name, lines in logged for line in within(name, lines)]

    def start(self) -> None:
        for field, (value, role) in self._starts.items():
            if role == "input":
                self.set(field, value)
            else:
                self._scene.author(self._own.run, self._fields[field], value)
        if not any(task.member.outside for task in self._tasks):
            self._check(self._scene.start(self._own.run, self._start_time))
            return
        self._c.sn_harness_prepare(self._address, self._start_time)
        SetUp(self, self._tasks, self._tables.slots).run()
        self._check(self._c.sn_harness_end_set_up(self._address))

    def start_ours(self) -> None:
        self._check(self._c.sn_harness_start_ours(self._address))

    def give(self, member: int, values: Mapping[str, float]) -> None:
        indices = self._tasks[member].member.indices
        with self._blaming(member):
            self._guests[member].set(
                [*map(indices.__getitem__, values)], np.array([*values.values()])
            )
            self._guests[member].start()

    def show(self, member: int, outputs: Sequence[str]) -> None:
        task, values = self._tasks[member], np.empty(len(outputs))
        with self._blaming(member):
            self._guests[member].get(tuple(map(task.member.indices.__getitem__, outputs)), values)
        self.published[self.slots((task.name, name) for name in outputs)] = values

    def begin(self, member: int) -> None:
        self._check(self._c.sn_harness_begin(self._address, member))

    def set(self, field: Endpoint, value: float) -> None:
        """The value must be one that the field takes."""
        number = c_int32(self._fields[field])
        self._scene.set(self._own.run, 1, ctypes.byref(number), ctypes.byref(c_double(value)))

    def field(self, field: Endpoint) -> float:
        value: float = self._scene.field(self._own.run, self._fields[field])
        self._check(0)
        return value

    def output(self, number: int) -> float:
        value = c_double()
        self._scene.get(self._own.run, 1, ctypes.byref(c_int32(number)), ctypes.byref(value))
        self._check(0)
        return value.value

    def record(self, row: Array) -> None:
        self._c.sn_harness_record(self._address, row.ctypes.data)

    def advance(self, step: float, rows: Array) -> None:
        """Takes a step for each of the rows, and fills it."""
        track, guest = self._lone_track, self._guests.get(0)
        while track and isinstance(guest, FmuGuest) and len(rows) >= _FEWEST_AHEAD:
            batch, rows = rows[:_MOST_AHEAD], rows[_MOST_AHEAD:]
            self._run(step, batch[:1])
            first, indices = self.rows_done - 1, self._tasks[0].member.indices
            given = track.given(first, first + len(batch) - 2)
            guest.step_ahead([indices[name] for name in track.driven], given)
            self._run(step, batch[1:])
        self._run(step, rows)

    def _run(self, step: float, rows: Array) -> None:
        self._check(self._c.sn_harness_run(self._address, step, len(rows), rows.ctypes.data))

    def step(self, step: float) -> None:
        """Takes one step, and records nothing."""
        self._check(self._scene.step(self._own.run, step))

    def terminate(self) -> None:
        for number, guest in self._guests.items():
            with self._blaming(number):
                guest.terminate()

    def save(self) -> bytes:
        state = np.empty(self._scene.state_length(ctypes.addressof(self._model)))
        self._scene.save(self._own.run, state.ctypes.data)
        pieces = [state.tobytes()]
        for number, guest in self._guests.items():
            with self._blaming(number):
                pieces.append(guest.save())
        return b"".join(_LENGTH.pack(len(piece)) + piece for piece in pieces)

    def restore(self, saved: bytes) -> None:
        """Takes what a started run of the same tasks saved. This one must have started too."""
        pieces, place = [], 0
        while place < len(saved):
            first = place + _LENGTH.size
            place = first + _LENGTH.unpack_from(saved, place)[0]
            pieces.append(saved[first:place])
        state = np.frombuffer(pieces[0]).copy()
        if len(state) != self._scene.state_length(ctypes.addressof(self._model)):
            raise ModelError("the state was saved under another version of shaftnet; use that one")
        self._scene.restore(self._own.run, state.ctypes.data)
        self._raised.clear()
        for (number, guest), piece in zip(self._guests.items(), pieces[1:], strict=True):
            with self._blaming(number):
                guest.restore(piece, self._clocks.item(2 * number))

    @contextlib.contextmanager
    def _blaming(self, member: int) -> Generator[None, None, None]:
        try:
            yield
        except Exception as error:
            raise self._failure(member, self._guests[member].explain(error)) from None

    def _failure(self, member: int, reason: str) -> Failure:
        return Failure(self._tasks[member].name, self._clocks.item(2 * member), reason)

    def _check(self, cause: int) -> None:
        if self._raised:
            question, error = self._raised[0]
            if question == _INSTANT or isinstance(error, KeyboardInterrupt):
                raise error
            if isinstance(error, RunEnded) and (ending := self.ending):
                raise Ended(*ending, "it has ended the run")
            member = question // _QUESTIONS
            raise self._failure(member, self._guests[member].explain(error))
        if cause == _TOO_MANY_PIECES:
            raise ModelError("the step is over 1e8 times the scene's own; shorten it")
        if cause:
            fault = SCENE.structs["sn_scene_fault"].from_address(self._own.fault)
            raise self._failure(fault.member, self._reason(fault))

    def _reason(self, fault: Any) -> str:
        member = self._tasks[fault.member].member
        if fault.cause == _OUTPUT_NOT_FINITE:
            _, name = list(self._tables.slots)[fault.place]
            return f"its output {name} is {fault.value}; check what feeds it, or shorten the step"
        if fault.cause == _INPUT_REFUSED:
            _, name = self._tables.wires[fault.place]
            return f"{name} = {fault.value:.12g}: {member.variables[name].hint_for(fault.value)}"
        reason = ctypes.string_at(fault.reason).decode()
        if fault.place >= 0:
            fields = (name for name, v in member.variables.items() if v.role != "output")
            name = next(name for name in fields if member.indices[name] == fault.place)
            return f"{name} = {fault.value:.12g}: {reason}"
        subject = ctypes.string_at(fault.subject).decode() + ": " if fault.subject else ""
        return f"at t = {fault.time:.12g} s, {subject}{reason}"
