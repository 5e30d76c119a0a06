"""A checked scene: its FMUs, their wiring, and the names that users know, with every problem
found at once."""

import contextlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.fields import Name, Text
from shaftnet.core._elements.outputs import GROUPS
from shaftnet.core._model.file import read_model_data
from shaftnet.core._model.model import SETTING_KEYS, check_format
from shaftnet.core._timeseries.time_grid import STEP, checked

from .._master.master import Address
from .connections import check_connections
from .fmus import Member, PublicVariable, block_member, foreign_member, network_member
from .wiring.actuators import ACTUATOR_KEYS, ActuatorWiring
from .wiring.joints import JointWiring
from .wiring.shafts import Shaft, check_shafts, in_order, with_ports
from .wiring.vehicles import (
    BODIES,
    TYRES,
    WORLD_KEYS,
    Table,
    Vehicle,
    VehicleWiring,
    bodies_member,
    find_vehicles,
    tyres_member,
    wheel_key_problems,
)

INLINE_NETWORK = "network"
_NETWORK_KEYS = ("parts", "links", "max_step", *SETTING_KEYS)
_LISTS = ("bodies", "wheels", "tyres", "networks", "components", "connections", "shafts")
_KEYS = ("format", "name", *WORLD_KEYS, "steps", *_LISTS, *_NETWORK_KEYS, *ACTUATOR_KEYS)
_COMPONENT_KEYS = ("name", "fmu", "python", "parameters")
_RESERVED = (INLINE_NETWORK, TYRES, "energy", *GROUPS)


def is_scene_data(data: Mapping[str, Any]) -> bool:
    """Tells a scene file's table from a network's, which may have `wheels` too."""
    return any(
        key in data for key in (*_LISTS, *WORLD_KEYS, *ACTUATOR_KEYS, "steps") if key != "wheels"
    )


@dataclass(frozen=True)
class Layout:
    name: str
    # In the ordered master's order.
    members: Mapping[str, Member]
    # Of the FMUs that do not take the run's step.
    steps: Mapping[str, float]
    vehicles: Sequence[Vehicle]
    # The output that feeds each connected input.
    sources: Mapping[Address, Address]
    # Each variable that users may see, by their name for it.
    public: Mapping[str, PublicVariable]
    shafts: Sequence[Shaft]
    # The keys that it was made from, and the folder that their paths start in.
    source: tuple[Mapping[str, Any], Path]

    @cached_property
    def names(self) -> dict[str, Address]:
        return {name: public.address for name, public in self.public.items()}

    def variable(self, name: str) -> Variable:
        return self.public[name].variable


@contextlib.contextmanager
def _collecting(problems: list[str], place: str = "") -> Iterator[None]:
    try:
        yield
    except ModelError as error:
        problems += (error.within(place) if place else error).problems


def _label(what: str, entry: Table) -> str:
    return f"{what} {entry['name']!r}" if "name" in entry else f"a {what}"


def _fmu_name(entry: Table) -> str:
    if "name" not in entry:
        raise ModelError("`name` is missing; add it, to be the first word of its variables")
    name: str = checked("name", entry["name"], Name(""))
    if name in _RESERVED:
        raise ModelError(f"name = {name!r}: the scene uses this word itself; choose another")
    return name


def _component(entry: Table, folder: Path) -> Member:
    checker = Checker()
    checker.refuse_other_keys(dict(entry), _COMPONENT_KEYS)
    problems = checker.problems
    if ("fmu" in entry) == ("python" in entry):
        problems.append('give one of fmu = "my.fmu" and python = "my.py:MyBlock"')
    parameters = checker.table("parameters", entry.get("parameters", {}))
    with _collecting(problems):
        name = _fmu_name(entry)
    checker.finish()
    if "fmu" in entry:
        return foreign_member(name, entry["fmu"], flattened(parameters), folder)
    return block_member(name, entry["python"], parameters, folder)


def flattened(table: Table, prefix: str = "") -> dict[str, Any]:
    """TOML reads `engine.inertia = 1` as a table within a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = f"{prefix}{key}"
        flat |= flattened(value, name + ".") if isinstance(value, Mapping) else {name: value}
    return flat


def _named_network(
    entry: Table, folder: Path, vehicle_wiring: VehicleWiring, joint_wiring: JointWiring
) -> Member:
    name, data, place = _fmu_name(entry), dict(entry), ""
    if "file" in entry:
        if not isinstance(file := data.pop("file"), str | Path):
            raise ModelError(f"file = {short_repr(file)}: give a path, in quotes")
        if clashing := [key for key in ("parts", "links") if key in data]:
            raise ModelError(f"`file` and `{clashing[0]}` are both given; keep one")
        data, place = read_model_data(folder / file) | data, str(file)
    # The scene decides what is connected and recorded, so it needs every variable.
    data.pop("fmu", None)
    try:
        return network_member(name, joint_wiring.attach(name, vehicle_wiring.attach(name, data)))
    except ModelError as error:
        raise (error.within(place) if place else error) from None


def _check_steps(table: object, fmus: Sequence[str], problems: list[str]) -> dict[str, float]:
    if not isinstance(table, Mapping):
        problems.append(
            f'steps = {short_repr(table)}: give a table, such as {{ bodies = "1/120" }}'
        )
        return {}
    steps = {}
    for name, step in table.items():
        if name not in fmus:
            problems.append(
                f"steps: {name} = {short_repr(step)}: no such FMU; {suggest(name, fmus)}"
            )
        if isinstance(step, str):
            with contextlib.suppress(ValueError, ArithmeticError):
                step = float(Fraction(step))
        with _collecting(problems, "steps"):
            steps[name] = checked(name, step, STEP)
    return steps


def _public_variables(
    members: Mapping[str, Member],
    vehicles: Sequence[Vehicle],
    wired: Mapping[Address, Address],
    problems: list[str],
) -> dict[str, PublicVariable]:
    """All but the inputs that the scene feeds, and the internal variables of what it couples."""
    wheels_of = {vehicle.network: {(n,) for n in vehicle.wheel_names} for vehicle in vehicles}
    public: dict[str, PublicVariable] = {}
    clashes, wire_ends = {}, {*wired, *wired.values()}
    for fmu, member in members.items():
        coupled = {v.owner for name, v in member.variables.items() if (fmu, name) in wire_ends}
        for name, variable in member.variables.items():
            if (fmu, name) in wired or (variable.is_internal and variable.owner in coupled):
                continue
            is_of_wheel = variable.owner in wheels_of.get(fmu, ())
            # The body's FMU has the radius too, and could not follow a change.
            if is_of_wheel and variable.field == "radius":
                continue
            # A wheel belongs to the scene, whichever network solves it.
            is_bare = is_of_wheel or fmu in (BODIES, TYRES, INLINE_NETWORK)
            shown = variable if is_bare else variable.within(fmu)
            other, _ = public.setdefault(shown.name, PublicVariable(shown, (fmu, name))).address
            if other != fmu:
                clashes[other, fmu] = shown.name
    problems += [
        f"{first!r} and {second!r} both have a variable named {name!r}; rename what it starts with"
        for (first, second), name in clashes.items()
    ]
    return public


def _plain_copy(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain_copy(item) for key, item in value.items()}
    return list(map(_plain_copy, value)) if isinstance(value, list | tuple) else value


def check_scene(data: Mapping[str, Any], folder: Path, default_name: str = "scene") -> Layout:
    """Paths in `data` are relative to `folder`."""
    check_format(data)
    source = _plain_copy(data), folder
    checker, data = Checker(), dict(data)
    checker.refuse_other_keys(data, _KEYS)
    problems = checker.problems
    name = default_name
    with _collecting(problems):
        name = checked("name", data.get("name", default_name), Text(""))
    lists = {key: checker.take_tables(data, key) for key in _LISTS}
    wheels = lists["wheels"]
    members: list[Member] = []
    fmu_names = [str(entry.get("name")) for entry in (*lists["components"], *lists["networks"])]

    actuator_wiring = ActuatorWiring(data, lists["bodies"], problems)
    fmu_names += actuator_wiring.fmu_names

    for entry in lists["components"]:
        with _collecting(problems, _label("component", entry)):
            members.append(_component(entry, folder))
    if wheels or lists["tyres"]:
        fmu_names.append(TYRES)
        problems += wheel_key_problems(wheels)
        with _collecting(problems):
            members.append(tyres_member(lists["tyres"], wheels, folder))
    last: list[Member] = []
    speeds: dict[str, float] = {}
    if wheels or lists["bodies"] or any(key in data for key in WORLD_KEYS):
        fmu_names.append(BODIES)
        with _collecting(problems):
            bodies, speeds = bodies_member({**data, **actuator_wiring.bodies_data()}, wheels)
            last.append(bodies)

    vehicles = find_vehicles(wheels)
    named = ("bodies", "tyres", "networks", "components")
    vehicle_wiring = VehicleWiring(
        vehicles, speeds, {str(e.get("name")) for key in named for e in lists[key]}
    )
    joint_wiring = JointWiring(data | lists)
    if inline := {key: data[key] for key in _NETWORK_KEYS if key in data}:
        fmu_names.append(INLINE_NETWORK)
        with _collecting(problems):
            model = vehicle_wiring.attach(INLINE_NETWORK, {"name": name, **inline})
            members.append(
                network_member(INLINE_NETWORK, joint_wiring.attach(INLINE_NETWORK, model))
            )
    for entry in lists["networks"]:
        with _collecting(problems, _label("network", entry)):
            members.append(_named_network(entry, folder, vehicle_wiring, joint_wiring))
    for body, vehicle in vehicles.items():
        # Tyres are solved in a network, so a body that nothing drives gets one of its own.
        if vehicle.network is None:
            fmu_names.append(body)
            with _collecting(problems):
                model = {
                    "name": _fmu_name({"name": body}),
                    **vehicle_wiring.hand_over(vehicle, body),
                }
                members.append(network_member(body, model))

    problems += [
        f"name = {repeated!r}: used {count} times; give each network, component and undriven "
        "vehicle its own name"
        for repeated, count in Counter(fmu_names).items()
        if count > 1
    ]
    by_name = {member.name: member for member in (*members, *last)}
    with _collecting(problems):
        by_name = joint_wiring.with_ports(
            by_name, {**data, **actuator_wiring.bodies_data()}, wheels
        )
    by_name = actuator_wiring.with_drives(by_name, INLINE_NETWORK)
    shafts = check_shafts(lists["shafts"], by_name, INLINE_NETWORK, problems)
    with _collecting(problems):
        by_name = in_order(with_ports(by_name, shafts), shafts)
    sources = {target: source for v in vehicles.values() for target, source in v.wires()}
    sources |= {target: source for shaft in shafts for target, source in shaft.wires()}
    sources |= dict(joint_wiring.wires())
    shafts += joint_wiring.joined()
    public = _public_variables(by_name, list(vehicles.values()), sources, problems)
    public |= joint_wiring.losses(by_name)
    by_name = actuator_wiring.join(by_name, public, sources)
    names = {name: variable.address for name, variable in public.items()}
    sources |= check_connections(lists["connections"], by_name, names, problems)
    steps = _check_steps(data.get("steps", {}), fmu_names, problems)
    if not fmu_names and not problems:
        problems.append("the scene is empty; add `parts`, `bodies`, `networks` or `components`")
    if problems:
        # A wheel's fields are checked by each FMU that takes them.
        raise ModelError(*dict.fromkeys(problems))
    return Layout(name, by_name, steps, list(vehicles.values()), sources, public, shafts, source)
