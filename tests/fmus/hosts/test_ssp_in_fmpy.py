"""SSPs in FMPy's master, which feeds 0 to every connected input in the first step."""

import xml.etree.ElementTree as ET
import zipfile

import numpy as np
import pytest
from fmpy.ssp.simulation import simulate_ssp

from shaftnet.fmus import Scene, export_ssp
from support.common import EXAMPLES

pytestmark = pytest.mark.slow


def last_row(scene, folder):
    """At 1 s. FMPy labels each row with the start of its step."""
    archive = export_ssp(scene, folder / "scene.ssp", step=0.02)
    rows = simulate_ssp(str(archive), stop_time=0.99, step_size=0.02)
    assert len(rows) == 50
    return rows[-1]


def test_two_networks_on_a_shaft_keep_their_momentum(tmp_path):
    scene = Scene(
        networks=[
            {"name": "a", "parts": [{"name": "p", "inertia": 1, "torque": 12, "initialSpeed": 5}]},
            {"name": "b", "parts": [{"name": "p", "inertia": 3}]},
        ],
        shafts=[{"name": "s", "from": "a.p", "to": "b.p"}],
    )
    row = last_row(scene, tmp_path)
    assert [row["a.shafts.s.speed"], row["b.shafts.s.speed"]] == pytest.approx([5 + 12 / 4] * 2)


@pytest.mark.parametrize("name", ["modules", "rear-drive", "winch"])
def test_the_examples_run(name, tmp_path):
    assert np.isfinite(last_row(Scene.load(EXAMPLES / f"{name}.toml"), tmp_path).tolist()).all()


def test_an_ssp_proposes_the_length_of_its_cycle(tmp_path):
    scene = Scene.load(EXAMPLES / "rough-road.toml")
    with zipfile.ZipFile(export_ssp(scene, tmp_path / "scene.ssp")) as archive:
        root = ET.fromstring(archive.read("SystemStructure.ssd"))
    assert float(root.find("{*}DefaultExperiment").get("stopTime")) == 70
