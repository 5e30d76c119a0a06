"""Steps an FMI 2.0 co-simulation FMU through FMPy."""

import contextlib
import ctypes
import os
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._compiler import host_platform
from shaftnet.core._component import Variable, matching
from shaftnet.core._errors import suggest
from shaftnet.core._files import FilePath
from shaftnet.core._results import make_dataset
from shaftnet.core._schedule import Array, Grid, Input, make_grid, sample_inputs

from ._contents import FmuContents, read_fmu
from ._description import DEFAULT_DURATION, DEFAULT_STEP

if TYPE_CHECKING:
    import xarray as xr


class _Channel:
    """Moves a fixed list of variables to or from an FMU, with one call for each type."""

    def __init__(self, fmu: Any, contents: FmuContents, names: Sequence[str], verb: str) -> None:
        self._fmu = fmu
        self._batches = []
        for type_name, c_type in (
            ("Real", ctypes.c_double),
            ("Integer", ctypes.c_int),
            ("Boolean", ctypes.c_int),
        ):
            columns = [n for n, name in enumerate(names) if contents.types[name] == type_name]
            if columns:
                references = (ctypes.c_uint * len(columns))(
                    *(contents.references[names[n]] for n in columns)
                )
                values = (c_type * len(columns))()
                call = getattr(fmu, f"fmi2{verb}{type_name}")
                self._batches.append(
                    (np.array(columns), np.ctypeslib.as_array(values), call, references, values)
                )

    def write(self, row: Array) -> None:
        for columns, view, call, references, values in self._batches:
            view[:] = row[columns]
            call(self._fmu.component, references, len(references), values)

    def read(self, row: Array) -> None:
        for columns, view, call, references, values in self._batches:
            call(self._fmu.component, references, len(references), values)
            row[columns] = view


def _callbacks(log: Callable[[str], None]) -> Any:
    import fmpy
    from fmpy import fmi2
    from fmpy.logging import addLoggerProxy

    def logger(_: object, name: bytes, status: int, category: bytes, message: bytes) -> None:
        if status >= fmi2.fmi2Discard:
            log(message.decode(errors="replace").replace("##", "#"))

    callbacks = fmi2.fmi2CallbackFunctions()
    callbacks.logger = fmi2.fmi2CallbackLoggerTYPE(logger)
    callbacks.allocateMemory = fmi2.fmi2CallbackAllocateMemoryTYPE(fmpy.calloc)
    callbacks.freeMemory = fmi2.fmi2CallbackFreeMemoryTYPE(fmpy.free)
    addLoggerProxy(ctypes.byref(callbacks))
    return callbacks


@contextlib.contextmanager
def _instantiated(path: FilePath, contents: FmuContents) -> Iterator[Any]:
    """A failed call inside comes out as a SimulationError with what the FMU logged."""
    from fmpy.fmi1 import FMICallException
    from fmpy.fmi2 import FMU2Slave

    host = host_platform()
    if host.name not in contents.platforms:
        has = ", ".join(contents.platforms) or "no platform"
        raise ModelError(f"{path}: has binaries for {has}; export it for {host.name} too")
    messages: list[str] = []
    with tempfile.TemporaryDirectory(prefix="shaftnet-", ignore_cleanup_errors=True) as folder:
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
        library = Path(folder, "binaries", host.name, contents.identifier + host.suffix)
        working_folder = Path.cwd()
        try:
            fmu = FMU2Slave(
                guid=contents.guid,
                modelIdentifier=contents.identifier,
                unzipDirectory=folder,
                libraryPath=str(library),
                instanceName=contents.identifier,
            )
            # pythonfmu passes on messages only while logging is on.
            fmu.instantiate(callbacks=_callbacks(messages.append), loggingOn=True)
        except Exception as error:  # FMPy raises plain Exceptions here
            raise SimulationError(f"{path}: {'; '.join(messages) or error}") from None
        finally:
            # FMPy changes folder to load a library, and stays there if that fails.
            os.chdir(working_folder)
        try:
            yield fmu
        except FMICallException as error:
            raise SimulationError(f"{path}: {'; '.join(messages) or error}") from None
        finally:
            fmu.freeInstance()


def _run(
    fmu: Any, grid: Grid, inputs: _Channel, given: Array, outputs: _Channel, samples: Array
) -> None:
    times = grid.times.tolist()
    outputs.read(samples[0])
    for row, time in enumerate(times[:-1]):
        inputs.write(given[row])
        fmu.doStep(time, grid.step if row < len(times) - 2 else grid.last_step)
        outputs.read(samples[row + 1])
    fmu.terminate()


def _check_parameters(parameters: Mapping[str, float], settable: Mapping[str, Variable]) -> None:
    problems = []
    for name, value in parameters.items():
        if name not in settable:
            problems.append(f"parameter {name!r}: no such variable; {suggest(name, settable)}")
        elif mend := settable[name].fault(value):
            problems.append(f"{name} = {value:g}: {mend}")
    if problems:
        raise ModelError(*problems)


def simulate_fmu(
    path: FilePath,
    duration: float = DEFAULT_DURATION,
    step: float = DEFAULT_STEP,
    inputs: Mapping[str, Input] | None = None,
    *,
    outputs: Iterable[str] | None = None,
    parameters: Mapping[str, float] | None = None,
) -> "xr.Dataset":
    """Runs an FMU as `ShaftNetwork.simulate` runs a network. Loading an FMU runs its code.

    `inputs` may also name tunable parameters. `parameters` are set before initialization.
    """
    contents = read_fmu(path)
    inputs, parameters = inputs or {}, parameters or {}
    settable = {name: v for name, v in contents.variables.items() if v.role != "output"}
    recorded = [name for name in contents.variables if name not in settable]
    if outputs is not None:
        wanted = matching(outputs, recorded, "output")
        recorded = [name for name in recorded if name in wanted]
    grid = make_grid(0.0, duration, step, len(recorded) + len(inputs))
    given = sample_inputs(inputs, settable, grid)
    _check_parameters(parameters, settable)

    samples = np.empty((len(grid.times), len(recorded)))
    with _instantiated(path, contents) as fmu:
        fmu.setupExperiment(startTime=0.0)
        _Channel(fmu, contents, list(parameters), "Set").write(np.array(list(parameters.values())))
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        setter = _Channel(fmu, contents, list(inputs), "Set")
        _run(fmu, grid, setter, given, _Channel(fmu, contents, recorded, "Get"), samples)
    variables = (contents.variables[name] for name in (*inputs, *recorded))
    columns = zip(variables, (*given.T, *samples.T), strict=True)
    return make_dataset(contents.model_name, grid.times, columns)
