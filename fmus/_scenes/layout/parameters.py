"""Works out the expressions in a scene's bodies, joints, tyres and the like, when it is read.

One that names more than parameters is set aside, to drive that field's input.
"""

import ast
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from pydantic.alias_generators import to_camel

from shaftnet.adapters._actuators.model.command_state import SETTINGS
from shaftnet.adapters._actuators.model.fields import Arc, Direction, Shift
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.units import is_expression
from shaftnet.core._base.variable import NamePath
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.document import Kinds, Nested, Table
from shaftnet.core._declaration.expression import constant, names_anything, parse
from shaftnet.core._declaration.fields import Field, Number, Switch, Vector
from shaftnet.core._language.mixed_units import check_field
from shaftnet.core._language.scope import PARAMETERS, Constants, read_scope

from ..keys import INLINE_NETWORK_KEYS, SCENE, entries_under

_NUMERIC = Number | Switch | Vector | Shift | Arc | Direction
_LEFT_ALONE = (*INLINE_NETWORK_KEYS, "networks", "components")


class Driven(NamedTuple):
    text: str
    # What to say if its field turns out to be no input.
    refusal: str


class SceneParameters:
    """The `parameters` at a scene's top."""

    def __init__(
        self, data: Mapping[str, Any], checker: Checker, own_fields: Collection[str] = ()
    ) -> None:
        """The top-level network drives the inputs `own_fields` itself, so they keep their text."""
        self._own_fields = own_fields
        # A joint that is named after its body has the plain name for its `active`.
        self._joint_stems = {f"{joint.get('name')}." for joint in entries_under(data, "joints")}
        # By the name that each one's input would have.
        self.driven: dict[str, Driven] = {}
        scope = read_scope(checker, {PARAMETERS: data.get(PARAMETERS)})
        self._entries = scope.definitions.get(PARAMETERS, {})
        self._constants, self._problems = Constants([scope]), checker.problems
        # Those that are built into an FMU other than the network's, so that no run can change them.
        self.built_in: set[str] = set()

    def applied(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """The scene's keys, with a number in place of each expression that is not a network's."""
        own = {key: value for key, value in data.items() if key not in _LEFT_ALONE}
        return {**data, **self._table(SCENE, own, "", "")}

    def _table(
        self, table: Table | Kinds, entry: Mapping[str, Any], place: str, stem: str
    ) -> dict[str, Any]:
        """`stem` starts the names of its inputs, as "fl." or "hinge.motor" does."""
        keys = (table.choose(entry) or table).keys if isinstance(table, Kinds) else table.keys
        result, stem = dict(entry), f"{entry['name']}." if "name" in entry else stem
        for name, value in entry.items():
            word = name if name in keys else to_camel(str(name))
            if isinstance(value, str | list | tuple | Mapping) and (key := keys.get(word)):
                target = stem and stem + (word if stem[-1] == "." else word[0].upper() + word[1:])
                if word == "active" and place.startswith("bodies") and stem in self._joint_stems:
                    target = "bodies." + target
                # A field that must be given has no value to start from, but a setting may be 0.
                is_setting = key.required and word in SETTINGS
                is_open = not key.required or isinstance(value, Mapping) or is_setting
                result[name] = self._value(key.field, value, place + name, target * is_open)
                if result[name] is None and is_setting:
                    result[name] = 0.0
                elif result[name] is None:
                    del result[name]
        return result

    def _value(self, field: Field, value: Any, place: str, target: str, depth: int = 2) -> Any:
        if isinstance(value, list | tuple) and depth and isinstance(field, Nested | _NUMERIC):
            # In place of a table, a list may hold numbers, as a limit's [min, max] does.
            return [self._value(field, item, place, "", depth - 1) for item in value]
        if isinstance(value, Mapping) and isinstance(field, Nested):
            if place == "wheels" and "body" not in value:
                # It stands under the network's own chassis.
                return value
            name = f" {value['name']!r}" if "name" in value else ""
            return self._table(field.table, value, f"{place}{name}: ", target)
        is_an_item = (
            isinstance(field, Nested)
            and field.otherwise
            and (depth < 2 or isinstance(field.otherwise, Number))
        )
        if isinstance(value, str) and (isinstance(field, _NUMERIC) or is_an_item):
            return (
                value if target in self._own_fields else self._number(field, value, place, target)
            )
        return value

    def _number(self, field: Field, text: str, place: str, target: str) -> float | str | None:
        """None for an expression that is set aside."""
        try:
            if not (is_expression(text) and names_anything(text)):
                return text
        except ValueError:
            # The field's own check says what is wrong.
            return text
        built_in = set(self.built_in)
        try:
            value = constant(text, self._parameter)
        except LookupError:
            hint = "tables and functions with a state are not read here"
        except ValueError as error:
            hint = str(error)
        else:
            self._check_units(field, text, place)
            if isinstance(field, Switch):
                return bool(value)
            return round(value) if getattr(field, "integer", False) else value
        refusal = f"{place} = {short_repr(text)}: {hint}"
        if not target:
            self._problems.append(refusal)
            return text
        self.built_in, self.driven[target] = built_in, Driven(text, refusal)
        return None

    def _check_units(self, field: Field, text: str, place: str) -> None:
        tree = parse(text)
        nodes = [node for node in ast.walk(tree) if isinstance(node, ast.expr)]
        entries = (self._entries.get(ast.unparse(n).removeprefix(f"{PARAMETERS}.")) for n in nodes)
        units = {node: entry.unit for node, entry in zip(nodes, entries, strict=True) if entry}
        taken = getattr(field, "text_units", ()) or [getattr(field, "unit", None)]
        try:
            for unit in filter(None, taken):
                check_field(text, tree, units, unit)
        except ValueError as hint:
            self._problems.append(f"{place} = {short_repr(text)}: {hint}")

    def _parameter(self, path: NamePath) -> float:
        name = ".".join(path).removeprefix(PARAMETERS + ".")
        if name not in self._entries:
            hint = suggest(name, self._entries) if self._entries else "give a number, or declare it"
            raise ValueError(
                f"`{name}` is not one of the scene's `parameters`, and only those may be named "
                f"here (only a field that is an input can follow the run); {hint}"
            )
        if not isinstance(value := self._entries[name].value, str):
            self.built_in.add(name)
            return value
        if (found := self._constants.value((), value)) is None:
            raise ValueError(f"`{name}` must name only other parameters, in no loop; correct it")
        if name not in self.built_in:
            self.built_in.add(name)
            constant(value, self._parameter)
        return found
