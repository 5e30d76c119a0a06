"""Drivetrains solved implicitly and exactly at coarse steps, and exported as FMUs."""

import importlib
from typing import TYPE_CHECKING, Any

from . import _notebook

if TYPE_CHECKING:
    from shaftnet.core import *  # noqa: F403
    from shaftnet.studies import fit as fit
    from shaftnet.studies import sweep as sweep

_SUBPACKAGES = ("adapters", "core", "declare", "fmus", "reports", "studies", "validation")
_STUDIES = ("fit", "sweep")

_notebook.register()


def __getattr__(name: str) -> Any:
    """The names of `shaftnet.core`, imported on first use so that `shaftnet --help` is quick."""
    if name in _SUBPACKAGES:
        return importlib.import_module("." + name, __name__)
    if name in _STUDIES:
        return getattr(__getattr__("studies"), name)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name == "__all__" or (not name.startswith("_") and name in __getattr__("__all__")):
        return getattr(__getattr__("core"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__getattr__("__all__"), *_STUDIES, *_SUBPACKAGES]
