"""Reads a kernel's outputs into a State."""

from typing import Any

from ._kernel import Kernel
from ._lowering import Place
from ._state import Energy, LazyMapping, LinkState, PartState, State, readings


def snapshot(kernel: Kernel) -> State:
    lowered, values = kernel.lowered, kernel.read_all()

    def read(place: Place, state_class: type) -> dict[str, Any]:
        declared, names = readings(state_class), place.kind.blueprint.outputs
        own = values[place.first_output :][: len(names)].tolist()
        return {
            name: bool(value) if declared[name].is_boolean else value
            for name, value in zip(names, own, strict=True)
            if name in declared
        }

    return State(
        time=kernel.time,
        **read(lowered.whole, State),
        energy=Energy(**read(lowered.whole, Energy)),
        parts=LazyMapping(lowered.parts, lambda place: PartState(**read(place, PartState))),
        links=LazyMapping(
            lowered.links,
            lambda place: LinkState(place.element.__dict__["kind"], **read(place, LinkState)),
        ),
    )
