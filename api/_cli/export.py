"""`shaftnet export`"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._network import model_of
from shaftnet.fmus import export_actuators, export_fmu, export_modelica, export_ssp
from shaftnet.fmus._exporters.modelica.export import default_package_name
from shaftnet.fmus._scenes.load import load_model

from .run_options import MethodOptions
from .terminal import check_writable, parse_number, warn, warn_of_slips

_FMU_OPTIONS = "--runtime, --platform and --naming"


def run(
    path: Path,
    output: Path | None,
    fmu_options: Mapping[str, Any],
    modelica: bool,
    step: str | None,
    actuators: bool,
    method: MethodOptions,
) -> None:
    model = load_model(path)
    if isinstance(model, ShaftNetwork):
        model = method.applied(model)
    else:
        method.refuse_for_scene(path)
    if actuators:
        if isinstance(model, ShaftNetwork):
            raise ModelError(f"{path}: has no `actuators`; leave out --actuators")
        if modelica or step or fmu_options.keys() - {"platforms"}:
            raise ModelError("--actuators goes with --output and --platform only")
        output = output or Path(path.stem + "-actuators.fmu")
        check_writable(output, [path])
        print("wrote", export_actuators(model, output, **fmu_options))
        return
    if not isinstance(model, ShaftNetwork):
        if fmu_options or modelica:
            raise ModelError(f"{path}: is a scene; --modelica, {_FMU_OPTIONS} are for networks")
        output = output or Path(path.stem + ".ssp")
        check_writable(output, [path])
        print("wrote", export_ssp(model, output, step=parse_number("--step", step or "1/60")))
        return

    if step:
        raise ModelError(f"{path}: is a network, whose host chooses the step; leave out --step")
    warn_of_slips(path, model)
    if modelica:
        if fmu_options:
            raise ModelError(f"--modelica writes sources only; leave out {_FMU_OPTIONS}")
        print("wrote", export_modelica(model, output or default_package_name(model)))
    else:
        output = output or Path(path.stem + ".fmu")
        check_writable(output, [path])
        print("wrote", export_fmu(model, output, **fmu_options))
    if "inputs" not in model_of(model).fmu:
        warn(
            f"{path} has no [fmu] inputs list, so every field is an input. Simulink feeds 0 to an "
            "unconnected one, which puts a gear in neutral; list the inputs that you will connect"
        )
