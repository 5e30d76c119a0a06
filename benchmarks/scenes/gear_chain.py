"""80 meshed gears, large and small in turn, each with dry friction. A torque acts on the first."""

from collections.abc import Iterator

from shaftnet import Gear, Part, ShaftNetwork

from .._harness.scene import Scene
from .._peers.mjcf import mjcf_of

_COUNT = 80
# Half the gears turn twice as fast as the first. Felt there, the chain has a friction of
# 40 × (1 + 2) N·m and an inertia of 40 × (0.1 + 4 × 0.025) kg·m².
_FRICTION, _INERTIA = 120, 8


def _chain(torque: float) -> ShaftNetwork:
    parts = [
        Part(name=f"gear{n}", inertia=(0.1, 0.025)[n % 2], friction=1, torque=0 if n else torque)
        for n in range(_COUNT)
    ]
    links = [
        Gear(name=f"mesh{n}", a=f"gear{n}", b=f"gear{n + 1}", ratio=(-0.5, -2)[n % 2])
        for n in range(_COUNT - 1)
    ]
    return ShaftNetwork(parts, links, name="chain")


def scenes() -> Iterator[Scene]:
    for name, torque in (("held", _FRICTION / 2), ("turning", _FRICTION * 2)):
        chain = _chain(torque)
        speed = max(torque - _FRICTION, 0) / _INERTIA * 10
        end_speeds = {"gear0": (speed * (1 - 1e-9), speed * (1 + 1e-9))}
        holds = None if speed else ("gear0", 0)
        yield Scene(f"80 gears, {name}", chain, mjcf_of(chain), end_speeds, holds=holds)
