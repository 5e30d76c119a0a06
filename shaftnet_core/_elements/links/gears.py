"""Links with teeth: gears, planetary sets, gearboxes and racks."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Annotated, Any, ClassVar, Literal

import numpy as np

from ..._declaration.equations import UNLIMITED, KindEquations, Record
from ..._declaration.fields import End, Lookup, Number
from ..._declaration.formula import Term, where
from .base import Link, PairLink
from .mesh_loss import Efficiency, declare_mesh_loss


class Gear(PairLink):
    """`a` turns `ratio` times as fast as `b`."""

    works_along_a_line: ClassVar[bool] = True

    kind: Literal["gear"] = "gear"
    ratio: Annotated[
        float, Number("Speed of a over speed of b; 0 is neutral, negative reverse", discrete=True)
    ]
    housing: (
        Annotated[str, End("A part that carries the gear and takes its reaction", needs="housing")]
        | None
    ) = None
    efficiency: (
        Annotated[
            float,
            Number(
                "Share of the power that reaches b while a drives",
                positive=True,
                maximum=1,
                needs="efficiency",
                neutral=1,
            ),
        ]
        | None
    ) = None
    back_efficiency: (
        Annotated[
            float,
            Number(
                "The same while b drives; if unset, `efficiency`. 0 or less is self-locking",
                maximum=1,
                needs="back_efficiency",
                neutral=1,
            ),
        ]
        | None
    ) = None

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.a, self.b, self.ratio)] if self.ratio else []

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b, *housing = eq.ends
        ratio = eq.field("ratio")
        # (a - housing) - ratio (b - housing) = 0
        teeth: dict[Record, Term] = {a: 1, b: -ratio, **dict.fromkeys(housing, ratio - 1)}
        mesh = eq.hold(teeth, where(ratio, UNLIMITED, 0))
        slip = a.speed - ratio * b.speed
        slip = slip + (ratio - 1) * housing[0].speed if housing else slip
        eq.output(ratio=ratio, torque=mesh.torque, slip=slip, loss=mesh.loss, power=mesh.power)
        if not (eq.has("efficiency") or eq.has("back_efficiency")):
            return

        forward = eq.field("efficiency") if eq.has("efficiency") else 1.0
        backward = eq.field("back_efficiency" if eq.has("back_efficiency") else "efficiency")
        declare_mesh_loss(eq, mesh, {a: 1} | dict.fromkeys(housing, -1), forward, backward)
        eq.output(output_torque=ratio * mesh.torque)


class Planetary(Link):
    """sun + `ratio` × ring = (1 + `ratio`) × carrier."""

    kind: Literal["planetary"] = "planetary"
    sun: Annotated[str, End("The part with the sun gear")]
    ring: Annotated[str, End("The part with the ring gear")]
    carrier: Annotated[str, End("The part that carries the planets")]
    ratio: Annotated[
        float,
        Number(
            "Ring teeth over sun teeth; negative for a set with double planets",
            nonzero=True,
            discrete=True,
        ),
    ]
    efficiency: Efficiency | None = None

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.sun, self.ring, self.ratio), (self.ring, self.carrier, 1.0)]

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        sun, ring, carrier = eq.ends
        ratio = eq.field("ratio")
        # (sun - carrier) + ratio (ring - carrier) = 0
        mesh = eq.hold({sun: 1, ring: ratio, carrier: -(ratio + 1)})
        eq.output(
            ratio=ratio,
            torque=mesh.torque,
            output_torque=(ratio + 1) * mesh.torque,
            slip=sun.speed + ratio * ring.speed - (ratio + 1) * carrier.speed,
            loss=mesh.loss,
            power=mesh.power,
        )
        if eq.has("efficiency"):
            # Only the power relative to the carrier passes through the teeth.
            efficiency = eq.field("efficiency")
            friction = declare_mesh_loss(eq, mesh, {sun: 1, carrier: -1}, efficiency, efficiency)
            eq.output(output_torque=(ratio + 1) * mesh.torque + friction.torque)


class _Ratios(Lookup):
    def check(self, value: object) -> tuple[float, ...]:
        if not isinstance(value, list | tuple | np.ndarray) or not len(value):
            raise ValueError("give a list, such as [3.5, 2.1, 1.4, -3.2]")
        try:
            return tuple(map(self.item.check, value))
        except ValueError as hint:
            raise ValueError(f"for each gear, {hint}") from None

    def points(self, value: Sequence[float]) -> list[tuple[float, float]]:
        """(gear number, ratio) for each gear."""
        forward, reverse = count(1), count(-1, -1)
        return [(next(forward if ratio > 0 else reverse), ratio) for ratio in value]

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": self.item.json_schema(), "minItems": 1}


_RATIOS = _Ratios(
    "Speed of a over speed of b in gears 1, 2 and so on; negative ones are gears -1, -2",
    Number("Ratio of one gear", nonzero=True),
)


class _Efficiencies(Lookup):
    def check(self, value: object) -> tuple[float, ...]:
        items = value if isinstance(value, list | tuple | np.ndarray) else [value]
        if not len(items):
            raise ValueError("give a number, or a list with one for each of `ratios`")
        return tuple(map(self.item.check, items))

    def points(self, value: Sequence[float]) -> list[tuple[float, float]]:
        return list(enumerate(value))

    def json_schema(self) -> dict[str, Any]:
        item = self.item.json_schema()
        return {"anyOf": [item, {"type": "array", "items": item, "minItems": 1}]}


_EFFICIENCIES = _Efficiencies(
    "Share of the power that it passes on, either way: a number, or one for each of `ratios`",
    Number("Efficiency of one gear", positive=True, maximum=1),
    needs="efficiency",
)


class Gearbox(PairLink):
    """A choice of gears, with a synchroniser."""

    kind: Literal["gearbox"] = "gearbox"
    ratios: Annotated[Sequence[float], _RATIOS]
    gear: Annotated[
        int,
        Number("The gear to be in; 0 is neutral, negative reverse", integer=True, discrete=True),
    ] = 1
    sync_torque: Annotated[
        float,
        Number(
            "Torque on a that matches the speeds before a gear engages; 0 shifts at a stroke",
            "N.m",
            minimum=0,
        ),
    ] = 0.0
    efficiency: Annotated[Sequence[float], _EFFICIENCIES] | None = None

    def _points(self, name: str, field: Lookup) -> list[tuple[float, float]]:
        gears = (gear for gear, _ in _RATIOS.points(self.ratios))
        return list(zip(gears, getattr(self, name), strict=False))

    def limits(self) -> Mapping[str, tuple[float, float]]:
        forward = sum(ratio > 0 for ratio in self.ratios)
        return {"gear": (forward - len(self.ratios), forward)}

    def conflicts(self) -> Iterator[str]:
        lowest, highest = self.limits()["gear"]
        if not lowest <= self.gear <= highest:
            yield f"gear = {self.gear}: `ratios` has no such gear; give {lowest} to {highest}"
        if self.efficiency and len(self.efficiency) not in (1, wanted := len(self.ratios)):
            yield f"efficiency: give one number, or a list of {wanted} to match `ratios`"

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.a, self.b, max(self.ratios, key=lambda ratio: abs(np.log(abs(ratio)))))]

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        gear, sync, engaged = eq.field("gear"), eq.field("sync_torque"), eq.memory()
        ratio = where(gear, eq.look_up("ratios", gear), 0)
        rigid = where(gear, UNLIMITED, 0)
        # a - ratio b = 0; until the dog clutch engages, only while |T| <= syncTorque
        mesh = eq.hold({a: 1, b: -ratio}, where((engaged - gear) * sync * gear, sync, rigid))
        eq.after_tick(engaged, where((engaged - gear) * sync, mesh.held * gear, gear))
        eq.start(engaged, gear)
        eq.start(mesh.high, rigid)
        eq.start(mesh.low, -rigid)
        eq.output(
            ratio=ratio,
            engaged_gear=engaged,
            synchronising=abs(engaged - gear) > 0,
            torque=mesh.torque,
            slip=a.speed - ratio * b.speed,
            loss=mesh.loss,
            power=mesh.power,
        )
        if eq.has("efficiency"):
            efficiency = eq.look_up("efficiency", gear)
            declare_mesh_loss(eq, mesh, {a: 1}, efficiency, efficiency)
            eq.output(output_torque=ratio * mesh.torque)


class Rack(PairLink):
    """`a` turns a pinion, pulley or screw that moves `b`, a part with a mass."""

    travelling_ends: ClassVar[tuple[str, ...]] = ("b",)
    unit_swaps: ClassVar[dict[str, str]] = {"rad/s": "m/s"}

    kind: Literal["rack"] = "rack"
    radius: Annotated[
        float, Number("Travel of b per radian of a", "m", positive=True, text_units=("m", "m/rad"))
    ]

    def speed_ratios(self) -> list[tuple[str, str, float]]:
        return [(self.b, self.a, self.radius)]

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        a, b = eq.ends
        radius = eq.field("radius")
        # radius a - b = 0
        mesh = eq.hold({a: radius, b: -1}, reported_as="force")
        eq.output(
            torque=radius * mesh.torque,
            force=mesh.torque,
            slip=radius * a.speed - b.speed,
            loss=mesh.loss,
            power=mesh.power,
        )
