"""The base class of parts, links, bodies and every other table with declared fields."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cache, lru_cache
from typing import Any, ClassVar, Self, TypeVar, cast, get_args, get_type_hints

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel
from pydantic.fields import FieldInfo

from .._base.errors import ModelError, short_repr, suggest
from .._base.struct import Struct
from .._base.units import is_quantity
from .docstrings import add_section, described
from .equations import KindEquations
from .expression import constant, is_meant_as_expression, names_anything
from .fields import Curve, End, Field, Lookup, Number, Switch, Unchecked, Vector, missing
from .items import ValueOf, named_items, parameter_value, with_values
from .public import Equations, kind_behind

_NONE_DRIVEN: Mapping[str, Any] = {}
_Element = TypeVar("_Element", bound="Element")


class ElementType(Struct):
    """All that is declared about one class of element, by Python attribute name.

    A field that others need, or are excluded by, is a feature. Each set of features has its own
    type and equations, so a model pays nothing for a feature that it does not use.
    """

    fields: Mapping[str, Field]
    optional: frozenset[str]
    ends: tuple[str, ...]
    attributes: Mapping[str, str]  # either spelling -> attribute
    equations: KindEquations
    features: tuple[str, ...]


class Element(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        alias_generator=to_camel,
        validate_by_name=True,
        defer_build=True,
    )

    # What a message calls one, with its article: "a joint".
    noun: ClassVar[str] = ""
    # How many degrees of freedom its equations act on, if it has no End fields to count.
    dofs_acted_on: ClassVar[int] = 1
    # For a kind that differs from its base class only in units: each unit and its replacement.
    unit_swaps: ClassVar[dict[str, str]] = {}
    # For a kind that reports an `alarm`: the cause and the hint of each code from 1 on.
    alarms: ClassVar[tuple[str, ...]] = ()
    # The kind of each event that its equations record, by its code from 1 on.
    _events: ClassVar[tuple[str, ...]] = ()
    # Whether all its variables serve only a coupling between FMUs.
    _is_internal: ClassVar[bool] = False
    # Keys that other tools give this kind, and what to do in their place.
    elsewhere: ClassVar[dict[str, str]] = {}
    # Whether its numbers, switches and lists may hold expressions that name things.
    _takes_expressions: ClassVar[bool] = False
    # False if the kernel never sees it, so that its expressions may name only parameters.
    _is_solved: ClassVar[bool] = True

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        if cls.__doc__:
            add_section(cls, "Args", {n: _argument(info) for n, info in cls.model_fields.items()})

    def __init__(self, /, **fields: Any) -> None:
        written, driven, numbers, refused = self._read_text(fields)
        problems = list(refused.values())
        try:
            super().__init__(**fields | numbers)
        except ValidationError as error:
            details = (each for each in error.errors() if each["loc"][0] not in refused)
            problems += (self._explain(detail, fields) for detail in details)
        else:
            if written:
                self.__dict__["_written"] = written
            if driven:
                # Its conflicts wait for `bound`, when more of its numbers are known.
                self.__dict__["_driven"] = driven
            problems = problems or [
                *(() if has_driven_lists(self) else self._misplaced_fields()),
                *(() if driven else self.conflicts()),
            ]
        if problems:
            raise error_in(type(self), fields.get("name"), *problems)

    @classmethod
    def _read_text(
        cls, given: Mapping[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, Any], dict[str, str]]:
        """By attribute, what holds a quantity and what is driven; by key, numbers and problems."""
        written: dict[str, Any] = {}
        driven: dict[str, Any] = {}
        numbers: dict[str, Any] = {}
        refused = {}
        fields, attributes = _fields_and_spellings(cls)
        for key, value in given.items():
            if not isinstance(value, str | list | tuple | dict) or key not in attributes:
                continue
            field = fields[name := attributes[key]]
            may_name = cls._takes_expressions and not field.wired
            try:
                if may_name and _is_one_named_item(field, value):
                    written[name], driven[name], numbers[key] = value, [value], Unchecked([value])
                elif isinstance(value, str):
                    if not isinstance(field, Number | Switch) or field.names_a_file(value):
                        continue
                    is_expression = may_name and is_meant_as_expression(value)
                    if is_expression and names_anything(value):
                        driven[name], numbers[key] = value, _stand_in(cls, name, field)
                    elif isinstance(field, Number):
                        written[name] = value
                        numbers[key] = field.read(value, *cls._units(name, field, given))
                    elif is_expression:
                        written[name], numbers[key] = value, bool(constant(value))
                elif may_name and _lists_numbers(field, value) and any(named_items(value)):
                    driven[name], numbers[key] = _plain(value), Unchecked(_plain(value))
                elif not field.holds_tables and _holds_a_quantity(value):
                    written[name] = _plain(value)
            except ValueError as hint:
                refused[key] = f"{key} = {short_repr(value)}: {hint}"
        # In their declared order, so that a saved model compiles to the same tables.
        driven = {name: driven[name] for name in fields if name in driven} if driven else driven
        return written, driven, numbers, refused

    @classmethod
    def _units(cls, name: str, field: Number, given: Mapping[str, Any]) -> tuple[str | None, ...]:
        return field.text_units or (cls.unit_swaps.get(field.unit or "", field.unit),)

    def conflicts(self) -> Iterator[str]:
        """Yields a sentence for each problem between fields that are valid on their own."""
        yield from ()

    def limits(self) -> Mapping[str, tuple[float, float]]:
        """The range of each number whose range depends on other fields."""
        return {}

    def constants(self) -> Mapping[str, float]:
        """The values that its equations read as `derived`, worked out from its fields."""
        return {}

    def _points(self, name: str, field: Lookup) -> list[tuple[float, float]]:
        return field.points(getattr(self, name))

    def _own_fields(self) -> tuple[tuple[str, Field], ...]:
        """For a kind with features: fields that replace declared ones in this element's type, so
        that its equations can depend on a table that it holds."""
        return ()

    def _misplaced_fields(self) -> Iterator[str]:
        fields, in_use = element_type(type(self)).fields, type_in_use(self).fields
        for name in sorted(self.model_fields_set.difference(in_use)):
            if name in fields and (value := getattr(self, name)) is not None:
                yield f"{to_camel(name)} = {short_repr(value)}: {why_absent(self, fields[name])}"

    @classmethod
    def label(cls, name: object) -> str:
        """How a message refers to an element of this class that has this `name`."""
        if name is None or not cls.noun:
            return cls.noun
        return f"{cls.noun.partition(' ')[2]} {name!r}"

    @classmethod
    def _explain(cls, detail: Mapping[str, Any], given: Mapping[str, Any]) -> str:
        key = str(detail["loc"][0])
        declared = element_type(cls)
        if detail["type"] == "missing":
            return missing(key, declared.fields[declared.attributes[key]])
        if isinstance(inner := detail.get("ctx", {}).get("error"), ModelError):
            return f"{key}: " + "; ".join(inner.problems)
        if detail["type"] != "extra_forbidden":
            hint = str(detail.get("ctx", {}).get("error", detail["msg"]))
        elif key in declared.attributes:
            hint = f"`{to_camel(key)}` is given too; keep one"
        else:
            others = map(to_camel, declared.fields)
            hint = "unknown field; " + (cls.elsewhere.get(key) or suggest(key, others))
        return f"{key} = {short_repr(given.get(key, detail['input']))}: {hint}"

    @classmethod
    def declare(cls, eq: Equations) -> None:
        """States the law of this kind. A link of your own overrides it.

        Args:
            eq: Takes the rows and outputs.
        """
        cls._declare(kind_behind(eq))

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        """The law of a built-in kind."""

    @classmethod
    def _equations(
        cls, fields: Mapping[str, Field], optional: set[str], ends: int
    ) -> KindEquations:
        cls._declare(eq := KindEquations(fields, optional, ends))
        return eq

    @property
    def ends(self) -> dict[str, str]:
        """The parts that it acts on, by the field that names each."""
        return {end: getattr(self, end) for end in type_in_use(self).ends}

    def stated_fields(self) -> dict[str, Any]:
        """The fields that were given, as a file spells them."""
        return {
            to_camel(name): value.stated_fields()
            if isinstance(value, Element)
            else expressions_of(self).get(name, value)
            for name, value in self
            if value is not None and (name in self.model_fields_set or name in ("kind", "input"))
        }

    def _written_fields(self) -> dict[str, Any]:
        inner = {n: written_fields(value) for n, value in self if isinstance(value, Element)}
        written = {
            to_camel(name): value for name, value in {**inner, **quantities_of(self)}.items()
        }
        return {key: written.get(key, value) for key, value in self.stated_fields().items()}

    def with_fields(self, changes: Mapping[str, Any]) -> Self:
        """Returns a checked copy with `changes`, a mapping of field names to new values."""
        return type(self)(**written_fields(self) | {to_camel(k): v for k, v in changes.items()})


def error_in(kind: type[Element], name: object, *problems: str) -> ModelError:
    """An error whose `problems` start with the label of the element called `name`."""
    error, label = ModelError(*problems), kind.label(name)
    return error.within(label) if label else error


def quantities_of(element: Element) -> Mapping[str, Any]:
    """The fields that were given with units, as they were written, by attribute name."""
    written: Mapping[str, Any] = element.__dict__.get("_written", {})
    return written


def expressions_of(element: Element) -> Mapping[str, Any]:
    """Each field that expressions drive, by attribute name: its text, or its list as written.

    Once `bound`, the attribute holds its value if it names only parameters, or else a stand-in.
    """
    driven: Mapping[str, Any] = element.__dict__.get("_driven", _NONE_DRIVEN)
    return driven


def has_driven_lists(element: Element) -> bool:
    return not all(isinstance(each, str) for each in expressions_of(element).values())


def has_expressions(element: Element) -> bool:
    """Whether it has any, or a table within it has."""
    inner = _inner_elements(element)
    return bool(expressions_of(element)) or any(map(has_expressions, inner.values()))


@cache
def _table_fields(element_class: type[Element]) -> list[str]:
    return [name for name, field in declared_fields(element_class)[0].items() if field.holds_tables]


def _inner_elements(element: Element) -> dict[str, Element]:
    names = _table_fields(type(element))
    return {name: each for name in names if isinstance(each := getattr(element, name), Element)}


def _is_one_named_item(field: Field, value: object) -> bool:
    """A list such as a gearbox's `efficiency` may be given as one item."""
    is_a_list = isinstance(field, Lookup) and not field.is_read_from_path
    return is_a_list and isinstance(value, str) and any(named_items([value]))


def _lists_numbers(field: Field, value: object) -> bool:
    if isinstance(value, dict) and "file" in value:
        return False
    return isinstance(field, Lookup | Curve | Vector) or field.is_read_from_path


def written_fields(element: Element) -> dict[str, Any]:
    """Its `stated_fields`, with each quantity as it was written."""
    return element._written_fields()


def points_of(element: Element, name: str, field: Lookup) -> list[tuple[float, float]]:
    """(x, y) for each item of one of its lists. The x may come from another of its fields."""
    return element._points(name, field)


def event_kinds(element: Element) -> tuple[str, ...]:
    return element._events


def serves_a_coupling(element: Element) -> bool:
    return element._is_internal


def units_open_to(
    kind: type[Element], name: str, field: Number, given: Mapping[str, Any]
) -> tuple[str | None, ...]:
    """The units that a quantity may have in the `field` called `name`, beside those `given`."""
    return kind._units(name, field, given)


def unit_problems(element: Element, unit_of: Callable[[str, Number], str | None]) -> Iterator[str]:
    """Checks its quantities again, once its place in a model has settled their units."""
    fields = declared_fields(type(element))[0]
    for name, text in quantities_of(element).items():
        if isinstance(field := fields[name], Number):
            try:
                field.read(text, unit_of(name, field))
            except ValueError as hint:
                yield f"{to_camel(name)} = {short_repr(text)}: {hint}"


def _stand_in(element_class: type[Element], name: str, field: Number | Switch) -> float:
    default = element_class.model_fields[name].default
    if isinstance(default, int | float) and not getattr(field, "zero_means", None):
        return default
    return min(max(1, field.minimum), field.maximum) if isinstance(field, Number) else False


def takes_expressions(element_class: type[Element]) -> bool:
    return element_class._takes_expressions


def range_of(element: Element, name: str) -> tuple[float, float]:
    """The least and the greatest value of a field during a run."""
    field = declared_fields(type(element))[0][name]
    if not isinstance(field, Number):
        return -math.inf, math.inf
    low = max(field.minimum, 0) if field.positive else field.minimum
    return element.limits().get(name) or field.clamp or (low, field.maximum)


def _with_lists_bound(element: _Element, value_of: ValueOf) -> _Element:
    """Its lists and inner tables come first, since they decide the ranges of its numbers."""
    values, problems, fields = {}, list[str](), declared_fields(type(element))[0]
    for name, inner in _inner_elements(element).items():
        try:
            values[name] = bound(inner, value_of)
        except ModelError as error:
            problems += error.within(to_camel(name)).problems
    lists = {}
    for name, written in expressions_of(element).items():
        try:
            if not isinstance(written, str):
                lists[name] = with_values(written, value_of)
                values[name] = fields[name].check(lists[name])
            elif not element._is_solved:
                values[name] = fields[name].check(parameter_value(written, value_of))
        except ValueError as hint:
            problems.append(f"{to_camel(name)} = {short_repr(written)}: {hint}")
    if problems:
        raise error_in(type(element), getattr(element, "name", None), *problems)
    changed = element.model_copy(update=values)
    changed.__dict__["_lists"] = lists
    return changed


def list_as_given(element: Element, name: str) -> Any:
    """A bound list with the values of its expressions, before its field put it in order."""
    return element.__dict__["_lists"][name]


def bound(element: _Element, value_of: ValueOf) -> _Element:
    """The element with the value of each expression that `value_of` knows. Raises ModelError."""
    if not has_expressions(element):
        return element
    element = _with_lists_bound(element, value_of)
    values, fields = {}, declared_fields(type(element))[0]
    for name, text in expressions_of(element).items():
        if not isinstance(text, str):
            continue
        value, field = value_of(text), fields[name]
        value = getattr(element, name) if value is None else value
        if isinstance(field, Number):
            low, high = range_of(element, name)
            with contextlib.suppress(ValueError):
                values[name] = field.check(
                    min(max(round(value) if field.integer else value, low), high)
                )
        else:
            values[name] = bool(value)
    changed = element.model_copy(update=values)
    if problems := [*changed._misplaced_fields(), *changed.conflicts()]:
        raise error_in(type(element), getattr(element, "name", None), *problems)
    return changed


def _holds_a_quantity(value: object, depth: int = 3) -> bool:
    if isinstance(value, str):
        return is_quantity(value)
    items = value.values() if isinstance(value, dict) else value
    return (
        depth > 0
        and isinstance(value, list | tuple | dict)
        and any(type(i) is not float and _holds_a_quantity(i, depth - 1) for i in cast(Any, items))
    )


def _plain(value: Any, depth: int = 3) -> Any:
    """A copy that a file can hold, and that the caller cannot change."""
    if depth and isinstance(value, dict):
        return {key: _plain(item, depth - 1) for key, item in value.items()}
    if depth and isinstance(value, list | tuple | range):
        return [_plain(item, depth - 1) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


@cache
def _fields_and_spellings(element_class: type[Element]) -> tuple[dict[str, Field], dict[str, str]]:
    fields = declared_fields(element_class)[0]
    return fields, _spellings(fields)


def _argument(info: FieldInfo) -> str:
    """A field's entry under `Args:`."""
    # The declaration of an optional field is inside its union with None.
    notes = [*info.metadata, *(n for hint in get_args(info.annotation) for n in get_args(hint))]
    field = next((note for note in notes if isinstance(note, Field)), None)
    text = described(field.meaning, getattr(field, "unit", None)) if field else "Names its kind."
    if info.is_required():
        return text + " Required."
    return text + (" Optional." if info.default is None else f" Default: `{info.default!r}`.")


def why_absent(element: Element, field: Field) -> str:
    if field.needs and getattr(element, field.needs) is None:
        return f"this needs `{to_camel(field.needs)}`; give that in the model"
    return f"this does not go with `{to_camel(field.excluded_by or '')}`; leave it out"


def type_in_use(element: Element) -> ElementType:
    """The element's type, with only the fields that go with the features that it gives."""
    element_class, values = type(element), element.__dict__
    declared = element_type(element_class)
    if not declared.features:
        return declared
    given = tuple([f for f in declared.features if values[f] is not None])
    return _variant(element_class, given, element._own_fields())


# Each distinct table makes a variant, so a long study would fill a cache without a bound.
@lru_cache(maxsize=256)
def _variant(
    element_class: type[Element], given: tuple[str, ...], own: tuple[tuple[str, Field], ...]
) -> ElementType:
    declared, may_be_unset = declared_fields(element_class)
    declared = declared | dict(own)
    slotted = {n: field for n, field in declared.items() if field.needs in (None, *given)}
    ends = tuple(name for name, field in slotted.items() if isinstance(field, End))
    end_count = len(ends) or element_class.dofs_acted_on
    equations = element_class._equations(slotted, set(may_be_unset), end_count)
    fields = {name: field for name, field in slotted.items() if field.excluded_by not in given}
    optional = frozenset(name for name in may_be_unset if name in fields and not fields[name].needs)
    return ElementType(fields, optional, ends, _spellings(fields), equations, given)


def _spellings(names: Mapping[str, Field]) -> dict[str, str]:
    return {key: name for name in names for key in (name, to_camel(name))}


@cache
def element_type(element_class: type[Element]) -> ElementType:
    """Every field and feature of a class, with the equations of an element that gives none."""
    fields, optional = declared_fields(element_class)
    ends = tuple(name for name, field in fields.items() if isinstance(field, End))
    named = {name for field in fields.values() for name in (field.needs, field.excluded_by)}
    features = tuple(name for name in fields if name in named)
    equations = _variant(element_class, (), ()).equations
    return ElementType(fields, optional, ends, _spellings(fields), equations, features)


@cache
def declared_fields(element_class: type[Element]) -> tuple[dict[str, Field], frozenset[str]]:
    """Its fields by attribute name, and the names of those that may be None."""
    fields: dict[str, Field] = {}
    optional = set()
    hints = get_type_hints(element_class, include_extras=True)
    for name in element_class.model_fields:
        hint = hints[name]
        if type(None) in get_args(hint):
            optional.add(name)
            hint = get_args(hint)[0]
        fields.update((name, note) for note in get_args(hint) if isinstance(note, Field))
    return fields, frozenset(optional)
