"""Reads a unit as engineers write it, into powers of the units that pint knows.

pint's own spellings are not used: to it `Nm` is a yarn count and `PS` is petasiemens.
"""

import ast
import math
import re
import unicodedata
from collections import defaultdict
from fractions import Fraction
from functools import cache, lru_cache

# Each unit, as pint names it, and its exponent.
Powers = dict[str, Fraction]

_LONGEST = 60
_HIGHEST_POWER = 6
# With the double nearest to pi, so that "30 rpm" has the bits of 30 * (math.pi / 30).
TURN = f"({2 * Fraction(math.pi)}) * radian"
DEGREE = f"{TURN} / 360"
RPM = f"{TURN} / minute"

_SPELLINGS = {
    "second": "s sec secs second seconds",
    "millisecond": "ms msec millisecond milliseconds",
    "microsecond": "us μs usec microsecond microseconds",
    "nanosecond": "ns nanosecond nanoseconds",
    "minute": "min mins minute minutes",
    "hour": "h hr hrs hour hours",
    "day": "day days",
    "radian": "rad radian radians",
    "milliradian": "mrad",
    TURN: "rev revs r U tr turn turns revolution revolutions",
    DEGREE: "deg ° degree degrees",
    f"{DEGREE} / 60": "arcmin",
    f"{DEGREE} / 3600": "arcsec",
    RPM: "rpm",
    f"1000 * {RPM}": "krpm",
    f"{TURN} / second": "rps",
    "meter": "m meter meters metre metres",
    "kilometer": "km",
    "centimeter": "cm",
    "millimeter": "mm",
    "micrometer": "um μm",
    "inch": "in inch inches",
    "foot": "ft foot feet",
    "yard": "yd",
    "mile": "mi mile miles",
    "kilometer / hour": "kph kmh kmph",
    "mile / hour": "mph",
    "meter / second": "mps",
    "knot": "knot knots",
    "standard_gravity": "g0",
    "gram": "g gram grams",
    "kilogram": "kg kilogram kilograms",
    "metric_ton": "t tonne tonnes",
    "pound": "lb lbs pound pounds",
    "avoirdupois_pound": "lbm",
    "ounce": "oz",
    "slug": "slug slugs",
    "newton": "N newton newtons",
    "decanewton": "daN",
    "force_pound": "lbf",
    "force_ounce": "ozf",
    "force_kilogram": "kgf kp",
    "joule": "J joule joules",
    "watt_hour": "Wh",
    "kilocalorie": "kcal",
    "Btu": "Btu",
    "watt": "W watt watts",
    "horsepower": "hp bhp",
    "metric_horsepower": "PS",
    "pascal": "Pa",
    "hectopascal": "hPa",
    "gigapascal": "GPa",
    "bar": "bar",
    "millibar": "mbar",
    "psi": "psi",
    "atmosphere": "atm",
    "liter": "L l liter liters litre litres",
    "milliliter": "mL ml cc",
    "hertz": "Hz hertz",
    "volt": "V volt volts",
    "ampere": "A amp amps",
    "ampere_hour": "Ah",
    "ohm": "ohm Ohm Ω",
    "henry": "H",
    "kelvin": "K kelvin",
    "delta_degC": "degC C celsius",
    "delta_degF": "degF F fahrenheit",
    "percent": "% percent pct",
}
# Both m and M are listed for each, so that neither is taken for the other in the wrong case.
_PREFIXED = ("N", "J", "Wh", "W", "Pa", "Hz", "V", "A", "Ah", "ohm", "Ohm", "Ω", "H", "g")
_PREFIXES = {"m": "milli", "k": "kilo", "M": "mega"}
_FORCES = ("N", "mN", "kN", "MN", "daN", "kgf", "kp", "lbf", "lb", "lbs", "ozf", "oz")
_TOKEN = re.compile(
    r"""(?P<word>g0|[^\W\d_]+|[°%])
    | (?:(?:\^|\*\*)\s*|(?<=[^\W\d]|\)))
      (?P<power>[-+]?\d(?:\.5)?(?!\d)|(?<=[*^])\(-?\d(?:\.5|/2)?\))
    | (?P<sign>[()/1]) | [-.*·⋅•×_\s]""",
    re.VERBOSE,
)


@cache
def _words() -> dict[str, tuple[str, ...]]:
    """The units that each word multiplies: most have one, and `Nm` has two."""
    words: dict[str, tuple[str, ...]] = {
        word: (name,) for name, spellings in _SPELLINGS.items() for word in spellings.split()
    }
    for word in _PREFIXED:
        words |= {short + word: (long + words[word][0],) for short, long in _PREFIXES.items()}
    joined = [(force, arm) for force in _FORCES for arm in ("m", "cm", "mm", "ft", "in")]
    joined += [(arm, force) for force in ("lbf", "lb", "lbs", "oz") for arm in ("ft", "in")]
    joined += [(mass, arm) for mass in ("kg", "g") for arm in ("m", "cm", "mm")]
    joined += [(first, "s") for first in ("N", "kN", "Nm", "kNm", "mNm", "A", "W")]
    for first, second in joined:
        words[first + second] = words[first] + words[second]
    return words


@cache
def _words_in_any_case() -> dict[str, set[tuple[str, ...]]]:
    meanings = defaultdict(set)
    for word, names in _words().items():
        if word != "H":  # KM/H
            meanings[word.lower()].add(names)
    return meanings


def _names(word: str, text: str) -> tuple[str, ...]:
    if word in _words() and (word != "H" or text == "H"):
        return _words()[word]
    # A letter on its own in the other case is more likely a symbol, such as T or n.
    meanings = _words_in_any_case().get(word.lower(), set()) if text == "S" or text[1:] else set()
    if len(meanings) == 1:
        return next(iter(meanings))
    if meanings:
        cases = " or ".join(f"`{each}`" for each in _words() if each.lower() == word.lower())
        raise ValueError(f"`{word}` could be {cases}")
    if word.lower() in ("gal", "gallon", "gallons"):
        raise ValueError(f"`{word}` is 3.785 L in the US and 4.546 L in Britain")
    raise ValueError(f"`{word}` is not a known unit")


@lru_cache(maxsize=1024)
def powers_of(written: str) -> Powers:
    """Reads from left to right. Raises ValueError, with the cause, if it is no unit."""
    unreadable = ValueError(f"`{written[:_LONGEST]}` is not a known unit")
    if len(written) > _LONGEST:
        raise unreadable
    text = unicodedata.normalize("NFKC", written.replace("º", "°")).replace("−", "-").strip()
    if text in ("", "-"):
        return {}
    text = re.sub(r"(?i)(?:°|deg(?:rees?)?)[ _]?(c|f|k)(?:elsius|ahrenheit)?\b", _degrees, text)
    # Degrees of crank angle, as indicating systems write them in English and German.
    text = re.sub(r"(?i)(?:°|deg)[ _]?(?:CA|KW)\b|\bCAD\b", "deg", text)
    text = re.sub(r"(?i)[ _]per[ _]", "/", text)
    text = re.sub(r"(?i)(?:sqrt|√)(\([^()]*\)|\w+)", r"(\1)^0.5", text)
    # The same in Python's syntax, with each word replaced by its number in `names`.
    source, end = "", 0
    names: list[str] = []
    while end < len(text):
        if not (token := _TOKEN.match(text, end)):
            raise unreadable
        end = token.end()
        if (token["word"] or token["sign"] in ("(", "1")) and source[-1:] not in ("", "(", "/"):
            source += "*"
        if token["word"]:
            first = len(names)
            names += _names(token["word"], text)
            product = "*".join(f"u{number}" for number in range(first, len(names)))
            # In kgm2 the power is the metre's alone, and in rad/Nm both units divide.
            has_power = (after := _TOKEN.match(text, end)) and after["power"]
            source += product if has_power and source[-1:] != "/" else f"({product})"
        elif token["power"]:
            source += f"**({token['power']})"
        else:
            source += token["sign"] or ""
    powers: Powers = defaultdict(Fraction)
    try:
        _gather(ast.parse(source, mode="eval").body, Fraction(1), names, powers)
    except (SyntaxError, ValueError):
        raise unreadable from None
    if any(abs(power) > _HIGHEST_POWER for power in powers.values()):
        raise unreadable
    return {name: power for name, power in powers.items() if power}


def _degrees(match: re.Match[str]) -> str:
    return "K" if match[1] in "kK" else "deg" + match[1].upper()


def _gather(node: ast.expr, power: Fraction, names: list[str], powers: Powers) -> None:
    match node:
        case ast.Name(id=name):
            powers[names[int(name[1:])]] += power
        case ast.BinOp(left, ast.Pow(), right):
            exponent = Fraction(ast.unparse(right).replace(" ", ""))
            _gather(left, power * exponent, names, powers)
        case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right):
            _gather(left, power, names, powers)
            _gather(right, -power if isinstance(operator, ast.Div) else power, names, powers)
        case ast.Constant(value=1):
            pass
        case _:
            raise ValueError
