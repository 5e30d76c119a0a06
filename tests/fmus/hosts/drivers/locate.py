"""Finds hosts and runs their programs. A host that is absent skips the test that asked for it."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

_HUNG_AFTER = 300  # seconds


def absent(reason):
    message = f"{reason}; run .ci/install-hosts FOLDER and set SHAFTNET_HOSTS to that folder"
    if os.environ.get("SHAFTNET_REQUIRE_HOSTS") == "1":
        pytest.fail(message, pytrace=False)
    pytest.skip(message)


def _installed(environment, name):
    hosts = os.environ.get("SHAFTNET_HOSTS")
    return hosts and shutil.which(name, path=Path(hosts, environment, "bin").resolve())


def openmodelica(name):
    return Path(_installed("om", name) or shutil.which(name) or absent(f"{name} is not installed"))


def python_with_pyfmi():
    here = importlib.util.find_spec("pyfmi") and sys.executable
    return Path(_installed("pyfmi", "python") or here or absent("PyFMI is not installed"))


def wine():
    # Debian keeps the 64-bit loader off PATH.
    found = shutil.which("wine64") or shutil.which("/usr/lib/wine/wine64") or shutil.which("wine")
    return Path(found or absent("Wine is not installed"))


def arm_emulator():
    """The command that runs an ARM Linux program, with Debian's C library for ARM."""
    qemu, libraries = shutil.which("qemu-aarch64"), Path("/usr/aarch64-linux-gnu")
    if not (qemu and libraries.is_dir()):
        absent("qemu-user or libc6-arm64-cross is not installed")
    return [qemu, "-L", libraries]


def run_program(command, folder, environment=None, stdin=b""):
    """Returns what the program wrote to its standard output."""
    done = subprocess.run(
        command,
        cwd=folder,
        env=os.environ | (environment or {}),
        input=stdin,
        capture_output=True,
        timeout=_HUNG_AFTER,
    )
    said = (done.stdout[-2000:] + done.stderr[-4000:]).decode(errors="replace")
    assert done.returncode == 0, f"{command[0]} ended with {done.returncode}:\n{said}"
    return done.stdout
