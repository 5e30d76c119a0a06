"""TOML as people type it, and what to tell them where it cannot be read."""

import re
import tomllib
from typing import Any

from ._errors import ModelError, shown
from ._limits import MOST_LEVELS, TOO_DEEP

# Strings and comments. One that is never closed runs to the end, so that a search is linear.
_VERBATIM = re.compile(
    r'''("""(?:[^"\\]|\\.|"(?!""))*+"{0,5}|"(?:[^"\\\n]|\\.)*+"?'''
    r"""|'''(?:[^']|'(?!''))*+'{0,5}|'[^'\n]*+'?|#[^\n]*+)""",
    re.DOTALL,
)
_BOOLEAN = re.compile(r"(?<![\w.-])(true|false)(?![\w.-]|[ \t]*+=)", re.IGNORECASE)
_PASTED = str.maketrans({"\xa0": " ", "\u202f": " ", "−": "-"})
# tomllib's time and memory grow as the square of a key's length in dots.
_DEEP_KEY = re.compile(rf"(?:\.[\w \t-]*+){{{MOST_LEVELS}}}")
_MENDS = (
    (r"[“”‘’„]", "use straight quotes"),
    (r"=\s*-?\d++,\d", "write decimals with a point, and no mark for thousands"),
    (r'"[^"]*\\', "write a path with / or in single quotes"),
    (r"=\s*-?\d++/\d", "put a fraction in quotes"),
    (r"=\s*-?[\d.]++\s*[^\W\d_eE]", "give the number alone, in SI units"),
    (r"=\s*[^\W\d]", "put text in quotes"),
    (r"=\s*-?\.\d|\d\.(?!\d)", "write a digit on each side of a decimal point"),
    (r"^[^=\[\]{}]*+$", "start a title or a note with #"),
)


def parse_toml(text: str) -> dict[str, Any]:
    pieces = _VERBATIM.split(text)
    if _DEEP_KEY.search("_".join(pieces[::2])):
        raise ModelError(TOO_DEEP)
    # Every quote opens a string, so none is left in the syntax.
    pieces[::2] = _tidied('"'.join(pieces[::2])).split('"')
    try:
        return tomllib.loads("".join(pieces))
    except ValueError as error:
        raise ModelError(f"is not valid TOML: {error}{_mend(text, str(error))}") from None


def _tidied(syntax: str) -> str:
    """TRUE, and the spaces and minus signs that come with pasted text."""
    plain = syntax if syntax.isascii() else syntax.translate(_PASTED)
    return _BOOLEAN.sub(lambda word: word[0].lower(), plain)


def _mend(text: str, message: str) -> str:
    lines = text.split("\n")
    place = re.search(r"at line (\d+)", message)
    line = lines[int(place[1]) - 1 if place else -1].strip()[:200]
    if not line:
        return "; look for an unclosed bracket or quote"
    mends = (mend for sign, mend in _MENDS if re.search(sign, line))
    is_about_a_key = re.match("Cannot|Duplicate", message)
    mend = "give each key and table once" if is_about_a_key else next(mends, "mend it there")
    return f", in {shown(line)}; {mend}"
