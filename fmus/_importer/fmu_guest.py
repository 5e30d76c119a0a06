"""The calls that the master makes on a loaded FMU, in the order that the standard allows.

A value that is set waits here until the FMU may take it: an input until initialisation has begun,
and anything after that until the next step, since no get may follow a set without a step between.
shaftnet's own FMUs allow such a get, and a module's feedback needs it.
"""

import ctypes
import json
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from shaftnet.core import SimulationError
from shaftnet.core._base.arrays import Array

from .._format.read_description import FmuContents, StartValues
from .channel import Channel
from .instance import Instance
from .unpacked import Unpacked

_DISCARD, _PENDING = 2, 5
# FMI 2.0's kinds of status.
_STEP_STATUS, _LAST_SUCCESSFUL_TIME, _TERMINATED = 0, 2, 3
_POLL_SECONDS = 0.001
_MOST_WARNINGS = 8
# Starts a saved state that holds values which the FMU's own state lacks.
_WITH_VALUES = b"shaftnet values "


class RunEnded(SimulationError):
    """The FMU was asked for a step after it had ended the run."""


class FmuGuest:
    """`contents` are as the `parameters` size them. Of those, this sets only the strings."""

    def __init__(
        self,
        unpacked: Unpacked,
        contents: FmuContents,
        parameters: StartValues,
        name: str,
        start_time: float,
        times: Array | None,
    ) -> None:
        self._instance, self._contents = Instance(unpacked, name), contents
        self._names = list(contents.variables)
        self._texts = {contents.texts[n]: v for n, v in parameters.items() if isinstance(v, str)}
        self._time, self._times, self._steps_taken = start_time, times, 0
        self._channels: dict[tuple[str, Sequence[int]], Channel] = {}
        self._waiting: dict[int, float] = {}
        # What each element of an array holds that can be set, and the array that it is in.
        self._held: dict[int, float] = {}
        self._arrays: dict[int, tuple[int, ...]] = {}
        self._has_started = self._is_stepping = False
        self._heard = set[str]()
        # What was last set and got, and the outputs of the steps that it has taken ahead.
        self._sent: dict[int, float] = {}
        self._got: Sequence[int] = ()
        self._ahead: deque[Array] = deque()
        self._row: Array | None = None
        self.end_time: float | None = None

    @cached_property
    def _fmu(self) -> Any:
        """Loaded within the first call, so that a failure is that of this member."""
        self._instance.load()
        return self._instance.fmu

    def _channel(self, verb: str, variables: Sequence[int]) -> Channel:
        if (verb, variables) not in self._channels:
            names = [self._names[variable] for variable in variables]
            self._channels[verb, variables] = Channel(self._fmu, self._contents, names, verb)
        return self._channels[verb, variables]

    def set(self, variables: Sequence[int], values: Array) -> None:
        self._waiting.update(zip(variables, values[: len(variables)].tolist(), strict=True))

    def _send(self, variables: Iterable[int]) -> None:
        given = {variable: self._waiting.pop(variable) for variable in list(variables)}
        if self._arrays:
            arrays = {self._arrays[n][0]: self._arrays[n] for n in given if n in self._arrays}
            whole = {n: self._held[n] for array in arrays.values() for n in array}
            given = whole | given
            self._held.update((n, given[n]) for n in whole)
        self._sent = given
        if given:
            self._channel("Set", tuple(given)).write(np.array([*given.values()]))

    def get(self, variables: Sequence[int], values: Array) -> None:
        if self._row is not None:
            values[: len(variables)] = self._row
            return
        self._got = variables
        if not self._is_stepping or self._contents.is_ours:
            self._send(self._waiting)
        self._channel("Get", variables).read(values)
        for column, variable in enumerate(variables if self._waiting else ()):
            if variable in self._waiting:
                values[column] = self._waiting[variable]

    def _configure(self) -> None:
        """Sets the structural parameters, and then learns what the arrays hold."""
        contents, names = self._contents, self._names
        structural = [n for n in self._waiting if names[n] in contents.structural]
        for number in structural:
            if contents.sizes.get(names[number], value := self._waiting[number]) != value:
                raise SimulationError(
                    f"{names[number]}: gives arrays their size, so it cannot change from run to "
                    "run of a scene; give it in the component's `parameters`"
                )
        arrays: dict[int, list[int]] = defaultdict(list)
        for number, (name, variable) in enumerate(contents.variables.items()):
            if variable.role != "output" and contents.places[name].length > 1:
                arrays[contents.places[name].reference].append(number)
                self._held[number] = np.nan if variable.start is None else variable.start
        self._arrays = {n: array for array in map(tuple, arrays.values()) for n in array}
        if structural:
            self._fmu.fmi3EnterConfigurationMode(self._fmu.component)
            self._send(structural)
            self._fmu.fmi3ExitConfigurationMode(self._fmu.component)
        if unknown := tuple(n for n, value in self._held.items() if np.isnan(value)):
            self._channel("Get", unknown).read(values := np.empty(len(unknown)))
            self._held.update(zip(unknown, values.tolist(), strict=True))

    def start(self) -> None:
        if self._has_started:
            return
        self._has_started = True
        contents, fmu = self._contents, self._fmu
        experiment = {"tolerance": contents.experiment.tolerance, "startTime": self._time}
        if contents.version == 2:
            fmu.setupExperiment(**experiment)
        else:
            self._configure()
        self._set_texts(of_inputs=False)
        self._send(n for n in self._waiting if contents.variables[self._names[n]].role != "input")
        fmu.enterInitializationMode(**({} if contents.version == 2 else experiment))
        self._set_texts(of_inputs=True)

    def _set_texts(self, of_inputs: bool) -> None:
        for (reference, is_input), text in self._texts.items():
            if is_input == of_inputs:
                self._fmu.setString([reference], [text])

    def begin(self) -> None:
        self._send(self._waiting)
        self._fmu.exitInitializationMode()
        self._is_stepping = True

    def step(self, step: float) -> None:
        if self.end_time is not None:
            raise RunEnded
        self._row = self._ahead.popleft() if self._ahead else None
        if self._row is None:
            self._send(self._waiting)
            # Only a run of known length never goes back to a saved state.
            is_final = self._times is not None
            (self._step_fmi2 if self._contents.version == 2 else self._step_fmi3)(step, is_final)
        self._steps_taken += 1
        known = self._times
        self._time = self._time + step if known is None else known.item(self._steps_taken)

    def step_ahead(self, driven: Sequence[int], given: Array) -> None:
        """Repeats the step just taken for each row of `given`, in one exchange with its process.

        The master must then ask for these steps and one more, and get the same outputs each time.
        """
        assert self._times is not None
        sent = tuple(self._sent)
        rows = np.tile([*self._sent.values()], (len(given), 1))
        column_of = {variable: column for column, variable in enumerate(sent)}
        rows[:, [column_of[variable] for variable in driven]] = given
        values = self._channel("Set", sent).packed(rows)
        if values is not None and self.end_time is None:
            times = self._times[self._steps_taken :][: len(given)].tolist()
            got = self._instance.repeat(times, values)
            self._ahead.extend(self._channel("Get", self._got).unpacked(got))

    def _step_fmi2(self, step: float, is_final: bool) -> None:
        fmu = self._fmu
        if (status := _status_of(fmu.doStep, self._time, step, is_final)) == _PENDING:
            reported = ctypes.c_int(status)
            while reported.value == _PENDING:
                time.sleep(_POLL_SECONDS)
                fmu.fmi2GetStatus(fmu.component, _STEP_STATUS, ctypes.byref(reported))
            if (status := reported.value) > _DISCARD:
                from fmpy.fmi1 import FMICallException

                raise FMICallException("fmi2DoStep", status)
        if status == _DISCARD and self._contents.is_ours:
            # Through pythonfmu, this is the only way to fail that leaves the instance usable.
            raise SimulationError("it refused the step")
        if status == _DISCARD:
            # An FMU that cannot answer discards the question too.
            has_ended, reached = ctypes.c_int(), ctypes.c_double(self._time)
            _status_of(
                fmu.fmi2GetBooleanStatus, fmu.component, _TERMINATED, ctypes.byref(has_ended)
            )
            if not has_ended.value:
                raise _Discarded(step)
            question = fmu.component, _LAST_SUCCESSFUL_TIME, ctypes.byref(reached)
            is_known = _status_of(fmu.fmi2GetRealStatus, *question) < _DISCARD
            self._end_at(reached.value if is_known else self._time, step)

    def _step_fmi3(self, step: float, is_final: bool) -> None:
        event, has_ended, is_early = ctypes.c_bool(), ctypes.c_bool(), ctypes.c_bool()
        reached = ctypes.c_double(self._time + step)
        answers = *map(ctypes.byref, (event, has_ended, is_early)), ctypes.byref(reached)
        fmu = self._fmu
        status = _status_of(fmu.fmi3DoStep, fmu.component, self._time, step, is_final, *answers)
        if has_ended.value:
            self._end_at(reached.value, step)
        elif status == _DISCARD:
            raise _Discarded(step)
        elif is_early.value:
            raise SimulationError(
                f"it returned from its step at t = {reached.value:.9g} s, although no early return "
                "was allowed; tell its maker"
            )

    def _end_at(self, reached: float, step: float) -> None:
        self.end_time = min(max(self._time, reached), self._time + step)
        self._instance.warn_of_errors()

    def save(self) -> bytes:
        if not self._contents.serialises_its_state:
            raise SimulationError(
                "it cannot save and serialise its state; export it so that it can"
            )
        state = self._fmu.getFMUState()
        try:
            saved = bytes(self._fmu.serializeFMUState(state))
        finally:
            self._fmu.freeFMUState(state)
        own = [[*self._waiting.items()], [*self._held.items()], self.end_time]
        return _WITH_VALUES + json.dumps(own).encode() + b"\n" + saved if any(own) else saved

    def restore(self, saved: bytes, time: float) -> None:
        waiting, held, self.end_time = [], [], None
        if saved.startswith(_WITH_VALUES):
            head, _, saved = saved.removeprefix(_WITH_VALUES).partition(b"\n")
            waiting, held, self.end_time = json.loads(head)
        state = self._fmu.deserializeFMUState(saved)
        try:
            self._fmu.setFMUState(state)
        finally:
            self._fmu.freeFMUState(state)
        self._time, self._waiting, self._held = time, dict(waiting), dict(held)

    def new_warnings(self) -> list[str]:
        logged, room = self._instance.warnings, _MOST_WARNINGS - len(self._heard)
        lines = [line for line in dict.fromkeys(logged) if line not in self._heard]
        logged.clear()
        if room < 0:
            return []
        if self._contents.is_ours:
            # The output `settled` shows these, as for a network.
            lines = [line for line in lines if not line.startswith("not settled")]
        self._heard.update(lines)
        more = len(lines) - room
        return lines[:room] + [f"it logged {more} more warnings"] * (more > 0)

    def explain(self, error: BaseException) -> str:
        reason = self._instance.explain(error)
        if isinstance(error, _Discarded) and reason != str(error):
            return f"{error}. It logged: {reason}"
        # pythonfmu asks for its tool, which is the Python that runs this.
        if self._contents.needs_tool and not (self._instance.fmu or self._contents.needs_python):
            return f"{reason}. It says that it needs {self._contents.tool} to be installed"
        return reason

    def terminate(self) -> None:
        self._fmu.terminate()

    def close(self) -> None:
        self._instance.close()


class _Discarded(SimulationError):
    def __init__(self, step: float) -> None:
        super().__init__(f"it discarded a step of {step:.6g} s; try a shorter step")


def _status_of(call: Any, *arguments: object) -> int:
    """Makes a call that may be discarded or left pending, which FMPy raises as it does an error."""
    try:
        call(*arguments)
    except Exception as error:
        status: int = getattr(error, "status", 0)
        if status not in (_DISCARD, _PENDING) or "Set" in getattr(error, "function", ""):
            raise
        return status
    return 0
