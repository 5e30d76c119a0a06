"""What parts, links and the network's own settings share: checked fields and a blueprint."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Self, get_args, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ._blueprint import Blueprint
from ._errors import ModelError, shown, suggest
from ._fields import End, Field


@dataclass(frozen=True)
class Kind:
    """All that is declared about one class of element, by Python attribute name."""

    fields: Mapping[str, Field]
    optional: frozenset[str]
    ends: tuple[str, ...]
    attributes: Mapping[str, str]  # either spelling -> attribute
    blueprint: Blueprint


class Element(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
    )

    # For an element with no End fields: itself, or what the model gives it.
    dofs_acted_on: ClassVar[int] = 1
    # For a kind that is another in all but its units.
    unit_swaps: ClassVar[dict[str, str]] = {}
    # For a kind that reports an `alarm`: the cause and the mend of each code from 1 on.
    alarms: ClassVar[tuple[str, ...]] = ()

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            problems = ModelError(*(self._explain(detail) for detail in error.errors()))
            label = self.label(fields.get("name"))
            raise (problems.within(label) if label else problems) from None

    @classmethod
    def label(cls, name: object) -> str:
        """How a message refers to an element of this class."""
        return ""

    @classmethod
    def _explain(cls, detail: Mapping[str, Any]) -> str:
        key = str(detail["loc"][0])
        kind = kind_of(cls)
        if detail["type"] == "missing":
            field = kind.fields[kind.attributes[key]]
            return f"`{key}` is missing; add it ({field.meaning[0].lower()}{field.meaning[1:]})"
        if isinstance(inner := detail.get("ctx", {}).get("error"), ModelError):
            return f"{key}: " + "; ".join(inner.problems)
        if detail["type"] != "extra_forbidden":
            mend = str(detail.get("ctx", {}).get("error", detail["msg"]))
        elif key in kind.attributes:
            mend = f"`{to_camel(key)}` is given too; keep one"
        else:
            mend = "unknown field; " + suggest(key, map(to_camel, kind.fields))
        return f"{key} = {shown(detail['input'])}: {mend}"

    @classmethod
    def declare(cls, plan: Blueprint) -> None:
        """States the rows and outputs that the fields stand for, if the kernel is to solve it."""

    @property
    def ends(self) -> dict[str, str]:
        """The parts that it acts on, by the field that names each."""
        return {end: getattr(self, end) for end in kind_of(type(self)).ends}

    def stated_fields(self) -> dict[str, Any]:
        """The fields that were given, as a file spells them."""
        return {
            to_camel(name): value.stated_fields() if isinstance(value, Element) else value
            for name, value in self
            if value is not None and (name in self.model_fields_set or name in ("kind", "input"))
        }

    def with_fields(self, changes: Mapping[str, Any]) -> Self:
        return type(self)(**self.stated_fields() | {to_camel(k): v for k, v in changes.items()})


@cache
def kind_of(element_class: type[Element]) -> Kind:
    fields: dict[str, Field] = {}
    optional = set()
    hints = get_type_hints(element_class, include_extras=True)
    for name in element_class.model_fields:
        hint = hints[name]
        if type(None) in get_args(hint):
            optional.add(name)
            hint = get_args(hint)[0]
        fields.update((name, note) for note in get_args(hint) if isinstance(note, Field))
    ends = tuple(name for name, field in fields.items() if isinstance(field, End))
    blueprint = Blueprint(fields, optional, len(ends) or element_class.dofs_acted_on)
    element_class.declare(blueprint)
    attributes = {key: name for name in fields for key in (name, to_camel(name))}
    return Kind(fields, frozenset(optional), ends, attributes, blueprint)
