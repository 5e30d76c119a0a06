"""Formulas against Python's arithmetic, and their maths functions against mpmath."""

import itertools
import math
import operator
import runpy

import numpy as np
import pytest
from mpmath import mp
from scipy import stats
from scipy.interpolate import RegularGridInterpolator

from shaftnet import ModelError
from shaftnet.core._declaration import formula as f
from shaftnet.core._declaration.code import Code
from shaftnet.core._network import kernel_of
from support.common import ROOT
from support.formulas import calculator, evaluate

COUNT = 1000
RANDOM = np.random.default_rng(7)


def between(low, high):
    return RANDOM.uniform(low, high, COUNT)


def sized(low, high):
    """Of either sign, from 2^low to 2^high."""
    return 2 ** between(low, high) * RANDOM.choice([-1, 1], COUNT)


# The last is the double nearest to a multiple of pi / 2.
ANGLES = [
    *(*between(-7, 7), *sized(-60, 24), *sized(20, 1023)),
    *(np.round(sized(0, 24)) * (math.pi / 2)),
    6381956970095103 * 2.0**797,
]
BASES = np.abs([*sized(-1, 1), *sized(-1000, 1000), *(1 + sized(-50, -2))])
ACCURACY = {
    "exp": (f.exp, mp.exp, [*between(-745, 709.7), *sized(-60, 2)]),
    "log": (f.log, mp.log, [*BASES, *np.abs(sized(-1074, -1000))]),
    "sin": (f.sin, mp.sin, ANGLES),
    "cos": (f.cos, mp.cos, ANGLES),
    "tan": (f.tan, mp.tan, ANGLES),
    "tanh": (f.tanh, mp.tanh, [*between(-2, 2), *sized(-40, 6)]),
    "atan2": (
        *(f.atan2, mp.atan2),
        *([*sized(-2, 2), *sized(-40, 40), *sized(-1074, 1023), *sized(1020, 1023)] for _ in "yx"),
    ),
    "pow": (operator.pow, mp.power, BASES, RANDOM.uniform(-740, 709, 3 * COUNT) / np.log(BASES)),
}


@pytest.mark.parametrize("name", ACCURACY)
def test_a_function_is_within_two_units_in_the_last_place(name):
    ours, reference, *columns = ACCURACY[name]
    [found] = evaluate([ours], *columns)
    with mp.workprec(120):
        exact = [reference(*map(mp.mpf, row)) for row in zip(*columns, strict=True)]
        errors = [float(abs(a - b) / math.ulp(float(b))) for a, b in zip(found, exact, strict=True)]
    print(f"{name}: {np.max(errors):.2f} ulp")
    assert np.max(errors) <= 2


SPECIAL = [0.0, math.inf, 1.0, 0.5, 2.0, 3.0, 2.5, 5e-324, 1e308, 2.0**53 - 1, 800.0]
SPECIAL += [-value for value in SPECIAL]
UNARY = [
    *((getattr(f, n), getattr(np, n)) for n in ("exp", "log", "sin", "cos", "tan", "tanh", "sqrt")),
    (operator.neg, np.negative),
    # Python's whole numbers have no -0.
    (f.sign, lambda x: np.sign(x) + 0.0),
    (f.floor, lambda x: np.floor(x) + 0.0),
    (f.rounded, lambda x: np.round(x) + 0.0),
    (f.logical_not, operator.not_),
]
BINARY = [
    *((getattr(operator, n),) * 2 for n in ("mod", "pow", "lt", "le", "gt", "ge", "eq", "ne")),
    (f.atan2, np.arctan2),
    (f.minimum, min),
    (f.maximum, max),
    (f.logical_and, lambda a, b: a and b),
    (f.logical_or, lambda a, b: a or b),
]


@pytest.mark.parametrize(
    ("pairs", "count"), [(UNARY, 1), pytest.param(BINARY, 2, marks=pytest.mark.slow)]
)
def test_special_values_give_what_ieee_754_and_python_do(pairs, count):
    cases = list(itertools.product(SPECIAL, repeat=count))
    for ours, reference in pairs:
        # where() keeps the numbers from being folded in Python.
        results = [ours(*(f.where(1, x, 0) for x in case)) for case in cases]
        with np.errstate(all="ignore"):
            expected = np.array([reference(*map(np.float64, case)) for case in cases], float)
        found = evaluate([lambda r=r: r for r in results])[:, 0]
        np.testing.assert_allclose(found, expected, rtol=5e-16, atol=5e-324, err_msg=str(ours))
        if len(zeros := np.flatnonzero(expected == 0)):
            signs = evaluate([lambda r=results[n]: 1 / r for n in zeros])[:, 0] < 0
            assert signs.tolist() == np.signbit(expected[zeros]).tolist(), ours


def test_nan_passes_through_all_but_an_untaken_branch():
    nan, one = f.as_formula(math.nan), f.as_formula(1)
    line, plane = f.LookupTable([0], [1]), f.LookupTable([0], [[1]], [0])
    both_sides = [*(ours for ours, _ in BINARY[:-2]), f.uniform, f.normal, plane]
    results = [
        *(ours(nan) for ours, _ in UNARY),
        *(ours(*pair) for ours in both_sides for pair in ((nan, one), (one, nan))),
        *(line(nan), nan**0, f.where(nan, 1, 1), f.clamp(nan, 0, 1), f.logical_or(nan, 1)),
    ]
    assert np.isnan(evaluate([lambda r=r: r for r in results])).all()
    assert evaluate([lambda: f.where(1, 2, nan), lambda: f.logical_and(0, nan)]).tolist() == [
        [2],
        [0],
    ]


def test_remainders_and_whole_powers_are_exact():
    x, y = ([*sized(-1074, 1023), *between(-50, 50)] for _ in "xy")
    assert evaluate([operator.mod], x, y)[0].tolist() == list(map(operator.mod, x, y))
    pairs = [(b, n) for b in range(-12, 13) for n in range(15)]
    assert evaluate([operator.pow], *zip(*pairs, strict=True))[0].tolist() == [
        b**n for b, n in pairs
    ]


def test_random_formulas_with_shared_parts_give_pythons_bits():
    steps = [operator.add, operator.sub, operator.mul, operator.lt, lambda a, b: a / (1 + abs(b))]

    def random_formula(seed):
        def function(x, y):
            random, values = np.random.default_rng(seed), [x, y, 0.1, -3.0]
            for _ in range(40):
                a, b = (values[n] for n in random.integers(len(values), size=2))
                values.append(1.0 * steps[random.integers(len(steps))](a, b))
            return sum(values[-10:], 0 * x)

        return function

    functions, x, y = list(map(random_formula, range(60))), [0.3, -1.7], [1.1, 0.9]
    expected = [list(map(function, x, y)) for function in functions]
    assert evaluate(functions, x, y).tolist() == expected


def test_a_repeated_part_is_worked_out_once_however_long_the_formula():
    def logistic(x):
        for _ in range(5000):
            x = x * 3.9 * (1 - x)
        return x

    (code := Code()).add([logistic(f.Formula("FIELD"))])
    assert len(code.instructions) < 8 * 5000
    assert evaluate([logistic], [0.2])[0, 0] == logistic(0.2)


def test_a_formula_too_deep_for_the_stack_is_refused():
    def nested(x):
        for _ in range(200):
            x = 1 / x
        return x

    with pytest.raises(ModelError, match="too deeply nested"):
        evaluate([nested], [2])


def test_tables_join_by_lines_or_steps_and_are_flat_past_their_ends():
    xs, ys, grid = (
        np.sort(between(0, 1)[:9]),
        np.array([-1, 0.5, 2]),
        between(0, 1)[:27].reshape(9, 3),
    )
    x, y = [*between(-0.2, 1.2)[:200], *xs], [*between(-2, 3)[:200], *np.tile(ys, 3)]
    tables = [f.LookupTable(xs, grid, ys, steps=steps) for steps in (False, True)]
    line = f.LookupTable(xs, grid[:, 0])
    lines, steps, along = evaluate([*tables, lambda x, y: line(x)], x, y)
    x, y = np.clip(x, xs[0], xs[-1]), np.clip(y, -1, 2)
    assert lines == pytest.approx(RegularGridInterpolator((xs, ys), grid)((x, y)))
    assert steps.tolist() == grid[np.digitize(x, xs) - 1, np.digitize(y, ys) - 1].tolist()
    assert along == pytest.approx(np.interp(x, xs, grid[:, 0]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 0], [1, 2]), "rising"),
        (([0, 1], [1]), "give 2 numbers"),
        (([0, 1], [[1], [2]], [0, 1]), "2 rows of 2"),
        (([0, 1], [1, math.nan]), "finite"),
    ],
)
def test_a_bad_table_is_refused(arguments, message):
    with pytest.raises(ModelError, match=message):
        f.LookupTable(*arguments)


def test_a_long_table_adds_nothing_to_a_saved_state():
    short, long = (calculator([abs], np.arange(count)) for count in (2, 1_000_000))
    assert len(kernel_of(long).save()) == len(kernel_of(short).save())
    long.set("k", row=765_432)
    long.step(1)
    assert long.state().links["k"].f0 == 765_432


def test_random_numbers_have_their_distributions_and_are_independent():
    draws = [lambda n: f.uniform(1, n), lambda n: f.normal(1, n), lambda n: f.normal(2, n)]
    found = evaluate([*draws, lambda n: f.normal(1, n + 1), lambda n: f.normal(n, 1)], range(5000))
    assert stats.kstest(found[0], "uniform").pvalue > 0.001
    assert min(stats.kstest(row, "norm").pvalue for row in found[1:]) > 0.001
    assert np.abs(np.corrcoef(found) - np.eye(5)).max() < 4 / math.sqrt(5000)


@pytest.mark.slow
def test_the_kernels_coefficients_are_those_that_the_script_fits():
    script = runpy.run_path(str(ROOT / "tools" / "fit_maths.py"))
    assert script["HEADER"].read_text("utf-8") == script["header"]()
