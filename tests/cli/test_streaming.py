"""`simulate` writes as it runs, and what it writes is what one unbroken run gives."""

import shutil
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from shaftnet import Part, ShaftNetwork, Spring
from shaftnet.core._base.variable import Variable
from shaftnet.core._timeseries import csv_files, input_rows, recorder
from shaftnet.core._timeseries.sinks import Kept
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from support.common import CAR, EXAMPLES

THROTTLE = ([0, 0.31, 0.312, 0.314, 0.9], [0.1, 0.3, 1, 0.3, 0.8])


@pytest.fixture(autouse=True)
def short_pieces(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recorder, "_NUMBERS_PER_PIECE", 1)
    monkeypatch.setattr(recorder, "_LEAST_ROWS_PER_PIECE", 17)
    monkeypatch.setattr(input_rows, "_NUMBERS_PER_WINDOW", 46)
    shutil.copy(CAR, "car.toml")
    pd.DataFrame({"time": THROTTLE[0], "engine.throttle": THROTTLE[1]}).to_csv(
        "in.csv", index=False
    )
    ShaftNetwork([Part(name="w", inertia=2, torque=4)]).save("wheel.toml")


def read(path):
    if path.endswith(".nc"):
        return xr.load_dataset(path)
    return pd.read_csv(path, float_precision="round_trip", index_col="time").to_xarray()


def assert_same_bits(path, whole):
    written = read(path)
    if path.endswith(".nc"):
        xr.testing.assert_identical(written, whole)
    columns = whole.drop_dims("event", errors="ignore").variables
    assert set(columns) <= set(written.variables)
    for name, column in columns.items():
        assert (written.variables[name].values * 1.0).tobytes() == (column.values * 1.0).tobytes()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("output", ["run.csv", "run.nc"])
@pytest.mark.parametrize(("duration", "sampling"), [(1.005, "start"), (0.68, "mean")])
def test_a_network_in_pieces_is_one_run(command, output, duration, sampling):
    line = f"simulate car.toml --input in.csv --step 0.01 --duration {duration} -o {output}"
    assert command(f"{line} --sampling {sampling}")[0] == 0
    whole = ShaftNetwork.load(CAR).simulate(duration, 0.01, "in.csv", sampling=sampling)
    assert ("skip what its table says" in whole.attrs["warnings"]) == (sampling == "start")
    assert_same_bits(output, whole)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_fmu_in_pieces_is_one_run(command):
    export_fmu(ShaftNetwork.load(CAR), "car.fmu", platforms=["host"])
    assert command("simulate car.fmu --input in.csv --duration 1 -o run.csv")[0] == 0
    assert_same_bits("run.csv", simulate_fmu("car.fmu", 1, inputs="in.csv"))


@pytest.mark.slow
@pytest.mark.parametrize(("scene", "step"), [("rear-drive", 1 / 60), ("modules", 1 / 60)])
def test_a_scene_in_pieces_is_one_run(command, scene, step):
    path = EXAMPLES / f"{scene}.toml"
    assert command(f"simulate {path} --duration 1 --step {step} -o run.csv")[0] == 0
    assert_same_bits("run.csv", Scene.load(path).simulate(1, step))


@pytest.mark.parametrize("duration", [0.1, 4])
def test_netcdf_has_units_events_and_names_in_any_script(command, duration):
    parts = [Part(name="frame", driven_speed=0), Part(name="轮", inertia=1, initial_speed=1)]
    spring = Spring(name="Fëder", a="轮", b="frame", stiffness=1e4, backlash=1)
    rattle = ShaftNetwork(parts, [spring], method="precise", name="rattle")
    rattle.save("rattle.toml")
    assert command(f"simulate rattle.toml --duration {duration} -o run.nc")[0] == 0
    written = read("run.nc")
    assert written["parts.轮.speed"].attrs["units"] == "rad/s"
    assert written["settled"].dtype == bool
    # It crosses half of the play in 0.5 s, and then all of it each second.
    assert (written["events.kind"] == "contact").sum() == (4 if duration == 4 else 0)
    assert_same_bits("run.nc", rattle.simulate(duration))


@pytest.mark.parametrize("output", ["run.csv", "run.nc"])
def test_a_failure_keeps_the_rows_so_far(command, output):
    Path("in.csv").write_text("time,w.torque:discrete\n0,4\n0.5,1e200\n")
    code, _, err = command(f"simulate wheel.toml --input in.csv --step 0.01 -o {output}")
    assert code == 1
    assert "passed 1e140" in err
    speed = read(output)["parts.w.speed"]
    assert speed.values == pytest.approx(np.arange(51) * 0.02)


@pytest.mark.parametrize("option", ["--set w.torque=1e200", "--set w.nothing=1", "--step 0"])
@pytest.mark.parametrize("output", ["run.csv", "run.nc"])
def test_a_run_that_fails_at_once_leaves_the_earlier_file(command, option, output):
    Path(output).write_text("earlier")
    assert command(f"simulate wheel.toml {option} -o {output}")[0] == 1
    assert Path(output).read_text() == "earlier"
    assert not list(Path().glob("*.partial"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_during_a_write_lets_that_piece_end(command, monkeypatch, number):
    lines = csv_files._number_lines
    monkeypatch.setattr(
        csv_files, "_number_lines", lambda rows: signal.raise_signal(number) or lines(rows)
    )
    code, _, err = command("simulate wheel.toml --step 0.01 -o run.csv")
    assert code == 130
    assert "stopped at t = 0.16 s" in err
    assert read("run.csv")["parts.w.speed"].values == pytest.approx(np.arange(17) * 0.02)


def test_ctrl_c_after_the_last_step_keeps_every_row(command, monkeypatch):
    monkeypatch.setattr(recorder.Recorder, "result", lambda *_: signal.raise_signal(signal.SIGINT))
    assert command("simulate wheel.toml --duration 1 -o run.nc")[0] == 130
    assert read("run.nc").sizes["time"] == 61


def test_numbers_that_are_not_finite_are_written_as_such():
    with Path("run.csv").open("wb") as file:
        sink = csv_files.CsvSink(file)
        sink.begin([Variable("x", "output")], 3)
        sink.add(np.arange(3.0), np.array([[np.inf, np.nan, 1e-300]]))
    assert Path("run.csv").read_text() == "time,x\n0.0,inf\n1.0,nan\n2.0,1e-300\n"


def test_a_plot_of_a_long_run_keeps_every_peak_in_few_rows():
    kept, times, values = Kept(200), np.arange(10_000.0), np.zeros((1, 10_000))
    values[0, [1234, 1235, 9998]] = 5, -3, 7
    kept.begin([Variable("x", "output")], len(times))
    for first in range(0, len(times), 1111):
        kept.add(times[first : first + 1111], values[:, first : first + 1111])
    x = kept.result(xr.Dataset())["x"]
    assert len(x) < 250
    assert x.values[x.values != 0].tolist() == [5, -3, 7]
    assert x.time.values[x.values != 0] == pytest.approx([1234, 1235, 9998], abs=100)
    assert (np.diff(x.time) > 0).all()
