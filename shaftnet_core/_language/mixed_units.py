"""Nothing converts a value inside an expression, so this refuses units that cannot meet there.

Every ValueError here points into the expression's text.
"""

import ast
import contextlib
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from .._base.units import Conversion, conversion, is_unit, quantity
from .._declaration.expression import fault, is_quantity_node, is_si
from .values import SI_UNITS

# Of the names, and the calls of tables, that have one.
Units = Mapping[ast.expr, str | None]


def terms(node: ast.expr, *, factors: bool = False) -> Iterator[ast.expr]:
    """The names and constants that have the unit of the whole, and perhaps its factors."""
    parts: list[ast.expr] = []
    match node:
        case ast.UnaryOp(op=ast.UAdd() | ast.USub()):
            parts = [node.operand]
        case ast.BinOp(op=ast.Add() | ast.Sub()):
            parts = [node.left, node.right]
        case ast.BinOp(op=ast.Mult()) if factors:
            parts = [node.left, node.right]
        case ast.BinOp(op=ast.Div()) if factors:
            parts = [node.left]
        case ast.IfExp():
            parts = [node.body, node.orelse]
        case ast.Call(func=ast.Name(id="abs" | "min" | "max" | "clamp")):
            parts = node.args
        case ast.Call(func=ast.Name(id="lag" | "rate" | "previous" | "delay")):
            parts = node.args[:1]
        case _:
            yield node
    for part in parts:
        yield from terms(part, factors=factors)


def _needs_converting(unit: str, to_unit: str) -> bool:
    """As rpm does to rad/s. A speed may well stand for a torque, by a gain of 1."""
    with contextlib.suppress(ValueError):
        return not {unit, to_unit} <= {*SI_UNITS, "1"} and conversion(unit, to_unit) != Conversion()
    return False


def check_sides(text: str, sides: Iterable[ast.expr], units: Units) -> None:
    """Of a sum, a comparison or a limit."""
    bare = [each for side in sides for each in terms(side)]
    named = {unit: each for each in bare if (unit := units.get(each))}
    for written in filter(is_quantity_node, bare):
        for unit, side in named.items():
            if not is_si(unit):
                other = "`speed` in its place" if unit == "rpm" else "a variable in SI"
                hint = f"is in {unit}, and a quantity is in SI; use a plain number, or {other}"
                raise fault(text, side, hint)
            _check_quantity(text, written, unit, f"the unit of `{ast.unparse(side)}`")
    for (unit, side), (other, beside) in combinations(named.items(), 2):
        if _needs_converting(unit, other):
            hint = f"is in {unit}, and `{ast.unparse(beside)}` is in {other}; {_cure(unit, other)}"
            raise fault(text, side, hint)


def check_scale(text: str, pieces: Iterable[ast.expr], units: Units, wanted: str) -> None:
    """Of what is taken to be in `wanted`."""
    for node in pieces:
        if (unit := units.get(node)) and _needs_converting(unit, wanted):
            raise fault(text, node, f"is in {unit}, and this takes {wanted}; {_cure(unit, wanted)}")
        if is_quantity_node(node) and not is_si(wanted) and _converts(node, wanted):
            hint = f"would be in SI, and this takes {wanted}; write a plain number"
            raise fault(text, node, hint)


def check_field(text: str, tree: ast.expr, stated: Units, wanted: str) -> None:
    """A joint takes degrees, so neither '90 deg' nor a parameter in radians may be a factor."""
    check_scale(text, terms(tree, factors=not is_si(wanted)), stated, wanted)


def check_dimension(text: str, node: ast.expr, unit: str | None, wanted: str) -> None:
    """Of a quantity, or a parameter or input in `unit`, that stands alone for one in `wanted`."""
    if is_quantity_node(node):
        _check_quantity(text, node, wanted, "which this takes")
    elif unit and is_unit(unit) and is_unit(wanted):
        try:
            conversion(unit, wanted)
        except ValueError as hint:
            raise fault(text, node, f"is in {unit}, and {hint}") from None


def _check_quantity(text: str, node: ast.expr, unit: str, whose: str) -> None:
    if is_unit(unit) and not _converts(node, unit):
        raise fault(text, node, f"does not convert to {unit}, {whose}; give one that does")


def _converts(node: ast.expr, unit: str) -> bool:
    try:
        quantity(ast.literal_eval(node), unit)
    except ValueError:
        return False
    return True


def _cure(unit: str, to_unit: str) -> str:
    scale, offset = conversion(unit, to_unit)
    by_hand = "" if offset or not is_si(to_unit) else f", or multiply it by {scale:.7g}"
    return "state one `unit` for both" + by_hand
