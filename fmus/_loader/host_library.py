"""Builds c/host.c for this machine."""

from functools import cache
from pathlib import Path

from shaftnet.core._native.build import built_for_host


@cache
def host_library() -> str:
    """Its path."""
    return str(built_for_host("host", Path(__file__).parent / "c/host.c"))
