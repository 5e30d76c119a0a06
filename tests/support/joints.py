"""Small mechanisms to test with."""

import numpy as np

from shaftnet.adapters._multibody import Bodies
from support.adapters import Named


def body(name="bob", position=(0, 0, 0), mass=2.0, **fields):
    inertia = {} if "size" in fields else {"inertia": [0.1, 0.1, 0.1]}
    return {"name": name, "mass": mass, "position": position, **inertia, **fields}


def joint(kind, name="j", body="bob", **fields):
    return {"name": name, "kind": kind, "body": body, **fields}


def machine(bodies, joints, **top):
    return Named(Bodies({"ground": False, "bodies": bodies, "joints": joints, **top}))


def trace(rig, names, duration, step=1 / 60):
    """A row for each name."""
    rows = []
    for _ in range(round(duration / step)):
        rig.step(step)
        rows.append([rig[name] for name in names])
    return np.array(rows).T


def off_the_tree(rig):
    """Switches `j` off and on, so that rows hold it."""
    rig["j.active"] = 0
    rig.step(1e-9)
    rig["j.active"] = 1
    return rig
