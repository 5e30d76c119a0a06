"""Reads the energy cases' files, so that a bad one is reported before anything runs."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from shaftnet.core import ModelError

from ..common import reference_file


def find(folder: Path, name: str) -> Path:
    cure = "the manual's page on case files lists what the folder must hold"
    return reference_file(folder, name, cure).absolute()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except ModelError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        fault = f"has no {error}" if isinstance(error, KeyError) else f"cannot be read: {error}"
        raise ModelError(f"{path}: {fault}; use the file as it was published") from error


@contextmanager
def figures(folder: Path, name: str) -> Iterator[dict[str, Any]]:
    """A JSON file's figures. One that the block misses is reported as the file's fault."""
    path = find(folder, name)
    with reading(path):
        yield json.loads(path.read_bytes())
