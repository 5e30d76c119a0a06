"""Builds into a scene's FMUs the models that their shafts pass for the first step.

shaftnet's master passes these to and fro before the start. In another host that would be an
algebraic loop, so there an FMU works out its first models from its ports' start values.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from shaftnet.core._base.doubts import warn
from shaftnet.core._model.port_lists import SHAFT_PORTS
from shaftnet.core._network import model_of

from .._builder.component import export_component
from .._master.harness import Failure, Harness
from .._master.task import Endpoint
from .._scenes.layout.check import Layout
from .._scenes.recipes import PORT_STARTS
from .._scenes.runs.prepared import Prepared
from .._scenes.subsystems import Subsystem, network_subsystem, without_variables
from .._scenes.wiring.shafts import MODEL_FIELDS, is_module


def with_first_models(layout: Layout) -> dict[str, Subsystem]:
    """The scene's FMUs, with their shaft ports' inputs starting where the scene starts them."""
    subsystems = dict(layout.subsystems)
    # Networks that are joined only to each other have these start values already.
    if not any(is_module(subsystems[end.fmu]) for shaft in layout.shafts for end in shaft.ends):
        return subsystems
    starts: dict[str, dict[str, float]] = defaultdict(dict)
    for (fmu, name), value in _first_inputs(layout).items():
        starts[fmu][name] = value
    for fmu, own in starts.items():
        if subsystems[fmu].network:
            subsystems[fmu] = _started_network(subsystems[fmu], own)
        elif is_module(subsystems[fmu]):
            subsystems[fmu] = _started_module(subsystems[fmu], own)
    return subsystems


def _first_inputs(layout: Layout) -> dict[Endpoint, float]:
    """Starts the scene without its FMU files, which an export must not need to run."""
    own = {fmu: each for fmu, each in layout.subsystems.items() if not each.is_foreign}
    sources = {
        taker: giver for taker, giver in layout.sources.items() if {taker[0], giver[0]} <= {*own}
    }
    ports = {(end.fmu, end.port) for shaft in layout.shafts for end in shaft.ends}
    inputs = {(fmu, f"{port}.{field}") for fmu, port in ports for field in MODEL_FIELDS}
    wires = {taker: giver for taker, giver in sources.items() if taker in inputs}
    if not wires:
        return {}
    prepared = Prepared(replace(layout, subsystems=own, sources=sources))
    run = Harness(prepared.tasks({}, {}), list(wires.values()))
    try:
        run.start()
        return {taker: run.output(number) for number, taker in enumerate(wires)}
    except Failure as error:
        warn(f"{error}. So the exported shafts start with nothing on them; check the first step")
        return {}
    finally:
        run.close()


def _started_network(subsystem: Subsystem, starts: Mapping[str, float]) -> Subsystem:
    assert subsystem.network
    data = model_of(subsystem.network).as_data()
    for port in data.get(SHAFT_PORTS, ()):
        names = {field: f"{port['name']}.{field}" for field in MODEL_FIELDS}
        port.update({field: starts[name] for field, name in names.items() if name in starts})
    started = network_subsystem(subsystem.name, data)
    return without_variables(started, started.variables.keys() - subsystem.variables.keys())


def _started_module(subsystem: Subsystem, starts: Mapping[str, float]) -> Subsystem:
    assert subsystem.recipe
    recipe = subsystem.recipe._replace(data={**subsystem.recipe.data, PORT_STARTS: starts})
    variables = [
        replace(v, start=starts.get(v.name, v.start)) for v in subsystem.variables.values()
    ]
    return replace(subsystem, export=partial(export_component, subsystem.name, variables, *recipe))
