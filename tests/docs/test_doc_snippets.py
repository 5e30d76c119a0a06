"""No page has a Python, TOML or shaftnet snippet that no test runs or loads."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from shaftnet import ShaftNetwork
from shaftnet._cli import app
from shaftnet.fmus import Scene, export_fmu
from shaftnet.fmus._scenes.load import load
from shaftnet.validation._harness.user_cases import read_case_file
from support.common import ROOT
from support.manual import PAGES, blocks

# The tutorial's snippets build on each other, so test_tutorial.py runs them in order.
STANDALONE = [page for page in PAGES if page != "docs/tutorial.md"]
# Tests in test_docs.py, or beside those of the subject, run these and check what they give.
RUN_ELSEWHERE = {"README", "network", "driveline", "precise", "joints"}
RUN_ELSEWHERE |= {"actuators", "modules", "modes", "studies"}
# What a snippet leaves to the reader.
CAR = (ROOT / "examples" / "car.toml").read_text("utf-8").partition("[fmu]")[0]
REST_OF_FILE = {
    "fmu": CAR,
    "simulink": CAR,
    "scenes": 'parts = [{ name = "engine" }]\n',
    "tyres": 'bodies = [{ name = "car", mass = 1, inertia = [1, 1, 1], position = [0, 0, 1] }]\n',
}
# These are slow, and test_flange_hosts.py and test_coupling_docs.py run them. The built-in
# validation cases are left to .ci/run.
ONLY_PARSED = {"speed-in.toml", "examples/modules.toml"}
# A waterfall needs a whole run-up, which test_vibration_command.py gives one.
ONLY_PARSED |= {"run.nc"}
# Files that the reader brings.
ONLY_PARSED |= {"level.t3d", "rig.ssp"}
# Words of an export that takes no `--platform`.
NO_PLATFORM = {"--modelica", "--runtime", "examples/servo-loop.toml"}
BRIEF = {
    "simulate": ["--duration", "0.1"],
    "sweep": ["--workers", "1"],
    "validate": ["--workers", "1"],
}
COMMANDS = get_command(app).commands


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    shutil.copy(ROOT / "examples" / "car.toml", tmp_path)
    (tmp_path / "ev.toml").write_text(*blocks("README.md", "toml"), "utf-8")
    monkeypatch.chdir(tmp_path)


def having(*languages):
    return [page for page in STANDALONE if blocks(page, *languages)]


def command_lines(page):
    text = "".join(blocks(page, "", "sh"))
    lines = re.sub(r"\\\n|\n +(?=\[)", " ", text).splitlines()
    return [m[1] for line in lines if (m := re.search(r"(?:^|&& )shaftnet ([^#]*)", line))]


@pytest.mark.parametrize("page", having("toml"))
def test_toml_loads(page):
    shutil.copy(ROOT / "tests/support/small.tir", "examples/205_55R16.tir")
    Path("examples/governor.py").write_text(blocks("docs/guides/scenes.md", "python")[-1])
    for text in blocks(page, "toml"):
        file = Path("examples/snippet.toml")
        file.write_text(REST_OF_FILE.get(Path(page).stem, "") + text, "utf-8")
        (read_case_file if "[[cases]]" in text else load)(file)


@pytest.mark.parametrize("page", [p for p in having("python") if Path(p).stem not in RUN_ELSEWHERE])
def test_python_runs(page, monkeypatch):
    if page == "docs/guides/fmpy.md":
        export_fmu(ShaftNetwork.load("car.toml"), "car.fmu", platforms=["host"])
    # Scenes are slow, and their first steps make the same calls.
    simulate = Scene.simulate

    def briefly(scene, duration, step, **options):
        return simulate(scene, min(duration, 0.1), step, **options)

    monkeypatch.setattr(Scene, "simulate", briefly)
    for snippet in blocks(page, "python"):
        exec(snippet.replace("time=3.5", "time=0"), {})


@pytest.mark.parametrize("page", [page for page in STANDALONE if command_lines(page)])
@pytest.mark.slow
def test_commands_run(page):
    for line in command_lines(page):
        name, *words = shlex.split(line)
        if "[" in line:
            # A synopsis.
            known = {flag for option in COMMANDS[name].params for flag in option.opts}
            assert set(re.findall(r"(?<![\w-])--?[a-z][a-z-]*", line)) <= known
            continue
        is_built_in = name == "validate" and not any(word.endswith(".toml") for word in words)
        if is_built_in or ONLY_PARSED.intersection(words):
            COMMANDS[name].make_context(name, words)
            continue
        is_native_export = name == "export" and not NO_PLATFORM.intersection(words)
        if name == "check" and "car.fmu" in words:
            export_fmu(ShaftNetwork.load("car.toml"), "car.fmu", platforms=["host"])
        brief = ["--platform", "host"] if is_native_export else BRIEF.get(name, [])
        outcome = CliRunner().invoke(app, [name, *words, *brief])
        assert outcome.exit_code == 0, (line, outcome.output, outcome.exception)
