"""One instance of the compiled kernel."""

import ctypes
import hashlib
from collections.abc import Callable, Sequence
from ctypes import c_double, c_int32, c_void_p
from functools import cache, cached_property, partial
from operator import index
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from .._base.errors import ModelError, SimulationError
from .._base.interrupts import SignalPoll
from .._compiler.tables import Lowered
from .._native import abi

_TIME, _REQUESTED = abi.offset("sn_whole", "time"), abi.offset("sn_whole", "requested")
_FIRST_REQUEST = abi.offset("sn_whole", "first_request")


@cache
def _library() -> ctypes.CDLL:
    from .._native.build import kernel_library

    library = ctypes.CDLL(str(kernel_library()))
    # These two end too soon to be worth letting other threads run, so they keep Python's lock.
    for name in ("sn_read", "sn_read_many"):
        setattr(library, name, ctypes.PyDLL(library._name)[name])
    for name, (result, *arguments) in abi.signatures().items():
        function = getattr(library, name)
        function.restype = result
        # Converting arguments takes ctypes longer than these three run, so callers pass them C
        # values: an int for an int32_t, and a c_double for a double.
        if name not in ("sn_step", "sn_read", "sn_read_many"):
            function.argtypes = arguments
    return library


def _output_reader(kernel: object, first: int, count: int) -> Callable[[Any], None]:
    """A function that fills a ctypes array with `count` consecutive outputs."""
    outputs = (c_int32 * count).from_buffer(np.arange(first, first + count, dtype=np.int32).data)
    return partial(_library().sn_read_many, kernel, count, outputs)


class LazyView(Protocol):
    """Reads outputs straight from a kernel, so that nothing is copied unless it must be."""

    def detach(self) -> None:
        """Called before the outputs change, so that the view can copy them."""


def _no_view() -> None:
    return None


def fingerprint(lowered: Lowered) -> bytes:
    """Equal for two models whose saved states mean the same."""
    digest = hashlib.sha256(repr((abi.MEMBERS, lowered.counts)).encode())
    for table in lowered.tables.values():
        digest.update(table.tobytes())
    return digest.digest()


def series(step: float, step_count: int, *arrays: NDArray[Any]) -> Any:
    """An sn_series over the four arrays that `Kernel.run` takes."""
    fields, inputs, outputs, samples = arrays
    return abi.struct(
        "sn_series",
        step=step,
        step_count=step_count,
        input_count=len(fields),
        output_count=len(outputs),
        input_fields=fields,
        inputs=inputs,
        outputs=outputs,
        samples=samples,
    )


class Observer:
    """Takes the events within steps. It counts those that it has no room for too."""

    def __init__(self, capacity: int) -> None:
        self.events = np.empty(capacity, abi.dtype("sn_event"))
        self.struct = abi.struct("sn_observer", event_capacity=capacity, events=self.events)


class Kernel:
    """Holds the memory that the C code works in. Call `start` or `restore` before stepping."""

    def __init__(self, lowered: Lowered) -> None:
        self.lowered = lowered
        self._c = _library()
        self._model = abi.struct("sn_model", **lowered.counts, **lowered.tables)
        model = ctypes.addressof(self._model)
        self._memory = np.empty(self._c.sn_size(model) // 8)
        self._handle: int = self._c.sn_open(model, self._memory.ctypes.data)
        state_start = (self._c.sn_state(self._handle) - self._handle) // 8
        self._state = self._memory[state_start:][: self._c.sn_state_length(model)]
        self._pointer, self._number = c_void_p.from_param(self._handle), c_double()
        self._step = self._c.sn_step
        self._whole: Any = self._state.data
        self._requests: Any = self._sections()["requests"].data
        # The readers that this makes do not keep the kernel alive, so their user must.
        self.output_reader = partial(_output_reader, self._pointer)
        self._read_every_output = self.output_reader(0, len(lowered.tables["outputs"]))
        self._new_outputs = c_double * len(lowered.tables["outputs"])
        self.lazy_view: Callable[[], LazyView | None] = _no_view  # a weak reference
        self._poll = SignalPoll()
        self._c.sn_poll_with(self._handle, self._poll.function)

    def _detach_view(self) -> None:
        if lazy_view := self.lazy_view():
            lazy_view.detach()
        self.lazy_view = _no_view

    @property
    def time(self) -> float:
        time: float = self._whole[_TIME]
        return time

    @property
    def memory_size(self) -> int:
        """Bytes of state, workspace and tables."""
        return self._memory.nbytes + sum(table.nbytes for table in self.lowered.tables.values())

    def reset(self) -> None:
        self._detach_view()
        self._c.sn_reset(self._handle)

    def author(self, field: int, value: float) -> None:
        """Changes a field as if the model had given that value. Call `start` next."""
        self._detach_view()
        self._c.sn_author(self._handle, field, value)

    def start(self, time: float = 0.0, alone: bool = False) -> None:
        """If it starts `alone`, no output follows the requests: see sn_start_alone."""
        self._detach_view()
        if status := (self._c.sn_start_alone if alone else self._c.sn_start)(self._handle, time):
            raise self._error(status)

    def update_first_outputs(self) -> None:
        """Before the first step, brings the torques and the like up to date with the requests."""
        self._detach_view()
        self._c.sn_update_first_outputs(self._handle)

    def request(self, field: int, value: float) -> None:
        """Does what sn_request does, since a call into C takes as long as a small step."""
        if self._requests[field] != value:
            self._requests[field] = value
            whole = self._whole
            end = whole[_REQUESTED]
            if not end or field < whole[_FIRST_REQUEST]:
                whole[_FIRST_REQUEST] = field
            if end <= field:
                whole[_REQUESTED] = field + 1.0

    def requested(self, field: int) -> float:
        value: float = self._c.sn_requested(self._handle, field)
        return value

    def step(self, step: float) -> None:
        if self.lazy_view() is not None:
            self._detach_view()
        self._number.value = step
        if status := self._step(self._pointer, self._number):
            raise self._error(status)

    def run(
        self,
        step: float,
        fields: NDArray[np.int32],
        inputs: NDArray[np.float64],
        outputs: NDArray[np.int32],
        samples: NDArray[np.float64],
    ) -> None:
        """One step for each row of `inputs`, filling the same row of `samples`."""
        steps = series(step, len(samples), fields, inputs, outputs, samples)
        self._detach_view()
        if status := self._c.sn_run(self._handle, ctypes.addressof(steps)):
            raise self._error(status)

    def run_cases(self, cases: Any) -> dict[int, Exception]:
        """Runs every case of an sn_cases, and returns the errors of those that failed."""
        self._detach_view()
        errors = {}
        while status := self._c.sn_run_cases(self._handle, ctypes.addressof(cases)):
            errors[cases.done] = self._error(status)
            cases.done += 1
        return errors

    def read(self, output: int) -> float:
        value: float = self._c.sn_read(self._pointer, index(output))
        return value

    def copy_outputs(self) -> "ctypes.Array[c_double]":
        values = self._new_outputs()
        self._read_every_output(values)
        return values

    def read_all(self) -> NDArray[np.float64]:
        return np.frombuffer(memoryview(self.copy_outputs()))

    def save(self) -> bytes:
        return self._state.tobytes()

    def restore(self, saved: bytes) -> None:
        self._detach_view()
        self._state[:] = np.frombuffer(saved)
        self._c.sn_state_replaced(self._handle)

    def sections(self) -> dict[str, NDArray[Any]]:
        """Views of the state's arrays."""
        self._detach_view()
        return self._sections()

    def _sections(self) -> dict[str, NDArray[Any]]:
        counts = self.lowered.counts
        layout = {
            "whole": ("sn_whole", 1),
            "dofs": ("sn_dof", counts["dof_count"]),
            "rows": ("sn_row", counts["row_count"]),
            "entries": ("double", len(self.lowered.tables["entry_dofs"])),
            "memories": ("double", counts["memory_count"]),
            "fields": ("double", counts["field_count"]),
            "requests": ("double", counts["field_count"]),
            "samples": ("sn_sample", counts["sample_count"]),
        }
        sections, start = {}, 0
        for name, (c_type, count) in layout.items():
            sections[name] = np.frombuffer(self._state, abi.dtype(c_type), count, start)
            start += sections[name].nbytes
        return sections

    def refresh(self) -> None:
        """Call after writing fields in effect through `sections`."""
        self._detach_view()
        self._c.sn_refresh(self._handle)

    def observe(self, observer: Observer) -> None:
        self._observer = observer
        self._c.sn_observe(self._handle, ctypes.addressof(observer.struct))

    def alarms(self) -> list[str]:
        """The warnings that its expressions and its sources have raised so far."""
        expressions = self.lowered.expressions
        flags = (
            self._sections()["memories"][expressions.alarm_memories] if expressions.alarms else ()
        )
        raised = [expressions.alarms[number] for number in np.flatnonzero(flags)]
        return raised + self._raised(self._source_alarms)

    def alarms_of_the_step(self) -> Callable[[], list[str]] | None:
        """A function that gives those which the last step reported. None if there can be none."""
        # The output after an alarm's holds its code only in the step that raised it.
        places = [(output + 1, texts) for output, texts in self._source_alarms]
        if texts := self.lowered.expressions.alarms:
            places.append((self.lowered.counts["output_count"] - 1, texts))
        return partial(self._raised, places) if places else None

    @cached_property
    def _source_alarms(self) -> list[tuple[int, Sequence[str]]]:
        groups = self.lowered.groups
        return [
            (
                place.first_output + list(place.type.equations.outputs).index("alarm"),
                [f"{place.element.label(name)}: {text}" for text in place.element.alarms],
            )
            for group in ("batteries", "engines", "excitations", "links")
            for name, place in groups[group].items()
            if place.element.alarms and "alarm" in place.type.equations.outputs
        ]

    def _raised(self, places: Sequence[tuple[int, Sequence[str]]]) -> list[str]:
        return [texts[int(code) - 1] for output, texts in places if (code := self.read(output))]

    def effort(self) -> dict[str, int]:
        """Counts of the solver's work so far."""
        effort = abi.TYPES["sn_effort"].from_address(self._c.sn_effort_so_far(self._handle))
        return {name: int(getattr(effort, name)) for name in abi.MEMBERS["sn_effort"]}

    def _error(self, status: int) -> Exception:
        """The exception for a status. An interrupt is raised at once, so that none collects it."""
        if status == abi.CONSTANTS["SN_STOPPED"]:
            raise self._poll.raised.pop()
        cause = self._c.sn_explain(status).decode()
        if status == abi.CONSTANTS["SN_NOT_FINITE"]:
            time, source = (
                self._c.sn_bad_time(self._handle),
                self._c.sn_bad_expression(self._handle),
            )
            return SimulationError(f"at t = {time:g} s, {source.decode()}: {cause}")
        message = f"at t = {self.time:g} s, {cause}"
        if status == abi.CONSTANTS["SN_BAD_CURVE"]:
            field = self._c.sn_bad_field(self._handle)
            curves = self.lowered.curve_fields
            part = next(part for part, fields in curves.items() if field in fields)
            point = curves[part].index(field) // 2 + 1
            message = f"{part}.curve[{point}].rpm = {self.requested(field):g}: {message}"
        is_in_the_run = status in (abi.CONSTANTS["SN_OVERFLOW"], abi.CONSTANTS["SN_TOO_FAST"])
        return SimulationError(message) if is_in_the_run else ModelError(message)
