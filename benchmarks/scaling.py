"""Stepping, up to 10,000 parts. In brackets is the growth for ten times the parts: at most 13."""

from collections.abc import Iterator
from functools import partial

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


def _figures(shape: str, count: int, options: Options) -> list[float]:
    network = ShaftNetwork(**SHAPES[shape](count))
    runs = [
        list(_tick_seconds(network, options.clock, n == 0)) for n in range(options.repeats or 20)
    ]
    first, held, worst, turning = (min(times) * 1e6 for times in zip(*runs, strict=True))
    return [held, turning, first, worst, kernel_of(network).memory_size / 1e6]


def report(options: Options) -> None:
    print_growth(
        ["Held, µs", "Turning, µs", "First tick, µs", "Worst tick, µs", "Memory, MB"],
        {
            shape: {count: _figures(shape, count, options) for count in part_counts(options)}
            for shape in SHAPES
            if options.only in shape
        },
    )
