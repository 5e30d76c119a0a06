"""What users stored with a release opens, and gives that release's variables and numbers."""

import re
import warnings
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from pydantic.alias_generators import to_snake

from shaftnet import ShaftNetwork
from shaftnet.studies._runners.choose import runner_for
from shaftnet.studies._sweep.newer_outputs import is_newer
from shaftnet.validation import run_validation

from . import keys, stored
from .pins import FIRST, RELEASES, read_json, read_lines

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
each_naming = pytest.mark.parametrize("naming", ["flat", "structured"])


def each_file(*kinds, slow=(), releases=RELEASES):
    return pytest.mark.parametrize(
        ("release", "name", "kind"),
        [
            pytest.param(
                release,
                name,
                kind,
                id=f"{release.name}-{name}",
                marks=[pytest.mark.slow] if kind in slow else [],
            )
            for release in releases
            for name, kind in read_lines(release / "files.txt").items()
            if kind in kinds
        ],
    )


def pinned(table, prefix):
    return {key.removeprefix(prefix): pin for key, pin in table.items() if key.startswith(prefix)}


def lost_names(release, prefix, groups):
    """`groups` may have more. A file that `save` wrote has the names of its original."""
    lines = read_lines(release / "variables.txt")
    pins = pinned(lines, prefix) or pinned(lines, re.sub(r"-saved\.\w+", ".toml", prefix))
    assert pins
    return [
        f"{key}: {name}"
        for key, names in pins.items()
        for name in names.split()
        if name not in groups.get(f"{prefix.split()[1]} {key}", ())
    ]


def assert_same_numbers(release, name, result):
    """A network is held to rounding. A scene may be coupled better one day: its new error is then
    no larger than the release's, so the two are at most twice that error apart."""
    pins = pinned(read_json(release / "numbers.json"), f"{name} ")
    assert pins
    for signal, pin in pins.items():
        allowed = 1e-7 * max(1, *np.abs(pin["values"])) + 2 * pin.get("stepError", 0)
        np.testing.assert_allclose(result[signal], pin["values"], 0, allowed, err_msg=signal)


@each_file("scene")
def test_a_scene_opens(restored, release, name, kind):
    assert stored.load(restored(release) / name, kind).name


@each_file("network", "scene", slow=["scene"])
def test_results_keep_their_names_and_numbers(restored, release, name, kind):
    result = stored.simulate(restored(release) / name, kind)
    assert lost_names(release, f"{name} result ", stored.result_names(result)) == []
    assert_same_numbers(release, name, result)


def assert_same_fmu_variables(path, kind, release, naming, folder):
    groups = stored.fmu_names(stored.load(path, kind), naming, folder)
    assert lost_names(release, f"{path.name} {naming} ", groups) == []


@each_file("network")
@each_naming
def test_a_networks_fmu_keeps_its_variables(release, name, kind, naming, tmp_path):
    assert_same_fmu_variables(release / "files" / name, kind, release, naming, tmp_path)


# The first release could not export a scene as one FMU.
@each_file("scene", slow=["scene"], releases=[each for each in RELEASES if each != FIRST])
@each_naming
def test_a_scenes_fmu_keeps_its_variables(restored, release, name, kind, naming, tmp_path):
    assert_same_fmu_variables(restored(release) / name, kind, release, naming, tmp_path)


@each_release
def test_only_the_signals_on_the_librarys_page_are_pinned(release):
    page = (Path(__file__).parents[2] / "docs/reference/library.md").read_text("utf-8")
    sections = dict(re.findall(r"(?s)## `([\w-]+)`(.*?)(?=\n## |\Z)", page))
    lines = pinned(read_lines(release / "variables.txt"), "library.toml ").values()
    signals = set(re.findall(r"(\w+)\.signals\.(\w+)", " ".join(lines)))
    assert signals or release == FIRST
    for assembly, name in signals:
        listed = sections[to_snake(assembly).replace("_", "-")].partition("| Signal |")[2]
        assert f"| `{name}` |" in listed


def test_each_release_stores_the_keys_that_it_added():
    """Keys of a version that is not yet released may be unused, and `write_pins` refuses those."""
    added = {*keys.unused_keys([FIRST])} - {*keys.unused_keys(RELEASES)}
    assert added >= {"battery.rcTime", "transition.when", "steering.ackermann", "case.columns"}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
def test_a_file_opens_in_each_encoding(encoding, tmp_path):
    path = tmp_path / "road.toml"
    path.write_text((FIRST / "files/road.toml").read_text("utf-8"), encoding, newline="\r\n")
    assert ShaftNetwork.load(path).name == "Rüttler"
    assert_same_numbers(FIRST, path.name, stored.simulate(path, "network"))


@each_file("cases", slow=["cases"])
def test_cases_pass_and_read_the_releases_results(restored, release, name, kind):
    path = restored(release) / name
    validation = run_validation(files=path, workers=1)
    assert [case.passed for case in validation.cases] == [True] * path.read_text().count(
        "[[cases]]"
    )


@each_release
def test_a_sweep_goes_on_from_a_checkpoint(release, tmp_path):
    notes, done, speeds = read_json(release / "checkpoint.json").values()
    # No run gives the first case's speeds, so they show that it was read and not run again.
    expected = [[-1.0] * len(speeds[0]), *speeds[1:]]
    done[-1] = False
    with (checkpoint := tmp_path / "sweep.checkpoint").open("wb") as file:
        np.savez(file, notes, done, [*expected[:-1], [np.nan] * len(speeds[0])])
    # The first release's digest cannot be compared. Saved by this version, it must still say so.
    for _ in range(2):
        with warnings.catch_warnings(record=True, action="always") as given:
            result = stored.sweep_with(checkpoint)
        assert any("could not be checked" in str(w.message) for w in given) == (release == FIRST)
        np.testing.assert_allclose(result["parts.flywheel.speed"], expected, rtol=1e-9)


@each_release
@pytest.mark.parametrize("way", ["checkpoint", "resume"])
def test_a_sweep_of_all_outputs_goes_on_with_the_outputs_that_it_had(release, way, tmp_path):
    pins = read_json(release / "sweep.json")
    earlier = xr.Dataset.from_dict(pins["result"])
    expected = earlier.copy(deep=True)
    earlier["done"][-1] = False
    notes, _, *columns = pins["checkpoint"]
    np.savez(path := tmp_path / "sweep.npz", notes, [True, False], *columns)
    for _ in range(2):
        given = {"checkpoint": path, "resume": earlier}[way]
        earlier = stored.sweep_of_all_outputs(**{way: given})
        assert list(earlier) == list(expected)
        for name in expected:
            np.testing.assert_array_equal(earlier[name][0], expected[name][0], name)
        speed = "parts.engine.speed"
        np.testing.assert_allclose(earlier[speed], expected[speed], rtol=1e-7)
        assert earlier["done"].all()


@each_file("network", "scene", releases=[FIRST])
def test_a_sweep_knows_which_outputs_the_first_release_lacked(restored, release, name, kind):
    pins = pinned(read_lines(release / "variables.txt"), f"{name} result ")
    if not pins:
        pytest.skip("it has the outputs of its original")
    had = {name for names in pins.values() for name in names.split()}
    runner = runner_for(restored(release) / name)
    outputs = runner.default_outputs or runner.outputs
    assert [n for n in outputs if is_newer(runner.outputs[n]) == (n in had)] == []
