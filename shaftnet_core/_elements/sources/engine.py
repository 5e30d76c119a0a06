"""A combustion engine, as its mean torque and its fuel."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, ClassVar

from ..._base.struct import Struct
from ..._declaration.equations import WHOLE, KindEquations, Record, end_speed
from ..._declaration.fields import Number, Switch
from ..._declaration.formula import Formula, Term, as_formula, clamp, maximum, minimum, sign, where
from ..maps import OVER_LOAD, OVER_POWER, OVER_TORQUE, Map, NumberOr, Table
from ..parts import RPM_PER_RAD_PER_S
from ..torque_curve import TorqueCurve
from .base import (
    TINY,
    Lag,
    MapInput,
    PointsInput,
    Total,
    book_heat,
    declare_alarm,
    fixed,
    kept,
    lagged,
    planned,
    table_in,
)
from .machine import DROOP, FullLoad, Machine, Shaft, declare_shaft, fade_of, ramp, work_in_tick

_MOTORING = "Its drag without fuel, of either sign: a number, or [rpm, N.m] points"
# As shares of the idle speed: where it fires or stalls, and where its starter's torque ends.
_FIRING, _CRANKING = 0.5, 0.6
# If none is stated, the starter's torque over the curve's highest.
_STARTER = 0.5
_LONGEST_START = 5
# A rev limit this many times the curve's last speed was meant in rpm.
_FARTHEST_LIMIT = 5
_NOT_STARTED, _STALLED, _RAN_DRY = 1, 2, 3
# Below this share of its full load, the throttle counts as closed.
_CLOSED = 1e-3


class Engine(Machine):
    """A combustion engine:  torque = throttle × curve − (1 − throttle) × motoring."""

    noun: ClassVar[str] = "an engine"
    _events: ClassVar[tuple[str, ...]] = ("no start", "stall", "empty")
    alarms: ClassVar[tuple[str, ...]] = (
        f"has been on for {_LONGEST_START} s and has not started; take its load off, or give it a "
        "stronger `starter`",
        "has stalled; slip its clutch or open its throttle. To restart it, switch it off and on",
        "has burnt all its fuel; give it a larger `tank`, or shorten the run",
    )
    elsewhere: ClassVar[dict[str, str]] = {
        "inertia": "give it to the engine's `part`",
        "demand": "an engine has a `throttle`, from 0 to 1",
        "maxTorque": 'give it as a point of `curve`, such as [4000, "250 N.m"]',
        "maxPower": "give it as a point of `curve`, such as [6000, \"'140 kW' / '6000 rpm'\"]",
        "map": "give `curve` and `motoring`, between which the throttle moves",
    }

    curve: Annotated[PointsInput, TorqueCurve("Torque at full load, as [rpm, N.m] points")]
    motoring: Annotated[
        float | PointsInput,
        NumberOr(_MOTORING, "N.m", table=TorqueCurve(_MOTORING)),
    ] = 0.0
    throttle: Annotated[
        float, Number("From 0 for motoring to 1 for full load", clamp=(0, 1), share=True)
    ] = 0.0
    on: Annotated[bool, Switch("The ignition. Switching it on runs the starter")] = True
    idle_speed: (
        Annotated[
            float,
            Number(
                "Speed that it holds; below half of it, it stalls",
                "rad/s",
                positive=True,
                needs="idle_speed",
            ),
        ]
        | None
    ) = None
    max_speed: (
        Annotated[
            float,
            Number(
                "Rev limit; if unset, the curve's end", "rad/s", positive=True, needs="max_speed"
            ),
        ]
        | None
    ) = None
    starter: (
        Annotated[
            float,
            Number(
                "Cranking torque; if unset, half the curve's highest",
                "N.m",
                minimum=0,
                needs="starter",
            ),
        ]
        | None
    ) = None
    lag: Lag | None = None
    fuel: (
        Annotated[
            MapInput,
            Map(
                "A map of its fuel's `flow`, its `bsfc` or its `efficiency`",
                kinds=("bsfc", "efficiency", "flow"),
                layouts=(OVER_TORQUE, OVER_LOAD, OVER_POWER),
            ),
        ]
        | None
    ) = None
    efficiency: Annotated[
        float,
        Number(
            "With no map: power at the shaft and in motoring, over the fuel's",
            positive=True,
            maximum=1,
            excluded_by="fuel",
        ),
    ] = 0.38
    idle_fuel: Annotated[float, Number("Least flow of fuel while it fires", "kg/s", minimum=0)] = (
        0.0
    )
    fuel_cut: Annotated[bool, Switch("Whether it burns nothing while it is motored")] = True
    load: Annotated[
        float, Number("Power of the accessories, which costs fuel and no torque", "W", minimum=0)
    ] = 0.0
    heating_value: Annotated[
        float, Number("The fuel's lower heating value", "J/kg", minimum=1e6)
    ] = 43e6
    density: Annotated[float, Number("The fuel's density", "kg/m3", positive=True)] = 745.0
    tank: (
        Annotated[
            float,
            Number(
                'Fuel that it has, as "50 L"; unlimited if unset', "m3", positive=True, needs="tank"
            ),
        ]
        | None
    ) = None

    def conflicts(self) -> Iterator[str]:
        if isinstance(self.curve, tuple) and max(torque for _, torque in self.curve) <= 0:
            yield "`curve` has no torque above 0; give the torque at full load"
        if self.starter is not None and self.idle_speed is None:
            yield "`starter` needs `idleSpeed`, without which the engine fires at any speed"
        if isinstance(self.curve, tuple) and len(self.curve) > 1:
            end = self.curve[-1][0]
            speeds = (
                ("idleSpeed", self.idle_speed, 1),
                ("maxSpeed", self.max_speed, _FARTHEST_LIMIT),
            )
            for key, speed, most in speeds:
                if speed and (rpm := speed * RPM_PER_RAD_PER_S) > most * end:
                    yield (
                        f"`{key}` is {rpm:.0f} rpm, and the curve ends at {end:g} rpm; a plain "
                        f'number is in rad/s, so write "{speed:g} rpm" or lengthen the curve'
                    )

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        if not (table := table_in(eq, "curve")):
            return
        (dof,) = eq.ends
        torques, on = _Torques(eq, FullLoad.of(table)), eq.field("on")
        has_idle = eq.has("idle_speed")
        can_fire = on * (dof.speed >= _FIRING * eq.field("idle_speed")) if has_idle else on
        if has_tank := eq.has("tank"):
            is_dry = eq.memory()
            can_fire = can_fire * (1 - is_dry)
        fires = planned(eq, can_fire)
        opening = planned(eq, lagged(eq, "throttle") * fires)

        # T = opening (curve + motoring) - motoring. What it drags at rest is dry friction.
        speed, at_rest = end_speed(dof), torques.drag(as_formula(0))
        rising_drag = sign(speed) * (torques.drag(speed) - at_rest)
        rows = eq.nonlinear(({dof: 1}, rising_drag - opening * torques.combustion(speed)))
        rows.append(eq.brake(dof, at_rest, "torque"))
        if fade := torques.fade:
            start, width = fade
            rows.append(ramp(eq, start, width, opening * fixed(eq, -torques.combustion(start))))
        fault = as_formula(0)
        if has_idle:
            governor, fault = _declare_idle(eq, torques, fires, opening)
            rows.append(governor)
        shaft = declare_shaft(eq, rows)

        burnt = Total(
            eq, kept(eq, where(fires, _flow(eq, torques, shaft, opening), 0) * WHOLE.span)
        )
        released = Total(eq, burnt.each_tick * eq.field("heating_value"))
        cranking = work_in_tick(eq, rows[-1:]) * (1 - fires) if has_idle else 0
        unused = kept(eq, released.each_tick + cranking - shaft.work)
        heat = kept(eq, maximum(unused, 0))
        book_heat(eq, heat)
        # In a tick that reverses it, its drag may act along the mean speed. No fuel gave that work.
        eq.add_after_tick(WHOLE.supplied, unused - heat)
        eq.add_after_tick(WHOLE.numerical, unused - heat)
        eq.output(
            torque=shaft.torque,
            power=Total(eq, shaft.work).rate,
            fuel_rate=burnt.rate,
            fuel=burnt.so_far,
            fuel_volume=(volume := Total(eq, burnt.each_tick / eq.field("density")).so_far),
            energy=released.so_far,
            loss=Total(eq, heat).so_far,
            envelope=torques.curve(dof.speed),
            motoring_torque=torques.drag(dof.speed),
            running=can_fire,
        )
        if has_tank:
            eq.output(tank_volume=(tank := eq.field("tank")))
            fault = kept(eq, where((volume >= tank) * (1 - is_dry), _RAN_DRY, fault))
            eq.after_tick(is_dry, volume >= tank)
        if has_idle or has_tank:
            eq.event(fault, dof.speed)
            declare_alarm(eq, fault)


class _Torques(Struct):
    eq: KindEquations
    curve: FullLoad

    @cached_property
    def fade(self) -> tuple[Term, Term] | None:
        last = self.curve.last_speed
        at_the_end = None if self.curve.is_flat else (last, last * DROOP)
        return fade_of(self.eq, self.curve) or at_the_end

    def drag(self, speed: Formula) -> Formula:
        table = table_in(self.eq, "motoring")
        return abs(
            table.at(rpm=abs(speed) * RPM_PER_RAD_PER_S) if table else self.eq.field("motoring")
        )

    def combustion(self, speed: Term) -> Formula:
        """All that burning can add. It is flat from where the rev limit starts to take it off."""
        speed = minimum(speed, fade[0]) if (fade := self.fade) else as_formula(speed)
        return self.curve(speed) + self.drag(speed)


def _declare_idle(
    eq: KindEquations, torques: _Torques, fires: Formula, opening: Formula
) -> tuple[Record, Formula]:
    """One row, the idle governor while it fires and the starter until then; and a tick's fault."""
    (dof,) = eq.ends
    idle, on = eq.field("idle_speed"), eq.field("on")
    eq.start(dof.speed, where(dof.stated, dof.speed, on * idle))
    starter = (
        eq.field("starter") if eq.has("starter") else _STARTER * max(torques.curve.table.columns[1])
    )
    # It has fired since it was switched on, so its starter is out.
    has_fired, waited = eq.memory(), eq.memory()
    unused = (1 - opening) * torques.combustion(minimum(dof.speed, idle))
    reserve = planned(eq, where(fires, unused, on * (1 - has_fired) * starter))
    row = ramp(eq, idle * where(fires, 1, _CRANKING), idle * DROOP, reserve)

    eq.after_tick(has_fired, on * maximum(has_fired, fires))
    is_waiting = on * (1 - has_fired)
    gives_up = is_waiting * (waited <= _LONGEST_START) * (waited + WHOLE.span > _LONGEST_START)
    fault = kept(eq, where(fires * (dof.speed < _FIRING * idle), _STALLED, gives_up * _NOT_STARTED))
    eq.after_tick(waited, is_waiting * (waited + WHOLE.span))
    return row, fault


def _flow(eq: KindEquations, torques: _Torques, shaft: Shaft, opening: Formula) -> Formula:
    """The flow of fuel (kg/s) over the last tick, if it fired."""
    speed, load = maximum(shaft.mean_speed, 0), eq.field("load")
    drag, most = kept(eq, torques.drag(speed)), kept(eq, maximum(torques.combustion(speed), TINY))
    if not (table := table_in(eq, "fuel")):
        # The Willans line.
        power = maximum((shaft.mean_torque + drag) * speed, 0) + load
        flow = power / (eq.field("efficiency") * eq.field("heating_value"))
    elif table.names[:-1] == OVER_POWER:
        power = maximum(shaft.mean_torque * speed, 0) + load
        flow = _as_flow(eq, table, table.at(power=power), power)
    else:
        flow = _mapped_flow(
            eq, table, speed, shaft.mean_torque + load / maximum(speed, 1), drag, most
        )
    above_idle = eq.field("idle_speed") * (1 + DROOP) if eq.has("idle_speed") else 0
    is_cut = eq.field("fuel_cut") * (opening < _CLOSED) * (eq.ends[0].speed > above_idle)
    return where(is_cut, 0, maximum(flow, eq.field("idle_fuel")))


def _mapped_flow(
    eq: KindEquations, table: Table, speed: Formula, torque: Formula, drag: Formula, most: Formula
) -> Formula:
    """Past the map's edges, the fuel for each turn is in proportion to torque + motoring."""
    axis, rpms = table.names[1], table.axis("rpm")
    points = table.axis(axis)
    if table.names[-1] != "flow":
        # Efficiency and specific consumption say nothing where no power passes.
        points = tuple(point for point in points if point > 0) or points
    ends = [point * most - drag if axis == "load" else point for point in (points[0], points[-1])]
    within = clamp(torque, *ends)
    rpm = clamp(speed * RPM_PER_RAD_PER_S, rpms[0], rpms[-1])
    value = table.at(rpm=rpm, torque=within, load=(within + drag) / most)
    flow = _as_flow(eq, table, value, maximum(within, 0) * rpm / RPM_PER_RAD_PER_S)
    per_torque = where(within + drag > 0, maximum(torque + drag, 0) / (within + drag), 1)
    return flow * per_torque * speed * RPM_PER_RAD_PER_S / maximum(rpm, TINY)


def _as_flow(eq: KindEquations, table: Table, value: Formula, power: Formula) -> Formula:
    if table.names[-1] == "efficiency":
        return power / (value * eq.field("heating_value"))
    return power * value if table.names[-1] == "bsfc" else value
