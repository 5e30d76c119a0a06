"""Whatever a file holds, a reader gives sound values or a ModelError.

SHAFTNET_FUZZ sets the number of examples for each test, and draws new ones on every run.
"""

import contextlib
import csv
import io
import math
import os
import re
import tomllib
import zipfile

import numpy as np
import pytest
import tomli_w
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shaftnet import ModelError, ShaftNetwork
from shaftnet.adapters import read_table
from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core._base.variable import Variable
from shaftnet.core._elements.torque_map import read_torque_map
from shaftnet.core._model.file import parse_toml
from shaftnet.core._timeseries.csv_files import csv_bytes
from shaftnet.core._timeseries.input_tables import read_input_table
from shaftnet.fmus import Scene, export_fmu
from shaftnet.fmus._format.read_description import read_fmu
from shaftnet.validation._harness.user_cases import read_case_file
from support.common import ROOT

fuzzed = settings(
    max_examples=int(os.environ.get("SHAFTNET_FUZZ", "60")),
    derandomize="SHAFTNET_FUZZ" not in os.environ,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
SETTABLE = {name: Variable(name, "input") for name in ("a.x", "b.y")}
PIECES = [*",;\t\n\r\"'#[](){}=.-%$!\\ \0", "", "1e999", "nan", "TRUE", "1,000", "0", "-1", "[]"]
PIECES += ["{}", '""', "time", "rpm", "\ufeff", "é", "9" * 400, "1e-320", "1e308", "2026-01-01"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@st.composite
def damaged(draw, *samples):
    """A sample with a few of its words or signs replaced, repeated or added to."""
    tokens = re.findall(r'"[^"\n]*"|[\w.]+|[\s\S]', draw(st.sampled_from(samples)))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(tokens) - 1))
        piece = draw(st.sampled_from(PIECES) | st.sampled_from(tuple(tokens)))
        tokens[at] = piece + tokens[at] * draw(st.booleans())
    return "".join(tokens)


def contents(*samples):
    encodings = st.sampled_from(["utf-8", "utf-8", "utf-16", "cp1252"])
    encoded = st.builds(str.encode, damaged(*samples), encodings, st.just("replace"))
    return st.one_of(encoded, encoded, encoded, st.binary(max_size=30))


def example(name):
    lines = (ROOT / name).read_text("utf-8").splitlines(keepends=True)
    return "".join(line for line in lines if not line.startswith("#"))


def written(path, data):
    path.write_bytes(data)
    return path


@fuzzed
@given(contents("time,a.x,b.y\n0,1,2\n1.5,2,3\n", "T\ntime [s];a.x:discrete\ns;-\n0;1,5\n2;3\n"))
def test_tables_over_time(folder, data):
    path = written(folder / "a.csv", data)
    with contextlib.suppress(ModelError):
        for times, values, *_ in read_input_table(path, SETTABLE).values():
            assert len(times) == len(values) > 0
            assert np.isfinite([times, values]).all()
            assert list(times) == sorted(times)
    with contextlib.suppress(ModelError):
        assert np.isfinite(read_table(path, {"time": "s", "a.x": ""}, skip_others=True)).all()


@fuzzed
@given(contents("rpm,0,0.5,1\n1000,1,2,3\n2000,4,5,6\n", "rpm;throttle;torque\n1;0;2,5\n1;1;3\n"))
def test_maps(folder, data):
    with contextlib.suppress(ModelError):
        rpms, throttles, torques = read_torque_map(written(folder / "a.csv", data))
        assert np.isfinite(torques).all()
        assert np.shape(torques) == (len(set(rpms)), len(set(throttles)))


@fuzzed
@given(contents(example("tests/support/small.tir")))
def test_tyre_files(folder, data):
    with contextlib.suppress(ModelError):
        values = read_tir(written(folder / "a.tir", data)).values()
        assert all(isinstance(value, str) or math.isfinite(value) for value in values)


@fuzzed
@given(contents(example("examples/car.toml"), example("examples/clockwork.toml")))
def test_model_files(folder, data):
    with contextlib.suppress(ModelError):
        assert ShaftNetwork.load(written(folder / "a.toml", data)).state().parts


@fuzzed
@given(contents(example("examples/rear-drive.toml")))
def test_scene_files(folder, data):
    with contextlib.suppress(ModelError):
        assert Scene.load(written(folder / "a.toml", data)).name


@fuzzed
@given(contents(example("examples/cases.toml")))
def test_case_files(folder, data):
    for name in ("flywheel.toml", "coast-down.csv"):
        written(folder / name, (ROOT / "examples" / name).read_bytes())
    with contextlib.suppress(ModelError):
        for case in read_case_file(written(folder / "cases.toml", data)).cases:
            assert all(0 < run.rate < math.inf for run in case.runs)
            assert all(0 <= check.tolerance < math.inf for check in case.checks)


@pytest.fixture(scope="module")
def description(folder):
    network = ShaftNetwork([{"name": "a"}], fmu={"inputs": ["a.torque"], "outputs": ["settled"]})
    with zipfile.ZipFile(export_fmu(network, folder / "a.fmu", platforms=[])) as archive:
        return archive.read("modelDescription.xml").decode()


@fuzzed
@given(st.data())
def test_fmus(folder, description, data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        xml = data.draw(st.just(description) | damaged(description))
        archive.writestr("modelDescription.xml", xml)
    content = bytearray(packed.getvalue())
    # The headers are at the two ends.
    for at, byte in data.draw(st.dictionaries(st.integers(-90, 50), st.integers(0, 255))).items():
        content[at] = byte
    with contextlib.suppress(ModelError):
        contents = read_fmu(written(folder / "b.fmu", content))
        assert contents.variables.keys() == contents.places.keys()


WORDS = st.lists(st.sampled_from([*PIECES, "False", '"""', "'''", "−", "\xa0"]), max_size=6).map(
    "".join
)


@fuzzed
@given(st.dictionaries(WORDS, WORDS | st.lists(WORDS | st.booleans(), max_size=3)), st.booleans())
def test_valid_toml_is_read_as_tomllib_reads_it(table, multiline):
    text = tomli_w.dumps(table, multiline_strings=multiline)
    assert parse_toml(text) == tomllib.loads(text)


@fuzzed
@given(
    st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=4),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), ("\t", ".")]),
    st.sampled_from(["{!r}", "{:.3f}", "{:.2E}", "{:,.0f}", "{:,.3f}"]),
)
def test_numbers_are_read_rightly_or_refused(folder, values, locale, style):
    delimiter, decimal = locale
    cells = [style.format(value) for value in values]
    marks = str.maketrans(".,", ".," if decimal == "." else ",.")
    text = io.StringIO()
    rows = [["time", "a.x"], *([n, cell.translate(marks)] for n, cell in enumerate(cells))]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    try:
        _, found = read_input_table(written(folder / "a.csv", text.getvalue().encode()), SETTABLE)[
            "a.x"
        ]
    except ModelError as error:
        found = None if "decimals or thousands" in str(error) else error
    # Between semicolons, 1,000 is taken to be a decimal.
    if (delimiter, decimal, style) != (";", ".", "{:,.0f}"):
        assert found is None or list(found) == [float(cell.replace(",", "")) for cell in cells]


@fuzzed
@given(st.lists(st.text("=+-@'\" ;,\t\ra1", min_size=1, max_size=5), min_size=2, max_size=2))
def test_no_written_name_starts_a_formula(names):
    text = csv_bytes(names, [np.array(names), np.array([-1.0, 2.0])]).decode()
    header, *rows = csv.reader(io.StringIO(text, newline=""))
    cells = [*header, *(row[0] for row in rows)]
    assert [cell.removeprefix("'") for cell in cells] == names * 2
    assert not any(re.match(r"\s*[=+\-@]", cell) for cell in cells)
    assert [row[1] for row in rows] == ["-1.0", "2.0"]
