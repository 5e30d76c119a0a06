"""A scene's components stepped in this process, which spares exporting them."""

from pathlib import Path

import numpy as np
import pytest

from shaftnet.adapters._blocks.block_component import load_block_class
from shaftnet.adapters._blocks.module_component import component_of
from shaftnet.adapters._multibody import Bodies
from shaftnet.core._runtime.variables import NetworkComponent
from shaftnet.fmus import Scene
from support.common import MASTERS

both_masters = pytest.mark.parametrize("master", MASTERS)
Z = [0, 0, 1]
SPACE = {"gravity": 0, "ground": False, "maxSubStep": 1 / 120}


def _component(member):
    if member.network:
        return NetworkComponent(member.network._authored)
    *_, data, resources = member.export.args
    if member.kind == "bodies":
        return Bodies(data)
    source = data["source"]
    block_class = load_block_class(Path(source), resources[source], data["class"])
    return component_of(block_class, data["parameters"])


class Stepped:
    def __init__(self, master, step=1 / 30, **keys):
        self._layout, self._is_ordered, self._step = Scene(**keys)._layout, master != "jacobi", step
        self.components = {name: _component(m) for name, m in self._layout.subsystems.items()}
        self._at = {
            (fmu, variable.name): (component, n)
            for fmu, component in self.components.items()
            for n, variable in enumerate(component.variables)
        }
        self._fed = {fmu: [] for fmu in self.components}
        for target, source in self._layout.sources.items():
            self._fed[target[0]].append((self._at[target][1], *self._at[source]))
        for fmu, component in self.components.items():
            self._write(fmu, self._read(fmu))
            component.start(0.0)

    def _read(self, fmu):
        return [(own, source.get(n)) for own, source, n in self._fed[fmu]]

    def _write(self, fmu, values):
        for n, value in values:
            self.components[fmu].set(n, value)

    def __getitem__(self, name):
        component, n = self._at[self._layout.names[name]]
        return component.get(n)

    def __setitem__(self, name, value):
        component, n = self._at[self._layout.names[name]]
        component.set(n, value)

    def run(self, duration, *names):
        """A row of values for each name, one for each step."""
        rows = []
        for _ in range(round(duration / self._step)):
            old = {fmu: self._read(fmu) for fmu in self.components if not self._is_ordered}
            for fmu, component in self.components.items():
                self._write(fmu, self._read(fmu) if self._is_ordered else old[fmu])
                component.step(self._step)
            rows.append([self[name] for name in names])
        return np.array(rows).T


def body(name, position=(0, 0, 0), moment=1.0, mass=1.0, **fields):
    return {"name": name, "mass": mass, "inertia": [moment] * 3, "position": position, **fields}


def hinge(name, body, **fields):
    return {"name": name, "kind": "hinge", "body": body, "axis": Z, **fields}


def part(name, **fields):
    return {"name": name, **fields}


def link(kind, a, b, **fields):
    return {"name": kind, "kind": kind, "a": a, "b": b, **fields}


def network(name, *parts, **keys):
    return {"name": name, "parts": parts, **keys}


def chain(*ends):
    pairs = enumerate(zip(ends[::2], ends[1::2], strict=True), start=1)
    return [{"name": f"s{n}", "from": source, "to": target} for n, (source, target) in pairs]
