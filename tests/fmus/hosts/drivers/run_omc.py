"""omc, the OpenModelica compiler, with no Modelica Standard Library and no network."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from .locate import openmodelica, run_program


def run_script(script, folder):
    """Runs a .mos script, and returns what it printed."""
    omc = openmodelica("omc")
    # Without an index of its own, omc tries to download one.
    libraries = folder / "home" / ".openmodelica" / "libraries"
    libraries.mkdir(parents=True, exist_ok=True)
    (libraries / "index.json").write_text('{"libs":{}}')
    (folder / "script.mos").write_text(script, "utf-8")
    # The C compiler that omc expects stands beside it.
    path = f"{omc.parent}{os.pathsep}{os.environ['PATH']}"
    environment = {"HOME": str(folder / "home"), "PATH": path}
    return run_program([omc, "script.mos"], folder, environment).decode(errors="replace")


class RunFailed(Exception):
    """Holds the simulation's log."""


@dataclass(frozen=True)
class Simulation:
    program: Path
    log: str  # the compiler's warnings and errors

    def run(self, stop, start=0.0, **parameters):
        """A table with rows at the start, the stop, and before and after each event."""
        command = [self.program, "-r=result.csv", f"-startTime={start}", f"-stopTime={stop}"]
        command.append(f"-stepSize={stop - start}")
        if parameters:
            command.append("-override=" + ",".join(f"{n}={v}" for n, v in parameters.items()))
        done = subprocess.run(command, cwd=self.program.parent, capture_output=True, timeout=300)
        log = (done.stdout + done.stderr).decode(errors="replace")
        if done.returncode:
            raise RunFailed(log)
        assert "warning" not in log, log
        return pd.read_csv(self.program.with_name("result.csv"))


def build(source, model, packages, folder):
    """Compiles `model`, defined in the Modelica text `source`, against exported packages."""
    (folder / "source.mo").write_text(source, "utf-8")
    files = [*(package / "package.mo" for package in packages), folder / "source.mo"]
    calls = [f'loadFile("{file.as_posix()}")' for file in files]
    calls.append(f'buildModel({model}, outputFormat="csv")')
    script = "".join(f"{call}; getErrorString();\n" for call in calls)
    return Simulation(folder / model, run_script(script, folder))
