"""A slave for each kind of component.

Exported FMUs import this module and subclass its slaves by name, so those names must stay.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shaftnet.adapters._blocks.module_component import LoneModule, ModuleComponent
from shaftnet.core._base.variable import Component
from shaftnet.core._compiler.tables import lower
from shaftnet.core._model.check import check_model
from shaftnet.core._runtime.variables import NetworkComponent

from ._python_runtime.slave import ComponentSlave
from ._scenes.component import SceneComponent
from ._scenes.recipes import build_component


class NetworkSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        return NetworkComponent(lower(check_model(data)), self.is_alone)


class BodiesSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        # The first release gave the air only to the drives.
        data = {"air": data["drives"]["air"], **data} if "air" in data.get("drives", ()) else data
        return build_component("BodiesSlave", data, Path(self.resources))


class TyresSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        from shaftnet.adapters._tyres.component import Tyres

        return Tyres(data)


class ActuatorsSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        return build_component("ActuatorsSlave", data, Path(self.resources))


class BlockSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        make_module = LoneModule if self.is_alone else ModuleComponent
        return build_component("BlockSlave", data, Path(self.resources), make_module)


class SceneSlave(ComponentSlave):
    def build(self, data: Mapping[str, Any]) -> Component:
        return SceneComponent(data, Path(self.resources))
