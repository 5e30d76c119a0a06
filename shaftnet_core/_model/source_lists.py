"""A model's sources and excitations: their keys, and the checks of what they name."""

from collections.abc import Iterable

from .._base.errors import suggest
from .._declaration.checker import Checker, names_in
from .._declaration.document import Key, Kinds, ListOf
from .._elements.excitations.base import Excitation, excited_parts
from .._elements.excitations.cylinders import Cylinders
from .._elements.excitations.harmonic import Harmonic
from .._elements.parts import Part
from .._elements.sources.battery import Battery
from .._elements.sources.engine import Engine
from .._elements.sources.motor import Motor

_EXCITATION = Kinds.of(
    "excitation", {"harmonic": Harmonic, "cylinders": Cylinders}, default="harmonic"
)
SOURCE_KEYS = {
    "batteries": Key(ListOf("What supplies the motors", Battery)),
    "motors": Key(ListOf("Electric machines, each on a part", Motor)),
    "engines": Key(ListOf("Combustion engines, each on a part", Engine)),
    "excitations": Key(ListOf("Torques that vary with a part's angle", _EXCITATION)),
}


def check_sources(
    checker: Checker, parts: Iterable[Part], excitations: Iterable[Excitation]
) -> None:
    entries = checker.entries
    checker.require_known(Motor, entries["motors"], "battery", entries["batteries"])
    placed = [(each.label(each.name), part) for each in excitations for part in excited_parts(each)]
    known = dict.fromkeys(names_in(entries["parts"])) if placed else {}
    checker.problems += (
        f"{label}: part = {part!r}: no such part; {suggest(part, known)}"
        for label, part in placed
        if part not in known
    )
    for kind, machines in ((Motor, entries["motors"]), (Engine, entries["engines"])):
        if machines:
            checker.require_known(kind, machines, "part", entries["parts"])
        placed += (
            (kind.label(entry.get("name")), part)
            for entry in machines
            if isinstance(part := entry.get("part"), str)
        )
    travelling = {part.name for part in parts if part.mass} if placed else set()
    checker.problems += (
        f"{label}: part = {part!r}: has a `mass`; name a part that turns, and join the two by a "
        "`rack`"
        for label, part in placed
        if part in travelling
    )
