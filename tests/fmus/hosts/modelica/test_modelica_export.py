"""The Modelica package as files. test_modelica_in_omc.py runs it."""

import re
from pathlib import Path

import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import export_modelica
from shaftnet.fmus._exporters.modelica.export import default_package_name


def files_in(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def flywheel(name="flywheel"):
    return ShaftNetwork(name=name, parts=[{"name": "wheel", "inertia": 1}])


def test_the_same_network_gives_the_same_bytes(car, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    first = export_modelica(car, tmp_path / "Car")
    assert first == tmp_path / "Car"
    assert Path("package.mo") in files_in(first)
    assert files_in(export_modelica(car, tmp_path / "elsewhere" / "Car")) == files_in(first)


def test_only_current_exports_what_was_set(car, tmp_path):
    car.set("clutch", capacity=300)
    for current, capacity in ((False, "450.0"), (True, "300.0")):
        text = (export_modelica(car, tmp_path / "Car", current=current) / "package.mo").read_text()
        assert f'clutch_capacity(unit = "N.m", min = 0.0) = {capacity}\n' in text


def test_each_connector_has_its_own_place_on_its_edge(car, tmp_path):
    text = (export_modelica(car, tmp_path / "Car") / "package.mo").read_text()
    number = r"(-?\d+)"
    extent = rf"extent = {{{{{number}, {number}}}, {{{number}, {number}}}}}"
    left, bottom, right, top = map(int, re.search(rf"Icon\(coord\w+\({extent}", text).groups())
    pins = re.findall(rf"Interfaces\.\w+(Input|Output) .*?{extent}", text, re.S)
    assert len(pins) == 5 + len(car.simulate(0))
    for side, edge, corner in (("Input", left, 2), ("Output", right, 0)):
        boxes = [[int(value) for value in box] for kind, *box in pins if kind == side]
        assert {box[corner] for box in boxes} == {edge}
        heights = [top, *(y for box in boxes for y in (box[3], box[1])), bottom]
        assert heights == sorted(heights, reverse=True)


@pytest.mark.parametrize(
    ("name", "hint"),
    [
        ("my car", "My_car"),
        ("2nd", "Network2nd"),
        ("Räder", "Rader"),
        ("car.mo", "Car_mo"),
        ("model", "Model"),
        ("Modelica", "ModelicaNetwork"),
        ("車", "Network"),
    ],
)
def test_a_bad_package_name_is_refused_with_one_that_works(name, hint, tmp_path):
    with pytest.raises(ModelError, match=f"name it `{hint}`"):
        export_modelica(flywheel(), tmp_path / name)
    assert not any(tmp_path.iterdir())
    assert default_package_name(flywheel(name)) == hint
    assert export_modelica(flywheel(), tmp_path / hint).is_dir()


def test_an_export_replaces_an_empty_folder_or_an_earlier_export(car, tmp_path):
    (tmp_path / "Car").mkdir()
    wanted = files_in(export_modelica(car, tmp_path / "Car"))
    package = export_modelica(flywheel(), tmp_path / "Car") / "package.mo"
    package.write_bytes(package.read_bytes().replace(b"\n", b"\r\n"))
    (tmp_path / "Car" / ".DS_Store").touch()
    assert files_in(export_modelica(car, tmp_path / "Car")) == wanted
    assert [path.name for path in tmp_path.iterdir()] == ["Car"]


@pytest.mark.parametrize(
    ("exported", "mine", "message"),
    [
        (False, "Car", "is no earlier export"),
        (False, "Car/package.mo", "is no earlier export"),
        (True, "Car/package.mo", "package.mo was added or edited"),
        (True, "Car/Test.mo", "Test.mo was added or edited"),
    ],
)
def test_an_export_never_replaces_a_users_work(exported, mine, message, car, tmp_path):
    if exported:
        export_modelica(car, tmp_path / "Car")
    (tmp_path / mine).parent.mkdir(exist_ok=True)
    (tmp_path / mine).write_text("my own work")
    before = files_in(tmp_path)
    with pytest.raises(ModelError, match=message):
        export_modelica(car, tmp_path / "Car")
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    ("call", "victim"), [("write_bytes", "package.mo"), ("rename", ".partial")]
)
def test_a_failed_export_leaves_the_earlier_one(call, victim, car, tmp_path, monkeypatch):
    export_modelica(flywheel(), tmp_path / "Car")
    before, working = files_in(tmp_path), getattr(Path, call)

    def failing(path, argument):
        if path.name.endswith(victim):
            raise OSError(28, "No space left on device")
        return working(path, argument)

    monkeypatch.setattr(Path, call, failing)
    with pytest.raises(OSError, match=r"No space left.*Car"):
        export_modelica(car, tmp_path / "Car")
    assert files_in(tmp_path) == before
    assert [path.name for path in tmp_path.iterdir()] == ["Car"]
