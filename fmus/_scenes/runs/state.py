"""A scene's outputs at one time, to be read as a network's state is."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from pydantic.alias_generators import to_snake

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import suggest
from shaftnet.core._base.variable import Variable
from shaftnet.core._language.scope import SIGNALS

from .events import Event, is_event_output

_COMPONENTS = "components"


class StateNames:
    """Where each of these outputs is found in a state."""

    def __init__(self, variables: Sequence[Variable]) -> None:
        self.variables = variables
        self.by_name = {variable.name: n for n, variable in enumerate(variables)}
        # By group, by owner, and by field.
        groups: dict[str, dict[str, dict[str, int]]] = defaultdict(lambda: defaultdict(dict))
        for n, variable in enumerate(variables):
            owner = variable.owner_name
            if variable.group == SIGNALS:
                groups[SIGNALS][""][f"{owner}.{variable.field}".lstrip(".")] = n
            elif not is_event_output(variable):
                group = variable.group or (_COMPONENTS if owner else "")
                groups[group][owner][variable.field] = n
        self.groups = {group: dict(owners) for group, owners in groups.items()}

    def typed(self, position: int, values: Array) -> float:
        variable, value = self.variables[position], values.item(position)
        return bool(value) if variable.is_boolean else int(value) if variable.is_integer else value


def _missing(name: str, known: Any) -> str:
    return f"it has no {name!r}; {suggest(name, known)}"


class _Readings:
    """The outputs of one body, part or the like, as attributes."""

    __slots__ = ("_fields", "_names", "_values")

    def __init__(self, fields: Mapping[str, int], names: StateNames, values: Array) -> None:
        self._fields, self._names, self._values = fields, names, values

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        position = self._fields.get(name)
        if position is None:
            position = next((n for f, n in self._fields.items() if to_snake(f) == name), None)
        if position is None:
            raise AttributeError(_missing(name, dir(self)))
        return self._names.typed(position, self._values)

    def __dir__(self) -> list[str]:
        return list(map(to_snake, self._fields))

    def __repr__(self) -> str:
        return f"({', '.join(f'{name}={getattr(self, name)!r}' for name in dir(self))})"


class SceneState:
    """A scene's outputs at one time. It does not change as the run goes on.

    Each group of outputs is a mapping by name, as in `state.bodies["car"].speed`,
    `state.parts["front.engine"].rpm`, `state.signals["error"]` and
    `state.components["driver"].throttle`. `state["bodies.car.speed"]` takes a result's name.

    Attributes:
        time: The time of the state (s).
        events: Each `Event` up to that time.
    """

    __slots__ = ("_names", "_values", "events", "time")

    def __init__(self, names: StateNames, values: Array, time: float, events: tuple[Event, ...]):
        self._names, self._values, self.time, self.events = names, values, time, events

    def __getitem__(self, name: str) -> float:
        if name not in self._names.by_name:
            raise KeyError(_missing(name, self._names.by_name))
        return self._names.typed(self._names.by_name[name], self._values)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        names, values = self._names, self._values
        if (owners := names.groups.get(name)) is None:
            if name not in dir(self):
                raise AttributeError(_missing(name, dir(self)))
            return getattr(_Readings(names.groups[""][""], names, values), name)
        if name == SIGNALS:
            return MappingProxyType({s: names.typed(n, values) for s, n in owners[""].items()})
        if "" in owners:
            return _Readings(owners[""], names, values)
        return MappingProxyType({o: _Readings(own, names, values) for o, own in owners.items()})

    def __dir__(self) -> list[str]:
        groups = self._names.groups
        return [
            "time",
            "events",
            *filter(None, groups),
            *map(to_snake, groups.get("", {"": ()})[""]),
        ]

    def __repr__(self) -> str:
        return f"<SceneState at t = {self.time:g} s: {', '.join(dir(self))}>"
