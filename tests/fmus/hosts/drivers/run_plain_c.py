"""The host in plain_host.c: on Linux, and as a Windows program under Wine."""

import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from shaftnet.core._native.build import PLATFORMS, compile_c, host_platform
from shaftnet.fmus._builder.native import binary_folder, fmi_header_folder

from .locate import arm_emulator, run_program, wine

_SOURCE = Path(__file__).with_name("plain_host.c")
_FLAGS = ("-std=c99", "-O1", "-Wall", "-Wextra", "-Wpedantic", "-Werror")


def _run(job, platform, command, folder, environment=None):
    with zipfile.ZipFile(job.fmu) as archive:
        name = job.description.coSimulation.modelIdentifier + platform.suffix
        binary = f"binaries/{binary_folder(platform, job.fmi)}/{name}"
        (folder / f"model{platform.suffix}").write_bytes(archive.read(binary))
    counts = len(job.rows), len(job.inputs), len(job.outputs)
    request = struct.pack("=64sd3I4x", job.description.guid.encode(), job.step, *counts)
    for port in (*job.inputs, *job.outputs):
        request += struct.pack(
            "=I2H", port.reference, port.type == "Boolean", port.type == "Integer"
        )
    written = run_program(command, folder, environment, request + job.rows.tobytes())
    return np.frombuffer(written).reshape(-1, len(job.outputs))


def _build(platform, folder, name, *flags):
    compile_c(
        [*_FLAGS, "-isystem", fmi_header_folder(), _SOURCE, *flags, "-o", name], platform, folder
    )
    return folder / name


def run_fmu(job, folder):
    platform = host_platform()
    if platform.suffix != ".so":
        pytest.skip("the plain C host is built for Linux")
    return _run(
        job, platform, [_build(platform, folder, "host", f"-DFMI{job.fmi}", "-ldl")], folder
    )


def run_fmu_on_arm(job, folder):
    emulator, platform = arm_emulator(), PLATFORMS["aarch64-linux"]
    program = _build(platform, folder, "host", f"-DFMI{job.fmi}", "-ldl")
    return _run(job, platform, [*emulator, program], folder)


def run_fmu_under_wine(job, folder):
    loader, platform = wine(), PLATFORMS["win64"]
    flags = ("-ffreestanding", "-fno-stack-protector", "-nostdlib", "-lkernel32", f"-DFMI{job.fmi}")
    program = _build(platform, folder, "host.exe", *flags, "-Wl,--entry=mainCRTStartup")
    environment = {
        "WINEPREFIX": str(folder / "wine"),
        "WINEDEBUG": "-all",
        # Keeps Wine from offering to download Mono and Gecko.
        "WINEDLLOVERRIDES": "mscoree,mshtml=",
    }
    return _run(job, platform, [loader, program], folder, environment)
