"""A whole scene as one model: native where all its members are, and else in Python."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

from shaftnet.adapters._common.c_model import CModel
from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.doubts import warn, within
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.files import FilePath
from shaftnet.core._base.variable import Variable
from shaftnet.core._compiler.tables import Lowered
from shaftnet.core._declaration.fields import checked
from shaftnet.core._runtime.kernel import fingerprint
from shaftnet.core._runtime.variables import Binding
from shaftnet.core._timeseries.time_grid import DEFAULT_DURATION, DEFAULT_STEP, STEP

from .._builder.c_tables import Composite
from .._builder.component import python_digest
from .._builder.native import native_files, shared_sources, units_of
from .._builder.options import Naming, Runtime, choose_platforms
from .._builder.python_runtime import python_files
from .._builder.writing import write_fmu
from .._format.identifiers import guid_from, host_names, model_identifier
from .._format.model_description import Interface
from .._master.tables import SCENE, lower_scene
from .._master.task import Endpoint, Task
from .._scenes.component import scene_recipe
from .._scenes.layout.check import Layout
from .._scenes.layout.exposed import exposed_variables
from .._scenes.runs.monitor import MONITOR, Monitor
from .._scenes.runs.prepared import Prepared
from .._scenes.scene import Scene
from .._scenes.wiring.shafts import MODEL_FIELDS
from .._scenes.wiring.vehicles import BodiesSubsystem

# Ends the name of the output that holds an alarm's code only in the step that raised it.
_JUST_RAISED = " (just raised)"


def checked_step(model: object, step: float | str | None, current: bool) -> float:
    """Checks what an export is given, and the arguments that suit only a network or a scene."""
    if not isinstance(model, ShaftNetwork | Scene):
        raise ModelError(
            f"network = {short_repr(model)}: give a ShaftNetwork or a Scene; see ShaftNetwork.load"
        )
    if isinstance(model, ShaftNetwork) and step is not None:
        raise ModelError("step: a network's host chooses the step; leave it out, or give maxStep")
    if isinstance(model, Scene) and current:
        raise ModelError("current: a scene is exported as it was written; leave it out")
    return DEFAULT_STEP if step is None else float(checked("step", step, STEP))


def needs_of_python(layout: Layout) -> Iterator[str]:
    """What keeps a scene from being native, in words."""
    for name, subsystem in layout.subsystems.items():
        if subsystem.is_native:
            continue
        if isinstance(subsystem, BodiesSubsystem):
            from shaftnet.adapters._bodies.model import check_bodies
            from shaftnet.adapters._multibody import EXTENSION_KEYS, SCENE_KEYS, needs_of_mujoco

            derived = {f"`{key}`" for key in EXTENSION_KEYS if key not in SCENE_KEYS}
            needs = needs_of_mujoco(subsystem.data, check_bodies(subsystem.data, EXTENSION_KEYS))
            yield from (need for need in needs if need not in derived)
        elif subsystem.kind == "actuators":
            yield "`actuators`"
        else:
            yield f"the {'FMU' if subsystem.is_foreign else 'Python component'} {name!r}"


def _shown_and_hidden(layout: Layout) -> tuple[list[Variable], list[Variable]]:
    """The host hears of an alarm, or of a step that did not settle, even if it is not shown."""
    shown = exposed_variables(layout.public, layout.sources, layout.fmu_lists)
    names = {variable.name for variable in shown}
    left_out = (v for v, _ in layout.public.values() if v.name not in names)
    return shown, [v for v in left_out if v.alarms or v.name == "settled"]


def native_scene(prepared: Prepared, step: float) -> tuple[Composite, list[Binding]]:
    """The scene's tables, and the variables that it shows."""
    layout = prepared.layout
    shown, hidden = _shown_and_hidden(layout)
    own_steps = prepared.own_steps(step)
    monitor = Monitor(layout, step, own_steps)
    tasks = {task.name: task for task in (*prepared.tasks(own_steps, {}), *monitor.tasks)}
    fields: list[Endpoint] = []
    outputs: list[Endpoint] = []
    peaks, variables, places = [], [], []
    for variable in (*shown, *hidden, *monitor.alarms):
        fmu, name = endpoint = layout.names.get(variable.name, (MONITOR, variable.name))
        own = outputs if variable.role == "output" else fields
        variables.append(replace(variable, alarms=tuple(within(fmu, variable.alarms))))
        places.append(len(own))
        own.append(endpoint)
        if variable.alarms:
            # It must outlast the further pieces of a host's step.
            member = tasks[fmu].member
            indices = {**member.indices, name + _JUST_RAISED: member.indices[name] + 1}
            tasks[fmu] = replace(tasks[fmu], member=replace(member, indices=indices))
            outputs.append((fmu, name + _JUST_RAISED))
            peaks.append(outputs[-1])
    lowered = lower_scene(list(tasks.values()), fields, outputs, (), peaks, longest_piece=step)
    model = Composite(
        SCENE,
        lowered.numbers | {"rolls_back": 1},
        lowered.tables,
        variables,
        places,
        [_tables(task) for task in tasks.values()],
        [*tasks, *(name for _, name in (*lowered.slots, *lowered.wires))],
    )
    return model, [*map(Binding, shown, places)]


def _tables(task: Task) -> Lowered | CModel:
    tables = task.member.model
    assert isinstance(tables, Lowered | CModel)
    return tables


def _may_follow_inputs(layout: Layout, name: str) -> bool:
    """Whether an initial value may: a user's component's, or a model that a shaft passes."""
    fmu, own = layout.names[name]
    subsystem = layout.subsystems[fmu]
    variable = subsystem.variables[own]
    return subsystem.kind == "component" or (
        variable.group == "shafts" and variable.field in MODEL_FIELDS
    )


def write_scene_fmu(
    prepared: Prepared,
    path: FilePath,
    step: float,
    runtime: Runtime,
    platforms: Iterable[str] | None,
    naming: Naming,
    fmi: int,
) -> None:
    layout = prepared.layout
    needs = ", ".join(needs_of_python(layout))
    if needs and fmi == 3:
        raise ModelError(
            f"the scene needs Python for {needs}, and the Python runtime has only FMI 2.0; "
            "leave that out, or export as FMI 2.0"
        )
    is_native = runtime == "native" and not needs
    try:
        targets = choose_platforms("native" if is_native else "python", platforms)
    except ModelError as error:
        raise (error.within(f"the scene needs Python for {needs}") if needs else error) from None
    shown, hidden = _shown_and_hidden(layout)
    names, identifier = host_names(shown, naming), model_identifier(layout.name)
    follow_inputs = {v.name for v in shown if _may_follow_inputs(layout, v.name)}

    def interface_for(content: bytes, saves_state: bool = True) -> Interface:
        # The GUID also guards saved states, so it covers all that gives them their meaning.
        guid = guid_from(hashlib.sha256(repr((layout.name, names)).encode() + content).digest())
        proposed = step, saves_state, prepared.cycle_duration or DEFAULT_DURATION
        return Interface(
            layout.name, identifier, guid, shown, names, naming, *proposed, fmi, follow_inputs
        )

    if is_native:
        model, bindings = native_scene(prepared, step)
        parts = [
            fingerprint(m) if isinstance(m, Lowered) else m.fingerprint() for m in model.members
        ]
        parts += (source.read_bytes() for source in shared_sources(units_of(model), fmi))
        interface = interface_for(b"".join([model.fingerprint(), *parts]))
        files = native_files(model, bindings, interface, targets)
    else:
        slave_class, data, resources = scene_recipe(prepared, [*shown, *hidden], step)
        interface = interface_for(
            python_digest(layout.name, shown, slave_class, data, resources),
            all(fmu.contents.serialises_its_state for fmu in prepared.unpacked.values()),
        )
        files = python_files(slave_class, data, resources, interface, targets)
    write_fmu(path, interface, "native" if is_native else "python", targets, files)
    if needs and runtime == "native":
        warn(
            f"{path}: needs Python with shaftnet in its host, because the scene has {needs}; "
            'leave that out, or accept it with runtime="python" or --runtime python'
        )
