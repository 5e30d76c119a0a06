"""The ARM Linux binary, under qemu-user, gives the bits of the x86-64 one."""

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_fmu
from support.common import CAR, EXAMPLES

from .drivers import run_plain_c
from .drivers.job import Job

pytestmark = pytest.mark.slow

RAMP = np.linspace(0, 1, 150)


@pytest.mark.parametrize("fmi", [2, 3])
@pytest.mark.parametrize(
    ("load", "file", "given"),
    [
        (ShaftNetwork.load, CAR, {"engine.throttle": RAMP, "clutch.engage": RAMP}),
        (Scene.load, EXAMPLES / "rear-drive.toml", {"engine.throttle": RAMP}),
    ],
    ids=["network", "scene"],
)
def test_arm_gives_the_same_bits(load, file, given, fmi, tmp_path):
    platforms = ["host", "aarch64-linux"]
    job = Job(
        export_fmu(load(file), tmp_path / "car.fmu", platforms=platforms, fmi=fmi), 0.02, given
    )
    here, on_arm = run_plain_c.run_fmu(job, tmp_path), run_plain_c.run_fmu_on_arm(job, tmp_path)
    engine = [port.name for port in job.outputs].index("parts.engine.speed")
    assert on_arm[-1, engine] > 20
    assert on_arm.tobytes() == here.tobytes()
