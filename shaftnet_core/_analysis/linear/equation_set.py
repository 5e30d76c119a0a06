"""Linear equations in small changes, and their reduction to  x' = A x + B u,  y = C x + D u."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import signal, sparse
from scipy.sparse.linalg import splu

from ..._base.arrays import Array
from ..._base.errors import ModelError
from .slopes import Dual, chained
from .state_space import Matrices


class EquationSet:
    """Each unknown is an input, a state whose rate is defined, or a value that is defined.

    One that is never defined does not change.
    """

    def __init__(self) -> None:
        self._definitions: list[Dual] = []
        self._labels: dict[int, str] = {}
        self._states: dict[int, str] = {}
        self._notes: dict[int, str] = {}

    def unknown(self, value: float = 0.0, label: str = "") -> Dual:
        if label:
            self._labels[len(self._definitions)] = label
        self._definitions.append(Dual(0))
        return Dual(float(value), {len(self._definitions) - 1: 1.0})

    def state(self, name: str, value: float = 0.0) -> Dual:
        self._states[len(self._definitions)] = name
        return self.unknown(value, name)

    def define(self, unknown: Dual, definition: Dual) -> None:
        (number,) = unknown.slopes
        self._definitions[number] = definition

    def kept(self, value: Dual, label: str = "") -> Dual:
        """The same, as an unknown of its own."""
        unknown = self.unknown(value.value, label)
        self.define(unknown, value)
        return unknown

    def noted(self, value: Dual, note: str) -> Dual:
        """The same, with a warning that is given if the model depends on it."""
        self._notes[len(self._definitions)] = note
        return self.kept(value)

    def derivative(self, name: str, x: Dual, seconds: float) -> Dual:
        # s / (1 + seconds s)
        smooth = self.state(name, x.value)
        self.define(smooth, rate := (x - smooth) / Dual(seconds))
        return rate

    def delayed(self, name: str, x: Dual, seconds: float, order: int) -> Dual:
        # exp(-p) = Q(-p) / Q(p),  with p = seconds s: Padé's approximation
        powers = range(order, -1, -1)
        terms = np.array([math.comb(order, k) / math.perm(2 * order, k) for k in powers])
        a, b, c, d = signal.tf2ss(terms * (-1.0) ** np.array(powers), terms)
        states = [self.state(name) for _ in range(order)]
        for state, row in zip(states, np.hstack([a, b]) / seconds, strict=True):
            self.define(state, chained(0, *zip(row, [*states, x], strict=True)))
        return chained(x.value, *zip(np.hstack([c, d])[0], [*states, x], strict=True))

    def needed_by(self, wanted: Iterable[Dual]) -> set[int]:
        found = {number for each in wanted for number in each.slopes}
        pending = list(found)
        while pending:
            new = self._definitions[pending.pop()].slopes.keys() - found
            found |= new
            pending += new
        return found

    def notes(self, wanted: Iterable[Dual]) -> list[str]:
        numbers = sorted(self.needed_by(wanted) & self._notes.keys())
        return list(dict.fromkeys(self._notes[number] for number in numbers))

    def reduced(
        self, inputs: Sequence[Dual], outputs: Sequence[Dual], also: Sequence[Dual]
    ) -> tuple[Matrices, list[str]]:
        """The matrices, and the names of the states that the outputs and `also` depend on."""
        needed, given = self.needed_by([*outputs, *also]), [n for u in inputs for n in u.slopes]
        states = sorted(needed & self._states.keys())
        values = sorted(needed - {*states, *given})
        self._check_finite(sorted(needed))
        columns = {number: n for n, number in enumerate([*states, *given, *values])}
        known = len(states) + len(given)

        def matrix(rows: Sequence[Dual]) -> sparse.csc_array:
            made = sparse.dok_array((len(rows), len(columns)))
            for row, each in enumerate(rows):
                for number, slope in each.slopes.items():
                    made[row, columns[number]] = slope
            return sparse.csc_array(made)

        # z = F (x, u) + G z
        defined = matrix([self._definitions[number] for number in values])
        solved: Array = np.zeros((len(values), known))
        try:
            if values:
                loops = sparse.csc_array(sparse.eye_array(len(values)) - defined[:, known:])
                solved = splu(loops).solve(defined[:, :known].toarray())
        except RuntimeError:
            raise ModelError(
                "a loop with no lag has a gain of exactly 1, so there is no linear model; put a "
                "lag() in the expression that reads a torque or an acceleration"
            ) from None
        wanted = matrix([*(self._definitions[number] for number in states), *outputs])
        whole = wanted[:, :known].toarray() + wanted[:, known:] @ solved
        # A state that nothing moves stays as it is.
        live = np.flatnonzero(whole[: len(states)].any(axis=1))
        rates, readings, size = whole[live], whole[len(states) :], len(states)
        matrices = rates[:, live], rates[:, size:], readings[:, live], readings[:, size:]
        return matrices, _distinct([self._states[states[n]] for n in live])

    def _check_finite(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            if not all(map(math.isfinite, self._definitions[number].slopes.values())):
                raise ModelError(
                    f"{self._labels.get(number, 'a law of the network')}: its slope is not finite "
                    "at the present state, as a root's is at 0; linearise a little away from there"
                )


def _distinct(names: list[str]) -> list[str]:
    counts, seen = Counter(names), Counter[str]()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(f"{name}{seen[name]}" if counts[name] > 1 else name)
    return numbered
