"""The fields of a joint that may change during a run, as input variables."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from pydantic.alias_generators import to_camel

from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.element import Element, element_type
from shaftnet.core._declaration.fields import Number, Switch, Vector, Word

from .._common.variable_list import live, switch
from .model import FIELDS_OF, JointFields, axis_unit

_SPRING = ("stiffness", "damping")
# These decide how a rail's path is built.
_FIXED = ("kind", "closed", "path_ends", "curve")


def inputs_of(joint: JointFields) -> Iterator[Variable]:
    for field in FIELDS_OF[joint.kind]:
        # A part that shares a hinge's name has these too.
        is_optional = field in _SPRING and joint.kind != "spring"
        if field not in _FIXED and not (is_optional and field not in joint.model_fields_set):
            yield from _variables(joint, field, to_camel(field), joint.unit_of)
    for prefix, table in (("limit", joint.axis_limits), ("motor", joint.axis_motors)):
        for axis, element in table.items():
            for field in type(element).model_fields:
                unit_of = partial(axis_unit, {axis[:3]}, getattr(element, "model", ""))
                for variable in _variables(element, field, to_camel(f"{prefix}_{field}"), unit_of):
                    yield replace(variable, owner=(axis,))
    if joint.kind == "rail":
        yield switch("reattach", "Turning it on puts the point back on the path", False)


def _variables(
    element: Element, attribute: str, name: str, unit_of: Callable[[str, Number], str | None]
) -> Iterator[Variable]:
    field, value = element_type(type(element)).fields[attribute], getattr(element, attribute)
    if value is None:
        return
    if isinstance(field, Switch):
        yield switch(name, field.meaning, value)
    elif isinstance(field, Vector):
        for axis, start in zip("XYZ", value, strict=True):
            yield live(name + axis, field.unit, field.meaning, float(start))
    elif isinstance(field, Word):
        codes = ", ".join(f"{code} {option}" for code, option in enumerate(field.options))
        code = live(name, None, f"{field.meaning}: {codes}", float(field.options.index(value)))
        yield replace(code, is_integer=True, discrete=True, minimum=0)
    elif isinstance(field, Number):
        try:
            unit = unit_of(attribute, field)
        except ValueError:  # it serves axes that turn and axes that travel
            unit = None
        yield replace(
            live(name, unit, field.meaning, value),
            minimum=0 if field.positive else field.minimum if field.minimum == 0 else -math.inf,
            zero_hint="give more than 0" if field.positive else None,
        )
