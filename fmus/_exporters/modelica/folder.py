"""Writes a package's folder whole or not at all, and never over a user's own work."""

import hashlib
import shutil
import uuid
from collections.abc import Mapping
from pathlib import Path

from shaftnet.core import ModelError
from shaftnet.core._base.files import FilePath

_MANIFEST = "Resources/exported.sha256"
_FILE_BROWSER_LITTER = (".DS_Store", "Thumbs.db")


def _manifest_line(name: str, data: bytes) -> str:
    # Version control may have changed the line ends.
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest() + "  " + name


def _check_replaceable(path: FilePath, folder: Path) -> None:
    """A Modelica editor saves a user's models into the package, so every file is looked at."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / _MANIFEST).is_file():
        raise ModelError(f"{path}: exists and is no earlier export; remove it or give another path")
    exported = (folder / _MANIFEST).read_text("utf-8", errors="replace").splitlines()
    for file in sorted(folder.rglob("*")):
        name = file.relative_to(folder).as_posix()
        if file.is_dir() or name == _MANIFEST or file.name in _FILE_BROWSER_LITTER:
            continue
        if not file.is_file() or _manifest_line(name, file.read_bytes()) not in exported:
            raise ModelError(
                f"{path}: {name} was added or edited after the last export, and would be lost; "
                "move it out of the folder or give another path"
            )


def _swap(new: Path, folder: Path, aside: Path) -> None:
    if folder.exists():
        folder.rename(aside)
    try:
        new.rename(folder)
    except BaseException:
        if aside.exists():
            aside.rename(folder)
        raise
    shutil.rmtree(aside, ignore_errors=True)


def write_folder(path: FilePath, files: Mapping[str, bytes]) -> None:
    folder = Path(path).resolve()
    _check_replaceable(path, folder)
    manifest = "".join(_manifest_line(name, data) + "\n" for name, data in sorted(files.items()))
    partial = folder.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.mkdir()
        for name, data in {**files, _MANIFEST: manifest.encode()}.items():
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            (partial / name).write_bytes(data)
        _swap(partial, folder, partial.with_suffix(".replaced"))
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)
