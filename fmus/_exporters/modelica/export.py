"""Exports a network as a Modelica package that steps the kernel's C sources in a sampled block."""

import hashlib
import re
from pathlib import Path

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.files import FilePath
from shaftnet.core._native.build import kernel_sources
from shaftnet.core._network import model_of

from ..._builder.c_tables import Tables
from ..._builder.native import SHELL_FOLDER
from ..._format.identifiers import identifier
from ..._format.model_description import generation_tool
from .block import block_variables, lay_out_icon, modelica_string
from .connectors import FlangedNetwork, connect_flanges
from .folder import write_folder

_HERE = Path(__file__).parent
_KEYWORDS = """
    algorithm and annotation block break class connect connector constant constrainedby der
    discrete each else elseif elsewhen encapsulated end enumeration equation expandable extends
    external false final flow for function if import impure in initial inner input loop model not
    operator or outer output package parameter partial protected public pure record redeclare
    replaceable return stream then true type when while within
"""
# A top-level package of one of these names would hide something that models need.
_BUILT_IN = """
    AssertionLevel Boolean Clock Complex Connections ExternalObject FillPattern Integer Modelica
    ModelicaServices OpenModelica Real StateSelect String TextAlignment getInstanceName pre sample
    time
"""
_RESERVED = frozenset((_KEYWORDS + _BUILT_IN).split())


def export_modelica(network: ShaftNetwork, path: FilePath, *, current: bool = False) -> Path:
    """Writes a network as a Modelica package, whole or not at all.

    Args:
        network: The network to export. It becomes the block `<package>.Drivetrain`.
        path: The folder to write, whose name is the package's. An earlier export there is
            replaced, unless it was edited.
        current: Whether the values that `set` has changed become the start values.

    Returns:
        The path of the folder.

    Raises:
        ModelError: The folder's name cannot be a package's, the folder holds other work, or the
            network has flanges and the method "precise".
    """
    package = Path(path).resolve().name
    if package in _RESERVED or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", package):
        reason = "is reserved in Modelica" if package in _RESERVED else "is no Modelica identifier"
        raise ModelError(
            f"{path}: the folder's name is the package's, and {package!r} {reason}; "
            f"name it `{_package_name(package)}`"
        )
    write_folder(path, _package_files(connect_flanges(model_of(network, current)), package))
    return Path(path)


def default_package_name(network: ShaftNetwork) -> str:
    return _package_name(model_of(network, False).name)


def _package_name(name: str) -> str:
    plain = identifier(name, "Network")
    capitalised = plain[0].upper() + plain[1:]
    return capitalised + "Network" if capitalised in _RESERVED else capitalised


def _render(template: str, **values: object) -> bytes:
    import jinja2

    # Modelica and C both write nested arrays with Jinja's usual double braces.
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "templates"),
        variable_start_string="${",
        variable_end_string="}",
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    return environment.get_template(template).render(values).encode()


def _shared_sources() -> dict[str, bytes]:
    shell = (SHELL_FOLDER / "interface.h", SHELL_FOLDER / "network.c")
    sources = (*kernel_sources(), *shell, *sorted(_HERE.glob("c/*.c")))
    return {source.name: source.read_text("utf-8").encode() for source in sources}


def _package_files(network: FlangedNetwork, package: str) -> dict[str, bytes]:
    lowered, bindings = network.lowered, network.bindings
    signals, flanges, start_switches = block_variables(
        [binding.variable for binding in bindings], network.connectors, network.start_switches
    )
    inputs = [signal for signal in signals if signal.variable.role == "input"]
    outputs = [signal for signal in signals if signal.variable.role == "output"]
    prefix = f"shaftnet_{package}"
    icon = lay_out_icon(inputs, outputs, flanges)
    sources = _shared_sources()
    files = {f"Resources/Include/shaftnet/{name}": data for name, data in sources.items()}
    files[f"Resources/Include/{prefix}.c"] = _render(
        "modelica_tables.c",
        package=package,
        prefix=prefix,
        network=network,
        sources_digest="0x" + hashlib.sha256(b"".join(sources.values())).hexdigest()[:15],
        tables=Tables(lowered, bindings, [s.name for s in signals], "", prefix).source(),
    )
    files["package.mo"] = _render(
        "package.mo",
        package=package,
        prefix=prefix,
        title=modelica_string(f"The shaft network {lowered.model.name}"),
        tool=generation_tool(),
        inputs=inputs,
        parameters=[s for s in signals if s.variable.role in ("fixed", "tunable")],
        outputs=outputs,
        flanges=flanges,
        start_switches=start_switches,
        # An empty array need not survive a tool's code generation.
        held_count=max(len(inputs), 1),
        icon=icon,
    )
    return files
