"""What becomes of each item of a list that names parameters.

A value is one of the kernel's fields, so it is driven like any other. A point of an axis decides
the order of the tables, so it is built in.
"""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pydantic.alias_generators import to_camel

from .._base.variable import NamePath
from .._declaration.element import expressions_of
from .._declaration.fields import Lookup
from .._declaration.items import item_name, named_items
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


def item_drives(
    offsets: "ElementOffsets", number: int, name: str, scope: NamePath, first_curve_field: int
) -> Iterator[Drive | BuiltIn]:
    """For the list `name` of the element with this `number`."""
    field, values = offsets.type.fields[name], getattr(offsets.element, name)
    is_table = isinstance(field, Lookup) and name in offsets.type.equations.table_slots
    places = offsets.item_fields(name) if is_table else []
    whole = ".".join((*offsets.path, to_camel(name)))
    is_part = isinstance(offsets.element, Part)
    for path, text in named_items(expressions_of(offsets.element)[name]):
        source, low, high, refuses_zero = (
            Source(item_name(whole, path), text),
            -math.inf,
            math.inf,
            False,
        )
        match name if is_part else None, path:
            case "curve", (int(point), 1 | "torque"):
                place = ~(first_curve_field + 2 * point + 1)
            case "map", ("torque", int(row), int(column)):
                place = ~(first_curve_field + row * (1 + len(values["throttle"])) + 1 + column)
            case ("curve", _) | ("map", ("rpm", _)):
                yield BuiltIn(source, scope, "rpm")
                continue
            case _, (int(n),) | (int(n), 1) if isinstance(field, Lookup) and places:
                place, item = places[n], field.item
                low, high = item.minimum, item.maximum
                if refuses_zero := item.positive or item.nonzero:
                    # It cannot pass through 0: the sign of a gear's ratio decides its number.
                    is_positive = (values[n][1] if path[1:] else values[n]) > 0
                    low, high = (max(low, 0), high) if is_positive else (low, min(high, 0))
            case _:
                yield BuiltIn(source, scope)
                continue
        yield Drive(source, scope, number, place, None, low, high, refuses_zero, is_live=False)
