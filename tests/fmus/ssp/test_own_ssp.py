"""A scene's SSP opens with the numbers that the scene has under Jacobi."""

import numpy as np
import pytest

from shaftnet.fmus import Scene, export_ssp
from support.common import EXAMPLES

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("name", ["rear-drive", "modules", "crane"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_the_numbers_are_the_scenes(name, tmp_path):
    scene = Scene.load(EXAMPLES / f"{name}.toml")
    expected = scene.simulate(1, 0.01, master="jacobi")
    opened = Scene.load(export_ssp(scene, tmp_path / "scene.ssp", step=0.01))
    result = opened.simulate(1, master="jacobi")
    compared = 0
    for own in expected.filter_by_attrs(units="rad/s"):
        for name in {own, f"network.{own}", f"bodies.{own}"} & set(result):
            np.testing.assert_allclose(
                result[name], expected[own], rtol=0, atol=1e-10, err_msg=name
            )
            compared += bool(expected[own].any())
    assert compared
