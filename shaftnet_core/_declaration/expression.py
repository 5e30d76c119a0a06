"""The syntax of an expression, which is Python's. It is parsed, and never executed.

Every ValueError here is a hint, to follow the name and the text that it is about.
"""

import ast
import keyword
import math
import operator
import re
import warnings
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from .._base.units import Conversion, is_expression, si_conversion, si_quantity, split_quantity
from .._base.variable import NamePath

MOST_CHARACTERS, MOST_LEVELS = 4000, 100

# The functions that `math` and the formulas both have.
MATHS = ("floor", "sqrt", "exp", "log", "sin", "cos", "tan", "atan2", "tanh")
# These work on numbers and on formulas alike.
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.Mod: operator.mod,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}
_ON_NUMBERS: dict[str, Callable[..., float]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "clamp": lambda x, low, high: min(max(x, low), high),
    "sign": lambda x: (x > 0) - (x < 0),
    **{n: getattr(math, n) for n in MATHS},
}
_INSTEAD = {
    ast.BitXor: "write ** for a power, not ^",
    ast.BitAnd: "write `and`, not &",
    ast.BitOr: "write `or`, not |",
    ast.Invert: "write `not`, not ~",
    ast.FloorDiv: "write floor(a / b), not a // b",
    ast.Is: "write ==, not `is`",
    ast.IsNot: "write !=, not `is not`",
    ast.In: "write a == b or a == c, not `in`",
    ast.NotIn: "write a != b and a != c, not `not in`",
    ast.Tuple: "a comma parts a function's arguments; write decimals with a point",
}
_ALLOWED = "use numbers, names, + - * / ** %, comparisons, and, or, not, if … else and functions"
_OTHER_KEYWORDS = sorted({*keyword.kwlist} - {"and", "or", "not", "if", "else", "True", "False"})
_MISTAKES = (
    (r"[\x00-\x1f\xad\u200b-\u200f\u2060\ufeff]", "remove the invisible character"),
    (r"\b(?:AND|OR|NOT|IF|ELSE)\b", "write `and`, `or`, `not`, `if` and `else` in lower case"),
    (
        rf"\.(?:{'|'.join(keyword.kwlist)})\b|\b(?:{'|'.join(_OTHER_KEYWORDS)})\b",
        'Python keeps that word; write it as parts["in"].speed or parameters["lambda"]',
    ),
    (r"&&", "write `and`, not &&"),
    (r"\|\|", "write `or`, not ||"),
    (r"<>|~=", "write != for unequal"),
    (r"!(?!=)", "write `not`, not !"),
    (r"=>|=<", "write >= or <="),
    (r"(?<![=<>!])=(?!=)", "write == to compare"),
    (r"\?|\bthen\b|^if\b|\bif\b(?!.*\belse\b)", "write a choice as `a if condition else b`"),
    (r"[“”‘’]", "use straight quotes"),
    (r"[−–—×·÷²³]", "write operators as - * / and **"),
    (r"\d\s*%\s*(?:[*/)]|$)", "put a percentage in quotes, as '5 %'"),
    (r"(?<![\w.])0\d++(?![.eE])", "write a whole number without a leading 0"),
    (
        r"(?<![\w.])[\d.]++(?:[eE][-+]?\d++)?+\s*+(?!(?:if|else|and|or)\b)(?:[^\W\d]|°)",
        "put a quantity in quotes, as '50 km/h', and write * to multiply",
    ),
    (
        r"\.\s*\w+ +(?!(?:if|else|and|or)\b)\w|\.\d+[^\W\d]",
        'write such a name as parts["a b"].speed',
    ),
)


def is_meant_as_expression(text: str) -> bool:
    """Whether it is an expression, or is more like a faulty one than like a faulty quantity."""
    if len(text) > MOST_CHARACTERS or is_expression(text):
        return not re.fullmatch(r"\s*[-+]?\d+,\d+\s*", text)
    return not split_quantity(text) and not re.fullmatch(
        r"\s*+(?:[-+−]?[\d.][^-+*<>=()&|?]*)?", text
    )


def _one_line(text: str) -> str:
    return re.sub(r"\s", " ", text).strip()


def fault(text: str, node: ast.AST, hint: str) -> ValueError:
    """An error that points to one piece of the text."""
    line = _one_line(text).encode()
    start, end = vars(node)["col_offset"], vars(node)["end_col_offset"]
    piece, column = line[start:end].decode(), len(line[:start].decode()) + 1
    return ValueError(
        f"`{piece if len(piece) < 60 else piece[:56] + ' …'}` at column {column}: {hint}"
    )


@lru_cache(maxsize=256)
def parse(text: str) -> ast.expr:
    """Its tree, which holds only what the language has."""
    if len(text) > MOST_CHARACTERS:
        raise ValueError(f"is over {MOST_CHARACTERS} characters long; split it into signals")
    too_deep = ValueError(f"nests over {MOST_LEVELS} levels deep; split it into signals")
    if "#" in text and "\n" in text.strip():
        raise ValueError("has a # among several lines; move the comment out of the quotes")
    line = _one_line(text)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(line, mode="eval").body
    except SyntaxError as error:
        raise (too_deep if "too many nested" in error.msg else _syntax_fault(line, error)) from None
    except (RecursionError, MemoryError):
        raise too_deep from None
    except ValueError:
        raise ValueError("holds a character that is no text; remove it") from None
    level = [tree]
    for _ in range(MOST_LEVELS):
        if not (level := [operand for node in level for operand in _operands(text, node)]):
            return tree
    raise too_deep


def _syntax_fault(line: str, error: SyntaxError) -> ValueError:
    bare = re.sub(r"""'[^']*'|"[^"]*\"""", "''", line)
    hints = (hint for sign, hint in _MISTAKES if re.search(sign, bare))
    if bare.count("(") != bare.count(")") or bare.count("[") != bare.count("]"):
        hint = "close each bracket that is opened"
    else:
        hint = next(hints, "look there for a missing operator, value or quote")
    column = error.offset or len(line) + 1
    return ValueError(f"bad syntax at column {column}; {hint}")


def _operands(text: str, node: ast.expr) -> list[ast.expr]:
    """Refuses whatever the language lacks."""
    operators: list[ast.AST] = []
    operands: list[ast.expr]
    match node:
        case ast.Constant(value=str() | int() | float()):
            number_of(text, node)
            operands = []
        case ast.Name() | ast.Attribute() | ast.Subscript():
            path_of(text, node)
            operands = []
        case ast.UnaryOp(op=ast.Not()):
            operands = [node.operand]
        case ast.UnaryOp():
            operators, operands = [node.op], [node.operand]
        case ast.BinOp():
            operators, operands = [node.op], [node.left, node.right]
        case ast.Compare():
            operators, operands = [*node.ops], [node.left, *node.comparators]
        case ast.BoolOp():
            operands = node.values
        case ast.IfExp():
            operands = [node.test, node.body, node.orelse]
        case ast.Call(func=ast.Constant() | ast.BinOp()):
            raise fault(text, node, "write * to multiply")
        case ast.Call() if all(keyword.arg for keyword in node.keywords):
            path_of(text, node.func)
            operands = [*node.args, *(keyword.value for keyword in node.keywords)]
        case _:
            raise fault(text, node, _INSTEAD.get(type(node), _ALLOWED))
    for each in operators:
        if type(each) not in OPERATORS:
            raise fault(text, node, _INSTEAD.get(type(each), _ALLOWED))
    return operands


def path_of(text: str, node: ast.expr) -> NamePath:
    """The pieces of a name such as `parts.car.speed` or `parts["rear left"].speed`."""
    pieces, rest = [], node
    while not isinstance(rest, ast.Name):
        match rest:
            case ast.Attribute(value=inner, attr=piece):
                pieces.append(piece)
            case ast.Subscript(value=inner, slice=ast.Constant(value=str(piece))):
                pieces += reversed(piece.split("."))
            case _:
                raise fault(text, node, 'write a name as parts.car.speed or parts["a b"].speed')
        rest = inner
    return rest.id, *reversed(pieces)


def number_of(text: str, node: ast.Constant) -> float:
    """A string is a quantity, and gives its value in SI."""
    try:
        number = si_quantity(node.value) if isinstance(node.value, str) else float(node.value)  # type: ignore[arg-type]
    except OverflowError:
        number = math.inf
    except ValueError as hint:
        state = f", or test a chart's state as charts.NAME.{node.value!s}"
        raise fault(text, node, f"{hint}{state * str(node.value).isidentifier()}") from None
    if not math.isfinite(number):
        raise fault(text, node, "give a finite number")
    return number


def is_quantity_node(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def is_si(unit: str | None) -> bool:
    """An unknown unit counts as SI, since nothing converts to it."""
    try:
        return not unit or si_conversion(unit) == Conversion()
    except ValueError:
        return True


def names_anything(text: str) -> bool:
    """Whether its value takes more than numbers, `pi` and the functions without a state."""
    tree = parse(text)
    called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
    return any(
        isinstance(node, ast.Attribute | ast.Subscript)
        or (
            isinstance(node, ast.Name)
            and node.id not in (_ON_NUMBERS if id(node) in called else ("pi",))
        )
        for node in ast.walk(tree)
    )


def _no_names(path: NamePath) -> float:
    raise LookupError(path)


def constant(text: str, value_of: Callable[[NamePath], float] = _no_names) -> float:
    """Its value when a model is read. Raises LookupError if only a run can give it."""

    def value(node: ast.expr) -> float:
        match node:
            case ast.Constant():
                return number_of(text, node)
            case ast.UnaryOp(op=ast.Not()):
                return float(not value(node.operand))
            case ast.UnaryOp():
                return applied(node, OPERATORS[type(node.op)], value(node.operand))
            case ast.BinOp():
                return applied(node, OPERATORS[type(node.op)], value(node.left), value(node.right))
            case ast.Compare():
                left = value(node.left)
                for comparison, operand in zip(node.ops, node.comparators, strict=True):
                    if not OPERATORS[type(comparison)](left, left := value(operand)):
                        return 0.0
                return 1.0
            case ast.BoolOp():
                for operand in node.values:
                    if bool(result := value(operand)) == isinstance(node.op, ast.Or):
                        break
                return result
            case ast.IfExp():
                return value(node.body if value(node.test) else node.orelse)
            case ast.Call():
                function = _ON_NUMBERS[".".join(path_of(text, node.func))]
                named = {str(each.arg): value(each.value) for each in node.keywords}
                return applied(node, function, *map(value, node.args), **named)
        return math.pi if (path := path_of(text, node)) == ("pi",) else value_of(path)

    def applied(
        node: ast.expr, function: Callable[..., Any], /, *args: float, **named: float
    ) -> float:
        try:
            result = function(*args, **named)
        except TypeError:
            raise fault(text, node, "has the wrong number of arguments; correct them") from None
        except (ArithmeticError, ValueError):
            result = math.nan
        if isinstance(result, complex) or not math.isfinite(result):
            raise fault(text, node, "is not finite; keep it within its function's range")
        return float(result)

    return value(parse(text))


def constant_in(unit: str | None, text: str) -> float:
    """The value of an expression that names nothing, for a number in `unit`."""
    for node in filter(is_quantity_node, ast.walk(parse(text))):
        if not is_si(unit):
            raise fault(text, node, f"would be in SI, and this takes {unit}; write a plain number")
    return constant(text)
