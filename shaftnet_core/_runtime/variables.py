"""A network's fields and state as named variables, and the network as a component."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError
from .._base.variable import Role, Variable, matching
from .._compiler.flatten import port_labels
from .._compiler.tables import ElementOffsets, Lowered
from .._coupling.flanges import SUFFIX
from .._declaration.element import element_type
from .._declaration.equations import Equations
from .._declaration.fields import Choice, Lookup, Number, Switch
from .._elements.outputs import GROUPS, Energy, Reading, State, readings
from .kernel import Kernel, fingerprint
from .overdamping import alarm_text, spring_names

camel = cache(to_camel)

_SCALARS = (Number, Switch, Choice)
_UNCONNECTED = (
    "some hosts feed 0 to an unconnected port; connect it, or name only the inputs that you use "
    "in the model's [fmu] inputs list"
)


@dataclass(slots=True)
class Binding:
    variable: Variable
    index: int  # in the kernel's outputs if it is one, else in its fields
    wired: bool = False


def _unit(place: ElementOffsets, unit: str | None) -> str | None:
    return place.unit_swaps.get(unit or "", unit)


def _field_variable(
    owner: str, place: ElementOffsets, name: str, field: Number | Switch | Choice
) -> Variable:
    value = getattr(place.element, name)
    full_name = f"{owner}.{camel(name)}" if owner else camel(name)
    owner = owner.removesuffix(SUFFIX)
    if isinstance(field, Choice):
        codes = ", ".join(f"{code} {option}" for code, option in enumerate(field.options))
        return Variable(
            full_name,
            "fixed" if field.initial else "tunable",
            meaning=f"{field.meaning}: {codes}",
            is_integer=True,
            discrete=True,
            start=field.options.index(value),
            minimum=0,
            maximum=len(field.options) - 1,
        )
    if isinstance(field, Switch):
        return Variable(
            full_name,
            "input",
            owner=owner,
            meaning=field.meaning,
            is_boolean=True,
            discrete=True,
            start=float(value or 0),
        )
    role: Role = "fixed" if field.initial else "input" if owner else "tunable"
    variable = _number_variable(full_name, role, owner, place, field, value or 0)
    if limits := place.element.limits().get(name):
        return replace(variable, minimum=limits[0], maximum=limits[1])
    return variable


def _number_variable(
    name: str, role: Role, owner: str, place: ElementOffsets, field: Number, start: float
) -> Variable:
    other_than_zero = "give a number other than 0" if field.nonzero else None
    return Variable(
        name,
        role,
        owner=owner,
        meaning=field.meaning,
        unit=_unit(place, field.unit),
        discrete=field.discrete,
        is_integer=field.integer,
        start=float(start),
        maximum=field.maximum,
        minimum=-math.inf if field.clamp else 0.0 if field.positive else field.minimum,
        zero_fault="give more than 0" if field.positive else other_than_zero,
    )


def _field_bindings(owner: str, place: ElementOffsets, undeclared: bool) -> Iterator[Binding]:
    for name, field in place.kind.fields.items():
        is_declared = getattr(place.element, name) is not None
        if isinstance(field, _SCALARS) and (is_declared or undeclared):
            index = place.first_field + place.kind.equations.slots[name]
            yield Binding(_field_variable(owner, place, name, field), index, field.wired)
        elif isinstance(field, Lookup):
            points = field.points(getattr(place.element, name))
            for n, (index, (_, y)) in enumerate(zip(place.item_fields(name), points, strict=True)):
                item = f"{owner}.{camel(name)}[{n + 1}]"
                yield Binding(_number_variable(item, "tunable", owner, place, field.item, y), index)


def addable_fields(lowered: Lowered) -> Iterator[Variable]:
    """Those that the model leaves out and `set` can add. Each starts at its neutral value."""
    for owner, place in lowered.places.items():
        for name, field in element_type(type(place.element)).fields.items():
            is_absent = name not in place.kind.fields
            if is_absent and isinstance(field, Number) and field.neutral is not None:
                full_name = f"{owner}.{camel(name)}"
                yield _number_variable(full_name, "input", owner, place, field, field.neutral)


def _curve_bindings(lowered: Lowered, owner: str) -> Iterator[Binding]:
    for field in lowered.curve_fields.get(owner, ()):
        point, column = divmod(field - lowered.curve_fields[owner].start, 2)
        variable = Variable(
            f"{owner}.curve[{point + 1}].{('rpm', 'torque')[column]}",
            "tunable",
            owner=owner,
            meaning=f"{('Speed', 'Torque')[column]} at point {point + 1} of the curve",
            unit=("rpm", "N.m")[column],
            start=float(lowered.tables["authored"][field]),
        )
        yield Binding(variable, field)


def settable_bindings(lowered: Lowered, undeclared: bool = False) -> Iterator[Binding]:
    """With `undeclared`, also the optional fields that the model leaves out."""
    for name, place in lowered.places.items():
        yield from _field_bindings(name, place, undeclared)
        yield from _curve_bindings(lowered, name)
    left_out = ("method", "tolerance") if port_labels(lowered.model) else ()
    settings = _field_bindings("", lowered.whole, undeclared)
    yield from (binding for binding in settings if binding.variable.name not in left_out)


def _alarms(owner: str, place: ElementOffsets) -> tuple[str, ...]:
    return tuple(f"{place.element.label(owner)}: {text}" for text in place.element.alarms)


@cache
def _shown_outputs(equations: Equations, state_class: type) -> list[tuple[int, str, Reading]]:
    declared, outputs = readings(state_class), enumerate(equations.outputs)
    return [(offset, camel(name), declared[name]) for offset, name in outputs if name in declared]


def _bindings_of_place(
    prefix: str, owner: str, place: ElementOffsets, state_class: type
) -> Iterator[Binding]:
    given = place.element.__dict__
    for offset, name, reading in _shown_outputs(place.kind.equations, state_class):
        if name != "problem" or given.get("wheel") or given.get("joint"):
            is_integer = reading.is_integer or bool(reading.codes)
            variable = Variable(
                prefix + name,
                "output",
                owner=owner,
                meaning=reading.meaning,
                unit=_unit(place, reading.unit),
                is_boolean=reading.is_boolean,
                is_integer=is_integer,
                discrete=reading.is_boolean or is_integer,
                alarms=_alarms(owner, place) if name == "alarm" else (),
            )
            yield Binding(variable, place.first_output + offset)


def output_bindings(lowered: Lowered) -> Iterator[Binding]:
    for group, state_class in GROUPS.items():
        for name, place in lowered.groups[group].items():
            yield from _bindings_of_place(f"{group}.{name}.", name, place, state_class)
    springs, is_precise = spring_names(lowered), lowered.model.settings.method == "precise"
    applies = {
        "housingTorque": bool(lowered.groups["flanges"]),
        "overdamped": bool(springs),
        "eventCount": is_precise,
        "eventTime": is_precise,
    }
    for binding in _bindings_of_place("", "", lowered.whole, State):
        if binding.variable.name == "overdamped" and springs:
            alarms = (alarm_text(springs),)
            yield replace(binding, variable=replace(binding.variable, alarms=alarms))
        elif applies.get(binding.variable.name, True):
            yield binding
    yield from _bindings_of_place("energy.", "", lowered.whole, Energy)


def exposed_bindings(lowered: Lowered) -> list[Binding]:
    """What an FMU shows, after the model's [fmu] lists: inputs, then parameters, then outputs."""
    lists = lowered.model.fmu
    settable, outputs = list(settable_bindings(lowered)), list(output_bindings(lowered))
    live = [b.variable.name for b in settable if b.variable.owner and b.variable.role != "fixed"]
    candidates = {
        "inputs": (live, "field that `set` takes"),
        "outputs": ([binding.variable.name for binding in outputs], "state variable"),
    }
    chosen = {}
    problems: list[str] = []
    for key, patterns in lists.items():
        try:
            chosen[key] = matching(patterns, *candidates[key])
        except ModelError as error:
            problems += error.within(f"fmu: {key}").problems
    if problems:
        raise ModelError(*problems)

    def exposed(binding: Binding) -> Binding:
        variable = binding.variable
        if "inputs" in chosen and variable.role != "fixed" and not binding.wired:
            role: Role = "input" if variable.name in chosen["inputs"] else "tunable"
            variable = replace(variable, role=role)
        if variable.role == "input" and variable.start and variable.name.endswith(".inertia"):
            variable = replace(variable, zero_fault=_UNCONNECTED)
        return binding if variable is binding.variable else Binding(variable, binding.index)

    if "outputs" in chosen:
        outputs = [b for b in outputs if b.variable.name in chosen["outputs"] or b.variable.alarms]
    return sorted(map(exposed, settable), key=lambda b: b.variable.role != "input") + outputs


class NetworkComponent:
    """A network behind the Component interface, with the variables that its FMU shows."""

    def __init__(self, lowered: Lowered) -> None:
        self._bindings = exposed_bindings(lowered)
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
            self._kernel.start()
            self._start_is_current = True
        return self._kernel.read(binding.index)

    def start(self, time: float) -> None:
        self._kernel.start(time)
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
