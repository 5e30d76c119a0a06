"""Everything in a model that the kernel solves, with what each acts on and reads."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .._base.errors import ModelError
from .._base.variable import NamePath, name_path
from .._coupling.flanges import FLANGE, Host
from .._coupling.joint_ports import PORT, BodyPort
from .._coupling.shaft_ports import ShaftPort
from .._declaration.element import Element
from .._declaration.fields import FullName
from .._elements.excitations.base import excited_parts
from .._elements.excitations.spectrum import rippled_parts
from .._elements.links.bar import Bar, Disc, disc_count
from .._elements.outputs import PROBLEMS
from .._elements.parts import LIGHT_SHAFT, LINEAR_UNITS, Part
from .._elements.periodic import RIPPLED
from .._elements.port_chassis import PortChassis
from .._elements.sources.battery import Bus
from .._elements.vehicle import Wheel
from .._model.model import Model


@dataclass(slots=True)
class FlatElement:
    path: NamePath  # ("engine",), or ("engine", "flange") for an element that belongs to another
    group: str | None  # of State; None for one that users do not see
    element: Element
    # The names of the elements whose dofs it acts on. None if it has a dof of its own.
    ends: tuple[str, ...] | None = None
    relatives: tuple[str, ...] = ()  # earlier elements whose fields it reads
    derived: Mapping[str, float] = field(default_factory=dict)
    unit_swaps: Mapping[str, str] | None = None  # overrides its element's
    shares: str | None = None  # the earlier element that holds its shared memories
    scope: NamePath = ()  # its assemblies, which `path` starts with
    name: str = field(init=False)

    def __post_init__(self) -> None:
        if self.path and isinstance(self.path[0], FullName):
            pieces = name_path(self.path[0])
            self.scope, self.path = pieces[:-1], (*pieces, *self.path[1:])
        self.name = ".".join(self.path)


def port_labels(model: Model) -> list[str]:
    """Each way in which the model couples to another FMU, flanges apart, as a message names it."""
    ports: list[ShaftPort | BodyPort] = [*model.shaft_ports, *model.body_ports]
    chassis = ["the port chassis"] * isinstance(model.chassis, PortChassis)
    motors = (drive.label(drive.name) for drive in model.drives if drive.needs_ticks)
    return [*chassis, *(port.label(port.name) for port in ports), *motors]


def _hidden_dof(*path: str) -> FlatElement:
    return FlatElement(path, None, Host())


def _ports(model: Model) -> Iterator[FlatElement]:
    for shaft in model.shaft_ports:
        yield (other := _hidden_dof(shaft.name, "other"))
        yield (anchor := _hidden_dof(shaft.name, "anchor"))
        yield FlatElement((shaft.name,), "shafts", shaft, (shaft.part, other.name, anchor.name))
    modes: list[str] = []
    part_of = model.joint_parts()
    inertias = {part.name: part.mass or part.inertia or LIGHT_SHAFT for part in model.parts}
    for earlier, port in enumerate(model.body_ports):
        path, solved = (port.name, PORT), port.solved(earlier)
        yield (mode := _hidden_dof(*path, "mode"))
        modes.append(mode.name)
        if part := part_of.get(port.name):
            yield (other := _hidden_dof(*path, "other"))
            own = {"own_inertia": inertias[part]}
            yield FlatElement(path, "shafts", solved, (part, other.name, *modes), derived=own)
        else:
            yield FlatElement(path, "ports", solved, (*modes,))


def _sources(model: Model) -> Iterator[FlatElement]:
    """A battery comes after its motors, since it sums what they ask for and what they take."""
    buses = {
        each.name: FlatElement((each.name, "bus"), None, Bus(), ()) for each in model.batteries
    }
    yield from buses.values()
    for motor in model.motors:
        bus = buses[motor.battery].name if motor.battery else None
        yield FlatElement((motor.name,), "motors", motor, (motor.part,), shares=bus)
    for battery in model.batteries:
        yield FlatElement(
            (battery.name,), "batteries", battery, (), shares=buses[battery.name].name
        )
    for engine in model.engines:
        yield FlatElement((engine.name,), "engines", engine, (engine.part,))
    for each in model.excitations:
        yield FlatElement((each.name,), "excitations", each, excited_parts(each))


def flatten(model: Model) -> Iterator[FlatElement]:
    if model.settings.method == "precise" and (ports := port_labels(model)):
        raise ModelError(
            f'method = "precise": cannot work with {", ".join(ports)}, since a port\'s other side '
            'is known only once a step; use "tick" with a short `maxStep`'
        )
    problems = model.part_problems()
    codes = {key: code for code, key in enumerate(PROBLEMS, start=1)}
    units = {part.name: LINEAR_UNITS for part in model.parts if part.mass}
    rippled = {part for link in model.links for part in rippled_parts(link)}
    for part in model.parts:
        derived: dict[str, float] = {}
        derived |= {"problem": codes[problems[part.name]]} if part.name in problems else {}
        derived |= {RIPPLED: 1} if part.name in rippled else {}
        yield FlatElement((part.name,), "parts", part, None, (), derived, units.get(part.name))
    for link in model.links:
        ends = tuple(link.ends.values())
        for number in range(disc_count(link)) if isinstance(link, Bar) else ():
            yield (disc := FlatElement((link.name, f"disc{number}"), None, Disc()))
            ends += (disc.name,)
        yield FlatElement((link.name,), "links", link, ends, unit_swaps=units.get(ends[0]))
    for part in model.parts:
        if part.flange:
            yield (host := _hidden_dof(part.name, "host"))
            yield FlatElement((part.name, FLANGE), "flanges", part.flange, (part.name, host.name))
    yield from _sources(model)
    yield from _ports(model)
    for drive in model.drives:
        path, swaps = name_path(drive.name), units.get(drive.part)
        yield (rotor := _hidden_dof(*path, "rotor"))
        yield FlatElement(path, "actuators", drive, (drive.part, rotor.name), unit_swaps=swaps)
    if (chassis := model.chassis) is None:
        return

    if isinstance(chassis, PortChassis):
        body = [FlatElement(name_path(port.name), "ports", port) for port in chassis.ports()]
    else:
        body = [FlatElement((chassis.name,), "bodies", chassis)]
    yield from body
    shares = [wheel.load_share for wheel in model.wheels if isinstance(wheel, Wheel)]
    even_share = max(0, 1 - sum(filter(None, shares))) / max(1, shares.count(None))
    part_of = {part.wheel: part.name for part in model.parts if part.name not in problems}
    axles = Counter(wheel.axle for wheel in model.wheels if isinstance(wheel, Wheel))
    for wheel in model.wheels:
        if wheel.name not in part_of:
            yield (spin := FlatElement((wheel.name, "spin"), None, Part(name=wheel.name)))
            part_of[wheel.name] = spin.name
        ends = (part_of[wheel.name], *(dof.name for dof in body))
        derived, shared = {"even_share": even_share}, None
        if isinstance(wheel, Wheel) and wheel.axle:
            derived["transfer_share"] = (1 if wheel.axle == "rear" else -1) / axles[wheel.axle]
            shared = body[0].name
        yield FlatElement((wheel.name,), "wheels", wheel, ends, ends, derived, shares=shared)
