"""A battery as an equivalent circuit, and the bus by which its motors share it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from typing import Annotated, Any, ClassVar, NamedTuple, Self

from ..._base.struct import Struct
from ..._base.units import split_quantity
from ..._declaration.element import Element, quantities_of
from ..._declaration.equations import WHOLE, KindEquations, shared_memory
from ..._declaration.fields import Field, Number
from ..._declaration.formula import Formula, as_formula, clamp, exp, maximum, minimum, sqrt, where
from ..._tables.headings import converts
from ..friction import (
    ROOM_TEMPERATURE,
    Ambient,
    Cooling,
    HeatCapacity,
    InitialTemperature,
    declare_temperature,
)
from ..maps import NumberOr
from .base import NEXT_SPAN, TINY, Source, Total, declare_alarm, fixed, kept, mean_decay, planned
from .cell_tables import OverCharge, PerPair

_EVENTS = ("full", "overloaded", "empty")
_FULL, _OVERLOADED, _EMPTY = range(1, 4)
# A charge that passes its limit by less than this has only reached it.
_ROUNDING = 1e-12
_SLICES = 40


class _Bus(NamedTuple):
    """The memories that a battery shares with its motors, which come before it in each stage."""

    asked: Formula  # W, by the motors that draw
    offered: Formula  # W, by those that generate
    share_of_asked: Formula
    share_of_offered: Formula
    taken: Formula  # J, in the last tick


BUS = _Bus(*map(shared_memory, range(len(_Bus._fields))))


class Bus(Element):
    """Holds the memories of `BUS`."""

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        for _ in BUS:
            eq.memory()


def _number_or_points(name: str, item: Number) -> NumberOr:
    meaning = item.meaning + ": a number, or [charge, value] points"
    return NumberOr(**vars(replace(item, meaning=meaning)), table=OverCharge(meaning, item, name))


_CHARGE = Number(
    'Charge of a full cell, as "60 Ah"; or energy of the whole battery, as "58 kWh"',
    "A.s",
    positive=True,
)
_ENERGY = Number("Energy of the whole battery when it is full", "J", positive=True)
_VOLTAGE = Number("A cell's open-circuit voltage", "V", positive=True)
_RESISTANCE = Number("A cell's series resistance", "ohm", minimum=0)
_RC_RESISTANCE = Number("A cell's resistance in an RC pair", "ohm", minimum=0)
_RC_TIME = Number("Time constant of an RC pair", "s", positive=True)
_OverCharge = float | str | Sequence[float] | Sequence[Sequence[float]] | Mapping[str, Any]


@lru_cache(maxsize=256)
def _is_energy(text: str) -> bool:
    parts = split_quantity(text)
    return bool(parts and converts(parts[1], "J"))


def is_rated_by_energy(battery: "Battery") -> bool:
    """Whether its `capacity` was written as an energy. That field then stays in J."""
    return _is_energy(quantities_of(battery).get("capacity", ""))


class Battery(Source):
    """Cells that supply motors, accessories and a stated current. Discharge counts as positive."""

    noun: ClassVar[str] = "a battery"
    dofs_acted_on: ClassVar[int] = 0
    _events: ClassVar[tuple[str, ...]] = _EVENTS
    alarms: ClassVar[tuple[str, ...]] = (
        "is full, and its `current` still charges it; lower `initialCharge`, or mind the sign: "
        "above 0 discharges",
        "is overloaded, and cannot give the power that is asked of it; ask for less, or give it a "
        "lower `resistance` or higher limits",
        "is empty, so its motors and its load go without; raise its `capacity` or `initialCharge`, "
        "or shorten the run",
    )

    capacity: Annotated[float, _CHARGE]
    voltage: Annotated[_OverCharge, _number_or_points("voltage", _VOLTAGE)]
    resistance: Annotated[_OverCharge, _number_or_points("resistance", _RESISTANCE)] = 0.0
    initial_charge: Annotated[
        float, Number("State of charge at the start, 0 to 1", minimum=0, maximum=1, initial=True)
    ] = 1.0
    load: Annotated[float, Number("Power of the accessories", "W", minimum=0)] = 0.0
    current: Annotated[
        float, Number("A further current that leaves the network; above 0 discharges", "A")
    ] = 0.0
    efficiency: Annotated[
        float, Number("Share of the charge that passes, each way", positive=True, maximum=1)
    ] = 1.0
    series: Annotated[int, Number("Cells in series", minimum=1, integer=True, initial=True)] = 1
    parallel: Annotated[int, Number("Cells in parallel", minimum=1, integer=True, initial=True)] = 1
    max_power: (
        Annotated[float, Number("Most power that it gives", "W", minimum=0, needs="max_power")]
        | None
    ) = None
    max_charge_power: (
        Annotated[
            float, Number("Most power that it takes", "W", minimum=0, needs="max_charge_power")
        ]
        | None
    ) = None
    rc_resistance: (
        Annotated[
            Sequence[float],
            PerPair(
                "A cell's resistance in each RC pair (ohm)", _RC_RESISTANCE, needs="rc_resistance"
            ),
        ]
        | None
    ) = None
    rc_time: (
        Annotated[
            Sequence[float], PerPair("Time constant of each RC pair (s)", _RC_TIME, needs="rc_time")
        ]
        | None
    ) = None
    heat_capacity: HeatCapacity | None = None
    cooling: Cooling = 0.0
    ambient: Ambient = ROOM_TEMPERATURE
    initial_temperature: InitialTemperature = 0.0

    def conflicts(self) -> Iterator[str]:
        if len(self.rc_resistance or ()) != len(self.rc_time or ()):
            yield "give `rcResistance` and `rcTime` one value each for every RC pair"

    @classmethod
    def _units(cls, name: str, field: Number, given: Mapping[str, Any]) -> tuple[str | None, ...]:
        is_energy = name == "capacity" and _is_energy(str(given.get(name)))
        return (_ENERGY.unit,) if is_energy else super()._units(name, field, given)

    def stated_fields(self) -> dict[str, Any]:
        energy = {"capacity": f"{self.capacity!r} J"} if is_rated_by_energy(self) else {}
        return super().stated_fields() | energy

    def with_fields(self, changes: Mapping[str, Any]) -> Self:
        if is_rated_by_energy(self) and isinstance(joules := changes.get("capacity"), int | float):
            changes = {**changes, "capacity": f"{joules} J"}
        return super().with_fields(changes)

    def _own_fields(self) -> tuple[tuple[str, Field], ...]:
        return (*super()._own_fields(), *[("capacity", _ENERGY)] * is_rated_by_energy(self))

    @classmethod
    def _own_field(cls, field: Field, value: Any) -> Field | None:
        if isinstance(field, PerPair) and value:
            return replace(field, count=len(value))
        return field if isinstance(field, OverCharge) else super()._own_field(field, value)

    @classmethod
    def _declare(cls, eq: KindEquations) -> None:
        circuit = _Circuit(eq)
        _discharge(eq, circuit, _share_out(eq, circuit))


class _Circuit:
    """The whole pack:  voltage = open(charge) - resistance current - the RC pairs' voltages."""

    def __init__(self, eq: KindEquations) -> None:
        self._eq, self._series = eq, eq.field("series")
        self._ohms = fixed(eq, self._series / eq.field("parallel"))
        self.charge = eq.memory()
        self._is_rated_by_energy = eq.declared("capacity") == _ENERGY
        if self._is_rated_by_energy:
            self.capacity = fixed(eq, eq.field("capacity") / self._mean_open())
        else:
            self.capacity = fixed(eq, eq.field("capacity") * eq.field("parallel"))
        eq.start(self.charge, eq.field("initial_charge"))
        counts = (getattr(eq.declared(name), "count", 0) for name in ("rc_resistance", "rc_time"))
        # Each pair's voltage, resistance and time constant.
        self.pairs = [
            (eq.memory(), eq.look_up("rc_resistance", n) * self._ohms, eq.look_up("rc_time", n))
            for n in range(min(counts))
        ]

    def _at(self, name: str, charge: Formula) -> Formula:
        eq = self._eq
        return eq.look_up(name, charge) if name in eq.table_slots else eq.field(name)

    def open(self, charge: Formula) -> Formula:
        return self._at("voltage", charge) * self._series

    def _mean_open(self) -> Formula:
        """From empty to full, by the midpoint rule."""
        if "voltage" not in self._eq.table_slots:
            return self.open(self.charge)
        voltages = (self.open(as_formula((n + 0.5) / _SLICES)) for n in range(_SLICES))
        return sum(voltages, as_formula(0)) / _SLICES

    def full_energy(self) -> Formula:
        if self._is_rated_by_energy:
            return self._eq.field("capacity")
        mean = self._mean_open()
        if "voltage" in self._eq.table_slots:
            # Points are averaged once, at the start.
            self._eq.start(averaged := self._eq.memory(), mean)
            mean = averaged
        return self.capacity * mean

    def resistance(self, charge: Formula) -> Formula:
        return self._at("resistance", charge) * self._ohms

    def voltage(self, current: Formula) -> Formula:
        behind = self.open(self.charge) - self.resistance(self.charge) * current
        return behind - sum(voltage for voltage, _, _ in self.pairs)

    def over(self, span: Formula, charge: Formula) -> tuple[Formula, Formula]:
        """(E, R) such that a steady current I gives the mean voltage E - R I over the span."""
        source, resistance = self.open(charge), self.resistance(charge)
        for voltage, ohms, seconds in self.pairs:
            left = mean_decay(span / seconds)
            source, resistance = source - voltage * left, resistance + ohms * (1 - left)
        return source, resistance


class _Plan(Struct):
    """What a battery expects of a tick, at its start."""

    source: Formula  # V; see `_Circuit.over`
    resistance: Formula
    load: Formula  # W, that the accessories get
    reached: Formula  # the code of an event, or 0
    is_missed: Formula  # whether that is an alarm too


def _share_out(eq: KindEquations, circuit: _Circuit) -> _Plan:
    """Before a tick, grants the load and then the motors what the limits leave."""
    plan = partial(planned, eq)
    span, efficiency = plan(maximum(NEXT_SPAN, 1e-9)), eq.field("efficiency")
    source, resistance = map(plan, circuit.over(span, circuit.charge))
    current = eq.field("current")

    def power_at(total_current: Formula) -> Formula:
        return (source - resistance * total_current) * (total_current - current)

    # The currents that would empty and fill it in this tick, and the one of the greatest power.
    emptying = plan(circuit.charge * circuit.capacity * efficiency / span)
    filling = (circuit.charge - 1) * circuit.capacity / (efficiency * span)
    most = plan(minimum(emptying, source / (2 * resistance + TINY)))
    gives = can_give = plan(power_at(most))
    takes = can_take = plan(-power_at(filling))
    stated_power = (source - resistance * current) * current
    if eq.has("max_power"):
        gives = plan(minimum(gives, eq.field("max_power") - stated_power))
    if eq.has("max_charge_power"):
        takes = plan(minimum(takes, eq.field("max_charge_power") + stated_power))

    # What is left for the motors, which is below 0 if even the load or the current finds no room.
    to_give = plan(gives + BUS.offered - eq.field("load"))
    load = plan(clamp(to_give + eq.field("load"), 0, eq.field("load")))
    to_take = plan(takes + BUS.asked + load)
    eq.before_tick(BUS.share_of_asked, _share(to_give, BUS.asked))
    eq.before_tick(BUS.share_of_offered, _share(to_take, BUS.offered))

    # A stated limit that holds the motors back is an event. All else is a miss as well.
    is_spent = gives == can_give if gives is not can_give else 1
    shortage = where(is_spent * (emptying == most), _EMPTY, _OVERLOADED)
    surplus = where(takes == can_take, _FULL, _OVERLOADED) if takes is not can_take else _FULL
    is_short = to_give < BUS.asked
    reached = plan(where(is_short, shortage, (to_take < BUS.offered) * surplus))
    is_missed = plan(maximum(minimum(to_give, to_take) < 0, is_short * is_spent))
    eq.before_tick(BUS.asked, 0)
    eq.before_tick(BUS.offered, 0)
    return _Plan(source, resistance, load, reached, is_missed)


def _share(room: Formula, wanted: Formula) -> Formula:
    room = maximum(room, 0)
    return where(wanted > room, room / wanted, 1)


def _discharge(eq: KindEquations, circuit: _Circuit, plan: _Plan) -> None:
    """After a tick, takes from the cells what the motors, the load and the current have drawn."""
    span, stated, efficiency = WHOLE.span, eq.field("current"), eq.field("efficiency")
    charge, capacity, current = circuit.charge, circuit.capacity, eq.memory()
    power = kept(eq, BUS.taken / span + plan.load)
    eq.after_tick(BUS.taken, 0)

    def spent(current: Formula) -> Formula:
        return current * span * where(current > 0, 1 / efficiency, efficiency) / capacity

    # The midpoint rule, where the circuit follows the charge.
    middle, source, resistance = charge, plan.source, plan.resistance
    if eq.table_slots.keys() & {"voltage", "resistance"}:
        guess = stated + power / maximum(source - resistance * current, source / 2, TINY)
        middle = kept(eq, charge - spent(guess) / 2)
        source, resistance = (kept(eq, each) for each in circuit.over(span, middle))
    # power = (E - R (stated + I)) I, of which the smaller root, or else the greatest power.
    behind = maximum(source - resistance * stated, 1e-9)
    root = kept(eq, behind * behind - 4 * resistance * power)
    own = where(root < 0, behind / (2 * resistance), 2 * power / (behind + sqrt(root)))
    eq.after_tick(current, stated + own)
    voltage, drop = source - resistance * current, kept(eq, spent(current))
    per_charge, wanted = kept(eq, circuit.open(middle) * capacity), kept(eq, charge - drop)
    heat = kept(eq, drop * per_charge - voltage * current * span)
    cells = kept(eq, clamp(drop, charge - 1, charge) * per_charge)
    eq.after_tick(charge, clamp(wanted, 0, 1))
    for pair, ohms, seconds in circuit.pairs:
        # time dv/dt = resistance current - v, solved exactly.
        eq.after_tick(pair, ohms * current + (pair - ohms * current) * exp(-span / seconds))

    # cells + excess = terminals + heat. The motors have booked their own part of the terminals'.
    terminals = Total(eq, kept(eq, (power + voltage * stated) * span))
    excess, used = kept(eq, terminals.each_tick + heat - cells), plan.load * span
    eq.add_after_tick(WHOLE.supplied, heat + used - excess)
    eq.add_after_tick(WHOLE.dissipated, heat + used)
    eq.add_after_tick(WHOLE.numerical, -excess)

    # A limit may also be passed within a tick, which its start did not foresee.
    passed = kept(eq, where(wanted < -_ROUNDING, _EMPTY, (root < 0) * _OVERLOADED))
    reached = kept(eq, maximum(passed, (wanted > 1 + _ROUNDING) * _FULL, plan.reached))
    eq.event(reached * (reached != (last := eq.memory())), charge)
    eq.after_tick(last, reached)
    loss = Total(eq, heat).so_far
    eq.output(
        charge=charge,
        voltage=circuit.voltage(current),
        current=Total(eq, current * span).rate,
        power=terminals.rate,
        energy=Total(eq, cells).so_far,
        loss=loss,
        load_energy=Total(eq, used).so_far,
        excess=Total(eq, excess).so_far,
        full_energy=circuit.full_energy(),
    )
    declare_temperature(eq, loss)
    declare_alarm(eq, maximum(plan.reached * plan.is_missed, passed))
