"""Networks, and a host that makes single FMI calls by variable name."""

import ctypes
import itertools
import os
import shutil
import subprocess
from pathlib import Path

import fmpy
import pytest
from fmpy import fmi2
from fmpy.fmi1 import FMICallException
from fmpy.logging import addLoggerProxy

from shaftnet import ShaftNetwork

HERE = Path(__file__).parent
# Not from support.common, which imports shaftnet.fmus: one test hides that from its process.
_CAR = HERE.parents[1] / "examples" / "car.toml"
FMI_HEADERS = Path(fmpy.__file__).parent / "c-code"
SANITIZE = ("-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all")
STRICT_C = ("-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror")
STEP = 1 / 60

ODD_NAMES = (
    *("rear left", "rear_left", "rear-left", "2nd", "Räder", "Rader", "100%s%n", "#r1#"),
    *("it's", '"q"', "*/", "<a&b>", "back\\slash", "??/", "車輪", "колесо", "maxStep", "energy"),
)


def car():
    return ShaftNetwork.load(_CAR)


def wheel(inertia=2.0, name="wheel", **settings):
    """One free part: its speed is initialSpeed + torque t / inertia."""
    part = {"name": "wheel", "inertia": inertia, "initialSpeed": 0}
    settings.setdefault("fmu", {"inputs": ["wheel.torque", "wheel.brake"]})
    return ShaftNetwork([part], name=name, **settings)


ODD_TEXT = '*/ ??/ "q" it\'s <b>&amp; \\ %s%n {{x}} $x$ 車'


def oddly_worded():
    """Every text that the language takes is one that C, Modelica or XML would misread."""
    signal = f"signals[{ODD_TEXT!r}]"
    return ShaftNetwork(
        [{"name": "w", "inertia": 1, "torque": signal, "friction": f"-time  # {ODD_TEXT}\\"}],
        parameters={"k": {"value": 2, "meaning": ODD_TEXT, "unit": '"<&*/'}},
        signals={ODD_TEXT: f"1 / k  # {ODD_TEXT}\\"},
        charts=[{"name": ODD_TEXT, "states": [ODD_TEXT]}],
        fmu={"inputs": []},
    )


def rig():
    """Every kind of link, a curve and a driven part. The clutch slips for seconds."""
    parts = [
        {"name": "motor", "inertia": 1, "initialSpeed": 300, "curve": [[0, 50], [6000, 0]]},
        {"name": "hub", "inertia": 0.5, "friction": 1},
        {"name": "drum", "inertia": 0.2, "damping": 0.1},
        {"name": "pinion", "inertia": 0.1},
        {"name": "left", "inertia": 3, "brake": 4},
        {"name": "right", "inertia": 5},
        {"name": "fan"},
        {"name": "belt", "drivenSpeed": 2},
    ]
    axle = {"input": "pinion", "a": "left", "b": "right", "ratio": 3, "bias": 2, "preload": 1}
    links = [
        {"name": "clutch", "kind": "clutch", "a": "motor", "b": "hub", "capacity": 20},
        {"name": "coil", "kind": "spring", "a": "hub", "b": "drum", "stiffness": 90, "damping": 1},
        {"name": "gear", "kind": "gear", "a": "drum", "b": "pinion", "ratio": 1.7},
        {"name": "diff", "kind": "differential", **axle},
        {"name": "shaft", "kind": "shaft", "a": "fan", "b": "motor"},
        {"name": "drag", "kind": "clutch", "a": "belt", "b": "right", "capacity": 0.5},
    ]
    return ShaftNetwork(parts, links, name="rig")


def oddly_named():
    """Each part has its own inertia, by which it can be told."""
    parts = [{"name": name, "inertia": n, "torque": 1} for n, name in enumerate(ODD_NAMES, 1)]
    parts.append({"name": "Ω motor", "curve": [[0, 1], [100, 0]], "throttle": 1, "inertia": 99})
    parts.append({"name": "Ω", "inertia": 98})
    link = {"name": "Kupplung #1", "kind": "clutch", "a": "Ω motor", "b": "Ω", "capacity": 1}
    return ShaftNetwork(parts, [link], name='2 Räder <b>"*/%s')


def missing(what):
    if os.environ.get("SHAFTNET_REQUIRE_HOSTS") == "1":
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def tool(name):
    return shutil.which(name) or missing(f"`{name}` on PATH")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, (
        done.stdout[-2000:] + done.stderr[:2000] + done.stderr[2000:][-1000:]
    )
    return done.stdout


_MESSAGES = {}
_NUMBERS = itertools.count()


# FMPy's proxy keeps one logger for the whole process, so this one lives as long and serves all.
@fmi2.fmi2CallbackLoggerTYPE
def _logger(_, name, status, category, message):
    entry = (status, category and category.decode(), message.decode())
    _MESSAGES.setdefault(name.decode(), []).append(entry)


class Instance:
    """One instance of an unpacked FMU. `fmu` is FMPy's, for the plain calls."""

    def __init__(self, folder, logging_on=True, guid=None):
        self.description = description = fmpy.read_model_description(folder, validate=False)
        self.is_native = not (Path(folder) / "resources").exists()
        self.variables = {variable.name: variable for variable in description.modelVariables}
        self.outputs = [name for name, v in self.variables.items() if v.causality == "output"]
        self.time = 0.0
        self.fmu = fmi2.FMU2Slave(
            guid=description.guid if guid is None else guid,
            modelIdentifier=description.coSimulation.modelIdentifier,
            unzipDirectory=str(folder),
            instanceName=f"instance{next(_NUMBERS)}",
        )
        self.log = _MESSAGES.setdefault(self.fmu.instanceName, [])
        callbacks = fmi2.fmi2CallbackFunctions()
        callbacks.logger = _logger
        callbacks.allocateMemory = fmi2.defaultCallbacks.allocateMemory
        callbacks.freeMemory = fmi2.defaultCallbacks.freeMemory
        addLoggerProxy(ctypes.byref(callbacks))
        try:
            self.fmu.instantiate(callbacks=callbacks, loggingOn=logging_on)
        except Exception as error:
            raise RuntimeError(f"no instance: {self.log}") from error

    def start(self, time=0.0, stop=None):
        self.fmu.setupExperiment(startTime=time, stopTime=stop)
        self.fmu.enterInitializationMode()
        self.fmu.exitInitializationMode()
        self.time = time
        return self

    def step(self, step=STEP, count=1):
        for _ in range(count):
            self.fmu.doStep(self.time, step)
            self.time += step
        return self

    def __getitem__(self, name):
        variable = self.variables[name]
        return getattr(self.fmu, "get" + variable.type)([variable.valueReference])[0]

    def __setitem__(self, name, value):
        variable = self.variables[name]
        getattr(self.fmu, "set" + variable.type)([variable.valueReference], [value])

    def values(self):
        """Every variable, to the bit."""
        return {name: float(self[name]).hex() for name in self.variables}

    def save(self):
        state = self.fmu.getFMUstate()
        saved = self.fmu.serializeFMUstate(state)
        self.fmu.freeFMUstate(state)
        return saved

    def restore(self, saved):
        state = self.fmu.deSerializeFMUstate(saved)
        self.fmu.setFMUstate(state)
        self.fmu.freeFMUstate(state)

    def refusal(self, call):
        """The message with which `call` is refused. Checks the runtime's whole promise: nothing
        changes, and a Python FMU ends the run at the next step, until a state is restored."""
        before = self.save()
        values = None if self.is_native else self.values()
        self.log.clear()
        if self.is_native:
            with pytest.raises(FMICallException) as raised:
                call()
            assert raised.value.status == fmi2.fmi2Error
            assert self.save() == before
        else:
            with pytest.raises(FMICallException) as raised:  # noqa: PT012
                call()
                self.fmu.doStep(self.time, STEP)
            assert raised.value.status == fmi2.fmi2Discard
            assert self.fmu.getBooleanStatus(fmi2.fmi2Terminated)
            assert self.values() == values
            self.restore(before)
        [(status, category, message)] = self.log
        assert (status, category) == (fmi2.fmi2Error, "logStatusError")
        return message
