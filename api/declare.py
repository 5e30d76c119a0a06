"""What a kind of link of your own is written with: its base class, fields and formulas."""

from shaftnet.core._declaration.equations import end_speed
from shaftnet.core._declaration.formula import (
    Formula,
    LookupTable,
    atan2,
    clamp,
    cos,
    exp,
    floor,
    log,
    logical_and,
    logical_not,
    logical_or,
    maximum,
    minimum,
    sign,
    sin,
    sqrt,
    tan,
    tanh,
    where,
)
from shaftnet.core._declaration.public import End, Equations, Number, Switch
from shaftnet.core._elements.links.base import PairLink

__all__ = [
    "End",
    "Equations",
    "Formula",
    "LookupTable",
    "Number",
    "PairLink",
    "Switch",
    "atan2",
    "clamp",
    "cos",
    "end_speed",
    "exp",
    "floor",
    "log",
    "logical_and",
    "logical_not",
    "logical_or",
    "maximum",
    "minimum",
    "sign",
    "sin",
    "sqrt",
    "tan",
    "tanh",
    "where",
]
