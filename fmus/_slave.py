"""A slave for each kind of component.

Exported FMUs import this module and subclass its slaves by name, so those names must stay.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shaftnet.adapters._blocks.block_component import load_block_class
from shaftnet.adapters._blocks.module_component import component_of
from shaftnet.core._base.variable import Component
from shaftnet.core._compiler.tables import lower
from shaftnet.core._model.check import check_model
from shaftnet.core._runtime.variables import NetworkComponent

from ._python_runtime.slave import ComponentSlave


class NetworkSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        return NetworkComponent(lower(check_model(data)))


class BodiesSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        from shaftnet.adapters._multibody import Bodies

        return Bodies(data)


class TyresSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        from shaftnet.adapters._tyres.component import Tyres

        return Tyres(data)


class ActuatorsSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        from shaftnet.adapters._actuators.component import Actuators

        return Actuators(data)


class BlockSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        source = Path(self.resources, data["source"])
        block_class = load_block_class(source, source.read_bytes(), data["class"])
        files = {name: Path(self.resources, inside) for name, inside in data["files"].items()}
        return component_of(block_class, data["parameters"] | files)
