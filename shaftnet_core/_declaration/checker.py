"""Turns plain data into elements, gathering every problem instead of stopping at the first."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar

from .._base.errors import ModelError, short_repr, suggest
from .element import Element
from .sizes import absurd_sizes

Table = dict[str, Any]
_Built = TypeVar("_Built", bound=Element)


def plausible(element: _Built) -> _Built:
    if problems := list(absurd_sizes(element)):
        label, error = element.label(getattr(element, "name", None)), ModelError(*problems)
        raise error.within(label) if label else error
    return element


class Checker:
    def __init__(self) -> None:
        self.problems: list[str] = []

    def table(self, label: str, given: object) -> Table:
        if isinstance(given, Mapping):
            return {str(key): value for key, value in given.items()}
        self.problems.append(f"{label} = {short_repr(given)}: give a table of fields")
        return {}

    def take_tables(self, data: Table, key: str, *, required: bool = False) -> list[Table]:
        """Removes a list of tables from `data`."""
        given = data.pop(key, [])
        if not isinstance(given, list | tuple):
            self.problems.append(f"{key} = {short_repr(given)}: give a list of tables")
            return []
        if required and not given:
            self.problems.append(f"`{key}` is missing or empty; add at least one")
        tables = []
        for number, entry in enumerate(given, start=1):
            table = self.table(f"entry {number} of `{key}`", entry)
            if isinstance(entry, Mapping):
                tables.append(table)
        return tables

    def refuse_other_keys(self, data: Table, known: Sequence[str]) -> None:
        for key in [key for key in data if key not in known]:
            self.problems.append(
                f"{key} = {short_repr(data.pop(key))}: unknown key; {suggest(key, known)}"
            )

    def build(self, element: type[_Built], tables: Iterable[Table]) -> list[_Built]:
        built = []
        for table in tables:
            try:
                built.append(plausible(element(**table)))
            except ModelError as error:
                self.problems += error.problems
        return built

    # These two read the raw tables, so that one bad field does not hide or invent a name.

    def require_distinct_names(self, tables: Iterable[Table], what: str) -> None:
        self.problems += (
            f"name = {name!r}: used {count} times; give each {what} its own name"
            for name, count in Counter(_names(tables)).items()
            if count > 1
        )

    def require_known(
        self, element: type[Element], tables: Iterable[Table], key: str, targets: Iterable[Table]
    ) -> None:
        known = dict.fromkeys(_names(targets))
        for table in tables:
            if isinstance(name := table.get(key), str) and name not in known:
                self.problems.append(
                    f"{element.label(table.get('name'))}: {key} = {name!r}: "
                    f"no such {key}; {suggest(name, known)}"
                )

    def finish(self) -> None:
        if self.problems:
            raise ModelError(*self.problems)


def _names(tables: Iterable[Table]) -> list[str]:
    return [name for table in tables if isinstance(name := table.get("name"), str)]
