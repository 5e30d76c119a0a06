"""examples/dual-mass-flywheel.toml does what its comments say, in time and over speed."""

import math

import numpy as np
import pytest

from shaftnet import ShaftNetwork
from support.common import EXAMPLES

EXAMPLE = EXAMPLES / "dual-mass-flywheel.toml"
# Two inertias on 6 N.m/deg.
RESONANCE_RPM = 30 * math.sqrt(math.degrees(6) * (1 / 0.2 + 1 / 0.087)) / math.tau


def test_it_passes_its_resonance_and_rattles_at_idle():
    run = ShaftNetwork.load(EXAMPLE).simulate(2, 0.001)
    start, idle = run.sel(time=slice(0.6, 1)), run.sel(time=slice(1.5, 2))
    assert run["parts.crank.rpm"].sel(time=slice(0.3, 0.6)).mean() < RESONANCE_RPM
    assert 750 < idle["parts.crank.rpm"].mean() < 900
    swings = [np.ptp(each["flywheel.links.springs.windup"].values) for each in (start, idle)]
    assert swings[0] > 5 * swings[1]
    assert idle["links.teeth.force"].min() < 0 < idle["links.teeth.force"].max()
    assert (idle["links.teeth.force"] == 0).mean() > 0.2
    assert run["settled"].all()


def test_its_firing_meets_the_flywheels_mode():
    torque = ShaftNetwork.load(EXAMPLE).forced_response()["flywheel.links.springs.torque"]
    assert abs(torque.sel(order=2)).idxmax() == pytest.approx(RESONANCE_RPM, rel=0.03)
