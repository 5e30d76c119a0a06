"""Joins the linear equations of a network to those of its expressions."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from ..._base.doubts import warn
from ..._base.errors import ModelError
from ..._base.variable import Variable
from ..._compiler.tables import Lowered
from ..._elements.periodic import AVERAGED
from ..._language.compiler import Compiled, Drive
from ..._language.program import Assignment, Level, fields_read
from ..._runtime.clocks import intervals
from ..._runtime.kernel import Kernel
from ..._runtime.variables import Binding, output_bindings, settable_bindings
from .equation_set import EquationSet
from .expressions import LinearExpressions
from .model import LinearModel, linear_model
from .plant import LinearPlant
from .slopes import Dual
from .state_space import chosen_names, linear_outputs
from .system import LinearSystem, linear_system

# The share by which sampling may move a pole, or its rate of decay, without a warning.
_MOST_SHIFT = 0.1


def _changing_drives(
    lowered: Lowered, compiled: Compiled, inputs: Sequence[int]
) -> dict[int, tuple[Drive, Assignment]]:
    """By place. Left out are those that name only parameters which are no inputs."""
    first, changing = lowered.expressions.fields.start, set[Assignment]()
    for each in compiled.program.assignments:
        follows_input = any(first + n in inputs for n in fields_read(each))
        if each.level > Level.PARAMETERS or follows_input or changing.intersection(each.needs):
            changing.add(each)
    drives = zip(lowered.expressions.driven_fields, compiled.drives, strict=True)
    return {n: (drive, made) for n, (drive, made, _) in drives if made in changing or n in inputs}


class _ClosedLoop:
    """`inputs` are places among the kernel's fields. With `holds`, a field that an expression
    drives is late by half that expression's interval, as in a run."""

    def __init__(
        self, present: Kernel, linear: LinearModel, inputs: Sequence[int], holds: bool = False
    ) -> None:
        lowered, values = linear.kernel.lowered, linear.kernel.sections()["fields"]
        self.eq = eq = EquationSet()
        self._compiled = lowered.expressions.compiled
        self._names = {b.index: b.variable.name for b in output_bindings(lowered)}
        self.inputs = {field: eq.unknown(values[field]) for field in inputs}
        drives = _changing_drives(lowered, self._compiled, inputs) if self._compiled else {}
        fields = self.inputs | {place: eq.unknown(values[place]) for place in drives}
        self.plant = LinearPlant(linear, eq, fields)
        # By name: the value that its expression gives each field, and that one's interval.
        self.drives: dict[str, tuple[Dual, float]] = {}
        self.left_out: list[str] = []
        if not self._compiled:
            return
        seconds = intervals(present)
        self._expressions = LinearExpressions(
            linear.kernel, self._compiled, eq, fields, self._network_output, seconds
        )
        modelled = set(self.plant.modelled_fields())
        for place, (drive, made) in drives.items():
            name, value = drive.source.name, self._expressions.value(made.formula)
            if not (drive.is_live and drive.low <= value.value <= drive.high):
                value = Dual(value.value)
            value = eq.kept(value, str(drive.source))
            if place not in modelled:
                self.left_out.append(name)
            sampled = self._compiled.program.needed_by([made])
            interval = max(seconds[each.clock] for each in sampled)
            self.drives[name] = value, interval
            if holds and interval:
                value = eq.delayed(name, value, interval / 2, 1)
            # An input adds to what an expression gives.
            eq.define(fields[place], value + self.inputs.get(place, Dual(0)))
            self._expressions.define(made.target, fields[place])

    def _network_output(self, index: int) -> Dual:
        return self.plant.output(index, self._names.get(index, "an output"))

    def output(self, binding: Binding, is_rate: bool) -> Dual:
        name = binding.variable.name
        for variable, formula in self._compiled.outputs if self._compiled else ():
            if variable.name == name:
                return self._expressions.value(formula)
        return self.eq.kept(self.plant.output(binding.index, name, rate=is_rate), name)

    def feedback(self) -> list[str]:
        """The fields through which the motion acts on itself."""
        speeds = {number for speed in self.plant.speeds for number in speed.slopes}
        acting = self.eq.needed_by(self.plant.speeds)
        return [
            name
            for name, (value, _) in self.drives.items()
            if (name in self.left_out or value.slopes.keys() <= acting)
            and speeds & self.eq.needed_by([value])
        ]

    def poles(self) -> np.ndarray:
        return np.linalg.eigvals(self.eq.reduced([], [], self.plant.speeds)[0][0])


def warn_of_feedback(present: Kernel, linear: LinearModel, what: str) -> None:
    """For analyses that take each field as constant."""
    if present.lowered.expressions.driven and (
        names := _ClosedLoop(present, linear, ()).feedback()
    ):
        warn(
            f"{what} holds {', '.join(names)} at the present value, and so leaves out the "
            "feedback through expressions; use linearize(), which includes it"
        )


def _sampling_warnings(present: Kernel, linear: LinearModel, loop: _ClosedLoop) -> Iterator[str]:
    if not (sampled := [name for name in loop.feedback() if loop.drives[name][1]]):
        return
    poles, held = loop.poles(), _ClosedLoop(present, linear, (), holds=True).poles()
    longest = max(loop.drives[name][1] for name in sampled)
    rounding = 1e-6 * np.abs(held).max(initial=0)
    shifts = np.abs(poles[:, None] - held).min(axis=1, initial=np.inf)
    # A pole near the sampling rate belongs to an approximation, or shows by making a run unstable.
    is_moved = (shifts > _MOST_SHIFT * np.abs(poles) + rounding) & (np.abs(poles) * longest < 1.5)
    is_unstable = held.real.max(initial=0) > rounding >= poles.real.max(initial=0)
    if is_moved.any() or is_unstable:
        effect = (
            "makes the loop unstable" if is_unstable else f"moves a pole by over {_MOST_SHIFT:.0%}"
        )
        yield (
            f"{', '.join(sampled)}: the linear model leaves out the sampling at {longest:g} s, "
            f"which {effect}; shorten the period or the tick"
        )


def _driven_fields(kernel: Kernel) -> dict[str, int]:
    """The places of the real, live fields that expressions drive."""
    expressions = kernel.lowered.expressions
    drives = expressions.compiled.drives if expressions.compiled else []
    return {
        drive.source.name: place
        for place, (drive, *_) in zip(expressions.driven_fields, drives, strict=True)
        if drive.source.name in expressions.driven
        and drive.is_live
        and not (drive.is_integer or drive.is_boolean)
    }


def chosen_inputs(
    present: Kernel, settable: Mapping[str, Variable], patterns: Iterable[str]
) -> list[str]:
    """The names that the patterns select, of whatever can change by a little during a run."""
    own = (
        name
        for name, v in settable.items()
        if v.owner and v.role != "fixed" and not (v.is_integer or v.is_boolean or v.list_item)
    )
    known = dict.fromkeys([*own, *_driven_fields(present)])
    patterns = [patterns] if isinstance(patterns, str) else list(patterns)
    for name, source in present.lowered.expressions.driven.items():
        if name in patterns and name not in known:
            raise ModelError(
                f"{source}: follows this expression, so it is no input of the linear model; take "
                "an input or a parameter that it names, or add one to it"
            )
    return list(dict.fromkeys(chosen_names(patterns, known, "input of the linear model")))


def linearize(
    present: Kernel, inputs: Sequence[str], outputs: Iterable[str], locked: Iterable[str]
) -> LinearSystem:
    lowered, linear = present.lowered, linear_model(present, locked)
    places = {b.variable.name: b.index for b in settable_bindings(lowered, undeclared=True)}
    places |= _driven_fields(present)
    own = {
        b.variable.name: b
        for b in output_bindings(lowered)
        if not (b.variable.is_integer or b.variable.is_boolean)
    }
    readable = own | {n: b for n, b in linear_outputs(present).items() if n not in own}
    outputs = list(dict.fromkeys(chosen_names(outputs, readable, "output of the linear model")))

    loop = _ClosedLoop(present, linear, [places[name] for name in inputs])
    readings = [loop.output(readable[name], name not in own) for name in outputs]
    matrices, states = loop.eq.reduced(list(loop.inputs.values()), readings, loop.plant.speeds)
    _, b, _, d = matrices
    warn(
        *loop.eq.notes([*readings, *loop.plant.speeds]), *_sampling_warnings(present, linear, loop)
    )
    warn(
        *(
            f"{name}: it varies with an angle, and the linear model takes its mean over a cycle"
            for name, offsets in lowered.elements.items()
            if AVERAGED in offsets.type.equations.slots
        )
    )
    moving = {n for each in (*loop.inputs.values(), *loop.plant.speeds) for n in each.slopes}
    for name in loop.left_out:
        if moving & loop.eq.needed_by([loop.drives[name][0]]):
            warn(
                f"{name}: the linear model holds the items of lists and the fields of couplings "
                "at their present values, so it leaves this expression out; check it by a run"
            )
    for name in np.array(inputs)[~(b.any(axis=0) | d.any(axis=0))]:
        warn(
            f"{name}: a small change of it has no effect at the present state, as where a limit, a "
            "switch or a stuck clutch stands in its way; linearise at another state"
        )
    return linear_system(matrices, states, inputs, outputs)
