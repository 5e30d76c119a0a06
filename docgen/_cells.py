"""One key, in the words of a row of the reference."""

import json
from collections.abc import Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from shaftnet.adapters._actuators.model.fields import Direction
from shaftnet.core._declaration.document import ByNameOf, Key, ListOf, Nested
from shaftnet.core._declaration.fields import Name

from ._markdown import unit_text
from ._schema import Schema
from ._tree import default_of

_NOUNS = {"boolean": "true, false", "string": "text", "object": "table"}


def _literal(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    if not isinstance(value, float):
        return json.dumps(value)
    if 0 < value < 1 and len(repr(value)) > 12 and 1 / round(1 / value) == value:
        return f"1/{round(1 / value)}"
    return f"{value:g}".replace("e+0", "e").replace("e-0", "e-")


def _number(schema: Schema) -> str:
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤"}
    bounds = [f"{sign} {_literal(schema[word])}" for word, sign in signs.items() if word in schema]
    bounds += ["≠ 0"] * ("not" in schema)
    return ", ".join(["integer"] * ("integer" in schema["type"]) + bounds) or "number"


def _list(schema: Schema) -> str:
    items, least, most = schema["items"], schema.get("minItems", 0), schema.get("maxItems")
    if most:
        count = str(most) if least == most else f"{least} to {most}"
        return f"{count} numbers" + " > 0" * ("exclusiveMinimum" in items)
    if "enum" in items or "not" in items:
        return "list of " + "numbers " * ("not" in items) + _values(items)
    return "list"


def _values(schema: Schema) -> str:
    if "enum" in schema:
        return ", ".join(f"`{option}`" for option in schema["enum"])
    if "anyOf" in schema:
        first, *others = schema["anyOf"]
        if others[0].get("items") == first:
            return f"{_values(first)}, or a list"
        return ", or ".join(dict.fromkeys(map(_values, schema["anyOf"])))
    if "boolean" in schema["type"] and "string" in schema["type"]:
        return "a number, true, false, or text"
    if "number" in schema["type"] or "integer" in schema["type"]:
        return _number(schema)
    return _list(schema) if schema["type"] == "array" else _NOUNS[schema["type"]]


def _takes(key: Key, links: Mapping[str, str]) -> str:
    declared = key.field
    if isinstance(declared, Nested):
        noun, other = "tables" if isinstance(declared, ListOf) else "table", declared.otherwise
        if isinstance(declared, ByNameOf):
            noun = "by name, a table"
        held = f"[{noun}]({links[declared.table.name]})"
        return f"{held}, or {_values(other.json_schema())}" if other else held
    if isinstance(declared, Direction):
        return "[direction](../guides/actuators.md#kinds)"
    return "name" if isinstance(declared, Name) else _values(declared.json_schema())


def cells(name: str, key: Key, live: str, kinds: str, links: Mapping[str, str]) -> dict[str, str]:
    """`links` leads to each table's section."""
    declared, sentences = key.field, [key.field.meaning]
    if declared.needs and to_camel(declared.needs) != name:
        sentences.append(f"Needs `{to_camel(declared.needs)}`")
    if declared.excluded_by:
        sentences.append(f"Not with `{to_camel(declared.excluded_by)}`")
    default = "" if (value := default_of(key)) is None else f"`{_literal(value)}`"
    return {
        "Key": f"`{name}`",
        "Of": kinds,
        "Unit": unit_text(getattr(declared, "unit", None)),
        "Default": "required" if key.required else default,
        "Takes": _takes(key, links),
        "Live": live,
        "Meaning": ". ".join(sentences),
    }
