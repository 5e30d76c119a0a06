"""The JSON Schema of network, scene and case files, in draft 7, which editors know best."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from shaftnet.core._declaration.docstrings import summary_of
from shaftnet.core._declaration.document import (
    ANY_CASE_VALUES,
    ByNameOf,
    Key,
    Kinds,
    ListOf,
    Nested,
    Table,
)
from shaftnet.core._declaration.element import takes_expressions
from shaftnet.core._declaration.fields import NUMBER_SCHEMA, Switch
from shaftnet.fmus._scenes.keys import SCENE, is_scene_data

from ._tree import FILES, TABLES, default_of

Schema = dict[str, Any]

# Files may use another letter case, which a schema cannot follow. So a word that starts with a
# capital passes unchecked, and may be any key that its table needs.
_CAPITAL = "^[A-Z]"
_CAPITALISED = {"type": "string", "pattern": _CAPITAL}
_HAS_NO_CAPITALS = {"propertyNames": {"not": {"pattern": _CAPITAL}}}
_POINTER = {"description": "Where an editor finds this schema", "type": "string"}
# A scene works out the expressions in these, and wires them.
_DRIVEN_BY_A_SCENE = [
    field.table.name
    for field in (SCENE.keys[key].field for key in ("bodies", "wheels", "tyres"))
    if isinstance(field, Nested)
]


def _reference(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _has_any(*names: str) -> Schema:
    return {"anyOf": [{"required": [name]} for name in names]}


def _offering(choices: list[Schema]) -> Schema:
    """Always met. `if` gives exact errors, but TOML editors complete only through `anyOf`."""
    return {"anyOf": [*choices, {}]}


def _value(name: str, key: Key, *, may_name: bool) -> Schema:
    declared = key.field
    if key.internal:
        return {"description": "A scene writes this into its networks"}
    if isinstance(declared, Nested):
        table = declared.table
        value = _reference(table.name)
        if isinstance(table, Kinds) and table.chosen_by:
            value = _offering([_reference(each.name) for each in table.tables.values()])
        if isinstance(declared, ListOf):
            value = {"type": "array", "items": value}
        elif declared.otherwise:
            other = declared.otherwise.json_schema()
            choices = {"if": {"type": "object"}, "then": value, "else": other}
            value = choices | _offering([value, other])
        else:
            # Draft 7 ignores whatever stands beside a $ref.
            value = {"allOf": [value], **_offering([value])}
        if isinstance(declared, ByNameOf):
            value = {"type": "object", "additionalProperties": value}
    else:
        value = declared.json_schema()
        if may_name and isinstance(declared, Switch):
            value = {"type": ["boolean", "string"]}
        elif may_name and not declared.wired:
            value = _taking_names(value)
        if name in ANY_CASE_VALUES:
            value = {"anyOf": [value, _CAPITALISED]}
    unit = getattr(declared, "unit", None)
    described = {"description": declared.meaning + (f" [{unit}]" if unit else ""), **value}
    return described if (default := default_of(key)) is None else described | {"default": default}


def _taking_names(schema: Any) -> Any:
    """The schema with any text allowed for each number in it."""
    if isinstance(schema, list):
        return [*map(_taking_names, schema)]
    if not isinstance(schema, dict):
        return schema
    pattern = ("pattern", NUMBER_SCHEMA["pattern"])
    return {key: _taking_names(each) for key, each in schema.items() if (key, each) != pattern}


def _dependencies(keys: Mapping[str, Key]) -> Iterator[tuple[str, Schema | list[str]]]:
    for name, key in keys.items():
        needs, excluded_by = (to_camel(n or "") for n in (key.field.needs, key.field.excluded_by))
        if needs == "mass" != name:
            # A slider gives its part a mass.
            yield name, _has_any("mass", "joint")
        elif needs and needs != name:
            yield name, [needs]
        elif excluded_by:
            yield name, {"not": {"required": [excluded_by]}}


def _wheels_suit_chassis() -> Schema:
    def wheels(name: str) -> Schema:
        return {"properties": {"wheels": {"items": _reference(name)}}}

    kind = {"properties": {"kind": {"const": "port"}}, "required": ["kind"]}
    is_port = {"properties": {"chassis": kind}, "required": ["chassis"]}
    return {"if": is_port, "then": wheels("portWheel"), "else": wheels("wheel")}


def _table(table: Table, **further: Schema) -> Schema:
    keys = table.keys
    may_name = bool(table.element and takes_expressions(table.element))
    may_name |= table.name in _DRIVEN_BY_A_SCENE
    properties = further | {
        name: _value(name, key, may_name=may_name) for name, key in keys.items()
    }
    result: Schema = {
        "type": "object",
        "properties": properties,
        "patternProperties": {_CAPITAL: {}},
        "additionalProperties": False,
    }
    demands = {
        "required": [name for name, key in keys.items() if key.required],
        "dependencies": dict(_dependencies(keys)),
        **(_wheels_suit_chassis() if "chassis" in keys and table is not SCENE else {}),
    }
    if demands := {word: demand for word, demand in demands.items() if demand}:
        result |= {"if": _HAS_NO_CAPITALS, "then": demands}
    return result


def _kinds(name: str, kinds: Kinds) -> Iterator[tuple[str, Schema]]:
    key, branches = kinds.key, []
    for kind, table in kinds.tables.items():
        summary = table.element and summary_of(table.element)
        word = {"description": summary or f"A {kind} {name}", "const": kind}
        yield f"{name}.{kind}", _table(table, **{key: word})
        is_it = {"properties": {key: {"const": kind}}, "required": [key] * (kind != kinds.default)}
        branches.append({"if": is_it, "then": _reference(f"{name}.{kind}")})
    yield (
        name,
        {
            "type": "object",
            "properties": {key: {"if": _CAPITALISED, "else": {"enum": list(kinds.tables)}}},
            "if": _HAS_NO_CAPITALS,
            "then": {"required": [] if kinds.default else [key], "allOf": branches},
            **_offering([branch["then"] for branch in branches]),
        },
    )


def schema() -> Schema:
    definitions: dict[str, Schema] = {}
    for name, table in TABLES.items():
        if isinstance(table, Kinds):
            definitions.update(_kinds(name, table))
        else:
            further = {"$schema": _POINTER} if table in FILES else {}
            definitions[name] = _table(table, **further)
    definitions["profile"] |= {"minProperties": 1, "maxProperties": 1}
    definitions["component"]["then"] |= _has_any("fmu", "python")
    network, scene, cases = (_reference(file.name) for file in FILES)
    is_scene = _has_any(*(key for key in SCENE.keys if is_scene_data({key: None})))
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A shaftnet network, scene or case file",
        "type": "object",
        "if": _HAS_NO_CAPITALS,
        "then": {
            "if": {"required": ["cases"]},
            "then": cases,
            "else": {"if": is_scene, "then": scene, "else": network},
        },
        **_offering([network, scene, cases]),
        "definitions": definitions,
    }
