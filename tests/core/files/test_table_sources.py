"""Logs as loggers save them, from each kind of source."""

import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from shaftnet import ModelError, Part, ShaftNetwork, sweep
from shaftnet.adapters import read_table

LBF_FT = 0.45359237 * 9.80665 * 0.3048


def torques(source, **options):
    """What the motor is given at 0, 1 and 2 s."""
    result = ShaftNetwork([Part(name="motor", inertia=1)]).simulate(2, 1, source, **options)
    return result["motor.torque"].values.tolist()


def written(tmp_path, text):
    (tmp_path / "log.csv").write_text(text, "utf-8")
    return tmp_path / "log.csv"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("time_ms,motor.torque_kNm\n0,0.01\n2000,0.03\n", None),
        ("time,motor.torque\n0 ms,0.01 kNm\n2000 ms,0.03 kNm\n", None),
        ("Time in s,motor.torque / Nm\n0,10\n2,30\n", None),
        ("t,motor.torque\nms,N.m\n0,10\n2000,30\n", None),
        (",time,motor.torque,Remark\n0,0,10,start\n1,1,,\n2,2,30,end\n", None),
        ("time [s]  motor.torque [Nm]\n 0  10\n 1 NaN\n 2  30\n", None),
        ("Time,motor.torque\n23:59:59.5,10\n00:00:01.5,30\n", None),
        ("Date;Time;motor.torque\n1.2.2026;08:30:00,0;10\n1.2.2026;08:30:02,0;30\n", None),
        ("when,motor.torque\n2026-03-29T01:59:59+01:00,10\n2026-03-29T03:00:01+02:00,30\n", None),
        ("Timestamp,motor.torque\n1/2/2026 12:59:59 PM,10\n1/2/2026 1:00:01 PM,30\n", None),
        ("Logger,X1\nTime,08:30\n\nZeit,n,M\ns,rpm,Nm\n0,5,10\n2,x,30\n", {"M": "motor.torque"}),
        ("clock,M\n0,0.01\n2000,0.03\n", {"clock [ms]": "time", "m": "motor.torque [kN.m]"}),
        ("time,M (filtered)\n0,10\n2,30\n", {"M (filtered) [Nm]": "motor.torque"}),
        ("Rig 4\n0\t7\t10\n2\t7\t30\n", {1: "time", 3: "motor.torque"}),
    ],
)
def test_logs_read_as_they_were_saved(tmp_path, text, columns):
    assert torques(written(tmp_path, text), columns=columns) == pytest.approx([10, 20, 30])


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("time,a,b\n0,1,2\n", None, "(?s)'a' matches no input.*'b' matches no input.*--column"),
        ("T,motor.torque\n80,1\n", None, "has no column of time"),
        ("x,y\n0,1\n", None, "no column of time; its headings are 'x', 'y'"),
        ("time,M\n0,1\n", {"N": "motor.torque"}, "has no column 'N'"),
        ("time,M\n0,1\n", {"M": "motor.torqe"}, "did you mean `motor.torque`"),
        ("time,M\n0,1\n", {0: "motor.torque"}, "give a number from 1 to 2"),
        ("time,motor.torque\n0,1 Nm\n1,1 kNm\n", None, "line 2: motor.torque = '1 Nm'"),
        ("time,M,M\n0,1,2\n", {"M": "motor.torque"}, "both headed 'M'"),
        ("time,M_kW\n0,1\n", {"M_kW": "motor.torque"}, "`kW` does not convert"),
        ("time,M\n0,1\n", {"M [Nm]": "motor.torque [lbf.ft]"}, "states two units"),
        ("time,motor.torque\n12:30,1\n12:31,2\n", None, "could be hours or minutes"),
        ("time,motor.torque\n01/02/26 23:59:59,1\n02/02/26 0:00:01,2\n", None, "day or the month"),
        ("x,10\n1,20\n2,30\n", {1: "time", 2: "motor.torque"}, "line 1: time = 'x'"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, text, columns, message):
    with pytest.raises(ModelError, match=message):
        torques(written(tmp_path, text), columns=columns)


def test_a_dataframe_serves_with_its_index_and_units():
    frame = pd.DataFrame(
        {"M": [1, None, 3], "note": list("abc")}, pd.date_range("2026-01-01", periods=3, freq="s")
    )
    frame.attrs["units"] = {"M": "lbf.ft"}
    expected = [LBF_FT, 2 * LBF_FT, 3 * LBF_FT]
    assert torques(frame, columns={"M": "motor.torque"}) == pytest.approx(expected)


def test_a_dataset_and_its_file_serve(tmp_path):
    data = xr.Dataset(
        {"motor.torque": ("time", [1, 3], {"units": "kN.m"})},
        {"time": ("time", [0, 2000], {"units": "ms"})},
    )
    data.to_netcdf(tmp_path / "a.nc")
    assert torques(data) == torques(tmp_path / "a.nc") == [1000, 2000, 3000]


def test_an_mdf_log_keeps_each_channels_own_times(tmp_path):
    asammdf = pytest.importorskip("asammdf")
    with asammdf.MDF() as log:
        log.append(asammdf.Signal(np.array([1.0, 3]), np.array([0.0, 2]), name="M", unit="kNm"))
        log.append(asammdf.Signal(np.array([30, 60]), np.array([0.5, 1]), name="n", unit="1/min"))
        log.save(tmp_path / "a.mf4")
    assert torques(tmp_path / "a.mf4", columns={"M": "motor.torque"}) == [1000, 2000, 3000]
    times, _, speeds = read_table(tmp_path / "a.mf4", {"time": "s", "M": "N.m", "n": "rad/s"})
    assert times.tolist() == [0, 0.5, 1, 2]
    assert speeds / math.pi == pytest.approx([1, 1, 2, 2])


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), (";", ",")])
def test_a_long_log_keeps_every_digit_and_names_its_bad_line(tmp_path, delimiter, mark):
    values = np.random.default_rng(1).random(6000).tolist()
    rows = [
        delimiter.join((str(n), "ok", repr(v).replace(".", mark))) for n, v in enumerate(values)
    ]
    header, wanted = delimiter.join(("time", "note", "x")), {"time": "s", "x": "m"}
    assert read_table(written(tmp_path, "\n".join([header, *rows])), wanted)[1].tolist() == values
    for bad in ("#¡REF!,ok,1", "5500,ok,1,5", "5500,1", "5500,ok,x", "5500,ok,TRUE", "7,ok,1"):
        rows[5500] = bad.replace(",", delimiter)
        with pytest.raises(ModelError, match="line 5502: "):
            read_table(written(tmp_path, "\n".join([header, *rows])), wanted)


@pytest.mark.parametrize(
    ("text", "speed"),
    [
        ("time [s],speed [km/h]\n0,0\n4,18\n", "speed"),
        ("time_s,speed_kmh\n0,0\n4,18\n", "speed"),
        ("Time (ms),V\n0,0\n4000,18\n", "speed|v [km/h]"),
        ("0,0\n4,18\n", "speed|2 [km/h]"),
    ],
)
def test_a_cycle_is_converted(tmp_path, text, speed):
    times, speeds = read_table(written(tmp_path, text), {"time|1": "s", speed: "m/s"})
    assert (times.tolist(), speeds.tolist()) == ([0, 4], pytest.approx([0, 5]))


def test_a_sweep_picks_columns(tmp_path):
    path = written(tmp_path, "time,spare,M\n0,7,0.01\n1,7,0.01\n")
    rig, columns = ShaftNetwork([Part(name="motor", inertia=1)]), {"M [kNm]": "motor.torque"}
    result = sweep(rig, {"motor.inertia": [1, 2]}, 1, inputs=path, columns=columns)
    assert result["parts.motor.speed"].isel(time=-1).values == pytest.approx([10, 5])
