"""The steady response of a network's linear model to harmonics of a reference's angle."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from ..._base.arrays import Array
from ..._base.doubts import collected, warn
from ..._base.errors import ModelError, short_repr
from ..._base.limits import MOST_FILE_BYTES, size_text
from ..._compiler.tables import Lowered
from ..._declaration.fields import checked
from ..._model.vibration import VIBRATION, VIBRATION_TABLE, Vibration
from ..._runtime.variables import Binding, camel
from ..._timeseries.results import attributes_of
from ..linear.model import LinearModel
from ..linear.modes import undamped
from .leads import with_leads
from .loads import LEAD, Load, Sweep, by_order, declared_loads, given_loads
from .omissions import warn_of_coarse_bars, warn_of_omissions, warn_of_slipping
from .readings import Readings, chosen_outputs
from .resonances import critical_speeds, resolving_speeds, warn_of_undamped
from .solver import Complex, ModalSystem
from .synthesis import Synthesis
from .turning import speed_ratios, swept_damping, without_swept_damping

SUM, SYNTHESIS = ".sum", ".synthesis"
USUAL_SPEED_COUNT = 1000
# The amplitudes that are worked on at once.
_PIECE = 200_000
# The matrices are dense, so the time grows with the cube of this.
_MOST_PARTS = 1000


def refuse_too_large(lowered: Lowered) -> None:
    if (count := lowered.counts["dof_count"]) > _MOST_PARTS:
        raise ModelError(
            f"a forced response takes up to {_MOST_PARTS} parts, and this network has {count}, "
            "with each element of a bar as two; lump some together, or use fewer `elements`"
        )


def settings_of(stated: Vibration, rpm: Any, **given: Any) -> dict[str, Any]:
    """A model's own settings, overruled by the arguments that are not None, with `rpm` an array."""
    settings = {name: key.default for name, key in VIBRATION_TABLE.keys.items()} | dict(stated)
    for name, value in given.items():
        if value is not None:
            if name in ("locked", "neglect") and isinstance(value, Iterable):
                value = [value] if isinstance(value, str) else list(value)
            settings[camel(name)] = checked(name, value, VIBRATION_TABLE.keys[camel(name)].field)
    # Limits add to the model's own. The later of two for one link counts.
    own, added = stated.get("limits", {}), settings["limits"] or {}
    settings["limits"] = {name: own[name] for name in own if name not in added} | added
    if rpm is None and settings["rpm"]:
        rpm = np.linspace(settings["rpm"][0], settings["rpm"][1], USUAL_SPEED_COUNT)
    settings["rpm"] = rpm
    if absent := [key for key in ("reference", "rpm") if settings[key] is None]:
        hint = f"give it, or state it in the model's [{VIBRATION}] table"
        raise ModelError(*(f"`{key}` is missing; {hint}" for key in absent))
    try:
        speeds = np.array(rpm, float, ndmin=1)
    except (TypeError, ValueError):
        speeds = np.zeros(0)
    if speeds.ndim > 1 or not len(speeds) or not (np.isfinite(speeds) & (speeds > 0)).all():
        raise ModelError(
            f"rpm = {short_repr(rpm)}: give speeds above 0, as np.linspace(10, 100, 500)"
        )
    return settings | {"rpm": speeds}


def _loads(sweep: Sweep, given: Sequence[Load] | None) -> tuple[Array, dict[int | str, Complex]]:
    with collected() as left_out:
        loads = list(declared_loads(sweep) if given is None else given)
    warn(*left_out)
    if not loads:
        raise ModelError(
            f"nothing that turns with {sweep.reference!r} excites the network; give it "
            "`excitations`",
            *left_out,
        )
    orders, table = by_order(loads)
    for name, part in sweep.linear.kernel.lowered.groups["parts"].items():
        if (dof := part.dofs[0]) in table and dof in sweep.linear.fixed:
            warn(
                f"part {name!r} has a `drivenSpeed`, so its excitation moves nothing; leave that "
                "field out, since the response sets the speeds itself"
            )
    return orders, table


class _Machine:
    """The modal equations. Where damping varies with speed, they hold its mean."""

    def __init__(
        self, sweep: Sweep, leads: list[str], modal_ratio: float, loss_factor: float
    ) -> None:
        self.linear = linear = without_swept_damping(sweep.linear)
        self.modes = modes = undamped(linear, linear.held)
        if len(linear.fixed) == len(linear.inertia) or not (len(modes.frequencies) or leads):
            raise ModelError("every part is driven or braked, so none vibrates; release one")
        self.motions = with_leads(linear, modes, [on.removesuffix(LEAD) for on in leads])
        self.leads = leads
        # As `modes()` gives them.
        self.rolling = undamped(linear, [*linear.held, *linear.tyres]) if linear.tyres else modes
        # C = M Φ 2ζΩ Φᵀ M
        overlap = self.rolling.shapes.T @ (linear.inertia[:, None] * modes.shapes)
        self.modal = overlap.T @ (2 * modal_ratio * self.rolling.frequencies[:, None] * overlap)
        count, damping = len(modes.frequencies), linear.damping_of(self.motions.shapes)
        self.damping = damping[:count, :count] + self.modal
        # The forces on the modes of each lead, and of its rate.
        self.by_lead = -(linear.jacobian @ self.motions.shapes[:, count:]).T @ modes.torques
        self.by_rate = -damping[:count, count:].T
        self.loss_factor = loss_factor
        swept = swept_damping(sweep.linear, sweep.ratios, sweep.omega)
        self.means = {dof: float(values.mean()) for dof, values in swept.items()}
        arms = modes.shapes[list(swept)].T
        mean = (arms * list(self.means.values())) @ arms.T
        self.system = ModalSystem(modes.frequencies, self.damping + mean, loss_factor, arms)
        # The poles with the least damping that any speed may leave them.
        shares = [np.abs(values).min() / np.abs(values).mean() for values in swept.values()]
        least, poles = max(min(shares, default=1), 0.02), self.system.poles
        self.sharpest = least * poles.real + 1j * poles.imag


def _amplitudes(
    machine: _Machine,
    sweep: Sweep,
    orders: Array,
    loads: Mapping[int | str, Complex],
    outputs: Sequence[Binding],
) -> Iterator[tuple[slice, list[Complex]]]:
    """For some speeds at a time: each output's amplitudes over its sections, speed and order."""
    modes = machine.modes
    swept = swept_damping(sweep.linear, sweep.ratios, sweep.omega)
    hysteresis = np.diag(machine.loss_factor * modes.frequencies)
    leads = [loads[on] for on in machine.leads]
    lead_columns = [list(loads).index(on) for on in machine.leads]
    places = np.array(
        [modes.shapes[on] if isinstance(on, int) else 0 * modes.frequencies for on in loads]
    )
    every = np.vstack([places, machine.by_lead]), [*loads.values(), *leads]
    warn_of_undamped(modes, machine.damping + hysteresis, swept, orders, sweep.rpm, *every)
    damped, means = list(machine.means), np.array([*machine.means.values()])
    slopes = np.reshape([swept[dof] for dof in damped], (len(damped), len(sweep.rpm))).T
    motions, modal_damping = machine.motions, np.pad(machine.modal, (0, len(leads)))
    read = Readings(
        machine.linear, motions, modal_damping, machine.loss_factor, [*loads, *damped], outputs
    )
    arms, lead_arms = np.hsplit(motions.shapes[damped], [len(modes.frequencies)])
    by_lead = (1 + 1j * machine.loss_factor) * machine.by_lead
    places = np.vstack([places, by_lead, machine.by_rate, arms])
    width = max(read.row_count, len(modes.frequencies) * (1 + len(damped)))
    size = max(1, _PIECE // (len(orders) * width))
    for some in (slice(first, first + size) for first in range(0, len(sweep.rpm), size)):
        omega = np.outer(sweep.omega[some], orders).ravel()
        torques = np.stack([load[some].ravel() for load in loads.values()], axis=1)
        dampers = np.repeat(slopes[some], len(orders), axis=0)
        led, s = torques[:, lead_columns], 1j * omega[:, None]
        forces = np.hstack([torques, led, s * led, -s * dampers * (led @ lead_arms.T)])
        modal = np.hstack([machine.system.solve(omega, places, forces, dampers - means), led])
        drags = -s * dampers * (modal @ motions.shapes[damped].T)
        values = read(omega, modal, np.hstack([torques, drags]))
        yield some, np.split(values.reshape(len(values), -1, len(orders)), read.starts[1:])


def _variables(
    machine: _Machine,
    sweep: Sweep,
    orders: Array,
    loads: Mapping[int | str, Complex],
    outputs: Sequence[Binding],
) -> dict[str, xr.Variable]:
    shape = len(outputs), len(sweep.rpm), len(orders)
    if (size := 16 * np.prod(shape, dtype=float)) > MOST_FILE_BYTES:
        raise ModelError(
            f"the response would take {size_text(float(size))}, over the limit of "
            f"{size_text(MOST_FILE_BYTES)}; ask for fewer speeds or `outputs`"
        )
    variables, synthesis = [each.variable for each in outputs], Synthesis(orders)
    amplitudes, sums = np.empty(shape, np.complex128), np.empty(shape[:2])
    for some, pieces in _amplitudes(machine, sweep, orders, loads, outputs):
        for number, sections in enumerate(pieces):
            if len(sections) > 1:
                worst = synthesis(sections).argmax(axis=0)
                sections = np.take_along_axis(sections, worst[None, :, None], axis=0)
            amplitudes[number, some] = sections[0]
    found, torques = {}, {}
    for variable, values, total in zip(variables, amplitudes, sums, strict=True):
        np.abs(values).sum(axis=1, out=total)
        peaks, described = synthesis(values), attributes_of(variable)
        found[variable.name] = xr.Variable(("rpm", "order"), values, described)
        for suffix, over_rpm, meaning in (
            (SUM, total, "the sum of its orders' amplitudes"),
            (SYNTHESIS, peaks, "half the swing of its orders together"),
        ):
            attributes = described | {"description": f"{variable.meaning}: {meaning}"}
            found[variable.name + suffix] = xr.Variable("rpm", over_rpm, attributes)
        if (variable.group, variable.field) == ("links", "torque"):
            torques[variable.owner_name] = peaks
    warn_of_slipping(sweep.linear, sweep.rpm, torques)
    return found


def forced_response(
    linear: LinearModel,
    settings: Vibration,
    excitations: object,
    outputs: Iterable[str] | None,
    *,
    resolves_peaks: bool,
) -> xr.Dataset:
    """`settings` is from `settings_of`. With `resolves_peaks`, speeds are added around each."""
    reference = settings["reference"]
    sweep = Sweep(linear, reference, speed_ratios(linear, reference), settings["rpm"])
    chosen = chosen_outputs(linear.kernel, outputs)
    given = None if excitations is None else given_loads(sweep, excitations)
    orders, loads = _loads(sweep, given)
    neglected = warn_of_omissions(sweep, settings["neglect"] or (), is_excited=given is None)
    warn_of_coarse_bars(linear, orders[-1] * sweep.omega.max())
    links = linear.kernel.lowered.groups["links"]
    leads = [name + LEAD for name in links if name + LEAD in loads]
    machine = _Machine(sweep, leads, settings["modalDamping"], settings["lossFactor"])
    if resolves_peaks:
        asked, ranks = np.unique(sweep.rpm, return_index=True)
        sweep = replace(sweep, rpm=resolving_speeds(machine.sharpest, orders, asked))
        given = given and [
            each._replace(amplitudes=np.interp(sweep.rpm, asked, each.amplitudes[ranks]))
            for each in given
        ]
        orders, loads = _loads(sweep, given)

    variables = _variables(machine, sweep, orders, loads, chosen)
    variables |= critical_speeds(machine.rolling.frequencies, orders, sweep.rpm)
    coords = {
        "rpm": ("rpm", sweep.rpm, {"description": f"Speed of {reference}", "units": "rpm"}),
        "order": ("order", orders, {"description": f"Cycles in each turn of {reference}"}),
    }
    attributes = {key: settings[key] for key in ("reference", "modalDamping", "lossFactor")}
    attributes |= {"name": linear.kernel.lowered.model.name, "neglected": "\n".join(neglected)}
    return xr.Dataset(variables, coords, attributes)
