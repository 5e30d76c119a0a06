"""A linearised network as  x' = A x + B u,  y = C x + D u."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from ..._base.arrays import Array
from ..._base.errors import ModelError
from ..._base.variable import matching
from ..._runtime.kernel import Kernel
from ..._runtime.variables import Binding, output_bindings
from .model import LinearModel

Matrices = tuple[Array, Array, Array, Array]

_ACCELERATION_UNITS = {"rad/s": "rad/s2", "m/s": "m/s2"}
# The outputs that are sums of speeds, angles, windups and the torques of rows.
_LINEAR_OUTPUTS = {
    "parts": ("speed", "rpm", "angle", "position", "linkTorque", "linkForce"),
    "links": (
        *("torque", "lockTorque", "outputTorque", "force", "tension"),
        *("slip", "windup", "stretch"),
    ),
    "wheels": ("speed", "slipSpeed", "force"),
    "bodies": ("speed", "x"),
}


def linear_outputs(kernel: Kernel) -> dict[str, Binding]:
    """The outputs that a linear model can have. An acceleration has the index of its speed."""
    outputs = {}
    for binding in output_bindings(kernel.lowered):
        variable = binding.variable
        if variable.field in _LINEAR_OUTPUTS.get(variable.group, ()):
            outputs[variable.name] = binding
            if variable.field == "speed":
                unit = _ACCELERATION_UNITS.get(variable.unit or "")
                rate = replace(variable, field="acceleration", unit=unit)
                outputs[rate.name] = Binding(rate, binding.index)
    return outputs


def chosen_names(patterns: Iterable[str], known: Mapping[str, object], what: str) -> list[str]:
    """The names that the patterns select, in their order; a wildcard's in the model's order."""
    patterns = [patterns] if isinstance(patterns, str) else list(patterns)
    if not matching(patterns, known, what):
        raise ModelError(f"name at least one {what}, such as `{next(iter(known), '')}`")
    found = (matching(pattern, known, what) for pattern in patterns)
    return [name for names in found for name in known if name in names]


def read_outputs(kernel: Kernel, outputs: list[int], **columns: Array) -> Array:
    """The outputs' response to each column of speeds, angles, torques and windups, found by
    writing the column into the kernel and evaluating the kernel's own output formulas."""
    dofs, rows = (kernel.sections()[name] for name in ("dofs", "rows"))
    views = {
        "speed": dofs["speed"],
        "angle": dofs["angle"]["value"],
        "torque": rows["torque"],
        "windup": rows["windup"]["value"],
    }
    dofs["angle"]["carry"] = rows["windup"]["carry"] = 0
    readings = np.empty((len(outputs), 1 + columns["speed"].shape[1]))
    # Column -1 is the state of rest, to be subtracted: a rope's stretch, for one, is not 0 there.
    for column in range(-1, readings.shape[1] - 1):
        for name, view in views.items():
            view[:] = columns[name][:, column] if name in columns and column >= 0 else 0
        readings[:, column] = kernel.read_all()[outputs]
    return readings[:, :-1] - readings[:, -1:]


def with_held_torques(linear: LinearModel, torques: Array, residual: Array) -> Array:
    """The springs' and dampers' `torques`, with those of the rows that hold, from

    Jᵀ T = residual = applied - M v' - drag v,    on the dofs that can move
    """
    jacobian, torques = linear.jacobian, torques.copy()
    free = np.setdiff1d(np.arange(len(residual)), linear.fixed)
    holding = jacobian[linear.held][:, free]
    norms = np.linalg.norm(jacobian[linear.held], axis=1, keepdims=True).clip(1e-300)
    shares = np.linalg.lstsq(
        (holding / norms).T, (residual - jacobian.T @ torques)[free], rcond=None
    )[0]
    torques[linear.held] = shares / norms
    return torques


def state_space(linear: LinearModel, inputs: Iterable[str], outputs: Iterable[str]) -> Matrices:
    """(A, B, C, D). The states are the angles, then the speeds, of the independent motions."""
    lowered, jacobian = linear.kernel.lowered, linear.jacobian
    input_dofs = {
        f"{name}.{'force' if 'mass' in offsets.type.fields else 'torque'}": lowered.dof_of[name]
        for name, offsets in lowered.groups["parts"].items()
    }
    readable = linear_outputs(linear.kernel)
    inputs = chosen_names(inputs, input_dofs, "input of the linear model")
    outputs = chosen_names(outputs, readable, "output of the linear model")

    basis = linear.unit_motions(linear.held)
    size = basis.shape[1]
    system = linear.system_matrix(basis)
    torques = np.eye(len(basis))[:, [input_dofs[name] for name in inputs]]
    drive = np.vstack([np.zeros((size, len(inputs))), basis.T @ torques])

    # Each quantity below has a column for each state, and then one for each input.
    angles, speeds, applied = (
        matrix @ np.eye(matrix.shape[1], 2 * size + len(inputs), first)
        for matrix, first in ((basis, 0), (basis, size), (torques, 2 * size))
    )
    accelerations = basis @ np.hstack([system, drive])[size:]
    windups = jacobian @ angles
    row_torques = linear.stiffness[:, None] * windups + linear.damping @ speeds
    residual = applied - linear.inertia[:, None] * accelerations - linear.drag[:, None] * speeds
    row_torques = with_held_torques(linear, row_torques, residual)

    numbers = [readable[name].index for name in outputs]
    values = read_outputs(
        linear.kernel, numbers, speed=speeds, angle=angles, torque=row_torques, windup=windups
    )
    rates = read_outputs(linear.kernel, numbers, speed=accelerations)
    is_rate = [[readable[name].variable.field == "acceleration"] for name in outputs]
    both = np.where(is_rate, rates, values)
    return system, drive, both[:, : 2 * size], both[:, 2 * size :]
