"""Lists a class's declared fields in its docstring, for `help` and for the manual's API page."""

from collections.abc import Mapping
from inspect import cleandoc


def add_section(cls: type, heading: str, entries: Mapping[str, str]) -> None:
    """Appends a Google-style section. A class with no docstring is internal, and gets none."""
    if cls.__doc__ and entries:
        lines = (f"    {name}: {text}" for name, text in entries.items())
        cls.__doc__ = "\n".join([cleandoc(cls.__doc__), "", f"{heading}:", *lines])


def described(meaning: str, unit: str | None) -> str:
    return f"{meaning} ({unit})." if unit else f"{meaning}."


def summary_of(cls: type) -> str:
    """An element's docstring as it was written, on one line."""
    return " ".join((cls.__doc__ or "").partition("\n\nArgs:\n")[0].split())
