"""A user's module behind the Component interface, with a shaft port at each end.

The ports follow the protocol of a network's shaft ports, so a module's neighbour may be either a
network or another module.
"""

import pickle
from collections.abc import Callable, Container, Mapping
from dataclasses import replace
from itertools import cycle
from typing import Any

from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import SimulationError, short_repr
from shaftnet.core._base.variable import Variable
from shaftnet.core._elements.outputs import ShaftState, readings
from shaftnet.core._runtime.variables import camel

from .._common.variable_list import VariableList, output
from .block import Block
from .block_component import BlockComponent
from .module import Module, ShaftMotion, Side, needed_range, solve_shaft, with_double_inertia
from .shaft_coupling import Neighbour, OwnState

ENDS = ("source", "application")
# The step (s) that the published models assume until the module has taken one.
_FIRST_STEP = 1 / 60
_STEPS_PER_CHECK = 16
# The share of a step's change of speed by which a module's two methods may disagree.
_MOST_DISAGREEMENT = 0.1
_READINGS = readings(ShaftState)


class _ModulePort:
    """The variables of one shaft port."""

    def __init__(self, variables: VariableList, name: str) -> None:
        outputs = [
            replace(output(camel(n), r.unit, r.meaning), is_internal=r.is_internal)
            for n, r in _READINGS.items()
        ]
        self._values = variables.values
        self.neighbour = Neighbour(variables, name)
        self._outputs = variables.add("shafts", name, outputs)

    @property
    def own(self) -> dict[str, float]:
        return dict(zip(_READINGS, self._values[self._outputs], strict=True))

    def write(self, **changes: float) -> None:
        self._values[self._outputs] = (self.own | changes).values()

    def side(self, step: float) -> Side:
        own = self.own
        held = own["held_speed"] if own["least_torque"] < own["most_torque"] else None
        state = OwnState(own["speed"], own["received"], own["received_time"], held)
        return self.neighbour.side(state, step)

    def advance(self, shaft: ShaftMotion, step: float) -> None:
        own = self.own
        self.neighbour.end_step()
        self.write(
            speed=shaft.speed,
            torque=shaft.torque,
            received=own["received"] + self.neighbour.written_off + shaft.torque * step,
            received_time=own["received_time"] + step,
            angle=own["angle"] + shaft.speed * step,
            work=own["work"] + shaft.torque * step * (own["speed"] + shaft.speed) / 2,
        )

    def publish(self, neighbour: Side, felt: Side, step: float) -> None:
        """Publishes `felt`, linearised about the speed that it and the neighbour will reach."""
        speed, torque = solve_shaft(neighbour, felt, step)
        least, most = needed_range(felt, speed, step)
        is_held = least < most
        self.write(
            inertia=felt.inertia,
            own_torque=felt.inertia * (speed - self.own["speed"]) / step - torque,
            held_speed=speed * is_held,
            least_torque=least * is_held,
            most_torque=most * is_held,
        )


class ModuleComponent(BlockComponent):
    """The ports' variables follow the block's own.

    `port_starts` are start values of the ports' inputs, by name. Between steps, its models follow
    the inputs of the ports in `feedback`.
    """

    _block: Module

    def __init__(
        self,
        module_class: type[Block],
        parameters: Mapping[str, Any],
        port_starts: Mapping[str, float],
        feedback: Container[str] = ENDS,
    ) -> None:
        super().__init__(module_class, parameters)
        variables = VariableList()
        self._ends = [_ModulePort(variables, name) for name in ENDS]
        self._first_port = len(self.variables)
        self.variables += variables.variables
        self._port_values, self._feedback = variables.values, feedback
        for place, variable in enumerate(variables.variables):
            self._port_values[place] = port_starts.get(variable.name, self._port_values[place])
        # 0 until the start.
        self._last_step = 0.0
        self._inputs_changed = False
        self._checks_due = cycle(range(_STEPS_PER_CHECK))
        self._has_warned = False

    def set(self, variable: int, value: float) -> None:
        if variable < self._first_port:
            super().set(variable, value)
            self._inputs_changed |= not self._last_step
        else:
            self._port_values[variable - self._first_port] = value
            is_feedback = self.variables[variable].owner[0] in self._feedback
            self._inputs_changed |= is_feedback or not self._last_step

    def get(self, variable: int) -> float:
        if variable < self._first_port:
            return super().get(variable)
        # A master may read again after the application has stepped. It then gets a model that
        # includes the application's new inputs.
        if self._inputs_changed and self.variables[variable].role == "output":
            if self._last_step:
                self._publish()
            else:
                self._preview()
        return self._port_values[variable - self._first_port]

    def _preview(self) -> None:
        """Publishes the first models during initialization, and leaves the module unstarted."""
        unstarted = super().save()
        self.start(self._block.time)
        super().restore(unstarted)
        self._last_step = 0.0

    def start(self, time: float) -> None:
        self._block.source, self._block.application = (
            ShaftMotion(e.neighbour.as_published.speed, 0) for e in self._ends
        )
        super().start(time)
        self._last_step = _FIRST_STEP
        neighbours = [end.neighbour.as_published for end in self._ends]
        felt = self._felt(neighbours, _FIRST_STEP)
        for end, neighbour, own in zip(self._ends, neighbours, felt, strict=True):
            end.write(speed=(neighbour if neighbour.inertia else own).speed)
        self._publish()

    def step(self, step: float) -> None:
        sides = [end.side(step) for end in self._ends]
        source, application = shafts = [
            solve_shaft(side, felt, step)
            for side, felt in zip(sides, self._felt(sides, step), strict=True)
        ]
        if not next(self._checks_due) and not self._has_warned:
            self._check_methods_agree(sides, shafts, step)
        for end, shaft in zip(self._ends, shafts, strict=True):
            end.advance(shaft, step)
        self._block.source = source
        self._block.application = ShaftMotion(application.speed, -application.torque)
        super().step(step)
        self._last_step = step
        self._publish()

    def _check_methods_agree(
        self, sides: list[Side], shafts: list[ShaftMotion], step: float
    ) -> None:
        """Warns if `to_application` and `to_source` describe different machines.

        If they agree, one shaft's speed depends on the far side only through that side's final
        speed and torque. So a heavier far side with the same final values changes nothing.
        """
        for near, far in ((0, 1), (1, 0)):
            swapped = list(sides)
            swapped[far] = with_double_inertia(sides[far], shafts[far].speed, step)
            side, speed = sides[near], shafts[near].speed
            again = solve_shaft(side, self._felt(swapped, step)[near], step).speed
            change = abs(speed - side.speed) + abs(again - side.speed)
            rounding = 1e-6 * (1 + abs(speed))
            if side.inertia and abs(again - speed) > _MOST_DISAGREEMENT * change + rounding:
                self._has_warned = True
                warn(
                    f"module {type(self._block).__name__}: at t = {self._block.time:g} s, "
                    "`to_application` and `to_source` describe different machines, so its results "
                    "are wrong. What is geared(ratio) one way is geared(1 / ratio) the other, and "
                    "an inertia or a torque of its own belongs in both"
                )
                return

    def _felt(self, sides: list[Side], step: float) -> list[Side]:
        """What the source feels, and what the application feels."""
        felt: list[Side] = []
        for name in ("to_application", "to_source"):
            side = self._call_user_code(getattr(self._block, name), *sides, step)
            if not isinstance(side, Side):
                raise SimulationError(f"{name}() returned {short_repr(side)}; return a Side")
            felt.insert(0, side)
        return felt

    def _publish(self) -> None:
        step = self._last_step
        sides = [end.side(step) for end in self._ends]
        for end, side, felt in zip(self._ends, sides, self._felt(sides, step), strict=True):
            end.publish(side, felt, step)
        self._inputs_changed = False

    def save(self) -> bytes:
        pasts = [end.neighbour.past for end in self._ends]
        own = self._port_values, pasts, self._last_step, self._inputs_changed
        return pickle.dumps((super().save(), *own))

    def restore(self, saved: bytes) -> None:
        block, values, pasts, self._last_step, self._inputs_changed = pickle.loads(saved)
        self._port_values[:] = values
        self._ends[0].neighbour.past, self._ends[1].neighbour.past = pasts
        super().restore(block)


class LoneModule(ModuleComponent):
    """A module in an FMU of its own, under another master than shaftnet's.

    FMI has no place for feedback, so its outputs are those of its last step. Its initial ones take
    the application's inputs at their start values, or two modules would make an algebraic loop.
    """

    def __init__(
        self,
        module_class: type[Block],
        parameters: Mapping[str, Any],
        port_starts: Mapping[str, float],
    ) -> None:
        super().__init__(module_class, parameters, port_starts, feedback=())
        ports = enumerate(self.variables[self._first_port :])
        self._assumed = {n: self._port_values[n] for n, v in ports if is_late_input(v)}
        # What it shows until its first step, once that has been worked out.
        self._first_values: list[float] | None = None

    def set(self, variable: int, value: float) -> None:
        if not self._last_step:
            self._first_values = None
        super().set(variable, value)

    def get(self, variable: int) -> float:
        if self.variables[variable].role != "output":
            return super().get(variable)
        if not self._last_step and self._first_values is None:
            self._find_first_values(self._block.time)
        return self._first_values[variable] if self._first_values else super().get(variable)

    def _find_first_values(self, time: float) -> None:
        unstarted = super().save()
        for place, value in self._assumed.items():
            self._port_values[place] = value
        super().start(time)
        self._first_values = list(map(super().get, range(len(self.variables))))
        super().restore(unstarted)

    def start(self, time: float) -> None:
        self._find_first_values(time)
        super().start(time)

    def step(self, step: float) -> None:
        super().step(step)
        self._first_values = None

    def save(self) -> bytes:
        return pickle.dumps((super().save(), self._first_values))

    def restore(self, saved: bytes) -> None:
        module, self._first_values = pickle.loads(saved)
        super().restore(module)


def is_late_input(variable: Variable) -> bool:
    """Whether a `LoneModule` first shows its effect after a step."""
    return variable.role == "input" and variable.owner == ENDS[1:]


# Takes a module's class, its parameters and its ports' start values.
MakeModule = Callable[[type[Block], Mapping[str, Any], Mapping[str, float]], ModuleComponent]


def component_of(
    block_class: type[Block],
    parameters: Mapping[str, Any],
    port_starts: Mapping[str, float] = {},
    make_module: MakeModule = ModuleComponent,
) -> BlockComponent:
    if issubclass(block_class, Module):
        return make_module(block_class, parameters, port_starts)
    return BlockComponent(block_class, parameters)
