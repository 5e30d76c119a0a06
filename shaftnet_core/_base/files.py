"""Reading text as people save it, and writing files whole or not at all."""

import codecs
import contextlib
import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from .errors import ModelError
from .limits import MOST_FILE_BYTES, MOST_MODEL_BYTES, size_text

FilePath = str | os.PathLike[str]
EXAMPLES = Path(__file__).absolute().parents[2] / "examples"
_CHUNK_BYTES = 1 << 20


def unreadable(path: FilePath, error: Exception) -> ModelError:
    # Between double quotes, the \t of data\tyre.tir is a tab.
    has_backslash = not str(path).isprintable() or (os.sep == "/" and "\\" in str(path))
    hint = "write / between folders" if has_backslash else "check the path"
    if Path(path).parent.name == EXAMPLES.name and EXAMPLES / Path(path).name in EXAMPLES.glob("*"):
        hint += f", or copy shaftnet's own examples from {EXAMPLES}"
    return ModelError(f"{path}: cannot be read ({getattr(error, 'strerror', error)}); {hint}")


def read_bytes(path: FilePath, most: float = MOST_FILE_BYTES) -> bytes:
    """Refuses a file of over `most` bytes."""
    pieces, size = [], 0
    try:
        with Path(path).open("rb") as file:
            # A pipe or device states no size, and may never end.
            stated = os.fstat(file.fileno()).st_size
            while max(size, stated) <= most and (piece := file.read(_CHUNK_BYTES)):
                pieces.append(piece)
                size += len(piece)
    except (OSError, ValueError) as error:
        raise unreadable(path, error) from None
    if max(size, stated) > most:
        raise ModelError(
            f"{path}: is over the limit of {size_text(most)} for such a file; check that it is "
            "the right one, or thin it out"
        )
    return b"".join(pieces)


def sha256(path: FilePath) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _encodings(data: bytes) -> list[str]:
    if data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return ["utf-32"]
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ["utf-16"]
    if b"\0" in data[:2]:
        return ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    return ["utf-8", "cp1252"]


def read_text(path: FilePath, most: float = MOST_MODEL_BYTES) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark, or else Windows-1252."""
    data = read_bytes(path, most).removeprefix(codecs.BOM_UTF8)
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise ModelError(
            f"{path}: is not a text file but a workbook or archive; save it as CSV or UTF-8 text"
        )
    for encoding in _encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            # Joined files have byte-order marks inside, and DOS ends a file with Ctrl-Z.
            text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
            return text.replace("\n\ufeff", "\n").lstrip("\ufeff").removesuffix("\x1a")
    raise ModelError(f"{path}: is not a text file; save it as UTF-8 text")


@contextlib.contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Yields a new file, which takes the place of `path` unless the block raises an exception."""
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        # A device or pipe must be written to, not replaced.
        with target.open("wb") as device:
            yield device
        return
    target = target.resolve()
    partial = target.with_name(f"{target.name[:50]}.{uuid.uuid4().hex[:12]}.partial")
    try:
        with partial.open("w+b") as file:
            yield file
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        if error.filename not in (None, str(partial)):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()


def write_atomically(path: FilePath, data: bytes) -> None:
    """On any failure, whatever was at `path` is still there."""
    with replacing(path) as file:
        file.write(data)
