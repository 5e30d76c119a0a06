"""An FMU's files in a temporary folder."""

import contextlib
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from pathlib import Path

from shaftnet.core import ModelError, SimulationError
from shaftnet.core._base.files import FilePath, sha256
from shaftnet.core._native.build import cache_folder, host_platform

from .._format.archive import open_archive
from .._format.read_description import read_fmu

# FMI 3.0's names for Intel's folders, and the folders of FMI 2.0 where some tools put ARM code.
_OTHER_FOLDERS = {
    "linux64": "x86_64-linux",
    "win64": "x86_64-windows",
    "darwin64": "x86_64-darwin",
    "aarch64-linux": "linux64",
    "aarch64-darwin": "darwin64",
}


def _temporary_roots() -> Iterator[Path]:
    yield Path(tempfile.gettempdir())
    yield cache_folder()
    yield Path(os.environ.get("PUBLIC", "/") if os.name == "nt" else "/tmp")


def _make_folder(needs_python: bool) -> Path:
    """A Python FMU needs a plain path: pythonfmu crashes on any escape in its URI but %20."""
    for root in _temporary_roots():
        if not needs_python or "%" not in root.absolute().as_uri().replace("%20", ""):
            with contextlib.suppress(OSError):
                return Path(tempfile.mkdtemp(prefix="shaftnet-", dir=root)).absolute()
    raise SimulationError(
        "found no folder to unpack an FMU in; set TMPDIR to a writable one whose path has only "
        "ASCII letters, digits and spaces"
    )


def _remove_folder(folder: Path, owner: int) -> None:
    # A forked worker must leave its parent's files alone.
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def temporary_folder(owner: object, needs_python: bool = False) -> Path:
    """A new folder, which lasts as long as `owner`."""
    folder = _make_folder(needs_python)
    weakref.finalize(owner, _remove_folder, folder, os.getpid())
    return folder


def _has_arm_code(library: Path) -> bool:
    """By the header of an ELF file, a Mach-O file, or a universal one with its list of parts."""
    with library.open("rb") as file:
        header = file.read(128)
    if header.startswith(b"\xca\xfe\xba"):
        return b"\x01\0\0\x0c" in header
    return header[18:20] == b"\xb7\0" if header[1:4] == b"ELF" else header[4:8] == b"\x0c\0\0\x01"


def _library_in(folder: Path, identifier: str) -> Path | None:
    host = host_platform()
    for name in (host.name, _OTHER_FOLDERS.get(host.name, host.name)):
        library = folder / "binaries" / name / (identifier + host.suffix)
        may_be_intel = host.name.startswith("aarch64") and name != host.name
        if library.is_file() and (not may_be_intel or _has_arm_code(library)):
            return library
    return None


class Unpacked:
    """An FMU's files in a temporary folder, which lasts as long as this object."""

    def __init__(self, path: FilePath, label: str = "") -> None:
        self.contents = read_fmu(path)
        self.sha256 = sha256(path)
        self.folder = temporary_folder(self, self.contents.needs_python)
        with open_archive(path) as archive:
            archive.unpack(self.folder)
        if (library := _library_in(self.folder, self.contents.identifier)) is None:
            has, host = ", ".join(self.contents.platforms) or "no platform", host_platform().name
            raise ModelError(f"{label or path}: has binaries for {has}; export it for {host} too")
        self.library = library
