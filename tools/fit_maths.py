"""Writes the constants and polynomials of the kernel's maths functions, when run as a script.

Each polynomial interpolates at Chebyshev points, with the fewest terms that meet its tolerance.
"""

import textwrap
from collections.abc import Callable, Iterable
from itertools import count
from pathlib import Path
from typing import Any

from mpmath import mp

HEADER = Path(__file__).parent.parent / "shaftnet_core/_native/c/expr_coefficients.h"


def fit(function: Callable[[Any], Any], low: Any, high: Any, bits: int) -> list[float]:
    """The coefficients, highest power first, of a polynomial within 2^-bits of the function."""
    samples = [low + (high - low) * (n + mp.mpf(1) / 3) / 200 for n in range(200)]
    for terms in count(2, 2):  # An even number of points leaves out the middle, which may be 0.
        angles = (mp.pi * (2 * n + 1) / (2 * terms) for n in range(terms))
        points = [(low + high + (high - low) * mp.cos(angle)) / 2 for angle in angles]
        powers = mp.matrix([[x**n for n in range(terms)] for x in points])
        found = list(mp.lu_solve(powers, mp.matrix([function(x) for x in points])))
        errors = (sum(c * x**n for n, c in enumerate(found)) - function(x) for x in samples)
        if max(map(abs, errors)) < mp.ldexp(1, -bits):
            break
    return [float(coefficient) for coefficient in reversed(found)]


def pieces(value: Any, *widths: int) -> list[float]:
    """Doubles of so many bits each, whose sum is the value."""
    found = []
    for width in widths:
        with mp.workprec(width):
            found.append(float(+value))
        value -= found[-1]
    return found


def array(comment: str, name: str, items: Iterable[object], c_type: str = "double") -> str:
    body = textwrap.indent(textwrap.fill(", ".join(map(str, items)), 96), "    ")
    return f"/* {comment} */\nstatic const {c_type} sn_{name}[] = {{\n{body}\n}};\n"


def of_square(function: Callable[[Any], Any], high: Any, bits: int) -> list[float]:
    """As `fit`, in z = x², for x up to a little over `high`."""
    return fit(lambda z: function(mp.sqrt(z)), 0, high**2 * 1.001, bits)


@mp.workprec(1400)
def header() -> str:
    half_ln2, most_s = mp.ln2 / 2 * 1.001, 3 - mp.sqrt(8)
    bits = int(mp.ldexp(2 / mp.pi, 32 * 38))
    words = (f"0x{bits >> 32 * n & 0xFFFFFFFF:08x}" for n in reversed(range(40)))
    polynomials = {
        "exp": (
            "exp r = 1 + r + r^2 P(r)",
            fit(lambda r: (mp.expm1(r) - r) / r**2, -half_ln2, half_ln2, 57),
        ),
        "log": (
            "2 atanh s = 2 s + s^3 P(s^2)",
            of_square(lambda s: 2 * (mp.atanh(s) - s) / s**3, most_s, 53),
        ),
        "long_log": (
            "2 atanh s = 2 s + 2/3 s^3 + 2/5 s^5 + s^7 P(s^2)",
            of_square(lambda s: 2 * (mp.atanh(s) - s - s**3 / 3 - s**5 / 5) / s**7, most_s, 54),
        ),
        "sin": (
            "sin r = r + r^3 P(r^2)",
            of_square(lambda r: (mp.sin(r) - r) / r**3, mp.pi / 4, 55),
        ),
        "cos": (
            "cos r = 1 - r^2 / 2 + r^4 P(r^2)",
            of_square(lambda r: (mp.cos(r) - 1 + r**2 / 2) / r**4, mp.pi / 4, 55),
        ),
        "atan": (
            "atan u = u + u^3 P(u^2)",
            of_square(lambda u: (mp.atan(u) - u) / u**3, mp.sqrt(2) - 1, 55),
        ),
    }
    parts = [
        "/* Written by tools/fit_maths.py. Polynomials start with their highest power. */\n",
        array("Its first piece times an exponent is exact.", "ln2", pieces(mp.ln2, 41, 53)),
        array("pi / 2", "right_angle", pieces(mp.pi / 2, 53, 53)),
        array(
            "pi / 2 again. Its first three pieces times a whole number up to 2^20 are exact.",
            "right_angle_pieces",
            pieces(mp.pi / 2, 33, 33, 33, 53),
        ),
        array("2 / 3", "two_thirds", pieces(mp.mpf(2) / 3, 53, 53)),
        array("2 / 5", "two_fifths", pieces(mp.mpf(2) / 5, 53, 53)),
        array("The bits of 2 / pi, from 64 places before the point.", "turns", words, "uint32_t"),
        *(array(law, name + "_terms", terms) for name, (law, terms) in polynomials.items()),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    HEADER.write_text(header(), "utf-8")
