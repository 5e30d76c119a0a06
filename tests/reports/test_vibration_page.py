import html
import math
import re

import numpy as np
import pytest
import xarray as xr

from shaftnet import Bar, ModelError, Part, ShaftNetwork, Spring
from shaftnet.reports import write_vibration_report

NAME = "<script>$\\x$"


def pair(**part):
    return ShaftNetwork(
        [Part(name="a", inertia=1, **part), Part(name="b", inertia=1)],
        [Spring(name=NAME, a="a", b="b", stiffness=5000)],
        name=NAME,
        excitations=[{"name": "e", "part": "a", "order": 1, "amplitude": 200}],
        vibration={"reference": "a", "rpm": [100, 2000], "lossFactor": 1e-3},
    )


def test_the_page_has_the_barred_range_its_doubts_and_only_text_of_users(tmp_path):
    with pytest.warns(RuntimeWarning, match="'a' has its dry friction"):
        page = write_vibration_report(pair(friction=1), tmp_path / "p.html", limits={"*": 500})
    text = page.read_text(encoding="utf-8")
    assert "<script" not in text
    assert not re.search(r'(src|href)="(?!data:)', text)
    assert "'a' has its dry friction" in html.unescape(text)
    # 100 / |1 - (ω / 100)²| = 500, and the peak is 100 / η.
    edges = re.search(r"Barred speed range: ([\d.,]+) to ([\d.,]+) rpm", text).groups()
    expected = 100 * np.sqrt([0.8, 1.2]) * 30 / math.pi
    np.testing.assert_allclose([float(e.replace(",", "")) for e in edges], expected, rtol=1e-3)
    assert "<td>100,000 N·m" in text


def test_a_stress_limit_needs_a_bar(tmp_path):
    with pytest.raises(ModelError, match="only a `bar` has"):
        write_vibration_report(pair(), tmp_path / "p.html", limits={"*": "40 MPa"})
    with pytest.raises(ModelError, match=r"is in N; give it in N\.m"):
        write_vibration_report(pair(), tmp_path / "p.html", limits={"*": "4 kN"})
    assert not list(tmp_path.iterdir())


def test_a_bar_is_judged_by_its_stress(tmp_path):
    bar = Bar(name="s", a="a", b="b", length=0.1, diameter=0.1, density=1e-6)
    net = ShaftNetwork(pair().parts, [bar])
    push = {"part": "a", "order": 1, "amplitude": [0, 2000]}
    limits = {"s": [[1, "20 MPa"], [2, "10 N/mm2"]]}
    options = {"reference": "a", "rpm": [1, 2], "excitations": [push], "limits": limits}
    text = write_vibration_report(net, tmp_path / "p.html", **options).read_text(encoding="utf-8")
    assert "No barred speed range" in text
    assert f"{100 * 1000 / (math.pi * 0.1**3 / 16) / 10e6:.0f} % of its own" in text


@pytest.mark.slow
def test_a_bar_in_a_run_is_followed_at_the_end_that_swings_more(tmp_path):
    net = ShaftNetwork(pair().parts, [Bar(name="s", a="a", b="b", length=1, diameter=0.1)])
    time = np.arange(2000) * 1e-3
    wave = 1e6 * np.sin(100 * time)
    signals = {"stress": wave, "outputStress": 3 * wave, "maxStress": abs(4 * wave)}
    columns = {f"links.s.{name}": values for name, values in signals.items()}
    columns["parts.a.angle"] = 100 * time
    run = xr.Dataset({name: ("time", each) for name, each in columns.items()}, {"time": time})
    push = {"part": "a", "order": 1, "amplitude": 1}
    options = {"reference": "a", "rpm": [900, 1000], "excitations": [push], "run": run}
    with pytest.warns(RuntimeWarning, match="highest between its ends"):
        page = write_vibration_report(net, tmp_path / "p.html", **options)
    assert "links.s.outputStress" in page.read_text(encoding="utf-8")
