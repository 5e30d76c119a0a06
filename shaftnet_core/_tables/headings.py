"""What a column's heading says: its name, and the unit of its values."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .._base.units import ANY_SI, Conversion, conversion, is_unit

_BRACKETS = re.compile(r"(\[[^\[\]]*\]|\((?:[^()]|\([^()]*\))*\))$")
_INNER_BRACKETS = re.compile(r"[\[({<]([^\[\](){}<>]+)[\])}>]")
_BEFORE_SUFFIX = re.compile(
    r"(?<=[^\s_,/:|])(?:[\s_]+in[\s_]+|[\s_,/:|]+)|(?<=[a-z])(?=[A-Z][A-Za-z])"
)
_OF_TIME = re.compile(r"(?i:time|zeit)|t[\s_/]")
# As a dynamometer heads its speeds.
_KILO_RPM = re.compile(r"(?i)rpm\s*[x×]\s*1,?000|[x×]?\s*1,?000\s*rpm")
_LONGEST_NAME = 200
_ALSO_WORDS = ("in", "min", "ms", "tr", "kp", "rev")
_UNIT_SPELLINGS = {
    **dict.fromkeys(("", "-", "bool", "boolean"), "1"),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("1/min", "rev/min", "r/min", "min-1"), "rpm"),
}


class Heading(NamedTuple):
    text: str
    name: str
    # Without its brackets. Empty if none is stated.
    unit: str = ""
    # From a row of units, or from wherever else the source keeps them.
    unit_below: str = ""


def heading(cell: str, unit_below: str = "") -> Heading:
    """Splits a cell such as `time [s]`, and drops a spreadsheet's leading apostrophe."""
    unit = match[0] if (match := _BRACKETS.search(cell)) else ""
    name = cell.removesuffix(unit).strip().removeprefix("'")
    below = unit_below[1:-1] if _BRACKETS.fullmatch(unit_below) else unit_below
    return Heading(cell, name, unit[1:-1].strip(), "" if below == "-" else below.strip())


def normalised(name: str) -> str:
    """A name without letter case, spaces or underscores, for comparing spellings."""
    return re.sub(r"[\s_]", "", name.casefold())


def suffixes(name: str) -> Iterator[tuple[str, str]]:
    """Each way to read a name as a stem and a unit: `v_km_h`, `timeMs`, `t / s`, `n in rpm`."""
    for gap in _BEFORE_SUFFIX.finditer(name if len(name) <= _LONGEST_NAME else ""):
        tail = name[gap.end() :]
        for unit in dict.fromkeys((tail, tail.replace("_", "/"))):
            if _is_unit(unit):
                yield name[: gap.start()], unit


def _plain_unit(unit: str) -> str:
    letters = re.sub(r"[\s.·⋅*^\[\]()]|(?<=[a-z])-(?=[a-z])", "", unit.lower()).replace("²", "2")
    return _UNIT_SPELLINGS.get(letters, letters)


def converter(unit: str, to_unit: str | None) -> Conversion:
    """Raises ValueError, with a hint. A block's own unit, such as "teeth", converts to itself."""
    # Letter case matters only where it tells milli from mega, as in mW and MW.
    is_other_size = {unit[:1], (to_unit or "")[:1]} == {"m", "M"} and unit[1:2].isupper()
    is_other_size = is_other_size and unit[1:] == (to_unit or "")[1:]
    if not unit or (_plain_unit(unit) == _plain_unit(to_unit or "") and not is_other_size):
        return Conversion()
    return conversion("krpm" if _KILO_RPM.fullmatch(unit) else unit, to_unit)


def converts(unit: str, to_unit: str | None) -> bool:
    try:
        converter(unit, to_unit)
    except ValueError:
        return False
    return True


def unit_in_name(name: str, to_unit: str | None) -> str:
    """The unit that a name is, holds or ends in. One that does not fit is given to be refused."""
    # A name that is only a letter is a symbol, such as t or m.
    whole = [name] if name[1:] and to_unit not in (None, "", "1", ANY_SI) else []
    stated = [each for each in (*whole, *_INNER_BRACKETS.findall(name)) if _is_unit(each)]
    ends = list(suffixes(name))
    for unit in (*stated, *(unit for _, unit in ends)):
        if not converts(unit, to_unit):
            continue
        if unit.lower() == "in":
            raise ValueError(f"its `{unit}` may or may not mean inches")
        # Where any unit fits, `torque_min` would be in minutes.
        is_doubtful = to_unit == ANY_SI and not _is_clear(unit) and not _OF_TIME.match(name)
        if is_doubtful and converter(unit, to_unit) != Conversion():
            raise ValueError(f"its `{unit}` may or may not be a unit")
        return unit
    # The end of `TorsionBar` is a word, too.
    apart = [unit for stem, unit in reversed(ends) if not name[len(stem)].isalpha()]
    return next(filter(_is_clear, (*stated, *apart)), "")


def _is_clear(unit: str) -> bool:
    """The ends of `T_m`, `n_in` and `speed_min` only look like units."""
    return bool(unit[1:]) and "_" not in unit and unit.lower() not in _ALSO_WORDS


def _is_unit(text: str) -> bool:
    return not text.isdecimal() and text != "-" and is_unit(text)
