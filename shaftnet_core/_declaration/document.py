"""The tables that a file holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .element import Element
from .fields import Field


@dataclass(frozen=True)
class Nested(Field):
    """A table that is an element of its own."""

    element: type[Element]

    def check(self, value: object) -> Element:
        if not isinstance(value, Mapping):
            raise ValueError("give a table of fields")
        return self.element(**{str(key): entry for key, entry in value.items()})

    def json_schema(self) -> dict[str, Any]:
        return self.element.model_json_schema()
