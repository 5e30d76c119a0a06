"""What the keys of the language hold."""

from typing import Any

import numpy as np

from .._declaration.expression import is_meant_as_expression, names_anything
from .._declaration.fields import Field, Number, finite

SHORTEST_PERIOD = 1e-9
_SECONDS = Number("", "s", positive=True, minimum=SHORTEST_PERIOD)


def is_named(value: object) -> bool:
    """Whether it is an expression that names anything. Raises ValueError for a faulty one."""
    return isinstance(value, str) and is_meant_as_expression(value) and names_anything(value)


class Value(Field):
    """A number, a Boolean, a quantity or an expression, which is kept as it was written."""

    def check(self, value: object) -> float | str:
        if isinstance(value, str):
            is_named(value)
            return value
        if isinstance(value, bool | np.bool_):
            return bool(value)
        number = finite(value)
        return value if type(value) is int else number

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["number", "boolean", "string"]}


class _Period(Value):
    def check(self, value: object) -> float | str:
        if not is_named(value):
            _SECONDS.check(value)
        return super().check(value)

    def json_schema(self) -> dict[str, Any]:
        return {"type": ["number", "string"], "exclusiveMinimum": 0}


PERIOD = _Period("Expressions are evaluated only at its multiples (s); if unset, at every tick")


def seconds_of(period: float | str) -> float | str:
    """Its number, unless it names parameters."""
    return period if is_named(period) else _SECONDS.check(period)
