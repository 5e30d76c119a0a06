"""The state that a network reports: each reading's name, unit and meaning, declared once."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Generic, TypeVar, get_args, get_type_hints


@dataclass(frozen=True)
class Reading:
    meaning: str
    unit: str | None = None
    is_boolean: bool = False


@dataclass(frozen=True)
class PartState:
    """Over a step, inertia × Δspeed / step = torque + brake_torque + link_torque."""

    speed: Annotated[float, Reading("Speed", "rad/s")]
    rpm: Annotated[float, Reading("Speed in revolutions per minute", "rpm")]
    angle: Annotated[float, Reading("Angle turned, unwrapped", "rad")]
    torque: Annotated[
        float, Reading("Torque from its curve and torque, or that holding drivenSpeed took", "N.m")
    ]
    brake_torque: Annotated[float, Reading("Torque from its friction, brake and drag", "N.m")]
    link_torque: Annotated[float, Reading("Torque from its links", "N.m")]
    throttle: Annotated[float, Reading("Throttle in effect")]
    brake: Annotated[float, Reading("Brake in effect", "N.m")]
    loss: Annotated[float, Reading("Heat so far in its friction, brake and drag", "J")]
    # Why the part cannot turn with what it names. A free part names nothing.
    problem: str | None = None


@dataclass(frozen=True)
class LinkState:
    """A reading that the link's kind does not have keeps its default here."""

    kind: str
    torque: Annotated[float, Reading("Torque taken from a, or from a differential's input", "N.m")]
    slip: Annotated[float, Reading("Speed of a less that of b (times a gear's ratio)", "rad/s")]
    loss: Annotated[float, Reading("Heat so far, impacts included", "J")]
    ratio: Annotated[float | None, Reading("Ratio in effect")] = None
    engage: Annotated[float | None, Reading("Engagement in effect")] = None
    locked: Annotated[bool | None, Reading("Whether it is locked", is_boolean=True)] = None
    lock_torque: Annotated[
        float, Reading("Torque that a lock or spring passes from a to b", "N.m")
    ] = 0.0
    slipping: Annotated[
        bool, Reading("Whether its sides slip, or it is an open differential", is_boolean=True)
    ] = False
    windup: Annotated[float, Reading("Angle wound up", "rad")] = 0.0


@dataclass(frozen=True)
class Energy:
    """kinetic + elastic = their sum at the start + supplied − dissipated − numerical."""

    kinetic: Annotated[float, Reading("Energy in the turning parts", "J")]
    elastic: Annotated[float, Reading("Energy in the springs", "J")]
    supplied: Annotated[float, Reading("Work so far by torques, curves and driven parts", "J")]
    dissipated: Annotated[float, Reading("Heat so far in all parts and links", "J")]
    numerical: Annotated[float, Reading("Energy that the time steps removed so far", "J")]


@dataclass(frozen=True)
class State:
    """A snapshot of a network as its last step left it."""

    time: float
    settled: Annotated[
        bool, Reading("Whether the last step met every link, friction and drive", is_boolean=True)
    ]
    energy: Energy
    parts: Mapping[str, PartState]
    links: Mapping[str, LinkState]


@cache
def readings(state_class: type) -> dict[str, Reading]:
    return {
        name: note
        for name, hint in get_type_hints(state_class, include_extras=True).items()
        for note in get_args(hint)
        if isinstance(note, Reading)
    }


_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


class LazyMapping(Mapping[str, _Value], Generic[_Key, _Value]):
    """Builds a value when asked for it, so that reading one part of thousands stays cheap."""

    def __init__(self, keys: Mapping[str, _Key], build: Callable[[_Key], _Value]) -> None:
        self._keys = keys
        self._build = build

    def __getitem__(self, name: str) -> _Value:
        return self._build(self._keys[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)
