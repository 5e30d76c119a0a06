"""Model files: TOML, or JSON with the same keys."""

import json
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any

import tomli_w

from ._errors import ModelError
from ._files import FilePath, read_text, write_atomically
from ._model import Model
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


def read_model_data(path: FilePath) -> dict[str, Any]:
    is_json = _is_json(path)
    text = read_text(path)
    language = "JSON" if is_json else "TOML"
    try:
        if is_json:
            data = json.loads(text, object_pairs_hook=_table_without_repeats)
        else:
            data = tomllib.loads(text)
    except ValueError as error:
        raise ModelError(f"{path}: is not valid {language}: {error}; mend it there") from None
    except RecursionError:
        raise ModelError(f"{path}: nests too deeply; a model needs five levels at most") from None
    if not isinstance(data, dict):
        raise ModelError(f"{path}: holds no table; give one with `parts` and `links`")
    anchor_map_paths(data, Path(path).parent)
    return data


def write_model(model: Model, path: FilePath) -> None:
    data = model.as_data()
    if _is_json(path):
        text = json.dumps(data, indent=2, ensure_ascii=False) + "\n"
    else:
        text = tomli_w.dumps(data)
    write_atomically(path, text.encode())
