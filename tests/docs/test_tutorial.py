"""The tutorial, followed from top to bottom in an empty folder."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from shaftnet._cli import app
from support.common import ROOT


def shaftnet(line):
    words = shlex.split(line)[1:]
    host_only = ["--platform", "host"] if words[0] == "export" else []
    outcome = CliRunner().invoke(app, [*words, *host_only])
    assert outcome.exit_code == 0, (line, outcome.output, outcome.exception)
    assert "warning" not in outcome.output
    return outcome.output


def lines(text):
    return {" ".join(line.split()) for line in text.splitlines()}


@pytest.mark.slow
def test_each_step_shows_what_the_tutorial_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/tutorial.md").read_text("utf-8")
    model = printed = ""
    compared = 0
    for language, text in re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page):
        if language == "toml":
            model += text
            Path("launch.toml").write_text(model, "utf-8")
        elif language == "csv":
            Path("drive.csv").write_text(text)
        elif language == "sh":
            printed = "".join(map(shaftnet, text.splitlines()))
        elif language == "python":
            exec(text, {})
            printed = capsys.readouterr().out
        else:
            assert lines(text) <= lines(printed)
            compared += 1
    assert compared == 5

    # The figures that only the prose gives.
    run = pd.read_csv("results.csv", index_col="time")
    locked = run[(run["links.clutch.slip"].abs() < 1e-9) & (run.index > 0)]
    assert (locked.index[0], locked["parts.engine.speed"].iloc[0]) == pytest.approx((0.5, 100))
    moving = run[run["parts.axle.speed"].abs() > 1e-9]
    assert moving.index[-1] + 1 / 60 == pytest.approx(2 + 1.4)
    assert Path("launch.png").exists()
