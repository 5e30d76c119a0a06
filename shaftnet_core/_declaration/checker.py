"""Checks plain data against its declared tables, and gathers every problem."""

import contextlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from .._base.errors import ModelError, short_repr, suggest
from .._base.limits import check_count
from .document import Entry, Kinds, ListOf, Nested, Table, as_entry, table_of
from .element import Element, element_type
from .fields import checked, missing
from .sizes import plausible


class Checker:
    def __init__(self, *, limits_sizes: bool = True) -> None:
        self.problems: list[str] = []
        # The entries of each list that has been read. References are checked against these, so
        # that an entry with a bad field is not also reported as missing.
        self.entries: dict[str, list[Entry]] = {}
        self._limits_sizes = limits_sizes

    @contextlib.contextmanager
    def collecting(self, location: str = "") -> Iterator[None]:
        """Adds the problems of a ModelError to the rest, instead of letting it through."""
        try:
            yield
        except ModelError as error:
            self.problems += (error.within(location) if location else error).problems

    def read(self, table: Table, data: Mapping[str, Any], skip: Collection[str] = ()) -> Entry:
        """The checked value of each valid key, but for those to `skip`.

        Every list is there, if only empty. The table's own element is under the table's name.
        """
        self.refuse_unknown_keys(table, {k: v for k, v in data.items() if k not in skip})
        values: Entry = {}
        if table.element:
            fields = element_type(table.element).attributes.keys()
            known = fields & {*table.keys, *table.python_keys}
            for element in self.build(table, [{k: v for k, v in data.items() if k in known}]):
                values[table.name] = element
        for name, key in table.own_keys.items():
            if name in skip:
                continue
            if isinstance(key.field, ListOf):
                entries = self.list_of_tables(data, name, key.field.table, required=key.required)
                chosen = _chosen_by_neighbour(key.field.table, data)
                values[name] = self.build(chosen, entries) if chosen else []
            elif name in data:
                with self.collecting():
                    values[name] = (
                        self._nested(name, key.field.table, data[name])
                        if isinstance(key.field, Nested)
                        else checked(name, data[name], key.field)
                    )
            elif key.required:
                self.problems.append(missing(name, key.field))
        return values

    def _nested(self, name: str, table: Table | Kinds, given: object) -> Any:
        entry = entry_at(name, table, given)
        try:
            return self._build(table, entry)
        except ModelError as error:
            # An element's problems carry its label already.
            raise (error if table.elements else error.within(name)) from None

    def _build(self, table: Table | Kinds, entry: Entry) -> Any:
        if isinstance(table, Table) and not table.element:
            return check_table(table, entry)
        return plausible(table.build(entry)) if self._limits_sizes else table.build(entry)

    def refuse_unknown_keys(self, table: Table, data: Mapping[str, Any]) -> None:
        for name, value in data.items():
            if name not in table.keys and name not in table.python_keys:
                hint = suggest(name, (k for k, key in table.keys.items() if not key.internal))
                self.problems.append(f"{name} = {short_repr(value)}: unknown key; {hint}")

    def list_of_tables(
        self, data: Mapping[str, Any], name: str, table: Table | Kinds, *, required: bool = False
    ) -> list[Entry]:
        """Copies of the entries under a key, with their fields still unchecked."""
        given = data.get(name, [])
        entries = self.entries[name] = []
        if not isinstance(given, list | tuple):
            each = ", each with its `name`" if "name" in table.keys else ""
            self.problems.append(f"{name} = {short_repr(given)}: give a list of tables{each}")
            return entries
        check_count(name, len(given))
        if required and not given:
            self.problems.append(f"`{name}` is missing or empty; add at least one")
        for number, entry in enumerate(given, start=1):
            try:
                entries.append(entry_at(f"entry {number} of `{name}`", table, entry))
            except ModelError as error:
                self.problems += error.problems
        return entries

    def build(self, table: Table | Kinds, entries: Iterable[Entry]) -> list[Any]:
        """What the valid entries stand for: elements, or the values of a table with none."""
        built = []
        for entry in entries:
            try:
                built.append(self._build(table, entry))
            except ModelError as error:
                self.problems += error.problems
        return built

    def build_list(self, data: Mapping[str, Any], name: str, element: type[Element]) -> list[Any]:
        return self.build(table_of(element), self.list_of_tables(data, name, table_of(element)))

    def require_distinct_names(self, entries: Iterable[Entry], what: str = "") -> None:
        self.problems += (
            f"name = {name!r}: used {count} times; give {f'each {what}'.strip()} its own name"
            for name, count in Counter(names_in(entries)).items()
            if count > 1
        )

    def require_known(
        self, element: type[Element], entries: Iterable[Entry], key: str, targets: Iterable[Entry]
    ) -> None:
        """Each entry's `key` must be the name of one of the `targets`."""
        known = dict.fromkeys(names_in(targets))
        for entry in entries:
            if isinstance(name := entry.get(key), str) and name not in known:
                self.problems.append(
                    f"{element.label(entry.get('name'))}: {key} = {name!r}: "
                    f"no such {key}; {suggest(name, known)}"
                )

    def finish(self) -> None:
        if self.problems:
            raise ModelError(*self.problems)


def check_table(table: Table, data: Mapping[str, Any], skip: Collection[str] = ()) -> Entry:
    """`Checker.read` for one table on its own. Raises ModelError."""
    checker = Checker()
    values = checker.read(table, data, skip)
    checker.finish()
    return values


def entry_at(location: str, table: Table | Kinds, given: object) -> Entry:
    try:
        return as_entry(table, given)
    except ValueError as hint:
        raise ModelError(f"{location} = {short_repr(given)}: {hint}") from None


def names_in(entries: Iterable[Entry]) -> list[str]:
    return [name for entry in entries if isinstance(name := entry.get("name"), str)]


def _chosen_by_neighbour(table: Table | Kinds, data: Mapping[str, Any]) -> Table | Kinds | None:
    """None if the choice rests on a neighbour that is missing or of no known kind."""
    if not isinstance(table, Kinds) or not table.chosen_by:
        return table
    neighbour = data.get(table.chosen_by)
    if isinstance(neighbour, Element):
        neighbour = neighbour.stated_fields()
    return table.choose(neighbour) if isinstance(neighbour, Mapping) else None
