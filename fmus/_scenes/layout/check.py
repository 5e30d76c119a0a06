"""Checks a scene, and works out its FMUs, their wiring and the names that users see."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr, suggest
from shaftnet.core._base.units import Conversion
from shaftnet.core._base.variable import Variable
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.document import Entry
from shaftnet.core._declaration.fields import checked, missing
from shaftnet.core._elements.outputs import GROUPS
from shaftnet.core._language.scope import INPUTS, PARAMETERS, SIGNALS, TABLES
from shaftnet.core._model.file import read_model_data
from shaftnet.core._model.keys import check_format
from shaftnet.core._model.source_lists import SOURCE_KEYS
from shaftnet.core._network import model_of

from ..._master.task import Endpoint
from ..keys import COMPONENT, INLINE_NETWORK, INLINE_NETWORK_KEYS, NAMED_NETWORK, SCENE
from ..subsystems import (
    PublicVariable,
    Subsystem,
    block_subsystem,
    foreign_subsystem,
    network_subsystem,
    without_variables,
)
from ..wiring.actuators import ActuatorWiring
from ..wiring.joints import JointWiring
from ..wiring.shafts import Shaft, check_shafts, in_order, with_ports
from ..wiring.vehicles import (
    BODIES,
    TYRES,
    WORLD_KEYS,
    BodiesSubsystem,
    Vehicle,
    VehicleWiring,
    bodies_subsystem,
    find_vehicles,
    tyres_subsystem,
    wheel_key_problems,
)
from .connections import check_connections
from .exposed import exposed_variables
from .expressions import Expressions, Wiring
from .parameters import SceneParameters

# The lists that the scene reads itself. Each of its FMUs checks the other keys that it takes.
_LISTS = ("bodies", "wheels", "tyres", "networks", "components", "connections", "shafts")
# The first release let a body or a network have the name of a list of sources.
_RESERVED = {INLINE_NETWORK, TYRES, "energy", *GROUPS} - SOURCE_KEYS.keys()


@dataclass(frozen=True)
class Layout:
    name: str
    # In the ordered master's order.
    subsystems: Mapping[str, Subsystem]
    # The step of each FMU that does not take the run's step.
    steps: Mapping[str, float]
    vehicles: Sequence[Vehicle]
    # The output that feeds each connected input.
    sources: Mapping[Endpoint, Endpoint]
    # Each variable that users may see, by their name for it.
    public: Mapping[str, PublicVariable]
    shafts: Sequence[Shaft]
    # The keys that it was made from, and the folder that their paths start in.
    source: tuple[Mapping[str, Any], Path]
    # What the files that those keys name held, by the name of the FMU that read them.
    files: Mapping[str, object]
    # The patterns that narrow the inputs and the outputs of the scene as one FMU.
    fmu_lists: Mapping[str, Sequence[str]]
    # What happens to a value on its way to each connected input that does not take it as it is.
    conversions: Mapping[Endpoint, Conversion]
    # What was doubtful when it was read. Its networks keep their own.
    warnings: Sequence[str] = ()
    # The duration and the step that an SSP proposes, in place of those of its FMUs (s).
    duration: float | None = None
    step: float | None = None

    @cached_property
    def names(self) -> dict[str, Endpoint]:
        return {name: public.endpoint for name, public in self.public.items()}

    def variable(self, name: str) -> Variable:
        return self.public[name].variable


def _label(what: str, entry: Entry) -> str:
    return f"{what} {entry['name']!r}" if "name" in entry else f"a {what}"


def _fmu_name(entry: Entry) -> str:
    declared = COMPONENT.keys["name"].field
    if "name" not in entry:
        raise ModelError(missing("name", declared))
    name: str = checked("name", entry["name"], declared)
    if name in _RESERVED:
        raise ModelError(f"name = {name!r}: the scene uses this word itself; choose another")
    return name


def _component(entry: Entry, folder: Path) -> Subsystem:
    checker = Checker()
    values = checker.read(COMPONENT, entry, skip=["name", "python"])
    if ("fmu" in entry) == ("python" in entry):
        checker.problems.append('give one of fmu = "my.fmu" and python = "my.py:MyBlock"')
    with checker.collecting():
        name = _fmu_name(entry)
    checker.finish()
    parameters = values.get("parameters", {})
    if "fmu" in entry:
        return foreign_subsystem(name, folder / values["fmu"], flattened(parameters))
    return block_subsystem(name, entry["python"], parameters, folder)


def flattened(table: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """TOML reads `engine.inertia = 1` as a table within a table."""
    flat: dict[str, Any] = {}
    for key, value in table.items():
        name = f"{prefix}{key}"
        flat |= flattened(value, name + ".") if isinstance(value, Mapping) else {name: value}
    return flat


def _named_network(
    entry: Entry, folder: Path, vehicle_wiring: VehicleWiring, joint_wiring: JointWiring
) -> Subsystem:
    name, data, place = _fmu_name(entry), dict(entry), ""
    if "file" in entry:
        file = checked("file", data.pop("file"), NAMED_NETWORK.keys["file"].field)
        if clashing := [key for key in ("parts", "links") if key in data]:
            raise ModelError(f"`file` and `{clashing[0]}` are both given; keep one")
        stated, place = read_model_data(folder / file), str(file)
        for key in (PARAMETERS, INPUTS, SIGNALS, TABLES):
            if isinstance(stated.get(key), Mapping) and isinstance(data.get(key), Mapping):
                data[key] = _with_values(key, stated[key], data[key])
        data = stated | data
    # The scene decides what is connected and recorded, so it needs every variable.
    data.pop("fmu", None)
    try:
        model = joint_wiring.attach(name, vehicle_wiring.attach(name, data))
        return replace(network_subsystem(name, model), files=_plain_copy(data) if place else None)
    except ModelError as error:
        raise (error.within(place) if place else error) from None


def _with_values(kind: str, stated: Mapping[str, Any], given: Mapping[str, Any]) -> Entry:
    """A file's entries with the scene's in their place. A bare value keeps its unit and meaning."""
    merged = {**stated, **given}
    for name in stated.keys() & given.keys() if kind != TABLES else ():
        if isinstance(stated[name], Mapping) and not isinstance(given[name], Mapping):
            merged[name] = {**stated[name], "value": given[name]}
    return merged


def _check_steps(given: object, fmus: Sequence[str], checker: Checker) -> dict[str, float]:
    checker.problems += (
        f"steps: {name} = {short_repr(step)}: no such FMU; {suggest(name, fmus)}"
        for name, step in (given.items() if isinstance(given, Mapping) else ())
        if name not in fmus
    )
    with checker.collecting():
        return dict(checked("steps", given, SCENE.keys["steps"].field))
    return {}


def _public_variables(
    subsystems: Mapping[str, Subsystem],
    vehicles: Sequence[Vehicle],
    wired: Mapping[Endpoint, Endpoint],
    problems: list[str],
) -> dict[str, PublicVariable]:
    """All but the inputs that the scene feeds, and the internal variables of what it couples.

    A joint is often named after its part, and both have a `damping`. So an input of the bodies
    whose name is taken goes by `bodies.` and that name.
    """
    wheels_of = {vehicle.network: {(n,) for n in vehicle.wheel_names} for vehicle in vehicles}
    public: dict[str, PublicVariable] = {}
    clashes, wire_ends = {}, {*wired, *wired.values()}
    for fmu, subsystem in sorted(subsystems.items(), key=lambda item: item[0] == BODIES):
        coupled = {v.owner for name, v in subsystem.variables.items() if (fmu, name) in wire_ends}
        for name, variable in subsystem.variables.items():
            if (fmu, name) in wired or (variable.is_internal and variable.owner in coupled):
                continue
            is_of_wheel = not variable.scope and variable.owner in wheels_of.get(fmu, ())
            # The body's FMU has the radius too, and could not follow a change.
            if is_of_wheel and variable.field == "radius":
                continue
            # So it is with the inertia, if the body feels the wheel's spin.
            if (
                is_of_wheel
                and name.endswith(".inertia")
                and (BODIES, f"{variable.owner_name}.spin") in wired
            ):
                continue
            # A wheel belongs to the scene, whichever network solves it.
            is_bare = is_of_wheel or fmu in (BODIES, TYRES, INLINE_NETWORK)
            shown = variable if is_bare else variable.within(fmu)
            if fmu == BODIES and variable.role != "output" and shown.name in public:
                shown = variable.within(fmu)
            other, _ = public.setdefault(shown.name, PublicVariable(shown, (fmu, name))).endpoint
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
    """Raises one ModelError with every problem. Paths in `data` start from `folder`."""
    check_format(data)
    parameters = SceneParameters(data, Checker())
    parameters.applied(data)
    expressions = Expressions(data, parameters.driven)
    try:
        layout = _lay_out(data, folder, default_name, expressions.trial())
        if not expressions:
            return layout
        bodies, checker = layout.subsystems.get(BODIES), Checker()
        starts = bodies.start if isinstance(bodies, BodiesSubsystem) else {}
        wiring = expressions.final(layout.public, starts, checker.problems)
        checker.finish()
        return _lay_out(data, folder, default_name, wiring)
    except ModelError as error:
        raise ModelError(*map(expressions.with_hints, error.problems)) from None


def _lay_out(data: Mapping[str, Any], folder: Path, default_name: str, wiring: Wiring) -> Layout:
    source = _plain_copy(data), folder
    checker = Checker()
    header = checker.read(SCENE, data, skip=SCENE.keys.keys() - {"name", "fmu"})
    name, fmu_lists = header.get("name", default_name), header.get("fmu", {})
    problems = checker.problems
    earlier, parameters = len(problems), SceneParameters(data, checker, wiring.own_fields)
    data = parameters.applied(data)
    if len(problems) > earlier:
        # Each field that is left without its number would be refused again.
        checker.finish()
    lists = {key: checker.list_of_tables(data, key, SCENE.table_under(key)) for key in _LISTS}
    data = {key: value for key, value in data.items() if key not in lists}
    # Beside a straight-line chassis, a wheel that is under no body is the inline network's own.
    own_wheels = [w for w in lists["wheels"] if "chassis" in data and "body" not in w]
    wheels = lists["wheels"] = [w for w in lists["wheels"] if w not in own_wheels]
    subsystems: list[Subsystem] = []
    fmu_names = [str(entry.get("name")) for entry in (*lists["components"], *lists["networks"])]

    actuator_wiring = ActuatorWiring(data, lists["bodies"], problems)
    fmu_names += actuator_wiring.fmu_names

    for entry in lists["components"]:
        with checker.collecting(_label("component", entry)):
            subsystems.append(_component(entry, folder))
    if wheels or lists["tyres"]:
        fmu_names.append(TYRES)
        problems += wheel_key_problems(wheels)
        with checker.collecting():
            subsystems.append(tyres := tyres_subsystem(lists["tyres"], wheels, folder))
            wheels = lists["wheels"] = [dict(wheel) for wheel in tyres.wheels]
    last: list[Subsystem] = []
    speeds: dict[str, float] = {}
    if wheels or lists["bodies"] or any(key in data for key in WORLD_KEYS):
        fmu_names.append(BODIES)
        with checker.collecting():
            bodies, speeds = bodies_subsystem({**data, **actuator_wiring.bodies_data()}, wheels)
            last.append(bodies)

    vehicles = find_vehicles(wheels)
    named = ("bodies", "tyres", "networks", "components")
    vehicle_wiring = VehicleWiring(
        vehicles, speeds, {str(e.get("name")) for key in named for e in lists[key]}
    )
    joint_wiring = JointWiring(data | lists)
    inline = {k: data[k] for k in (*INLINE_NETWORK_KEYS, *SCENE.python_keys) if k in data}
    inline = wiring.added_to(inline)
    if inline.keys() - {PARAMETERS}:
        fmu_names.append(INLINE_NETWORK)
        inline |= {"wheels": own_wheels} if own_wheels else {}
        with checker.collecting():
            model = vehicle_wiring.attach(INLINE_NETWORK, {"name": name, **inline})
            subsystems.append(
                network_subsystem(INLINE_NETWORK, joint_wiring.attach(INLINE_NETWORK, model))
            )
    for entry in lists["networks"]:
        with checker.collecting(_label("network", entry)):
            subsystems.append(_named_network(entry, folder, vehicle_wiring, joint_wiring))
    for body, vehicle in vehicles.items():
        # Tyres are solved in a network, so a body that nothing drives gets one of its own.
        if vehicle.network is None:
            fmu_names.append(body)
            with checker.collecting():
                model = {"name": _fmu_name({"name": body}), **vehicle_wiring.assign(vehicle, body)}
                subsystems.append(network_subsystem(body, model))

    problems += [
        f"name = {repeated!r}: used {count} times; give each network, component and undriven "
        "vehicle its own name"
        for repeated, count in Counter(fmu_names).items()
        if count > 1
    ]
    by_name = {subsystem.name: subsystem for subsystem in (*subsystems, *last)}
    with checker.collecting():
        by_name = joint_wiring.with_ports(
            by_name, {**data, **actuator_wiring.bodies_data()}, wheels
        )
    by_name = actuator_wiring.with_drives(by_name)
    shafts = check_shafts(lists["shafts"], by_name, problems)
    with checker.collecting():
        by_name = in_order(with_ports(by_name, shafts), shafts)
    sources = {target: source for v in vehicles.values() for target, source in v.wires(by_name)}
    sources |= {target: source for shaft in shafts for target, source in shaft.wires()}
    sources |= dict(joint_wiring.wires())
    shafts += joint_wiring.shafts()
    if parameters.built_in and INLINE_NETWORK in by_name and inline.keys() - {PARAMETERS}:
        # Another FMU has their values built in, and would not follow a change.
        built_in = {f"{PARAMETERS}.{each}" for each in parameters.built_in}
        by_name[INLINE_NETWORK] = without_variables(by_name[INLINE_NETWORK], built_in)
    public = _public_variables(by_name, list(vehicles.values()), sources, problems)
    public |= joint_wiring.losses(by_name)
    by_name = actuator_wiring.join(by_name, public, sources)
    names = {name: variable.endpoint for name, variable in public.items()}
    connections = [each for each in wiring.connections if isinstance(each, Mapping | None)]
    stated, conversions = check_connections(connections, by_name, names, problems)
    sources |= stated
    for read in wiring.inputs:
        public.pop(f"{INPUTS}.{read}", None)
    steps = _check_steps(data.get("steps", {}), fmu_names, checker)
    if fmu_lists and not (problems or wiring.is_trial):
        with checker.collecting():
            exposed_variables(public, sources, fmu_lists)
    if not fmu_names and not problems:
        problems.append("the scene is empty; add `parts`, `bodies`, `networks` or `components`")
    if problems:
        # Each FMU that takes a wheel checks its fields, so one problem may be found twice.
        raise ModelError(*dict.fromkeys(problems))
    files = {subsystem.name: subsystem.files for subsystem in subsystems if subsystem.files}
    for each in subsystems:
        network = each.network and model_of(each.network)
        if network and (network.assemblies or network.scopes[0].tables):
            files[each.name] = network.as_data()
    return Layout(
        name,
        by_name,
        steps,
        [*vehicles.values()],
        sources,
        public,
        shafts,
        source,
        files,
        fmu_lists,
        conversions,
    )
