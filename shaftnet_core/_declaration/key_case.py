"""A file's keys in another letter case, as `Inertia` or `INITIALSPEED`."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError, short_repr
from .element import Element

# Other tables, such as `parameters`, are keyed by users' own names, whose case counts.
_TABLES_OF_FIELDS = ("chassis", "flange", "fmu")
_WORDS_CHOSEN_BY = ("kind", "method", "master")


def _fields(element: type[Element]) -> Iterator[str]:
    for subclass in element.__subclasses__():
        yield from map(to_camel, subclass.model_fields)
        yield from _fields(subclass)


def respelled(data: dict[str, Any]) -> dict[str, Any]:
    """The same tables, with their keys as the docs spell them."""
    known = {field.lower(): field for field in _fields(Element)}

    @cache
    def spelling(word: str) -> str:
        plain = word.lower() if word.isupper() else word[:1].lower() + word[1:]
        return known.get(word.lower(), plain)

    def table(given: dict[str, Any]) -> dict[str, Any]:
        spelled: dict[str, Any] = {}
        for written, value in given.items():
            if (key := spelling(written)) in spelled:
                owner = f" in {short_repr(spelled['name'])}" if "name" in spelled else ""
                raise ModelError(f"`{key}` is given twice{owner}, in two letter cases; keep one")
            if isinstance(value, list):
                value = [table(entry) if isinstance(entry, dict) else entry for entry in value]
            elif isinstance(value, dict) and key in _TABLES_OF_FIELDS:
                value = table(value)
            elif isinstance(value, str) and key in _WORDS_CHOSEN_BY and not value.islower():
                value = spelling(value)
            spelled[key] = value
        return spelled

    return table(data)
