"""Runs any component inside a pythonfmu FMU.

pythonfmu cannot return fmi2Error. It turns an exception into fmi2Fatal, and then frees the slave
twice. So no exception leaves a call: a refused call is logged and changes nothing, and the next
step ends the run.
"""

import atexit
import contextlib
import ctypes
import functools
import json
import logging
import math
import os
import struct
import sys
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pythonfmu import Fmi2Slave
from pythonfmu.enums import Fmi2Status

from shaftnet import adapters, core
from shaftnet.core import ModelError
from shaftnet.core._base.errors import explained
from shaftnet.core._base.variable import Component, Variable

from .._builder.python_runtime import RECIPE_FILE, RECIPE_FORMAT, TRUE_DEPENDENCIES
from .._format.identifiers import OWN_MASTER
from .host_variables import HostVariables

_INSTANTIATED, _INITIALIZING, _STEPPING, _TERMINATED = range(4)
_MODE_NAMES = (
    "before fmi2EnterInitializationMode",
    "in initialization mode",
    "after fmi2ExitInitializationMode",
    "after fmi2Terminate",
)
_UNSETTLED = "not settled at t = {:.12g} s: the links ask for speeds that the parts cannot take"
# Time, stop time, mode, and whether a call was refused.
_SAVED_HEADER = struct.Struct("<ddB?")
_CHECKSUM = struct.Struct("<I")
# pythonfmu drops every message while debug logging is off, so errors and alarms also go here: to
# stderr, unless the host has set up Python's logging.
_LOGGER = logging.getLogger("shaftnet.fmus")


def _for_host(message: str) -> str:
    """pythonfmu hands a message to the host as a printf format."""
    return message.replace("%", "%%").replace("#", "##")


@functools.cache
def _finalize_before_exit(library: Path) -> None:
    """If pythonfmu's library is still loaded at exit, it frees its state and then writes to it,
    which can abort the host. Releasing that state first leaves it nothing to free.

    This is for the first release's FMUs, whose binary is that library itself.
    """

    def finalize() -> None:
        with contextlib.suppress(OSError, AttributeError):  # it is unloaded, or is our shim
            ctypes.CDLL(str(library), os.RTLD_NOLOAD).finalizePythonInterpreter()

    atexit.register(finalize)


@functools.cache
def _code_checksum() -> int:
    """Covers the source of every component, since that can change under one version number."""
    checksum = 0
    for folder in (*core.__path__, *adapters.__path__, str(Path(__file__).parent)):
        for source in sorted(Path(folder).rglob("*"), key=Path.as_posix):
            if source.suffix in (".py", ".c", ".h"):
                checksum = zlib.crc32(source.read_bytes().replace(b"\r", b""), checksum)
    return checksum


class _RefuseOnError:
    """Logs an exception and ends the run at the next step. KeyboardInterrupt is caught too, which
    would crash the host."""

    def __init__(self, slave: "ComponentSlave") -> None:
        self._slave = slave

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if error is not None:
            self._slave.refuse(error)
        return True


class ComponentSlave(Fmi2Slave):  # type: ignore[misc]
    """The FMI calls for one component, which a subclass makes in `build`."""

    # Whether its outputs may follow only what its description declares: see OWN_MASTER.
    is_alone: bool

    def __init__(self, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._has_own_master = self.instance_name.startswith(OWN_MASTER)
        self.instance_name: str = self.instance_name.removeprefix(OWN_MASTER)
        # pythonfmu adds this for each instance, and has imported the FMU's module by now.
        if self.resources in sys.path:
            sys.path.remove(self.resources)
        # The shim may name it by a file descriptor, whose number the next FMU can get.
        sys.path_importer_cache.pop(self.resources, None)
        self.resources: str = os.path.realpath(self.resources)
        # Only where Python is the host: elsewhere the library owns the interpreter.
        if sys.platform == "linux" and sys.orig_argv:
            for library in Path(self.resources).parent.glob("binaries/linux64/*.so"):
                _finalize_before_exit(library)
        try:
            self._load(json.loads((Path(self.resources) / RECIPE_FILE).read_bytes()))
        except Exception as error:
            # Here an exception is safe: it makes fmi2Instantiate return NULL.
            _LOGGER.error("%s: %s", self.instance_name, explained(error))
            raise RuntimeError(_for_host(explained(error))) from None
        self._time, self._stop_time = 0.0, math.inf
        self._mode, self._refused = _INSTANTIATED, False

    def build(self, data: Mapping[str, Any]) -> Component:
        raise NotImplementedError

    def _load(self, recipe: Mapping[str, Any]) -> None:
        if recipe["format"] != RECIPE_FORMAT:
            raise ModelError("this FMU is from a newer shaftnet; upgrade the one in this Python")
        self.is_alone = TRUE_DEPENDENCIES in recipe and not self._has_own_master
        self._component = self.build(recipe["data"])
        self._guid: bytes = recipe["guid"].encode()
        variables = self._component.variables
        self._settled = next((n for n, v in enumerate(variables) if v.name == "settled"), None)
        self._alarms = {n: v.alarms for n, v in enumerate(variables) if v.alarms}
        self._select = HostVariables(variables, recipe["variables"]).select
        # What a state's bytes mean depends on the code and on the order of the variables. Both go
        # into its checksum, so a state from any other version is refused.
        names = json.dumps([variable.name for variable in variables])
        self._checksum_start = zlib.crc32(names.encode(), _code_checksum())

    def refuse(self, error: BaseException) -> None:
        self._refused = True
        if not isinstance(error, KeyboardInterrupt):
            _LOGGER.error("%s: %s", self.instance_name, explained(error))
        self.log(_for_host(explained(error)), Fmi2Status.error)

    def _check_mode(self, call: str, mode: int) -> None:
        if self._mode != mode:
            raise ModelError(
                f"{call} was called {_MODE_NAMES[self._mode]}; call it {_MODE_NAMES[mode]}"
            )

    def setup_experiment(
        self, start_time: float, stop_time: float | None, tolerance: float | None
    ) -> None:
        stop_time = math.inf if stop_time is None else stop_time
        with _RefuseOnError(self):
            self._check_mode("fmi2SetupExperiment", _INSTANTIATED)
            if not (math.isfinite(start_time) and stop_time >= start_time):
                raise ModelError(
                    f"startTime = {start_time:.12g}, stopTime = {stop_time:.12g}: give a finite "
                    "start, and a stop that is not before it"
                )
            self._time, self._stop_time = start_time, stop_time

    def enter_initialization_mode(self) -> None:
        with _RefuseOnError(self):
            self._check_mode("fmi2EnterInitializationMode", _INSTANTIATED)
            self._mode = _INITIALIZING

    def exit_initialization_mode(self) -> None:
        with _RefuseOnError(self):
            self._check_mode("fmi2ExitInitializationMode", _INITIALIZING)
            self._component.start(self._time)
            self._mode = _STEPPING

    def terminate(self) -> None:
        with _RefuseOnError(self):
            self._check_mode("fmi2Terminate", _STEPPING)
            self._mode = _TERMINATED

    def do_step(self, current_time: float, step_size: float) -> bool:
        if self._refused:
            return False
        with _RefuseOnError(self):
            self._check_mode("fmi2DoStep", _STEPPING)
            if step_size != 0:
                self._check_step(current_time, step_size)
                was_settled = self._is_settled()
                codes = {n: self._component.get(n) for n in self._alarms}
                self._component.step(step_size)
                self._time = current_time + step_size
                if was_settled and not self._is_settled():
                    self.log(_UNSETTLED.format(self._time), Fmi2Status.warning)
                self._log_new_alarms(codes)
        return not self._refused

    def _log_new_alarms(self, old_codes: Mapping[int, float]) -> None:
        messages = [
            f"at t = {self._time:.12g} s, {texts[int(code) - 1]}"
            for position, texts in self._alarms.items()
            if (code := self._component.get(position)) > old_codes[position]
        ]
        # A scene passes on what the FMUs in it log.
        for message in (*messages, *getattr(self._component, "new_warnings", list)()):
            _LOGGER.warning("%s: %s", self.instance_name, message)
            self.log(_for_host(message), Fmi2Status.warning)

    def _is_settled(self) -> bool:
        return self._settled is None or self._component.get(self._settled) != 0

    def _check_step(self, time: float, step: float) -> None:
        if not 0 < step < math.inf:
            raise ModelError(f"communicationStepSize = {step:g}: give a finite number above 0")
        # As in the native shell: hosts round their clocks, some to nanoseconds.
        tolerance = 1e-3 * step + 1e-9 + 1e-12 * abs(self._time)
        if not abs(time - self._time) <= tolerance:
            raise ModelError(
                f"a step starts at t = {time:.12g} s but the FMU stands at {self._time:.12g}; "
                "start where the last step ended, or go back with fmi2SetFMUstate"
            )
        if time + step > self._stop_time + tolerance:
            raise ModelError(
                f"a step ends at t = {time + step:.12g} s, past stopTime = {self._stop_time:.12g}; "
                "shorten it or raise stopTime"
            )

    def _get(self, references: Sequence[int], type_name: str) -> list[float]:
        with _RefuseOnError(self):
            return list(map(self._component.get, self._select(references, type_name).positions))
        return [math.nan] * len(references)

    def _set_hint(self, variable: Variable, value: float) -> str | None:
        if variable.role == "output":
            return "this is an output; set only inputs and parameters"
        if variable.role == "fixed" and self._mode >= _STEPPING:
            return "this is read only at the start; set it before fmi2ExitInitializationMode"
        if self._mode == _TERMINATED:
            return "the run has ended; call fmi2Reset first"
        return variable.hint_for(value)

    def _set(self, references: Sequence[int], values: Sequence[Any], type_name: str) -> None:
        """Sets all of the values or none."""
        with _RefuseOnError(self):
            positions, variables, guarded = self._select(references, type_name)
            # For speed, finite values are checked only where a variable may refuse one.
            is_plain = self._mode != _TERMINATED and math.isfinite(sum(values))
            if problems := [
                f"{variables[place].name} = {values[place]:.12g}: {hint}"
                for place in (guarded if is_plain else range(len(values)))
                if (hint := self._set_hint(variables[place], values[place]))
            ]:
                raise ModelError(*problems)
            assign = self._component.set
            for position, value in zip(positions, values, strict=True):
                assign(position, float(value))

    def get_real(self, vrs: Sequence[int]) -> list[float]:
        return self._get(vrs, "Real")

    def get_boolean(self, vrs: Sequence[int]) -> list[bool]:
        return [value == 1 for value in self._get(vrs, "Boolean")]

    def get_integer(self, vrs: Sequence[int]) -> list[int]:
        return [0 if math.isnan(value) else int(value) for value in self._get(vrs, "Integer")]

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
        with _RefuseOnError(self):
            header = _SAVED_HEADER.pack(self._time, self._stop_time, self._mode, self._refused)
            body = self._guid + header + self._component.save()
            return body + _CHECKSUM.pack(zlib.crc32(body, self._checksum_start))
        return b""

    def _set_fmu_state(self, state: bytes) -> None:
        with _RefuseOnError(self):
            body, checksum = state[: -_CHECKSUM.size], state[-_CHECKSUM.size :]
            if not self._guid.startswith(state[: len(self._guid)]):
                raise ModelError(
                    "the state is not from this FMU; restore it into the FMU that saved it"
                )
            if not body or checksum != _CHECKSUM.pack(zlib.crc32(body, self._checksum_start)):
                raise ModelError(
                    "the state is damaged, or from another version of shaftnet; store and read all "
                    "of it, as binary data, under one version"
                )
            header = _SAVED_HEADER.unpack_from(body, len(self._guid))
            self._component.restore(body[len(self._guid) + _SAVED_HEADER.size :])
            self._time, self._stop_time, self._mode, self._refused = header

    @staticmethod
    def _fmu_state_to_bytes(state: bytes) -> bytes:
        return state

    @staticmethod
    def _fmu_state_from_bytes(state: bytes) -> bytes:
        return state
