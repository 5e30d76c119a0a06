"""Every kind of link, by the `kind` that a file gives."""

from .base import Link
from .clutches import Clutch, Freewheel
from .converter import Converter
from .gears import Gear, Gearbox, Planetary, Rack
from .shafts import Differential, Shaft
from .springs import Drum, Spring

_CLASSES = (
    *(Shaft, Gear, Clutch, Differential, Spring),
    *(Planetary, Freewheel, Converter, Gearbox, Rack, Drum),
)
LINK_KINDS: dict[str, type[Link]] = {link.model_fields["kind"].default: link for link in _CLASSES}
