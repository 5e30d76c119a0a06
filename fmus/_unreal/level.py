"""Turns a level's thrusters, rotating movement and wind into the keys of a scene.

A number beside a property's name is Unreal's default for it.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from shaftnet.adapters._bodies.model import WORLD
from shaftnet.adapters._common.geometry import (
    X_AXIS,
    angles_of,
    minus,
    scaled,
    to_body,
    to_world,
)
from shaftnet.core import ModelError

from .components import CENTIMETRE, Component, components_of, rotator, times
from .t3d import read_actors

_GRAVITY, _MASS = 9.8, 100.0
# Meshes that ship with the engine, each 1 m across.
_BASIC_SHAPES = {
    f"/engine/basicshapes/{mesh}": shape
    for mesh, shape in (("cube", "box"), ("sphere", "sphere"), ("cylinder", "cylinder"))
}


def _tidy(vector: Sequence[float]) -> list[float]:
    """Without the rounding that rotations leave."""
    return [round(each, 12) + 0.0 for each in vector]


def _solid(component: Component) -> tuple[str | None, list[float]]:
    """Its shape, or None for a mesh that the export only names; and its `size`."""
    properties, kind = component.properties, component.block.unreal_class
    x, y, z = scale = [abs(each) for each in component.placement().scale]
    if kind == "boxcomponent":
        halves = properties.numbers("BoxExtent", X=32, Y=32, Z=32)
        return "box", _tidy(scaled(times(halves, scale), 2 * CENTIMETRE))
    if kind == "spherecomponent":
        return "sphere", _tidy([properties.number("SphereRadius", 32) * CENTIMETRE * min(scale)])
    shape = _BASIC_SHAPES.get("".join(properties.path("StaticMesh")[:1]))
    sizes = {"sphere": [min(scale) / 2], "cylinder": [max(x, y) / 2, z]}
    return shape, _tidy(sizes.get(shape or "", scale))


class Level:
    """`scene` holds the keys, and `notes` all that was left out or assumed."""

    def __init__(self, text: str) -> None:
        self.notes: list[str] = []
        self._bodies: dict[Component, dict[str, Any]] = {}
        self._actuators: list[dict[str, Any]] = []
        self._spun: dict[Component, None] = {}
        self._air: dict[str, Any] = {}
        self._names, self._repeats = {WORLD, "body"}, Counter[str]()
        self._from_blueprints: dict[Component, None] = {}
        readers: dict[str, Callable[[Component], None]] = {
            "physicsthrustercomponent": self._read_thruster,
            "rotatingmovementcomponent": self._read_rotation,
            "winddirectionalsourcecomponent": self._read_wind,
            "radialforcecomponent": lambda each: self._unsupported(each, "a radial force"),
            "physicsconstraintcomponent": lambda each: self._unsupported(each, "a constraint"),
        }
        for component in components_of(read_actors(text)):
            if reader := readers.get(component.block.unreal_class):
                reader(component)
            elif component.simulates:
                self._body(component)
        if not (self._bodies or self._actuators or self._air or self.notes):
            raise ModelError(
                "has no thruster, rotating movement, wind, or component that simulates physics; "
                "export the actors that have them"
            )
        self._finish_notes()
        lists = {"bodies": [*self._bodies.values()], "actuators": self._actuators, "air": self._air}
        world = {"gravity": _GRAVITY, "ground": False} if self._bodies else {}
        self.scene: dict[str, Any] = world | {key: each for key, each in lists.items() if each}

    def _note(self, component: Component, text: str) -> None:
        self.notes.append(f"{component.label!r}: {text}")

    def _unsupported(self, component: Component, what: str) -> None:
        self._note(component, f"{what} is unsupported, and is left out")

    def _name(self, component: Component) -> str:
        """A name that a scene takes and that nothing has yet."""
        letters = (c if c.isprintable() and c != "." else "_" for c in component.label.strip())
        name = stem = "".join(letters) or "actor"
        while name in self._names:
            self._repeats[stem] += 1
            name = f"{stem}_{self._repeats[stem] + 1}"
        self._names.add(name)
        if component.is_from_blueprint:
            self._from_blueprints[component] = None
        return name

    def _body(self, component: Component) -> dict[str, Any]:
        if component in self._bodies:
            return self._bodies[component]
        physics, placed = component.properties.struct("BodyInstance"), component.placement()
        has_mass = physics.switch("bOverrideMass", False)
        mass = physics.number("MassInKgOverride", _MASS) if has_mass else _MASS
        shape, size = _solid(component)
        if not has_mass:
            self._note(component, f"the export has no mass, so {_MASS:g} kg stands in; set `mass`")
        if not shape:
            self._note(component, "the export has no shape, so a box stands in; set `size`")
        if min(placed.scale) < 0:
            self._note(component, "a negative scale mirrors no direction here; check each `dir`")
        body = self._bodies[component] = {
            "name": self._name(component),
            "mass": mass,
            "shape": shape or "box",
            "size": size,
            "collides": False,
            "position": _tidy(placed.position),
            "orientation": _tidy(angles_of(placed.rotation)),
        }
        if not physics.switch("bEnableGravity", True):
            body["force"] = _tidy([0, 0, mass * _GRAVITY])
        return body

    def _read_thruster(self, thruster: Component) -> None:
        """It pushes what it is attached to along its own -x, in kg cm/s²."""
        placed, carriers = thruster.placement(), thruster.lineage()[1:]
        push = scaled(to_world(placed.rotation, X_AXIS), -1)
        strength = thruster.properties.number("ThrustStrength", 100)
        where: dict[str, Any] = {"dir": {"frame": WORLD, "v": _tidy(push)}}
        if carriers:
            # What simulates no physics is welded to the nearest that does.
            carrier = next((each for each in carriers if each.simulates), carriers[0])
            position, rotation, _ = carrier.placement()
            where = {
                "node": self._body(carrier)["name"],
                "at": _tidy(to_body(rotation, minus(placed.position, position))),
                "dir": _tidy(to_body(rotation, push)),
            }
            if not carrier.simulates:
                self._note(
                    thruster, "what it pushes simulates no physics, but is free to move here"
                )
        else:
            self._note(thruster, "it is attached to nothing; give it a `node`")
        actuator = {"name": self._name(thruster), "kind": "force", "magnitude": strength / 100}
        if not thruster.properties.switch("bAutoActivate", False):
            self._note(thruster, "it lacks Auto Activate, so it starts off; set `on = true`")
            where["on"] = False
        self._actuators.append(actuator | where)

    def _read_rotation(self, movement: Component) -> None:
        """Each tick turns by the rotator rate × tick, so the three rates add as one vector."""
        properties = movement.properties
        spin = rotator(properties, "RotationRate", yaw=180)
        turned = movement.referred("UpdatedComponent") or movement.root()
        if any(properties.numbers("PivotTranslation", X=0, Y=0, Z=0)):
            self._unsupported(movement, "a pivot translation")
        if not turned or not (speed := math.hypot(*spin)):
            self._note(movement, "it turns nothing, and is left out")
            return
        if turned in self._spun:
            self._unsupported(movement, "a second rotation of one component")
            return
        self._spun[turned] = None
        node, axis = self._body(turned)["name"], _tidy(scaled(spin, 1 / speed))
        is_local = properties.switch("bRotationInLocalSpace", True)
        actuator = {
            "name": self._name(movement),
            "kind": "spin",
            "mode": "unstoppable",
            "node": node,
            "axis": axis if is_local else {"frame": WORLD, "v": axis},
            "speed": speed,
        }
        if not properties.switch("bAutoActivate", True):
            actuator |= {"mode": ["unstoppable", "switchable"], "on": False}
        self._actuators.append(actuator)

    def _read_wind(self, wind: Component) -> None:
        """It blows along its own x. Unreal gives its numbers no unit."""
        properties = wind.properties
        if properties.switch("bPointWind", False):
            self._unsupported(wind, "a point wind")
        elif not properties.switch("bAutoActivate", True):
            self._note(wind, "it is not active, and is left out")
        elif self._air:
            self._unsupported(wind, "a second directional wind")
        else:
            speed = properties.number("Speed", 0.1) * properties.number("Strength", 0.1)
            self._air = {"flow": _tidy(to_world(wind.placement().rotation, (speed, 0, 0)))}
            self._note(wind, "wind moves only a body with `drag`; give it to those that feel it")
            if wind.is_from_blueprint:
                self._from_blueprints[wind] = None

    def _finish_notes(self) -> None:
        for component in self._spun:
            if any(each in self._bodies for each in component.lineage()[1:]):
                self._note(
                    component, "it turns in place, and does not follow its carrier; join them"
                )
        for component in self._from_blueprints:
            self._note(
                component,
                "the export omits what its Blueprint sets, so defaults stand in; check its values",
            )
