"""A transmission: a table of the clutches that each gear closes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any, ClassVar

from .._base.errors import short_repr
from .._declaration.element import Element, expressions_of
from .._declaration.equations import KindEquations
from .._declaration.fields import Field, Name, Names, Number, Text

_EXAMPLE = '{ 1 = ["A", "B"], 2 = ["A", "C"], "-1" = ["B", "D"] }'
_HIGHEST_GEAR = 99


class _Gears(Field):
    def check(self, value: object) -> dict[str, tuple[str, ...]]:
        """The keys become text, which every file format can hold."""
        if not isinstance(value, Mapping) or not value:
            raise ValueError(f"give the clutches that each gear closes, as {_EXAMPLE}")
        gears = {}
        for key, clutches in value.items():
            text = str(key).strip().replace("−", "-")
            if not re.fullmatch(r"[-+]?\d{1,9}", text) or abs(int(text)) > _HIGHEST_GEAR:
                raise ValueError(
                    f"{short_repr(key)} is no gear; number them from 1 to {_HIGHEST_GEAR}, with 0 "
                    'for neutral and "-1" for reverse'
                )
            if (gear := str(int(text))) in gears:
                raise ValueError(f"gear {gear} is given twice; keep one")
            try:
                gears[gear] = Names("").check(clutches)
            except ValueError as hint:
                raise ValueError(f"for gear {gear}, {hint}") from None
        return gears

    def json_schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "propertyNames": {"pattern": r"^[-+−]?\d+$"},
            "additionalProperties": Names("").json_schema(),
            "minProperties": 1,
        }


class Transmission(Element):
    """Closes the clutches of the chosen gear, and opens the others."""

    noun: ClassVar[str] = "a transmission"
    _takes_expressions: ClassVar[bool] = True

    name: Annotated[str, Name("A name that no part, link or other transmission has")]
    gears: Annotated[
        Mapping[str, Sequence[str]], _Gears("The clutches that each gear closes, by its number")
    ]
    gear: Annotated[
        int,
        Number("The gear to be in; 0 is neutral, negative reverse", integer=True, discrete=True),
    ] = 1
    shift_time: Annotated[
        float, Number("Time in which a shift hands over; 0 shifts at a stroke", "s", minimum=0)
    ] = 0.0
    input: Annotated[str, Text("The part that drives it, for the ratios in `check`")] | None = None
    output: Annotated[str, Text("The part that it drives, for the same")] | None = None

    def limits(self) -> Mapping[str, tuple[float, float]]:
        return {"gear": (min(table := clutches_by_gear(self)), max(table))}

    def conflicts(self) -> Iterator[str]:
        is_a_number = "gear" not in expressions_of(self)
        if is_a_number and self.gear not in (table := clutches_by_gear(self)):
            known = ", ".join(map(str, table))
            yield f"gear = {self.gear}: `gears` has no such gear; start it in one of {known}"

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        # _language/shifting.py drives these, and the last only so that a run warns of it.
        in_force, shifting, shifts = map(eq.derived, ("in_force", "shifting", "shifts"))
        eq.derived("lacks_gear")
        eq.output(gear=in_force, shifting=shifting, shifts=shifts)


def clutches_by_gear(transmission: Transmission) -> dict[int, Sequence[str]]:
    """In rising order, with neutral."""
    table = {0: (), **{int(gear): names for gear, names in transmission.gears.items()}}
    return dict(sorted(table.items()))


def clutches_of(transmission: Transmission) -> list[str]:
    return list(dict.fromkeys(name for names in transmission.gears.values() for name in names))
