"""The command line chooses a plot's signals and units, and overlays results and a log."""

from pathlib import Path
from xml.etree import ElementTree

import matplotlib as mpl
import pytest

RUN = "simulate disc.toml --duration 1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(mpl.rcParams, "svg.fonttype", "none")
    Path("disc.toml").write_text('[[parts]]\nname = "disc"\ninertia = 1\ntorque = 100\n')
    Path("log.csv").write_text("time,n [rpm],spare\n500,0,1\n501,950,1\n")


def texts(path):
    return {node.text for node in ElementTree.parse(path).iter() if node.tag.endswith("text")}


def test_a_run_is_drawn_over_earlier_ones_and_a_log(command):
    assert command(f"{RUN} -o a.csv")[0] == command(f"{RUN} -o b.nc")[0] == 0
    overlays = "--compare a.csv --compare b.nc --measured log.csv --from-first-row"
    choices = "--measured-column n=parts.disc.speed --signal *.speed --panel *.power,*.angle"
    units = "--unit rpm --unit parts.disc.power=kW"
    assert command(f"{RUN} --plot p.svg {overlays} {choices} {units}") == (0, "", "")
    labels = {"speed (rpm)", "power (kW)", "angle (rad)", "this run", "a.csv", "b.nc", "measured"}
    assert labels <= texts("p.svg")


def test_results_on_disk_take_their_units_from_the_model(command):
    command(f"{RUN} -o a.csv --record parts.*.speed")
    code, _, err = command("plot a.csv -o p.svg --unit rpm")
    assert (code, "--model" in err) == (1, True)
    assert command("plot a.csv -o p.svg --unit rpm --model disc.toml") == (0, "", "")
    assert "speed (rpm)" in texts("p.svg")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--signal parts.disk.speed", "did you mean `parts.disc.speed`"),
        ("--unit mph", "fits nothing"),
        ("--compare lost.nc", "lost.nc"),
        ("--measured log.csv", "--measured-column"),
        ("--measured log.csv --events log.csv", "uses that file already"),
    ],
)
def test_a_slip_is_refused_before_the_run(command, options, message):
    code, _, err = command(f"{RUN} -o a.csv --plot p.png {options}")
    assert (code, message in err, Path("a.csv").exists()) == (1, True, False)


def test_a_plots_options_need_a_plot(command):
    code, _, err = command(f"{RUN} --unit rpm")
    assert (code, "--plot" in err) == (2, True)


def test_the_names_in_a_whole_result_show_its_units(command):
    command(f"{RUN} -o a.csv --set disc.brake=1")
    assert command("plot a.csv -o p.svg --signal disc.brake --unit lbf.ft") == (0, "", "")
    choices = "--signal parts.disc.speed --signal parts.disc.power --unit rpm --unit kW"
    assert command(f"plot a.csv -o p.svg {choices}") == (0, "", "")
    assert {"speed (rpm)", "power (kW)"} <= texts("p.svg")


def test_a_whole_result_shows_that_its_links_turn(command):
    Path("pair.toml").write_text(
        'parts = [{ name = "a", inertia = 1, torque = 4 }, { name = "b", inertia = 1 }]\n'
        'links = [{ name = "s", kind = "shaft", a = "a", b = "b" }]\n'
    )
    command("simulate pair.toml --duration 1 -o a.csv")
    assert command("plot a.csv -o p.svg --signal links.s.torque --unit lbf.ft") == (0, "", "")
