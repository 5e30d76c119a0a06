"""Everything that can take part in the bodies' FMU."""

from ._actuators._on_bodies import BodyDrives
from ._extension import Extension
from ._joints import Joints
from ._mechanism_ports import MechanismPorts
from ._meshes import Meshes
from ._winches import Winches

EXTENSIONS: tuple[type[Extension], ...] = (
    Joints,
    BodyDrives,
    Meshes,
    Winches,
    MechanismPorts,
)
EXTENSION_KEYS = tuple(key for kind in EXTENSIONS for key in kind.keys)
# Those that a scene file states.
SCENE_KEYS = tuple(key for kind in EXTENSIONS for key in kind.keys if key not in kind.derived_keys)
