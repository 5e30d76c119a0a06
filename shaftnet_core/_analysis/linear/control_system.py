"""A linear model as python-control's own kind. Importing that takes a second or two."""

from collections.abc import Sequence

from control import StateSpace

from ..._base.arrays import Array
from .system import LinearSystem


class ControlSystem(StateSpace, LinearSystem):  # type: ignore[misc]
    """Both a `LinearSystem` and a `control.StateSpace`."""

    # In place of StateSpace's retired property of this name.
    states: tuple[str, ...] = ()


def _labels(names: Sequence[str]) -> list[str]:
    """python-control keeps the dot for joining a system's name to a signal's."""
    labels: dict[str, None] = {}
    for name in names:
        label = name.replace(".", "_")
        while label in labels:
            label += "_"
        labels[label] = None
    return list(labels)


def control_system(
    matrices: Sequence[Array], states: Sequence[str], inputs: Sequence[str], outputs: Sequence[str]
) -> LinearSystem:
    labels = {"states": _labels(states), "inputs": _labels(inputs), "outputs": _labels(outputs)}
    return ControlSystem(*matrices, dt=0, remove_useless_states=False, **labels)
