"""The loss of teeth that mesh: a dry friction in proportion to their load."""

from typing import Annotated

from ..._declaration.equations import Jacobian, KindEquations, Record
from ..._declaration.fields import Number
from ..._declaration.formula import Formula, Term

Efficiency = Annotated[
    float,
    Number(
        "Share of the power through its teeth that they pass on, either way",
        positive=True,
        maximum=1,
        needs="efficiency",
        neutral=1,
    ),
]


def declare_mesh_loss(
    eq: KindEquations, mesh: Record, turning: Jacobian, forward: Term, backward: Formula
) -> Record:
    """Adds the friction's row, and counts it in the link's outputs. `turning` is the speed of the
    mesh's first part, relative to what carries the teeth."""
    # The friction F acts on that part, so it gives T + F while the other takes ratio T.
    # While it drives, T = forward (T + F). While it is driven, T + F = backward T.
    friction = eq.hold(turning, 0, follows=(mesh, 1 / forward - 1), counter_gain=-backward + 1)
    for name in ("torque", "loss", "power"):
        eq.output(**{name: eq.outputs[name] + getattr(friction, name)})
    return friction
