"""Any text gives a model or a clear error, and any expression gives what Python does."""
# ruff: noqa: SIM905

import contextlib
import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shaftnet import ModelError, ShaftNetwork, SimulationError

PIECES = [
    *"a u y w time pi parts parts.w.speed w.torque charts.c.on charts.c.time grip".split(),
    *"lag( delay( pid( integral( min( sin( grip( noise( held( previous( rate( x= start=".split(),
    *"+ - * / ** % // ^ @ < <= == != = ( ) [ ] { } , . : ; # ' \" \\ ~ ! & | := ...".split(),
    *"if else and or not in is lambda for await yield import None True __class__".split(),
    *"0 1 2.5 1e308 1e-320 1e999 9**9**9 0x1f 1_0 01 1j '5km/h' '1e999m' '5m**99' rpm °C".split(),
    *(
        " ",
        "\n",
        "\0",
        "\ud800",
        "\u200b",
        "\u202e",
        "µ",
        "ａ",
        "５",
        "²",
        "−",
        "車",
        "🚗",
        "9" * 400,
    ),
]
PLACES = {
    "signal": lambda text: {"signals": {"y": text}},
    "parameter": lambda text: {"parameters": {"a": 2, "y": text}},
    "input": lambda text: {"inputs": {"u": text}},
    "period": lambda text: {"period": text},
    "signal's unit": lambda text: {"signals": {"y": {"value": "2 m", "unit": text}}},
    "signal's name": lambda text: {"signals": {text: "time"}},
    "point": lambda text: {"tables": {"grip": {"x": [0, 1], "values": [1, text]}}},
    "torque": lambda text: {"parts": [{"name": "w", "inertia": 1, "torque": text}]},
    "inertia": lambda text: {"parts": [{"name": "w", "inertia": text}]},
    "start": lambda text: {"parts": [{"name": "w", "inertia": 1, "initialSpeed": text}]},
    "condition": lambda text: {"charts": [chart(text)]},
}


def chart(when):
    transitions = [{"from": "off", "to": "on", "when": when}]
    return {"name": "c", "states": ["off", "on"], "transitions": transitions}


def network(**keys):
    model = {
        "parts": [{"name": "w", "inertia": 1}],
        "parameters": {"a": 2},
        "inputs": {"u": 0.5},
        "tables": {"grip": {"x": [0, 1], "values": [1, 2]}},
        "charts": [chart("u")],
    }
    return ShaftNetwork(**model | keys)


def load_and_step(place, text):
    with contextlib.suppress(ModelError, SimulationError):
        network(**PLACES[place](text)).step(1e-6)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=400, deadline=None)
@given(st.sampled_from(list(PLACES)), st.text() | st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gives_a_model_or_one_of_our_errors(place, text):
    load_and_step(place, text)


@pytest.mark.parametrize(
    "text",
    [
        "(" * 10**6,
        "a" + ".b" * 1999,
        "a" + "['b']" * 799,
        "a" + "()" * 1999,
        "lag(" * 500 + "a" + ", 1)" * 500,
        "a if a else " * 300 + "a",
        "2**" * 1300 + "2",
        "9" * 3999,
        "1 m" + "**9" * 60,
        "'1 km**999999999'",
        "1." * 1999 + "x",
        "if " * 1300,
    ],
    ids=lambda text: text[:12],
)
def test_what_is_huge_is_refused(text):
    with pytest.raises(ModelError) as caught:
        network(signals={"y": text})
    assert len(str(caught.value)) < 500


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (" and ".join(["a"] * 600), 2),
        ("<=".join(["a"] * 1300), 1),
        ("min(" + "a," * 1900 + "1)", 1),
        ("lag(" * 90 + "a" + ", 1)" * 90, 2),
        ("not " * 99 + "a", 0),
    ],
    ids=lambda text: str(text)[:12],
)
def test_what_is_just_within_the_limits_runs(text, value):
    assert network(signals={"y": text}).state().signals["y"] == value


@pytest.mark.parametrize("place", [place for place in PLACES if "name" not in place])
@pytest.mark.parametrize(
    "text", ["open({!r}, 'w')", "__import__('os').mkdir({!r})", "f\"{{open({!r}, 'w')}}\""]
)
def test_nothing_is_executed(place, text, tmp_path):
    with pytest.raises(ModelError):
        network(**PLACES[place](text.format(str(tmp_path / "made"))))
    assert not any(tmp_path.iterdir())


# These round alike everywhere, so any nesting of them gives Python's bits.
EXACT = [
    *(f"({{}} {sign} {{}})" for sign in "+ - * / % < <= > >= == != and or".split()),
    *(f"{{}} {sign} {{}}" for sign in "+ - * / % < and or".split()),
    *("-{}", "(not {})", "({} if {} else {})", "({} < {} <= {})"),
    # The name keeps a limit from being a constant, since reversed constants are refused.
    "clamp({}, {}, z + ({}))",
    *("abs({})", "floor({})", "sign({})", "sqrt({})", "min({}, {})", "max({}, {}, {})"),
]
ROUNDED = [*(f"{name}({{}})" for name in "exp log sin cos tan tanh".split()), "({}) ** ({})"]
VALUES = {"a": 1.5, "b": -7.25, "z": 0.0, "big": 3e9, "small": 0.1}
PYTHON = {
    **vars(math),
    **VALUES,
    "floor": lambda x: float(math.floor(x)),
    "sign": lambda x: (x > 0) - (x < 0),
    "clamp": lambda x, low, high: min(max(x, low), high),
}


def random_expression(choose, depth, forms=EXACT):
    if not depth:
        return choose([*VALUES, *VALUES, "2.0", "0.3", "1e-3", "pi", "True"])
    form = choose(forms)
    return form.format(*(random_expression(choose, choose(range(depth))) for _ in range(3)))


@pytest.mark.parametrize(("forms", "error"), [(EXACT, 0), (ROUNDED, 7e-16)])
@pytest.mark.parametrize("table", ["parameters", "inputs"])
def test_random_expressions_give_what_python_does(forms, error, table):
    choose, expected = random.Random(table).choice, {}
    while len(expected) < 1000:
        text = random_expression(choose, 6, forms)
        with contextlib.suppress(ArithmeticError, ValueError, TypeError):
            if math.isfinite(value := eval(text, PYTHON)):
                expected[text] = float(value)
    signals = {f"y{n}": text for n, text in enumerate(expected)}
    found = ShaftNetwork([{"name": "w"}], signals=signals, **{table: VALUES}).state().signals
    by_text = {text: found[name] for name, text in signals.items()}
    assert by_text == pytest.approx(expected, rel=error, abs=0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("parts.in.speed", r'column 7; Python keeps that word.*parts\["in"\]'),
        ("2 * lambda", r'parameters\["lambda"\]'),
        ("a AND u", "in lower case"),
        ("a\u200b + 1", "column 2; remove the invisible character"),
        ("a * 5%", "percentage in quotes"),
        ("5% * a", "put a quantity in quotes"),
        ("2 kg * g", "put a quantity in quotes"),
        ("a if true else 0", "column 6: no such name; write True"),
        ("sin(t)", "write time"),
        ("lag(u, '-5 ms')", "column 8: is a time below 0"),
        ("pid(u, 1, 1, 0, 1, -1)", "column 17: is above the high limit"),
        ("abs(parts.w.speed) > '50 km/h'", "column 22: does not convert to rad/s"),
        ("min(parts.w.speed, '50 Hz')", "does not convert to rad/s"),
        ("a * 05", "without a leading 0"),
        ("charts.c.state == 'on'", "column 19.*charts.NAME.on"),
    ],
)
def test_a_usual_slip_is_told_what_to_write(text, words):
    with pytest.raises(ModelError, match=words):
        network(signals={"y": text})


def test_a_keyword_is_reached_in_brackets():
    keys = {"parameters": {"lambda": 3}, "signals": {"y": "parameters['lambda']"}}
    assert network(**keys).state().signals["y"] == 3
