"""Reads network, scene and case files, as TOML or JSON, and writes network files."""

import json
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import tomli_w

from .._base.errors import ModelError, short_repr
from .._base.files import FilePath, read_text, write_atomically
from .._base.limits import MOST_LEVELS, MOST_MODEL_BYTES, TOO_DEEP, check_count, size_text
from .._declaration.document import Table, normalised
from .._elements.links.own_kinds import refuse_own_kinds
from .keys import NETWORK
from .model import Model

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
_HINTS = (
    (r"[“”‘’„]", "use straight quotes"),
    (r"=\s*-?\d++,\d", "write decimals with a point, and no mark for thousands"),
    (r'"[^"]*\\', "write a path with / or in single quotes"),
    (r"=\s*-?\d++/\d", "put a fraction in quotes"),
    (r"=\s*-?[\d.]++\s*[^\W\d_eE]", 'put a number and its unit in quotes, as "800 rpm"'),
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
        raise ModelError(f"is not valid TOML: {error}{_hint(text, str(error))}") from None


def _tidied(syntax: str) -> str:
    """Lowers TRUE and FALSE, and replaces the odd spaces and minus signs of pasted text."""
    plain = syntax if syntax.isascii() else syntax.translate(_PASTED)
    return _BOOLEAN.sub(lambda word: word[0].lower(), plain)


def _hint(text: str, message: str) -> str:
    lines = text.split("\n")
    found = re.search(r"at line (\d+)", message)
    line = lines[int(found[1]) - 1 if found else -1].strip()[:200]
    if not line:
        return "; look for an unclosed bracket or quote"
    hints = (hint for sign, hint in _HINTS if re.search(sign, line))
    is_about_a_key = re.match("Cannot|Duplicate", message)
    hint = "give each key and table once" if is_about_a_key else next(hints, "correct it there")
    return f", in {short_repr(line)}; {hint}"


def _is_json(path: FilePath) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix not in (".toml", ".json"):
        raise ModelError(f"{path}: is not named as a model file; give one ending in .toml or .json")
    return suffix == ".json"


def _table_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuses a repeated key, of which `json` would silently keep the last."""
    table = dict(pairs)
    if len(table) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        owner = f" in {table['name']!r}" if "name" in table else ""
        raise ValueError(f"`{key}` is given twice{owner}")
    return table


def _parse_json(text: str) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_table_without_repeats)
    except ValueError as error:
        raise ModelError(f"is not valid JSON: {error}; correct it there") from None


def _check_sizes(data: dict[str, Any]) -> None:
    for key, entries in data.items():
        if isinstance(entries, list):
            check_count(key, len(entries))
    level: list[Any] = [data]
    for _ in range(MOST_LEVELS):
        inner = [v for item in level for v in (item.values() if isinstance(item, dict) else item)]
        if any(isinstance(value, int) and value.bit_length() > 1023 for value in inner):
            raise ModelError("has a whole number of over 300 digits; correct it")
        level = [value for value in inner if isinstance(value, dict | list)]
    if level:
        raise ModelError(TOO_DEEP)


def read_model_data(path: FilePath, table: Table = NETWORK) -> dict[str, Any]:
    """The keys of a file, spelled as in its top `table` but not yet checked against it."""
    parse = _parse_json if _is_json(path) else parse_toml
    text = read_text(path)
    try:
        data = parse(text)
        if not isinstance(data, dict):
            raise ModelError("holds no table; give one with `parts` and `links`")
        # Only editors read this key.
        data.pop("$schema", None)
        _check_sizes(data)
        return normalised(table, data, Path(path).parent)
    except RecursionError:
        raise ModelError(TOO_DEEP).within(path) from None
    except ModelError as error:
        raise error.within(path) from None


def write_model(model: Model, path: FilePath) -> None:
    refuse_own_kinds(model.links, "a model file", "keep the script, or export a native FMU")
    data = model.as_data(Path(path).parent.resolve())
    if model.assemblies:
        # Each one that is stated in place nests the file deeper.
        _check_sizes(data)
    if _is_json(path):
        text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    else:
        text = tomli_w.dumps(data)
    if len(content := text.encode()) > MOST_MODEL_BYTES:
        raise ModelError(
            f"{path}: would be over the limit of {size_text(MOST_MODEL_BYTES)}, so it could not be "
            "loaded; keep each long table in a `file` that has not changed since it was read"
        )
    write_atomically(path, content)
