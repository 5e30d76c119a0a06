"""The fields of a joint that may change during a run, as input variables."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from shaftnet.core._base.errors import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.element import Element, element_type
from shaftnet.core._declaration.fields import Number, Switch, Vector, Word

from .._common.variable_list import live, switch
from .model import AXES, FIELDS_OF, AxisLimit, AxisMotor, JointFields, axis_unit

_CONNECTED = "The other end: 0 the world, and then the bodies and the markers, in their order"


class Input(NamedTuple):
    """The variable has no bounds, so that a bad value reaches the joint, which holds it off."""

    variable: Variable
    bounds: Number | None = None


def inputs_of(joint: JointFields, found: Mapping[str, Any]) -> Iterator[Input]:
    """`found` has the values that follow from the scene: `connected` and `remote_anchor`."""
    for attribute in FIELDS_OF[joint.kind]:
        value = found.get(attribute, getattr(joint, attribute))
        if attribute == "connected":
            yield Input(_code("connected", _CONNECTED, value))
        elif attribute == "locked_axes":
            yield from (_lock(axis, axis in value) for axis in AXES)
        elif attribute in ("region", "remote_region") and value:
            element, owner = value.box or value, (to_camel(attribute),)
            for key in ("min", "max") if value.box else ("nearest",):
                yield from _inputs(element, key, key, getattr(element, key), None, owner)
        elif attribute != "kind":
            name = "ends" if attribute == "path_ends" else attribute
            yield from _inputs(joint, attribute, name, value, joint.unit_of)
    # A hinge's or a slider's own fields serve its one axis.
    axes = joint.free_axes if joint.kind in ("ball", "generic") else ()
    for prefix, table in (("limit", joint.axis_limits), ("motor", joint.axis_motors)):
        for axis in dict.fromkeys((*table, *axes)):
            element = table.get(axis) or _unstated(prefix)
            unit_of = partial(axis_unit, {axis[:3]}, getattr(element, "model", ""))
            for attribute in type(element).model_fields:
                name, value = f"{prefix}_{attribute}", getattr(element, attribute)
                yield from _inputs(element, attribute, name, value, unit_of, (axis,))
    if joint.kind == "rail":
        yield Input(switch("reattach", "Turning it on puts the point back on the path", False))


def option_of(settings: Mapping[str, float], name: str, options: Sequence[str]) -> str:
    """The choice that an integer input numbers."""
    if (code := settings[name]) not in range(len(options)):
        codes = ", ".join(f"{n} for {option}" for n, option in enumerate(options))
        raise ModelError(f"{name} = {code:g}: give {codes}")
    return options[int(code)]


@cache
def _lock(axis: str, is_locked: bool) -> Input:
    return Input(replace(switch("locked", "Whether it holds this axis", is_locked), owner=(axis,)))


@cache
def _unstated(prefix: str) -> Element:
    return AxisLimit() if prefix == "limit" else AxisMotor(mode="none")


def _code(name: str, meaning: str, start: int) -> Variable:
    return replace(live(name, None, meaning, float(start)), is_integer=True, discrete=True)


def _inputs(
    element: Element,
    attribute: str,
    name: str,
    value: Any,
    unit_of: Any,
    owner: tuple[str, ...] = (),
) -> tuple[Input, ...]:
    field, unit = element_type(type(element)).fields[attribute], None
    if value is None or not isinstance(field, Switch | Vector | Word | Number):
        return ()
    if isinstance(field, Number):
        with suppress(ValueError):  # it serves axes that turn and axes that travel
            unit = unit_of(attribute, field)
    value = tuple(value) if isinstance(field, Vector) else value
    return _made(type(element), attribute, name, value, unit, owner)


# Most joints of a large scene have most of their fields alike.
@lru_cache(maxsize=1024)
def _made(
    kind: type[Element],
    attribute: str,
    name: str,
    value: Any,
    unit: str | None,
    owner: tuple[str, ...],
) -> tuple[Input, ...]:
    field, name = element_type(kind).fields[attribute], to_camel(name)
    if isinstance(field, Switch):
        made = [switch(name, field.meaning, value)]
    elif isinstance(field, Vector):
        starts = zip("XYZ", map(float, value), strict=True)
        made = [live(name + axis, field.unit, field.meaning, start) for axis, start in starts]
    elif isinstance(field, Word):
        codes = ", ".join(f"{code} {option}" for code, option in enumerate(field.options))
        made = [_code(name, f"{field.meaning}: {codes}", field.options.index(value))]
    else:
        made = [live(name, unit, field.meaning, value)]
    bounds = field if isinstance(field, Number) else None
    return tuple(Input(replace(each, owner=owner) if owner else each, bounds) for each in made)
