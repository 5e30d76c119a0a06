import pytest

from shaftnet import ModelError, Part
from shaftnet.core._elements.torque_map import read_torque_map

EXPECTED = ((1000, 3000), (0, 0.5, 1), ((-10, 60.5, 120), (-20, 90, 1200)))


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "kennfeld für motor.csv"
    path.write_bytes(text.encode(encoding))
    return read_torque_map(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "rpm,0,0.5,1\n1000,-10,60.5,120\n3000,-20,90,1200\n",
        "Prüfstand;3\r\n\r\nRPM;0;0,5;1\r\n1/min;Nm;Nm;Nm\r\n1000;-10;60,5;120\r\n3000;-20;90;1200",
        "rpm\\throttle\t100%\t50 %\t0%\n3000\t1200\t90\t-20\n1000\t120\t60.5\t-10\n",
        "Speed [rpm],throttle=0,throttle=0.5,throttle=1\n1 000,-10,60.5,120\n3 000,-20,90,1200\n",
        "rpm;0;0,5;1\n1.000;-10;60,5;120\n3.000;-20;90;1.200,0\n",
        "pedal,1000,3000\n0,-10,-20\n50,60.5,90\n100,120,1200\n",
        "throttle\\rpm,3000 rpm,1000 rpm\n0,-20,-10\n.5,90,60.5\n1,1200,120\n",
        "rpm,0,0.5,1\nrpm,Nm,Nm,Nm\n1000,-10,60.5,120\n3000,-20,90,1200\n",
        "n [1/min],Pedal [%],Engine torque,note\n1e3,0,-10,a\n3e3,0,-20,\n1e3,50,60.5,\n"
        "3e3,50,90,\n1e3,100,120,\n3e3,100,1200,",
        "Throttle,Torque (N·m),rpm\n0,-10,1e3\n0,-20,3e3\n"
        ".5,60.5,1e3\n.5,90,3e3\n1,120,1e3\n1,1200,3e3",
    ],
)
def test_maps_read_the_same_however_they_were_saved(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1000,1,2,3\n2000,3,4,5\n", "line 1: has no column of rpm; it has no header"),
        ("x,1000,2000\n0,1,2\n", "line 1: the first column is headed 'x'"),
        ("speed,0,1\n100,1,2\n", "line 1: column 'speed' states no unit"),
        ("rpm,0,1\nrpm,kW,kW\n100,1,2\n", "line 1: column '0' as torque: `kW` does not"),
        ("rpm,0,half\n1000,1,2\n", "line 1: column 'half'"),
        ("rpm,0,1\n1000,1,2\n1000,3,4\n", "line 3: rpm = 1000 at throttle = 0 is given twice"),
        ("rpm,0,1\n,1,2\n2000,3,4\n", "line 2: has values but no rpm"),
        ("rpm,0,1\n1000,1\n", "line 2: has 2 values for 3"),
        ("rpm;0;1\n1.000;1;2\n", "line 2: the point in '1.000' could mark decimals or thousands"),
        ("rpm,torque\n1000,1\n", "line 1: has no column of throttle"),
        ("rpm,throttle,torque\n1,0,1\n1,1,2\n2,0,3\n", "line 4: rpm = 2 has no torque at throttle"),
    ],
)
def test_doubtful_maps_are_refused_with_the_line(tmp_path, text, message):
    with pytest.raises(ModelError, match="motor.csv: " + message):
        read(tmp_path, text)


def test_a_map_in_the_model_refuses_throttle_in_per_cent_as_a_file_does():
    with pytest.raises(ModelError, match="full throttle is 1"):
        Part(name="engine", map={"rpm": [0], "throttle": [0, 100], "torque": [[0, 200]]})
