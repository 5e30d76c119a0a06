"""Input past a stated limit is refused before it costs anything, and archives stay inside."""

import json
import os
import struct
import zipfile

import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.adapters import read_table
from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core._base import limits
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._format.archive import open_archive
from shaftnet.fmus._format.read_description import read_fmu

WHEEL = [{"name": "wheel", "inertia": 2, "torque": 10}]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    path = tmp_path_factory.mktemp("fmu") / "wheel.fmu"
    with zipfile.ZipFile(export_fmu(ShaftNetwork(WHEEL), path, platforms=["host"])) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def packed(tmp_path, files, method=zipfile.ZIP_STORED):
    with zipfile.ZipFile(tmp_path / "mein Räder.fmu", "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return tmp_path / "mein Räder.fmu"


def state_size(path, name, size):
    """Rewrites one file's unpacked size in the table of contents."""
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.rindex(name.encode()) - 22, size)
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("name", "size", "read"),
    [
        ("big.toml", "32 MB", ShaftNetwork.load),
        ("big.json", "32 MB", Scene.load),
        ("big.csv", "4 GB", lambda path: read_table(path, {"time": "s"})),
    ],
)
def test_a_file_too_large_is_refused(tmp_path, name, size, read):
    (tmp_path / name).touch()
    os.truncate(tmp_path / name, int(size.split()[0]) * 10 ** (9 if "GB" in size else 6) + 1)
    with pytest.raises(ModelError, match=f"over the limit of {size}"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", "a = " + "[" * 40 + "]" * 40),
        ("a.toml", "a = " + "{a = " * 5000),
        ("a.toml", "a." * 200_000 + "a = 1"),
        ("a.toml", "[" + '"a".' * 50_000 + "a]"),
        ("a.json", '{"a":' * 40 + "1" + "}" * 40),
    ],
    ids=range(5),
)
def test_deep_nesting_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(ModelError, match="limit of 32 levels"):
        ShaftNetwork.load(tmp_path / name)


def test_a_long_line_does_not_stall_the_tyre_reader(tmp_path):
    (tmp_path / "a.tir").write_text("[" + " " * 100_000 + "x\nPCX1 = " + "1" * 300_000 + "x")
    with pytest.raises(ModelError, match="line 2: PCX1"):
        read_tir(tmp_path / "a.tir")


def test_too_many_entries_are_refused(tmp_path):
    entries = [{}] * (limits.MOST_ENTRIES + 1)
    (tmp_path / "a.json").write_text(json.dumps({"bodies": entries}))
    with pytest.raises(ModelError, match="has 100,001 bodies, over the limit of 100,000"):
        Scene.load(tmp_path / "a.json")
    with pytest.raises(ModelError, match="has 100,001 parts"):
        ShaftNetwork(entries)


def test_too_large_a_result_is_refused():
    with pytest.raises(ModelError, match="over the limit of 8"):
        ShaftNetwork(WHEEL).simulate(duration=1e9)


@pytest.mark.parametrize(
    ("name", "size", "message"),
    [
        ("resources/table", 4_100_000_000, "would unpack to 4.1 GB, over the limit of 4 GB"),
        ("modelDescription.xml", 300_000_000, "300 MB, over the limit of 250 MB"),
        ("resources/table", 10, "resources/table is damaged"),
    ],
)
def test_an_fmu_too_large_or_larger_than_it_says_is_refused(tmp_path, files, name, size, message):
    path = packed(tmp_path, {**files, "resources/table": bytes(10**5)}, zipfile.ZIP_DEFLATED)
    state_size(path, name, size)
    with pytest.raises(ModelError, match=message):
        simulate_fmu(path)


def test_an_fmu_of_too_many_files_or_of_another_packing_is_refused(tmp_path, files, monkeypatch):
    with pytest.raises(ModelError, match="not packed by deflate"):
        read_fmu(packed(tmp_path, {"modelDescription.xml": b""}, zipfile.ZIP_BZIP2))
    monkeypatch.setattr("shaftnet.fmus._format.archive.MOST_FILES_IN_FMU", len(files) - 1)
    with pytest.raises(ModelError, match=f"holds {len(files)} files"):
        read_fmu(packed(tmp_path, files))


@pytest.mark.parametrize("name", ["../x", "a/../../x", "..\\x", "{}/x", "C:x", "a/C:/x", ".. /x"])
def test_an_archive_cannot_write_outside_its_folder(tmp_path, files, name):
    path = packed(tmp_path, {**files, name.format(tmp_path): b""})
    (tmp_path / "inside").mkdir()
    with pytest.raises(ModelError, match="leads out of its folder"), open_archive(path) as archive:
        archive.unpack(tmp_path / "inside")
    assert set(tmp_path.rglob("*")) == {path, tmp_path / "inside"}


def test_a_link_in_an_archive_is_not_followed(tmp_path):
    link = zipfile.ZipInfo("link")
    link.create_system, link.external_attr = 3, 0o120777 << 16
    path = packed(tmp_path, {link: str(tmp_path), "link/x": b""})
    with pytest.raises(ModelError, match="cannot be unpacked"), open_archive(path) as archive:
        archive.unpack(tmp_path / "inside")
    assert not (tmp_path / "x").exists()


def test_an_fmu_zipped_with_backslashes_runs(tmp_path, files):
    path = packed(tmp_path, {name.replace("/", "\\"): data for name, data in files.items()})
    assert simulate_fmu(path, 1)["parts.wheel.speed"][-1] == pytest.approx(5)
