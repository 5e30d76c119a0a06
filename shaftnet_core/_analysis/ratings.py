"""The figures of a data sheet for each source, as `check` and the diagram show them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._declaration.element import expressions_of
from .._elements.excitations.base import excited_parts
from .._elements.excitations.cylinders import Cylinders
from .._elements.excitations.harmonic import Harmonic
from .._elements.parts import RPM_PER_RAD_PER_S
from .._elements.sources.battery import Battery, is_rated_by_energy
from .._elements.sources.engine import Engine
from .._elements.sources.motor import Motor
from .._model.model import Model


class Rating(NamedTuple):
    name: str
    kind: str
    joins: tuple[str, ...]  # its battery and its part
    figures: str


def _figures(source: Battery | Motor | Engine, *figures: tuple[float, str, Sequence[str]]) -> str:
    """Each is a value, its unit, and the fields that it follows from."""
    varying = expressions_of(source).keys()
    return ", ".join(
        f"{float(f'{value:.3g}'):g} {unit}"
        for value, unit, fields in figures
        if np.isfinite(value) and not varying & set(fields)
    )


def _battery(battery: Battery) -> str:
    points: Any = battery.voltage if isinstance(battery.voltage, tuple) else [(0, battery.voltage)]
    middles = (np.arange(1000) + 0.5) / 1000
    volts = float(np.interp(middles, *np.transpose(points)).mean()) * battery.series
    stored, fields = battery.capacity, ["capacity"]
    if not is_rated_by_energy(battery):
        stored *= volts * battery.parallel
        fields += ["voltage", "series", "parallel"]
    return _figures(
        battery,
        (stored / 3.6e6, "kWh", fields),
        (volts, "V", ("voltage", "series")),
    )


def _machine(machine: Motor | Engine) -> str:
    torque = np.inf if (most := getattr(machine, "max_torque", None)) is None else most
    power = getattr(machine, "max_power", None) or np.inf
    if isinstance(machine.curve, tuple):
        rpms, torques = np.transpose(np.array(machine.curve))
        fine = np.union1d(rpms, np.linspace(rpms[0], rpms[-1], 1000))
        fine = np.minimum(fine, (machine.max_speed or np.inf) * RPM_PER_RAD_PER_S)
        capped = np.minimum(np.interp(fine, rpms, torques), torque)
        torque = capped.max()
        if len(rpms) > 1:
            power = min(power, (capped * fine).max() / RPM_PER_RAD_PER_S)
    fields = ("max_torque", "max_power", "max_speed")
    return _figures(machine, (torque, "N.m", fields[:1]), (power / 1e3, "kW", fields))


def ratings(model: Model) -> Iterator[Rating]:
    for engine in model.engines:
        yield Rating(engine.name, "engine", (engine.part,), _machine(engine))
    for battery in model.batteries:
        yield Rating(battery.name, "battery", (), _battery(battery))
    for motor in model.motors:
        joins = (motor.battery, motor.part) if motor.battery else (motor.part,)
        yield Rating(motor.name, "motor", joins, _machine(motor))
    for each in model.excitations:
        if isinstance(each, Harmonic):
            yield Rating(each.name, each.kind, excited_parts(each), f"order {each.order:g}")
        elif isinstance(each, Cylinders):
            count = len(each.firing_order or each.firing_angles or [1])
            litres = count * np.pi / 4 * each.bore**2 * each.stroke * 1e3
            figures = f"{count} cylinder{'s' * (count > 1)}, {float(f'{litres:.3g}'):g} L"
            yield Rating(each.name, each.kind, excited_parts(each), figures)
