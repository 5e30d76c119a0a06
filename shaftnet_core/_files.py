"""Reading text as people save it, and writing files whole or not at all."""

import codecs
import os
import shutil
import uuid
from pathlib import Path

from ._errors import ModelError

FilePath = str | os.PathLike[str]


def read_bytes(path: FilePath) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise ModelError(f"{path}: cannot be read ({error.strerror}); check the path") from None


def read_text(path: FilePath) -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark, or else Windows-1252."""
    data = read_bytes(path)
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in data[:2]:
        encodings = ["utf-16-be" if data[0] == 0 else "utf-16-le"]
    else:
        encodings = ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text.replace("\r\n", "\n").replace("\r", "\n")
    raise ModelError(f"{path}: is not a text file; save it as UTF-8 text")


def write_atomically(path: FilePath, data: bytes) -> None:
    """On any failure, whatever was at `path` is still there."""
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        # A device or pipe must be written to, not replaced.
        target.write_bytes(data)
        return
    target = target.resolve()
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(data)
        if target.is_file():
            shutil.copymode(target, partial)
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        if partial.exists():
            partial.unlink()
