"""Builds c/host.c for this machine."""

from functools import cache, partial
from pathlib import Path

from shaftnet.core._native.build import (
    COMPILE_FLAGS,
    LINK_FLAGS,
    RUNTIME_SOURCE,
    built_once,
    compile_c,
    host_platform,
)


@cache
def host_library() -> str:
    """Its path."""
    host, sources = host_platform(), (Path(__file__).parent / "c/host.c", RUNTIME_SOURCE)
    name = "host" + host.suffix
    arguments = (*COMPILE_FLAGS, *LINK_FLAGS, *sources, "-o", name)
    return str(built_once(name, host, sources, partial(compile_c, arguments, host)))
