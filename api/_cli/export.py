"""`shaftnet export`"""

from pathlib import Path
from typing import Any

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._network import model_of
from shaftnet.fmus import export_actuators, export_fmu, export_modelica, export_ssp
from shaftnet.fmus._exporters.modelica.export import default_package_name
from shaftnet.fmus._scenes.load import is_fmu, load_model
from shaftnet.fmus._scenes.scene import layout_of

from .commands import Export
from .method import with_method
from .targets import check_writable
from .terminal import parse_number, warn, warn_of_mistakes

_FMU_OPTIONS = "--runtime, --platform, --naming and --fmi"


def run(args: Export) -> None:
    path, step, modelica = args.model, args.step, args.modelica
    platforms = [name.strip() for names in args.platform or () for name in names.split(",")]
    given = {
        "runtime": args.runtime,
        "platforms": platforms,
        "naming": args.naming,
        "fmi": args.fmi,
    }
    fmu_options: dict[str, Any] = {k: getattr(v, "value", v) for k, v in given.items() if v}

    def target(ending: str) -> Path:
        output = args.output or Path(path.stem + ending)
        check_writable(output, [path])
        return output

    model = with_method(args, load_model(path, args.cycle))
    if args.actuators:
        if isinstance(model, ShaftNetwork):
            raise ModelError(f"{path}: has no `actuators`; leave out --actuators")
        if modelica or step or fmu_options.keys() - {"platforms"}:
            raise ModelError("--actuators goes with --output and --platform only")
        print("wrote", export_actuators(model, target("-actuators.fmu"), **fmu_options))
        return
    if isinstance(model, ShaftNetwork):
        if step:
            raise ModelError(f"{path}: is a network, whose host chooses the step; leave out --step")
        warn_of_mistakes(path, model)
        seconds, is_narrowed = None, "inputs" in model_of(model).fmu or not model.parts
    else:
        seconds = parse_number("--step", step or "1/60", "s")
        is_narrowed = "inputs" in layout_of(model).fmu_lists
        names_fmu = is_fmu(args.output) if args.output else args.fmi is not None
        if not modelica and not names_fmu:
            if fmu_options:
                raise ModelError(
                    f"{path}: is a scene, and {_FMU_OPTIONS} are not for an SSP; leave them out, "
                    f"or write one FMU with -o {path.stem}.fmu"
                )
            print("wrote", export_ssp(model, target(".ssp"), step=seconds))
            return
    if modelica:
        if fmu_options:
            raise ModelError(f"--modelica writes sources only; leave out {_FMU_OPTIONS}")
        folder = args.output or default_package_name(model)
        print("wrote", export_modelica(model, folder, step=seconds))
    else:
        print("wrote", export_fmu(model, target(".fmu"), step=seconds, **fmu_options))
    if not is_narrowed:
        warn(
            f"{path} has no [fmu] inputs list, so every field is an input. Simulink feeds 0 to an "
            "unconnected one, which puts a gear in neutral; list the inputs that you will connect"
        )
