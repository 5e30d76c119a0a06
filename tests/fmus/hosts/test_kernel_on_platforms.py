"""The kernel needs no C library, and its maths gives the same bits on every platform."""

import operator
import re
import struct

import numpy as np
import pytest

from shaftnet import SimulationError
from shaftnet.core._declaration import formula as f
from shaftnet.core._native import build
from shaftnet.fmus import export_fmu
from support.formulas import calculator, evaluate

from .drivers import run_plain_c
from .drivers.job import Job
from .test_foreign_binaries import load_commands, text_at

pytestmark = pytest.mark.slow

KERNEL = build.SOURCE_FOLDER / "kernel.c"
EXPORTED = '-DSN_API=__attribute__((used, visibility("default")))'
SYMBOL_TABLE, DYNAMIC_SYMBOLS = 2, 11


def undefined_in_elf(library):
    sections_at, count = struct.unpack_from("<Q12xH", library, 0x28)
    sections = [
        struct.unpack_from("<4xI16x2QI", library, sections_at + 64 * n) for n in range(count)
    ]
    [(_, start, size, names)] = (each for each in sections if each[0] == DYNAMIC_SYMBOLS)
    symbols = struct.iter_unpack("<I2xH16x", library[start : start + size])
    return {text_at(library, sections[names][1] + at) for at, home in symbols if at and not home}


def undefined_in_mach_o(library):
    start, count, names = struct.unpack_from("<3I", dict(load_commands(library))[SYMBOL_TABLE], 8)
    symbols = struct.iter_unpack("<IB11x", library[start : start + 16 * count])
    found = {text_at(library, names + at) for at, kind in symbols if kind == 1}
    # The linker always names the loader's own entry.
    return {name.removeprefix("_") for name in found - {"dyld_stub_binder"}}


def undefined_symbols(source, platform, folder):
    name = "library" + platform.suffix
    flags = (*build.COMPILE_FLAGS, *build.LINK_FLAGS, EXPORTED)
    try:
        build.compile_c([*flags, source, build.RUNTIME_SOURCE, "-o", name], platform, folder)
    except SimulationError as error:
        # Only some linkers refuse them.
        if refused := re.findall(r"undefined symbol: _?(\w+)", str(error)):
            return set(refused)
        raise
    readers = {".so": undefined_in_elf, ".dylib": undefined_in_mach_o, ".dll": lambda _: set()}
    return readers[platform.suffix]((folder / name).read_bytes())


@pytest.mark.parametrize(
    "platform", [*build.PLATFORMS.values(), build.WINDOWS_ON_ARM], ids=lambda each: each.name
)
def test_the_kernel_leaves_no_symbol_undefined(platform, tmp_path):
    careless = tmp_path / "careless.c"
    careless.write_text("double sin(double);\nSN_API double wave(double x) { return sin(x); }\n")
    assert undefined_symbols(careless, platform, tmp_path) == {"sin"}
    assert undefined_symbols(KERNEL, platform, tmp_path) == set()


def test_no_multiplication_is_fused_with_an_addition_on_arm(tmp_path):
    arguments = [*build.COMPILE_FLAGS, EXPORTED, "-S", KERNEL, "-o", "kernel.s"]
    build.compile_c(arguments, build.PLATFORMS["aarch64-linux"], tmp_path)
    instructions = set(re.findall(r"(?m)^\s+(f\w+)\s", (tmp_path / "kernel.s").read_text()))
    assert "fmul" in instructions
    assert not instructions & {"fmadd", "fmsub", "fnmadd", "fnmsub", "fmla", "fmls"}


def test_windows_gives_the_same_bits(tmp_path):
    random = np.random.default_rng(1)
    x = [*random.uniform(0, 9, 500), *2 ** random.uniform(-1070, 1020, 500)]
    y = random.uniform(-9, 9, 1000)
    of_x = [lambda x, y, g=g: g(x) for g in (f.exp, f.log, f.sin, f.cos, f.tan, f.tanh, f.floor)]
    functions = [*of_x, f.atan2, operator.pow, operator.mod, f.uniform, f.normal]
    fmu = export_fmu(calculator(functions, x, y), tmp_path / "maths.fmu", platforms=["win64"])
    job = Job(fmu, 1, {"k.row": np.arange(1000)})
    samples = run_plain_c.run_fmu_under_wine(job, tmp_path)[1:]
    columns = dict(zip((port.name for port in job.outputs), samples.T, strict=True))
    for number, expected in enumerate(evaluate(functions, x, y)):
        assert columns[f"links.k.f{number}"].tobytes() == expected.tobytes()
