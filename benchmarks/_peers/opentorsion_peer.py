"""openTorsion's side of `vibration`, as a script, since it may have a Python of its own.

For each line of JSON that it reads, it prints its CPU time and each shaft's highest torque.
"""

import importlib
import json
import sys
import time
from typing import Any

import numpy as np


def _torques(peer: Any, case: dict[str, Any]) -> Any:
    gears: dict[int, Any] = {}
    for gear in case["gears"]:
        parent = gears.get(gear["meshes_with"])
        gears[gear["node"]] = peer.Gear(gear["node"], gear["inertia"], gear["radius"], parent)
    line = peer.Assembly(
        [peer.Shaft(s["a"], s["b"], k=s["stiffness"]) for s in case["shafts"]],
        [peer.Disk(d["node"], I=d["inertia"], c=d["damping"]) for d in case["disks"]],
        list(gears.values()),
    )
    damping = line.C_modal(line.M, line.K, xi=case["modal_damping_ratio"]) + line.C
    torques = []
    for rpm, amplitude in zip(case["rpm"], case["amplitudes"], strict=True):
        omegas = np.array([case["order"] * rpm * np.pi / 30])
        excitation = peer.PeriodicExcitation(line.M.shape[0], omegas)
        excitation.add_sines(case["excited_node"], omegas, [amplitude], [0])
        torques.append(line.vibratory_torque(excitation, C=damping)[1])
    return np.max(torques, axis=0)


def main() -> None:
    peer = importlib.import_module("opentorsion")
    for text in sys.stdin:
        case = json.loads(text)
        start = time.process_time()
        torques = _torques(peer, case)
        print(json.dumps([time.process_time() - start, np.ravel(torques).tolist()]), flush=True)


if __name__ == "__main__":
    main()
