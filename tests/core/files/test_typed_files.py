"""Model files as people type them, and a block's tables."""

import re
import warnings

import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.adapters import read_table
from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core._model.file import read_model_data
from support.common import ROOT

CLEAN = """
name = "TRUE, or # False"
[[parts]]
name = "Räder"
initialSpeed = -2.5
[[parts]]
name = "Load"
[[links]]
name = "G"
kind = "gear"
a = "Räder"
b = "Load"
ratio = 2
enabled = true
[[components]]
parameters = { Kp = 1, TRUE = false }
"""


def read(tmp_path, text, encoding="utf-8"):
    path = tmp_path / "mein Modell é.toml"
    path.write_bytes(text.encode(encoding))
    return read_model_data(path)


@pytest.mark.parametrize(
    ("clean", "typed", "encoding"),
    [
        ("\n", "\r\n", "utf-16"),
        ("\n", " \r\n\r\n", "cp1252"),
        ("= true", "= TRUE", "utf-8-sig"),
        ("= false", "= False", "utf-8"),
        (" = -", "\xa0=\t−", "utf-8"),
        ("initialSpeed", "INITIALSPEED", "utf-8"),
        ("name =", "Name =", "utf-8"),
        ("parts", "Parts", "utf-8"),
        ('"gear"', '"Gear"', "utf-8"),
    ],
)
def test_a_model_reads_the_same_however_it_was_typed(tmp_path, clean, typed, encoding):
    data = read(tmp_path, CLEAN.replace(clean, typed), encoding)
    assert data == read(tmp_path, CLEAN)
    assert (data["name"], data["parts"][1]["name"]) == ("TRUE, or # False", "Load")
    assert data["components"] == [{"parameters": {"Kp": 1, "TRUE": False}}]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inertia = 0,5", "line 3.*'inertia = 0,5'; write decimals with a point"),
        ("inertia = 5 kg", "line 3.*unit in quotes"),
        ("inertia = .5", "line 3.*a digit on each side"),
        ("kind = “gear”", "line 3.*straight quotes"),
        ("kind = gear", "line 3.*put text in quotes"),
        ('file = "C:\\Users\\a.tir"', "line 3.*with / or in single quotes"),
        ("My gearbox", "line 3.*start a title or a note with #"),
        ("name = 'b'", "line 3.*give each key and table once"),
        ("Name = 'b'", "`name` is given twice in 'a', in two letter cases"),
        ("inertia = 0x" + "f" * 5000, "over 300 digits"),
    ],
    ids=lambda text: text[:16],
)
def test_a_slip_is_named_with_its_hint(tmp_path, line, message):
    with pytest.raises(ModelError, match=message):
        read(tmp_path, f"[[parts]]\nname = 'a'\n{line}\n")


def test_a_path_that_lost_its_backslash_says_so(tmp_path):
    with pytest.raises(ModelError, match="write / between folders"):
        ShaftNetwork.load(tmp_path / "data\tank.toml")


def test_a_missing_example_says_where_the_installed_ones_are(tmp_path):
    with pytest.raises(ModelError, match="own examples from") as refusal:
        ShaftNetwork.load(tmp_path / "examples/servo.toml")
    assert ShaftNetwork.load(str(refusal.value).rpartition(" from ")[2] + "/servo.toml").parts
    for other in "examples/mine.toml", "models/servo.toml":
        with pytest.raises(ModelError, match=r"check the path$"):
            ShaftNetwork.load(tmp_path / other)


def test_a_tyre_file_may_have_decimal_commas_throughout(tmp_path):
    clean = ROOT / "tests/support/small.tir"
    (tmp_path / "a.tir").write_text(re.sub(r"(\d)\.(\d)", r"\1,\2", clean.read_text("utf-8")))
    assert read_tir(tmp_path / "a.tir") == read_tir(clean)


def test_a_block_reads_its_columns_and_is_warned_of_the_rest(tmp_path):
    path, columns = tmp_path / "cycle.csv", {"time": "s", "speed|v": "m/s"}
    path.write_text("Cycle\nV;Grade;Time;Lane\nm/s;%;sec\n0;0;0;0\n2,5;3;1\n", "utf-16")
    with pytest.warns(UserWarning, match="not used: 'Grade'$"):
        read_table(path, columns)
    with warnings.catch_warnings(action="error"):
        times, speeds = read_table(path, columns, skip_others=True)
    assert (times.tolist(), speeds.tolist()) == ([0, 1], [0, 2.5])


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("time,v [kg]\n0,0\n", {"time": "s", "v": "m/s"}, "line 1: column 'v .kg.' as v"),
        ("time,v\n1,0\n0,0\n", {"time": "s", "v": "m/s"}, "line 3: time = 0: is before"),
        ("speed,v\n0,0\n", {"speed|v": "m/s"}, "line 1: has 2 columns headed speed or v"),
        ("gear,note\n1,first\n2,second\n", {"gear": ""}, "line 2: could hold units or values"),
    ],
)
def test_a_blocks_doubtful_table_is_refused(tmp_path, text, columns, message):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ModelError, match=message):
        read_table(tmp_path / "a.csv", columns)
