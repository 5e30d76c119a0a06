"""Checks what `set` is given, and turns it into requests or into a run on new tables."""

import math
import sys
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
from pydantic.alias_generators import to_camel

from .._base.errors import ModelError, short_repr, suggest
from .._compiler.tables import ElementOffsets, Lowered
from .._declaration.document import Nested
from .._declaration.element import element_type, expressions_of, why_absent
from .._declaration.equations import presence_slot
from .._declaration.fields import Field, Lookup, Number, Text
from .._language.values import number_in_si
from .._native import abi
from .kernel import Kernel

# (low, high, kernel field, attribute): a number from low to high may be set with no other check.
Shortcut = tuple[float, float, int, str]

_STRUCTURE = "this is the network's structure; build a new network instead"
_INITIAL = "this is read only at the start; give it in the model"
_BUILT_IN = "a table or an axis is built with this; give it in the model, or vary it in a sweep"


def driven_hint(text: object) -> str:
    return f"this is driven by the expression {short_repr(text)}; set what that names instead"


def _is_live(offsets: ElementOffsets, name: str, field: Field) -> bool:
    exists = name in offsets.type.fields or getattr(field, "neutral", None) is not None
    return exists and not isinstance(field, Text | Nested) and not getattr(field, "initial", False)


def _checked(offsets: ElementOffsets, key: str, value: object) -> tuple[str, Any]:
    element, declared = offsets.element, element_type(type(offsets.element))
    name = declared.attributes.get(key, "")
    field = offsets.type.fields.get(name) or declared.fields.get(name)
    if field is None and key not in type(element).model_fields:
        live = (to_camel(n) for n, each in declared.fields.items() if _is_live(offsets, n, each))
        raise ValueError("unknown field; " + suggest(key, live))
    if field is None or isinstance(field, Text | Nested):
        raise ValueError(_STRUCTURE)
    if text := expressions_of(element).get(name):
        raise ValueError(driven_hint(text))
    if getattr(field, "initial", False):
        raise ValueError(_INITIAL)
    if not _is_live(offsets, name, field):
        raise ValueError(_STRUCTURE if field.needs == name else why_absent(element, field))
    if value is None and name in offsets.type.optional:
        return name, None

    if isinstance(value, str) and isinstance(field, Number) and field.unit:
        value = field.read(
            value, *field.text_units or [offsets.unit_swaps.get(field.unit, field.unit)]
        )
    checked = field.check_live(value)
    if name in (limits := element.limits()) and not limits[name][0] <= checked <= limits[name][1]:
        raise ValueError("give {:g} to {:g}".format(*limits[name]))
    if isinstance(field, Lookup):
        grids = ([x for x, _ in field.points(each)] for each in (checked, getattr(element, name)))
        if next(grids) != next(grids):
            raise ValueError("only its values can change while running; keep its length and layout")
        element.with_fields({name: checked})
    return name, checked


def check_changes(name: str, offsets: ElementOffsets, given: Mapping[str, Any]) -> dict[str, Any]:
    """The checked values, by attribute name."""
    changes = {}
    problems: list[str] = []
    for key, value in given.items():
        try:
            attribute, changes[attribute] = _checked(offsets, key, value)
        except ModelError as error:
            problems += error.problems
        except ValueError as hint:
            problems.append(f"{offsets.element.label(name)}: {key} = {short_repr(value)}: {hint}")
    if problems:
        raise ModelError(*problems)
    return changes


def check_named(lowered: Lowered, table: str, given: Mapping[str, Any]) -> dict[str, float]:
    """`check_changes` for the parameters or the inputs."""
    settable = lowered.expressions.settable.get(table, {})
    changes, problems = {}, []
    for name, value in given.items():
        try:
            if source := lowered.expressions.driven.get(f"{table}.{name}"):
                raise ValueError(driven_hint(source.text))
            if name not in settable:
                raise ValueError("no such name; " + suggest(name, settable))
            variable, _ = settable[name]
            number = changes[name] = number_in_si(value, variable.unit)
            if variable.name in lowered.expressions.built_in:
                raise ValueError(_BUILT_IN)
            if hint := _INITIAL if variable.role == "fixed" else variable.hint_for(number):
                raise ValueError(hint)
        except ValueError as hint:
            problems.append(f"{table}.{name} = {short_repr(value)}: {hint}")
    if problems:
        raise ModelError(*problems)
    return changes


def requests_for(
    lowered: Lowered, name: str, changes: Mapping[str, Any]
) -> list[tuple[int, float]] | None:
    """Each field with its new value; None if the changes need other tables."""
    offsets = lowered.elements[name]
    curve_fields = lowered.curve_fields.get(name, ())
    requests = []
    for attribute, value in changes.items():
        if attribute in offsets.type.equations.slots:
            requests.append((offsets.field(attribute), value or 0))
            if attribute in offsets.type.optional:
                requests.append((offsets.field(presence_slot(attribute)), value is not None))
        elif isinstance(field := offsets.type.fields.get(attribute), Lookup):
            values = (y for _, y in field.points(value))
            requests += zip(offsets.item_fields(attribute), values, strict=True)
        elif attribute == "curve" and 2 * len(value or ()) == len(curve_fields):
            requests += zip(curve_fields, chain(*value or ()), strict=True)
        else:
            return None
    return requests


def shortcut(offsets: ElementOffsets, name: str, value: Any) -> Shortcut:
    """The values that later calls may set unchecked, now that the field has taken `value`."""
    field = offsets.type.fields.get(name)
    if not isinstance(field, Number) or value is None:
        return math.inf, -math.inf, 0, name
    if name == "ratio" or field.nonzero or field.integer or name in offsets.element.limits():
        low = high = value
    else:
        low, high = field.clamp or (math.ulp(0) if field.positive else field.minimum, field.maximum)
    return max(low, -sys.float_info.max), min(high, sys.float_info.max), offsets.field(name), name


def with_item(items: Sequence[Any], index: int, value: float) -> list[Any]:
    """A lookup's list, with a new value for one number or one (x, y) point."""
    changed = list(items)
    changed[index] = (items[index][0], value) if isinstance(items[index], Sequence) else value
    return changed


_SPRING = abi.CONSTANTS["SN_LAW_SPRING"]


def carry_over(old: Kernel, new: Kernel) -> None:
    """Continues a run on a model that has gained a field, or whose curves have changed in length.

    An added field is in effect at its neutral value, and its own value is requested.
    """
    new.start()
    source, target = old.sections(), new.sections()
    for name in ("whole", "dofs", "memories", "samples"):
        target[name][:] = source[name]
    for name in ("fields", "requests"):
        target[name][new.lowered.expressions.fields] = source[name][old.lowered.expressions.fields]
        driven = [list(kernel.lowered.expressions.driven_fields) for kernel in (old, new)]
        target[name][driven[1]] = source[name][driven[0]]
    laws = new.lowered.tables["shapes"]["law"]
    for element, before in old.lowered.every_element.items():
        after = new.lowered.every_element[element]
        kept = source["rows"][before.first_row : before.rows.stop]
        rows = target["rows"][after.first_row : after.rows.stop]
        rows[: len(kept)] = kept
        if len(rows) > len(kept):
            # An element's springs share one windup.
            rows["windup"][laws[after.rows] == _SPRING] = kept["windup"][0]

        for name in after.type.equations.slots:
            field = after.field(name)
            if name in before.type.equations.slots:
                for section in ("fields", "requests"):
                    target[section][field] = source[section][before.field(name)]
            else:
                target["fields"][field] = getattr(after.type.fields[name], "neutral", np.nan)
    target["whole"]["first_request"] = 0
    target["whole"]["requested"] = len(target["fields"])
    new.refresh()
