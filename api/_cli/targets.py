"""Refuses a file to write before the work starts, so that no result or source is lost."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

# While a command runs: the path of each file that it has opened to read.
_records: list[set[str]] = []


def _note_read(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and _records:
        path, _, flags = arguments
        if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_CREAT):
            _records[-1].add(os.fsdecode(path))


@cache
def _listen() -> None:
    sys.addaudithook(_note_read)


@contextlib.contextmanager
def recording_reads() -> Iterator[None]:
    """Python reports each file that it opens, so no reader is missed, not even a user's block."""
    _listen()
    _records.append(set())
    try:
        yield
    finally:
        _records.pop()


def _refusal(message: str) -> Exception:
    # Imported only now, so that `--help` is quick.
    from shaftnet.core import ModelError

    return ModelError(message)


def _is_same(target: Path, other: Path) -> bool:
    with contextlib.suppress(OSError, ValueError):
        return target.samefile(other)
    return False


def check_unused(target: Path, others: Iterable[Path | None] = ()) -> None:
    """Refuses a file that the command has read, or one of the `others` that it reads or writes."""
    named = list(filter(None, others))
    read = map(Path, list(_records[-1])) if _records and target.is_file() else ()
    is_named = any(target.resolve() == other.resolve() for other in named)
    if is_named or any(_is_same(target, other) for other in (*named, *read)):
        raise _refusal(f"{target}: this command uses that file already; name another")


def check_folder(folder: Path, target: Path) -> None:
    """Refuses `target` if no file can be made in `folder`."""
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise _refusal(
            f"{target}: the folder {folder} cannot be written to ({error.strerror}); name another"
        ) from None


def check_table_name(target: Path, csv_suffixes: Iterable[str] = (".csv",)) -> None:
    """Refuses a result's file if its name asks for a format that cannot be written."""
    from shaftnet.core._base.optional import require_h5py

    if target.suffix.lower() == ".nc":
        require_h5py()
    elif target.suffix.lower() not in csv_suffixes:
        raise _refusal(f"{target}: end the name in .csv, or in .nc for NetCDF")


def check_writable(target: Path, others: Iterable[Path | None] = ()) -> None:
    """Call it once the model and its inputs have been read."""
    if target.is_dir():
        raise _refusal(f"{target}: is a folder; name a file in it")
    if target.is_file() or not target.exists():  # and not a device or a pipe
        if not (folder := target.resolve().parent).is_dir():
            raise _refusal(f"{target}: the folder {target.parent} does not exist; create it first")
        check_folder(folder, target)
    check_unused(target, others)
