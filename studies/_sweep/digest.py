"""The digest by which a sweep knows its own checkpoint or earlier result.

Users store it, so it covers only what they stated, and nothing of how this version runs a model.
"""

import hashlib
import json
import numbers
from collections.abc import Mapping
from functools import partial
from types import CodeType
from typing import Any

# Raise it with any change to what is hashed. The first release's digests have no version.
VERSION = "2:"


def _canonical(value: Any) -> Any:
    """As JSON, in which 2 and 2.0, a list and a tuple, and a Part and its table are the same."""
    if hasattr(value, "stated_fields"):
        return _canonical(value.stated_fields())
    if hasattr(value, "tolist"):
        return _canonical(value.tolist())
    if isinstance(value, Mapping):
        return {str(key): _canonical(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_canonical, value))
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    return float(value) if isinstance(value, numbers.Real) else str(value)


def digest_of(stated: Mapping[str, object]) -> str:
    text = json.dumps(_canonical(stated), sort_keys=True)
    return VERSION + hashlib.sha256(text.encode()).hexdigest()


def _is_plain(value: object) -> bool:
    """Whether it can neither change nor differ between processes."""
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return isinstance(value, int | float | str)


def code_identity(function: Any) -> object:
    """A function's fingerprint, the same in another process or after a notebook's cell reruns."""
    if isinstance(function, CodeType):
        return function.co_code, function.co_names, list(map(code_identity, function.co_consts))
    if isinstance(function, tuple):
        return list(map(code_identity, function))
    if isinstance(function, partial):
        bound = (function.func, *function.args, *function.keywords.values())
        return list(map(code_identity, bound))
    if hasattr(function, "__code__"):
        cells = [cell.cell_contents for cell in function.__closure__ or ()]
        read = [function.__globals__.get(name) for name in function.__code__.co_names]
        held = (*cells, *read, *(function.__defaults__ or ()))
        plain = [repr(value) for value in held if _is_plain(value)]
        return code_identity(function.__code__), plain
    return repr(function) if isinstance(function, int | float | str) else type(function).__name__
