"""Every kind of link, by the `kind` that a file gives."""

from ._clutches import Clutch, Freewheel
from ._converter import Converter
from ._gears import Gear, Gearbox, Planetary, Rack
from ._links import Differential, Link, Shaft
from ._springs import Drum, Spring

_CLASSES = (
    *(Shaft, Gear, Clutch, Differential, Spring),
    *(Planetary, Freewheel, Converter, Gearbox, Rack, Drum),
)
LINK_KINDS: dict[str, type[Link]] = {link.model_fields["kind"].default: link for link in _CLASSES}
