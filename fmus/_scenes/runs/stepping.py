"""A scene that its caller steps."""

import contextlib
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic.alias_generators import to_camel

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.variable import suggest_settable
from shaftnet.core._declaration.fields import checked
from shaftnet.core._timeseries.results import make_dataset
from shaftnet.core._timeseries.time_grid import STEP, number_for

from ..._importer.instance import unprinted_logs
from ..._master.harness import Ended, Failure, Harness, Watch
from ..._master.master import step_warnings
from ..._master.task import FmuError
from .events import Event, EventLog
from .monitor import MONITOR, Monitor
from .prepared import Prepared
from .state import SceneState, StateNames


class StateReader:
    """Takes a scene's state from the outputs that its members have published."""

    def __init__(self, prepared: Prepared) -> None:
        names, wired = prepared.layout.names, {*prepared.layout.sources.values()}
        own = (v for name, v in prepared.outputs.items() if name in names)
        self._names = StateNames([v for v in own if not v.is_optional or names[v.name] in wired])
        self.variables = self._names.variables
        self.outputs = [names[variable.name] for variable in self.variables]
        self._slots: Any = None

    def read(self, harness: Harness, time: float, events: EventLog) -> SceneState:
        if self._slots is None:
            self._slots = harness.slots(self.outputs)
        return SceneState(self._names, harness.published[self._slots], time, events.so_far)


class _Alarms:
    """Gives a warning when a member first raises an alarm, or first fails to settle."""

    def __init__(self, prepared: Prepared, monitor: Monitor) -> None:
        self._watched = [
            (fmu, variable)
            for fmu, subsystem in prepared.layout.subsystems.items()
            for variable in subsystem.variables.values()
            if variable.alarms or (subsystem.network and variable.name == "settled")
        ]
        self._watched += ((MONITOR, variable) for variable in monitor.alarms)
        self.outputs = [(fmu, variable.name) for fmu, variable in self._watched]
        self._seen: set[str] = set()
        self.unreported: list[str] = []

    def read(self, harness: Harness) -> None:
        codes = harness.published[harness.slots(self.outputs)].tolist()
        for (fmu, variable), code in zip(self._watched, codes, strict=True):
            if variable.alarms and code:
                text = f"{fmu}: {variable.alarms[int(code) - 1]}"
            elif not variable.alarms and not code:
                text = (
                    f"{fmu}: a step did not settle: its links, frictions and drives could not all "
                    "be met; look for links between driven parts, or shorten the step"
                )
            else:
                continue
            if text not in self._seen:
                self._seen.add(text)
                self.unreported.append(text)


class SceneRun:
    """A running scene, with the calls of a network. `Scene.start` makes one."""

    def __init__(self, prepared: Prepared, step: float, ordered: bool) -> None:
        layout = prepared.layout
        self._prepared, self._reader = prepared, StateReader(prepared)
        self._events = events = EventLog(prepared.event_sources, None)
        own_steps = prepared.own_steps(step)
        monitor = Monitor(layout, step, own_steps)
        self._alarms = alarms = _Alarms(prepared, monitor)
        self._stopped_by: str | None = None
        self._has_fmus = any(member.is_foreign for member in layout.subsystems.values())

        def look(harness: Harness) -> None:
            events.read(harness)
            alarms.read(harness)

        watched, counters = [*events.outputs, *alarms.outputs], [*events.counters, *alarms.outputs]
        tasks = prepared.tasks(own_steps, {})
        self._harness = Harness(
            [*tasks, *monitor.tasks],
            self._reader.outputs,
            fields=[layout.names[name] for name in prepared.settable],
            watch=Watch(look, watched, (), counters),
            ordered=ordered,
            longest_piece=step,
        )
        self._state = self._reader.read(self._harness, 0.0, events)
        warn(*prepared.warnings)
        for task in tasks:
            warn(*step_warnings(task, task.own_step or step))
        self._call(self._harness.start)

    def set(self, name: str, values: Mapping[str, Any] | None = None, /, **fields: Any) -> None:
        """Changes inputs or tunable parameters of one thing, from its next step on.

        Args:
            name: What their names start with, such as "engine", "fl", "front.motor" or "inputs".
            values: New values by field, each in the field's unit or as a quantity.
            **fields: New values as keywords, such as `throttle=1`.

        Raises:
            ModelError: If a name or a value is wrong. Nothing is changed then.
        """
        if not isinstance(values, Mapping | None):
            raise ModelError(
                f"set({name!r}, {short_repr(values)}): give fields by name, as field=value"
            )
        prepared, numbers = self._prepared, {}
        problems: list[str] = []
        for field, given in {**(values or {}), **fields}.items():
            full = f"{name}.{field}"
            if full not in prepared.layout.names:
                full = f"{name}.{to_camel(str(field))}"
            try:
                if (variable := prepared.settable.get(full)) is None:
                    prepared.refuse_connected([full])
                    raise ValueError(f"no such field; {suggest_settable(full, prepared.settable)}")
                if variable.role == "fixed":
                    raise ValueError("is read only at the start; give it in the scene")
                numbers[full] = number_for(variable, given)
            except ModelError as error:
                problems += error.problems
            except ValueError as hint:
                problems.append(f"{full} = {short_repr(given)}: {hint}")
        if problems:
            raise ModelError(*problems)
        for full, value in numbers.items():
            self._harness.set(prepared.layout.names[full], value)

    def step(self, step: float | str) -> None:
        """Advances the scene, in equal pieces no longer than the `step` that it was started with.

        Args:
            step: The time to advance by (s).

        Raises:
            FmuError: If a member fails. That ends the run, and `state` stays as it was.
        """
        if not (type(step) is float and 0.0 < step < math.inf):
            step = checked("step", step, STEP)
        self._call(self._harness.step, step)

    def _call(self, call: Any, *arguments: float) -> None:
        if self._stopped_by:
            raise SimulationError(f"this run has ended, as {self._stopped_by}; start another")
        try:
            with unprinted_logs(), contextlib.suppress(Ended):
                call(*arguments)
        except Failure as failure:
            self._stopped_by = str(failure)
            raise FmuError(*failure.facts, self._last_row()) from None
        except KeyboardInterrupt:
            self._stopped_by = "it was interrupted within a step"
            raise
        self._state = self._reader.read(self._harness, self._harness.time, self._events)
        if self._has_fmus:
            if ending := self._harness.ending:
                self._stopped_by = "{} asked at t = {:.9g} s".format(*ending)
            warn(*self._harness.new_warnings())
        if texts := self._alarms.unreported:
            self._alarms.unreported = []
            warn(*texts)

    def _last_row(self) -> Any:
        state, shown = self._state, self._reader.variables
        columns = ((variable, np.array([state[variable.name]], float)) for variable in shown)
        return make_dataset(self._prepared.layout.name, np.array([state.time]), columns)

    def state(self) -> SceneState:
        """Reads the scene's outputs.

        Returns:
            A snapshot, as of the last step.
        """
        return self._state

    @property
    def events(self) -> tuple[Event, ...]:
        """Each event so far."""
        return self._events.so_far

    @property
    def has_ended(self) -> bool:
        """Whether it takes no more steps, because an FMU has ended the run or a member failed."""
        return self._stopped_by is not None

    def __repr__(self) -> str:
        return f"<SceneRun of {self._prepared.layout.name!r} at t = {self._state.time:g} s>"
