"""The snippets on the pages about modules and mechanisms, and their examples."""

import shutil
import tomllib
from pathlib import Path

import pytest

from shaftnet.fmus import Scene
from support.common import EXAMPLES
from support.couplings import Stepped, chain, network, part
from support.manual import blocks


def test_the_modules_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES, tmp_path / "examples"))
    [scene] = blocks("docs/guides/modules.md", "toml")
    rig = Stepped("ordered", **tomllib.loads(scene))
    assert rig.run(1, "load.parts.flywheel.speed")[0, -1] == pytest.approx(25)

    monkeypatch.chdir(tmp_path)
    gearbox, exporting = blocks("docs/guides/modules.md", "python")
    exec(exporting, {})
    assert Path("clutch.fmu").exists()
    Path("gearbox.py").write_text(gearbox)
    rig = Stepped(
        "ordered",
        components=[{"name": "box", "python": "gearbox.py:Gearbox", "parameters": {"ratio": 2}}],
        networks=[network("a", part("p", inertia=1, torque=6)), network("b", part("p", inertia=8))],
        shafts=chain("a.p", "box", "box", "b.p"),
    )
    assert rig.run(1, "b.parts.p.speed")[0, -1] == pytest.approx(1)
    rig["box.ratio"] = 0
    rig.run(1)
    assert (rig["a.parts.p.speed"], rig["b.parts.p.speed"]) == pytest.approx((8, 1))


def test_the_mechanisms_page_lifts_its_load():
    [scene] = blocks("docs/guides/mechanisms.md", "toml")
    rig = Stepped("ordered", **tomllib.loads(scene))
    [speed] = rig.run(0.3, "bodies.load.velocityZ")
    assert speed[-1] == pytest.approx(0.2 * 0.3 * (600 - 392.4) / 53.45, rel=1e-3)


def test_the_car_in_four_fmus_launches_and_warms_its_clutch():
    scene = Scene.load(EXAMPLES / "modules.toml")
    result = scene.simulate(10, inputs=EXAMPLES / "modules.csv")
    # 29.4 m/s is what straight-line.toml reaches, whose clutch does not fade.
    assert float(result["axle.bodies.chassis.speed"][-1]) == pytest.approx(29.4, rel=0.01)
    assert float(result["clutch.warming"][-1]) > 10
    assert result.attrs["warnings"] == ""
