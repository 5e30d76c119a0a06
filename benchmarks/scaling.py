"""Stepping, up to 10,000 parts. In brackets is the growth for ten times the parts: at most 13."""

from collections.abc import Iterator
from functools import partial
from itertools import product

from shaftnet import ShaftNetwork
from shaftnet.core._network import kernel_of

from ._harness.growth import part_counts, print_growth
from ._harness.scene import STEP
from ._harness.timing import Clock, Options, timed
from ._shapes import SHAPES, letting_go

_STEADY_TICKS = 10


def _expect(network: ShaftNetwork, turning: bool) -> None:
    state = network.state()
    if not state.settled or any((abs(p.speed) > 1e-9) != turning for p in state.parts.values()):
        raise SystemExit(f"{network}: every part should {'turn' if turning else 'stand'} by now")


def _tick_seconds(network: ShaftNetwork, clock: Clock, checked: bool) -> Iterator[float]:
    """The first, a held one, that in which everything lets go, and a turning one."""
    network.reset()
    tick = partial(timed, clock, partial(network.step, STEP))
    for turning in (False, True):
        if turning:
            network.set("p0", torque=letting_go(len(network.parts)))
        yield tick()
        if checked:
            _expect(network, turning)
        yield min(tick() for _ in range(_STEADY_TICKS))


def _figures(network: ShaftNetwork, runs: list[list[float]]) -> list[float]:
    first, held, worst, turning = (min(times) * 1e6 for times in zip(*runs, strict=True))
    return [held, turning, first, worst, kernel_of(network).memory_size / 1e6]


def report(options: Options) -> None:
    shapes, counts = [shape for shape in SHAPES if options.only in shape], part_counts(options)
    networks = {(s, n): ShaftNetwork(**SHAPES[s](n)) for s in shapes for n in counts}
    runs: dict[tuple[str, int], list[list[float]]] = {case: [] for case in networks}
    # The cases take turns, so that other load on the machine falls on all alike. A case runs
    # several times in its turn, so that it meets warm caches.
    for turn, case, run in product(range(options.repeats or 10), networks, range(3)):
        runs[case].append(list(_tick_seconds(networks[case], options.clock, turn == run == 0)))
    print_growth(
        ["Held, µs", "Turning, µs", "First tick, µs", "Worst tick, µs", "Memory, MB"],
        {s: {n: _figures(networks[s, n], runs[s, n]) for n in counts} for s in shapes},
    )
