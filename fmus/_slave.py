"""Runs any component inside a pythonfmu FMU.

Exported FMUs import this module and subclass its slaves by name, so those names must stay.

pythonfmu cannot return fmi2Error, and turns an exception into fmi2Fatal. So a refused call is
logged and changes nothing, and the next step ends the run.
"""

import json
import math
import struct
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pythonfmu import Fmi2Slave
from pythonfmu.enums import Fmi2Status

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._component import Component
from shaftnet.core._lowering import lower
from shaftnet.core._model import check_model
from shaftnet.core._variables import NetworkComponent

from ._python_runtime import RECIPE_FILE

_INSTANTIATED, _INITIALIZING, _STEPPING, _TERMINATED = range(4)
_MODE_NAMES = (
    "before fmi2EnterInitializationMode",
    "in initialization mode",
    "after fmi2ExitInitializationMode",
    "after fmi2Terminate",
)
_PROGRESS = struct.Struct("<ddB?")
_CHECKSUM = struct.Struct("<I")


class ComponentSlave(Fmi2Slave):  # type: ignore[misc]
    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        recipe = json.loads((Path(self.resources) / RECIPE_FILE).read_bytes())
        self._component = self.build(recipe["data"])
        position = {variable.name: n for n, variable in enumerate(self._component.variables)}
        self._positions = [position[name] for name in recipe["variables"]]
        self._guid: bytes = recipe["guid"].encode()
        self._time, self._stop_time = 0.0, math.inf
        self._mode, self._refused = _INSTANTIATED, False

    def build(self, data: Mapping[str, Any]) -> Component:
        raise NotImplementedError

    def _refuse(self, message: str) -> None:
        # pythonfmu hands the message to the host as a printf format.
        self.log(message.replace("%", "%%").replace("#", "##"), Fmi2Status.error)
        self._refused = True

    def _allows(self, call: str, mode: int) -> bool:
        if self._mode != mode:
            self._refuse(
                f"{call} was called {_MODE_NAMES[self._mode]}; call it {_MODE_NAMES[mode]}"
            )
        return self._mode == mode

    def setup_experiment(
        self, start_time: float, stop_time: float | None, tolerance: float | None
    ) -> None:
        stop_time = math.inf if stop_time is None else stop_time
        if not (math.isfinite(start_time) and stop_time >= start_time):
            self._refuse(
                f"startTime = {start_time:g}, stopTime = {stop_time:g}: give a finite start, and a "
                "stop that is not before it"
            )
        elif self._allows("fmi2SetupExperiment", _INSTANTIATED):
            self._time, self._stop_time = start_time, stop_time

    def enter_initialization_mode(self) -> None:
        if self._allows("fmi2EnterInitializationMode", _INSTANTIATED):
            self._mode = _INITIALIZING

    def exit_initialization_mode(self) -> None:
        if self._allows("fmi2ExitInitializationMode", _INITIALIZING):
            try:
                self._component.start(self._time)
                self._mode = _STEPPING
            except (ModelError, SimulationError) as error:
                self._refuse(str(error))

    def terminate(self) -> None:
        if self._allows("fmi2Terminate", _STEPPING):
            self._mode = _TERMINATED

    def do_step(self, current_time: float, step_size: float) -> bool:
        if self._refused or not self._allows("fmi2DoStep", _STEPPING):
            return False
        if step_size == 0:
            return True
        try:
            self._check_step(current_time, step_size)
            self._component.step(step_size)
        except (ModelError, SimulationError) as error:
            self._refuse(str(error))
            return False
        self._time = current_time + step_size
        return True

    def _check_step(self, time: float, step: float) -> None:
        if not 0 < step < math.inf:
            raise ModelError(f"communicationStepSize = {step:g}: give a finite number above 0")
        # As in the native shell: hosts round their clocks, some to nanoseconds.
        tolerance = 1e-3 * step + 1e-9 + 1e-12 * abs(self._time)
        if not abs(time - self._time) <= tolerance:
            raise ModelError(
                f"a step starts at t = {time:.12g} s but the FMU stands at {self._time:.12g}; start "
                "where the last step ended, or go back with fmi2SetFMUstate"
            )
        if time + step > self._stop_time + tolerance:
            raise ModelError(
                f"a step ends at t = {time + step:.12g} s, past stopTime = {self._stop_time:.12g}; "
                "shorten it or raise stopTime"
            )

    def _find(self, references: Sequence[int], type_name: str) -> list[int]:
        positions = []
        for reference in references:
            if not 0 <= reference < len(self._positions):
                raise ModelError(
                    f"no {type_name} has the value reference {reference}; take it from this FMU's "
                    "modelDescription.xml"
                )
            positions.append(self._positions[reference])
            variable = self._component.variables[positions[-1]]
            if (actual := "Boolean" if variable.is_boolean else "Real") != type_name:
                raise ModelError(f"{variable.name} is no {type_name}; use the calls for a {actual}")
        return positions

    def _get(self, references: Sequence[int], type_name: str) -> list[float]:
        try:
            return [self._component.get(n) for n in self._find(references, type_name)]
        except (ModelError, SimulationError) as error:
            self._refuse(str(error))
            return [math.nan] * len(references)

    def _set_problem(self, position: int, value: float) -> str | None:
        variable = self._component.variables[position]
        if variable.role == "output":
            fault = "this is an output; set only inputs and parameters"
        elif variable.role == "fixed" and self._mode >= _STEPPING:
            fault = "this is read only at the start; set it before fmi2ExitInitializationMode"
        elif self._mode == _TERMINATED:
            fault = "the run has ended; call fmi2Reset first"
        elif not (fault := variable.fault(value) or ""):
            return None
        return f"{variable.name} = {value:.12g}: {fault}"

    def _set(self, references: Sequence[int], values: Sequence[Any], type_name: str) -> None:
        try:
            changes = list(zip(self._find(references, type_name), values, strict=True))
            if problems := [p for change in changes if (p := self._set_problem(*change))]:
                raise ModelError(*problems)
        except ModelError as error:
            self._refuse(str(error))
            return
        for position, value in changes:
            self._component.set(position, float(value))

    def get_real(self, vrs: Sequence[int]) -> list[float]:
        return self._get(vrs, "Real")

    def get_boolean(self, vrs: Sequence[int]) -> list[bool]:
        return [value == 1 for value in self._get(vrs, "Boolean")]

    def get_integer(self, vrs: Sequence[int]) -> list[int]:
        return [0 for _ in self._get(vrs, "Integer")]

    def get_string(self, vrs: Sequence[int]) -> list[str]:
        return ["" for _ in self._get(vrs, "String")]

    def set_real(self, vrs: Sequence[int], values: Sequence[float]) -> None:
        self._set(vrs, values, "Real")

    def set_boolean(self, vrs: Sequence[int], values: Sequence[bool]) -> None:
        self._set(vrs, [bool(value) for value in values], "Boolean")

    def set_integer(self, vrs: Sequence[int], values: Sequence[int]) -> None:
        self._set(vrs, values, "Integer")

    def set_string(self, vrs: Sequence[int], values: Sequence[str]) -> None:
        self._set(vrs, values, "String")

    def _get_fmu_state(self) -> bytes:
        progress = _PROGRESS.pack(self._time, self._stop_time, self._mode, self._refused)
        body = self._guid + progress + self._component.save()
        return body + _CHECKSUM.pack(zlib.crc32(body))

    def _set_fmu_state(self, state: bytes) -> None:
        body, checksum = state[: -_CHECKSUM.size], state[-_CHECKSUM.size :]
        if not state.startswith(self._guid):
            self._refuse("the state is not from this FMU; restore it into the FMU that saved it")
            return
        if checksum != _CHECKSUM.pack(zlib.crc32(body)):
            self._refuse("the state is damaged; store and read all of it, as binary data")
            return
        progress = body[len(self._guid) :]
        try:
            self._component.restore(progress[_PROGRESS.size :])
        except ModelError as error:
            self._refuse(str(error))
            return
        self._time, self._stop_time, self._mode, self._refused = _PROGRESS.unpack_from(progress)

    @staticmethod
    def _fmu_state_to_bytes(state: bytes) -> bytes:
        return state

    @staticmethod
    def _fmu_state_from_bytes(state: bytes) -> bytes:
        return state


class NetworkSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        return NetworkComponent(lower(check_model(data)))
