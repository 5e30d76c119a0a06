"""A model's batteries, motors and engines: their keys, and the checks of what they name."""

from collections.abc import Iterable

from .._declaration.checker import Checker
from .._declaration.document import Key, ListOf
from .._elements.parts import Part
from .._elements.sources.battery import Battery
from .._elements.sources.engine import Engine
from .._elements.sources.motor import Motor

SOURCE_KEYS = {
    "batteries": Key(ListOf("What supplies the motors", Battery)),
    "motors": Key(ListOf("Electric machines, each on a part", Motor)),
    "engines": Key(ListOf("Combustion engines, each on a part", Engine)),
}


def check_sources(checker: Checker, parts: Iterable[Part]) -> None:
    entries = checker.entries
    checker.require_known(Motor, entries["motors"], "battery", entries["batteries"])
    for kind, machines in ((Motor, entries["motors"]), (Engine, entries["engines"])):
        if not machines:
            continue
        checker.require_known(kind, machines, "part", entries["parts"])
        travelling = {part.name for part in parts if part.mass}
        checker.problems += (
            f"{kind.label(entry.get('name'))}: part = {part!r}: has a `mass`; name a part that "
            "turns, and join the two by a `rack`"
            for entry in machines
            if isinstance(part := entry.get("part"), str) and part in travelling
        )
