"""A scene's run on each side. Only the C loop is timed, from a fresh start every time."""

import ctypes
import time
from collections.abc import Sequence
from ctypes import c_double, c_int, c_size_t, c_uint, c_void_p
from functools import cache
from pathlib import Path

import fmpy
import mujoco
import numpy as np

from shaftnet.core._compiler import (
    COMPILE_FLAGS,
    LINK_FLAGS,
    RUNTIME_SOURCE,
    built_once,
    compile_c,
    host_platform,
)
from shaftnet.fmus import export_fmu
from shaftnet.fmus._native import fmi_header_folder

from ._scene import STEP, STEP_COUNT, TIMES, Array, Scene


@cache
def _loops() -> ctypes.CDLL:
    host = host_platform()
    name, sources = "loops" + host.suffix, [Path(__file__).with_name("loops.c"), RUNTIME_SOURCE]
    flags = (*COMPILE_FLAGS, *LINK_FLAGS, f"-I{fmi_header_folder()}")
    arguments = (*flags, *map(str, sources), "-o", name)
    library = built_once(name, host, sources, lambda folder: compile_c(arguments, host, folder))
    return ctypes.CDLL(str(library))


def _pointer(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def _table(columns: Sequence[Array]) -> Array:
    """A row for each step."""
    return np.ascontiguousarray(np.reshape(columns, (len(columns), STEP_COUNT)).T, float)


class FmuRunner:
    """Steps the binary of the scene's exported FMU, which it unpacks in `folder`."""

    def __init__(self, scene: Scene, folder: Path) -> None:
        path = export_fmu(scene.network, folder.with_suffix(".fmu"), platforms=["host"])
        description = fmpy.read_model_description(fmpy.extract(path, folder), validate=False)
        self._fmu = fmpy.instantiate_fmu(str(folder), description)
        self._scene = scene
        self._references = {v.name: v.valueReference for v in description.modelVariables}
        self._inputs = _table(list(scene.inputs.values()))
        outputs = description.outputs
        self._reals = [o.variable.name for o in outputs if o.variable.type == "Real"]
        self._flags = [o.variable.name for o in outputs if o.variable.type == "Boolean"]
        self.output_count = len(outputs)

    def _listed(self, names: Sequence[str]) -> tuple[object, c_size_t]:
        references = (c_uint * len(names))(*(self._references[name] for name in names))
        return references, c_size_t(len(names))

    def run(self, read_outputs: bool = False) -> float:
        """Seconds for one step."""
        fmu = self._fmu
        fmu.reset()
        fmu.setupExperiment()
        fmu.enterInitializationMode()
        fmu.exitInitializationMode()
        reals, flags = (self._reals, self._flags) if read_outputs else ([], [])
        calls = ("fmi2DoStep", "fmi2SetReal", "fmi2GetReal", "fmi2GetBoolean")
        arguments = (
            *(c_void_p(fmu.component), *(getattr(fmu.dll, call) for call in calls)),
            *(c_size_t(STEP_COUNT), c_double(STEP)),
            *(*self._listed(list(self._scene.inputs)), _pointer(self._inputs)),
            *(*self._listed(reals), (c_double * len(reals))()),
            *(*self._listed(flags), (c_int * len(flags))()),
        )
        loop = _loops().run_fmu
        start = time.perf_counter()
        status = loop(*arguments)
        seconds = time.perf_counter() - start
        if status:
            raise RuntimeError(f"{self._scene.name}: the FMU refused a call; see its log above")
        return seconds / STEP_COUNT

    def speed(self, part: str) -> float:
        return float(self._fmu.getReal([self._references[f"parts.{part}.speed"]])[0])

    def close(self) -> None:
        self._fmu.freeInstance()


class MujocoRunner:
    """MuJoCo has no torque curves, so its motors replay the torques of shaftnet's run, for free."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._model = model = mujoco.MjModel.from_xml_string(scene.mjcf)
        self._data = mujoco.MjData(model)
        inputs = {name: (TIMES, values) for name, values in scene.inputs.items()}
        result = scene.network.simulate(STEP_COUNT * STEP, STEP, inputs)
        driven = [model.actuator(n).name for n in range(model.nu)]
        self._torques = _table([result[f"parts.{part}.torque"].values[1:] for part in driven])
        [library] = Path(mujoco.__file__).parent.glob(f"*mujoco*{host_platform().suffix}*")
        self._mj_step = ctypes.CDLL(str(library)).mj_step

    def run(self) -> float:
        """Seconds for one step."""
        model, data = self._model, self._data
        mujoco.mj_resetData(model, data)
        for name, part in self._scene.network.state().parts.items():
            data.joint(name).qvel = part.speed
        arguments = (
            *(self._mj_step, c_void_p(model._address), c_void_p(data._address)),
            *(c_size_t(STEP_COUNT), _pointer(data.ctrl), c_size_t(model.nu)),
            _pointer(self._torques),
        )
        loop = _loops().run_mujoco
        start = time.perf_counter()
        loop(*arguments)
        return (time.perf_counter() - start) / STEP_COUNT

    def speed(self, part: str) -> float:
        return float(self._data.joint(part).qvel[0])
