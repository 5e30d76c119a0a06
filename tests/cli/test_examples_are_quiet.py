"""No shipped example gives a warning, in `check` or in the run that its comment describes."""

import re
import shutil
import warnings

import pytest

from support.common import EXAMPLES

# A case file, and the scenes whose FMUs OpenModelica has to build first.
LEFT_OUT = ("cases", "speed-in", "torque-in")
MODELS = sorted(path for path in EXAMPLES.rglob("*.toml") if path.stem not in LEFT_OUT)
# The inputs that the manual gives those whose comments and names do not.
INPUTS = {"car": "launch.csv", "straight-line": "launch.csv"}


def documented_options(model):
    comments = model.read_text(encoding="utf-8").replace("\\\n", "")
    command = "".join(re.findall(r"shaftnet simulate .*", comments)[:1])
    options = re.findall(r"--(?:duration|step) \S+", command)
    inputs = model.with_name(INPUTS.get(model.stem, f"{model.stem}.csv"))
    return " ".join([*options, f"--input {inputs.name}"] if inputs.exists() else options)


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=lambda path: path.stem)
def test_an_example_gives_no_warning(model, command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(model.parent, tmp_path / "examples"))
    for line in (f"check {model.name}", f"simulate {model.name} {documented_options(model)}"):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", RuntimeWarning)
            code, out, err = command(line)
        assert code == 0, err
        assert [str(each.message) for each in caught] == []
        assert "warning" not in (out + err).lower()
