"""The functions of the language. Those with a state are formulas over memories.

A clock's `interval` is the time for which this evaluation holds, and `elapsed` is the time since
the last one. The start has an evaluation of its own, with an interval of 0, which sets the states.
"""

from collections.abc import Callable

from .._declaration import formula
from .._declaration.expression import MATHS
from .._declaration.formula import Formula, as_formula, maximum, minimum, rounded, where
from .program import Delay, Writer

_ZERO = as_formula(0)


def _within(x: Formula, low: Formula | None, high: Formula | None) -> Formula:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def time_since(w: Writer, then: Formula) -> Formula:
    """Without the rounding of the two times, which would make a timer late by one evaluation."""
    time = w.clock.now - then
    decimal = rounded(time * 1e9) / 1e9
    return where(abs(decimal - time) <= 1e-15 * (abs(then) + time), decimal, time)


def integral(
    w: Writer,
    x: Formula,
    low: Formula | None = None,
    high: Formula | None = None,
    start: Formula = _ZERO,
) -> Formula:
    # y' = y + x interval, within the limits
    y, following = w.memory(), w.memory()
    w.afterwards(following, y + x * w.clock.interval)
    return w.advance(y, _within(where(w.clock.interval, following, start), low, high))


def lag(w: Writer, x: Formula, seconds: Formula) -> Formula:
    # seconds dy/dt = x - y, solved exactly over the interval
    y, interval = w.memory(), w.clock.interval
    return w.advance(
        y, where(interval * seconds > 0, x + (y - x) * formula.exp(-interval / seconds), x)
    )


def rate(w: Writer, x: Formula, up: Formula, down: Formula | None = None) -> Formula:
    y, interval = w.memory(), w.clock.interval
    lowest, highest = y - abs(up if down is None else down) * interval, y + abs(up) * interval
    return w.advance(y, where(interval, formula.clamp(x, lowest, highest), x))


def derivative(w: Writer, x: Formula) -> Formula:
    x, last = w.kept(x), w.memory()
    w.afterwards(last, x)
    return w.kept(where(w.clock.elapsed, (x - last) / w.clock.elapsed, 0))


def previous(w: Writer, x: Formula, start: Formula = _ZERO) -> Formula:
    y, following = w.memory(), w.memory()
    w.afterwards(following, where(w.clock.interval, x, y))
    return w.advance(y, where(w.clock.interval, following, start))


def delay(w: Writer, x: Formula, seconds: Formula) -> Formula:
    """The kernel keeps the samples (expr_delay.c). Before the first, x has its value at the start,
    or 0 if that depends on this delay."""
    program, x, state = w.program, w.kept(x), w.program.record("sn_delay_state")
    alarm = program.alarm(
        f"{w.source}: its delay spans more evaluations than it has room for, so it is "
        "approximate; give a `period` or a `maxStep` near the step, or a longer step"
    )
    first = w.assign(state.first_value, where(w.clock.interval, state.first_value, x))
    first.has_state, first.in_a_loop = True, _ZERO
    recall, record = w.assign(w.memory(), seconds), w.afterwards(w.memory(), x)
    recall.role, recall.has_state, recall.also_needs = "RECALL", True, (first.target,)
    record.role = "RECORD"
    recall.detail = record.detail = len(program.delays)
    program.delays.append(Delay(state, seconds, w.clock_number, alarm))
    return recall.target


def hysteresis(w: Writer, x: Formula, low: Formula, high: Formula) -> Formula:
    y = w.memory()
    return w.advance(y, where(x > high, 1, where(x < low, 0, y)))


def held(w: Writer, condition: Formula) -> Formula:
    is_true, was_true, since = w.kept(condition != 0), w.memory(), w.memory()
    w.advance(since, where(was_true, since, w.clock.now))
    w.afterwards(was_true, is_true)
    return where(is_true, time_since(w, since), 0)


def pid(
    w: Writer,
    error: Formula,
    p: Formula,
    i: Formula,
    d: Formula,
    low: Formula | None = None,
    high: Formula | None = None,
) -> Formula:
    # u = p error + total + d derivative(error),   total' = total + i error interval.
    # Against windup, the total moves no further than takes u to a limit.
    error, total = w.kept(error), w.memory()
    has_no_d = d.operation == "CONSTANT" and d.constant == 0
    direct = w.kept(p * error if has_no_d else p * error + d * derivative(w, error))
    least = None if low is None else minimum(total, low - direct)
    most = None if high is None else maximum(total, high - direct)
    w.advance(total, _within(total + i * error * w.clock.interval, least, most))
    return _within(direct + total, low, high)


def noise(w: Writer, seed: Formula) -> Formula:
    return formula.normal(seed, w.clock.count)


def _abs(x: Formula) -> Formula:
    return abs(x)


PURE: dict[str, Callable[..., Formula]] = {
    "abs": _abs,
    "min": minimum,
    "max": maximum,
    **{n: getattr(formula, n) for n in ("clamp", "sign", *MATHS)},
}
# Each takes a Writer first.
WITH_STATE: dict[str, Callable[..., Formula]] = {
    each.__name__: each
    for each in (integral, lag, rate, derivative, previous, delay, hysteresis, held, pid, noise)
}
