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
    PLATFORMS,
    RUNTIME_SOURCE,
    Platform,
    built_once,
    compile_c,
    kernel_sources,
)
from shaftnet.core._runtime.variables import Binding

from .._format.model_description import Interface, build_description
from .c_tables import Composite, Tables
from .universal import universal_binary

SHELL_FOLDER = Path(__file__).parent / "c"
# FMI 3.0 names a binary's folder by processor and system, as the ARM platforms are named already.
_PLATFORM_TUPLES = {
    "linux64": "x86_64-linux",
    "win64": "x86_64-windows",
    "darwin64": "x86_64-darwin",
}
# The FMI 3.0 shell calls calloc, free and vsnprintf. On Linux they are left for the loader to find
# in the host, whichever C library that has.
_FMI3_LIBRARIES = {"win64": ("-lapi-ms-win-crt-heap-l1-1-0", "-lapi-ms-win-crt-stdio-l1-1-0")}
_INTEL_MAC, _APPLE_SILICON = PLATFORMS["darwin64"], PLATFORMS["aarch64-darwin"]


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


def binary_folder(target: Platform, fmi: int) -> str:
    return _PLATFORM_TUPLES.get(target.name, target.name) if fmi == 3 else target.name


def fmi_header_licence(fmi: int) -> str:
    header = (fmi_header_folder() / f"fmi{fmi}Functions.h").read_text("utf-8", errors="replace")
    [notice] = re.findall(r"Copyright .*?SUCH DAMAGE\.", header, re.S)
    return re.sub(r"(?m)^   ", "", notice) + "\n"


def _common_headers() -> list[Path]:
    return [abi.SOURCE_FOLDER / name for name in ("steppable.h", "arithmetic.h")]


def _shell(fmi: int) -> Unit:
    own = [SHELL_FOLDER / name for name in (f"fmi{fmi}.c", "instance.c", "interface.h")]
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


def shared_sources(kinds: Sequence[Unit] = (), fmi: int = 2) -> list[Path]:
    """What a native FMU is built from, besides its tables. By default it is a network's."""
    return sorted({s for unit in (*(kinds or [_network()]), _shell(fmi)) for s in unit.sources})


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
    tables: Tables, kinds: Sequence[Unit], interface: Interface, targets: Sequence[Platform]
) -> dict[str, bytes]:
    identifier, fmi = interface.identifier, interface.fmi
    # FMI 2.0 hosts such as FMPy load darwin64 on Apple silicon too.
    is_universal = fmi == 2 and _INTEL_MAC in targets
    needed = list(dict.fromkeys([*targets, *[_APPLE_SILICON] * is_universal]))

    def build(target: Platform) -> bytes:
        units = (_shell(fmi), *kinds, Unit(RUNTIME_SOURCE, [RUNTIME_SOURCE]))
        objects = [_prebuilt_object(unit, target) for unit in units]
        name, own_folder = identifier + target.suffix, folder / target.name
        own_folder.mkdir()
        includes = sorted({include for unit in units for include in unit.includes})
        flags = (*COMPILE_FLAGS, *LINK_FLAGS, *includes, "-Wno-c23-extensions")
        libraries = _FMI3_LIBRARIES.get(target.name, ()) if fmi == 3 else ()
        compile_c([*flags, "../tables.c", *objects, *libraries, "-o", name], target, own_folder)
        return (own_folder / name).read_bytes()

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
            built = dict(zip(needed, pool.map(build, needed), strict=True))
    if is_universal:
        built[_INTEL_MAC] = universal_binary([built[_INTEL_MAC], built[_APPLE_SILICON]])
    return {f"binaries/{binary_folder(t, fmi)}/{identifier}{t.suffix}": built[t] for t in targets}


def native_files(
    lowered: Lowered | CModel,
    bindings: Sequence[Binding],
    interface: Interface,
    targets: Sequence[Platform],
) -> dict[str, bytes]:
    identifier, fmi = interface.identifier, interface.fmi
    kinds = units_of(lowered)
    included = "".join(f'#include "shaftnet/{kind.source.name}"\n' for kind in kinds)
    # In a message to the host, a lone # would start a reference to a variable.
    logged_names = [name.replace("#", "##") for name in interface.names]
    tables = Tables(lowered, bindings, logged_names, interface.guid, "exported")
    source = (
        "/* Generated by shaftnet. Compile this file alone; "
        f"it needs the FMI {fmi}.0 headers. */\n\n"
        f'#include "shaftnet/interface.h"\n{included}\n'
        f"{tables.source()}\n"
        "#define SN_EXPORTED (&exported_interface)\n"
        f"#ifndef FMI{fmi}_OVERRIDE_FUNCTION_PREFIX\n"
        f"#define FMI{fmi}_FUNCTION_PREFIX {identifier}_\n"
        "#endif\n"
        f'#include "shaftnet/fmi{fmi}.c"\n'
    )
    files = {f"sources/{identifier}.c": source.encode()}
    files |= {f"sources/shaftnet/{s.name}": s.read_bytes() for s in shared_sources(kinds, fmi)}
    if fmi == 3:
        files["sources/buildDescription.xml"] = build_description(identifier)
    return files | _binaries(tables, kinds, interface, targets)
