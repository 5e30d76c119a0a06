"""Every kind of link, by the `kind` that a file gives."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from ..._declaration.document import Entry, Kinds, Table, table_of
from ..._declaration.element import Element
from .bar import Bar
from .base import Link
from .cardan import Cardan
from .clutches import Clutch, Freewheel
from .converter import Converter
from .gears import Gear, Gearbox, Planetary, Rack
from .mesh import Mesh
from .own_kinds import OwnKind
from .shafts import Differential, Shaft
from .springs import Drum, Spring

_CLASSES = (
    *(Shaft, Gear, Clutch, Differential, Spring),
    *(Planetary, Freewheel, Converter, Gearbox, Rack, Drum, Bar, Cardan, Mesh),
)
LINK_KINDS: dict[str, type[Link]] = {link.model_fields["kind"].default: link for link in _CLASSES}


class LinkKinds(Kinds):
    """The choice between the built-in kinds, which from Python also takes a user's own."""

    @cached_property
    def elements(self) -> tuple[type[Element], ...]:
        return (*_CLASSES, Link)

    def choose(self, entry: Mapping[str, Any]) -> Table | None:
        if isinstance(kind := entry.get("kind"), OwnKind):
            return table_of(type(kind.link))
        return super().choose(entry)

    def build(self, entry: Entry) -> Any:
        if isinstance(kind := entry.get("kind"), OwnKind):
            return type(kind.link)(**entry | {"kind": kind.link.stated_fields()["kind"]})
        return super().build(entry)
