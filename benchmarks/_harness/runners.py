"""A scene's run on each side. Only the C loop is timed, from a fresh start every time."""

import ctypes
from collections.abc import Mapping, Sequence
from ctypes import c_double, c_int, c_size_t, c_uint, c_void_p
from functools import cache, partial
from pathlib import Path

import fmpy
import mujoco
import numpy as np

from shaftnet import Clutch
from shaftnet.core._native.build import built_for_host, host_platform
from shaftnet.core._network import kernel_of
from shaftnet.core._runtime.variables import output_bindings
from shaftnet.fmus import export_fmu
from shaftnet.fmus._builder.native import fmi_header_folder
from shaftnet.studies._sweep.newer_outputs import is_newer

from .scene import STEP, STEP_COUNT, TIMES, Array, Scene
from .timing import Clock, timed


@cache
def _loops() -> ctypes.CDLL:
    source = Path(__file__).with_name("loops.c")
    return ctypes.CDLL(str(built_for_host("loops", source, [f"-I{fmi_header_folder()}"])))


def _pointer(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def _table(columns: Sequence[Array]) -> Array:
    """A row for each step."""
    return np.ascontiguousarray(np.reshape(columns, (len(columns), STEP_COUNT)).T, float)


class BareFmu:
    """Steps the binary of an FMU, which it unpacks beside it. Inputs have a value a step."""

    def __init__(
        self, path: Path, inputs: Mapping[str, Array], outputs: Sequence[str] = ()
    ) -> None:
        folder = path.with_suffix("")
        description = fmpy.read_model_description(fmpy.extract(path, folder), validate=False)
        self._fmu = fmpy.instantiate_fmu(str(folder), description)
        self._name, self._driven = path.stem, list(inputs)
        self._references = {v.name: v.valueReference for v in description.modelVariables}
        self._inputs = _table(list(inputs.values()))
        types = {v.name: v.type for v in description.modelVariables}
        self._reals = [name for name in outputs if types[name] != "Boolean"]
        self._flags = [name for name in outputs if types[name] == "Boolean"]
        self.output_count = len(outputs)

    def _listed(self, names: Sequence[str]) -> tuple[object, c_size_t]:
        references = (c_uint * len(names))(*(self._references[name] for name in names))
        return references, c_size_t(len(names))

    def _restart(self) -> None:
        self._fmu.reset()
        self._fmu.setupExperiment()
        self._fmu.enterInitializationMode()
        self._fmu.exitInitializationMode()

    def run(
        self, clock: Clock, read_outputs: bool = False, held: Mapping[str, float] | None = None
    ) -> float:
        """Seconds for one step. `held` is set once, before the first."""
        fmu = self._fmu
        self._restart()
        if held:
            fmu.setReal([self._references[name] for name in held], list(held.values()))
        reals, flags = (self._reals, self._flags) if read_outputs else ([], [])
        calls = ("fmi2DoStep", "fmi2SetReal", "fmi2GetReal", "fmi2GetBoolean")
        arguments = (
            *(c_void_p(fmu.component), *(getattr(fmu.dll, call) for call in calls)),
            *(c_size_t(STEP_COUNT), c_double(STEP)),
            *(*self._listed(self._driven), _pointer(self._inputs)),
            *(*self._listed(reals), (c_double * len(reals))()),
            *(*self._listed(flags), (c_int * len(flags))()),
        )
        loop = _loops().run_fmu
        start = clock()
        status = loop(*arguments)
        seconds = clock() - start
        if status:
            raise RuntimeError(f"{self._name}: the FMU refused a call; see its log above")
        return seconds / STEP_COUNT

    def read(self, name: str) -> float:
        """As the last run left it."""
        return float(self._fmu.getReal([self._references[name]])[0])

    def close(self) -> None:
        self._fmu.freeInstance()


class FmuRunner(BareFmu):
    """The scene's network, exported and unpacked in `folder`.

    It reads the outputs of the first release, so that new outputs leave its figures comparable.
    """

    def __init__(self, scene: Scene, folder: Path) -> None:
        path = export_fmu(scene.network, folder.with_suffix(".fmu"), platforms=["host"])
        variables = (each.variable for each in output_bindings(kernel_of(scene.network).lowered))
        super().__init__(path, scene.inputs, [v.name for v in variables if not is_newer(v)])
        self._scene = scene

    def speeds(self) -> Array:
        """Of every part, as the last run left them."""
        names = (f"parts.{part.name}.speed" for part in self._scene.network.parts)
        return np.array(self._fmu.getReal([self._references[name] for name in names]))

    def trace(self) -> Array:
        """The speeds after each step of an untimed run."""
        self._restart()
        references, rows = [self._references[name] for name in self._scene.inputs], []
        for time, inputs in zip(TIMES, self._inputs, strict=True):
            self._fmu.setReal(references, inputs.tolist())
            self._fmu.doStep(time, STEP)
            rows.append(self.speeds())
        return np.array(rows)


class MujocoRunner:
    """Replays numbers that a rehearsal worked out, so that MuJoCo pays for nothing but `mj_step`.

    MuJoCo has no torque curves, so its motors give the torques of shaftnet's run.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._model = model = mujoco.MjModel.from_xml_string(scene.mjcf)
        self._data = mujoco.MjData(model)
        [library] = Path(mujoco.__file__).parent.glob(f"*mujoco*{host_platform().suffix}*")
        self._mj_step = ctypes.CDLL(str(library)).mj_step
        self._rehearse()

    def _restart(self) -> None:
        mujoco.mj_resetData(self._model, self._data)
        self._data.qvel = [part.speed for part in self._scene.network.state().parts.values()]

    def _rehearse(self) -> None:
        scene, model, data = self._scene, self._model, self._data
        inputs = {name: (TIMES, values) for name, values in scene.inputs.items()}
        result = scene.network.simulate(STEP_COUNT * STEP, STEP, inputs)
        driven = [model.actuator(n).name for n in range(model.nu)]
        torques = _table([result[f"parts.{part}.torque"].values[1:] for part in driven])
        clutches = [k for k in scene.network.links if f"{k.name}.engage" in inputs]
        gears = [k for k in scene.network.links if f"{k.name}.ratio" in inputs]
        frictions = [
            model.tendon_frictionloss[model.tendon(link.name).id :][:1] for link in clutches
        ]
        laws = [model.equality(link.name).data[:2] for link in gears]
        written = [data.ctrl, *frictions, *laws]
        self._restart()
        rows, speeds = [], []
        for n in range(STEP_COUNT):
            data.ctrl = torques[n]
            for link, friction in zip(clutches, frictions, strict=True):
                assert isinstance(link, Clutch)
                friction[0] = link.capacity * scene.inputs[f"{link.name}.engage"][n]
            for link, law in zip(gears, laws, strict=True):
                # angle of a = offset + ratio × angle of b, so a shift needs a new offset.
                ratio = scene.inputs[f"{link.name}.ratio"][n]
                law[:] = law[0] + (law[1] - ratio) * data.joint(link.ends["b"]).qpos[0], ratio
            rows.append(np.concatenate(written))
            mujoco.mj_step(model, data)
            speeds.append(self.speeds())
        self._inputs, self._trace = np.array(rows), np.array(speeds)
        places = [view.ctypes.data + 8 * n for view in written for n in range(len(view))]
        self._places = (c_void_p * len(places))(*places)

    def run(self, clock: Clock) -> float:
        """Seconds for one step."""
        self._restart()
        arguments = (
            *(self._mj_step, c_void_p(self._model._address), c_void_p(self._data._address)),
            *(c_size_t(STEP_COUNT), self._places, c_size_t(len(self._places))),
            _pointer(self._inputs),
        )
        return timed(clock, partial(_loops().run_mujoco, *arguments)) / STEP_COUNT

    def speeds(self) -> Array:
        """Of every part, as the last run left them."""
        return np.array(self._data.qvel)

    def trace(self) -> Array:
        """The speeds after each step of an untimed run."""
        return self._trace
