"""The T3D format: nested `Begin` and `End` lines around `Key=value` lines.

Unreal ignores letter case in keywords and names, so they are looked up in lower case.
"""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr

_QUOTED = r'"(?:\\.|[^"\\])*"'
_BRACKET = re.compile(r"(begin|end)\s+(\w+)(.*)", re.IGNORECASE)
_PROPERTY = re.compile(r"(\w+)\s*=\s*(.*)")
_ATTRIBUTE = re.compile(rf"\b(\w+)=({_QUOTED}|\S*)")
_SEPARATOR = re.compile(rf"{_QUOTED}|[(),]")
_EXPORT_AGAIN = "export the level again"


class Property(NamedTuple):
    text: str
    line: int


class Properties(dict[str, Property]):
    """An export leaves out each property that has its default."""

    def text(self, key: str) -> str:
        text = self[key.lower()].text if key.lower() in self else ""
        return re.sub(r"\\(.)", r"\1", text[1:-1]) if re.fullmatch(_QUOTED, text) else text

    def _refusal(self, key: str, hint: str) -> ModelError:
        text, line = self[key.lower()]
        return ModelError(f"line {line}: {key} = {short_repr(text)}: {hint}")

    def number(self, key: str, default: float) -> float:
        try:
            number = float(self.text(key)) if key.lower() in self else default
        except ValueError:
            number = math.nan
        if not abs(number) < 1e30:
            raise self._refusal(key, "give a finite number, such as 1.5")
        return number

    def switch(self, key: str, default: bool) -> bool:
        word = self.text(key).lower() if key.lower() in self else str(default).lower()
        if word not in ("true", "false", "1", "0"):
            raise self._refusal(key, "give True or False")
        return word in ("true", "1")

    def struct(self, key: str) -> "Properties":
        """The members of a value such as (X=1,Y=2)."""
        text, line = self.get(key.lower(), ("()", 0))
        members = [_PROPERTY.fullmatch(item) for item in _items(text[1:-1]) if item]
        if not (text.startswith("(") and text.endswith(")") and all(members)):
            raise self._refusal(key, "give members as in (X=1.5,Y=2), with decimal points")
        return Properties({m[1].lower(): Property(m[2], line) for m in members if m})

    def numbers(self, key: str, **defaults: float) -> list[float]:
        members = self.struct(key)
        if members.keys() - set(map(str.lower, defaults)):
            raise self._refusal(key, f"give only {', '.join(defaults)}")
        return [members.number(name, default) for name, default in defaults.items()]

    def path(self, key: str) -> list[str]:
        """The names in a reference such as Class'/Game/Map.Map:Level.Actor.Mesh', in lower case."""
        text = self.text(key).lower()
        path = (text.split("'")[1] if "'" in text else text).strip('"')
        return [] if path in ("", "none") else re.split("[.:]", path)


def _items(text: str) -> Iterator[str]:
    """Splits at the commas that are outside brackets and quotes."""
    depth = start = 0
    for found in _SEPARATOR.finditer(text):
        depth += (found[0] == "(") - (found[0] == ")")
        if found[0] == "," and not depth:
            yield text[start : found.start()].strip()
            start = found.end()
    yield text[start:].strip()


@dataclass(eq=False)
class Block:
    """An actor or one of its components. `header` is what follows its `Begin`."""

    header: Properties = field(default_factory=Properties)
    properties: Properties = field(default_factory=Properties)
    components: dict[str, "Block"] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.header.text("Name")

    @property
    def unreal_class(self) -> str:
        """In lower case, without its package."""
        named = self.header.text("Class") or self.header.text("ExportPath").partition("'")[0]
        return named.rpartition(".")[2].lower()


def read_actors(text: str) -> Mapping[str, Block]:
    """By their names in lower case."""
    actors: dict[str, Block] = {}
    # The kind, the first line and the block of each `Begin` that is still open.
    opened: list[tuple[str, int, Block]] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if not (bracket := _BRACKET.match(line)):
            if opened and (found := _PROPERTY.match(line)):
                opened[-1][2].properties[found[1].lower()] = Property(found[2], number)
            continue
        kind = bracket[2].lower()
        if bracket[1].lower() == "end":
            if not opened or opened.pop()[0] != kind:
                raise ModelError(
                    f"line {number}: `End {bracket[2]}` matches no `Begin`; {_EXPORT_AGAIN}"
                )
            continue
        header = {k.lower(): Property(v, number) for k, v in _ATTRIBUTE.findall(bracket[3])}
        block = Block(Properties(header))
        name = block.name.lower()
        if kind == "actor":
            # Unreal renames a second actor of one name.
            actors[f"{name}\n{number}" if name in actors else name] = block
        elif kind == "object" and opened and opened[-1][0] == "actor":
            # A component is declared with its class, and opened again for its properties.
            block = opened[-1][2].components.setdefault(name, block)
        opened.append((kind, number, block))
    if opened:
        kind, number, _ = opened[-1]
        raise ModelError(
            f"line {number}: this {kind} has no `End`, as if cut short; {_EXPORT_AGAIN}"
        )
    if not actors:
        raise ModelError("has no `Begin Actor`; export the level from the editor as Unreal text")
    return actors
