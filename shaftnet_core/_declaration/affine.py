"""Spots the outputs that the kernel can read without running a formula."""

from .formula import Formula, as_formula

_STORED = {"CONSTANT", "FIELD", "MEMORY", "WHOLE", "DOF", "ROW"}
_ZERO, _ONE = as_formula(0), as_formula(1)


def _split(formula: Formula, operation: str, neutral: Formula) -> tuple[Formula, Formula]:
    """The operands of a sum or a product, with a stored number last."""
    if formula.operation != operation:
        return formula, neutral
    first, last = formula.operands
    return (first, last) if last.operation in _STORED else (last, first)


def as_affine(formula: Formula) -> Formula:
    """As (a - b) c + d of stored numbers, if that gives the same bits. Otherwise as it is."""
    product, d = _split(formula, "ADD", _ZERO)
    difference, c = _split(product, "MULTIPLY", _ONE)
    if difference.operation == "SUBTRACT":
        a, b = difference.operands
    elif difference.operation == "NEGATE":
        a, b = _ZERO, difference.operands[0]
    else:
        a, b = difference, _ZERO
    if formula.operation == "SUBTRACT" and b.operation == "MULTIPLY":
        a, b, c, d = _ZERO, b.operands[0], b.operands[1], a
    is_affine = all(term.operation in _STORED for term in (a, b, c, d))
    return Formula("AFFINE", (a, b, c, d)) if is_affine and formula.operands else formula
