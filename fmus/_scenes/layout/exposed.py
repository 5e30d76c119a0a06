"""The variables that a scene shows as one FMU or one Modelica block."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from shaftnet.core._base.variable import Role, Variable
from shaftnet.core._runtime.variables import chosen_by_lists

from ..._master.task import Endpoint
from ..subsystems import PublicVariable


def exposed_variables(
    public: Mapping[str, PublicVariable],
    sources: Mapping[Endpoint, Endpoint],
    lists: Mapping[str, Sequence[str]],
) -> list[Variable]:
    """Inputs, then parameters, then outputs, after the [fmu] `lists`."""
    free = [variable for variable, endpoint in public.values() if endpoint not in sources]
    settable = [
        variable for variable in free if variable.role != "output" and not variable.is_optional
    ]
    outputs = [variable for variable in free if variable.role == "output"]
    chosen = chosen_by_lists(
        lists,
        inputs=([v.name for v in settable if v.role != "fixed"], "input that nothing feeds"),
        outputs=([v.name for v in outputs], "output of the scene's members"),
    )

    def narrowed(variable: Variable) -> Variable:
        if "inputs" not in chosen or variable.role == "fixed":
            return variable
        role: Role = "input" if variable.name in chosen["inputs"] else "tunable"
        return replace(variable, role=role)

    usual = (variable.name for variable in outputs if not variable.is_optional)
    names = chosen["outputs"] if "outputs" in chosen else set(usual)
    shown = [variable for variable in outputs if variable.name in names]
    return sorted(map(narrowed, settable), key=lambda v: v.role != "input") + shown
