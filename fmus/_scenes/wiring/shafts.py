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

from ..._master.task import Endpoint
from ..keys import INLINE_NETWORK, SHAFT
from ..subsystems import Data, Subsystem, network_subsystem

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

    # The ends of two warnings: that its sides disagree on the work passed, and that it chatters.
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

    def wires(self) -> Iterator[tuple[Endpoint, Endpoint]]:
        """Each input with the output that feeds it."""
        for receiver, sender in (self.ends, self.ends[::-1]):
            for field in MODEL_FIELDS:
                yield (receiver.fmu, f"{receiver.port}.{field}"), (sender.fmu, sender.output(field))


def is_shaft_input(name: str) -> bool:
    """Whether it is the input that every shaft port has, and nothing else."""
    return name.endswith(".receivedTime")


def is_module(subsystem: Subsystem) -> bool:
    """A module is any FMU but a network that has a source port and an application port."""
    return not subsystem.network and all(
        f"{end}.receivedTime" in subsystem.variables for end in ENDS
    )


def feedback_inputs(subsystem: Subsystem) -> list[str]:
    """A module's inputs from its application side, which the ordered master passes again.

    It then reads the module's outputs with no step between, which only shaftnet's own FMUs allow.
    """
    if not is_module(subsystem) or (subsystem.contents and not subsystem.contents.is_ours):
        return []
    return [f"{_APPLICATION}.{field}" for field in MODEL_FIELDS]


def _end(name: str, key: str, given: object, subsystems: Mapping[str, Subsystem]) -> End:
    parts = {
        part.name if fmu == INLINE_NETWORK else f"{fmu}.{part.name}": End(fmu, name, part.name)
        for fmu, subsystem in subsystems.items()
        for part in (subsystem.network.parts if subsystem.network else ())
    }
    port = _APPLICATION if key == "from" else _SOURCE
    known = parts | {fmu: End(fmu, port, None) for fmu, m in subsystems.items() if is_module(m)}
    if not isinstance(given, str):
        raise ValueError(f'give `{key}` a part, as "network.part", or the name of a module')
    if given not in known:
        raise ValueError(f"{key} = {given!r}: no such part or module; {suggest(given, known)}")
    return known[given]


def check_shafts(
    entries: Sequence[Data], subsystems: Mapping[str, Subsystem], problems: list[str]
) -> list[Shaft]:
    # An FMU with a problem has no parts, so each of its shafts would be reported too.
    if problems:
        return []
    shafts = []
    for number, entry in enumerate(entries, start=1):
        checker, name, ends = Checker(), entry.get("name"), []
        checker.read(SHAFT, entry, skip=["from", "to"])
        for key in ("from", "to"):
            try:
                ends.append(_end(str(name), key, entry.get(key), subsystems))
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
    # In a loop of shafts, the model that an FMU receives would include its own inertia.
    trees: dict[str, set[str]] = {}
    for shaft in shafts:
        first, second = (trees.setdefault(end.fmu, {end.fmu}) for end in shaft.ends)
        if first is second:
            yield f"shaft {shaft.name!r}: closes a loop of FMUs; put the loop within one network"
        trees |= dict.fromkeys(joined := first | second, joined)


def in_order(subsystems: Mapping[str, Subsystem], shafts: Sequence[Shaft]) -> dict[str, Subsystem]:
    """Puts the FMUs on shafts in order from source to application, and the bodies last."""
    sorter = TopologicalSorter[str]()
    for shaft in shafts:
        sorter.add(shaft.ends[1].fmu, shaft.ends[0].fmu)
    place = {fmu: n for n, fmu in enumerate(sorter.static_order())}
    order = sorted(
        subsystems, key=lambda fmu: (subsystems[fmu].kind == "bodies", place.get(fmu, -1))
    )
    return {fmu: subsystems[fmu] for fmu in order}


class _InitialModels:
    """Rebuilds the networks on shafts, as it passes initial values from one to the next."""

    def __init__(self, subsystems: Mapping[str, Subsystem], shafts: Sequence[Shaft]) -> None:
        self.subsystems = dict(subsystems)
        self._data: dict[str, dict[str, Any]] = {}
        for end in (end for shaft in shafts for end in shaft.ends):
            if network := subsystems[end.fmu].network:
                data = self._data.setdefault(end.fmu, model_of(network).as_data())
                ports = data.setdefault(SHAFT_PORTS, [])
                # A network's file may have the port already, for exporting it on its own.
                if (port := {"name": end.port, "part": end.part}) not in ports:
                    ports.append(port)
        for fmu in self._data:
            self._rebuild(fmu)

    def _rebuild(self, fmu: str) -> None:
        self.subsystems[fmu] = network_subsystem(fmu, self._data[fmu])

    def _model(self, end: End) -> dict[str, float]:
        network = self.subsystems[end.fmu].network
        assert network
        state = network.state().shafts[end.port]
        return {camel(field): getattr(state, field) for field in SHAFT_MODEL}

    def pass_speed(self, sender: End, receiver: End) -> None:
        """A part at rest with no stated speed follows the shaft, as it would follow a link."""
        speed = self._model(sender)["speed"]
        network = self.subsystems[receiver.fmu].network
        assert network
        part = next(p for p in network.parts if p.name == receiver.part)
        if speed and not self._model(receiver)["speed"] and part.initial_speed is None:
            started = model_of(network).overlaid({part.name: {"initial_speed": speed}})
            self._data[receiver.fmu] = started.as_data()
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


def with_ports(
    subsystems: Mapping[str, Subsystem], shafts: Sequence[Shaft]
) -> dict[str, Subsystem]:
    """Gives networks their shaft ports, with the neighbours' first models as start values.

    An FMU's first outputs cannot depend on its inputs, so without these an engine would feel
    the axle's load only after its first step.
    """
    start, order = _InitialModels(subsystems, shafts), _passing_order(shafts)
    for sender, receiver in order:
        start.pass_speed(sender, receiver)
    for sender, receiver in order:
        start.pass_model(sender, receiver)
    return start.subsystems
