"""Networks of any size, as a file's data. Friction holds each until `p0` gets `letting_go`."""

from collections.abc import Callable
from typing import Any

Table = dict[str, Any]


def letting_go(count: int) -> float:
    """A torque in N·m at which every part breaks loose in one tick."""
    return 10.0 * count


def _model(count: int, links: list[Table]) -> Table:
    parts: list[Table] = [
        {"name": f"p{n}", "inertia": 0.1 + 0.01 * (n % 7), "friction": 1} for n in range(count)
    ]
    parts[0]["torque"] = 0.5
    return {"parts": parts, "links": [{"name": f"k{n}", **link} for n, link in enumerate(links)]}


def _gear(a: int, b: int, ratio: float) -> Table:
    return {"kind": "gear", "a": f"p{a}", "b": f"p{b}", "ratio": ratio}


def _clutch(a: int, b: int) -> Table:
    return {"kind": "clutch", "a": f"p{a}", "b": f"p{b}", "capacity": 2}


def _chain(count: int) -> Table:
    return _model(count, [_gear(n, n + 1, (-0.5, -2)[n % 2]) for n in range(count - 1)])


def _hub(count: int) -> Table:
    """Every part hangs on the first, by a gear and a clutch in turn."""
    return _model(count, [_gear(0, n, -2) if n % 2 else _clutch(0, n) for n in range(1, count)])


def _differential_tree(count: int) -> Table:
    """Each part drives two more through a limited-slip differential."""
    ends = (
        {"input": f"p{n}", "a": f"p{2 * n + 1}", "b": f"p{2 * n + 2}"}
        for n in range((count - 1) // 2)
    )
    links = [{"kind": "differential", "ratio": 1, "preload": 0.5, **each} for each in ends]
    last = [] if count % 2 else [_gear(count // 2 - 1, count - 1, 1)]
    return _model(count, links + last)


def _loops(count: int) -> Table:
    """A ladder: two chains of gears, with a clutch for each rung."""
    rails = [_gear(n, n + 2, (-0.5, -2)[n // 2 % 2]) for n in range(count - 2)]
    return _model(count, rails + [_clutch(n, n + 1) for n in range(0, count - 1, 2)])


SHAPES: dict[str, Callable[[int], Table]] = {
    "chain": _chain,
    "hub": _hub,
    "differential tree": _differential_tree,
    "loops": _loops,
}
