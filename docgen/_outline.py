"""The terms in which a file is outlined: tables of keys, and choices between tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic.alias_generators import to_camel

from shaftnet.adapters._actuators.model import units
from shaftnet.adapters._actuators.model.profiles import ProfileField
from shaftnet.adapters._joints.model import ByAxis
from shaftnet.core._coupling.flanges import FlangeField, _LoadField
from shaftnet.core._declaration import document as body_fields
from shaftnet.core._declaration.docstrings import summary_of
from shaftnet.core._declaration.element import Element, element_type
from shaftnet.core._declaration.fields import Field

Schema = dict[str, Any]


@dataclass(frozen=True)
class Plain(Field):
    """A key that its reader checks by hand."""

    schema: Schema

    def json_schema(self) -> Schema:
        return self.schema


@dataclass(frozen=True)
class Holder(Field):
    """A key that holds the table of this name, or a list of them."""

    table: str
    is_list: bool = False
    # What else it may be.
    otherwise: Schema | None = None


@dataclass(frozen=True)
class Key:
    field: Field
    # As a file would give it; None if there is none.
    default: Any = None
    required: bool = False


@dataclass(frozen=True)
class Table:
    keys: Mapping[str, Key]
    summary: str = ""
    # Accepted, but given no row in the reference.
    unlisted: Mapping[str, Key] = field(default_factory=dict)


@dataclass(frozen=True)
class Kinds:
    """Tables that the value of one key chooses between."""

    key: str
    tables: Mapping[str, Table]
    default: str | None = None


def table_name(element: type[Element]) -> str:
    name = element.__name__.strip("_").removesuffix("Fields")
    return name[0].lower() + name[1:]


def _held(declared: Field) -> Field:
    """Turns a field that is a table of its own into a reference to that table."""
    if isinstance(declared, body_fields.Nested | units.Nested):
        name = table_name(declared.element)
    elif isinstance(declared, ByAxis):
        name = table_name(declared.element) + "s"
    elif isinstance(declared, FlangeField):
        name = "flange"
    elif isinstance(declared, _LoadField):
        name = "load"
    elif isinstance(declared, ProfileField):
        return Holder(declared.meaning, "profile", otherwise={"enum": ["const"]})
    else:
        return declared
    return Holder(declared.meaning, name, needs=declared.needs, excluded_by=declared.excluded_by)


def _default(declared: Field, value: object) -> Any:
    if isinstance(declared, ProfileField):
        return "const"
    if isinstance(value, units.Amount):
        return value.number
    if value is None or value == () or value == {}:
        return None
    try:
        declared.check(value)
    except ValueError:
        # It only stands for "not given".
        return None
    return value


def keys_of(element: type[Element], only: Sequence[str] | None = None) -> dict[str, Key]:
    """As a file spells them. `only` takes attribute names."""
    keys = {}
    for name, declared in element_type(element).fields.items():
        if only is None or name in only:
            required = (info := element.model_fields[name]).is_required()
            default = None if required else _default(declared, info.default)
            keys[to_camel(name.rstrip("_"))] = Key(_held(declared), default, required)
    return keys


def table_of(element: type[Element], **further: Key) -> Table:
    return Table(keys_of(element) | further, summary_of(element))


def reworded(key: Key, meaning: str) -> Key:
    """For a declaration that reads differently in another place."""
    return replace(key, field=replace(key.field, meaning=meaning))
