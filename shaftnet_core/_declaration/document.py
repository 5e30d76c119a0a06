"""The tree that declares a file: tables of keys, lists of tables, and choices between tables.

Each kind of file has one such tree, beside its loader. The checker, the letter case of keys, the
JSON Schema and the reference pages all read it.
"""

from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from pydantic.alias_generators import to_camel

from .._base.errors import ModelError, short_repr, suggest
from .._base.struct import Struct
from .element import Element, declared_fields, error_in, written_fields
from .fields import Field

# One table as a file or a caller gave it, before any check.
Entry = dict[str, Any]
# The keys whose values may be in any letter case too, as in `kind = "Gear"`.
ANY_CASE_VALUES = ("kind", "method", "master")


class Key(Struct):
    field: Field
    default: Any = None
    required: bool = False
    # False leaves it out of the reference pages, as for a second spelling of another key.
    listed: bool = True
    # Only shaftnet writes it, so hints never offer it and the schema does not check it.
    internal: bool = False


def keys_of(element: type[Element], only: Collection[str] | None = None) -> dict[str, Key]:
    """An element's fields, as a file spells them. `only` takes attribute names."""
    keys = {}
    for name, declared in declared_fields(element)[0].items():
        if only is None or name in only:
            required = (info := element.model_fields[name]).is_required()
            default = None if required else info.default
            keys[to_camel(name.rstrip("_"))] = Key(declared, default, required)
    return keys


@dataclass(frozen=True, eq=False)
class Table:
    """Its keys are the fields of its `element`, if it has one, and its `own_keys`."""

    name: str
    own_keys: Mapping[str, Key] = field(default_factory=dict)
    element: type[Element] | None = None
    # Keys that are also accepted as Python spells them, such as `max_step`.
    python_keys: tuple[str, ...] = ()

    @cached_property
    def keys(self) -> Mapping[str, Key]:
        return {**(keys_of(self.element) if self.element else {}), **self.own_keys}

    @property
    def elements(self) -> tuple[type[Element], ...]:
        return (self.element,) if self.element else ()

    def table_under(self, name: str) -> "Table | Kinds":
        declared = self.keys[name].field
        assert isinstance(declared, Nested)
        return declared.table

    def build(self, entry: Entry) -> Any:
        assert self.element
        return self.element(**entry)


@cache
def table_of(element: type[Element]) -> Table:
    name = element.__name__.strip("_").removesuffix("Fields")
    return Table(name[0].lower() + name[1:], element=element)


@dataclass(frozen=True, eq=False)
class Kinds:
    """A choice between tables, by the value of one key."""

    name: str
    tables: Mapping[str, Table]
    _: KW_ONLY
    key: str = "kind"
    default: str | None = None
    # The neighbouring table that holds `key`, if not the entry: a chassis chooses for its wheels.
    chosen_by: str | None = None
    # Kinds that other tools have, and what to use in their place.
    elsewhere: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, name: str, elements: Mapping[str, type[Element]], **options: Any) -> "Kinds":
        return cls(name, {kind: table_of(each) for kind, each in elements.items()}, **options)

    @cached_property
    def keys(self) -> Mapping[str, Key]:
        """The keys of all its kinds together."""
        return {name: key for table in self.tables.values() for name, key in table.keys.items()}

    @cached_property
    def elements(self) -> tuple[type[Element], ...]:
        return tuple(table.element for table in self.tables.values() if table.element)

    def choose(self, entry: Mapping[str, Any]) -> Table | None:
        kind = entry.get(self.key, self.default)
        return self.tables.get(kind) if isinstance(kind, str) else None

    def build(self, entry: Entry) -> Any:
        if table := self.choose(entry):
            return table.build(entry)
        key, kind = self.key, entry.get(self.key)
        unknown = f"{key} = {short_repr(kind)}: unknown {key}"
        problem = f"`{key}` is missing" if kind is None else unknown
        hint = self.elsewhere.get(str(kind)) or suggest(kind or "", self.tables)
        raise error_in(self.elements[0], entry.get("name"), f"{problem}; {hint}")


def as_entry(table: Table | Kinds, value: object) -> Entry:
    """A copy of one table, which Python callers may give as an element. Raises ValueError."""
    if isinstance(value, Mapping):
        return {str(key): item for key, item in value.items()}
    if isinstance(value, table.elements):
        return written_fields(value)
    wanted = "one table" if isinstance(value, list) else "a table"
    if isinstance(table, Kinds) and not table.chosen_by:
        raise ValueError(f'give {wanted}, such as {{ {table.key} = "{next(iter(table.tables))}" }}')
    raise ValueError(f"give {wanted} of fields, such as `{next(iter(table.keys))}`")


class Nested(Field):
    """A table within a table."""

    holds_tables = True

    holds: Table | Kinds | type[Element]
    _: KW_ONLY
    # What the key may hold in place of a table. Its reader handles that.
    otherwise: Field | None = None

    @property
    def table(self) -> Table | Kinds:
        return self.holds if isinstance(self.holds, Table | Kinds) else table_of(self.holds)

    def check(self, value: object) -> Any:
        table = self.table
        return value if isinstance(value, table.elements) else table.build(as_entry(table, value))

    def json_schema(self) -> dict[str, Any]:
        schemas = [element.model_json_schema() for element in self.table.elements]
        return {"anyOf": schemas} if schemas else {"type": "object"}


class ListOf(Nested):
    """A list of tables, which `Checker.read` builds one by one."""


class ByNameOf(Nested):
    """A table of tables, whose keys are users' own names. Its reader checks them."""


class RelativePath(str):
    """A path that its file gave as relative, and that now starts with that file's folder."""

    __slots__ = ()


@cache
def _spellings(table: Table | Kinds) -> dict[str, str]:
    names = [*table.keys, table.key] if isinstance(table, Kinds) else table.keys
    return {name.lower(): name for name in names}


def normalised(table: Table | Kinds, given: Entry, folder: Path) -> Entry:
    """A file's table with its keys in their declared case, and paths that start from `folder`."""
    keys, spellings = table.keys, _spellings(table)
    result: Entry = {}
    for written, value in given.items():
        name = written if written in keys else spellings.get(written.lower())
        if name is None:
            name = written.lower() if written.isupper() else written[:1].lower() + written[1:]
        if name in result:
            owner = f" in {short_repr(result['name'])}" if "name" in result else ""
            raise ModelError(f"`{name}` is given twice{owner}, in two letter cases; keep one")
        declared = keys[name].field if name in keys else None
        if isinstance(value, list):
            # A curve's points may be tables too, though they are not declared as such.
            inner = declared.table if isinstance(declared, Nested) else table
            value = [normalised(inner, v, folder) if isinstance(v, dict) else v for v in value]
        elif isinstance(value, dict) and isinstance(declared, ByNameOf):
            value = {
                own: normalised(declared.table, each, folder) if isinstance(each, dict) else each
                for own, each in value.items()
            }
        elif isinstance(value, dict) and isinstance(declared, Nested):
            # Any other table is keyed by users' own names, whose case counts.
            value = normalised(declared.table, value, folder)
        elif isinstance(value, str) and name in ANY_CASE_VALUES:
            value = value.lower()
        elif isinstance(value, str) and declared and declared.names_a_file(value):
            value = value if Path(value).is_absolute() else RelativePath(folder / value)
        elif isinstance(value, dict) and declared and declared.is_read_from_path:
            value = {
                key: str(folder / each) if key == "file" and isinstance(each, str) else each
                for key, each in value.items()
            }
        result[name] = value
    return result
