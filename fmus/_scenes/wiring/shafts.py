"""A scene's shafts, which join its networks and modules into chains and trees."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any, ClassVar

from shaftnet.adapters._blocks.module_component import ENDS
from shaftnet.core._base.errors import suggest
from shaftnet.core._coupling.shaft_ports import SHAFT_MODEL
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._model.port_lists import SHAFT_PORTS
from shaftnet.core._network import model_of
from shaftnet.core._runtime.variables import camel

from ..._master.task import Address
from ..fmus import Member, network_member
from ..tables import SHAFT

Table = Mapping[str, Any]

MODEL_FIELDS = tuple(map(camel, SHAFT_MODEL))
_SOURCE, _APPLICATION = ENDS


@dataclass(frozen=True)
class End:
    """One end of a shaft: a port of an FMU."""

    fmu: str
    port: str
    # The part that the port is on; None for a module or the bodies.
    part: str | None

    def output(self, field: str) -> str:
        return f"shafts.{self.port}.{field}"


@dataclass(frozen=True)
class Shaft:
    """A shaft between two FMUs, over which each sends the other a model of itself."""

    name: str
    # Towards the source, then towards the application.
    ends: tuple[End, End]

    # The likely cause and the hint, if its sides disagree on the work passed, and if it chatters.
    mismatch_hint: ClassVar[str] = (
        "one did not behave as its model foretold; shorten the step, and check that a module "
        "tells both its sides the same"
    )
    chatter_hint: ClassVar[str] = (
        "FMUs that are two shafts apart hear of each other too late; use the ordered master, "
        "shorten the step, or keep stiff springs in one network with the frictions beside them"
    )

    @property
    def label(self) -> str:
        return f"shaft {self.name}"

    def wires(self) -> Iterator[tuple[Address, Address]]:
        """Each input with the output that feeds it."""
        for receiver, sender in (self.ends, self.ends[::-1]):
            for field in MODEL_FIELDS:
                yield (receiver.fmu, f"{receiver.port}.{field}"), (sender.fmu, sender.output(field))


def is_module(member: Member) -> bool:
    """Also true of anyone's FMU that has a module's two ports."""
    return not member.network and all(f"{end}.receivedTime" in member.variables for end in ENDS)


def returning_inputs(member: Member) -> list[str]:
    """What a module hears again on the way back from the application."""
    return [f"{_APPLICATION}.{field}" for field in MODEL_FIELDS] if is_module(member) else []


def _end(name: str, key: str, given: object, members: Mapping[str, Member], inline: str) -> End:
    parts = {
        part.name if fmu == inline else f"{fmu}.{part.name}": End(fmu, name, part.name)
        for fmu, member in members.items()
        for part in (member.network.parts if member.network else ())
    }
    port = _APPLICATION if key == "from" else _SOURCE
    known = parts | {fmu: End(fmu, port, None) for fmu, m in members.items() if is_module(m)}
    if not isinstance(given, str):
        raise ValueError(f'give `{key}` a part, as "network.part", or the name of a module')
    if given not in known:
        raise ValueError(f"{key} = {given!r}: no such part or module; {suggest(given, known)}")
    return known[given]


def check_shafts(
    entries: Sequence[Table], members: Mapping[str, Member], inline: str, problems: list[str]
) -> list[Shaft]:
    # A faulty FMU has no parts, and its shafts would only repeat the complaint.
    if problems:
        return []
    shafts = []
    for number, entry in enumerate(entries, start=1):
        checker, name, ends = Checker(), entry.get("name"), []
        checker.read(SHAFT, entry, skip=["from", "to"])
        for key in ("from", "to"):
            try:
                ends.append(_end(str(name), key, entry.get(key), members, inline))
            except ValueError as error:
                checker.problems.append(str(error))
        label = f"shaft {name!r}" if isinstance(name, str) else f"shaft {number}"
        problems += [f"{label}: {problem}" for problem in checker.problems]
        if not checker.problems:
            shafts.append(Shaft(str(name), (ends[0], ends[1])))
    problems += _layout_problems(shafts)
    return [] if problems else shafts


def _layout_problems(shafts: Sequence[Shaft]) -> Iterator[str]:
    for name, count in Counter(shaft.name for shaft in shafts).items():
        if count > 1:
            yield f"name = {name!r}: used {count} times; give each shaft its own name"
    module_ends = Counter(end for shaft in shafts for end in shaft.ends if end.part is None)
    for end, count in module_ends.items():
        if count > 1:
            yield f"module {end.fmu!r}: has {count} shafts to its {end.port}; branch in a network"
    # Round a loop, each side's model would come to include itself.
    trees: dict[str, set[str]] = {}
    for shaft in shafts:
        first, second = (trees.setdefault(end.fmu, {end.fmu}) for end in shaft.ends)
        if first is second:
            yield f"shaft {shaft.name!r}: closes a loop of FMUs; put the loop within one network"
        trees |= dict.fromkeys(joined := first | second, joined)


def in_order(members: Mapping[str, Member], shafts: Sequence[Shaft]) -> dict[str, Member]:
    """What shafts join goes from source to application, just before the bodies."""
    sorter = TopologicalSorter[str]()
    for shaft in shafts:
        sorter.add(shaft.ends[1].fmu, shaft.ends[0].fmu)
    place = {fmu: n for n, fmu in enumerate(sorter.static_order())}
    order = sorted(members, key=lambda fmu: (members[fmu].kind == "bodies", place.get(fmu, -1)))
    return {fmu: members[fmu] for fmu in order}


class _InitialModels:
    """The joined networks' models, while their starts are brought into agreement."""

    def __init__(self, members: Mapping[str, Member], shafts: Sequence[Shaft]) -> None:
        self.members = dict(members)
        self._data: dict[str, dict[str, Any]] = {}
        for end in (end for shaft in shafts for end in shaft.ends):
            if network := members[end.fmu].network:
                data = self._data.setdefault(end.fmu, model_of(network).as_data())
                ports = data.setdefault(SHAFT_PORTS, [])
                # A network's file may have the port already, for exporting it on its own.
                if (port := {"name": end.port, "part": end.part}) not in ports:
                    ports.append(port)
        for fmu in self._data:
            self._rebuild(fmu)

    def _rebuild(self, fmu: str) -> None:
        self.members[fmu] = network_member(fmu, self._data[fmu])

    def _model(self, end: End) -> dict[str, float]:
        network = self.members[end.fmu].network
        assert network
        state = network.state().shafts[end.port]
        return {camel(field): getattr(state, field) for field in SHAFT_MODEL}

    def pass_speed(self, sender: End, receiver: End) -> None:
        """A part at rest with no stated speed follows the shaft, as it would follow a link."""
        speed = self._model(sender)["speed"]
        part = next(p for p in self._data[receiver.fmu]["parts"] if p["name"] == receiver.part)
        if speed and not self._model(receiver)["speed"] and "initialSpeed" not in part:
            part["initialSpeed"] = speed
            self._rebuild(receiver.fmu)

    def pass_model(self, sender: End, receiver: End) -> None:
        ports = self._data[receiver.fmu][SHAFT_PORTS]
        next(port for port in ports if port["name"] == receiver.port).update(self._model(sender))
        self._rebuild(receiver.fmu)


def _passing_order(shafts: Sequence[Shaft]) -> list[tuple[End, End]]:
    """Each shaft in both directions, after all the others that lead to its sender."""
    ways = [way for s in shafts for way in (s.ends, s.ends[::-1]) if way[0].part and way[1].part]
    earlier = {
        (sender, receiver): [way for way in ways if way[1].fmu == sender.fmu and way[0] != receiver]
        for sender, receiver in ways
    }
    return list(TopologicalSorter(earlier).static_order())


def with_ports(members: Mapping[str, Member], shafts: Sequence[Shaft]) -> dict[str, Member]:
    """Gives networks their shaft ports, with the neighbours' first models as start values.

    An FMU's first outputs cannot depend on its inputs, so without these an engine would hear of
    the axle only after its first step.
    """
    start, order = _InitialModels(members, shafts), _passing_order(shafts)
    for sender, receiver in order:
        start.pass_speed(sender, receiver)
    for sender, receiver in order:
        start.pass_model(sender, receiver)
    return start.members
