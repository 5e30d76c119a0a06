"""The Modelica package's C sources under a strict compiler, with no Modelica tool."""

import re
from pathlib import Path

import pytest

from shaftnet import ShaftNetwork, SimulationError
from shaftnet.core._native.build import compile_c, host_platform
from shaftnet.fmus import export_modelica
from shaftnet.fmus._exporters.modelica import export

from ..drivers.locate import run_program

pytestmark = pytest.mark.slow

STRICT = ("-std=c99", "-O1", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I.")


def parameters_flag(package, part):
    """Defines the start values of the block's parameters for the C callers."""
    declaration = (
        rf"parameter (?:Real|Integer) (?:{part}_|maxStep|method|tolerance|start\b).* = (\S+)\n"
    )
    return "-DPARAMETERS=" + ",".join(re.findall(declaration, (package / "package.mo").read_text()))


def export_flywheel(package):
    """Returns the compiler's flags for it."""
    lists = {"inputs": ["wheel.torque"], "outputs": ["parts.wheel.speed"]}
    export_modelica(ShaftNetwork(parts=[{"name": "wheel", "inertia": 2}], fmu=lists), package)
    utilities = package.with_name("ModelicaUtilities.h")
    utilities.write_text("void ModelicaFormatError(const char *format, ...);\n")
    return [f"-I{package / 'Resources' / 'Include'}", parameters_flag(package, "wheel")]


def test_a_repeated_call_takes_no_step_and_going_back_is_refused(tmp_path):
    flags = export_flywheel(tmp_path / "Flywheel")
    source = Path(__file__).with_name("repeated_calls.c")
    compile_c([*STRICT, *flags, source, "-o", "calls"], host_platform(), tmp_path)
    printed = run_program([tmp_path / "calls"], tmp_path).decode()
    assert printed.startswith("0 0 1 1 2 2 " * 2 + "flywheel stands at sample 2 and cannot jump")


def test_packages_with_different_kernels_refuse_to_share_a_file(tmp_path, monkeypatch):
    old = export_flywheel(tmp_path / "Old")
    changed = export._shared_sources() | {"later.c": b"/* a later version */"}
    monkeypatch.setattr(export, "_shared_sources", lambda: changed)
    new = export_flywheel(tmp_path / "New")
    (tmp_path / "both.c").write_text('#include "shaftnet_Old.c"\n#include "shaftnet_New.c"\n')
    with pytest.raises(SimulationError, match="different versions of shaftnet; export both again"):
        compile_c([*STRICT, *old, *new, "-c", "both.c"], host_platform(), tmp_path)
