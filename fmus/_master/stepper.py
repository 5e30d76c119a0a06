"""One FMU as the master steps it."""

from collections.abc import Sequence

import numpy as np

from shaftnet.core import SimulationError
from shaftnet.core._base.arrays import Array

from .instance import Instance
from .task import Task, Trace


class FmuStepper:
    """Its `outputs` have the columns of the master's `bus` from `first` on."""

    def __init__(self, task: Task, outputs: Sequence[str], bus: Array, first: int) -> None:
        self.task = task
        self.time = 0.0
        self.instance = Instance(task.unpacked, task.name)
        self._times = task.grid.times
        self._steps_taken = 0
        self._bus = bus.reshape(-1)
        self._outputs = outputs
        self._newest, self._published = bus[:, first : first + len(outputs)]
        position = {name: n for n, name in enumerate(outputs)}
        self._traced = np.array([position[name] for name in task.traced], np.intp)
        self._trace = np.empty((len(self._times), len(task.traced)), order="F")
        self._traced_rows = 0

    def enter_initialization(self, slots: Sequence[int]) -> None:
        """`slots` are the positions in the flattened bus that its connected inputs read."""
        task, instance = self.task, self.instance
        instance.load()
        self._slots = np.array(slots, np.intp)
        self._row = np.empty(len(slots) + len(task.driven))
        self._connected, self._driven = self._row[: len(slots)], self._row[len(slots) :]
        self._setter = instance.channel("Set", [*task.sources, *task.driven])
        self._getter = instance.channel("Get", self._outputs)
        self._feedback_setter = instance.channel("Set", task.feedback)
        newest = dict(zip(task.sources, self._slots % (len(self._bus) // 2 or 1), strict=True))
        self._feedback_slots = np.array([newest[name] for name in task.feedback], np.intp)
        instance.fmu.setupExperiment(startTime=0.0)
        instance.channel("Set", list(task.parameters)).write(np.array([*task.parameters.values()]))
        instance.fmu.enterInitializationMode()
        self._getter.read(self._newest)
        self._published[:] = self._newest

    def take_initial_inputs(self) -> None:
        """An FMU's initial state may depend on these. Driven parameters wait for the first step."""
        task = self.task
        variables = task.unpacked.contents.variables
        inputs = [n for n, name in enumerate(task.driven) if variables[name].role == "input"]
        setter = self.instance.channel("Set", [*task.sources, *(task.driven[n] for n in inputs)])
        setter.write(np.concatenate([self._bus[self._slots], task.given(0)[inputs]]))
        self._getter.read(self._newest)
        self._published[:] = self._newest

    def exit_initialization(self) -> None:
        self.instance.fmu.exitInitializationMode()
        self._read()

    def publish(self) -> None:
        self._published[:] = self._newest
        if len(self._traced):
            self._trace[self._steps_taken] = self._newest[self._traced]
        self._traced_rows = self._steps_taken + 1

    def step(self) -> None:
        grid, taken = self.task.grid, self._steps_taken
        self._bus.take(self._slots, out=self._connected)
        if self.task.driven:
            self._driven[:] = self.task.given(taken)
        self._setter.write(self._row)
        is_last = taken == len(self._times) - 2
        self.instance.fmu.doStep(self.time, grid.last_step if is_last else grid.step)
        self._read()
        self._steps_taken += 1
        self.time = self._times.item(taken + 1)

    def take_feedback(self) -> None:
        self._feedback_setter.write(self._bus[self._feedback_slots])
        self._read()

    def _read(self) -> None:
        self._getter.read(self._newest)
        finite = np.isfinite(self._newest)
        if not finite.all():
            first = int(finite.argmin())
            raise SimulationError(
                f"its output {self._outputs[first]} is {self._newest[first]}; check what feeds "
                "it, or shorten the step"
            )

    def trace(self) -> Trace:
        rows = self._traced_rows
        columns = dict(zip(self.task.traced, self._trace[:rows].T, strict=True))
        return Trace(self.task.grid.times[:rows], columns)
