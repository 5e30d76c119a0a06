"""Compiles C with the Zig toolchain, for any platform, and keeps the results in a user cache."""

import atexit
import contextlib
import hashlib
import importlib.metadata
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import platformdirs

from .._base.errors import SimulationError
from .._base.files import sha256, write_atomically
from .abi import SOURCE_FOLDER


@dataclass(frozen=True)
class Platform:
    name: str  # as in an FMU's binaries folder
    target: str
    suffix: str


PLATFORMS = {
    entry.name: entry
    for entry in (
        Platform("linux64", "x86_64-linux-gnu.2.17", ".so"),
        Platform("win64", "x86_64-windows-gnu", ".dll"),
        Platform("darwin64", "x86_64-macos.11.0", ".dylib"),
        Platform("aarch64-darwin", "aarch64-macos.11.0", ".dylib"),
        Platform("aarch64-linux", "aarch64-linux-gnu.2.17", ".so"),
    )
}
# FMUs have no binary for it, but a Python that is built for it can load nothing else.
WINDOWS_ON_ARM = Platform("aarch64-windows", "aarch64-windows-gnu", ".dll")

# With no C runtime a library loads anywhere, and links in a fraction of a second.
COMPILE_FLAGS = (
    *("-std=c99", "-O2", "-g0", "-mcpu=baseline", "-fPIC", "-fvisibility=hidden"),
    *("-ffreestanding", "-fno-math-errno", "-fno-stack-protector", "-fomit-frame-pointer"),
    # Most loops take a few rounds, so the padding before them costs more than it saves.
    "-falign-loops=1",
)
LINK_FLAGS = ("-shared", "-nostdlib", "-s")
RUNTIME_SOURCE = SOURCE_FOLDER / "freestanding.c"


def host_platform() -> Platform:
    if sysconfig.get_platform() == "win-arm64":
        return WINDOWS_ON_ARM
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    if sys.platform == "win32":
        name = "win64"
    elif sys.platform == "darwin":
        name = "aarch64-darwin" if is_arm else "darwin64"
    else:
        name = "aarch64-linux" if is_arm else "linux64"
    return PLATFORMS[name]


@cache
def cache_folder() -> Path:
    folder = Path(os.environ.get("SHAFTNET_CACHE") or platformdirs.user_cache_dir("shaftnet"))
    with contextlib.suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK):
            return folder.resolve()
    # With no writable home, each process compiles for itself.
    folder = Path(tempfile.mkdtemp(prefix="shaftnet-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def compile_c(arguments: Sequence[str | Path], target: Platform, folder: Path) -> None:
    """Runs the compiler in `folder`."""
    command = [sys.executable, "-m", "ziglang", "cc", "-target", target.target, *arguments]
    zig_caches = {
        "ZIG_GLOBAL_CACHE_DIR": str(cache_folder() / "zig"),
        "ZIG_LOCAL_CACHE_DIR": str(folder / "zig-cache"),
    }
    run = subprocess.run(
        command, cwd=folder, env=os.environ | zig_caches, capture_output=True, errors="replace"
    )
    if run.returncode:
        raise SimulationError(
            f"compiling for {target.name} failed; check the free disk space, and that "
            f"`python -m ziglang version` runs:\n{run.stderr.strip()}"
        )


def _is_whole(cached: Path, checksum: Path) -> bool:
    """A full disk or a power cut can leave a file empty or damaged, and loading it may crash."""
    try:
        return checksum.read_bytes() == sha256(cached).encode()
    except OSError:
        return False


def built_once(
    name: str, target: Platform, sources: Iterable[Path], build: Callable[[Path], None]
) -> Path:
    """The cached file `name`, which `build` makes in the folder that it is given."""
    recipe = (target, COMPILE_FLAGS, LINK_FLAGS, importlib.metadata.version("ziglang"))
    digest = hashlib.sha256(repr(recipe).encode())
    for source in sources:
        digest.update(source.read_bytes())
    cached = cache_folder() / f"{target.name}-{digest.hexdigest()[:20]}-{name}"
    checksum = cached.with_name(cached.name + ".sha256")
    if not _is_whole(cached, checksum):
        with tempfile.TemporaryDirectory(prefix="shaftnet-") as folder:
            build(Path(folder))
            # Another process may have built it meanwhile, and Windows cannot replace a loaded DLL.
            if not _is_whole(cached, checksum):
                built = Path(folder) / name
                write_atomically(cached, built.read_bytes())
                write_atomically(checksum, sha256(built).encode())
    return cached


def export_attribute() -> str:
    """What marks a function for export from a library for this machine."""
    is_windows = host_platform().suffix == ".dll"
    return "__declspec(dllexport)" if is_windows else '__attribute__((visibility("default")))'


def built_for_host(
    stem: str, source: Path, flags: Iterable[str] = (), included: Iterable[Path] = ()
) -> Path:
    """A shared library for this machine, built again if `source` or what is `included` changes."""
    host = host_platform()
    name = stem + host.suffix
    arguments = (*COMPILE_FLAGS, *LINK_FLAGS, *flags, str(source), str(RUNTIME_SOURCE), "-o", name)
    sources = dict.fromkeys([*included, source, RUNTIME_SOURCE])
    return built_once(name, host, sources, lambda folder: compile_c(arguments, host, folder))


def kernel_sources() -> list[Path]:
    """kernel.c and all that it includes."""
    return sorted(set(SOURCE_FOLDER.glob("*.[ch]")) - {RUNTIME_SOURCE})


def kernel_library() -> Path:
    """The kernel as a shared library for this machine."""
    flags = [f"-DSN_API={export_attribute()}"]
    return built_for_host("kernel", SOURCE_FOLDER / "kernel.c", flags, kernel_sources())
