"""FMUs that shaftnet did not make: one in C that misbehaves on request, and pythonfmu's."""

import subprocess
import sys
import zipfile

from shaftnet.core._native.build import host_platform
from support.fmus import HERE, run, tool

# The values of the parameter `vice`.
HANG, CRASH, EXIT, PRINT, WANDER, CRASH_WHEN_FREED = range(1, 7)

_DESCRIPTION = """<?xml version="1.0" encoding="UTF-8"?>
<fmiModelDescription fmiVersion="2.0" modelName="unruly" guid="7">
<CoSimulation modelIdentifier="unruly" canHandleVariableCommunicationStepSize="true"
  canBeInstantiatedOnlyOncePerProcess="{once}"/>
<ModelVariables>
<ScalarVariable name="vice" valueReference="0" causality="parameter" variability="fixed">
<Real start="0"/></ScalarVariable>
<ScalarVariable name="u" valueReference="1" causality="input"><Real start="1"/></ScalarVariable>
<ScalarVariable name="y" valueReference="2" causality="output"><Real/></ScalarVariable>
<ScalarVariable name="process" valueReference="3" causality="output"><Real/></ScalarVariable>
</ModelVariables>
<ModelStructure><Outputs><Unknown index="3"/><Unknown index="4"/></Outputs></ModelStructure>
</fmiModelDescription>"""

_MODEL = """
import ctypes, os, sys
from pythonfmu import Fmi2Causality, Fmi2Slave, Real

STEPS = []

class Gain(Fmi2Slave):
    def __init__(self, **arguments):
        super().__init__(**arguments)
        self.u = self.y = self.steps = 0.0
        self.register_variable(Real("u", causality=Fmi2Causality.input))
        self.register_variable(Real("y", causality=Fmi2Causality.output))
        self.register_variable(Real("steps", causality=Fmi2Causality.output))

    def do_step(self, time, step):
        STEPS.append(time)
        self.steps = len(STEPS)
        {statement}
        return True
"""


def unruly_fmu(folder, once=False, binary=None, platform=None):
    host, path = host_platform(), folder / "unruly.fmu"
    if binary is None:
        run(tool("cc"), "-shared", "-fPIC", HERE / "c/unruly.c", "-o", folder / "unruly.so")
        binary = (folder / "unruly.so").read_bytes()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("modelDescription.xml", _DESCRIPTION.format(once=str(once).lower()))
        archive.writestr(f"binaries/{platform or host.name + '/unruly' + host.suffix}", binary)
    return path


def stock_python_fmu(folder, statement):
    """Built from a `model.py` by pythonfmu's own command. Each step runs the statement."""
    (folder / "model.py").write_text(_MODEL.format(statement=statement))
    command = sys.executable, "-m", "pythonfmu", "build", "-f", "model.py"
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "Gain.fmu"


def command(*arguments):
    line = sys.executable, "-c", "from shaftnet._cli import main; main()", *map(str, arguments)
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
