"""A whole scene as one component, for an FMU that runs in Python."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from shaftnet.adapters._blocks.module_component import ENDS, ModuleComponent
from shaftnet.core._base.variable import Variable
from shaftnet.core._compiler.tables import lower
from shaftnet.core._elements.links.own_kinds import refuse_own_kinds
from shaftnet.core._model.check import check_model
from shaftnet.core._network import model_of

from .._importer.unpacked import Unpacked
from .._master.harness import Harness
from .._master.members import Member, loaded_member, native_member, python_member
from .._master.task import Endpoint, Task
from .recipes import Recipe, build_component
from .runs.monitor import MONITOR, Monitor, monitor_model
from .runs.prepared import Prepared

_FMU_FILE = "member.fmu"


def scene_recipe(prepared: Prepared, variables: Sequence[Variable], step: float) -> Recipe:
    """What `SceneComponent` is built from. It needs none of the scene's files."""
    layout, members = prepared.layout, []
    resources: dict[str, bytes] = {}
    own_steps = prepared.own_steps(step)
    monitor = Monitor(layout, step, own_steps)
    for number, task in enumerate((*prepared.tasks(own_steps, {}), *monitor.tasks)):
        subsystem, folder = layout.subsystems.get(task.name), f"members/{number}"
        if subsystem is None:
            recipe = Recipe(MONITOR, monitor.data, {})
        elif subsystem.network:
            model = model_of(subsystem.network)
            refuse_own_kinds(model.links, "a Python-runtime FMU", "export the scene as an SSP")
            recipe = Recipe("NetworkSlave", model.as_data(), {})
        elif isinstance(subsystem.files, bytes):
            recipe = Recipe("", {}, {_FMU_FILE: subsystem.files})
        else:
            assert subsystem.recipe
            recipe = subsystem.recipe
        resources |= {f"{folder}/{inside}": data for inside, data in recipe.resources.items()}
        place = {key: value for key, value in vars(task).items() if key != "member"}
        members.append(
            {"class": recipe.slave_class, "data": recipe.data, "folder": folder, "task": place}
        )
    shown = {variable.name: [*layout.names[variable.name], variable.role] for variable in variables}
    shown |= {alarm.name: [MONITOR, alarm.name, alarm.role] for alarm in monitor.alarms}
    return Recipe("SceneSlave", {"step": step, "members": members, "variables": shown}, resources)


def _member(slave_class: str, data: Mapping[str, Any], folder: Path, has_feedback: bool) -> Member:
    if slave_class == MONITOR:
        return native_member(monitor_model(data))
    if slave_class == "NetworkSlave":
        return native_member(lower(check_model(data)))
    if slave_class == "TyresSlave":
        from shaftnet.adapters._tyres.component import Tyres

        return native_member(Tyres(data).model)
    # The host may set a module's free port, and no output may follow that before a step.
    make_module = partial(ModuleComponent, feedback=ENDS[1:] if has_feedback else ())
    build = partial(build_component, slave_class, data, folder, make_module)
    if slave_class == "BodiesSlave":
        from shaftnet.adapters._multibody import Bodies, bodies_of

        if not isinstance(first := bodies_of(data), Bodies):
            return native_member(first.model)
        return python_member({v.name: v for v in first.variables}, build)
    return python_member({v.name: v for v in build().variables}, build)


class SceneComponent:
    """A guest can start only once, so until `start` each change of a value makes a new run."""

    def __init__(self, data: Mapping[str, Any], resources: Path) -> None:
        self._step = data["step"]
        self._tasks: dict[str, Task] = {}
        for entry in data["members"]:
            folder, has_feedback = resources / entry["folder"], bool(entry["task"]["feedback"])
            if entry["class"]:
                member = _member(entry["class"], entry["data"], folder, has_feedback)
            else:
                member = loaded_member(Unpacked(folder / _FMU_FILE), entry["task"]["parameters"])
            sources = {name: tuple(source) for name, source in entry["task"]["sources"].items()}
            task = Task(**entry["task"] | {"member": member, "sources": sources})
            self._tasks[task.name] = task
        self.variables: list[Variable] = []
        self._endpoints: list[Endpoint] = []
        for name, (fmu, own, role) in data["variables"].items():
            variable = self._tasks[fmu].member.variables[own]
            self.variables.append(
                replace(variable, field=name, role=role, group="", owner=(), scope=())
            )
            self._endpoints.append((fmu, own))
        outputs = [n for n, variable in enumerate(self.variables) if variable.role == "output"]
        self._output_numbers = {position: number for number, position in enumerate(outputs)}
        # What was set before the start, by position.
        self._early: dict[int, float] = {}
        self._start_time: float | None = None
        self._run: Harness | None = None

    def _harness(self) -> Harness:
        if self._run is None:
            tasks = dict(self._tasks)
            for position, value in self._early.items():
                fmu, name = self._endpoints[position]
                tasks[fmu] = replace(tasks[fmu], parameters={**tasks[fmu].parameters, name: value})
            outputs = [self._endpoints[position] for position in self._output_numbers]
            run = Harness(
                list(tasks.values()),
                outputs,
                fields=[e for n, e in enumerate(self._endpoints) if n not in self._output_numbers],
                longest_piece=self._step,
                start_time=self._start_time or 0.0,
                is_lazy=True,
            )
            run.start()
            self._run = run
        return self._run

    def _forget_run(self) -> None:
        if self._run:
            self._run.close()
        self._run = None

    def set(self, variable: int, value: float) -> None:
        if self._start_time is not None:
            self._harness().set(self._endpoints[variable], value)
        elif self._early.get(variable) != value:
            self._early[variable] = value
            self._forget_run()

    def get(self, variable: int) -> float:
        if variable in self._output_numbers:
            return self._harness().output(self._output_numbers[variable])
        if self._start_time is None and variable in self._early:
            return self._early[variable]
        return self._harness().field(self._endpoints[variable])

    def start(self, time: float) -> None:
        if time:
            self._forget_run()
        self._start_time = time
        self._harness()

    def step(self, step: float) -> None:
        self._harness().step(step)

    def new_warnings(self) -> list[str]:
        """What the FMUs in it have logged since it was last asked."""
        return self._harness().new_warnings()

    def save(self) -> bytes:
        head = json.dumps([self._start_time, list(self._early.items())]).encode()
        return head + b"\n" + (b"" if self._start_time is None else self._harness().save())

    def restore(self, saved: bytes) -> None:
        head, _, state = saved.partition(b"\n")
        start_time, early = json.loads(head)
        if (start_time, dict(early)) != (self._start_time, self._early):
            self._forget_run()
        self._start_time, self._early = start_time, dict(early)
        if state:
            self._harness().restore(state)
