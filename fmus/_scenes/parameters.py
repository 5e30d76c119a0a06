"""Works out the expressions in a scene's bodies, joints, tyres and the like, when it is read."""

from collections.abc import Mapping
from typing import Any

from pydantic.alias_generators import to_camel

from shaftnet.adapters._actuators.model.fields import Arc, Direction, Shift
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.units import is_expression
from shaftnet.core._base.variable import NamePath
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.document import Kinds, Nested, Table
from shaftnet.core._declaration.expression import constant, names_anything
from shaftnet.core._declaration.fields import Field, Number, Switch, Vector
from shaftnet.core._language.scope import PARAMETERS, Constants, read_scope

from .tables import INLINE_NETWORK_KEYS, SCENE

_NUMERIC = Number | Switch | Vector | Shift | Arc | Direction
_LEFT_ALONE = (*INLINE_NETWORK_KEYS, "networks", "components")


class SceneParameters:
    """The `parameters` at a scene's top."""

    def __init__(self, data: Mapping[str, Any], checker: Checker) -> None:
        scope = read_scope(checker, {PARAMETERS: data.get(PARAMETERS)})
        self._entries = scope.definitions.get(PARAMETERS, {})
        self._constants, self._problems = Constants([scope]), checker.problems
        # Those that are built into an FMU other than the network's, so that no run can change them.
        self.built_in: set[str] = set()

    def applied(self, data: Mapping[str, Any]) -> dict[str, Any]:
        """The scene's keys, with a number in place of each expression that is not a network's."""
        own = {key: value for key, value in data.items() if key not in _LEFT_ALONE}
        return {**data, **self._table(SCENE, own, "")}

    def _table(self, table: Table | Kinds, entry: Mapping[str, Any], place: str) -> dict[str, Any]:
        keys = (table.choose(entry) or table).keys if isinstance(table, Kinds) else table.keys
        result = dict(entry)
        for name, value in entry.items():
            if isinstance(value, str | list | tuple | Mapping) and (
                key := keys.get(name) or keys.get(to_camel(str(name)))
            ):
                result[name] = self._value(key.field, value, place + name)
        return result

    def _value(self, field: Field, value: Any, place: str, depth: int = 2) -> Any:
        if isinstance(value, list | tuple) and depth and isinstance(field, Nested | _NUMERIC):
            # In place of a table, a list may hold numbers, as a limit's [min, max] does.
            return [self._value(field, item, place, depth - 1) for item in value]
        if isinstance(value, Mapping) and isinstance(field, Nested):
            if place == "wheels" and "body" not in value:
                # It stands under the network's own chassis.
                return value
            name = f" {value['name']!r}" if "name" in value else ""
            return self._table(field.table, value, f"{place}{name}: ")
        is_an_item = (
            isinstance(field, Nested)
            and field.otherwise
            and (depth < 2 or isinstance(field.otherwise, Number))
        )
        if isinstance(value, str) and (isinstance(field, _NUMERIC) or is_an_item):
            return self._number(field, value, place)
        return value

    def _number(self, field: Field, text: str, place: str) -> float | str:
        try:
            if not (is_expression(text) and names_anything(text)):
                return text
        except ValueError:
            # The field's own check says what is wrong.
            return text
        try:
            value = constant(text, self._parameter)
        except LookupError:
            self._refuse(place, text, "tables and functions with a state are not read here")
        except ValueError as hint:
            self._refuse(place, text, str(hint))
        else:
            if isinstance(field, Switch):
                return bool(value)
            return round(value) if getattr(field, "integer", False) else value
        return text

    def _refuse(self, place: str, text: str, hint: str) -> None:
        self._problems.append(f"{place} = {short_repr(text)}: {hint}")

    def _parameter(self, path: NamePath) -> float:
        name = ".".join(path).removeprefix(PARAMETERS + ".")
        if name not in self._entries:
            hint = suggest(name, self._entries) if self._entries else "give a number, or declare it"
            raise ValueError(
                f"`{name}` is not one of the scene's `parameters`, and only those may be named "
                f"here (to vary a field in a run, feed its input under `connections`); {hint}"
            )
        if not isinstance(value := self._entries[name].value, str):
            self.built_in.add(name)
            return value
        if (found := self._constants.value((), value)) is None:
            raise ValueError(f"`{name}` must name only other parameters, in no loop; mend it")
        if name not in self.built_in:
            self.built_in.add(name)
            constant(value, self._parameter)
        return found
