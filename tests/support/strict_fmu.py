"""Builds c/strict.c as an FMU. tau = power / w, y = gain·u + bias and h' = rate + u."""

import itertools
import xml.etree.ElementTree as ET
import zipfile
from pathlib import Path

import fmpy

from shaftnet.core._native.build import host_platform
from support.fmus import HERE, run, tool

# The values of the parameter `vice`.
DISCARDS, WARNS, GIVES_NAN, FAILS, IS_ASYNCHRONOUS, HAS_FIXED_STEPS = range(1, 7)

_FIXED = {"causality": "parameter", "variability": "fixed"}
_INPUT, _OUTPUT = {"causality": "input"}, {"causality": "output"}
_DISCRETE = {"variability": "discrete"}
# In the order of their references: the types in FMI 2.0 and 3.0, the role and the start value.
_VARIABLES = {
    "power": ("Real", "Float64", _FIXED, 1000),
    "gain": ("Real", "Float64", _FIXED, 1),
    "bias": ("Real", "Float64", _FIXED, 0),
    "end": ("Real", "Float64", _FIXED, 1e9),
    "vice": ("Real", "Float64", _FIXED, 0),
    "mode": ("Enumeration", "Enumeration", _FIXED, 1),
    "label": ("String", "String", _FIXED, ""),
    "rate": ("Real", "Float64", _FIXED | {"variability": "tunable"}, 0),
    "w": ("Real", "Float64", _INPUT, 0),
    "u": ("Real", "Float64", _INPUT, 0),
    "count": ("Integer", "UInt8", _INPUT | _DISCRETE, 0),
    "flag": ("Boolean", "Boolean", _INPUT | _DISCRETE, "false"),
    "h": ("Real", "Float64", {"initial": "exact"}, 1),
    "tau": ("Real", "Float64", _OUTPUT, None),
    "y": ("Real", "Float64", _OUTPUT, None),
    # 100 times the label's length, plus 10 times the mode, plus the count if the flag is set.
    "seen": ("Integer", "Int64", _OUTPUT | _DISCRETE, None),
    "der(h)": ("Real", "Float64", {}, None),
    "twice": ("Real", "Float64", {}, None),
    "inverse": ("Real", "Float64", {}, None),
    "tolerance": ("Real", "Float64", _FIXED | {"causality": "calculatedParameter"}, None),
    "clock": ("Real", "Float64", {}, None),
    "size": (None, "UInt64", _FIXED | {"causality": "structuralParameter"}, 3),
    "weights": (None, "Float64", _FIXED, "1 2 3"),
    "vector": (None, "Float64", _INPUT, 0),
    "products": (None, "Float32", _OUTPUT, None),
}
_REFERENCES = {name: number for number, name in enumerate(_VARIABLES)}
_NEEDS = {"tau": ["w"], "y": ["u"], "seen": ["count", "flag"], "products": ["vector"]}
_FLAGS = (
    "canHandleVariableCommunicationStepSize",
    "canGetAndSetFMU{}tate",
    "canSerializeFMU{}tate",
)


def _add(parent, tag, **attributes):
    return ET.SubElement(parent, tag, {k: str(v) for k, v in attributes.items() if v is not None})


def _description(version, without, units, definitions, experiment, flags, differences):
    is_2 = version == 2
    root = ET.Element("fmiModelDescription", fmiVersion=f"{version}.0", modelName="strict")
    root.set("guid" if is_2 else "instantiationToken", "1")
    able = {flag.format("s" if is_2 else "S"): "true" for flag in _FLAGS}
    _add(root, "CoSimulation", modelIdentifier="strict", **able | flags)
    defined = _add(root, "UnitDefinitions")
    for name, base in definitions.items():
        _add(_add(defined, "Unit", name=name), "BaseUnit", **base)
    modes = _add(
        _add(root, "TypeDefinitions"), "SimpleType" if is_2 else "EnumerationType", name="M"
    )
    modes = _add(modes, "Enumeration") if is_2 else modes
    for name, value in (("eco", 1), ("sport", 4)):
        _add(modes, "Item", name=name, value=value)
    _add(root, "DefaultExperiment", **experiment)
    names = [n for n, types in _VARIABLES.items() if types[version - 2] and n not in without]
    number = {name: n for n, name in enumerate(names, 1)} if is_2 else _REFERENCES
    variables = _add(root, "ModelVariables")
    for name in names:
        *types, role, start = _VARIABLES[name]
        identity = {"name": name, "valueReference": _REFERENCES[name], **role}
        typed = {"start": start, "unit": units.get(name), "declaredType": {"mode": "M"}.get(name)}
        typed["derivative"] = number["h"] if name == "der(h)" else None
        typed["relativeQuantity"] = "true" if name in differences else None
        if is_2:
            _add(_add(variables, "ScalarVariable", **identity), types[0], **typed)
            continue
        element = _add(variables, types[1], **identity, **typed)
        if name in ("weights", "vector", "products"):
            _add(element, "Dimension", valueReference=_REFERENCES["size"])
        if name == "gain":
            _add(element, "Alias", name="amplifier.k")
    if is_2:
        alias = {
            "name": "amplifier.k",
            "valueReference": _REFERENCES["gain"],
            "variability": "fixed",
        }
        _add(_add(variables, "ScalarVariable", **alias), "Real")
    structure, key = _add(root, "ModelStructure"), "index" if is_2 else "valueReference"
    rates = "Derivative" if is_2 else "ContinuousStateDerivative"
    for tag, needs in (("Output", _NEEDS), (rates, {"der(h)": ["u"]}), ("InitialUnknown", _NEEDS)):
        parent = _add(structure, tag + "s") if is_2 else structure
        for name in filter(names.__contains__, needs):
            dependencies = " ".join(str(number[each]) for each in needs[name])
            _add(
                parent, "Unknown" if is_2 else tag, **{key: number[name]}, dependencies=dependencies
            )
    return ET.tostring(root)


class StrictFmus:
    """Call it to write an FMU. Only one `with_tau` shows that output, which fails while w = 0."""

    def __init__(self, folder, version):
        self.version, self._folder, self._numbers = version, folder, itertools.count()
        self._binary, headers = folder / "strict.so", Path(fmpy.__file__).parent / "c-code"
        options = "-shared", "-fPIC", f"-DFMI={version}", f"-I{headers}"
        run(tool("cc"), *options, HERE / "c/strict.c", "-o", self._binary)

    def __call__(
        self,
        *,
        with_tau=False,
        without=(),
        units=None,
        definitions=None,
        flags=None,
        differences=(),
        **experiment,
    ):
        host, path = host_platform(), self._folder / f"strict{next(self._numbers)}.fmu"
        without = (*without, *([] if with_tau else ["tau"]))
        stated = units or {}, definitions or {}, experiment, flags or {}, differences
        platform = host.name
        if self.version == 3:
            platform = fmpy.platform_tuple
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("modelDescription.xml", _description(self.version, without, *stated))
            archive.write(self._binary, f"binaries/{platform}/strict{host.suffix}")
        return path
