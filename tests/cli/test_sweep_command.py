import csv
import io
import shutil
from pathlib import Path

import pytest
import xarray as xr

import shaftnet._cli
from shaftnet.studies._sweep.results import SweepResults
from support.sweeps import CAR, EXAMPLES, two_discs

HEAT = "--set motor.initialSpeed=100 --metric heat=final(links.clutch.loss)"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    two_discs().save("discs.toml")


def column(text, name):
    return [float(row[name]) for row in csv.DictReader(io.StringIO(text))]


def heats(inertias):
    return pytest.approx([5000 * inertia / (1 + inertia) for inertia in inertias], rel=1e-3)


@pytest.mark.parametrize(
    "cases",
    [
        "--vary load.inertia=1,2,3",
        "--vary load.inertia=1:3:3",
        "--vary load.inertia=1:3 --samples 3",
    ],
)
def test_cases_and_metrics_are_written_as_csv(command, cases):
    code, out, _ = command(
        f"sweep discs.toml {cases} {HEAT} --metric t=time_to(parts.load.speed,10)"
    )
    inertias = column(out, "load.inertia")
    assert (code, len(inertias)) == (0, 3)
    assert column(out, "heat") == heats(inertias)
    assert column(out, "t") == pytest.approx([inertia / 15 for inertia in inertias])


def test_a_table_of_cases_is_swept_to_netcdf(command):
    Path("cases.csv").write_text("Load.Inertia;clutch.capacity\nkg.m2;N.m\n1,5;100\n4;200\n")
    line = (
        f"sweep discs.toml --cases cases.csv {HEAT} --metric 熱=final(energy.dissipated) -o out.nc"
    )
    assert command(line + " --record links.clutch.slipping")[0] == 0
    result = xr.load_dataset("out.nc")
    assert result["熱"].values == heats([1.5, 4])
    assert result["links.clutch.slipping"].dims == ("case", "time")
    assert not Path("out.nc.checkpoint").exists()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_interrupted_command_goes_on_when_repeated(command, monkeypatch):
    line = f"sweep discs.toml --vary load.inertia=1:9:9 {HEAT} --workers 1 -o out.csv"
    add, added = SweepResults.add, []

    def add_and_interrupt_once(table, cases, share):
        add(table, cases, share)
        added.extend(cases)
        if len(added) == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(SweepResults, "add", add_and_interrupt_once)
    assert command(line)[0] == 130
    assert column(Path("out.csv").read_text(), "done") == [1] + [0] * 8
    assert command(line)[0] == 0
    assert column(Path("out.csv").read_text(), "heat") == heats(range(1, 10))
    assert added == list(range(9))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_failed_case_is_written_with_its_reason_and_fails_the_command(command):
    code, out, _ = command(f"sweep discs.toml --vary load.inertia=-1,1 {HEAT}")
    assert (code, column(out, "done")) == (1, [0, 1])
    assert "give 0 or more" in out


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (HEAT, "give either --vary"),
        ("--vary load.inertia=1:3 " + HEAT, "FIRST:LAST:COUNT"),
        ("--vary load.inertia=1,3 --samples 4 " + HEAT, "give LOW:HIGH"),
        ("--vary load.inertia=1,3 --metric most(x)", "NAME=KIND(OUTPUT)"),
        ("--vary load.inertia=1,3", "say what to keep"),
        ("--vary load.inertia=1,3 -o out.xlsx", "end the name in .csv"),
        ("--vary motor.initialSpeed=1,3 " + HEAT, "is also varied"),
    ],
)
def test_bad_options_are_refused(command, options, message):
    assert message in command("sweep discs.toml " + options)[2]


def test_check_draws_a_diagram(command):
    shutil.copy(CAR, ".")
    shutil.copy(EXAMPLES / "rear-drive.toml", ".")
    assert command("check car.toml --diagram")[0] == 0
    assert ">driveshaft<" in Path("car.svg").read_text("utf-8")
    assert command("check rear-drive.toml --diagram scene.svg")[0] == 0
    assert ">fl<" in Path("scene.svg").read_text("utf-8")
    assert "end the name in .svg" in command("check car.toml --diagram discs.toml")[2]


def test_a_method_is_given_and_written_as_a_word(command):
    for options, words in [
        ("--vary method=tick,precise", ["tick", "precise"]),
        ("--vary load.inertia=3 --method precise --tolerance 1e-8", ["precise"]),
    ]:
        code, out, _ = command(f"sweep discs.toml {HEAT} --duration 1 {options}")
        assert code == 0
        assert [row["method"] for row in csv.DictReader(io.StringIO(out))] == words


def test_a_table_of_cases_may_name_an_item_of_a_list(command):
    parts = [{"name": "a", "inertia": 1, "torque": 10}, {"name": "b", "inertia": 36}]
    box = {"name": "box", "kind": "gearbox", "a": "a", "b": "b", "ratios": [1]}
    shaftnet.ShaftNetwork(parts, [box]).save("box.toml")
    Path("cases.csv").write_text("Box.Ratios[1];a.torque [Nm]\n2;10\n3;2,5\n")
    _, out, _ = command(
        "sweep box.toml --cases cases.csv --duration 1 --metric w=final(parts.a.speed)"
    )
    assert column(out, "w") == pytest.approx([1, 0.5])
