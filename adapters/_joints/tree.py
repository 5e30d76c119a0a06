"""Which joints become branches of MuJoCo's trees, and so are exact at any speed."""

from collections import defaultdict
from collections.abc import Sequence

from .._bodies.mujoco.stepper import Stepper
from .._bodies.topology import Branch
from .._common.geometry import transposed
from .joint import Joint

_FREEDOMS = {"fixed": None, "hinge": "HINGE", "ball": "BALL", "prismatic": "SLIDE"}


def spanning_trees(joints: Sequence[Joint], world: Stepper) -> list[Joint]:
    """Gives a branch to each joint that closes no loop with those before it. Returns those joints,
    parents first."""
    bodies = range(len(world.body_model.bodies) + 1)
    # A disjoint-set forest of the bodies that are joined so far.
    leaders = [0 if world.is_static(body) else body for body in bodies]

    def group(body: int) -> int:
        while leaders[body] != body:
            leaders[body] = leaders[leaders[body]]
            body = leaders[body]
        return body

    touching: dict[int, list[Joint]] = defaultdict(list)
    for joint in joints:
        ends = joint.near.body, joint.far.body
        if joint.engaged and joint.fields.kind in _FREEDOMS and not any(map(world.is_soft, ends)):
            first, second = map(group, ends)
            if first != second:
                leaders[second] = first
                for body in ends:
                    touching[body].append(joint)

    tree_joints, reached = [], set[int]()
    # Each tree's root is its heaviest body, and the world counts as the heaviest of all.
    for root in sorted(bodies, key=world.inverse_mass):
        parents = [] if root in reached else [root]
        for parent in parents:
            reached.add(parent)
            for joint in (joint for joint in touching[parent] if not joint.state.in_tree):
                child, _, rotation = end = joint.far if joint.near.body == parent else joint.near
                names = world.names[child], world.names[parent]
                freedom = _FREEDOMS[joint.fields.kind]
                joint.branch = Branch(*names, freedom, end.position, transposed(rotation)[0])
                joint.state.in_tree = True
                joint.common.near_is_child = end is joint.near
                tree_joints.append(joint)
                parents.append(child)
    return tree_joints


def banded_order(joints: Sequence[Joint], world: Stepper) -> list[int]:
    """All the links, with joined ones near each other: a breadth-first search, reversed."""
    links = range(len(world.names))
    neighbours: list[list[int]] = [[] for _ in links]
    for joint in joints:
        ends = joint.near.body, joint.far.body
        if not any(map(world.is_static, ends)):
            for body, other in (ends, ends[::-1]):
                neighbours[body].append(other)
    order, reached = [], set[int]()
    for first in sorted(links, key=lambda link: len(neighbours[link])):
        queue = [first]
        for link in queue:
            if link not in reached:
                reached.add(link)
                order.append(link)
                queue += neighbours[link]
    return order[::-1]
