"""Everything in a model that the kernel solves, with what each acts on and reads."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from .._base.errors import ModelError
from .._coupling.flanges import SUFFIX, Host
from .._coupling.joint_ports import PORT_SUFFIX, BodyPort
from .._coupling.shaft_ports import ShaftPort
from .._declaration.element import Element
from .._elements.outputs import PROBLEMS
from .._elements.parts import _LIGHT_SHAFT, LINEAR_UNITS, Part
from .._elements.port_chassis import PortChassis
from .._elements.vehicle import Wheel
from .._model.model import Model


@dataclass(frozen=True, slots=True)
class FlatElement:
    name: str
    group: str | None  # of State; None for one that users do not see
    element: Element
    ends: tuple[str, ...]  # members with a dof; one that has a dof names itself
    relatives: tuple[str, ...] = ()  # earlier members whose fields it reads
    derived: Mapping[str, float] = field(default_factory=dict)
    unit_swaps: Mapping[str, str] | None = None  # in place of its element's

    @property
    def has_dof(self) -> bool:
        return self.ends == (self.name,)


def part_problems(model: Model) -> dict[str, str]:
    """The key in PROBLEMS for each part that cannot turn with what it names."""
    free = {wheel.name for wheel in model.wheels}
    known = dict.fromkeys(free, "taken") | dict(model.unavailable_wheels)
    problems = model.ports.joint_problems(model.parts)
    for part in model.parts:
        if part.wheel in free:
            free.remove(part.wheel)
        elif part.wheel:
            problems[part.name] = known.get(part.wheel, "notAWheel")
    return problems


def port_labels(model: Model) -> list[str]:
    """Each way in which the model couples to another FMU, flanges apart, as a message names it."""
    ports: list[ShaftPort | BodyPort] = [*model.ports.shafts, *model.ports.bodies]
    chassis = ["the port chassis"] * isinstance(model.chassis, PortChassis)
    motors = (drive.label(drive.name) for drive in model.drives if drive.needs_ticks)
    return [*chassis, *(port.label(port.name) for port in ports), *motors]


def _port_members(model: Model) -> Iterator[FlatElement]:
    for shaft in model.ports.shafts:
        hidden = shaft.name + ".other", shaft.name + ".anchor"
        yield from (FlatElement(name, None, Host(), (name,)) for name in hidden)
        yield FlatElement(shaft.name, "shafts", shaft, (shaft.part, *hidden))
    modes: list[str] = []
    part_of = model.ports.joint_parts(model.parts)
    inertias = {part.name: part.mass or part.inertia or _LIGHT_SHAFT for part in model.parts}
    for earlier, port in enumerate(model.ports.bodies):
        name, solved = port.name + PORT_SUFFIX, port.solved(earlier)
        modes.append(mode := name + ".mode")
        yield FlatElement(mode, None, Host(), (mode,))
        if part := part_of.get(port.name):
            yield FlatElement(other := name + ".other", None, Host(), (other,))
            own = {"own_inertia": inertias[part]}
            yield FlatElement(name, "shafts", solved, (part, other, *modes), derived=own)
        else:
            yield FlatElement(name, "ports", solved, (*modes,))


def members(model: Model) -> Iterator[FlatElement]:
    if model.settings.method == "precise" and (ports := port_labels(model)):
        raise ModelError(
            f'method = "precise": cannot work with {", ".join(ports)}, since a port\'s other side '
            'is known only once a step; use "tick" with a short `maxStep`'
        )
    problems = part_problems(model)
    codes = {key: code for code, key in enumerate(PROBLEMS, start=1)}
    units = {part.name: LINEAR_UNITS for part in model.parts if part.mass}
    for part in model.parts:
        problem = {"problem": codes[problems[part.name]]} if part.name in problems else {}
        yield FlatElement(part.name, "parts", part, (part.name,), (), problem, units.get(part.name))
    for link in model.links:
        ends = tuple(link.ends.values())
        yield FlatElement(link.name, "links", link, ends, unit_swaps=units.get(ends[0]))
    for part in model.parts:
        if part.flange:
            host = part.name + ".host"
            yield FlatElement(host, None, Host(), (host,))
            yield FlatElement(part.name + SUFFIX, "flanges", part.flange, (part.name, host))
    yield from _port_members(model)
    for drive in model.drives:
        rotor, swaps = drive.name + ".rotor", units.get(drive.part)
        yield FlatElement(rotor, None, Host(), (rotor,))
        yield FlatElement(drive.name, "actuators", drive, (drive.part, rotor), unit_swaps=swaps)
    if model.chassis is None:
        return

    if isinstance(model.chassis, PortChassis):
        body = [
            FlatElement(port.name, "ports", port, (port.name,)) for port in model.chassis.ports()
        ]
    else:
        body = [FlatElement(model.chassis.name, "bodies", model.chassis, (model.chassis.name,))]
    yield from body
    shares = [wheel.load_share for wheel in model.wheels if isinstance(wheel, Wheel)]
    even_share = max(0, 1 - sum(filter(None, shares))) / max(1, shares.count(None))
    part_of = {part.wheel: part.name for part in model.parts if part.name not in problems}
    for wheel in model.wheels:
        # The dot keeps an undriven wheel's own part apart from every name of the user's.
        part_name = part_of.get(wheel.name, wheel.name + ".spin")
        if wheel.name not in part_of:
            yield FlatElement(part_name, None, Part(name=wheel.name), (part_name,))
        ends = (part_name, *(member.name for member in body))
        yield FlatElement(wheel.name, "wheels", wheel, ends, ends, {"even_share": even_share})
