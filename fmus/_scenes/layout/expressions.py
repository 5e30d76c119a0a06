"""Wires a scene's expressions to its members.

The top-level network holds every expression. It gains an input for each output of another member
that an expression reads, and a signal for each input that one drives. Connections do the rest.
"""

import ast
import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from shaftnet.core._base.errors import suggest
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.element import Element, written_fields
from shaftnet.core._declaration.expression import parse, path_of
from shaftnet.core._language.scope import GREATEST, INPUTS, LEAST, SIGNALS, TABLES, WIRED

from ..._format.model_description import fmi_type
from ..keys import INLINE_NETWORK, INLINE_NETWORK_KEYS, entries_under
from ..subsystems import Data, PublicVariable
from .parameters import Driven

# What the outputs of the bodies, the tyres and the actuators start with.
_GROUPS = {"bodies", "wheels", "tyres", "ports", "joints", "winches", "meshes", "events"}
_GROUPS |= {"actuators", "animate", "bindings", "particles"}
_NAME = ast.Name | ast.Attribute | ast.Subscript


def _tree(text: object) -> ast.expr | None:
    with contextlib.suppress(ValueError):
        return parse(text) if isinstance(text, str) else None
    return None


def _names_in(value: object) -> Iterator[str]:
    """The dotted names in any text within `value` that can be read as an expression."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _names_in(item)
    elif isinstance(value, str):
        nodes = [tree] if ("." in value or "[" in value) and (tree := _tree(value)) else []
        for node in nodes:
            if isinstance(node, ast.Attribute | ast.Subscript):
                with contextlib.suppress(ValueError):
                    yield ".".join(path_of(value, node))
            else:
                nodes += (n for n in ast.iter_child_nodes(node) if isinstance(n, ast.expr))
    elif isinstance(value, Element):
        yield from _names_in(written_fields(value))


def _entry(value: object, variable: Variable | None) -> dict[str, Any]:
    entry = {"value": value, WIRED: fmi_type(variable) if variable else "Real"}
    return entry | ({"unit": variable.unit} if variable and variable.unit else {})


def _whole(text: str, target: Variable) -> str:
    """As a network takes an expression for a switch or an integer."""
    if target.is_boolean:
        return f"({text}) != 0"
    return f"floor(({text}) + 0.5)" if target.is_integer else text


@dataclass
class Wiring:
    """What the top-level network gains, and the scene's connections with it."""

    inputs: dict[str, Any] = field(default_factory=dict)
    signals: dict[str, Any] = field(default_factory=dict)
    # None stands for a connection that is not checked yet.
    connections: list[Any] = field(default_factory=list)
    # The driven fields that belong to the top-level network, which takes their text as it is.
    own_fields: set[str] = field(default_factory=set)
    is_trial: bool = False

    def added_to(self, network: Data) -> dict[str, Any]:
        """The top-level network's keys with its new inputs and signals."""
        grown = dict(network)
        for key, added in ((INPUTS, self.inputs), (SIGNALS, self.signals)):
            if added and isinstance(stated := network.get(key) or {}, Mapping):
                grown[key] = {**stated, **added}
        return grown


class Expressions:
    """What a scene's expressions may read from, and drive in, its other members.

    What those members have is known only once they are built. So a scene that has such expressions
    is laid out twice: first with the `trial` wiring, and then with the `final` one.
    """

    def __init__(self, data: Data, driven: Mapping[str, Driven]) -> None:
        given = data.get("connections")
        self._driven, self._connections = driven, given if isinstance(given, list | tuple) else ()
        self._computed = {
            number: entry["from"]
            for number, entry in enumerate(self._connections)
            if isinstance(entry, Mapping) and not isinstance(_tree(entry.get("from")), _NAME | None)
        }
        members = (
            e for key in ("components", "networks", "bodies") for e in entries_under(data, key)
        )
        heads = _GROUPS | {str(e.get("name")) for e in members}
        texts = [data.get(key) for key in INLINE_NETWORK_KEYS if key != TABLES]
        texts += [
            data.get("wheels") if "chassis" in data else None,
            *self._computed.values(),
            *(each.text for each in driven.values()),
        ]
        self._read = [n for n in dict.fromkeys(_names_in(texts)) if n.split(".")[0] in heads]
        self._unknown: dict[str, str] = {}

    def __bool__(self) -> bool:
        return bool(self._read or self._driven or self._computed)

    def trial(self) -> Wiring:
        connections = [None if n in self._computed else c for n, c in enumerate(self._connections)]
        targets = [*self._driven, *(str(self._connections[n].get("to")) for n in self._computed)]
        # Not 0, which an expression may divide by.
        inputs = {name: _entry(1.0, None) for name in self._read if name not in targets}
        signals = {name: _entry(1.0, None) for name in targets}
        return Wiring(inputs, signals, connections, is_trial=bool(self))

    def final(
        self, public: Mapping[str, PublicVariable], starts: Mapping[str, float], problems: list[str]
    ) -> Wiring:
        """`public` is what the trial showed, and `starts` the outputs that are known at t = 0."""
        wiring = Wiring(connections=list(self._connections))
        outputs = [name for name, each in public.items() if each.variable.role == "output"]

        def input_named(name: object) -> Variable | None:
            found = public.get(name) if isinstance(name, str) else None
            return found.variable if found and found.variable.role == "input" else None

        def drive(text: str, target: Variable) -> dict[str, str]:
            ends = (LEAST, target.minimum), (GREATEST, target.maximum)
            limits = {key: end for key, end in ends if math.isfinite(end)}
            wiring.signals[target.name] = _entry(_whole(text, target), target) | limits
            return {"from": f"{SIGNALS}.{target.name}", "to": target.name}

        for number, text in self._computed.items():
            entry = self._connections[number]
            if text in public:
                continue
            if target := input_named(entry.get("to")):
                wiring.connections[number] = {**entry, **drive(text, target)}
            else:
                inputs = filter(input_named, public)
                problems.append(
                    f"connection {number + 1}: to = {entry.get('to')!r}: no such input; "
                    + suggest(entry.get("to"), inputs)
                )
        for name, driven in self._driven.items():
            if (target := input_named(name)) is None:
                problems.append(driven.refusal)
            elif name in wiring.signals or any(_feeds(c, name) for c in self._connections):
                problems.append(f"{name}: has an expression, and a connection too; keep one")
            elif public[name].endpoint[0] == INLINE_NETWORK:
                wiring.own_fields.add(name)
            else:
                wiring.connections.append(drive(driven.text, target))
        for name in self._read:
            variable, (fmu, _) = public.get(name) or (None, ("", ""))
            if variable and variable.role == "output" and fmu != INLINE_NETWORK:
                wiring.inputs[name] = _entry(starts.get(name, 0.0), variable)
                wiring.connections.append({"from": name, "to": f"{INPUTS}.{name}"})
            elif not variable:
                self._unknown[name] = suggest(name, outputs)
        return wiring

    def with_hints(self, problem: str) -> str:
        """A field that was set aside may be missed, and a network suggests only its own names."""
        for name, driven in self._driven.items():
            owner, _, key = name.rpartition(".")
            if f"{owner!r}: `{key}` is missing" in problem:
                return driven.refusal
        start, found, _ = problem.partition("no such name; ")
        hints = (hint for name, hint in self._unknown.items() if name in start)
        return start + found + hint if found and (hint := next(hints, None)) else problem


def _feeds(connection: object, name: str) -> bool:
    return isinstance(connection, Mapping) and connection.get("to") == name
