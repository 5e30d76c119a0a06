"""The reference page of the assemblies that ship with shaftnet, from their own files."""

from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from shaftnet.core._language.scope import SIGNALS
from shaftnet.core._model.assembly_files import library_files
from shaftnet.core._model.check import check_model

from ._markdown import grid, page, unit_text

# How the meaning of a signal starts that a later version may change or drop.
INTERNAL = "Internal. "
_INTRODUCTION = """
# The library

These [assemblies](../guides/assemblies.md) ship with shaftnet. Use one as
`{ name = "governor", library = "speed-controller" }`, and bind its parameters, inputs and tables
there.

An assembly also has signals for its own workings. They show in results and FMUs, with a description
that starts with "Internal". Only the signals on this page are promised to later versions.
"""


def _sections(name: str, file: Path) -> Iterator[str]:
    """The comment at the file's top describes it."""
    lines = file.read_text(encoding="utf-8").splitlines()
    comment = (line[2:] for line in takewhile(lambda line: line.startswith("#"), lines))
    yield from (f"## `{name}`", "\n".join(comment))
    model = check_model({"assemblies": [{"name": "it", "library": name}]})
    own = model.assemblies[0].model
    scope = own.scopes[0]
    for kind, entries in scope.definitions.items():
        yield grid(
            [
                {
                    kind[:-1].capitalize(): f"`{key}`",
                    "Default": "" if kind == SIGNALS else f"`{_plain(entry.written_value)}`",
                    "Unit": unit_text(entry.unit),
                    "Meaning": entry.meaning,
                }
                for key, entry in entries.items()
                if not entry.meaning.startswith(INTERNAL)
            ]
        )
    if tables := [
        {"Table": f"`{key}`", "Unit": unit_text(t.unit), "Meaning": t.written.get("meaning", "")}
        for key, t in scope.tables.items()
    ]:
        yield grid(tables)
    if own.parts:
        yield "Its parts are " + ", ".join(f"`{part.name}`" for part in own.parts) + "."


def _plain(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)


def library_page() -> str:
    blocks = (block for each in library_files().items() for block in _sections(*each))
    return page(_INTRODUCTION, *blocks)
