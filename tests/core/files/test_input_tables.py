import pytest

from shaftnet import Gear, ModelError, Part, ShaftNetwork
from shaftnet.core._network import settable_fields
from shaftnet.core._tables.headings import converter
from shaftnet.core._timeseries.input_tables import read_input_table

SETTABLE = settable_fields(
    ShaftNetwork(
        [Part(name="motor"), Part(name="=load")], [Gear(name="gear", a="motor", b="=load", ratio=2)]
    )
)
EXPECTED = {"motor.torque": ((0, 1.5), (10, 2.25)), "gear.ratio": ((0, 1.5), (1, 0))}


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "drive.csv"
    path.write_bytes(text.encode(encoding))
    tables = read_input_table(path, SETTABLE)
    return {name: (tuple(t), tuple(v), *how) for name, (t, v, *how) in tables.items()}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "time,motor.torque,gear.ratio\n0,10,1\n1.5,2.25,0\n",
        "time;motor.torque;gear.ratio\r\n0;10;1\r\n1,5;2,25;0\r\n",
        "time\tmotor.torque\tgear.ratio\n0\t1e1\tTRUE\n1.5\t2.25\tFALSE",
        "Prüfstand 3,,\n\n Time , MOTOR.TORQUE , gear.ratio,\n,,\n0, 10 ,1,\n\n1.5,2.25,0,\n",
        '"time","motor.torque","gear.ratio"\ns,N·m,-\n"0","10","1"\n"1,5","2,25","0"\n',
        "motor.torque [Nm],time (s),gear.ratio\n10,0,1\n# shift\n2.25,1.5,0\n",
        "Date;1.2.2026\nTime;08:30\n\n;time;motor.torque;;gear.ratio\n;0;10;;100 %\n;1,5;2,25;;0%",
        "# from savetxt\n# time,motor.torque,gear.ratio\n0,10,1\n1.5,2.25,0\n",
    ],
)
def test_tables_read_the_same_however_they_were_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


def test_letter_case_in_a_unit_matters_only_between_milli_and_mega():
    assert converter("mW", "MW").scale == pytest.approx(1e-9)
    assert converter("M/S", "m/s").scale == converter("MM", "mm").scale == 1


def test_a_heading_can_mark_a_ratio_as_continuous(tmp_path):
    table = read(tmp_path, "time,gear.ratio:continuous,'=load.torque\n0,1,5\n")
    assert table == {"gear.ratio": ((0,), (1,), "continuous"), "=load.torque": ((0,), (5,))}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has no header"),
        ("0,1\n1,2\n", "has no column of time; it has no header"),
        ("time,motor.torque\n", "has no rows"),
        ("time,motor.torqe\n0,1\n", "line 1: column 'motor.torqe'.*did you mean `motor.torque`"),
        ("time,motor.torque,Motor.Torque\n0,1,2\n", "two columns"),
        ("time [kg],motor.torque\n0,1\n", "line 1: column 'time .kg.' as time: `kg` does not"),
        ("time,motor.drivenSpeed\ns,Hz\n0,1\n", "line 1: .*could count turns or radians"),
        ("time,motor.torque [Nm]\ns,lbf.ft\n0,1\n", "line 1: .*in both Nm and lbf.ft"),
        ("time,motor.torque\n0,1\n1,2,5\n", "line 3: has 3 values for 2 columns"),
        ("time,motor.torque,gear.ratio\n0,,1\n", "line 1: column 'motor.torque' has no values"),
        ("time,motor.torque\n0,inf\n", "line 2: motor.torque = 'inf'"),
        ("time,motor.torque\n0,1\n#N/A,1\n", "line 3: has values but no time"),
        ("time,motor.torque\n0,1\n#¡REF!,1\n", "line 3: time = '#¡REF!'"),
        ("time,motor.torque\n0,1\n#ЗНАЧ!,1\n", "line 3: time = '#ЗНАЧ!'"),
        ("time,motor.torque\n0,1\n1,#DIV/0!\n", "line 3: motor.torque = '#DIV/0!'"),
        (",time,motor.torque\n0.5,0,1\n", "line 1: column 1 has no heading"),
        ("time,motor.torque\n0,1\ntime,motor.torque\n1,2\n", "line 3: time = 'time'"),
        ('time,motor.torque\n0,1\n"# note\n1,2\n', "line 3: .*unclosed quote"),
        ("time,motor.torque\n0,50%\n", "line 2: motor.torque = '50%'"),
        ("time,motor.torque\n,5\n1,5\n", "line 2"),
        ("time,motor.friction\n0,-1\n", "line 2: motor.friction = -1: give 0 or more"),
        ("time,motor.torque\n1,1\n0,1\n", "line 3: time = 0: is before"),
        ('time,motor.torque\n0,"1,200"\n', "line 2: the comma in '1,200'"),
        ("time;motor.torque\n0;1.200\n0,5;3\n", "line 3: the comma"),
    ],
)
def test_doubtful_tables_are_refused_with_the_line(tmp_path, text, message):
    with pytest.raises(ModelError, match="drive.csv: .*" + message):
        read(tmp_path, text)
