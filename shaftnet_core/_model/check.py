"""Checks a network's keys, with those of its assemblies, and makes one flat model of them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any

from .._base.doubts import collected, warn, within
from .._base.errors import ModelError
from .._base.variable import ENERGY
from .._coupling.actuator_ports import DRIVES, check_drives
from .._declaration.checker import Checker, check_table, names_in
from .._declaration.document import Entry, ListOf, Nested
from .._declaration.element import (
    Element,
    written_fields,
)
from .._declaration.fields import FullName
from .._elements.outputs import GROUPS
from .._elements.port_chassis import PortChassis
from .._elements.vehicle import axle_problems
from .._language.scope import (
    INPUTS,
    LANGUAGE_KEYS,
    PARAMETERS,
    TABLES,
    Scope,
    read_scope,
)
from .assemblies import (
    ASSEMBLIES,
    ASSEMBLY,
    INLINE,
    Assembly,
    Origin,
    check_bound_units,
    element_keys,
    label_of,
    passed_tables,
)
from .assembly_files import Document, read_document
from .joins import end_problems, link_unit_problems, travel_problems, wheel_problems
from .keys import NETWORK, UNAVAILABLE_WHEELS, WHEEL, check_format
from .model import Model
from .plain_numbers import plain_parameter_warnings
from .port_lists import BODY_PORTS, SHAFT_PORTS, UNAVAILABLE_JOINTS, port_problems
from .ratio_span import checked_span
from .source_lists import SOURCE_KEYS, check_sources
from .vibration import VIBRATION, vibration_problems

# The core cannot see a scene's tables. These keys are enough to point to the right loader.
_SIGNS_OF_A_SCENE = ("bodies", "tyres", "networks", "components", "actuators")


def _as_in_a_file(keywords: Mapping[str, Any]) -> Entry:
    """Python callers may also give `shaft_ports`, None for a table, and any iterable for a list."""
    data = dict(keywords)
    data.setdefault(SHAFT_PORTS, data.pop("shaft_ports", ()))
    for name in data.keys() & NETWORK.keys:
        declared, value = NETWORK.keys[name].field, data[name]
        if isinstance(declared, ListOf):
            if isinstance(value, Iterable) and not isinstance(value, str | Mapping | Element):
                data[name] = list(value)
        elif isinstance(declared, Nested) and value is None:
            del data[name]
    return data


def check_model(data: Mapping[str, Any], default_name: str = "network") -> Model:
    """Raises one ModelError with every problem."""
    check_format(data)
    model = _checked(read_document(_as_in_a_file({"name": default_name, **data})))
    warn(*_overruled_settings(model, written_fields(model.settings)))
    return model.with_parameters_applied()


def _overruled_settings(model: Model, stated: Entry) -> Iterator[str]:
    for assembly in model.assemblies:
        own = written_fields(assembly.model.settings)
        doubts = (
            f"{key} = {value!r}: only the outermost network's settings count; state `{key}` there"
            for key, value in own.items()
            if key not in stated and value != NETWORK.keys[key].default
        )
        yield from within(assembly.label, [*doubts, *_overruled_settings(assembly.model, stated)])


def _assembly(entry: Entry, origin: Origin, document: Document, outer: Scope) -> Assembly:
    label, data = label_of(entry.get("name"), Origin()), _as_in_a_file(document.data)
    try:
        stated = {key: value for key, value in entry.items() if value is not None}
        values = check_table(ASSEMBLY, stated, skip=[TABLES, INLINE])
        if (name := values["name"]) in (*GROUPS, ENERGY):
            raise ModelError(f"name = {name!r}: results use this word; choose another")
        bindings = {kind: values[kind] for kind in (PARAMETERS, INPUTS) if values.get(kind)}
        if given := entry.get(TABLES):
            tables = passed_tables(given, data.get(TABLES), outer)
            data[TABLES] = {**data[TABLES], **tables}
            bindings[TABLES] = {
                n: table if isinstance(table, str) else dict(tables[n].written)
                for n, table in given.items()
            }
        try:
            check_format(data)
            with collected() as doubts:
                model = _checked(replace(document, data={"name": name, **data}), is_assembly=True)
        except ModelError:
            label = label_of(name, origin)
            raise
        doubts += plain_parameter_warnings(bindings.get(PARAMETERS, {}), model.scopes[0])
        warn(*within(label_of(name, origin), doubts))
        check_bound_units(bindings, model.scopes[0], outer)
        scopes = model.scopes[0].with_bindings(bindings), *model.scopes[1:]
    except ModelError as error:
        raise error.within(label) from None
    return Assembly(name, replace(model, scopes=scopes), origin, bindings)


def _add_assemblies(
    checker: Checker, values: Entry, document: Document, scope: Scope
) -> tuple[Assembly, ...]:
    """Adds their elements to the network's own, so that all later checks see one flat model."""
    keys = element_keys(NETWORK)
    checker.problems += (
        f"name = {name!r}: belongs to an assembly; give that under `{ASSEMBLIES}`"
        for key in keys
        for name in names_in(checker.entries.get(key, ()))
        if isinstance(name, FullName)
    )
    checker.require_distinct_names((entry for entry, _, _ in document.uses), "assembly")
    assemblies = []
    for use in document.uses:
        with checker.collecting():
            assemblies.append(_assembly(*use, scope))
    if len({assembly.name for assembly in assemblies}) < len(document.uses):
        # Whatever names their elements would be refused too.
        checker.finish()
    for assembly, key in product(assemblies, keys):
        for element in assembly.elements(key):
            if key in checker.entries:
                values[key].append(element)
                checker.entries[key].append(written_fields(element))
            elif values.setdefault(key, element) is not element:
                checker.problems.append(
                    f"{assembly.label}: has a `{key}`, and so has the rest of the network, which "
                    "takes only one; keep one"
                )
    return tuple(assemblies)


def _checked(document: Document, is_assembly: bool = False) -> Model:
    data = document.data
    if scene_key := next((key for key in _SIGNS_OF_A_SCENE if key in data), None):
        raise ModelError(f"`{scene_key}` makes this a scene; load it with shaftnet.fmus.Scene.load")
    checker = Checker(limits_sizes=False)
    values = checker.read(NETWORK, data, skip=[DRIVES, ASSEMBLIES, *LANGUAGE_KEYS])
    if "chassis" not in data and (is_assembly or document.uses):
        # They stand under the chassis of another file.
        values["wheels"] = checker.build(WHEEL.tables["line"], checker.entries["wheels"])
    scope = read_scope(checker, data)
    assemblies = _add_assemblies(checker, values, document, scope)
    entries, problems = checker.entries, checker.problems
    parts, links, chassis = tuple(values["parts"]), tuple(values["links"]), values.get("chassis")
    if entries["wheels"] and not ("chassis" in data or chassis or is_assembly):
        problems.append("`wheels` stand under nothing; add a `chassis` with its `mass`")
    if isinstance(chassis, PortChassis) and (
        is_assembly or any(assembly.model.wheels for assembly in assemblies)
    ):
        problems.append("a port chassis and its wheels cannot be in an assembly; move them out")

    problems += axle_problems(chassis, values["wheels"])

    unavailable = values.get(UNAVAILABLE_WHEELS, {})
    vehicle = [*entries["wheels"], {"name": chassis and chassis.name}]
    named = [*entries["parts"], *entries["links"], *vehicle]
    named += ({"name": assembly.name} for assembly in assemblies)
    named += (entry for key in SOURCE_KEYS for entry in entries[key])
    checker.require_distinct_names(named)
    check_sources(checker, parts, values["excitations"])
    problems += (
        f"`{name}` is used twice, for a table and for a part or link; rename the part or link"
        for name in scope.stated_tables()
        if name in names_in(named)
    )
    problems += wheel_problems(entries["parts"], vehicle, {*names_in(named), *unavailable})
    problems += end_problems(entries["parts"], entries["links"])
    problems += port_problems(values, entries["parts"], names_in(named))
    with checker.collecting():
        checked_span(links)
    problems += vibration_problems(values.get(VIBRATION, {}), entries, names_in(named))
    problems += travel_problems(parts, links)
    problems += link_unit_problems(parts, links)
    drives = check_drives(data, entries["parts"], problems)
    if not (
        parts
        or chassis
        or values[BODY_PORTS]
        or values["batteries"]
        or scope.definitions
        or scope.charts
        or assemblies
        or problems
    ):
        problems.append("`parts` is missing or empty; add at least one part")
    checker.finish()
    return Model(
        name=values["name"],
        settings=values[NETWORK.name],
        parts=parts,
        links=links,
        fmu=values.get("fmu", {}),
        vibration=values.get(VIBRATION, {}),
        chassis=chassis,
        wheels=tuple(values["wheels"]),
        unavailable_wheels=unavailable,
        shaft_ports=tuple(values[SHAFT_PORTS]),
        body_ports=tuple(values[BODY_PORTS]),
        unavailable_joints=values.get(UNAVAILABLE_JOINTS, {}),
        drives=drives,
        batteries=tuple(values["batteries"]),
        motors=tuple(values["motors"]),
        engines=tuple(values["engines"]),
        excitations=tuple(values["excitations"]),
        scopes=(scope, *(each for assembly in assemblies for each in assembly.scopes())),
        assemblies=assemblies,
    )
