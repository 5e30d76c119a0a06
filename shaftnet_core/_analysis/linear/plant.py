"""The network's own laws as equations in small changes of its motion and of its fields.

    M v' = applied + curve - damping v - Jᵀ T

`linear_model` says which rows hold. Each coefficient's slopes come from its element's own formulas,
so nothing here knows a kind of link.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ..._base.arrays import Array
from ..._compiler.tables import ElementOffsets
from ..._declaration.formula import Formula
from ..._native import abi
from ..._runtime.kernel import Kernel
from .equation_set import EquationSet
from .model import INSTANT, LinearModel, curve_falls
from .slopes import Dual, chained, differentiate, look_up, total

_THROTTLE_STEP = 1e-4
# The time constant (s) through which a speed that an input imposes gives an acceleration.
_SMOOTHING = 1e-6
_ROUNDING = 1e-12
_COUPLINGS = ("ports", "flanges", "shafts", "actuators")
_SECTIONS = {"DOF": "dofs", "ROW": "rows", "WHOLE": "whole"}
_OWN_STORES = ("STORE_DOF", "STORE_ROW", "STORE_ENTRY", "STORE_MEMORY")
_SUMS = {"loss", "work", "sent", "supplied", "dissipated", "numerical"}
_MEMBERS = {
    kind: {abi.offset(c_type, name): name for name in abi.MEMBERS[c_type]}
    for kind, c_type in (("DOF", "sn_dof"), ("ROW", "sn_row"), ("WHOLE", "sn_whole"))
}


def _mixed(matrix: Array, terms: Sequence[Dual]) -> list[Dual]:
    """The changes of  matrix @ terms."""
    return [
        chained(0, *((row[n], terms[n]) for n in np.flatnonzero(row).tolist())) for row in matrix
    ]


def _without_rounding(matrix: Array) -> Array:
    largest = np.abs(matrix).max(axis=0, initial=0)
    return np.where(np.abs(matrix) > _ROUNDING * largest, matrix, 0.0)


class LinearPlant:
    """`fields` holds those that change, by their place in the kernel."""

    def __init__(self, linear: LinearModel, eq: EquationSet, fields: Mapping[int, Dual]) -> None:
        self._linear, self._eq, self._fields = linear, eq, fields
        self._lowered = lowered = linear.kernel.lowered
        self._sections = linear.kernel.sections()
        self._elements = [lowered.whole, *(e for e in lowered.every_element.values() if e.path)]
        self._layout = dict(zip(map(id, self._elements), lowered.tables["elements"], strict=False))
        self._first_entries = lowered.tables["shapes"]["first_entry"].tolist()
        self._entry_dofs = lowered.tables["entry_dofs"].tolist()
        self._owners = {row: e for e in self._elements for row in e.rows}
        self._groups = {id(e): g for g, each in lowered.groups.items() for e in each.values()}
        self._parts = {
            e.dofs[0]: e for e in self._elements if lowered.dof_of.get(".".join(e.path)) is not None
        }
        # By kind, number and member: all that changes in the kernel's state.
        self._known: dict[tuple[str, int, str], Dual] = {}
        self._dofs, self._rows = range(len(linear.inertia)), sorted(self._owners)
        self.speeds: list[Dual] = []  # the states of the free motions

        for dof in self._dofs:
            self._known["DOF", dof, "speed"] = eq.unknown(linear.speeds[dof])
            name = self._name(self._parts[dof], "position", "x", "angle")
            self._known["DOF", dof, "angle"] = eq.state(name, self._dof(dof, "angle").value)
            eq.define(self._dof(dof, "angle"), self._dof(dof, "speed"))
            for member in ("acceleration", "source_torque"):
                self._known["DOF", dof, member] = eq.unknown(self._dof(dof, member).value)
        for row in self._rows:
            name, now = self._name(self._owners[row], "stretch", "windup"), partial(self._row, row)
            self._known["ROW", row, "windup"] = eq.state(name, now("windup").value)
            self._known["ROW", row, "torque"] = eq.unknown(
                now("torque").value, name.rpartition(".")[0]
            )
        rates = [(e, *each) for e in self._elements for each in e.type.equations.rates]
        for element, memory, output, _ in rates:
            key = self._key(element, memory)
            self._known[key] = eq.state(self._name(element, output), self._value(*key).value)
        for element in self._elements[1:]:
            if self._groups.get(id(element)) not in _COUPLINGS:
                self._find_coefficients(element)
        self._write_rows()
        self._write_balances()
        for element, memory, output, rate in rates:
            state = self._known[self._key(element, memory)]
            eq.define(state, self._evaluate(element, rate, self._name(element, output)))

    def output(self, index: int, name: str, *, rate: bool = False) -> Dual:
        """One of the kernel's outputs. With `rate`, that of a speed gives its acceleration."""
        element = self._elements[
            bisect_right(self._elements, index, key=lambda e: e.first_output) - 1
        ]
        formula = list(element.type.equations.outputs.values())[index - element.first_output]
        return self._evaluate(element, formula, name, rate)

    def _name(self, element: ElementOffsets, *members: str) -> str:
        """As a result spells the first of these that the element has."""
        member = next((m for m in members if m in element.type.equations.outputs), members[-1])
        *scope, own = ".".join(element.path).split(".")
        return ".".join((*scope, self._groups.get(id(element), "parts"), own, member))

    def _value(self, kind: str, number: int, member: str) -> Dual:
        if known := self._known.get((kind, number, member)):
            return known
        if kind in ("ENTRY", "MEMORY"):
            return Dual(float(self._sections["entries" if kind == "ENTRY" else "memories"][number]))
        value = self._sections[_SECTIONS[kind]][member][number]
        return Dual(float(value["value"] if value.dtype.names else value))

    def _dof(self, dof: int, member: str) -> Dual:
        return self._value("DOF", dof, member)

    def _row(self, row: int, member: str) -> Dual:
        return self._value("ROW", row, member)

    def _entries(self, row: int) -> Iterator[tuple[int, Dual]]:
        for entry in range(self._first_entries[row], self._first_entries[row + 1]):
            yield self._entry_dofs[entry], self._value("ENTRY", entry, "")

    def _key(self, element: ElementOffsets, node: Formula) -> tuple[str, int, str]:
        kind = node.operation.removeprefix("STORE_")
        if kind == "DOF":
            return kind, element.dofs[node.index], _MEMBERS[kind][node.member]
        first = {
            "WHOLE": 0,
            "ROW": element.first_row,
            "ENTRY": self._first_entries[element.first_row],
            "MEMORY": int(self._layout[id(element)]["first_memory"]),
        }[kind]
        return kind, first + node.index, _MEMBERS[kind][node.member] if kind in _MEMBERS else ""

    def _held(self, name: str, value: Dual) -> Dual:
        note = f"{name}: the linear model holds the heat, work or history that it depends on"
        return self._eq.noted(Dual(value.value), f"{note} at its present value; check it by a run")

    def _evaluate(
        self, element: ElementOffsets, formula: Formula, name: str, rate: bool = False
    ) -> Dual:
        fields = self._sections["fields"]

        def read(node: Formula, operands: list[Dual]) -> Dual | None:
            match node.operation:
                case "FIELD" | "RELATIVE":
                    index = element.first_field + node.index
                    if node.operation == "RELATIVE":
                        relative = self._layout[id(element)]["first_relative"] + node.index
                        index = int(self._lowered.tables["relatives"][relative]) + node.member
                    return self._fields.get(index) or Dual(float(fields[index]))
                case "LOOKUP":
                    start = element.first_field + int(fields[element.first_field + node.index])
                    return look_up(fields[start:][: 1 + 2 * int(fields[start])].tolist(), operands)
                case "DOF" | "ROW" | "WHOLE" | "MEMORY":
                    kind, number, member = self._key(element, node)
                    member = "acceleration" if rate and member == "speed" else member
                    value = self._value(kind, number, member)
                    return self._held(name, value) if member in _SUMS else value
                case "SHARED":
                    relative = self._layout[id(element)]["first_relative"]
                    first = int(self._lowered.tables["relatives"][relative])
                    # A share of 1 is a supply that grants all, and goes on doing so.
                    value = self._value("MEMORY", first + node.index, "")
                    return value if value.value == 1 else self._held(name, value)
                case "END_SPEED":
                    return self._dof(element.dofs[node.index], "speed")
                case "STAGE_ANGLE":
                    return Dual(0)
                case "LINK_TORQUE":
                    return self._link_torque(element.dofs[node.index])
                case "KINETIC" | "ELASTIC":
                    return total(self._energies(node.operation)) * Dual(0.5)
                case "HOUSING_TORQUE":
                    return self._eq.noted(Dual(0), f"{name}: the linear model leaves it out")
            return None

        return differentiate(formula, read)

    def _link_torque(self, dof: int) -> Dual:
        tables = self._lowered.tables
        first, stop = tables["columns"]["first_incidence"][dof : dof + 2]
        return -total(
            self._value("ENTRY", entry, "") * self._row(row, "torque")
            for row, entry in tables["incidences"][first:stop].tolist()
        )

    def _energies(self, kind: str) -> Iterator[Dual]:
        """Twice the energy of each dof, or of each spring."""
        for dof in self._dofs if kind == "KINETIC" else ():
            if not self._dof(dof, "is_port").value:
                yield self._dof(dof, "inertia") * self._dof(dof, "speed") * self._dof(dof, "speed")
        for row in np.flatnonzero(self._linear.stiffness).tolist() if kind == "ELASTIC" else ():
            depth = self._row(row, "windup") - self._row(row, "play")
            yield self._row(row, "stiffness") * depth * depth

    def _find_coefficients(self, element: ElementOffsets) -> None:
        equations, name = element.type.equations, ".".join(element.path)

        def follow(stores: Iterable[Formula], *, is_history: bool) -> None:
            for store in (each for each in stores if each.operation in _OWN_STORES):
                key = self._key(element, store)
                found = self._evaluate(element, store.operands[0], name)
                if found.slopes and key not in self._known:
                    now = Dual(self._value(*key).value, found.slopes)
                    self._known[key] = self._held(name, now) if is_history else self._eq.kept(now)

        history = (*equations.after_each_tick, *equations.after_ticks, *equations.at_end)
        before = (*equations.on_refresh, *equations.before_ticks, *equations.before_each_tick)
        # Each may read the other.
        follow(history, is_history=True)
        follow((*before, *equations.on_tick), is_history=False)
        follow(history, is_history=True)

    def _write_rows(self) -> None:
        linear, eq = self._linear, self._eq
        for row in self._rows:
            element, now = self._owners[row], partial(self._row, row)
            name, entries = ".".join(element.path), list(self._entries(row))
            slip = total(entry * self._dof(dof, "speed") for dof, entry in entries) - now("target")
            eq.define(now("windup"), slip)
            if entries:
                power = now("torque") * entries[0][1] * self._dof(entries[0][0], "speed")
                self._known["ROW", row, "power"] = power
            shape = element.type.equations.rows[row - element.first_row]
            if shape.formula is not None:
                torque = self._evaluate(element, shape.formula, name)
            elif row in linear.tyres:
                torque = slip / now("compliance")
            elif linear.yields[row]:
                torque = now("stiffness") * (now("windup") - now("play")) + now("damping") * slip
                if now("stiffness").value and now("play").value and not now("torque").value:
                    torque = eq.noted(torque, f"{name}: the linear model takes its play as closed")
            elif row in linear.held:
                continue
            else:
                leader = None if shape.leader is None else element.first_row + shape.leader
                torque = self._at_bound(row, leader, slip, name)
            eq.define(now("torque"), torque)

    def _at_bound(self, row: int, leader: int | None, slip: Dual, name: str) -> Dual:
        """The torque of a row that may be at a bound, or is off."""
        now = partial(self._row, row)
        if now("damping").value and leader is None and not now("stiffness").value:
            free, low, high = now("damping") * slip, now("low"), now("high")
            return low if free.value < low.value else high if free.value > high.value else free
        if now("stiffness").value or now("damping").value:
            return Dual(0)
        if self._linear.is_still[row]:
            if not (now("high").value > 0 or now("high").slopes or now("gain").value):
                return Dual(0)
            note = "at rest, its friction is left out of the linear model; linearise while it moves"
            return self._eq.noted(Dual(0), f"{name}: {note}")
        bound = now("high" if slip.value > 0 else "low")
        if leader is None:
            return bound
        if now("compliance").value:
            note = "it slides, and the linear model holds its force constant; check it by a run"
            return self._eq.noted(Dual(0), f"{name}: {note}")
        # T = ±gain |leader's T|
        led = self._row(leader, "torque")
        way = 1 if led.value * slip.value >= 0 else -1
        following = Dual(way) * now("gain" if way > 0 else "counter_gain") * led
        return following if abs(following.value) >= abs(bound.value) else bound

    def _curve_torques(self) -> Iterator[tuple[int, Dual]]:
        kernel = self._linear.kernel
        falls = dict(curve_falls(kernel, self._linear.speeds))
        for dof in self._lowered.tables["curves"]["dof"].tolist():
            throttle, gain = self._dof(dof, "throttle"), 0.0
            if throttle.slopes:
                change = -_THROTTLE_STEP if throttle.value == 1 else _THROTTLE_STEP
                gain = (_source(kernel, dof, change) - _source(kernel, dof, 0)) / change
            yield dof, chained(0, (gain, throttle), (-falls.get(dof, 0), self._dof(dof, "speed")))

    def _write_balances(self) -> None:
        linear, eq, dof_of = self._linear, self._eq, self._dof
        curves = dict(self._curve_torques())
        # What is left to accelerate each dof, and for the held rows to pass on.
        left: list[list[Dual]] = []
        for dof in self._dofs:
            speed, source = dof_of(dof, "speed"), dof_of(dof, "source_torque")
            drag = self._known["DOF", dof, "drag_torque"] = -dof_of(dof, "damping") * speed
            self._known["DOF", dof, "power"] = source * speed
            eq.define(source, dof_of(dof, "applied") + curves.get(dof, Dual(0)))
            heavier = dof_of(dof, "inertia") * Dual(dof_of(dof, "acceleration").value)
            left.append([drag, -heavier, *[source] * (dof not in linear.fixed)])
        held = set(linear.held)
        for row in self._rows:
            torque = self._row(row, "torque")
            for dof, entry in self._entries(row):
                left[dof].append(-entry * (Dual(torque.value) if row in held else torque))
        forces = [eq.kept(total(terms)) for terms in left]
        self._write_motion(forces)

        # Jᵀ T - source = forces - M v',  for the held rows' T and the driven dofs' sources
        spare = [
            eq.kept(force - Dual(linear.inertia[dof]) * dof_of(dof, "acceleration"))
            for dof, force in enumerate(forces)
        ]
        reactions = [self._row(row, "torque") for row in linear.held]
        reactions += [dof_of(dof, "source_torque") for dof in linear.fixed]
        shares = _without_rounding(self._inverse_of_constraints().T)
        signs = np.r_[np.ones(len(linear.held)), -np.ones(len(linear.fixed))]
        for reaction, value in zip(reactions, _mixed(signs[:, None] * shares, spare), strict=True):
            eq.define(reaction, value)

    def _inverse_of_constraints(self) -> Array:
        """For each held row and fixed dof, speeds that give it a slip of 1 and the others none."""
        linear = self._linear
        rows = np.vstack([linear.jacobian[linear.held], np.eye(len(self._dofs))[linear.fixed]])
        norms = np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-300)
        inverse: Array = np.linalg.pinv(rows / norms) / norms.T
        return inverse

    def _imposed_slips(self) -> Iterator[tuple[ElementOffsets, Dual]]:
        """What a changing ratio or driven speed asks of each held row and fixed dof."""
        speeds = self._linear.speeds
        for row in self._linear.held:
            terms = (entry * Dual(speeds[dof]) for dof, entry in self._entries(row))
            yield self._owners[row], self._row(row, "target") - total(terms)
        for dof in self._linear.fixed:
            yield self._parts[dof], self._dof(dof, "driven_speed")

    def _write_motion(self, forces: Sequence[Dual]) -> None:
        # v = N w + P r,  with the free speeds w and the imposed slips r.
        # Nᵀ M P = 0,  so that  Nᵀ M N w' = Nᵀ forces.
        linear, eq = self._linear, self._eq
        basis, free = linear.free_motions(linear.held)
        masses = basis.T @ (linear.inertia[:, None] * basis)
        response = np.asarray(np.linalg.solve(masses, basis.T), np.float64)
        self.speeds = [eq.state(self._name(self._parts[dof], "speed")) for dof in free]
        rates = [eq.kept(rate) for rate in _mixed(response, forces)]
        for speed, rate in zip(self.speeds, rates, strict=True):
            eq.define(speed, rate)
        speeds = list(self.speeds)
        imposed = {n: each for n, each in enumerate(self._imposed_slips()) if each[1].slopes}
        if imposed:
            shapes = self._inverse_of_constraints()[:, list(imposed)]
            shapes -= basis @ (response @ (linear.inertia[:, None] * shapes))
            basis = np.hstack([basis, _without_rounding(shapes)])
        for element, slip in imposed.values():
            name = ".".join(element.path)
            note = (
                f"{name}: the linear model takes the acceleration that it imposes through a lag "
                f"of {_SMOOTHING:g} s"
            )
            speeds.append(slip)
            rates.append(eq.noted(eq.derivative(f"{name}.imposed", slip, _SMOOTHING), note))
        for member, terms in (("speed", speeds), ("acceleration", rates)):
            for dof, value in enumerate(_mixed(basis, terms)):
                eq.define(self._dof(dof, member), value)

    def modelled_fields(self) -> Iterator[int]:
        """The fields whose changes count. Those of couplings, curves and lists do not."""
        for element in self._elements:
            if self._groups.get(id(element)) not in _COUPLINGS:
                yield from map(element.field, element.type.equations.slots)


def _source(kernel: Kernel, dof: int, throttle_change: float) -> float:
    trial = Kernel(kernel.lowered)
    trial.restore(kernel.save())
    dofs = trial.sections()["dofs"]
    dofs["throttle"][dof] += throttle_change
    trial.step(INSTANT)
    return float(dofs["source_torque"][dof])
