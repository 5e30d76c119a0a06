"""No command writes over a file that it reads, or starts work that it could not write."""

import errno
import os
import tempfile
from pathlib import Path

import pytest

from shaftnet import ShaftNetwork

MODEL = '[[parts]]\nname = "engine"\ninertia = 1\ncurve = "{}"\n'
CURVE = "rpm,torque\n0,50\n6000,80\n"
SWEEP = "sweep model.toml --vary engine.inertia=1,2 --workers 1 -o"


@pytest.fixture(autouse=True)
def folder(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(ShaftNetwork, "simulate", lambda *_, **__: pytest.fail("it ran"))


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("simulate model.toml -o", "curve.csv"),
        ("simulate model.toml --events", "curve.csv"),
        ("simulate model.toml --plot", "curve.svg"),
        ("check model.toml --diagram", "curve.svg"),
        ("export model.toml -o", "curve.csv"),
        (SWEEP, "curve.csv"),
    ],
)
@pytest.mark.parametrize("by_link", [False, True])
def test_a_file_that_the_model_names_is_not_replaced(command, line, name, by_link):
    Path("model.toml").write_text(MODEL.format(name))
    Path(name).write_text(CURVE)
    if by_link:
        os.link(name, "same-" + name)
    code, _, err = command(f"{line} {'same-' * by_link}{name}")
    assert code == 1
    assert "uses that file already" in err
    assert Path(name).read_text() == CURVE


@pytest.mark.parametrize("line", ["simulate model.toml -o", SWEEP, "validate -o"])
def test_an_unwritable_folder_is_refused_before_the_run(command, monkeypatch, line):
    def refuse(**_):
        raise OSError(errno.EROFS, "Read-only file system")

    # Rights do not hold back root, which tests often run as.
    monkeypatch.setattr(tempfile, "TemporaryFile", refuse)
    Path("model.toml").write_text(MODEL.format("curve.csv"))
    Path("curve.csv").write_text(CURVE)
    code, _, err = command(f"{line} out.csv")
    assert code == 1
    assert "cannot be written to (Read-only file system)" in err
