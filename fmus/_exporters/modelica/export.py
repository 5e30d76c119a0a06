"""Exports a network or a scene as a Modelica package that steps C sources in a sampled block."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.doubts import warn
from shaftnet.core._base.files import FilePath
from shaftnet.core._native.build import kernel_sources
from shaftnet.core._network import model_of

from ..._builder.c_tables import Composite, Tables
from ..._builder.native import SHELL_FOLDER, units_of
from ..._format.identifiers import identifier
from ..._format.model_description import generation_tool
from ..._scenes.scene import Scene, prepared_of
from ..scene import checked_step, native_scene, needs_of_python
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


def export_modelica(
    network: ShaftNetwork | Scene,
    path: FilePath,
    *,
    current: bool = False,
    step: float | str | None = None,
) -> Path:
    """Writes a network or a native scene as a Modelica package, whole or not at all.

    Args:
        network: What to export. It becomes the block `<package>.Drivetrain`.
        path: The folder to write, whose name is the package's. An earlier export there is
            replaced, unless it was edited.
        current: Whether the values that `set` has changed become a network's start values.
        step: For a scene, as in `export_fmu` (s). It is also the block's default `samplePeriod`.

    Returns:
        The path of the folder.

    Raises:
        ModelError: The folder's name cannot be a package's, the folder holds other work, the
            network has flanges and the method "precise", or the scene needs Python.
    """
    step = checked_step(network, step, current)
    package = Path(path).resolve().name
    if package in _RESERVED or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", package):
        reason = "is reserved in Modelica" if package in _RESERVED else "is no Modelica identifier"
        raise ModelError(
            f"{path}: the folder's name is the package's, and {package!r} {reason}; "
            f"name it `{_package_name(package)}`"
        )
    if isinstance(network, Scene):
        prepared = prepared_of(network)
        if needs := ", ".join(needs_of_python(prepared.layout)):
            raise ModelError(
                f"a Modelica block is all C, and the scene needs Python for {needs}; leave that "
                "out, or export an FMU"
            )
        warn(*prepared.warnings)
        flanged = FlangedNetwork(*native_scene(prepared, step), [], [], [], [], -1)
    else:
        flanged = connect_flanges(model_of(network, current))
        step = 0.001 if flanged.connectors else 0.01
    write_folder(path, _package_files(flanged, package, network.name, step))
    return Path(path)


def default_package_name(network: ShaftNetwork | Scene) -> str:
    return _package_name(network.name)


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


def _texts(sources: Iterable[Path]) -> dict[str, bytes]:
    return {source.name: source.read_text("utf-8").encode() for source in sources}


def _digest(texts: Mapping[str, bytes]) -> str:
    return "0x" + hashlib.sha256(b"".join(texts.values())).hexdigest()[:15]


def _shared_sources() -> dict[str, bytes]:
    shell = (SHELL_FOLDER / "interface.h", SHELL_FOLDER / "network.c")
    return _texts((*kernel_sources(), *shell, *sorted(_HERE.glob("c/*.c"))))


def _package_files(
    network: FlangedNetwork, package: str, name: str, period: float
) -> dict[str, bytes]:
    lowered, bindings = network.lowered, network.bindings
    signals, flanges, start_switches = block_variables(
        [binding.variable for binding in bindings], network.connectors, network.start_switches
    )
    inputs = [signal for signal in signals if signal.variable.role == "input"]
    outputs = [signal for signal in signals if signal.variable.role == "output"]
    prefix = f"shaftnet_{package}"
    icon = lay_out_icon(inputs, outputs, flanges)
    shared, is_scene = _shared_sources(), isinstance(lowered, Composite)
    units = (unit for unit in units_of(lowered) if unit.source.name not in shared)
    kinds = {unit.source.stem: _texts(unit.sources) for unit in units}
    files = {
        f"Resources/Include/shaftnet/{file}": text
        for texts in (shared, *kinds.values())
        for file, text in texts.items()
    }
    files[f"Resources/Include/{prefix}.c"] = _render(
        "modelica_tables.c",
        package=package,
        prefix=prefix,
        network=network,
        sources_digest=_digest(shared),
        kinds={kind: _digest(texts) for kind, texts in kinds.items()},
        tables=Tables(lowered, bindings, [s.name for s in signals], "", prefix).source(),
    )
    files["package.mo"] = _render(
        "package.mo",
        package=package,
        prefix=prefix,
        title=modelica_string(f"The {'scene' if is_scene else 'shaft network'} {name}"),
        what="scene" if is_scene else "network",
        period=period,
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
