"""The linear model that users get."""

from collections.abc import Iterator, Sequence
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

from ..._base.arrays import Array


class LinearSystem:
    """A linear model, x' = A x + B u and y = C x + D u, in small changes from one state.

    `ShaftNetwork.linearize` makes it. It unpacks as `A, B, C, D = system`. If python-control is
    installed it is also a `control.StateSpace`, whose labels have `_` for each dot of a name.

    Attributes:
        A: The matrix from the states to their rates.
        B: The matrix from the inputs to the states' rates.
        C: The matrix from the states to the outputs.
        D: The matrix from the inputs to the outputs.
        states: The name of each state.
        inputs: The name of each input.
        outputs: The name of each output.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    states: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()

    def poles(self) -> NDArray[np.complex128]:
        """Finds the poles.

        Returns:
            The eigenvalues of `A` (1/s).
        """
        return np.linalg.eigvals(self.A).astype(complex)

    def __iter__(self) -> Iterator[Array]:
        return iter((self.A, self.B, self.C, self.D))

    def __repr__(self) -> str:
        return f"<LinearSystem: {len(self.states)} states, from {self.inputs} to {self.outputs}>"


def linear_system(
    matrices: Sequence[Array], states: Sequence[str], inputs: Sequence[str], outputs: Sequence[str]
) -> LinearSystem:
    system = LinearSystem()
    # A user's own control.py may hide the package.
    if (found := find_spec("control")) and found.submodule_search_locations and found.origin:
        from .control_system import control_system

        system = control_system(matrices, states, inputs, outputs)
    system.A, system.B, system.C, system.D = matrices
    system.states, system.inputs, system.outputs = tuple(states), tuple(inputs), tuple(outputs)
    return system
