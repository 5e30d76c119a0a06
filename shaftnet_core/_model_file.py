"""Model files: TOML, or JSON with the same keys."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

import tomli_w

from ._errors import ModelError
from ._files import FilePath, read_text, write_atomically
from ._key_case import respelled
from ._limits import MOST_LEVELS, TOO_DEEP, check_count
from ._model import Model
from ._toml_text import parse_toml
from ._torque_map import anchor_map_paths


def _is_json(path: FilePath) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix not in (".toml", ".json"):
        raise ModelError(f"{path}: is not named as a model file; give one ending in .toml or .json")
    return suffix == ".json"


def _table_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """JSON readers keep the last of two equal keys without a word."""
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
        raise ModelError(f"is not valid JSON: {error}; mend it there") from None


def _check_sizes(data: dict[str, Any]) -> None:
    for key, entries in data.items():
        if isinstance(entries, list):
            check_count(key, len(entries))
    level: list[Any] = [data]
    for _ in range(MOST_LEVELS):
        inner = [v for item in level for v in (item.values() if isinstance(item, dict) else item)]
        if any(isinstance(value, int) and value.bit_length() > 1023 for value in inner):
            raise ModelError("has a whole number of over 300 digits; mend it")
        level = [value for value in inner if isinstance(value, dict | list)]
    if level:
        raise ModelError(TOO_DEEP)


def read_model_data(path: FilePath) -> dict[str, Any]:
    """The keys of a model, scene or case file."""
    parse = _parse_json if _is_json(path) else parse_toml
    text = read_text(path)
    try:
        data = parse(text)
        if not isinstance(data, dict):
            raise ModelError("holds no table; give one with `parts` and `links`")
        # It is there for editors.
        data.pop("$schema", None)
        _check_sizes(data)
        data = respelled(data)
    except RecursionError:
        raise ModelError(TOO_DEEP).within(path) from None
    except ModelError as error:
        raise error.within(path) from None
    anchor_map_paths(data, Path(path).parent)
    return data


def write_model(model: Model, path: FilePath) -> None:
    data = model.as_data()
    if _is_json(path):
        text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    else:
        text = tomli_w.dumps(data)
    write_atomically(path, text.encode())
