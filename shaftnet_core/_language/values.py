"""Numbers that have no field to give them a unit."""

import contextlib
import re

import numpy as np

from .._base.units import (
    Conversion,
    conversion,
    quantity,
    si_conversion,
    si_quantity,
    split_quantity,
)
from .._declaration.expression import constant_in, is_meant_as_expression, names_anything
from .._declaration.fields import finite

SI_UNITS = (
    *("rad/s", "m/s", "N.m", "N", "kg", "m", "s", "K", "W", "J", "rad", "kg.m2", "m/s2", "rad/s2"),
    *("N.m/rad", "N.m.s/rad", "N/m", "N.s/m", "Pa", "V", "A", "kg/s", "m2", "Hz"),
)


def number_in_si(value: object, unit: str | None = None) -> float:
    """A number, a quantity, or an expression that names nothing; in `unit` if there is one."""
    if not isinstance(value, str):
        return float(value) if isinstance(value, bool | np.bool_) else finite(value)
    if not is_meant_as_expression(value):
        # With no dimension to check, "5% * a" would pass for 0.05 amperes.
        if not unit and re.search(r"\s\*(?!\*)|%\s*[*/]", value):
            raise ValueError(
                "could be a product or one quantity; put a quantity in quotes, as '5 %' * gain, "
                "and join units with a dot, as N.m"
            )
        return quantity(value, unit) if unit else si_quantity(value)
    if names_anything(value):
        raise ValueError("give a number, or a number and its unit; no names are read here")
    return constant_in(unit, value)


def si_unit_of(value: object) -> str | None:
    """The SI unit that a quantity is converted to, if it is a usual one."""
    if (
        isinstance(value, str)
        and not is_meant_as_expression(value)
        and (parts := split_quantity(value))
    ):
        to_si: Conversion = si_conversion(parts[1])
        for unit in SI_UNITS:
            with contextlib.suppress(ValueError):
                if conversion(parts[1], unit) == to_si:
                    return unit
    return None
