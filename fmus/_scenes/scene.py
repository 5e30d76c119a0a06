"""Networks, bodies, tyres and other FMUs, run together."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, get_args

from shaftnet.core import Interrupted, ModelError, ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.doubts import collected, reporting, warn, within
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.variable import Variable, matching
from shaftnet.core._model.file import read_model_data
from shaftnet.core._network import warnings_of
from shaftnet.core._tables.columns import Columns
from shaftnet.core._timeseries.input_timing import Sampling, timed_inputs
from shaftnet.core._timeseries.inputs import Inputs, named_inputs
from shaftnet.core._timeseries.recorder import Recorder
from shaftnet.core._timeseries.time_grid import (
    DEFAULT_DURATION,
    DEFAULT_STEP,
    make_grid,
)

from .._builder.options import check_choice
from .._master.instance import Unpacked, unprinted_logs
from .._master.master import run
from .._master.task import Endpoint, FmuError, Progress, Task, Trace
from .check import Layout, check_scene
from .coupling_errors import coupling_columns, coupling_warnings, port_variables, traced_outputs
from .events import EventLog, OnEvent, is_event_output
from .tables import SCENE
from .wiring.actuators import ActuatorSubsystem, loose_actuators
from .wiring.shafts import feedback_inputs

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
        self._layout = layout
        self._unpacked: dict[str, Unpacked] = {}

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
            inputs: As for `ShaftNetwork.simulate`.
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
        layout = self._layout
        check_choice("master", master, get_args(Master))
        recorded = recorded_outputs(self, outputs)
        if progress is not None and not callable(progress):
            raise ModelError(f"progress = {progress!r}: give a function of (time done, duration)")
        if on_event is not None and not callable(on_event):
            raise ModelError(f"on_event = {on_event!r}: give a function of one event")
        settable = settable_variables(self)
        inputs = timed_inputs(named_inputs(inputs, settable, columns), sampling, from_first_row)
        refuse_connected(self, inputs)
        recorder = Recorder(0.0, duration, step, len(recorded) + len(inputs))
        given = recorder.sampled(inputs, settable)

        tasks = _tasks(self, duration, step, recorder, inputs, settable)
        read = [name for name in recorded if name in layout.names]
        endpoints = [layout.names[name] for name in read]
        peaks = [layout.names[name] for name in read if recorded[name].is_peak]
        events = EventLog(layout, on_event)

        def take(samples: Array, traces: Mapping[str, Trace]) -> None:
            first, count = recorder.rows_done, len(samples)
            columns = coupling_columns(layout, traces, recorder.next_times(count))
            columns.update(zip(read, samples.T, strict=True))
            recorder.add(
                count, (*given.rows(first, first + count).T, *map(columns.__getitem__, recorded))
            )

        recorder.begin(layout.name, [*map(settable.__getitem__, inputs), *recorded.values()])
        with unprinted_logs():
            outcome = run(
                tasks, recorder, endpoints, take, master == "ordered", progress, events.watch, peaks
            )

        result = recorder.result()
        events.add_to(result)
        warn(*layout.warnings)
        for name, subsystem in layout.subsystems.items():
            warn(*within(name, warnings_of(subsystem.network) if subsystem.network else ()))
        warn(*loose_actuators(layout.subsystems, layout.sources))
        warn(*coupling_warnings(layout, outcome.traces, recorder.grid.times[: recorder.rows_done]))
        if outcome.failure:
            raise FmuError(*outcome.failure, result)
        if outcome.is_interrupted:
            raise Interrupted(result)
        return result

    def __getstate__(self) -> Layout:
        return self._layout

    def __setstate__(self, layout: Layout) -> None:
        self._open(layout)

    def __repr__(self) -> str:
        return f"<Scene {self.name!r}: {', '.join(self._layout.subsystems)}>"


def _tasks(
    scene: Scene,
    duration: float | str,
    step: float | str,
    recorder: Recorder,
    inputs: Mapping[str, Any],
    settable: Mapping[str, Variable],
) -> list[Task]:
    """What each FMU is to do."""
    layout, tasks = scene._layout, []
    sources: dict[str, dict[str, Endpoint]] = defaultdict(dict)
    for (fmu, name), source in layout.sources.items():
        sources[fmu][name] = source
    for fmu, traced in traced_outputs(layout).items():
        subsystem = layout.subsystems[fmu]
        own = {name: inputs[name] for name in inputs if layout.names[name][0] == fmu}
        grid = recorder.grid
        if layout.steps.get(fmu, step) != step:
            grid = make_grid(0.0, duration, layout.steps[fmu], len(traced) + len(own))
        values = recorder.driving(own, settable, grid).row
        driven = [layout.names[name][1] for name in own]
        common = (fmu, unpacked_fmu(scene, fmu), grid, driven, values, subsystem.parameters)
        feedback = [name for name in feedback_inputs(subsystem) if name in sources[fmu]]
        has_shafts = any(end.fmu == fmu for shaft in layout.shafts for end in shaft.ends)
        tasks.append(Task(*common, sources[fmu], traced, feedback, has_shafts))
    return tasks


def recorded_outputs(scene: Scene, patterns: Iterable[str] | None) -> dict[str, Variable]:
    """The outputs that the patterns select; with none, all but those that make up events."""
    layout = scene._layout
    variables = (*map(layout.variable, layout.names), *port_variables(layout))
    outputs = {variable.name: variable for variable in variables if variable.role == "output"}
    if patterns is None:
        return {name: v for name, v in outputs.items() if not is_event_output(v)}
    wanted = matching(patterns, outputs, "state variable")
    return {name: variable for name, variable in outputs.items() if name in wanted}


def refuse_connected(scene: Scene, inputs: Iterable[str]) -> None:
    """Raises a ModelError for each of these inputs that a connection feeds already."""
    layout = scene._layout
    if connected := [name for name in inputs if layout.names.get(name) in layout.sources]:
        public = {endpoint: name for name, endpoint in layout.names.items()}
        raise ModelError(
            *(
                f"input {name!r}: {public[layout.sources[layout.names[name]]]} feeds it already; "
                "leave it out, or remove that connection"
                for name in connected
            )
        )


def layout_of(scene: Scene) -> Layout:
    """Its FMUs, their wiring and the names of their variables."""
    return scene._layout


def scene_of(layout: Layout, sharing_fmus_with: Scene | None = None) -> Scene:
    """A checked layout's scene. Two may share FMUs if only the subsystems' `parameters` differ."""
    scene = Scene.__new__(Scene)
    scene._open(layout)
    if sharing_fmus_with:
        scene._unpacked = sharing_fmus_with._unpacked
    return scene


def unpacked_fmu(scene: Scene, fmu: str) -> Unpacked:
    """One of its FMUs, ready to run. It is exported on first use."""
    if fmu not in scene._unpacked:
        with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
            path = Path(folder, "exported.fmu")
            scene._layout.subsystems[fmu].export(path, ["host"])
            scene._unpacked[fmu] = Unpacked(path, label=f"component {fmu!r}")
    return scene._unpacked[fmu]


def scene_hashes(scene: Scene) -> dict[str, str]:
    """The SHA-256 of each FMU that it has run."""
    return {name: fmu.sha256 for name, fmu in scene._unpacked.items()}


def settable_variables(scene: Scene) -> dict[str, Variable]:
    """The inputs that no connection feeds, and the parameters."""
    layout = layout_of(scene)
    free = (name for name, endpoint in layout.names.items() if endpoint not in layout.sources)
    return {v.name: v for v in map(layout.variable, free) if v.role != "output"}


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
