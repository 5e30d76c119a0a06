"""The exported file: its layout, its documentation, and how it is written."""

import os
import re
import struct
import sys
import zipfile
from html import escape

import pytest

from shaftnet import ModelError, SimulationError
from shaftnet.fmus import export_fmu
from shaftnet.fmus._builder import native
from support.common import EXAMPLES
from support.fmus import car, oddly_named, run, wheel


def files_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def binaries_in(path):
    return {name for name in files_in(path) if name.startswith("binaries/")}


def test_one_export_serves_five_platforms(tmp_path):
    files = files_in(export_fmu(car(), tmp_path / "car.fmu"))
    elf, dll = files["binaries/linux64/car.so"], files["binaries/win64/car.dll"]
    assert (elf[:4], elf[18]) == (b"\x7fELF", 62)
    [header] = struct.unpack_from("<I", dll, 0x3C)
    assert dll[header : header + 6] == b"PE\0\0\x64\x86"
    assert files["binaries/aarch64-linux/car.so"][18] == 183
    assert struct.unpack_from(">II", files["binaries/darwin64/car.dylib"]) == (0xCAFEBABE, 2)
    mach_o = files["binaries/aarch64-darwin/car.dylib"]
    assert struct.unpack_from("<II", mach_o) == (0xFEEDFACF, 0x100000C)
    assert "sources/car.c" in files
    assert not [name for name in files if re.search(r"fmi2\w+\.h$", name)]


def test_platforms_narrow_the_binaries(tmp_path, runtime):
    path = export_fmu(car(), tmp_path / "car.fmu", runtime, platforms=["win64", "win64"])
    assert binaries_in(path) == {"binaries/win64/car.dll"}


@pytest.mark.parametrize(
    ("name", "identifier"),
    [
        ("Aux", "Aux_network"),
        ("車", "network"),
        ("4x4 car", "network4x4_car"),
        ("a" * 99, "a" * 48),
    ],
)
def test_any_model_name_gives_a_usable_file_name(tmp_path, name, identifier):
    path = export_fmu(wheel(name=name), tmp_path / "a.fmu", platforms=[])
    assert f"sources/{identifier}.c" in files_in(path)
    assert not binaries_in(path)


def test_zip_keeps_to_what_every_host_reads(unpacked, runtime):
    with zipfile.ZipFile(unpacked(oddly_named, runtime).with_suffix(".fmu")) as archive:
        declaration = archive.read("modelDescription.xml").splitlines()[0]
        entries = archive.infolist()
    assert declaration == b'<?xml version="1.0" encoding="UTF-8"?>'
    assert len({entry.filename.lower() for entry in entries}) == len(entries)
    for entry in entries:
        assert re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)*", entry.filename, re.ASCII)
        assert entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        assert entry.extract_version <= 20
        assert not entry.flag_bits & 1, "encrypted"
        assert entry.external_attr >> 28 == 0o10, "no regular file"


@pytest.mark.slow
def test_same_input_gives_same_bytes_from_another_process_and_cache(tmp_path):
    script = (
        "import sys, shaftnet\n"
        "network = shaftnet.ShaftNetwork.load(sys.argv[1])\n"
        "for runtime in ('native', 'python'):\n"
        "    shaftnet.fmus.export_fmu(network, runtime + '.fmu', runtime)\n"
    )
    settings = {"SHAFTNET_CACHE": str(tmp_path / "cache"), "PYTHONHASHSEED": "7", "TZ": "UTC-9"}
    model = EXAMPLES / "car.toml"
    run(sys.executable, "-c", script, model, cwd=tmp_path, env=os.environ | settings)
    for runtime in ("native", "python"):
        here = export_fmu(car(), tmp_path / "here.fmu", runtime)
        there = tmp_path / f"{runtime}.fmu"
        theirs = files_in(there)
        assert [name for name, data in files_in(here).items() if theirs[name] != data] == []
        assert here.read_bytes() == there.read_bytes()


def test_page_shows_the_diagram_and_every_variable(unpacked, runtime, open_fmu):
    folder = unpacked(oddly_named, runtime)
    page = (folder / "documentation/index.html").read_text("utf-8")
    assert "<svg" in page
    assert "<b>" not in page
    assert "<a&b>" not in page
    for name in open_fmu(folder).variables:
        cell = escape(name).replace("&quot;", "&#34;").replace("&#x27;", "&#39;")
        assert f"<td>{cell}</td>" in page
    targets = re.findall(r'(?:href|src)="([^"#]+)"', page)
    assert targets
    assert all((folder / "documentation" / target).is_file() for target in targets)


def test_licences_and_needs_are_stated(unpacked, runtime):
    folder = unpacked(car, runtime) / "documentation"
    texts = {path.name: path.read_text("utf-8") for path in folder.rglob("*.txt")}
    assert "2-Clause BSD" in texts["fmi-headers.txt"]
    assert "fmi-headers.txt" in texts["license.txt"]
    if runtime == "python":
        assert "Permission is hereby granted" in texts["pythonfmu.txt"]
        assert "LD_PRELOAD" in texts["externalDependencies.txt"]
    else:
        assert "externalDependencies.txt" not in texts


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"runtime": "nativ"}, "runtime = 'nativ'.*native"),
        ({"naming": "bus"}, "naming = 'bus'"),
        ({"platforms": ["linux46"]}, "'linux46'.*linux64"),
        ({"runtime": "python", "platforms": ["darwin64"]}, "python runtime's platform"),
        ({"runtime": "python", "platforms": []}, "name a platform"),
        ({"path": "car.toml"}, r"ends in \.fmu"),
        ({"network": "car.toml"}, r"ShaftNetwork\.load"),
    ],
)
def test_bad_options_are_refused_and_write_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ModelError, match=message):
        export_fmu(**{"network": car(), "path": "car.fmu"} | options)
    assert not list(tmp_path.iterdir())


def test_failed_export_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "car.fmu"
    path.write_bytes(b"the old export")
    monkeypatch.setattr(native.Tables, "source", lambda *_: "this is not C")
    with pytest.raises(SimulationError, match="compiling for"):
        export_fmu(car(), path, platforms=["host"])
    assert path.read_bytes() == b"the old export"
    assert list(tmp_path.iterdir()) == [path]
