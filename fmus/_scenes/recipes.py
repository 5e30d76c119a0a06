"""Builds a scene's components from the plain data that an exported FMU holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from shaftnet.adapters._blocks.block_component import load_block_class
from shaftnet.adapters._blocks.module_component import MakeModule, ModuleComponent, component_of
from shaftnet.core._base.variable import Component

# In the data of a module, if its ports' inputs do not all start at 0.
PORT_STARTS = "portStarts"


class Recipe(NamedTuple):
    """What the class of that name in _slave.py builds a component from."""

    slave_class: str
    data: Mapping[str, Any]
    # Its files, by their paths in the FMU's resources.
    resources: Mapping[str, bytes]


def build_component(
    slave_class: str,
    data: Mapping[str, Any],
    resources: Path,
    make_module: MakeModule = ModuleComponent,
) -> Component:
    """`resources` is the folder that holds the recipe's files."""
    if slave_class == "BodiesSlave":
        from shaftnet.adapters._multibody import Bodies

        return Bodies(data)
    if slave_class == "ActuatorsSlave":
        from shaftnet.adapters._actuators.component import Actuators

        return Actuators(data)
    source = resources / data["source"]
    block_class = load_block_class(source, source.read_bytes(), data["class"])
    files = {name: resources / inside for name, inside in data["files"].items()}
    return component_of(
        block_class, data["parameters"] | files, data.get(PORT_STARTS, {}), make_module
    )
