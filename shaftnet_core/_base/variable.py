"""Variables, and the interface of anything that has them and can be stepped."""

import dataclasses
import math
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from .errors import ModelError, suggest

# A tunable parameter may change between steps; a fixed one only before the start.
Role = Literal["input", "tunable", "fixed", "output"]
NamePath = tuple[str, ...]

ENERGY, EVENTS = "energy", "events"
ENERGY_TERMS = ("supplied", "kinetic", "elastic", "dissipated", "numerical")
# The owners of a scene's ledgers, which also have potential energy. A network's has no owner.
OF_BODIES, OF_SCENE = "bodies", "scene"
SCENE_ENERGY_TERMS = ("supplied", "kinetic", "potential", "elastic", "dissipated", "numerical")
# What a vehicle's summary needs of its driver. A signal says that it is one of these.
TRIP, TRIP_TERMS = "trip", ("distance", "worstMiss")
# Torques, forces, powers and accelerations are means over a step, and may be 0 until the first.
LOAD_UNITS = ("N.m", "N", "W", "rad/s2", "m/s2")
# The groups whose outputs have an owner.
_GROUPS = {"parts", "links", "flanges", "shafts", "ports", "wheels", "tyres", "bodies", "joints"}
_GROUPS |= {"transmissions", "winches", "meshes", "actuators", "animate", "bindings", EVENTS}
_GROUPS |= {"batteries", "motors", "engines", "excitations", "particles"}
_OF_SCENE_LEDGERS = {*SCENE_ENERGY_TERMS, "exchanged", "alarm"}
# A part has these variables only if it states them.
_ONLY_IF_STATED = ("drivenSpeed", "initialSpeed")
_OWNERLESS = [*(([ENERGY], term) for term in ENERGY_TERMS), *(([TRIP], t) for t in TRIP_TERMS)]


# Never changed, but not frozen: that would triple the time to make a large network's.
@dataclass(slots=True, unsafe_hash=True)
class Variable:
    """A number that can be set or read. Its name is `<scope>.<group>.<owner>.<field>`, less the
    pieces that are empty, as in `front.parts.output.speed` and `front.motor.torque`."""

    field: str
    role: Role
    # Such as "parts" or "events". An element's own inputs and parameters have none.
    group: str = ""
    # The element, and then any port, axis or kind of event: ("motor",) or ("car", "surge").
    owner: NamePath = ()
    # The models that it is nested in, outermost first.
    scope: NamePath = ()
    name: str = dataclasses.field(init=False)
    meaning: str = ""
    unit: str | None = None
    is_boolean: bool = False
    is_integer: bool = False
    # Holds its value between the rows of an input table.
    discrete: bool = False
    # Serves only a coupling between FMUs, so a scene that makes the coupling hides it.
    is_internal: bool = False
    start: float | None = None
    minimum: float = -math.inf
    maximum: float = math.inf
    # An output that holds the highest value since it was last read.
    is_peak: bool = False
    # For an item of a list, such as `torqueRatio[2]`: the list's attribute, and the index from 0.
    list_item: tuple[str, int] | None = None
    # What to say of a value of 0, if that is refused.
    zero_hint: str | None = None
    # For an output whose code only rises: what to log as it reaches each value from 1 on.
    alarms: tuple[str, ...] = ()
    # A plain number in which 1 stands for 100 %.
    is_share: bool = False
    # Left out of results and exports unless it is asked for, as an FMU's local variables are.
    is_optional: bool = False

    def __post_init__(self) -> None:
        prefix = (*self.scope, self.group) if self.group else self.scope
        self.name = ".".join((*prefix, *self.owner, self.field))

    @property
    def owner_name(self) -> str:
        """Its owner's full name, as `ShaftNetwork.set` takes it."""
        return ".".join(self.scope + self.owner)

    @property
    def is_load(self) -> bool:
        return self.unit in LOAD_UNITS

    def within(self, model: str) -> "Variable":
        """This variable as seen from outside the nested model of that name."""
        return replace(self, scope=(model, *self.scope))

    def hint_for(self, value: float) -> str | None:
        """What to give instead of a value that is refused; None for one that is accepted."""
        if not math.isfinite(value):
            return "give a finite number"
        if self.is_boolean and value not in (0, 1):
            return "give true or false"
        if self.is_integer and not float(value).is_integer():
            return "give a whole number"
        if value < self.minimum:
            return self.minimum_hint
        if value > self.maximum:
            return self.maximum_hint
        return self.zero_hint if value == 0 else None

    @property
    def minimum_hint(self) -> str:
        if self.minimum == 0 and self.zero_hint:
            return "give more than 0"
        return f"give {self.minimum:g} or more"

    @property
    def maximum_hint(self) -> str:
        return f"give {self.maximum:g} or less"


def name_path(name: str) -> NamePath:
    """The path that an element's full name spells. The names that users give hold no dots."""
    return tuple(name.split(".")) if name else ()


def decode_name(name: str, role: Role = "output") -> Variable:
    """The variable that a bare name stands for. Nothing else reads meaning from a name.

    This is for names that arrive without their variables: those of an FMU file or of a result,
    and a key of a model file that is no variable yet. With no group in a name, its scope cannot be
    told from its owner, and counts as part of that.

    Args:
        name: Any text. The variable has exactly this name.
        role: The variable's role, which a name does not show. Only outputs have groups here.

    Returns:
        A variable with the name's scope, group, owner and field.
    """
    *path, field = name.split(".")
    groups_at = [n for n, word in enumerate(path[:-1]) if word in _GROUPS]
    # A model or an element may be named like a group, so the usual shapes come first.
    if role != "output":
        return Variable(field, role, owner=tuple(path))
    if (path[-1:], field) in _OWNERLESS:
        at = len(path) - 1
    elif path[-2:] in ([ENERGY, OF_BODIES], [ENERGY, OF_SCENE]) and field in _OF_SCENE_LEDGERS:
        at = len(path) - 2
    elif path[-3:-2] == [EVENTS]:
        at = len(path) - 3
    elif groups_at:
        at = groups_at[-1] if groups_at[-1] == len(path) - 2 else groups_at[0]
    else:
        return Variable(field, role, owner=tuple(path))
    return Variable(field, role, path[at], tuple(path[at + 1 :]), tuple(path[:at]))


_TWO_JOINTS = "state a second joint, and switch between the two with `active`"
_FIXED_OF_JOINTS = {
    **dict.fromkeys(("name", "kind", "body"), f"cannot change during a run; {_TWO_JOINTS}"),
    "path": f"is a list, which cannot be an input; move its `connected` body, or {_TWO_JOINTS}",
    "lockedAxes": "is a list; on a generic joint, set each axis, as `<joint>.linX.locked`",
    "axisLimits": "is a table; set each number, as `<joint>.angX.limitMin` or `<joint>.limitMin`",
    "axisMotors": "is a table; set each number, as `<joint>.angX.motorMode` or `<joint>.motorMode`",
    **{
        key: f"is a table; state it, and set its numbers, as `<joint>.{key}.minX` or `.nearestX`"
        for key in ("region", "remoteRegion")
    },
}


def suggest_settable(name: object, settable: Collection[str]) -> str:
    """`suggest`, for a name that was to be set."""
    wanted = decode_name(str(name), "input")
    if wanted.field in _ONLY_IF_STATED and replace(wanted, field="inertia").name in settable:
        return f"give {wanted.owner_name!r} a `{wanted.field}` in the model first"
    # An expression reads an assembly's `car.parameters.mass` as `car.mass`.
    owner, dot, field = str(name).rpartition(".")
    in_full = (f"{owner}{dot}{kind}.{field}" for kind in ("parameters", "inputs"))
    if meant := next((each for each in in_full if each in settable), None):
        return f"did you mean `{meant}`?"
    if wanted.field in _FIXED_OF_JOINTS and replace(wanted, field="connected").name in settable:
        cure = _FIXED_OF_JOINTS[wanted.field].replace("<joint>", owner)
        return f"a joint's `{wanted.field}` {cure}"
    return suggest(name, settable)


class Component(Protocol):
    """Variables are addressed by their position in `variables`. A refused call changes nothing."""

    @property
    def variables(self) -> Sequence[Variable]: ...

    def set(self, variable: int, value: float) -> None:
        """Takes a value that the variable's `hint_for` accepts."""

    def get(self, variable: int) -> float:
        """An output as of the last step, or what was last set."""

    def start(self, time: float) -> None:
        """Ends the set-up. Parameters set before this shape the initial state."""

    def step(self, step: float) -> None:
        """Advances by `step` seconds."""

    def save(self) -> bytes:
        """Its whole state, for `restore`."""

    def restore(self, saved: bytes) -> None:
        """Returns to a state that `save` gave."""


def matching(patterns: Iterable[str], names: Iterable[str], what: str) -> set[str]:
    """The names that patterns select.

    Args:
        patterns: Names, in which `*` is a wildcard. A list's name selects all its items.
        names: All that can be selected.
        what: What an error calls one of them, such as "state variable".

    Raises:
        ModelError: If a pattern selects nothing.
    """
    known = dict.fromkeys(names)
    selected: set[str] = set()
    problems = []
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if pattern in known:
            selected.add(pattern)
            continue
        literals = ".*".join(map(re.escape, re.split(r"\*+", pattern)))
        expression = re.compile(literals + r"(\[\d+\](\.\w+)?)?")
        if found := list(filter(expression.fullmatch, known)):
            selected.update(found)
        else:
            problems.append(f"{pattern!r} matches no {what}; {suggest(pattern, known)}")
    if problems:
        raise ModelError(*problems)
    return selected
