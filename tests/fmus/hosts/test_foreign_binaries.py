"""The structure of the binaries for other platforms. Nothing here runs them."""

import hashlib
import re
import struct
import zipfile

import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu
from shaftnet.fmus._builder.native import fmi_header_folder

pytestmark = pytest.mark.slow

LOAD_DYLIB, CODE_SIGNATURE, DYLD_INFO_ONLY, EXPORTS_TRIE = 0xC, 0x1D, 0x80000022, 0x80000033
# Zig's linker adds these two names for the address of the file's own header.
LINKER_SYMBOLS = {"___dso_handle", "__mh_dylib_header"}
CPU_TYPES = {"x86_64-darwin": 0x01000007, "aarch64-darwin": 0x0100000C}


def binaries_of(fmu):
    with zipfile.ZipFile(fmu) as archive:
        names = [name for name in archive.namelist() if name.startswith("binaries/")]
        return {name.split("/")[1]: archive.read(name) for name in names}


def slices_of(universal):
    """Each library in a universal binary by its processor, with the checks of Apple's loader."""
    magic, count = struct.unpack_from(">2I", universal)
    assert magic == 0xCAFEBABE
    slices, end = {}, 8 + 20 * count
    for cpu, subtype, offset, size, bits in struct.iter_unpack(">5I", universal[8:end]):
        assert offset >= end
        assert offset % 2**bits == offset % 16384 == 0
        end = offset + size
        slices[cpu] = universal[offset:end]
        assert struct.unpack_from("<3I", slices[cpu]) == (0xFEEDFACF, cpu, subtype)
    assert end == len(universal)
    return slices


@pytest.fixture(scope="module", params=[2, 3])
def fmi(request):
    return request.param


@pytest.fixture(scope="module")
def binaries(car_file, tmp_path_factory, fmi):
    """By platform tuple. In FMI 2.0, those for macOS are the slices of the universal binary."""
    path = tmp_path_factory.mktemp("fmu") / "car.fmu"
    found = binaries_of(export_fmu(ShaftNetwork.load(car_file), path, fmi=fmi))
    if fmi == 3:
        return found
    slices = slices_of(found["darwin64"])
    assert slices[CPU_TYPES["aarch64-darwin"]] == found["aarch64-darwin"]
    return {"x86_64-windows": found["win64"]} | {n: slices[cpu] for n, cpu in CPU_TYPES.items()}


def test_darwin64_alone_is_universal_too(car, tmp_path):
    found = binaries_of(export_fmu(car, tmp_path / "car.fmu", platforms="darwin64"))
    assert list(found) == ["darwin64"]
    assert list(slices_of(found["darwin64"])) == list(CPU_TYPES.values())


@pytest.fixture(scope="module")
def fmi_functions(fmi):
    header = (fmi_header_folder() / f"fmi{fmi}Functions.h").read_text("utf-8", errors="replace")
    if fmi == 3:
        names = set(re.findall(r"FMI3_Export\s+(fmi3\w+)TYPE", header))
        assert len(names) == 75
        return names
    common, _, rest = header.rpartition("Functions for FMI2 for Model Exchange")
    co_simulation = rest.partition("Functions for FMI2 for Co-Simulation")[2]
    names = set(re.findall(r"FMI2_Export\s+(fmi2\w+)TYPE", common + co_simulation))
    assert len(names) == 34
    return names


def text_at(data, offset):
    return data[offset : data.index(b"\0", offset)].decode()


def load_commands(dylib):
    """Pairs of a command's kind and its bytes."""
    offset = 32
    for _ in range(struct.unpack_from("<I", dylib, 16)[0]):
        kind, size = struct.unpack_from("<2I", dylib, offset)
        yield kind, dylib[offset : offset + size]
        offset += size


def read_uleb128(data, offset):
    end = next(at for at in range(offset, len(data)) if data[at] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * n for n, byte in enumerate(data[offset:end])), end


def trie_names(trie, node=0, prefix=""):
    export_size, at = read_uleb128(trie, node)
    if export_size:
        yield prefix
    child_count, at = trie[at + export_size], at + export_size + 1
    for _ in range(child_count):
        edge = text_at(trie, at)
        child, at = read_uleb128(trie, at + len(edge) + 1)
        yield from trie_names(trie, child, prefix + edge)


@pytest.mark.parametrize("platform", CPU_TYPES)
def test_a_dylib_is_for_its_processor_and_links_only_libsystem(binaries, platform):
    magic, cpu, _, file_type = struct.unpack_from("<4I", binaries[platform])
    assert (magic, cpu, file_type) == (0xFEEDFACF, CPU_TYPES[platform], 6)
    linked = [
        text_at(command, struct.unpack_from("<I", command, 8)[0])
        for kind, command in load_commands(binaries[platform])
        if kind == LOAD_DYLIB
    ]
    assert linked == ["/usr/lib/libSystem.B.dylib"]


@pytest.mark.parametrize("platform", CPU_TYPES)
def test_a_dylib_exports_the_fmi_functions_alone(binaries, platform, fmi_functions):
    commands = dict(load_commands(binaries[platform]))
    command = commands.get(EXPORTS_TRIE) or commands[DYLD_INFO_ONLY]
    offset, size = struct.unpack("<2I", command[-8:])
    exported = set(trie_names(binaries[platform][offset : offset + size]))
    assert exported - LINKER_SYMBOLS == {"_" + name for name in fmi_functions}


def test_the_apple_silicon_dylib_has_a_signature_that_matches_its_pages(binaries):
    dylib = binaries["aarch64-darwin"]
    [start] = struct.unpack_from("<I", dict(load_commands(dylib))[CODE_SIGNATURE], 8)
    magic, _, _, first_slot, directory_offset = struct.unpack_from(">5I", dylib, start)
    assert (magic, first_slot) == (0xFADE0CC0, 0)
    directory = dylib[start + directory_offset :]
    hashes_at, _, _, _, signed_size, _, _, _, page_bits = struct.unpack_from(">5I4B", directory, 16)
    assert signed_size == start
    signed, page = dylib[:start], 1 << page_bits
    hashes = b"".join(hashlib.sha256(signed[at:][:page]).digest() for at in range(0, start, page))
    assert directory[hashes_at:].startswith(hashes)


def test_the_dll_needs_only_windows_and_exports_the_fmi_functions_alone(
    binaries, fmi_functions, fmi
):
    dll = binaries["x86_64-windows"]
    [header] = struct.unpack_from("<I", dll, 0x3C)
    magic, machine, section_count, optional_size = struct.unpack_from("<4s2H12xH", dll, header)
    assert (magic, machine) == (b"PE\0\0", 0x8664)
    optional = header + 24
    directories = list(struct.iter_unpack("<2I", dll[optional + 112 : optional + optional_size]))
    exports, imports, delayed_imports = (directories[index][0] for index in (0, 1, 13))
    assert delayed_imports == 0

    def offset_of(address):
        for section in range(section_count):
            at = optional + optional_size + 40 * section
            size, start, _, offset = struct.unpack_from("<4I", dll, at + 8)
            if start <= address < start + size:
                return offset + address - start
        raise AssertionError(f"no section holds {address:#x}")

    imported = set()
    while imports and (name := struct.unpack_from("<I", dll, offset_of(imports) + 12)[0]):
        imported.add(text_at(dll, offset_of(name)))
        imports += 20
    system = {f"api-ms-win-crt-{part}-l1-1-0.dll" for part in ("heap", "stdio")}
    assert imported == (system if fmi == 3 else set())

    count, _, table = struct.unpack_from("<3I", dll, offset_of(exports) + 24)
    names = struct.unpack_from(f"<{count}I", dll, offset_of(table))
    assert {text_at(dll, offset_of(name)) for name in names} == fmi_functions
