"""Everything that can take part in the bodies' FMU."""

from ._actuators._on_bodies import BodyDrives
from ._bodies._extension import Extension
from ._joints._extension import Joints
from ._mechanisms._meshes import Meshes
from ._mechanisms._ports import MechanismPorts
from ._mechanisms._winches import Winches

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
