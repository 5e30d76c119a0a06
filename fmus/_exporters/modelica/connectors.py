"""A network's flanges as acausal connectors: what that changes in its model and its variables."""

from dataclasses import dataclass, replace

from shaftnet.adapters._common.c_model import CModel
from shaftnet.core import ModelError
from shaftnet.core._base.variable import Variable, name_path
from shaftnet.core._compiler.tables import Lowered, lower
from shaftnet.core._coupling.flanges import FLANGE, SUFFIX, TorqueFlange
from shaftnet.core._model.model import Model
from shaftnet.core._runtime.variables import (
    Binding,
    exposed_bindings,
    output_bindings,
    settable_bindings,
)


@dataclass(frozen=True)
class FlangedNetwork:
    """A network whose flanges take their torques from connectors. A scene has no flanges."""

    lowered: Lowered | CModel
    bindings: list[Binding]
    # For each flange:
    connectors: list[Variable]
    start_switches: list[Variable]
    dofs: list[int]
    torque_fields: list[int]
    housing_output: int  # -1 without flanges


def connect_flanges(model: Model) -> FlangedNetwork:
    """Any flange becomes a bare torque flange, because the real load will be attached to it."""
    stated = lower(model)
    names = list(stated.groups["flanges"])
    if names and model.settings.method == "precise":
        raise ModelError(
            f'method = "precise": cannot work with the Modelica connectors of {", ".join(names)}, '
            'which take one tick a sample; use "tick" with a short samplePeriod, or export an FMU'
        )
    parts = (p.with_fields({"flange": TorqueFlange()}) if p.flange else p for p in model.parts)
    lowered = lower(replace(model, parts=tuple(parts))) if names else stated
    bindings = (*settable_bindings(lowered), *output_bindings(lowered))
    index_of = {binding.variable.name: binding.index for binding in bindings}
    # The [fmu] lists name the variables of the model as it is stated.
    shown = [binding.variable for binding in exposed_bindings(stated)]
    shown = [v for v in shown if not names or v.name not in ("method", "tolerance")]
    return FlangedNetwork(
        lowered,
        [Binding(v, index_of[v.name]) for v in shown if not _serves_flange_signals(v)],
        [_connector(name) for name in names],
        [_start_switch(name) for name in names],
        [lowered.dof_of[name] for name in names],
        [index_of[f"{name}{SUFFIX}.torque"] for name in names],
        index_of.get("housingTorque", -1),
    )


def _serves_flange_signals(variable: Variable) -> bool:
    """A connector replaces the flange's fields, and the alarm that watches their delay."""
    if variable.role == "output":
        return (variable.group, variable.field) == ("flanges", "alarm")
    return variable.owner[1:] == (FLANGE,)


def _connector(part: str) -> Variable:
    path = name_path(part)
    return Variable(FLANGE, "input", owner=path[-1:], scope=path[:-1], meaning="Shaft end")


def _start_switch(part: str) -> Variable:
    path = name_path(part)
    return Variable(
        "setsStart",
        "fixed",
        owner=(path[-1], FLANGE),
        scope=path[:-1],
        meaning="The flange starts at the part's angle and speed; if false, the load decides",
        is_boolean=True,
        start=1.0,
    )
