"""Networks, bodies, tyres and other FMUs, run together."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

from shaftnet.core import Interrupted, ModelError, ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import collected, reporting, warn
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.variable import Variable, matching
from shaftnet.core._declaration.fields import checked
from shaftnet.core._model.file import read_model_data
from shaftnet.core._tables.columns import Columns
from shaftnet.core._timeseries.input_timing import Sampling, timed_inputs
from shaftnet.core._timeseries.inputs import Inputs, named_inputs
from shaftnet.core._timeseries.recorder import Recorder
from shaftnet.core._timeseries.time_grid import (
    DEFAULT_DURATION,
    DEFAULT_STEP,
    STEP,
    make_grid,
)

from .._builder.options import check_choice
from .._master.instance import Unpacked, unprinted_logs
from .._master.master import run
from .._master.task import FmuError, Progress, Trace, Track
from .check import Layout, check_scene
from .coupling_errors import coupling_columns, coupling_warnings
from .events import EventLog, OnEvent, is_event_output
from .live_inputs import LiveInputs, takes_state
from .prepared import Prepared
from .stepping import SceneRun
from .tables import SCENE
from .wiring.actuators import ActuatorSubsystem, loose_actuators

if TYPE_CHECKING:
    import xarray as xr

Master = Literal["ordered", "jacobi"]


def _read(*arguments: Any) -> Layout:
    with collected() as messages:
        layout = check_scene(*arguments)
    return replace(layout, warnings=tuple(messages))


class Scene:
    """Networks, bodies, tyres and components, each an FMU, with the connections between them.

    Loading a scene runs the code of its Python components; simulating it runs that of its FMUs.

    Args:
        **keys: The keys of a scene file. Paths in them start from the working folder.

    Raises:
        ModelError: If the scene is wrong. It lists every mistake.
    """

    def __init__(self, **keys: Any) -> None:
        self._open(_read(keys, Path.cwd()))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads a scene file, and the files that it names.

        Args:
            path: A .toml or .json file.

        Returns:
            The checked scene.
        """
        data = read_model_data(path, SCENE)
        scene = cls.__new__(cls)
        try:
            scene._open(_read(data, Path(path).absolute().parent, Path(path).stem))
        except ModelError as error:
            raise error.within(path) from None
        return scene

    def _open(self, layout: Layout) -> None:
        self._layout, self._prepared = layout, Prepared(layout)
        # Values that each run sets before its start.
        self._starts: Mapping[str, float] = {}

    @property
    def name(self) -> str:
        """The name that its results carry."""
        return self._layout.name

    @reporting
    def simulate(
        self,
        duration: float | str = DEFAULT_DURATION,
        step: float | str = DEFAULT_STEP,
        inputs: Inputs = None,
        *,
        master: Master = "ordered",
        outputs: Iterable[str] | None = None,
        progress: Progress | None = None,
        on_event: OnEvent | None = None,
        columns: Columns = None,
        sampling: Sampling = "start",
        from_first_row: bool = False,
    ) -> "xr.Dataset":
        """Runs the scene from its start.

        Trouble in a coupling gives a RuntimeWarning, and a line in the result's "warnings"
        attribute.

        Args:
            duration: How long to run (s).
            step: The time between the result's rows, and each FMU's step unless the scene's
                `steps` gives it another (s).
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

        Returns:
            The inputs and outputs over `time`, and any events along `event`.

        Raises:
            FmuError: If an FMU fails. It holds the result so far.
            Interrupted: On Ctrl-C. It holds the result so far.
        """
        layout, prepared = self._layout, self._prepared
        check_choice("master", master, get_args(Master))
        recorded = recorded_outputs(self, outputs)
        if progress is not None and not callable(progress):
            raise ModelError(f"progress = {progress!r}: give a function of (time done, duration)")
        if on_event is not None and not callable(on_event):
            raise ModelError(f"on_event = {on_event!r}: give a function of one event")
        settable = prepared.settable
        inputs = timed_inputs(named_inputs(inputs, settable, columns), sampling, from_first_row)
        prepared.refuse_connected(inputs)
        recorder = Recorder(0.0, duration, step, len(recorded) + len(inputs))
        functions: dict[str, Any] = {
            name: each
            for name, each in inputs.items()
            if name in settable and settable[name].role != "fixed"
            if takes_state(each) or (on_event and callable(each))
        }
        known = {name: each for name, each in inputs.items() if name not in functions}
        given = recorder.sampled(known, settable)
        own_steps = {fmu: own for fmu, own in layout.steps.items() if own != recorder.grid.step}
        tracks = _tracks(prepared, duration, own_steps, recorder, known)
        events = EventLog(layout, on_event)
        live = LiveInputs(prepared, functions, {n: t.grid for n, t in tracks.items()}, events)
        tasks = prepared.tasks(own_steps, {**self._starts, **live.starts()})
        read = [name for name in recorded if name in layout.names]
        endpoints = [layout.names[name] for name in read]
        peaks = [layout.names[name] for name in read if recorded[name].is_peak]

        def take(samples: Array, traces: Mapping[str, Trace]) -> None:
            first, count = recorder.rows_done, len(samples)
            times = recorder.next_times(count)
            columns = coupling_columns(layout, traces, times) if len(read) < len(recorded) else {}
            columns.update(zip(read, samples.T, strict=True))
            driven = dict(zip(known, given.rows(first, first + count).T, strict=True))
            driven |= live.columns(times)
            recorder.add(count, [*(driven[n] for n in inputs), *(columns[n] for n in recorded)])

        recorder.begin(layout.name, [*map(settable.__getitem__, inputs), *recorded.values()])
        with unprinted_logs():
            what = tasks, list(tracks.values()), recorder, endpoints, take
            outcome = run(*what, master == "ordered", progress, live.watch(), peaks)

        result = recorder.result()
        events.add_to(result)
        live.warn_of_shares()
        warn(*prepared.warnings)
        warn(*coupling_warnings(layout, outcome.traces, recorder.grid.times[: recorder.rows_done]))
        if outcome.failure:
            raise FmuError(*outcome.failure, result)
        if outcome.is_interrupted:
            raise Interrupted(result)
        return result

    def start(self, step: float | str = DEFAULT_STEP, *, master: Master = "ordered") -> SceneRun:
        """Starts a run that the caller steps, as a game or a controller's test does.

        Args:
            step: The longest step that a member takes, unless `steps` gives it its own (s).
            master: As for `simulate`.

        Returns:
            The run at t = 0. Any number of runs of one scene can go on at once.

        Raises:
            FmuError: If a member fails to start.
        """
        check_choice("master", master, get_args(Master))
        step = checked("step", step, STEP)
        return SceneRun(self._prepared, step, master == "ordered", self._starts)

    def __getstate__(self) -> Layout:
        return self._layout

    def __setstate__(self, layout: Layout) -> None:
        self._open(layout)

    def __repr__(self) -> str:
        return f"<Scene {self.name!r}: {', '.join(self._layout.subsystems)}>"


def _tracks(
    prepared: Prepared,
    duration: float | str,
    own_steps: Mapping[str, float],
    recorder: Recorder,
    inputs: Mapping[str, Any],
) -> dict[str, Track]:
    names, tracks = prepared.layout.names, {}
    for fmu, traced in prepared.traced.items():
        own = {name: inputs[name] for name in inputs if names[name][0] == fmu}
        grid = recorder.grid
        if fmu in own_steps:
            grid = make_grid(0.0, duration, own_steps[fmu], len(traced) + len(own))
        given = recorder.driving(own, prepared.settable, grid).rows
        tracks[fmu] = Track(grid, [names[name][1] for name in own], given, traced)
    return tracks


def recorded_outputs(scene: Scene, patterns: Iterable[str] | None) -> dict[str, Variable]:
    """The outputs that the patterns select; with none, all but those that make up events."""
    outputs = scene._prepared.outputs
    if patterns is None:
        return {name: v for name, v in outputs.items() if not is_event_output(v)}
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


def starting_with(scene: Scene, values: Mapping[str, float]) -> Scene:
    """The scene with other values for some of its parameters. The two share their members."""
    changed = scene_of(scene._layout)
    changed._prepared, changed._starts = scene._prepared, values
    return changed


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
