"""A model's expressions as equations in small changes, in continuous time."""

from collections.abc import Callable, Mapping

from ..._declaration.formula import Formula
from ..._language.compiler import Compiled
from ..._language.program import TICK_CLOCK, Call, Phase
from ..._runtime.clocks import expression_memories
from ..._runtime.kernel import Kernel
from .equation_set import EquationSet
from .slopes import Dual, differentiate

_PADE_ORDER = 4
# The interval (s) of expressions with no period, before any step has shown their tick.
_UNKNOWN_TICK = 1e-3
_ROUNDING = 1e-9


class LinearExpressions:
    """`fields` holds those that change, and `read_output` gives the network's outputs."""

    def __init__(
        self,
        kernel: Kernel,
        compiled: Compiled,
        eq: EquationSet,
        fields: Mapping[int, Dual],
        read_output: Callable[[int], Dual],
        clock_intervals: list[float],
    ) -> None:
        self._kernel, self._eq, self._fields = kernel, eq, fields
        self._memories, self._intervals = expression_memories(kernel), clock_intervals
        self._field_values = kernel.sections()["fields"]
        program = compiled.program
        self._changing = {p.memory.index: read_output(p.output) for p in program.probes.values()}
        self._results: dict[int, Dual] = {}
        values = [each for each in program.assignments if each.phase == Phase.VALUES]
        for each in values:
            index = each.target.index
            self._changing[index] = eq.unknown(self._memories[index], str(each.source))
        for call in program.calls:
            self._results[id(call.result)] = eq.unknown(
                self.value(call.result).value, str(call.source)
            )
        for each in values:
            eq.define(self._changing[each.target.index], self.value(each.formula))
        for call in program.calls:
            eq.define(self._results[id(call.result)], self._continuous(call))

    def value(self, formula: Formula) -> Dual:
        return differentiate(formula, self._read)

    def define(self, memory: Formula, value: Dual) -> None:
        self._eq.define(self._changing[memory.index], value)

    def _read(self, node: Formula, _: list[Dual]) -> Dual | None:
        if node.operation in ("FIELD", "RELATIVE"):
            first = self._kernel.lowered.expressions.fields.start
            index = first + node.index if node.operation == "FIELD" else node.member
            return self._fields.get(index) or Dual(float(self._field_values[index]))
        if (result := self._results.get(id(node))) or node.operation != "MEMORY":
            return result
        return self._changing.get(node.index) or Dual(self._memories[node.index])

    def _continuous(self, call: Call) -> Dual:
        """The law of a function with a state. Those that switch keep their value."""
        eq, now = self._eq, self._results[id(call.result)].value
        given = {name: self.value(each) for name, each in call.arguments.items()}
        name, x = f"{call.source.name}.{call.function}", given.get("x", Dual(0))
        match call.function:
            case "lag" if given["seconds"].value > 0:
                eq.define(y := eq.state(name, now), (x - y) / given["seconds"])
                return y
            case "lag":
                return x
            case "integral":
                eq.define(y := eq.state(name, now), x)
                return self._limit(call, given, now, x.value) or y
            case "pid":
                return self._pid(call, given)
            case "rate":
                return self._rate(call, given, now)
            case "derivative":
                return self._derivative(call, x)
            case "previous" | "delay":
                return self._delay(call, x, given.get("seconds", Dual(0)))
        return Dual(now)

    def _interval(self, call: Call) -> float:
        longest = self._kernel.lowered.model.settings.max_step
        return self._intervals[call.clock] or min(_UNKNOWN_TICK, longest)

    def _noted(self, call: Call, value: Dual, note: str) -> Dual:
        return self._eq.noted(value, f"{call.source.name}: its {call.function}() {note}")

    def _limit(
        self, call: Call, given: Mapping[str, Dual], free: float, rate: float
    ) -> Dual | None:
        """The limit that holds it: one that it is past, or is at and moves against."""
        for way, limit in ((1, given.get("high")), (-1, given.get("low"))):
            if limit is not None:
                excess, rounding = way * (free - limit.value), _ROUNDING * abs(limit.value)
                if excess > rounding or (excess >= -rounding - _ROUNDING and way * rate > 0):
                    note = (
                        f"is at its limit of {limit.value:g}, and stays there in the linear model"
                    )
                    return self._noted(call, limit, note)
        return None

    def _pid(self, call: Call, given: Mapping[str, Dual]) -> Dual:
        # u = p error + total + d error',   total' = i error
        error, unlimited = given["error"], call.result
        for _ in given.keys() & {"low", "high"}:
            unlimited = unlimited.operands[0]
        total, rate = self._eq.state(f"{call.source.name}.pid"), given["i"] * error
        self._eq.define(total, rate)
        free = given["p"] * error + total + given["d"] * self._derivative(call, error)
        # Each tick's integration takes it back to a limit that the other terms have left.
        reached = self.value(unlimited).value
        reached += rate.value * self._intervals[TICK_CLOCK] * (call.clock == TICK_CLOCK)
        return self._limit(call, given, reached, rate.value) or free

    def _rate(self, call: Call, given: Mapping[str, Dual], now: float) -> Dual:
        gap = given["x"].value - now
        limit = given["up"] if gap > 0 else given.get("down", given["up"])
        if abs(gap) <= abs(limit.value) * self._interval(call):
            return given["x"]
        y = self._eq.state(f"{call.source.name}.rate", now)
        self._eq.define(y, limit if gap * limit.value > 0 else -limit)
        return self._noted(call, y, "is at its limit, and stays there in the linear model")

    def _derivative(self, call: Call, x: Dual) -> Dual:
        # A difference over an interval is the derivative half an interval ago.
        seconds = self._interval(call) / 2
        rate = self._eq.derivative(f"{call.source.name}.derivative", x, seconds)
        note = f"takes the derivative through a lag of {seconds:g} s in the linear model"
        return self._noted(call, rate, note) if x.slopes else Dual(0)

    def _delay(self, call: Call, x: Dual, wanted: Dual) -> Dual:
        seconds = max(wanted.value, self._interval(call))
        order = _PADE_ORDER if call.function == "delay" else 1
        note = (
            f"is a Padé approximation of order {order} to {seconds:g} s in the linear model, whose "
            f"phase is right within a degree up to {(0.09, 0.75)[order > 1] / seconds:.3g} Hz"
        ) + "; a change of those seconds is left out" * bool(wanted.slopes)
        delayed = self._eq.delayed(f"{call.source.name}.{call.function}", x, seconds, order)
        return self._noted(call, delayed, note) if x.slopes else Dual(0)
