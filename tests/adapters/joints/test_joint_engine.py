"""What the engine assumes of MuJoCo, which MuJoCo does not promise."""

import pytest

from shaftnet import SimulationError
from shaftnet.adapters._bodies.mujoco.stepper import Stepper
from support.adapters import G
from support.joints import body, joint, machine


# MuJoCo's Jacobian is sparse from 60 freedoms on.
@pytest.mark.parametrize("count", [1, 8], ids=["dense", "sparse"])
def test_rows_of_each_kind_are_solved_together_with_contacts(count):
    """Crates of 2 kg are dragged along the ground, and lamps of 1 kg hang beside them."""
    bodies, joints = [], []
    for n in range(count):
        bodies += (
            body(f"crate{n}", [0, 3 * n], size=[1, 1, 0.2], friction=0.5),
            body(f"lamp{n}", [5, 3 * n, 2], mass=1),
        )
        drive = {"linX": {"mode": "velocity", "velocity": 0.1, "maxForce": 500}}
        held = {"axis": [1, 0, 0], "lockedAxes": ["linY"], "axisMotors": drive}
        joints += (
            joint("generic", f"pull{n}", f"crate{n}", localAnchorZ=-0.1, **held),
            joint("rope", f"cord{n}", f"lamp{n}", remoteAnchor=[5, 3 * n, 3], maxDistance=1),
        )
    rig = machine(bodies, joints, ground=True)
    pulls = [rig.run(1 / 60)[f"joints.pull{count - 1}.linX.motorForce"] for _ in range(90)]
    assert sum(pulls[30:]) / 60 == pytest.approx(0.5 * 2 * G, rel=0.05)
    assert rig[f"bodies.crate{count - 1}.x"] == pytest.approx(0.15, rel=0.01)
    assert rig[f"joints.cord{count - 1}.tension"] == pytest.approx(G, rel=1e-4)


def test_an_error_within_mujoco_is_raised_and_the_process_lives_on(monkeypatch):
    rig = machine([body()], [joint("hinge", motorMode="velocity", motorVelocity=1)])
    describe = Stepper._describe

    def starved(stepper):
        spec = describe(stepper)
        spec.memory = 2**14
        return spec

    monkeypatch.setattr(Stepper, "_describe", starved)
    many = [body(f"b{n}") for n in range(8)]
    with pytest.raises(SimulationError, match=r"MuJoCo failed to step the bodies: .*memory"):
        machine(
            many,
            [joint("generic", f"j{n}", f"b{n}", yieldForce=1, yieldTorque=1) for n in range(8)],
        )
    assert rig.run(1)["joints.j.angle"] == pytest.approx(1)
