"""The native runtime: a kind of model, its tables and the FMI shell, as sources and binaries."""

import importlib.util
import os
import re
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from shaftnet.adapters._common.c_model import CModel
from shaftnet.core._compiler.tables import Lowered
from shaftnet.core._native import abi
from shaftnet.core._native.build import (
    COMPILE_FLAGS,
    LINK_FLAGS,
    RUNTIME_SOURCE,
    Platform,
    built_once,
    compile_c,
    kernel_sources,
)
from shaftnet.core._runtime.variables import Binding

from .._format.model_description import Interface
from .c_tables import Composite, Tables

SHELL_FOLDER = Path(__file__).parent / "c"


class Unit(NamedTuple):
    """A C file that is compiled once for each platform, and then linked into every FMU."""

    source: Path
    # It and all that it includes.
    sources: Sequence[Path]
    # If it defines a kind: the header that declares that kind's tables.
    header: str = ""

    @property
    def includes(self) -> list[str]:
        return sorted({f"-I{source.parent}" for source in self.sources})


def package_folder(name: str) -> Path:
    """The folder of an installed package, found without importing it."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{name} is not installed; reinstall shaftnet with pip")
    return Path(spec.origin).parent


def fmi_header_folder() -> Path:
    return package_folder("fmpy") / "c-code"


def fmi_header_licence() -> str:
    header = (fmi_header_folder() / "fmi2Functions.h").read_text("utf-8", errors="replace")
    [notice] = re.findall(r"Copyright .*?SUCH DAMAGE\.", header, re.S)
    return re.sub(r"(?m)^   ", "", notice) + "\n"


def _common_headers() -> list[Path]:
    return [abi.SOURCE_FOLDER / name for name in ("steppable.h", "arithmetic.h")]


def _shell() -> Unit:
    own = [SHELL_FOLDER / name for name in ("fmi2.c", "instance.c", "interface.h")]
    return Unit(own[0], [*own, *_common_headers()])


def _network() -> Unit:
    source = SHELL_FOLDER / "network.c"
    return Unit(source, [source, *kernel_sources()], "kernel.h")


def units_of(model: Lowered | CModel) -> list[Unit]:
    """The kinds that step a model, each once."""
    if isinstance(model, Lowered):
        return [_network()]
    kind = model.kind
    if not isinstance(model, Composite):
        return [Unit(kind.source, kind.sources, f"{kind.name}.h")]
    own = [kind.source, kind.source.with_suffix(".h"), *_common_headers()]
    kinds = {unit.source.name: unit for member in model.members for unit in units_of(member)}
    return [*(kinds[name] for name in sorted(kinds)), Unit(kind.source, own, f"{kind.name}.h")]


def shared_sources(kinds: Sequence[Unit] = ()) -> list[Path]:
    """What a native FMU is built from, besides its tables. By default it is a network's."""
    return sorted({s for unit in (*(kinds or [_network()]), _shell()) for s in unit.sources})


def _prebuilt_object(unit: Unit, target: Platform) -> Path:
    name = unit.source.stem + ".o"
    flags = (*COMPILE_FLAGS, *unit.includes, f"-I{fmi_header_folder()}", "-DSN_KIND=")
    arguments = (*flags, "-c", str(unit.source), "-o", name)
    return built_once(name, target, unit.sources, partial(compile_c, arguments, target))


def _embedded(folder: Path, c_type: str, name: str, table: NDArray[Any]) -> str:
    """A table as raw bytes, which compile far faster than numbers and suit every platform."""
    (folder / f"{name}.bin").write_bytes(table.tobytes() or b"\0")
    return (
        f"_Alignas(double) static const unsigned char {name}_bytes[] = {{\n"
        f'#embed "{name}.bin"\n}};\n'
        f"#define {name} ((const {c_type} *){name}_bytes)\n"
    )


def _binaries(
    tables: Tables, kinds: Sequence[Unit], identifier: str, targets: Sequence[Platform]
) -> dict[str, bytes]:
    def build(target: Platform) -> tuple[str, bytes]:
        units = (_shell(), *kinds, Unit(RUNTIME_SOURCE, [RUNTIME_SOURCE]))
        objects = [_prebuilt_object(unit, target) for unit in units]
        name, own_folder = identifier + target.suffix, folder / target.name
        own_folder.mkdir()
        includes = sorted({include for unit in units for include in unit.includes})
        flags = (*COMPILE_FLAGS, *LINK_FLAGS, *includes, "-Wno-c23-extensions")
        compile_c([*flags, "../tables.c", *objects, "-o", name], target, own_folder)
        return f"binaries/{target.name}/{name}", (own_folder / name).read_bytes()

    with tempfile.TemporaryDirectory(prefix="shaftnet-") as temporary:
        folder = Path(temporary)
        declarations = "".join(
            f'#include "{kind.header}"\nextern const sn_steppable sn_{kind.source.stem};\n'
            for kind in kinds
        )
        (folder / "tables.c").write_text(
            f'#include "interface.h"\n{declarations}'
            f"{tables.source(partial(_embedded, folder))}\n"
            "const sn_interface *const sn_exported = &exported_interface;\n"
        )
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return dict(pool.map(build, targets))


def native_files(
    lowered: Lowered | CModel,
    bindings: Sequence[Binding],
    interface: Interface,
    targets: Sequence[Platform],
) -> dict[str, bytes]:
    identifier = interface.identifier
    kinds = units_of(lowered)
    included = "".join(f'#include "shaftnet/{kind.source.name}"\n' for kind in kinds)
    # In a message to the host, a lone # would start a reference to a variable.
    logged_names = [name.replace("#", "##") for name in interface.names]
    tables = Tables(lowered, bindings, logged_names, interface.guid, "exported")
    source = (
        "/* Generated by shaftnet. Compile this file alone; it needs the FMI 2.0 headers. */\n\n"
        f'#include "shaftnet/interface.h"\n{included}\n'
        f"{tables.source()}\n"
        "#define SN_EXPORTED (&exported_interface)\n"
        "#ifndef FMI2_OVERRIDE_FUNCTION_PREFIX\n"
        f"#define FMI2_FUNCTION_PREFIX {identifier}_\n"
        "#endif\n"
        '#include "shaftnet/fmi2.c"\n'
    )
    files = {f"sources/{identifier}.c": source.encode()}
    files |= {f"sources/shaftnet/{path.name}": path.read_bytes() for path in shared_sources(kinds)}
    return files | _binaries(tables, kinds, identifier, targets)
