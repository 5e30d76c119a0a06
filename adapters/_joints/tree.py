"""Which joints become branches of MuJoCo's trees, and so are exact at any speed."""

from collections import defaultdict
from collections.abc import Sequence

from .._bodies.mujoco.jointed_stepper import JointedStepper
from .._bodies.topology import Branch
from .._common.geometry import transposed
from .joint import Joint

_FREEDOMS = {"fixed": None, "hinge": "HINGE", "ball": "BALL", "prismatic": "SLIDE"}


def spanning_trees(joints: Sequence[Joint], world: JointedStepper) -> list[Joint]:
    """Gives a branch to each joint that closes no loop with those before it. Returns those joints,
    parents first."""
    bodies = range(len(world.body_model.bodies) + 1)
    group = {body: 0 if world.is_static(body) else body for body in bodies}
    touching: dict[int, list[Joint]] = defaultdict(list)
    for joint in joints:
        ends = joint.near.body, joint.far.body
        if joint.engaged and joint.fields.kind in _FREEDOMS and not any(map(world.is_soft, ends)):
            first, second = group[ends[0]], group[ends[1]]
            if first != second:
                group = {body: first if old == second else old for body, old in group.items()}
                for body in ends:
                    touching[body].append(joint)

    tree_joints, reached = [], set[int]()
    # Each tree's root is its heaviest body, and the world counts as the heaviest of all.
    for root in sorted(bodies, key=lambda body: world.inverse_masses[body][0]):
        parents = [] if root in reached else [root]
        for parent in parents:
            reached.add(parent)
            for joint in (joint for joint in touching[parent] if not joint.in_tree):
                child, _, rotation = end = joint.far if joint.near.body == parent else joint.near
                names = world.names[child], world.names[parent]
                freedom = _FREEDOMS[joint.fields.kind]
                joint.branch = Branch(*names, freedom, end.position, transposed(rotation)[0])
                joint.in_tree = True
                tree_joints.append(joint)
                parents.append(child)
    return tree_joints
