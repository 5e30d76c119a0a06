"""The kinematic trees: which bodies hang from which, and which pairs do not collide."""

from typing import NamedTuple

from .._common.geometry import Triple


class Branch(NamedTuple):
    """A joint in a kinematic tree. Its coordinate is zero in the initial poses."""

    child: str
    parent: str
    # "HINGE", "SLIDE" or "BALL"; None for no freedom.
    freedom: str | None
    # In the child's frame.
    anchor: Triple
    axis: Triple


class Topology(NamedTuple):
    """A change of this recompiles MuJoCo's model. Branches may be removed, but none added."""

    branches: tuple[Branch, ...] = ()
    # The pairs of bodies that do not collide.
    excluded_pairs: frozenset[frozenset[str]] = frozenset()
