"""The outputs of a forced response, as matrices on the modes' amplitudes p and the loads u.

y = (S + iω D - ω² I) p + F u
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np

from ..._base.arrays import Array
from ..._base.variable import Variable
from ..._elements.links.bar import Bar, section_count, section_modulus
from ..._runtime.kernel import Kernel
from ..._runtime.variables import Binding, output_bindings
from ..linear.model import LinearModel
from ..linear.modes import Undamped
from ..linear.state_space import chosen_names, linear_outputs, read_outputs, with_held_torques
from .solver import Complex

# Which of a bar's sections, from a to b, each of its stresses reads.
_SECTIONS = {"stress": slice(1), "outputStress": slice(-1, None), "maxStress": slice(None)}
_USUAL = {"parts": ("angle", "position"), "links": ("torque", "force", *_SECTIONS)}


def chosen_outputs(kernel: Kernel, patterns: Iterable[str] | None) -> list[Binding]:
    stresses = (b for b in output_bindings(kernel.lowered) if b.variable.field in _SECTIONS)
    known = linear_outputs(kernel) | {
        b.variable.name: b for b in stresses if _bar_rows(kernel, b.variable)
    }
    if patterns is None:
        return [b for b in known.values() if b.variable.field in _USUAL.get(b.variable.group, ())]
    names = chosen_names(patterns, known, "output of the linear model")
    return [known[name] for name in dict.fromkeys(names)]


def _bar_rows(kernel: Kernel, variable: Variable) -> dict[int, float]:
    """For a bar's stress: the row of each section, with its stress per torque."""
    offsets = kernel.lowered.groups["links"].get(variable.owner_name)
    sections = _SECTIONS.get(variable.field)
    if not sections or not offsets or not isinstance(bar := offsets.element, Bar):
        return {}
    return dict.fromkeys(offsets.rows[: section_count(bar)][sections], 1 / section_modulus(bar))


def _own_torque(linear: LinearModel, kernel: Kernel, name: str) -> Array:
    """The torques of the rows that give this link a `torque` of 1, in its spring."""
    link, torques = kernel.lowered.elements[name], np.zeros((len(linear.jacobian), 1))
    torques[link.first_row + linear.stiffness[link.rows].argmax()] = 1
    output = link.first_output + list(link.type.equations.outputs).index("torque")
    still = np.zeros((len(linear.inertia), 1))
    return np.ravel(torques / read_outputs(kernel, [output], speed=still, torque=torques))


class Readings:
    """An output has one row, or if it is a `maxStress`, one for each section of its bar.

    `loaded` has the dof, the link or the output that each load is on.
    """

    def __init__(
        self,
        linear: LinearModel,
        modes: Undamped,
        modal_damping: Array,
        loss_factor: float,
        loaded: Sequence[int | str],
        outputs: Sequence[Binding],
    ) -> None:
        shapes, count = modes.shapes, len(modes.frequencies)
        momenta = linear.inertia[:, None] * shapes
        # These have a column for each p, each p', each p'' and each load.
        drags = linear.drag[:, None] * shapes + momenta @ modal_damping
        on_dofs = np.array([[on == dof for on in loaded] for dof in range(len(shapes))], float)
        applied = np.hstack([0 * shapes, -drags, -momenta, on_dofs])
        torques = np.zeros((len(linear.jacobian), applied.shape[1]))
        torques[:, : 2 * count] = np.hstack([modes.torques, linear.damping @ shapes])
        torques = with_held_torques(linear, torques, applied)

        # Reading overwrites the kernel's state.
        kernel, numbers = Kernel(linear.kernel.lowered), [each.index for each in outputs]
        kernel.restore(linear.kernel.save())
        for column, on in enumerate(loaded, start=3 * count):
            if isinstance(on, str) and on in kernel.lowered.elements:
                torques[:, column] = _own_torque(linear, kernel, on)
        by_torque = read_outputs(kernel, numbers, speed=0 * applied, torque=torques)
        by_speed = read_outputs(kernel, numbers, speed=shapes)
        windups = linear.jacobian @ shapes
        by_angle = read_outputs(kernel, numbers, speed=0 * shapes, angle=shapes, windup=windups)

        blocks = []
        for number, binding in enumerate(outputs):
            sections = _bar_rows(kernel, binding.variable)
            rows = [torques[row] * factor for row, factor in sections.items()]
            block = np.array(rows or [by_torque[number]], np.complex128)
            block[:, :count] *= 1 + 1j * loss_factor
            if not sections:
                first = 2 * count if binding.variable.field == "acceleration" else count
                block[0, :count] += by_angle[number]
                block[0, first : first + count] += by_speed[number]
                own = f"{binding.variable.owner_name}.{binding.variable.field}"
                block[0, 3 * count :] += [on == own for on in loaded]
            blocks.append(block)
        # Of each matrix, only the rows that are not 0.
        matrices = np.split(np.vstack(blocks), [count, 2 * count, 3 * count], axis=1)
        self._matrices = [(used := np.flatnonzero(m.any(axis=1)), m[used]) for m in matrices]
        *self.starts, self.row_count = accumulate(map(len, blocks), initial=0)

    def __call__(self, omega: Array, modal: Complex, loads: Complex) -> Complex:
        """Over the rows of the outputs, and then the frequencies."""
        values = np.zeros((self.row_count, len(omega)), np.complex128)
        terms = (modal, 1), (modal, 1j * omega), (modal, -(omega**2)), (loads, 1)
        for (rows, matrix), (amplitudes, factor) in zip(self._matrices, terms, strict=True):
            values[rows] += (matrix @ amplitudes.T) * factor
        return values
