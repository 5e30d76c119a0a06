"""Evaluates formulas in the kernel, as the outputs of a link that does nothing."""

from typing import Annotated

import numpy as np

from shaftnet import Part, ShaftNetwork
from shaftnet.declare import LookupTable, Number, PairLink


def calculator(functions, *columns):
    """Its outputs f0, f1... are the functions of row `k.row` of the columns."""

    class Calculator(PairLink):
        kind: str = "calculator"
        row: Annotated[float, Number("The row of the arguments")] = 0.0

        @classmethod
        def declare(cls, eq):
            eq.damper({eq.ends[0]: 1}, 0)
            tables = [LookupTable(range(len(column)), column, steps=True) for column in columns]
            for number, function in enumerate(functions):
                value = function(*(table(eq.field("row")) for table in tables))
                eq.new_output(f"f{number}", value, "A result")

    parts = [Part(name="p"), Part(name="q")]
    return ShaftNetwork(parts=parts, links=[Calculator(name="k", a="p", b="q")])


def evaluate(functions, *columns):
    """An array with a row for each function, and a column for each set of arguments."""
    net, found = calculator(functions, *columns), []
    for row in range(len(columns[0]) if columns else 1):
        net.set("k", row=row)
        net.step(1)
        link = net.state().links["k"]
        found.append([getattr(link, f"f{number}") for number in range(len(functions))])
    return np.array(found).T
