"""A level's components, attached to each other and placed in right-handed axes and metres."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shaftnet.adapters._common.geometry import (
    IDENTITY,
    ZERO,
    Rotation,
    Triple,
    from_angles,
    plus,
    product,
    rotation_of,
    to_world,
)
from shaftnet.core import ModelError

from .t3d import Block, Properties

CENTIMETRE = 0.01


def rotator(properties: Properties, key: str, yaw: float = 0.0) -> Triple:
    """Roll, pitch and yaw in rad. Unreal's pitch lifts the nose, and its yaw turns to the right."""
    roll, pitch, yaw = map(math.radians, properties.numbers(key, Roll=0, Pitch=0, Yaw=yaw))
    return roll, -pitch, -yaw


def times(first: Sequence[float], second: Sequence[float]) -> Triple:
    return first[0] * second[0], first[1] * second[1], first[2] * second[2]


class Placement(NamedTuple):
    position: Triple = ZERO
    rotation: Rotation = IDENTITY
    scale: Triple = (1.0, 1.0, 1.0)

    def of_child(self, child: Properties) -> "Placement":
        # Unreal's y points to the right.
        location = child.numbers("RelativeLocation", X=0, Y=0, Z=0)
        offset = times(location, (CENTIMETRE, -CENTIMETRE, CENTIMETRE))
        rotation = rotation_of(from_angles(*rotator(child, "RelativeRotation")))
        scale = child.numbers("RelativeScale3D", X=1, Y=1, Z=1)
        for_position, for_rotation, for_scale = (
            Placement() if child.switch(f"bAbsolute{word}", False) else self
            for word in ("Location", "Rotation", "Scale")
        )
        arm = to_world(for_position.rotation, times(for_position.scale, offset))
        return Placement(
            plus(for_position.position, arm),
            product(for_rotation.rotation, rotation),
            times(for_scale.scale, scale),
        )


@dataclass(frozen=True)
class Component:
    actors: Mapping[str, Block] = field(compare=False)
    actor: Block
    block: Block

    @property
    def properties(self) -> Properties:
        return self.block.properties

    @property
    def label(self) -> str:
        """As the editor's outliner shows its actor, and then its own name unless it is the root."""
        actor = self.actor.properties.text("ActorLabel") or self.actor.name
        return actor if self == self.root() else f"{actor}_{self.block.name}"

    @property
    def simulates(self) -> bool:
        return self.properties.struct("BodyInstance").switch("bSimulatePhysics", False)

    @property
    def is_from_blueprint(self) -> bool:
        return "_gen_variable" in self.block.header.text("Archetype").lower()

    def root(self, actor: Block | None = None) -> "Component | None":
        """That of its own actor, or of another."""
        actor = actor or self.actor
        block = actor.components.get("".join(actor.properties.path("RootComponent")[-1:]))
        return Component(self.actors, actor, block) if block else None

    def referred(self, key: str) -> "Component | None":
        """The component that one of its properties names, if it has that property."""
        if not (path := self.properties.path(key)):
            return None
        actor = self.actors.get(path[-2]) if len(path) > 1 else self.actor
        if not actor or path[-1] not in actor.components:
            raise self._missing(key, self.properties)
        return Component(self.actors, actor, actor.components[path[-1]])

    def _missing(self, key: str, source: Properties) -> ModelError:
        return ModelError(
            f"line {source[key.lower()].line}: {key} = {source.text(key)!r}: is not in this file; "
            "export it too, or detach it"
        )

    def _parent(self) -> "Component | None":
        if parent := self.referred("AttachParent"):
            return parent
        if name := self.actor.header.text("ParentActor") * (self == self.root()):
            if name.lower() not in self.actors:
                raise self._missing("ParentActor", self.actor.header)
            return self.root(self.actors[name.lower()])
        return None

    def lineage(self) -> list["Component"]:
        """Itself, what it is attached to, and so on."""
        chain: dict[Component, None] = {}
        link: Component | None = self
        while link:
            if link in chain:
                raise ModelError(f"{self.label!r} is attached in a circle; export the level again")
            chain[link], link = None, link._parent()
        return list(chain)

    def placement(self) -> Placement:
        """In the world. The editor detaches an actor from its `ParentActor` to export it, so only
        a component with an `AttachParent` is placed relative to another."""
        placed = Placement()
        for link in reversed(self.lineage()):
            base = placed if link.properties.path("AttachParent") else Placement()
            placed = base.of_child(link.properties)
        return placed


def components_of(actors: Mapping[str, Block]) -> Iterator[Component]:
    for actor in actors.values():
        yield from (Component(actors, actor, block) for block in actor.components.values())
