"""Walks the declared trees of network, scene and case files."""

from typing import Any

from shaftnet.adapters._actuators.model.fields import Amount
from shaftnet.adapters._actuators.model.profiles import ProfileField
from shaftnet.core._declaration.document import Key, Kinds, Nested, Table
from shaftnet.core._model.keys import NETWORK
from shaftnet.fmus._scenes.keys import SCENE
from shaftnet.validation._harness.user_cases import CASES

FILES = (NETWORK, SCENE, CASES)


def _gather(table: Table | Kinds, found: dict[str, Table | Kinds]) -> None:
    if isinstance(table, Kinds) and table.chosen_by:
        # No entry names its kind, so each kind stands as a table of its own.
        for each in table.tables.values():
            _gather(each, found)
    elif table.name not in found:
        found[table.name] = table
        for key in table.keys.values():
            if isinstance(key.field, Nested) and not key.internal:
                _gather(key.field.table, found)
    elif found[table.name].keys != table.keys:
        raise ValueError(f"two different tables are named {table.name!r}")


# Every table that a file can hold, by name.
TABLES: dict[str, Table | Kinds] = {}
for _file in FILES:
    _gather(_file, TABLES)


def default_of(key: Key) -> Any:
    """As a file would give it. None if there is none, or if it only stands for "not given"."""
    if isinstance(key.field, ProfileField):
        return "const"
    if isinstance(key.default, Amount):
        return key.default.number
    if key.default in (None, (), {}):
        return None
    try:
        key.field.check(key.default)
    except ValueError:
        return None
    return key.default
