"""Reads Magic Formula coefficients from a .tir tyre property file."""

import contextlib
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from shaftnet.core._base.doubts import warn, within
from shaftnet.core._base.errors import ModelError, short_repr, suggest
from shaftnet.core._base.files import FilePath, read_text
from shaftnet.core._tables.number_format import NumberFormat, find_number_format

from .coefficients import BASIC_NAMES, WORDS, check_coefficients, contradictions, hint_for

_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([ED][+-]?\d+)?", re.ASCII)
_COMMENT = re.compile(r"[$!#%]|//")
_SECTION = re.compile(r"\[([^\]]*)\]")
_NAME = re.compile(r"\w*")
_ALIASES = {"IP": "INFLPRES", "IP_NOM": "NOMPRES", "LFZ0": "LFZO"}
_FORMAT = "PROPERTY_FILE_FORMAT"
# Files of these formats need not state their FITTYP.
_FIT_OF_FORMAT = {"PAC2002": 6.0, "MF_05": 5.0}
# Fitting tools write every section. A file typed by hand seldom has these.
_SECTIONS_OF_TOOLS = {"SCALING_COEFFICIENTS", "OVERTURNING_COEFFICIENTS", "ALIGNING_COEFFICIENTS"}
_POUND_FORCE = 4.4482216152605


def _spellings(sizes: dict[str, float]) -> dict[str, float]:
    return {name: size for names, size in sizes.items() for name in names.split()}


_UNITS = {
    "LENGTH": _spellings(
        {
            "meter metre m": 1,
            "millimeter millimetre mm": 1e-3,
            "centimeter centimetre cm": 1e-2,
            "kilometer kilometre km": 1e3,
            "inch inches in": 0.0254,
            "foot feet ft": 0.3048,
        }
    ),
    "FORCE": _spellings(
        {
            "newton n": 1,
            "kilonewton knewton kn": 1e3,
            "kilogram_force kg_force kgf": 9.80665,
            "pound_force lbf": _POUND_FORCE,
            "kpound_force": 1e3 * _POUND_FORCE,
        }
    ),
    "TIME": _spellings({"second sec s": 1, "millisecond ms": 1e-3, "minute": 60, "hour": 3600}),
    "ANGLE": _spellings({"radian rad": 1}),
}


class _Entry(NamedTuple):
    line: int
    name: str
    text: str

    def problem(self, hint: str) -> str:
        return f"line {self.line}: {self.name} = {short_repr(self.text)}: {hint}"


def read_tir(path: FilePath, names: Collection[str] = BASIC_NAMES) -> dict[str, float | str]:
    """Those of the named coefficients that the file states, checked and in SI units."""
    text = read_text(path)
    try:
        values = _parse(text, names)
    except ModelError as error:
        raise error.within(path) from None
    warn(*within(path, (*_missing_sections(text, values), *contradictions(values))))
    return values


def _missing_sections(text: str, stated: Collection[str]) -> Iterator[str]:
    """Of all that count, the rolling coefficients come last, so a cut takes them first."""
    sections = [match[1].strip() for _, line in _lines(text) if (match := _SECTION.match(line))]
    if _SECTIONS_OF_TOOLS.isdisjoint(sections) or "QSY1" in stated:
        return
    if "ROLLING_COEFFICIENTS" not in sections[:-1]:
        yield (
            f"ends in [{sections[-1]}] with [ROLLING_COEFFICIENTS] missing, so it may be cut "
            "short, and what it lacks counts as 0; get the whole file, or state QSY1 = 0"
        )


def _lines(text: str) -> Iterator[tuple[str, str]]:
    """Each line as it stands, and in capitals without its comment."""
    for line in text.split("\n"):
        yield line, _COMMENT.split(line, maxsplit=1)[0].strip().strip("\ufeff\x1a").upper()


def _parse(text: str, names: Collection[str]) -> dict[str, float | str]:
    problems: list[str] = []
    values: dict[str, float | str] = {}
    first_lines: dict[str, int] = {}
    entries = list(_entries(text, names, problems))
    has_commas = _has_decimal_commas(entries)
    for entry in entries:
        name = _ALIASES.get(entry.name, entry.name)
        try:
            value = _value(name, entry.text.replace(",", ".") if has_commas else entry.text)
        except ValueError as hint:
            problems.append(entry.problem(str(hint)))
            continue
        first_line = first_lines.setdefault(name, entry.line)
        if values.setdefault(name, value) != value:
            problems.append(entry.problem(f"line {first_line} gives another value; keep one"))
    if problems:
        raise ModelError(*problems)

    if fit := _FIT_OF_FORMAT.get(str(values.pop(_FORMAT, ""))):
        values.setdefault("FITTYP", fit)
    length, force, time, _ = (float(values.pop(quantity, 1)) for quantity in _UNITS)
    for name, size in {
        "FNOMIN": force,
        "FZMAX": force,
        "UNLOADED_RADIUS": length,
        "LONGVL": length / time,
        "VXLOW": length / time,
        "VERTICAL_STIFFNESS": force / length,
        "VERTICAL_DAMPING": force * time / length,
        "LONGITUDINAL_STIFFNESS": force / length,
        "LATERAL_STIFFNESS": force / length,
    }.items():
        if name in values:
            values[name] = float(values[name]) * size
    check_coefficients(values)
    return values


def _has_decimal_commas(entries: list[_Entry]) -> bool:
    """True only if the file shows it beyond doubt. Otherwise a comma is an error on its line."""
    with contextlib.suppress(ModelError):
        cells = ((entry.line, entry.text.replace("D", "E")) for entry in entries)
        return find_number_format(cells, delimiter="=") == NumberFormat(",")
    return False


def _entries(text: str, names: Collection[str], problems: list[str]) -> Iterator[_Entry]:
    """The lines that matter here. Tables, notes and other models' keys pass unread."""
    section = ""
    coefficients = {*names, *_ALIASES, _FORMAT}
    for number, (whole_line, line) in enumerate(_lines(text), start=1):
        if header := _SECTION.match(line):
            section = header[1].strip()
            continue
        name, equals, value = (part.strip() for part in line.partition("="))
        # Other sections reuse the names of the units for other things.
        is_unit = name in _UNITS and (section == "UNITS" or value.strip("'\"").isalpha())
        if equals and (is_unit or name in coefficients):
            # Tools leave a key blank where they have no value for it.
            if stated := value.removesuffix(";").strip().strip("'\"‘’“”").strip():
                yield _Entry(number, name, stated)
        elif _is_garbled(name, bool(equals), section, coefficients):
            problems.append(f"line {number}: {short_repr(whole_line.strip())}: write NAME = value")


def _is_garbled(name: str, has_value: bool, section: str, coefficients: set[str]) -> bool:
    """Whether passing over a line could lose a coefficient or a unit."""
    if has_value and _NAME.fullmatch(name):
        return False
    wanted = _UNITS.keys() if section == "UNITS" else coefficients
    names_one = any(word in wanted for word in _NAME.findall(name))
    return names_one or (bool(name) and section.endswith("_COEFFICIENTS"))


def _value(name: str, text: str) -> float | str:
    if name == _FORMAT:
        return text
    if name in _UNITS:
        sizes, unit = _UNITS[name], text.lower()
        if size := sizes.get(unit) or sizes.get(unit.removesuffix("s")):
            return size
        if name == "ANGLE":
            raise ValueError(
                "tools disagree on whether this rescales the coefficients; "
                "export the fit in radians"
            )
        raise ValueError(f"unknown unit; {suggest(unit, sizes)}")
    value: float | str = text
    if name not in WORDS:
        digits = text.replace("−", "-")
        if not _NUMBER.fullmatch(digits):
            raise ValueError("give one number, with a decimal point and no commas or unit")
        value = float(digits.replace("D", "E"))
    if hint := hint_for(name, value):
        raise ValueError(hint)
    return value
