"""What becomes of each item of a list that names parameters.

A value is one of the kernel's fields, so it is driven like any other. A point of an axis decides
the order of the tables, so it is built in, and so is all of a constant table.
"""

import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic.alias_generators import to_camel

from .._base.variable import NamePath
from .._declaration.element import expressions_of, list_as_given, points_of
from .._declaration.fields import Curve, Field, Lookup, item_in
from .._declaration.items import ItemPath, item_name, named_items
from .._elements.parts import Part
from .._language.compiler import BuiltIn, Drive
from .._language.program import Source

if TYPE_CHECKING:
    from .tables import ElementOffsets


def curve_size(part: Part) -> int:
    """How many fields its curve or map has: each rpm with its torques, and then the throttles."""
    if isinstance(table := part.map, Mapping):
        return len(table["rpm"]) * (1 + len(table["throttle"])) + len(table["throttle"])
    return 2 * len(part.curve) if isinstance(part.curve, tuple) else 0


def _unit_of(field: Field, written: Any, path: ItemPath) -> str | None:
    """An item's unit, where that may be other than SI."""
    if isinstance(written, dict) and (stated := written.get("units", {}).get(path[0])):
        return str(stated)
    is_curve = isinstance(field, Curve) or getattr(field, "names", ())[:1] == ("rpm",)
    is_first_of_pair = isinstance(written, list) and path[1:] == (0,)
    return "rpm" if "rpm" in path or (is_curve and is_first_of_pair) else None


def _lookup_items(offsets: "ElementOffsets", name: str) -> dict[ItemPath, tuple[int, float]]:
    """The kernel's field and the value of each item that is one, by its path as written."""
    field, given = offsets.type.fields[name], list_as_given(offsets.element, name)
    if not (isinstance(field, Lookup) and name in offsets.type.equations.table_slots):
        return {}
    points = points_of(offsets.element, name, field)
    items = [(place, y) for place, (_, y) in zip(offsets.item_fields(name), points, strict=True)]
    # Pairs may have been put in order.
    by_x = {x: item for (x, _), item in zip(points, items, strict=True)}
    found: dict[ItemPath, tuple[int, float]] = {}
    for n, each in enumerate(given):
        if isinstance(each, list):
            found[n, 1] = by_x[item_in(None, each[0])]
        else:
            found[n,] = items[n]
    return found


def _curve_place(part: Part, name: str, path: ItemPath) -> int | None:
    """Where a torque is among the fields of the part's curve or map."""
    match name, path:
        case "curve", (int(point), 1 | "torque"):
            return 2 * point + 1
        case "map", ("torque", int(row), int(column)) if isinstance(part.map, Mapping):
            return row * (1 + len(part.map["throttle"])) + 1 + column
    return None


def item_drives(
    offsets: "ElementOffsets", number: int, name: str, scope: NamePath, first_curve_field: int
) -> Iterator[Drive | BuiltIn]:
    """For the list `name` of the element with this `number`."""
    element, field = offsets.element, offsets.type.fields[name]
    written, items = expressions_of(element)[name], _lookup_items(offsets, name)
    for path, text in named_items(written):
        source = Source(item_name(".".join((*offsets.path, to_camel(name))), path), text)
        drive = partial(Drive, source, scope, number, unit=None, is_live=False)
        if isinstance(field, Lookup) and path in items and not field.item.initial:
            (place, value), low, high = items[path], field.item.minimum, field.item.maximum
            if refuses_zero := field.item.positive or field.item.nonzero:
                # It cannot pass through 0: the sign of a gear's ratio decides its number.
                low, high = (max(low, 0), high) if value > 0 else (low, min(high, 0))
            yield drive(field=place, low=low, high=high, refuses_zero=refuses_zero)
        elif isinstance(element, Part) and (at := _curve_place(element, name, path)) is not None:
            yield drive(field=~(first_curve_field + at), low=-math.inf, high=math.inf)
        else:
            yield BuiltIn(source, scope, _unit_of(field, written, path))
