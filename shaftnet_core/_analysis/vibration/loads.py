"""The harmonic torques on a network: those that a caller gives, or those that it declares."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from ..._base.arrays import Array
from ..._base.doubts import warn
from ..._base.errors import ModelError, short_repr, suggest
from ..._compiler.tables import ElementOffsets
from ..._declaration.checker import Checker
from ..._declaration.fields import Number, checked
from ..._elements.excitations.spectrum import Spectrum, spectra
from ..linear.model import LinearModel
from .solver import Complex
from .turning import dof_named, mean_torques

_KEYS = ("part", "order", "amplitude", "phase")
_EXAMPLE = '{"part": "propeller", "order": 5, "amplitude": 3e4}'
LEAD = ".lead"


class Load(NamedTuple):
    """The torque Re(amplitude exp(i order θ)), where θ is the reference's angle."""

    # A dof, or what it adds to: a link's torque, an output as "mesh.slip", or a link's LEAD.
    on: int | str
    order: float
    amplitudes: Complex  # over the speeds


@dataclass(frozen=True)
class Sweep:
    linear: LinearModel
    reference: str
    ratios: Array  # by dof
    rpm: Array

    @property
    def omega(self) -> Array:
        return self.rpm * (np.pi / 30)

    @cached_property
    def mean_torques(self) -> Array:
        """By row."""
        return mean_torques(self.linear, self.ratios, self.reference)

    def value(self, offsets: ElementOffsets, attribute: str) -> float:
        return float(self.linear.kernel.sections()["fields"][offsets.field(attribute)])


def _over_speeds(key: str, value: object, unit: str, count: int) -> Any:
    if isinstance(value, str):
        value = checked(key, value, Number("", unit))
    try:
        numbers = np.asarray(value)
        kinds = "iufc" if key == "amplitude" else "iuf"
        if numbers.dtype.kind in kinds and np.isfinite(numbers).all():
            return np.broadcast_to(numbers, count)
    except ValueError:
        pass
    raise ModelError(
        f"{key} = {short_repr(value)}: give a finite number, or one for each of the {count} speeds"
    )


def _given_load(sweep: Sweep, entry: object) -> Load:
    if not isinstance(entry, Mapping):
        raise ModelError(f"is {short_repr(entry)}; give a dict, such as {_EXAMPLE}")
    if unknown := [key for key in entry if key not in _KEYS]:
        raise ModelError(*(f"{key!r}: unknown key; {suggest(key, _KEYS)}" for key in unknown))
    if absent := [key for key in _KEYS[:3] if key not in entry]:
        raise ModelError(f"`{absent[0]}` is missing; give it as in {_EXAMPLE}")
    dof, count = dof_named(sweep.linear, "part", part := entry["part"]), len(sweep.rpm)
    unit = "N" if "mass" in sweep.linear.kernel.lowered.elements[part].type.fields else "N.m"
    order = checked("order", entry["order"], Number("", positive=True))
    amplitudes = _over_speeds("amplitude", entry["amplitude"], unit, count)
    phases = _over_speeds("phase", entry.get("phase", 0), "rad", count)
    if not sweep.ratios[dof]:
        warn(
            f"part {part!r} does not turn with the reference, {sweep.reference!r}, yet the orders "
            "of its excitation count that one's turns; close the clutch between them with "
            "`locked`, or choose another reference"
        )
    return Load(dof, order, amplitudes * np.exp(1j * phases))


def given_loads(sweep: Sweep, excitations: object) -> list[Load]:
    entries = [excitations] if isinstance(excitations, Mapping) else excitations
    if isinstance(entries, str) or not isinstance(entries, Iterable):
        raise ModelError(f"excitations = {short_repr(entries)}: give a list, such as [{_EXAMPLE}]")
    checker, loads = Checker(), []
    for number, entry in enumerate(entries, start=1):
        with checker.collecting(f"excitation {number}"):
            loads.append(_given_load(sweep, entry))
    checker.finish()
    return loads


def _link_loads(sweep: Sweep, name: str, spectrum: Spectrum) -> dict[int | str, Complex]:
    """What a link's spectrum gives, beside torques on its parts."""
    offsets = sweep.linear.kernel.lowered.elements[name]
    loads: dict[int | str, Complex] = {f"{name}.{key}": v for key, v in spectrum.outputs.items()}
    if spectrum.link_torque is not None:
        loads[name] = spectrum.link_torque
    if spectrum.lead is not None:
        (a, b), slope = offsets.dofs, 1j * spectrum.orders * spectrum.lead
        # Power passes whole, so b gets  T / (1 + slope).
        ripple = -sweep.mean_torques[offsets.first_row] * slope
        loads |= {name + LEAD: spectrum.lead, b: ripple}
        loads[f"{offsets.element.ends['b']}.linkTorque"] = ripple
        loads[f"{name}.slip"] = slope * sweep.omega[:, None] * sweep.ratios[a]
    return loads


def declared_loads(sweep: Sweep) -> Iterator[Load]:
    kernel, fixed = sweep.linear.kernel, sweep.linear.fixed
    dof_of, angles = kernel.lowered.dof_of, kernel.sections()["dofs"]["angle"]["value"]

    def speed_of(part: str) -> Array:
        return np.asarray(sweep.omega * sweep.ratios[dof_of[part]])

    for name, offsets in kernel.lowered.elements.items():
        for spectrum in spectra(offsets.element, speed_of, partial(sweep.value, offsets)):
            if not (ratio := sweep.ratios[dof := dof_of[spectrum.follows]]):
                warn(
                    f"{offsets.element.label(name)} is left out, since {spectrum.follows!r} does "
                    f"not turn with the reference, {sweep.reference!r}; close the clutch between "
                    "them with `locked`, or choose another reference"
                )
                continue
            # Its part's angle is  ratio θ + lead.
            lead = angles[dof] - ratio * angles[dof_of[sweep.reference]]
            torques: dict[int | str, Complex] = {dof_of[p]: t for p, t in spectrum.torques.items()}
            if own := _link_loads(sweep, name, spectrum):
                # It acts between its parts, so one of them may well be driven.
                torques = {on: t for on, t in (torques | own).items() if on not in fixed}
            for on, amplitudes in torques.items():
                led = amplitudes * np.exp(1j * spectrum.orders * lead)
                for order, column in zip(spectrum.orders, led.T, strict=True):
                    yield Load(on, order * abs(ratio), column if ratio > 0 else column.conj())


def by_order(loads: list[Load]) -> tuple[Array, dict[int | str, Complex]]:
    """The orders, ascending, and the amplitudes over speed and order on each dof or link."""
    # Gear ratios leave rounding in orders that are the same.
    rounded = [float(f"{load.order:.12g}") for load in loads]
    orders, columns = np.unique(rounded, return_inverse=True)
    shape = len(loads[0].amplitudes), len(orders)
    table = {on: np.zeros(shape, np.complex128) for on in dict.fromkeys(n for n, *_ in loads)}
    for load, column in zip(loads, columns, strict=True):
        table[load.on][:, column] += load.amplitudes
    return orders, table
