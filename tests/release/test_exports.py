"""A release's Python FMUs import the installed shaftnet, and must still give the same numbers."""

import copy
import io
import os
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path

import fmpy
import pytest

from shaftnet.fmus import _slave, simulate_fmu

from . import exports
from .pins import FIRST, RELEASES, read_json
from .surface import SLAVES

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(
    fmpy.platform not in ("linux64", "win64"), reason="pythonfmu has no binary for this platform"
)
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
each_export = pytest.mark.parametrize(
    ("release", "name"),
    [
        pytest.param(release, kept.name.replace("-", "."), id=f"{release.name}-{kept.name}")
        for release in RELEASES
        for kept in sorted((release / "exports").iterdir())
    ],
)


def assert_same_outputs(release, archive):
    pins = read_json(release / "exports" / archive.name.replace(".", "-") / "outputs.json")
    outputs = exports.final_outputs(archive)
    expected = dict.fromkeys(outputs, 0.0) | pins
    assert outputs == pytest.approx(expected, rel=1e-6, abs=1e-6, nan_ok=True)


class Rearranged:
    """A component as a later version might list it: reversed, after new outputs of each type."""

    def __init__(self, component):
        self._component = component
        output = next(v for v in component.variables if v.role == "output")
        added = [copy.copy(output) for _ in range(3)]
        for variable, kind in zip(added, ("real", "boolean", "integer"), strict=True):
            variable.name, variable.alarms = f"added.{kind}", ()
            variable.is_boolean, variable.is_integer = kind == "boolean", kind == "integer"
        self.variables = [*added, *reversed(component.variables)]
        self._positions = [None] * len(added) + [*reversed(range(len(component.variables)))]

    def get(self, variable):
        position = self._positions[variable]
        return 0.0 if position is None else self._component.get(position)

    def set(self, variable, value):
        self._component.set(self._positions[variable], value)

    def __getattr__(self, name):
        return getattr(self._component, name)


@pytest.fixture
def rearrange(monkeypatch):
    """From its call on, slaves get rearranged components. It returns the names of those built."""

    def start():
        built = set()
        for name in SLAVES:
            slave = getattr(_slave, name)

            def build(self, data, name=name, original=slave.build):
                built.add(name)
                return Rearranged(original(self, data))

            monkeypatch.setattr(slave, "build", build)
        return built

    return start


@each_export
def test_an_export_gives_the_releases_numbers(restored, release, name):
    assert_same_outputs(release, restored(release) / name)


def test_new_and_reordered_variables_shift_no_reference(restored, rearrange):
    built = rearrange()
    for name in ("network.fmu", "block.fmu", "module.fmu", "actuators.fmu", "workshop.ssp"):
        assert_same_outputs(FIRST, restored(FIRST) / name)
    later = FIRST.with_name("0.2.0")
    assert_same_outputs(later, restored(later) / "rig.fmu")
    assert built == set(SLAVES)


def test_new_and_reordered_variables_shift_no_warning(restored, rearrange, monkeypatch):
    def logged():
        messages = []
        monkeypatch.setattr(_slave.NetworkSlave, "log", lambda _, text, *__: messages.append(text))
        with exports.Host(restored(FIRST) / "troubled.fmu") as host:
            host.run()
        return messages

    before = logged()
    assert any("not settled" in message for message in before)
    assert any("spring" in message for message in before)
    rearrange()
    assert logged() == before


@each_export
def test_a_saved_state_serves_a_later_version_that_saved_it(restored, rearrange, release, name):
    rearrange()
    with exports.Host(restored(release) / name) as host:
        host.run(range(2))
        states = {fmu.fmi: fmu.fmi.getFMUstate() for fmu in host.fmus.values()}
        first = host.run(range(2, 4))
        for fmu, state in states.items():
            fmu.setFMUstate(state)
            fmu.freeFMUstate(state)
        assert repr(host.run(range(2, 4))) == repr(first)


@pytest.mark.parametrize("name", ["network.fmu", "actuators.fmu"])
def test_a_state_with_other_variables_is_refused(restored, rearrange, name, caplog):
    """A component saves its values in its own order, so they would land in the wrong variables."""
    with exports.Host(restored(FIRST) / name) as host:
        fmu = host.fmus[""].fmi
        saved = fmu.serializeFMUstate(fmu.getFMUstate())
    rearrange()
    with exports.Host(restored(FIRST) / name) as host:
        fmu = host.fmus[""].fmi
        fmu.setFMUstate(fmu.deSerializeFMUstate(saved))
    assert "version of shaftnet" in caplog.text


def test_shaftnets_own_host_runs_an_old_fmu(restored):
    pins = read_json(FIRST / "exports/network-fmu/outputs.json")
    duration, inputs = exports.STEPS * exports.STEP, dict(exports.SETTINGS["network.fmu"])
    parameters = {"fan.friction": inputs.pop("fan.friction")}
    result = simulate_fmu(
        restored(FIRST) / "network.fmu", duration, exports.STEP, inputs, parameters=parameters
    )
    assert result["parts.output.speed"][-1] == pytest.approx(pins["parts.output.speed"], rel=1e-6)


@pytest.mark.slow
@each_release
def test_what_the_release_itself_exports_gives_its_numbers(release, tmp_path):
    """The whole archives, with their native members, made by the release's own code."""
    try:
        git = subprocess.run(["git", "archive", release.name], cwd=ROOT, capture_output=True)
        git.check_returncode()
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"{release.name} is not in the git history here")
    tree, site, made = tmp_path / "tree", tmp_path / "site", tmp_path / "made"
    with tarfile.open(fileobj=io.BytesIO(git.stdout)) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(tree)
    site.mkdir()
    made.mkdir()
    project = tomllib.loads((tree / "pyproject.toml").read_text("utf-8"))
    for package, folder in sorted(project["tool"]["setuptools"]["package-dir"].items()):
        (tree / folder).rename(site.joinpath(*package.split(".")))
    script = (
        "import sys, shaftnet; from pathlib import Path; from release import exports\n"
        "assert Path(shaftnet.__file__).is_relative_to(Path.cwd())\n"
        "exports.export_all(*map(Path, sys.argv[1:]))"
    )
    subprocess.run(
        [sys.executable, "-c", script, release / "files", made],
        cwd=site,
        env=os.environ | {"PYTHONPATH": str(ROOT / "tests")},
        check=True,
    )
    for kept in (release / "exports").iterdir():
        assert_same_outputs(release, made / kept.name.replace("-", "."))
