"""One instance of the compiled kernel."""

import ctypes
import hashlib
from collections.abc import Sequence
from ctypes import c_char_p, c_double, c_int, c_int32, c_size_t, c_void_p
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi
from ._compiler import kernel_library
from ._errors import ModelError, SimulationError
from ._lowering import Lowered

_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "sn_size": (c_size_t, c_void_p),
    "sn_open": (c_void_p, c_void_p, c_void_p),
    "sn_reset": (None, c_void_p),
    "sn_author": (None, c_void_p, c_int32, c_double),
    "sn_start": (c_int, c_void_p, c_double),
    "sn_request": (None, c_void_p, c_int32, c_double),
    "sn_requested": (c_double, c_void_p, c_int32),
    "sn_step": (c_int, c_void_p, c_double),
    "sn_run": (c_int, c_void_p, c_void_p),
    "sn_read": (c_double, c_void_p, c_int32),
    "sn_read_many": (None, c_void_p, c_int32, c_void_p, c_void_p),
    "sn_state_length": (c_size_t, c_void_p),
    "sn_state": (c_void_p, c_void_p),
    "sn_state_replaced": (None, c_void_p),
    "sn_refresh": (None, c_void_p),
    "sn_observe": (None, c_void_p, c_void_p),
    "sn_explain": (c_char_p, c_int),
    "sn_faulty_field": (c_int32, c_void_p),
    "sn_effort_so_far": (ctypes.POINTER(_abi.TYPES["sn_effort"]), c_void_p),
}
_TIME = _abi.offset("sn_whole", "time")


@cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(kernel_library()))
    for name, (result, *arguments) in _SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    return library


def fingerprint(lowered: Lowered) -> bytes:
    """Equal for two models whose saved states mean the same."""
    digest = hashlib.sha256(repr((_abi.MEMBERS, lowered.counts)).encode())
    for table in lowered.tables.values():
        digest.update(table.tobytes())
    return digest.digest()


class Observer:
    """What happens within steps: the `ranges` of some outputs, and the events of `precise`."""

    def __init__(self, outputs: Sequence[int] = (), event_capacity: int = 0) -> None:
        self._outputs = np.array(outputs, np.int32)
        self.ranges = np.empty(len(outputs), _abi.dtype("sn_range"))
        self.events = np.empty(event_capacity, _abi.dtype("sn_event"))
        self.struct = _abi.TYPES["sn_observer"](
            range_count=len(outputs),
            event_capacity=event_capacity,
            outputs=self._outputs.ctypes.data,
            ranges=self.ranges.ctypes.data,
            events=self.events.ctypes.data,
        )
        self.clear()

    def clear(self) -> None:
        self.ranges[:] = (np.inf, -np.inf, 0, 0)
        self.struct.event_count = 0


class Kernel:
    """Holds the memory that the C code works in. Call `start` or `restore` before stepping."""

    def __init__(self, lowered: Lowered) -> None:
        self.lowered = lowered
        self._c = _library()
        addresses = {name: table.ctypes.data for name, table in lowered.tables.items()}
        self._model = _abi.TYPES["sn_model"](**lowered.counts, **addresses)
        model = ctypes.addressof(self._model)
        self._memory = np.empty(self._c.sn_size(model) // 8)
        self._handle: int = self._c.sn_open(model, self._memory.ctypes.data)
        state_start = (self._c.sn_state(self._handle) - self._handle) // 8
        self._state = self._memory[state_start:][: self._c.sn_state_length(model)]
        self._every_output = np.arange(len(lowered.tables["outputs"]), dtype=np.int32)

    @property
    def time(self) -> float:
        return float(self._state[_TIME])

    @property
    def memory_size(self) -> int:
        """Bytes of state, workspace and tables."""
        return self._memory.nbytes + sum(table.nbytes for table in self.lowered.tables.values())

    def reset(self) -> None:
        self._c.sn_reset(self._handle)

    def author(self, field: int, value: float) -> None:
        self._c.sn_author(self._handle, field, value)

    def start(self, time: float = 0.0) -> None:
        if status := self._c.sn_start(self._handle, time):
            raise self._error(status)

    def request(self, field: int, value: float) -> None:
        self._c.sn_request(self._handle, field, value)

    def requested(self, field: int) -> float:
        value: float = self._c.sn_requested(self._handle, field)
        return value

    def step(self, step: float) -> None:
        if status := self._c.sn_step(self._handle, step):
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
        series = _abi.TYPES["sn_series"](
            step=step,
            step_count=len(samples),
            input_count=len(fields),
            output_count=len(outputs),
            input_fields=fields.ctypes.data,
            inputs=inputs.ctypes.data,
            outputs=outputs.ctypes.data,
            samples=samples.ctypes.data,
        )
        if status := self._c.sn_run(self._handle, ctypes.addressof(series)):
            raise self._error(status)

    def read(self, output: int) -> float:
        value: float = self._c.sn_read(self._handle, output)
        return value

    def read_all(self) -> NDArray[np.float64]:
        outputs = self._every_output
        values = np.empty(len(outputs))
        self._c.sn_read_many(self._handle, len(outputs), outputs.ctypes.data, values.ctypes.data)
        return values

    def save(self) -> bytes:
        return self._state.tobytes()

    def restore(self, saved: bytes) -> None:
        self._state[:] = np.frombuffer(saved)
        self._c.sn_state_replaced(self._handle)

    def sections(self) -> dict[str, NDArray[Any]]:
        """Views of the state's arrays."""
        counts = self.lowered.counts
        layout = {
            "whole": ("sn_whole", 1),
            "dofs": ("sn_dof", counts["dof_count"]),
            "rows": ("sn_row", counts["row_count"]),
            "entries": ("double", len(self.lowered.tables["entry_dofs"])),
            "memories": ("double", counts["memory_count"]),
            "fields": ("double", counts["field_count"]),
            "requests": ("double", counts["field_count"]),
        }
        sections, start = {}, 0
        for name, (c_type, count) in layout.items():
            sections[name] = np.frombuffer(self._state, _abi.dtype(c_type), count, start)
            start += sections[name].nbytes
        return sections

    def refresh(self) -> None:
        """Call after writing fields in effect through `sections`."""
        self._c.sn_refresh(self._handle)

    def observe(self, observer: Observer | None) -> None:
        self._observer = observer
        self._c.sn_observe(self._handle, observer and ctypes.addressof(observer.struct))

    def effort(self) -> dict[str, int]:
        """Counts of the solver's work so far."""
        effort = self._c.sn_effort_so_far(self._handle).contents
        return {name: int(getattr(effort, name)) for name in _abi.MEMBERS["sn_effort"]}

    def _error(self, status: int) -> Exception:
        message = f"at t = {self.time:g} s, {self._c.sn_explain(status).decode()}"
        if status == _abi.CONSTANTS["SN_BAD_CURVE"]:
            field = self._c.sn_faulty_field(self._handle)
            curves = self.lowered.curve_fields
            part = next(part for part, fields in curves.items() if field in fields)
            point = curves[part].index(field) // 2 + 1
            message = f"{part}.curve[{point}].rpm = {self.requested(field):g}: {message}"
        is_in_the_run = status in (_abi.CONSTANTS["SN_OVERFLOW"], _abi.CONSTANTS["SN_TOO_FAST"])
        return SimulationError(message) if is_in_the_run else ModelError(message)
