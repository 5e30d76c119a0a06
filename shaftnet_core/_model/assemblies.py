"""Networks within a network: their keys, what is bound to them, and their flattening."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic.alias_generators import to_snake

from .._base.errors import ModelError, short_repr, suggest
from .._base.struct import Struct
from .._base.units import Conversion
from .._declaration.checker import Checker
from .._declaration.document import ByNameOf, Entry, Key, Nested, Table
from .._declaration.element import Element, declared_fields
from .._declaration.fields import ByName, FileName, FullName, Name, Text
from .._language.fields import Value
from .._language.scope import INPUTS, LANGUAGE_KEYS, PARAMETERS, TABLES, Scope
from .._language.tables import LOOKUP, Lookup, read_lookup
from .._tables.headings import converter, converts

if TYPE_CHECKING:
    from .model import Model, Overlay

ASSEMBLIES, FILE, LIBRARY, INLINE = "assemblies", "file", "library", "network"


class _NetworkFile(FileName):
    is_read_from_path = True


def _bindings(kind: str, may_name: str) -> Key:
    meaning = f"Values for its {kind}, or expressions of this network's {may_name}"
    return Key(ByName(meaning, "{ ratio = 4.1 }", Value("")))


# The network's table adds itself, under INLINE.
ASSEMBLY_KEYS = {
    "name": Key(Name("The first word of its variables"), required=True),
    FILE: Key(_NetworkFile("A network's file")),
    LIBRARY: Key(Text("One that ships with shaftnet, in place of `file`")),
    PARAMETERS: _bindings(PARAMETERS, "parameters"),
    INPUTS: _bindings(INPUTS, "variables"),
    TABLES: Key(
        ByNameOf(
            "Tables in place of its own, or the names of this network's",
            LOOKUP,
            otherwise=Text("The name of a table of this network"),
        )
    ),
}
ASSEMBLY = Table("assembly", ASSEMBLY_KEYS)


class Origin(Struct):
    """Where an assembly was read from."""

    label: str = ""  # for messages; empty for one that is stated in place
    library: str | None = None
    path: Path | None = None
    is_relative: bool = False

    def reference(self, folder: Path) -> Entry:
        """The key that leads there from a file in `folder`, if any does."""
        if self.path is None:
            return {LIBRARY: self.library} if self.library else {}
        path = self.path
        if self.is_relative and path.anchor == folder.anchor:
            path = Path(os.path.relpath(path, folder))
        return {FILE: path.as_posix()}


class Assembly(Struct):
    name: str
    model: "Model"  # under its own names, with its bindings made
    origin: Origin
    bindings: Mapping[str, Mapping[str, Any]]  # as they were written

    @property
    def label(self) -> str:
        return label_of(self.name, self.origin)

    def scopes(self) -> Iterator[Scope]:
        return (replace(scope, path=(self.name, *scope.path)) for scope in self.model.scopes)

    def elements(self, key: str) -> list[Any]:
        """What it has under one of a network's keys, under the names that its user knows."""
        held = getattr(self.model, to_snake(key))
        every = [held] if isinstance(held, Element) else held or ()
        return [_renamed(each, lambda name: FullName(f"{self.name}.{name}")) for each in every]

    def overlaid(self, overlay: "Overlay") -> "Assembly":
        prefix = self.name + "."
        own = {n.removeprefix(prefix): v for n, v in overlay.items() if n.startswith(prefix)}
        if not own:
            return self
        model, bindings = self.model.with_changes(own), dict(self.bindings)
        kinds = own.keys() & model.scopes[0].definitions
        for kind in kinds:
            entries = model.scopes[0].definitions[kind]
            changed = {name: entries[name].written_value for name in own[kind]}
            bindings[kind] = {**bindings.get(kind, {}), **changed}
        # Only bindings can be stated beside a reference. After any other change it is a copy.
        return Assembly(self.name, model, Origin() if own.keys() - kinds else self.origin, bindings)

    def as_data(self, folder: Path | None) -> Entry:
        tables, passed = self.model.scopes[0].tables, dict(self.bindings.get(TABLES, {}))
        if folder:
            passed |= {
                n: tables[n].as_data(folder) for n in passed if isinstance(passed[n], Mapping)
            }
        if reference := folder and self.origin.reference(folder):
            return {"name": self.name, **reference, **self.bindings} | (
                {TABLES: passed} if passed else {}
            )
        entry: Entry = {"name": self.name}
        # The names in these are this network's, so they cannot move into the assembly.
        if named := {name: each for name, each in passed.items() if tables[name].named}:
            entry[TABLES] = named
        for kind, entries in self.model.scopes[0].definitions.items():
            if bound := {name: each.value for name, each in entries.items() if each.is_bound}:
                entry[kind] = bound
        return entry | {INLINE: self.model.as_data(folder)}


def label_of(name: object, origin: Origin) -> str:
    return f"assembly {short_repr(name)}" + (f": {origin.label}" if origin.label else "")


def _renamed(element: Element, rename: Callable[[str], str]) -> Element:
    changes = {}
    for name, field in declared_fields(type(element))[0].items():
        value = getattr(element, name)
        if value is not None and (renamed := field.renamed(value, rename)) is not value:
            changes[name] = renamed
    return element.model_copy(update=changes)


def element_keys(network: Table) -> list[str]:
    """The keys of a network that hold elements, all of which an assembly brings with it.

    Its transmissions come with its scope."""
    return [
        name
        for name, key in network.own_keys.items()
        if isinstance(key.field, Nested) and not key.internal
        if key.field.table.elements and name not in (ASSEMBLIES, *LANGUAGE_KEYS)
    ]


def passed_tables(given: object, own: object, outer: Scope) -> dict[str, Lookup]:
    """The tables that take the place of an assembly's `own`, which are still unchecked."""
    if not isinstance(given, Mapping):
        raise ModelError(f"{TABLES} = {short_repr(given)}: give a table, with a key for each")
    declared, checker, tables = own if isinstance(own, Mapping) else {}, Checker(), {}
    for name, table in given.items():
        with checker.collecting(f"{TABLES}.{name}"):
            if name not in declared:
                raise ModelError(f"the assembly has no such table; {suggest(name, declared)}")
            unit = declared[name].get("unit") if isinstance(declared[name], Mapping) else None
            if isinstance(table, str):
                tables[name] = _table_named(table, outer)
            else:
                is_in_unit = unit and isinstance(table, Mapping)
                tables[name] = read_lookup({"unit": unit, **table} if is_in_unit else table)
            if unit and tables[name].unit not in (None, unit):
                raise ModelError(f'the assembly reads it in {unit}; give it unit = "{unit}"')
    checker.finish()
    return {name: replace(table, levels_up=table.levels_up + 1) for name, table in tables.items()}


def check_bound_units(bindings: Mapping[str, Mapping[str, Any]], own: Scope, outer: Scope) -> None:
    """A name passes its number as it is, so the two sides must not state different units."""
    units = {
        spelling: entry.unit
        for kind, entries in outer.definitions.items()
        for name, entry in entries.items()
        for spelling in (name, f"{kind}.{name}")
    }
    for kind, entries in own.definitions.items():
        for name, value in bindings.get(kind, {}).items():
            given = units.get(value.strip()) if isinstance(value, str) else None
            taken = entries[name].unit if name in entries else None
            if (
                given
                and taken
                and converts(given, taken)
                and converter(given, taken) != Conversion()
            ):
                raise ModelError(
                    f"{kind}.{name} = {short_repr(value)}: is in {given}, and the assembly takes "
                    f'{taken}; give `{value}` as {{ value = …, unit = "{taken}" }}'
                )


def _table_named(name: str, outer: Scope) -> Lookup:
    if (table := outer.tables.get(name.removeprefix(TABLES + "."))) is None:
        hint = f'write {{ file = "{name}" }}' if Path(name).suffix else suggest(name, outer.tables)
        raise ModelError(f"this network has no table {short_repr(name)}; {hint}")
    return table


def located(problem: str, model: "Model", prefix: str = "") -> str:
    """A problem that starts with a variable's name, after the files that lead to its text."""
    for assembly in model.assemblies:
        if problem.startswith(inner := f"{prefix}{assembly.name}."):
            definitions = assembly.model.scopes[0].definitions.items()
            bound = (f"{inner}{k}.{n} " for k, d in definitions for n in d if d[n].is_bound)
            if not problem.startswith(tuple(bound)):
                return f"{assembly.label}: {located(problem, assembly.model, inner)}"
    return problem
