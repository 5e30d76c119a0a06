"""Networks, bodies, tyres and other FMUs, run together."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.doubts import collected, reporting
from shaftnet.core._base.errors import check_choice
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.time_limit import time_limit
from shaftnet.core._base.variable import Variable, matching
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.fields import checked
from shaftnet.core._language.cycles import CYCLE
from shaftnet.core._language.scope import read_scope
from shaftnet.core._model.file import read_model_data
from shaftnet.core._network import cycle_left
from shaftnet.core._tables.columns import Columns
from shaftnet.core._timeseries.input_timing import Sampling, timed_inputs
from shaftnet.core._timeseries.inputs import Inputs, named_inputs
from shaftnet.core._timeseries.time_grid import (
    STEP,
    UNSTATED_DURATION,
    UNSTATED_STEP,
    checked_timeout,
)

from .._importer.unpacked import Unpacked
from .._master.task import Progress
from .keys import INLINE_NETWORK, SCENE
from .layout.check import Layout, check_scene
from .layout.from_ssp import is_ssp, ssp_layout
from .runs.events import OnEvent
from .runs.prepared import Prepared
from .runs.stepping import SceneRun
from .runs.timed_run import TimedRun
from .wiring.actuators import ActuatorSubsystem, loose_actuators

if TYPE_CHECKING:
    import xarray as xr

Master = Literal["ordered", "jacobi"]


def _read(lay_out: Callable[..., Layout], *arguments: Any) -> Layout:
    with collected() as messages:
        layout = lay_out(*arguments)
    return replace(layout, warnings=tuple(messages))


def _following(cycle: Any, data: Mapping[str, Any], layout: Layout) -> dict[str, Any]:
    """A scene's keys, with this cycle for each of its networks that follows one."""
    members = layout.subsystems.items()
    followers = {name for name, each in members if each.network and cycle_left(each.network)}
    if not followers:
        raise ModelError("follows no cycle; add the library's `driver` to its assemblies")
    # Read here, since its path starts from the working folder and not from the scene's.
    checker = Checker()
    read = read_scope(checker, {CYCLE: cycle}).cycle
    checker.finish()
    assert read
    given = {CYCLE: read.written}
    keys = {**data, **given} if INLINE_NETWORK in followers else dict(data)
    if named := data.get("networks"):
        keys["networks"] = [each | given if each["name"] in followers else each for each in named]
    return keys


class Scene:
    """Networks, bodies, tyres and components, each an FMU, with the connections between them.

    Loading a scene runs the code of its Python components; simulating it runs that of its FMUs.

    Args:
        **keys: The keys of a scene file. Paths in them start from the working folder.

    Raises:
        ModelError: If the scene is wrong. It lists every mistake.
    """

    def __init__(self, **keys: Any) -> None:
        self._open(_read(check_scene, keys, Path.cwd()))

    @classmethod
    def load(cls, path: FilePath, *, cycle: Any = None) -> Self:
        """Reads a scene file, and the files that it names, or an SSP archive.

        Args:
            path: A .toml or .json file, or an .ssp file with a flat system of FMUs.
            cycle: A drive cycle in place of that of each network which follows one: "nedc", the
                path of a table, or anything else that the key `cycle` takes.

        Returns:
            The checked scene.
        """
        scene = cls.__new__(cls)
        if is_ssp(path):
            if cycle is not None:
                raise ModelError(f"{path}: its FMUs hold their cycles; export it with this cycle")
            scene._open(_read(ssp_layout, path))
            return scene
        data = read_model_data(path, SCENE)
        place = Path(path).absolute().parent, Path(path).stem
        try:
            layout = _read(check_scene, data, *place)
            if cycle is not None:
                layout = _read(check_scene, _following(cycle, data, layout), *place)
            scene._open(layout)
        except ModelError as error:
            raise error.within(path) from None
        return scene

    def _open(self, layout: Layout) -> None:
        self._layout, self._prepared = layout, Prepared(layout)

    @property
    def name(self) -> str:
        """The name that its results carry."""
        return self._layout.name

    @reporting
    def simulate(
        self,
        duration: float | str = UNSTATED_DURATION,
        step: float | str = UNSTATED_STEP,
        inputs: Inputs = None,
        *,
        master: Master = "ordered",
        outputs: Iterable[str] | None = None,
        progress: Progress | None = None,
        on_event: OnEvent | None = None,
        columns: Columns = None,
        sampling: Sampling = "start",
        from_first_row: bool = False,
        timeout: float | str | None = None,
    ) -> "xr.Dataset":
        """Runs the scene from its start.

        Trouble in a coupling gives a RuntimeWarning, and a line in the result's "warnings"
        attribute.

        Args:
            duration: How long to run (s). By default to the end of a `cycle`, or else the
                longest that a member proposes. shaftnet's own propose 10.
            step: The time between the result's rows, and each FMU's step unless the scene's
                `steps` gives it another (s). By default the shortest that a member proposes.
                shaftnet's own propose 1/60.
            inputs: As for `ShaftNetwork.simulate`. A function may also take `(time, state)`, and
                is then called with the `SceneState` at the start of each step. With `on_event`,
                a function of the time alone is called as the run reaches that time, too.
            master: Under "ordered", an FMU sees what those before it have just computed. Under
                "jacobi", as in most hosts, it sees all others one step late.
            outputs: The names of the outputs to record, with `*` as a wildcard.
            progress: Called now and then with the time done and the duration (s).
            on_event: Called with each `Event`, such as a joint's break, as the run reaches it.
            columns: As for `ShaftNetwork.simulate`.
            sampling: As for `ShaftNetwork.simulate`.
            from_first_row: As for `ShaftNetwork.simulate`.
            timeout: The clock time after which the run fails (s). By default there is none.

        Returns:
            The inputs and outputs over `time`, and any events along `event`. If an FMU ends the
            run itself, the attribute "ended" says which, and when.

        Raises:
            FmuError: If an FMU fails. It holds the result so far.
            Interrupted: On Ctrl-C. It holds the result so far.
        """
        prepared = self._prepared
        check_choice("master", master, get_args(Master))
        recorded = recorded_outputs(self, outputs)
        if progress is not None and not callable(progress):
            raise ModelError(f"progress = {progress!r}: give a function of (time done, duration)")
        if on_event is not None and not callable(on_event):
            raise ModelError(f"on_event = {on_event!r}: give a function of one event")
        settable = prepared.settable
        inputs = timed_inputs(named_inputs(inputs, settable, columns), sampling, from_first_row)
        prepared.refuse_connected(inputs)
        if duration is UNSTATED_DURATION:
            duration = prepared.cycle_duration or prepared.experiment.duration
        step = prepared.experiment.step if step is UNSTATED_STEP else step
        how = master == "ordered", progress, on_event
        with time_limit(checked_timeout(timeout)):
            return TimedRun(prepared, {}, duration, step, inputs, recorded, *how).result()

    def start(self, step: float | str = UNSTATED_STEP, *, master: Master = "ordered") -> SceneRun:
        """Starts a run that the caller steps, as a game or a controller's test does.

        Args:
            step: The longest step that a member takes, unless `steps` gives it its own (s).
                The default is that of `simulate`.
            master: As for `simulate`.

        Returns:
            The run at t = 0. Any number of runs of one scene can go on at once.

        Raises:
            FmuError: If a member fails to start.
        """
        check_choice("master", master, get_args(Master))
        step = self._prepared.experiment.step if step is UNSTATED_STEP else step
        step = checked("step", step, STEP)
        return SceneRun(self._prepared, step, master == "ordered")

    def __getstate__(self) -> Layout:
        return self._layout

    def __setstate__(self, layout: Layout) -> None:
        self._open(layout)

    def __repr__(self) -> str:
        return f"<Scene {self.name!r}: {', '.join(self._layout.subsystems)}>"


def recorded_outputs(scene: Scene, patterns: Iterable[str] | None) -> dict[str, Variable]:
    """The outputs that the patterns select; with none, the usual ones, less those of events."""
    outputs = scene._prepared.outputs
    if patterns is None:
        return dict(scene._prepared.usual_outputs)
    wanted = matching(patterns, outputs, "state variable")
    return {name: variable for name, variable in outputs.items() if name in wanted}


def layout_of(scene: Scene) -> Layout:
    """Its FMUs, their wiring and the names of their variables."""
    return scene._layout


def prepared_of(scene: Scene) -> Prepared:
    return scene._prepared


def scene_of(layout: Layout) -> Scene:
    scene = Scene.__new__(Scene)
    scene._open(layout)
    return scene


def as_fmus(scene: Scene) -> Scene:
    """The scene with each member exported and loaded, as another tool would run it."""
    loaded = scene_of(scene._layout)
    loaded._prepared = Prepared(scene._layout, as_fmus=True)
    return loaded


def unpacked_fmu(scene: Scene, fmu: str) -> Unpacked:
    """One of its FMUs, ready to run. It is exported on first use."""
    return scene._prepared.fmu(fmu)


def scene_hashes(scene: Scene) -> dict[str, str]:
    """The SHA-256 of each FMU that it has loaded."""
    return {name: fmu.sha256 for name, fmu in scene._prepared.unpacked.items()}


def settable_variables(scene: Scene) -> dict[str, Variable]:
    """The inputs that no connection feeds, and the parameters."""
    return dict(scene._prepared.settable)


class FmuSummary(NamedTuple):
    name: str
    kind: str
    # None where it takes the step of the run.
    step: float | None
    connected_inputs: int
    network: ShaftNetwork | None


class SceneSummary(NamedTuple):
    # In the ordered master's order.
    fmus: list[FmuSummary]
    # About the scene; a network's own, such as a part's `problem`, come from checking it.
    warnings: list[str]


def scene_summary(scene: Scene) -> SceneSummary:
    """What `shaftnet check` prints of a scene."""
    layout = layout_of(scene)
    connected = Counter(fmu for fmu, _ in layout.sources)
    linked = {*connected, *(fmu for fmu, _ in layout.sources.values())}
    fmus = [
        FmuSummary(name, m.kind, layout.steps.get(name), connected[name], m.network)
        for name, m in layout.subsystems.items()
    ]
    loose = [
        f"component {fmu.name!r}: is connected to nothing; add `connections`, or remove it"
        for fmu in fmus
        if fmu.kind == "component" and fmu.name not in linked and len(fmus) > 1
    ]
    loose += (
        f
        for m in layout.subsystems.values()
        if isinstance(m, ActuatorSubsystem)
        for f in m.warnings
    )
    loose += loose_actuators(layout.subsystems, layout.sources)
    return SceneSummary(fmus, [*layout.warnings, *loose])
