"""Turns an expression's tree into a formula. Every ValueError here points into its text."""

import ast
import contextlib
import inspect
import math
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from typing import NamedTuple, Protocol

from .._base.errors import suggest
from .._base.variable import NamePath
from .._declaration.expression import (
    OPERATORS,
    constant,
    fault,
    is_quantity_node,
    number_of,
    parse,
    path_of,
)
from .._declaration.formula import Formula, as_formula, logical_and, logical_not, logical_or, where
from .functions import PURE, WITH_STATE
from .mixed_units import check_dimension, check_field, check_scale, check_sides, terms
from .program import Call, Writer

# A deeper part goes to a memory of its own, so that no formula outgrows the kernel's stack.
_LEVELS_PER_FORMULA = 24
_OTHER_NAMES = {
    "pow": "write a ** b",
    "round": "write floor(x + 0.5)",
    "ceil": "write -floor(-x)",
    "atan": "write atan2(x, 1)",
    "ln": "write log(x)",
    "log10": "write log(x) / log(10)",
    "mod": "write a % b",
    "step": "write a comparison, as time >= 1",
    "der": "write derivative(x)",
    "pre": "write previous(x)",
}
_OTHER_VALUES = {
    "true": "write True",
    "false": "write False",
    "t": "write time",
    "e": "write exp(1)",
    "inf": "leave the limit out, or write a large number",
    "math.pi": "write pi",
    "np.pi": "write pi",
}


class Named(NamedTuple):
    value: Formula
    unit: str | None = None


class Names(Protocol):
    """What the names in one expression stand for."""

    def value(self, path: NamePath, writer: Writer) -> Named:
        """Raises ValueError with a hint."""

    def table(self, path: NamePath) -> Callable[..., Formula] | None: ...

    def table_unit(self, path: NamePath) -> str | None: ...

    def has_converted_axis(self, path: NamePath, axis: int) -> bool: ...

    def table_names(self) -> Iterator[str]: ...


@cache
def _signature(function: Callable[..., Formula], skipped: int) -> inspect.Signature:
    whole = inspect.signature(function)
    return whole.replace(parameters=list(whole.parameters.values())[skipped:])


def _usage(name: str, signature: inspect.Signature) -> str:
    every = signature.parameters.values()
    listed = ", ".join("…" if p.kind is p.VAR_POSITIONAL else p.name for p in every)
    optional = [p.name for p in every if p.default is not p.empty]
    return f"{name}({listed})" + (
        f", where {', '.join(optional)} may be left out" if optional else ""
    )


class _Translation:
    def __init__(self, writer: Writer, names: Names) -> None:
        self._writer, self._names, self._text = writer, names, writer.source.text
        self._units: dict[ast.expr, str | None] = {}
        # Of those, the parameters' and inputs'.
        self._stated: dict[ast.expr, str | None] = {}

    def formula(self, node: ast.expr, depth: int = 1) -> Formula:
        made = self._made(node, partial(self.formula, depth=depth + 1))
        return made if depth % _LEVELS_PER_FORMULA else self._kept(made)

    def _kept(self, made: Formula) -> Formula:
        """It may lie in a branch that is not taken, so it need not be finite."""
        assignment = self._writer.assign(self._writer.memory(), made)
        assignment.role = "PIECE"
        return assignment.target

    def _made(self, node: ast.expr, inner: Callable[[ast.expr], Formula]) -> Formula:
        made: Formula
        match node:
            case ast.Constant():
                made = as_formula(number_of(self._text, node))
            case ast.UnaryOp(op=ast.Not()):
                made = logical_not(inner(node.operand))
            case ast.UnaryOp():
                made = OPERATORS[type(node.op)](inner(node.operand))
            case ast.BinOp():
                made = OPERATORS[type(node.op)](inner(node.left), inner(node.right))
                if isinstance(node.op, ast.Add | ast.Sub):
                    check_sides(self._text, (node.left, node.right), self._units)
            case ast.Compare():
                sides = [inner(side) for side in (node.left, *node.comparators)]
                check_sides(self._text, (node.left, *node.comparators), self._units)
                tests = zip(node.ops, sides, sides[1:], strict=False)
                made = reduce(logical_and, (OPERATORS[type(op)](a, b) for op, a, b in tests))
            case ast.BoolOp():
                join = logical_or if isinstance(node.op, ast.Or) else logical_and
                made = reduce(join, map(inner, node.values))
            case ast.IfExp():
                made = where(inner(node.test), inner(node.body), inner(node.orelse))
            case ast.Call():
                made = self._call(node, inner)
            case _:
                made = self._name(node)
        return made

    def _name(self, node: ast.expr) -> Formula:
        path = path_of(self._text, node)
        if path == ("pi",):
            return as_formula(math.pi)
        if path == ("time",):
            self._units[node] = "s"
            return self._writer.clock.now
        try:
            value, self._units[node] = self._names.value(path, self._writer)
        except ValueError as hint:
            name = ".".join(path)
            words = f"no such name; {_OTHER_VALUES[name]}" if name in _OTHER_VALUES else str(hint)
            is_called = self._names.table(path) or name in PURE or name in WITH_STATE
            raise fault(
                self._text, node, f"call it, as {name}(x)" if is_called else words
            ) from None
        if value.operation == "FIELD":
            self._stated[node] = self._units[node]
        return value

    def _call(self, node: ast.Call, inner: Callable[[ast.expr], Formula]) -> Formula:
        path = path_of(self._text, node.func)
        name = ".".join(path)
        function = self._names.table(path) or PURE.get(name) or WITH_STATE.get(name)
        if function is None:
            known = [*PURE, *WITH_STATE, *self._names.table_names()]
            hint = _OTHER_NAMES.get(name) or suggest(path[-1], known)
            raise fault(self._text, node.func, f"no such function or table; {hint}")
        leading = (self._writer,) if name in WITH_STATE else ()
        signature = _signature(function, len(leading))
        args = [inner(argument) for argument in node.args]
        named = {str(keyword.arg): inner(keyword.value) for keyword in node.keywords}
        try:
            bound = signature.bind(*args, **named)
        except TypeError:
            count = len(args) + len(named)
            wrong = "these arguments" if named else f"{count} argument{'s' * (count != 1)}"
            hint = f"does not take {wrong}; write {_usage(name, signature)}"
            raise fault(self._text, node.func, hint) from None
        written = signature.bind(*node.args, **{str(k.arg): k.value for k in node.keywords})
        self._check_ranges(written.arguments)
        if name in ("min", "max", "clamp", "hysteresis"):
            check_sides(self._text, (*node.args, *(k.value for k in node.keywords)), self._units)
        if seconds := written.arguments.get("seconds"):
            self.check_value(seconds, "s")
        self._units[node] = self._names.table_unit(path)
        for axis, argument in enumerate(written.args):
            for side in terms(argument):
                if self._units.get(side) == "rpm" and self._names.has_converted_axis(path, axis):
                    hint = f"is in rpm, and `{name}` was converted to SI; use `speed` in its place"
                    raise fault(self._text, side, hint)
        result, w = function(*leading, *args, **named), self._writer
        if leading:
            w.program.calls.append(Call(name, bound.arguments, result, w.source, w.clock_number))
        return result

    def _check_ranges(self, arguments: dict[str, ast.expr]) -> None:
        """Of the arguments that are plain numbers."""
        numbers = {}
        for name in arguments.keys() & {"seconds", "low", "high"}:
            with contextlib.suppress(LookupError, ValueError):
                numbers[name] = constant(ast.unparse(arguments[name]))
        if numbers.get("seconds", 0) < 0:
            raise fault(self._text, arguments["seconds"], "is a time below 0; give 0 or more")
        if numbers.get("low", -math.inf) > numbers.get("high", math.inf):
            raise fault(self._text, arguments["low"], "is above the high limit; give the low first")

    def check_value(self, node: ast.expr, wanted: str, *, is_field: bool = True) -> None:
        """Of a piece that is made already, and is taken to be in `wanted`."""
        check_scale(self._text, terms(node), self._units, wanted)
        if is_field:
            check_field(self._text, node, self._stated, wanted)
        if node in self._stated or is_quantity_node(node):
            check_dimension(self._text, node, self._units.get(node), wanted)


def translate(
    writer: Writer, names: Names, unit: str | None = None, *, is_field: bool = True
) -> Formula:
    """The formula of the writer's source. Its functions with a state add their own assignments.

    Its value is taken to be in `unit`, which is a field's, or else one that its author stated.
    """
    translation, tree = _Translation(writer, names), parse(writer.source.text)
    made = translation.formula(tree)
    if unit:
        translation.check_value(tree, unit, is_field=is_field)
    return made
