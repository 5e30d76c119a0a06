"""The first pages that a user reads must run as written."""

import re
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import shaftnet
from shaftnet import ShaftNetwork
from shaftnet._cli import app
from shaftnet.fmus import Scene
from support.common import ROOT
from support.manual import PAGES, blocks

SUBPACKAGES = ("adapters", "declare", "fmus", "reports", "studies", "validation")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def test_the_readme_example_prints_what_it_says(capsys):
    [example] = blocks("README.md", "python")
    exec(example, {})
    assert float(capsys.readouterr().out) == pytest.approx(3750)
    assert Path("clutch.fmu").exists()


def test_the_readme_car_gives_the_range_that_it_says():
    [model] = blocks("README.md", "toml")
    Path("ev.toml").write_text(model, "utf-8")
    outcome = CliRunner().invoke(app, ["simulate", "ev.toml"])
    assert (outcome.exit_code, outcome.stderr) == (0, "")
    figures = re.findall(r"\S+ +(?:kWh/100 km|km\n)", outcome.stdout)
    _, electricity, reach = (" ".join(figure.split()) for figure in figures)
    assert f"# {electricity}, and a range of {reach}" in "".join(blocks("README.md", ""))


def test_the_readme_car_cruises_down_a_hill_on_a_full_battery():
    """It must start at the cycle's speed, and brake by friction what its battery refuses."""
    Path("ev.toml").write_text(*blocks("README.md", "toml"), "utf-8")
    descent = {"time": [0, 60], "speed": ["120 km/h"] * 2, "grade": [-0.08] * 2}
    run = ShaftNetwork.load("ev.toml", cycle=descent).simulate(step=0.1)
    assert run["car.parts.body.speed"].values == pytest.approx(120 / 3.6, abs=0.2)


def test_the_network_page_runs():
    for snippet in blocks("docs/guides/network.md", "python"):
        exec(snippet, {})
    assert Path("launch.png").exists()


def test_the_driveline_and_precise_pages_run(capsys):
    for snippet in (
        *blocks("docs/guides/driveline.md", "python"),
        *blocks("docs/guides/precise.md", "python"),
    ):
        exec(snippet, {})
    source, kind, time = capsys.readouterr().out.split()
    assert (source, kind, float(time)) == ("clutch", "stick", pytest.approx(0.36923077, abs=1e-8))


@pytest.mark.parametrize(
    "page", ["docs/guides/network.md", "docs/guides/vehicles.md", "docs/guides/driveline.md"]
)
def test_model_files_in_the_docs_load_and_move(page):
    models = blocks(page, "toml")
    assert models
    for model in models:
        Path("model.toml").write_text(model)
        assert ShaftNetwork.load("model.toml").simulate(1)["energy.kinetic"][-1] > 0


def test_the_joints_page_runs(capsys):
    [model], [snippet] = (
        blocks("docs/guides/joints.md", "toml"),
        blocks("docs/guides/joints.md", "python"),
    )
    exec(snippet, {})
    assert "source='de_d', kind='break'" in capsys.readouterr().out
    Path("door.toml").write_text(model)
    assert Scene.load("door.toml").simulate(0.5)["joints.hinge.angle"][-1] > 0.5


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
        return {"", *(re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings)}

    broken = []
    for page in (ROOT / "README.md", *(ROOT / "docs").rglob("*.md")):
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_first_page_lists_every_page():
    linked = re.findall(r"\]\(([^)#]*)", (ROOT / "docs/index.md").read_text("utf-8"))
    assert set(PAGES) - {f"docs/{path}" for path in linked} == {"README.md", "docs/index.md"}


def test_the_api_page_lists_every_public_name():
    page = (ROOT / "docs/reference/python.md").read_text("utf-8")
    packages = [shaftnet, *(getattr(shaftnet, name) for name in SUBPACKAGES)]
    public = [f"{package.__name__}.{name}" for package in packages for name in package.__all__]
    assert sorted(re.findall(r"(?m)^::: (.*)", page)) == sorted(public)
