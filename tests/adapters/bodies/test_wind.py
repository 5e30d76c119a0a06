"""Drag, downforce and blades in moving air."""

import io
import json
from zipfile import ZipFile

import pytest

from shaftnet.fmus import Scene, export_ssp, simulate_fmu
from shaftnet.fmus._builder.python_runtime import RECIPE_FILE
from support.common import last

KITE = {"name": "kite", "mass": 2, "inertia": [1, 1, 1], "position": [0, 0, 0]}
# A static body puts the scene on MuJoCo.
ENGINES = pytest.mark.parametrize("others", [[], [{"name": "post", "static": True}]])


def aloft(*bodies, **keys):
    return Scene(ground=False, gravity=0, bodies=bodies, **keys)


@ENGINES
def test_drag_acts_on_the_speed_through_the_air(others):
    scene = aloft(KITE | {"drag": 0.5, "initialSpeed": 3}, *others, air={"flow": [3, 0, -8]})
    result = scene.simulate(2, 1 / 30)
    # The airspeed falls as u / (1 + k u t / m).
    assert last(result, "bodies.kite.velocityZ") == pytest.approx(-8 + 8 / 5)
    assert last(result, "bodies.kite.velocityX") == pytest.approx(3)


@ENGINES
def test_the_flow_is_an_input_even_with_no_air_stated(others):
    gust = {"air.flowY": lambda t: 4.0 * (t > 0.99)}
    result = aloft(KITE | {"drag": 0.5}, *others).simulate(2, 1 / 30, gust)
    assert last(result, "bodies.kite.velocityY") == pytest.approx(4 - 4 / 2)


def test_a_headwind_gives_downforce():
    result = aloft(KITE | {"downforce": 0.1}, air={"flow": [-10, 0, 0]}).simulate(1, 1 / 30)
    assert last(result, "bodies.kite.velocityZ") == pytest.approx(-5)


def test_a_blade_feels_the_input_as_it_does_the_stated_flow():
    oar = {"pivot": [0, 0, 0], "reach": [0, 1, 0], "arc": [0, 1e-9], "period": 1e6}
    blade = {"name": "sail", "kind": "blade", "node": "kite", "oar": oar}
    scene = aloft(KITE | {"mass": 1e6, "inertia": [1e9] * 3}, actuators=[blade], air={})
    result = scene.simulate(0.1, 1 / 30, {"air.flowX": 10})
    assert last(result, "actuators.sail.forceX") == pytest.approx(1.2 * 1.2 * 0.1 * 50, rel=1e-4)


def test_air_that_nothing_feels_warns():
    with pytest.warns(RuntimeWarning, match="`air` does nothing"):
        Scene(parts=[{"name": "disc", "inertia": 1}], air={"flow": [1, 0, 0]}).simulate(0.1, 0.1)


def test_an_fmu_of_the_first_release_keeps_its_wind(tmp_path):
    """Its recipe has the air only among the drives."""
    idle = {"name": "jet", "kind": "force", "node": "kite", "dir": [1, 0, 0], "magnitude": 0}
    scene = aloft(KITE | {"drag": 0.5}, actuators=[idle], air={"flow": [4, 0, 0]})
    with ZipFile(export_ssp(scene, tmp_path / "kite.ssp")) as ssp:
        bodies = ssp.read(next(name for name in ssp.namelist() if name.endswith("bodies.fmu")))
    with ZipFile(io.BytesIO(bodies)) as new, ZipFile(tmp_path / "old.fmu", "w") as old:
        for name in new.namelist():
            content = new.read(name)
            if name.endswith(RECIPE_FILE):
                recipe = json.loads(content)
                del recipe["data"]["air"]
                content = json.dumps(recipe)
            old.writestr(name, content)
    result = simulate_fmu(tmp_path / "old.fmu", 1, 1 / 30)
    assert last(result, "bodies.kite.velocityX") == pytest.approx(2)
