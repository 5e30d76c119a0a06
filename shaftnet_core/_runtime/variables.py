"""A network's fields and state as named variables, and the network as a component."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import starmap

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError
from .._base.variable import ENERGY, Role, Variable, decode_name, matching, name_path
from .._compiler.flatten import port_labels
from .._compiler.tables import ElementOffsets, Lowered
from .._declaration.checker import Checker
from .._declaration.element import element_type, expressions_of, serves_a_coupling
from .._declaration.equations import KindEquations
from .._declaration.fields import Choice, Lookup, Number, Switch
from .._elements.links.own_kinds import with_new_outputs
from .._elements.outputs import GROUPS, Energy, Reading, State, readings
from .events import has_own_events
from .kernel import Kernel, fingerprint
from .overdamping import alarm_text, spring_names
from .past_curve import past_curve_alarms

camel = cache(to_camel)

CURVE = "curve"
_PAST_CURVE = "pastCurve"
_Scalar = Number | Switch | Choice
_UNCONNECTED = (
    "some hosts feed 0 to an unconnected port; connect it, or name only the inputs that you use "
    "in the model's [fmu] inputs list"
)


@dataclass(slots=True)
class Binding:
    """A variable, and where the kernel holds it."""

    variable: Variable
    index: int  # in the kernel's outputs if it is one, else in its fields
    wired: bool = False  # another FMU feeds it, so it is an input whatever the [fmu] list says


def _field_variable(offsets: ElementOffsets, name: str, field: _Scalar) -> Variable:
    value = getattr(offsets.element, name)
    if isinstance(field, Choice):
        codes = ", ".join(f"{code} {option}" for code, option in enumerate(field.options))
        return Variable(
            camel(name),
            "fixed" if field.initial else "tunable",
            owner=offsets.path[len(offsets.scope) :],
            scope=offsets.scope,
            meaning=f"{field.meaning}: {codes}",
            is_integer=True,
            discrete=True,
            start=field.options.index(value),
            minimum=0,
            maximum=len(field.options) - 1,
        )
    if isinstance(field, Switch):
        return Variable(
            camel(name),
            "input",
            owner=offsets.path[len(offsets.scope) :],
            scope=offsets.scope,
            meaning=field.meaning,
            is_boolean=True,
            discrete=True,
            is_internal=field.wired or serves_a_coupling(offsets.element),
            start=float(value or 0),
        )
    role: Role = "fixed" if field.initial else "input" if offsets.path else "tunable"
    variable = _number_variable(camel(name), role, offsets, field, value or 0)
    if limits := offsets.element.limits().get(name):
        return replace(variable, minimum=limits[0], maximum=limits[1])
    return variable


def _number_variable(
    name: str, role: Role, offsets: ElementOffsets, field: Number, start: float
) -> Variable:
    other_than_zero = "give a number other than 0" if field.nonzero else None
    unit = field.unit or next(iter(field.text_units), None)
    return Variable(
        name,
        role,
        owner=offsets.path[len(offsets.scope) :],
        scope=offsets.scope,
        meaning=field.meaning,
        unit=offsets.unit_swaps.get(unit or "", unit),
        discrete=field.discrete,
        is_integer=field.integer,
        is_share=field.share,
        is_internal=field.wired or serves_a_coupling(offsets.element),
        start=float(start),
        maximum=field.maximum,
        minimum=-math.inf if field.clamp else 0.0 if field.positive else field.minimum,
        zero_hint="give more than 0" if field.positive else other_than_zero,
    )


def _field_bindings(offsets: ElementOffsets, undeclared: bool) -> Iterator[Binding]:
    for name, field in offsets.type.fields.items():
        is_declared = getattr(offsets.element, name) is not None
        if name in expressions_of(offsets.element):
            continue
        if isinstance(field, _Scalar) and (is_declared or undeclared):
            yield Binding(_field_variable(offsets, name, field), offsets.field(name), field.wired)
        elif isinstance(field, Lookup):
            points = field.points(getattr(offsets.element, name))
            for n, index in enumerate(offsets.item_fields(name)):
                item = f"{camel(name)}[{n + 1}]"
                variable = _number_variable(item, "tunable", offsets, field.item, points[n][1])
                yield Binding(replace(variable, list_item=(name, n)), index)


def addable_fields(lowered: Lowered) -> Iterator[Variable]:
    """The fields that the model leaves out and `set` can add, each at its neutral value."""
    for offsets in lowered.elements.values():
        for name, field in element_type(type(offsets.element)).fields.items():
            is_absent = name not in offsets.type.fields
            if is_absent and isinstance(field, Number) and field.neutral is not None:
                yield _number_variable(camel(name), "input", offsets, field, field.neutral)


def _curve_bindings(lowered: Lowered, part: str) -> Iterator[Binding]:
    for field in lowered.curve_fields.get(part, ()):
        point, column = divmod(field - lowered.curve_fields[part].start, 2)
        variable = Variable(
            f"curve[{point + 1}].{('rpm', 'torque')[column]}",
            "tunable",
            owner=name_path(part)[-1:],
            scope=name_path(part)[:-1],
            meaning=f"{('Speed', 'Torque')[column]} at point {point + 1} of the curve",
            unit=("rpm", "N.m")[column],
            start=float(lowered.tables["authored"][field]),
            list_item=(CURVE, point),
        )
        yield Binding(variable, field)


def settable_bindings(lowered: Lowered, undeclared: bool = False) -> Iterator[Binding]:
    """The fields that can be set; with `undeclared`, also optional ones that the model omits."""
    for name, offsets in lowered.elements.items():
        yield from _field_bindings(offsets, undeclared)
        if name in lowered.curve_fields and CURVE not in expressions_of(offsets.element):
            yield from _curve_bindings(lowered, name)
    for named in lowered.expressions.settable.values():
        yield from starmap(Binding, named.values())
    left_out = ("method", "tolerance") if port_labels(lowered.model) else ()
    settings = _field_bindings(lowered.whole, undeclared)
    yield from (binding for binding in settings if binding.variable.name not in left_out)


def field_named(lowered: Lowered, name: str) -> Variable:
    """The field that a user's `<element>.<field>` means, whether or not the model has it yet."""
    named = decode_name(name, "input")
    if own := lowered.expressions.settable.get(named.owner_name, {}).get(named.field):
        return own[0]
    offsets = lowered.elements.get(named.owner_name)
    fields = (b.variable for b in _field_bindings(offsets, True)) if offsets else ()
    return next((variable for variable in fields if variable.name == name), named)


@lru_cache(maxsize=256)
def _shown_outputs(equations: KindEquations, state_class: type) -> list[tuple[int, str, Reading]]:
    declared = readings(with_new_outputs(state_class, equations))
    outputs = enumerate(equations.outputs)
    return [(offset, camel(name), declared[name]) for offset, name in outputs if name in declared]


def _element_outputs(
    group: str, name: str, offsets: ElementOffsets, state_class: type
) -> Iterator[Binding]:
    element, owner, unit_swaps = (
        offsets.element,
        name_path(name)[len(offsets.scope) :],
        offsets.unit_swaps,
    )
    given, is_internal = element.__dict__, serves_a_coupling(element)
    for offset, field, reading in _shown_outputs(offsets.type.equations, state_class):
        if field != "problem" or given.get("wheel") or given.get("joint"):
            is_integer = reading.is_integer or bool(reading.codes)
            discrete = reading.is_boolean or is_integer
            # By position, since keywords would make a large network's outputs much slower to list.
            variable = Variable(
                field,
                "output",
                group,
                owner,
                offsets.scope,
                reading.meaning,
                unit_swaps.get(reading.unit or "", reading.unit),
                reading.is_boolean,
                is_integer,
                discrete,
                is_internal or reading.is_internal,
            )
            if field == "alarm":
                alarms = tuple(f"{element.label(name)}: {text}" for text in element.alarms)
                variable = replace(variable, alarms=alarms)
            yield Binding(variable, offsets.first_output + offset)


def output_bindings(lowered: Lowered) -> Iterator[Binding]:
    """Every output: the elements' by group, then the whole network's, then its energy ledger."""
    for group, state_class in GROUPS.items():
        for name, offsets in lowered.groups[group].items():
            yield from _element_outputs(group, name, offsets, state_class)
    yield from starmap(Binding, lowered.expressions.outputs)
    springs = spring_names(lowered)
    has_events = lowered.model.settings.method == "precise" or has_own_events(lowered)
    alarms = {
        "overdamped": (alarm_text(springs),) if springs else (),
        _PAST_CURVE: past_curve_alarms(lowered),
    }
    applies = {
        **{name: bool(texts) for name, texts in alarms.items()},
        "housingTorque": bool(lowered.groups["flanges"]),
        "eventCount": has_events,
        "eventTime": has_events,
    }
    for binding in _element_outputs("", "", lowered.whole, State):
        if texts := alarms.get(binding.variable.name):
            yield replace(binding, variable=replace(binding.variable, alarms=texts))
        elif applies.get(binding.variable.name, True):
            yield binding
    yield from _element_outputs(ENERGY, "", lowered.whole, Energy)


def chosen_by_lists(
    lists: Mapping[str, Sequence[str]], **candidates: tuple[Iterable[str], str]
) -> dict[str, set[str]]:
    """The names that each [fmu] list selects. A list's candidates are names, and what one is."""
    chosen, checker = {}, Checker()
    for key, patterns in lists.items():
        with checker.collecting(f"fmu: {key}"):
            chosen[key] = matching(patterns, *candidates[key])
    checker.finish()
    return chosen


def exposed_bindings(lowered: Lowered) -> list[Binding]:
    """What an FMU shows, after the model's [fmu] lists: inputs, then parameters, then outputs."""
    built_in, outputs = lowered.expressions.built_in, list(output_bindings(lowered))
    settable = [b for b in settable_bindings(lowered) if b.variable.name not in built_in]
    live = (b.variable.name for b in settable if b.variable.owner and b.variable.role != "fixed")
    chosen = chosen_by_lists(
        lowered.model.fmu,
        inputs=(live, "field that `set` takes"),
        outputs=((binding.variable.name for binding in outputs), "state variable"),
    )

    def exposed(binding: Binding) -> Binding:
        variable = binding.variable
        if "inputs" in chosen and variable.role != "fixed" and not binding.wired:
            role: Role = "input" if variable.name in chosen["inputs"] else "tunable"
            variable = replace(variable, role=role)
        # On a port, 0 is a shaft with nothing on it, which is what some hosts feed in at first.
        is_inertia = variable.field == "inertia" and not binding.wired
        if variable.role == "input" and variable.start and is_inertia:
            variable = replace(variable, zero_hint=_UNCONNECTED)
        return binding if variable is binding.variable else Binding(variable, binding.index)

    if "outputs" in chosen:
        alarms = {b.variable.name for b in outputs if b.variable.alarms} - {_PAST_CURVE}
        shown = alarms.union(chosen["outputs"])
        outputs = [binding for binding in outputs if binding.variable.name in shown]
    return sorted(map(exposed, settable), key=lambda b: b.variable.role != "input") + outputs


def with_hidden_alarms(lowered: Lowered, exposed: Sequence[Binding]) -> list[Binding]:
    """An FMU logs the alarm of `pastCurve` even if its [fmu] outputs list leaves that out."""
    if not lowered.curve_fields or any(b.variable.name == _PAST_CURVE for b in exposed):
        return list(exposed)
    return [*exposed, *(b for b in output_bindings(lowered) if b.variable.name == _PAST_CURVE)]


class NetworkComponent:
    """A network behind the Component interface, with the variables that its FMU shows."""

    def __init__(self, lowered: Lowered, alone: bool = False) -> None:
        self._alone = alone
        self._bindings = with_hidden_alarms(lowered, exposed_bindings(lowered))
        self.variables = [binding.variable for binding in self._bindings]
        self._kernel = Kernel(lowered)
        self._fingerprint = fingerprint(lowered)
        self._running = False
        self._start_is_current = False

    def set(self, variable: int, value: float) -> None:
        binding = self._bindings[variable]
        if self._running or binding.variable.role == "input":
            self._kernel.request(binding.index, value)
        else:
            self._kernel.author(binding.index, value)
        self._start_is_current = False

    def get(self, variable: int) -> float:
        binding = self._bindings[variable]
        if binding.variable.role != "output":
            return self._kernel.requested(binding.index)
        if not self._running and not self._start_is_current:
            self._kernel.start(alone=self._alone)
            self._start_is_current = True
        return self._kernel.read(binding.index)

    def start(self, time: float) -> None:
        self._kernel.start(time, alone=self._alone)
        self._running = True

    def step(self, step: float) -> None:
        self._kernel.step(step)

    def save(self) -> bytes:
        return self._fingerprint + self._kernel.save() + bytes([self._running])

    def restore(self, saved: bytes) -> None:
        if not saved.startswith(self._fingerprint):
            raise ModelError("the state was saved under another version of shaftnet; use that one")
        self._kernel.restore(saved[len(self._fingerprint) : -1])
        self._running, self._start_is_current = bool(saved[-1]), False
