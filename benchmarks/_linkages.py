"""Chains of hinges, each as a scene and as the same model for plain MuJoCo."""

import math
from typing import Any, NamedTuple

SUB_STEP = 1 / 240
_LENGTH, _MASS, _MOMENT = 0.5, 1.0, 0.02
# In rad. Each chain hangs this far from straight down, and swings.
_TILT = 0.3
_DOWN = (_LENGTH * math.sin(_TILT), 0.0, -_LENGTH * math.cos(_TILT))
_ACROSS = (_LENGTH, 0.0, 0.0)

Triple = tuple[float, ...]


class Linkage(NamedTuple):
    keys: dict[str, Any]
    mjcf: str


def _along(start: Triple, run: Triple, times: float) -> Triple:
    return tuple(a + times * b for a, b in zip(start, run, strict=True))


def _text(vector: Triple) -> str:
    return " ".join(map(repr, vector))


class _Builder:
    """Bars in the x-z plane, each hinged at its start to an earlier one."""

    def __init__(self) -> None:
        self._centres: dict[str, Triple] = {"world": (0.0, 0.0, 0.0)}
        self._children: dict[str, list[tuple[str, Triple]]] = {"world": []}
        self._bodies: list[dict[str, Any]] = []
        self._joints: list[dict[str, Any]] = []
        self._closures: list[dict[str, Any]] = []

    def _hinge(self, body: str, connected: str, at: Triple) -> dict[str, Any]:
        anchor = _along(at, self._centres[body], -1)
        ends = {"body": body, "connected": connected, "localAnchor": anchor}
        return {"name": f"{body}_{connected}", "kind": "hinge", **ends}

    def add(self, name: str, parent: str, start: Triple, run: Triple) -> None:
        self._centres[name], self._children[name] = _along(start, run, 0.5), []
        inertia = {"mass": _MASS, "inertia": [_MOMENT] * 3}
        self._bodies.append({"name": name, "position": self._centres[name], **inertia})
        self._joints.append(self._hinge(name, parent, start))
        self._children[parent].append((name, self._joints[-1]["localAnchor"]))

    def close(self, body: str, other: str, at: Triple) -> None:
        self._closures.append(self._hinge(body, other, at))

    def _nested(self, parent: str) -> str:
        origin = self._centres[parent]
        return "".join(
            f'<body name="{name}" pos="{_text(_along(self._centres[name], origin, -1))}">'
            f'<inertial pos="0 0 0" mass="{_MASS}" diaginertia="{_text((_MOMENT,) * 3)}"/>'
            f'<joint axis="0 1 0" pos="{_text(anchor)}"/>{self._nested(name)}</body>'
            for name, anchor in self._children[parent]
        )

    def linkage(self) -> Linkage:
        pins = "".join(
            f'<connect body1="{each["body"]}" body2="{each["connected"]}" '
            f'anchor="{_text(each["localAnchor"])}"/>'
            for each in self._closures
        )
        return Linkage(
            {"ground": False, "bodies": self._bodies, "joints": self._joints + self._closures},
            f'<mujoco><size memory="256M"/><option timestep="{SUB_STEP}"/>'
            f"<worldbody>{self._nested('world')}</worldbody><equality>{pins}</equality></mujoco>",
        )


def chain(joints: int) -> Linkage:
    builder = _Builder()
    for n in range(joints):
        builder.add(f"bar{n}", f"bar{n - 1}" if n else "world", _along((0, 0, 0), _DOWN, n), _DOWN)
    return builder.linkage()


def ladder(joints: int) -> Linkage:
    """Two chains with rungs between them, each of which closes a loop of four joints."""
    builder = _Builder()
    for n in range(math.ceil(joints / 4)):
        for side, top in (("left", (0.0, 0.0, 0.0)), ("right", _ACROSS)):
            parent = f"{side}{n - 1}" if n else "world"
            builder.add(f"{side}{n}", parent, _along(top, _DOWN, n), _DOWN)
        builder.add(f"rung{n}", f"left{n}", _along((0, 0, 0), _DOWN, n + 1), _ACROSS)
        builder.close(f"rung{n}", f"right{n}", _along(_ACROSS, _DOWN, n + 1))
    return builder.linkage()
