"""The network that users build, set, step and simulate.

A method imports what only it needs, so that importing shaftnet stays quick.
"""

import math
import sys
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ._analysis.linear.system import LinearSystem
from ._base.doubts import collected, reporting, warn
from ._base.errors import ModelError, short_repr, suggest
from ._base.files import FilePath
from ._base.gc import without_collection
from ._base.variable import Variable
from ._compiler.tables import Lowered, lower
from ._declaration.equations import presence_slot
from ._declaration.fields import checked
from ._elements.links.base import Link
from ._elements.outputs import State
from ._elements.parts import Part
from ._language.cycles import CYCLE
from ._language.scope import cycle_duration
from ._model.check import check_model
from ._model.model import Model, Overlay
from ._model.ratio_span import MOST_DECADES, checked_span, span_bound
from ._runtime.kernel import Kernel, fingerprint
from ._runtime.set_fields import (
    Shortcut,
    carry_over,
    check_changes,
    check_named,
    driven_hint,
    requests_for,
    shortcut,
)
from ._runtime.shares import authored_shares, changed_shares
from ._runtime.snapshot import Snapshots
from ._runtime.variables import (
    addable_fields,
    camel,
    exposed_bindings,
    field_named,
    settable_bindings,
)
from ._timeseries.time_grid import DEFAULT_DURATION, DEFAULT_STEP, STEP, UNSTATED_DURATION

if TYPE_CHECKING:
    import xarray as xr
    from numpy.typing import ArrayLike

    from ._analysis.linear.model import LinearModel
    from ._analysis.linear.state_space import Matrices
    from ._tables.columns import Columns
    from ._timeseries.input_timing import Sampling
    from ._timeseries.inputs import Inputs

_LARGEST = sys.float_info.max
_PLAIN_NUMBERS = frozenset({float, int, np.float64})


class ShaftNetwork:
    """Rotating parts and the links between them, solved together and implicitly.

    Args:
        parts: `Part` objects, or dicts with the keys of a model file.
        links: `Link` objects, or dicts with the keys of a model file.
        name: The name that its results and FMUs carry.
        **settings: A model file's other keys: `max_step` or `maxStep` (s), `method`, `tolerance`,
            `start`, `batteries`, `motors`, `engines`, `excitations`,
            `chassis`, `wheels`, `fmu`, `vibration`, `parameters`, `inputs`, `signals`, `tables`,
            `cycle`, `charts`, `transmissions`, `period` (s) and `assemblies`.

    Raises:
        ModelError: If the model is wrong. It lists every mistake.
    """

    # Worked out for the first run; see `warnings_of`.
    _stand_ins: Mapping[str, float] | None = None
    _faulty_gears: tuple[str, ...] = ()

    def __init__(
        self,
        parts: Iterable[Part | Mapping[str, Any]] = (),
        links: Iterable[Link | Mapping[str, Any]] = (),
        name: str = "network",
        **settings: Any,
    ) -> None:
        with without_collection(), collected() as self._warnings:
            self._open(check_model({"name": name, "parts": parts, "links": links, **settings}))

    @classmethod
    @without_collection()
    def load(cls, path: FilePath, *, cycle: Any = None) -> Self:
        """Reads a model file.

        Args:
            path: A .toml or .json file.
            cycle: A drive cycle in place of the file's own: "nedc", the path of a table, or
                anything else that the key `cycle` takes.

        Returns:
            The network, in its initial state.
        """
        from ._model.file import read_model_data

        data = read_model_data(path)
        network = cls.__new__(cls)
        try:
            with collected() as network._warnings:
                given = data if cycle is None else {**data, CYCLE: cycle}
                network._open(model := check_model(given, default_name=Path(path).stem))
            if CYCLE not in data and cycle is not None and not cycle_duration(model.scopes[1:]):
                raise ModelError("follows no cycle; add the library's `driver` to its assemblies")
        except ModelError as error:
            raise error.within(path) from None
        return network

    def _open(self, model: Model) -> None:
        self._authored = lower(model)
        warn(*authored_shares(self._authored))
        if model.fmu:
            exposed_bindings(self._authored)
        self.reset()
        warn(*self._kernel.alarms())

    @property
    def name(self) -> str:
        """The name that its results and FMUs carry."""
        return self._authored.model.name

    @property
    def parts(self) -> tuple[Part, ...]:
        """The parts as authored, without what `set` has changed."""
        return self._authored.model.parts

    @property
    def links(self) -> tuple[Link, ...]:
        """The links as authored, without what `set` has changed."""
        return self._authored.model.links

    def reset(self) -> None:
        """Returns to the authored fields and the initial state."""
        self._overlay: dict[str, dict[str, Any]] = {}
        # An upper bound, so that a new ratio seldom needs a walk through all links.
        self._ratio_span = math.inf
        self._use(Kernel(self._authored))
        self._kernel.start()

    def _use(self, kernel: Kernel) -> None:
        self._kernel, self._snapshots = kernel, Snapshots(kernel)
        self._latest_alarms = kernel.alarms_of_the_step()
        # By name and field, for those that `set` has changed on this kernel.
        self._shortcuts: dict[str, dict[str, Shortcut]] = {}

    def set(self, name: str, values: Mapping[str, Any] | None = None, /, **fields: Any) -> None:
        """Changes fields of one part, link, wheel, chassis or flange from the next step on.

        Args:
            name: The element's name, or "parameters" or "inputs".
            values: New values by field, each in the field's unit in a model file.
            **fields: New values as keywords, such as `throttle=1`.

        Raises:
            ModelError: If a name or a value is wrong. Nothing is changed then.
        """
        if values is not None and isinstance(values, dict):
            fields, values = {**values, **fields}, None
        # A plain number for a field that was set before needs only its bounds checked.
        if values is None and type(name) is str and (shortcuts := self._shortcuts.get(name)):
            for key in fields:
                known, value = shortcuts.get(key), fields[key]
                if not (known and type(value) in _PLAIN_NUMBERS and known[0] <= value <= known[1]):
                    break
            else:
                for key in fields:
                    _, _, index, attribute = shortcuts[key]
                    self._overlay[name][attribute] = value = fields[key]
                    self._kernel.request(index, value)
                return
        self._check_and_set(name, values, fields)

    def _check_and_set(self, name: str, values: object, fields: Mapping[str, Any]) -> None:
        lowered = self._kernel.lowered
        tables = [".".join((*s.path, kind)) for s in lowered.model.scopes for kind in s.definitions]
        if not isinstance(name, str) or not (name in lowered.elements or name in tables):
            hint = suggest(name, [*lowered.elements, *tables])
            raise ModelError(f"no part or link is named {short_repr(name)}; {hint}")
        if values is not None and not isinstance(values, Mapping):
            raise ModelError(
                f"set({name!r}, {short_repr(values)}): give fields by name, as field=value"
            )
        given = {**values, **fields} if values else fields
        if name in tables:
            self._set_named(name, given)
            return
        changes = check_changes(name, lowered.elements[name], given)
        if "ratio" in changes:
            self._check_ratio(name, changes["ratio"])
        requests = requests_for(self._kernel.lowered, name, changes)
        if requests is None:
            self._rebuild(name, changes)
            numbers = {key: value for key, value in changes.items() if key not in ("curve", "map")}
            requests = requests_for(self._kernel.lowered, name, numbers)
        self._overlay.setdefault(name, {}).update(changes)
        for field, value in requests or ():
            self._kernel.request(field, value)
        offsets = self._kernel.lowered.elements[name]
        shortcuts = self._shortcuts.setdefault(name, {})
        for attribute, value in changes.items():
            shortcuts[attribute] = shortcuts[camel(attribute)] = shortcut(offsets, attribute, value)

    def _set_named(self, table: str, given: Mapping[str, Any]) -> None:
        lowered = self._kernel.lowered
        for name, value in check_named(lowered, table, given).items():
            variable, index = lowered.expressions.settable[table][name]
            self._overlay.setdefault(table, {})[name] = value
            self._kernel.request(index, value)
            low, high = (value, value) if variable.is_boolean else (-_LARGEST, _LARGEST)
            self._shortcuts.setdefault(table, {})[name] = low, high, index, name

    def step(self, step: float | str) -> None:
        """Advances the network, in ticks or inner steps no longer than `maxStep`.

        Args:
            step: The time to advance by (s).
        """
        if not (type(step) is float and 0.0 < step < math.inf):
            step = checked("step", step, STEP)
        self._kernel.step(step)
        if self._latest_alarms and (texts := self._latest_alarms()):
            warn(*texts)

    def state(self) -> State:
        """Reads the network's state.

        Returns:
            An immutable snapshot, as of the last step.
        """
        return self._snapshots.take()

    @reporting
    def simulate(
        self,
        duration: float | str = UNSTATED_DURATION,
        step: float | str = DEFAULT_STEP,
        inputs: "Inputs" = None,
        *,
        outputs: Iterable[str] | None = None,
        columns: "Columns" = None,
        sampling: "Sampling" = "start",
        from_first_row: bool = False,
    ) -> "xr.Dataset":
        """Runs a copy of the network from where it stands.

        Args:
            duration: How long to run (s). By default to the end of its `cycle`, or else 10.
            step: The time between the result's rows (s).
            inputs: A table's path, a DataFrame or a Dataset; or a dict by name, such as
                "clutch.engage". Each value of a dict is a constant, a (times, values) pair, a
                function of time or a function of (time, state), in the field's unit.
            outputs: The names of the outputs to record, with `*` as a wildcard. By default, all.
            columns: The table's columns to read, by heading or by number from 1, and the input
                that each is. Either may end in the column's unit: {"M [lbf.ft]": "motor.torque"}.
            sampling: What a step gets of an input table: its value at the step's "start", or its
                "mean" over the step.
            from_first_row: Whether to move the input tables in time, so that the run starts at
                their first row.

        Returns:
            The inputs and outputs over `time`, each with its `units` and `description`. Each line
            of the "warnings" attribute is a doubt about the run, and gives a RuntimeWarning too.

        Raises:
            Interrupted: On Ctrl-C. It holds the result so far.
        """
        from ._runtime.simulate import simulate
        from ._timeseries.input_timing import timed_inputs
        from ._timeseries.inputs import named_inputs

        refuse_driven(self, inputs if isinstance(inputs, Mapping) else ())
        named = named_inputs(inputs, {} if inputs is None else settable_fields(self), columns)
        warn(*warnings_of(self, named))
        named = timed_inputs(named, sampling, from_first_row, self._kernel.time)
        if duration is UNSTATED_DURATION:
            duration = cycle_left(self) or DEFAULT_DURATION
        return simulate(kernel_for_inputs(self, named), duration, step, named, outputs)

    def modes(self, *, locked: Iterable[str] = ()) -> "xr.Dataset":
        """Finds the natural modes, in the present gear and clutch states.

        Args:
            locked: The clutches, locks and brakes that are to hold, whatever their state.

        Returns:
            Each mode's frequency (Hz), damping ratio and shape.
        """
        from ._analysis.linear.modes import modes

        return modes(self._for_small_motions("modes()", locked))

    def state_space(
        self, inputs: Iterable[str], outputs: Iterable[str], *, locked: Iterable[str] = ()
    ) -> "Matrices":
        """Linearises the network for small motions about its present state.

        Args:
            inputs: Parts' torques (N.m) or forces (N), such as "engine.torque".
            outputs: Speeds, accelerations, angles, torques, slips or windups, such as
                "links.shaft.torque". Each has the unit that it has in a result.
            locked: The clutches, locks and brakes that are to hold, whatever their state.

        Returns:
            The matrices (A, B, C, D), as scipy.signal takes them.
        """
        from ._analysis.linear.state_space import state_space

        return state_space(self._for_small_motions("state_space()", locked), inputs, outputs)

    @reporting
    def forced_response(
        self,
        reference: str | None = None,
        rpm: "ArrayLike | None" = None,
        excitations: Iterable[Mapping[str, Any]] | None = None,
        *,
        modal_damping: float | None = None,
        loss_factor: float | None = None,
        locked: Iterable[str] | None = None,
        neglect: Iterable[str] | None = None,
        outputs: Iterable[str] | None = None,
    ) -> "xr.Dataset":
        """Finds the steady vibration at each speed, in the present gear and clutch states.

        An argument that is left out is taken from the model's `vibration` table.

        Args:
            reference: The part whose speed is swept. Orders count its turns.
            rpm: Its speeds (rev/min). The table's range gets enough to resolve every peak.
            excitations: Dicts of `part`, `order`, `amplitude` (N.m) and `phase` (rad), each the
                torque amplitude × cos(order × the reference's angle + phase). An amplitude or a
                phase may be an array over `rpm`. By default, those that the network declares.
            modal_damping: The share of critical damping that is added to every mode.
            loss_factor: The η that makes every stiffness k (1 + iη).
            locked: The clutches, locks and brakes that are to hold, whatever their state.
            neglect: The elements that the linear model may simplify without a warning.
            outputs: The outputs of the linear model to give, with `*` as a wildcard. By default,
                the parts' angles, the links' torques and the bars' stresses.

        Returns:
            Each output's complex amplitudes over `rpm` and `order`; over `rpm`, its `.sum` of
            amplitudes and its `.synthesis` with their phases; and the critical speeds. Each line
            of the "warnings" attribute is a doubt, and gives a RuntimeWarning too.

        Raises:
            ModelError: If an argument is wrong, or nothing excites the network.
        """
        from ._analysis.vibration.response import settings_of

        settings = settings_of(
            self._authored.model.vibration,
            rpm,
            reference=reference,
            modal_damping=modal_damping,
            loss_factor=loss_factor,
            locked=locked,
            neglect=neglect,
        )
        return response_of(self, settings, excitations, outputs, resolves_peaks=rpm is None)

    def _for_small_motions(self, analysis: str, locked: Iterable[str]) -> "LinearModel":
        from ._analysis.linear.model import warn_of_friction_and_ripple

        linear = self._with_fields_held(analysis, locked)
        warn_of_friction_and_ripple(linear, self._authored.model.vibration.get("neglect") or ())
        return linear

    def _with_fields_held(self, analysis: str, locked: Iterable[str]) -> "LinearModel":
        from ._analysis.linear.model import linear_model, warn_of_own_laws

        linear = linear_model(self._kernel, locked)
        warn_of_own_laws(self._kernel)
        if self._kernel.lowered.expressions.driven:
            from ._analysis.linear.closed_loop import warn_of_feedback

            warn_of_feedback(self._kernel, linear, analysis)
        return linear

    def linearize(
        self, inputs: Iterable[str], outputs: Iterable[str], *, locked: Iterable[str] = ()
    ) -> LinearSystem:
        """Linearises the network and its expressions about the present state.

        Limits, conditions and charts keep their present branch. Whatever is approximated or left
        out gives a RuntimeWarning that names it.

        Args:
            inputs: Live fields, parameters or inputs, such as "clutch.engage" or "inputs.pedal",
                each in its own unit. If an expression drives the field, the input adds to it.
            outputs: Variables or signals, each in the unit that it has in a result.
            locked: The clutches, locks and brakes that are to hold, whatever their state.

        Returns:
            The matrices with the names of the states, inputs and outputs, which python-control
            takes as a system of its own.
        """
        from ._analysis.linear.closed_loop import chosen_inputs, linearize

        names = chosen_inputs(self._kernel, settable_fields(self), inputs)
        twin = self.copy()
        for variable in addable_fields(twin._kernel.lowered):
            if variable.name in names:
                twin.set(variable.owner_name, {variable.field: variable.start})
        return linearize(twin._kernel, names, outputs, locked)

    def save(self, path: FilePath, current: bool = False) -> None:
        """Writes a model file.

        Args:
            path: A .toml or .json file.
            current: Whether to include what `set` has changed.
        """
        from ._model.file import write_model

        write_model(model_of(self, current), path)

    def copy(self) -> Self:
        """Copies the network with its state.

        Returns:
            An independent network that continues from where this one stands.
        """
        twin = type(self).__new__(type(self))
        twin._resume(self._authored, self._overlay, self._kernel.lowered, self._kernel.save())
        twin._warnings, twin._stand_ins = self._warnings, self._stand_ins
        twin._faulty_gears = self._faulty_gears
        return twin

    def __copy__(self) -> Self:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy()

    def __getstate__(self) -> dict[str, Any]:
        running = self._kernel.lowered
        return {
            "authored": self._authored.model.as_data(),
            "running": None if running is self._authored else running.model.as_data(),
            "overlay": self._overlay,
            "warnings": self._warnings,
            "fingerprint": fingerprint(running),
            "state": self._kernel.save(),
        }

    def __setstate__(self, saved: Mapping[str, Any]) -> None:
        with collected():
            authored = lower(check_model(saved["authored"]))
            running = lower(check_model(saved["running"])) if saved["running"] else authored
        self._warnings = saved.get("warnings", [])
        if saved["fingerprint"] != fingerprint(running):
            raise ModelError(
                "this network was pickled by another version of shaftnet; unpickle it with that "
                "version and store it with save()"
            )
        self._resume(authored, saved["overlay"], running, saved["state"])

    def __repr__(self) -> str:
        sizes = f"{len(self.parts)} parts, {len(self.links)} links"
        return f"<ShaftNetwork {self.name!r}: {sizes}, t = {self._kernel.time:g} s>"

    def _as_data(self) -> dict[str, Any]:
        """What it gives as the `network` of an assembly."""
        return self._authored.model.as_data()

    def _repr_svg_(self) -> str:
        """The diagram that a notebook shows."""
        from ._analysis.diagram import diagram_svg

        return diagram_svg(model_of(self, current=True))

    def _resume(self, authored: Lowered, overlay: Overlay, running: Lowered, state: bytes) -> None:
        self._authored = authored
        self._overlay = {name: dict(changes) for name, changes in overlay.items()}
        self._ratio_span = math.inf
        self._use(Kernel(running))
        self._kernel.restore(state)

    def _rebuild(self, name: str, changes: Mapping[str, Any]) -> None:
        overlay = self._overlay | {name: {**self._overlay.get(name, {}), **changes}}
        # Parameters and inputs are carried over, so that the expressions keep their layout.
        overlay = {n: fields for n, fields in overlay.items() if n in self._authored.elements}
        rebuilt = Kernel(lower(self._authored.model.overlaid(overlay)))
        carry_over(self._kernel, rebuilt)
        self._use(rebuilt)

    def _check_ratio(self, name: str, ratio: float) -> None:
        link = self._authored.elements[name].element
        old = self._overlay.get(name, {}).get("ratio", getattr(link, "ratio", 1))
        span = span_bound(self._ratio_span, old, ratio)
        if span > MOST_DECADES:
            changed = self._overlay | {name: {"ratio": ratio}}
            ratios = {n: {"ratio": c["ratio"]} for n, c in changed.items() if "ratio" in c}
            span = checked_span(self._authored.model.overlaid(ratios).links)
        self._ratio_span = span


def response_of(
    network: ShaftNetwork,
    settings: Mapping[str, Any],
    excitations: object,
    outputs: Iterable[str] | None,
    *,
    resolves_peaks: bool,
) -> "xr.Dataset":
    """Its forced response, with the settings that `settings_of` gives."""
    from ._analysis.vibration.response import forced_response, refuse_too_large

    refuse_too_large(network._kernel.lowered)
    warn(*warnings_of(network))
    linear = network._with_fields_held("forced_response()", settings["locked"] or ())
    return forced_response(linear, settings, excitations, outputs, resolves_peaks=resolves_peaks)


def cycle_left(network: ShaftNetwork) -> float | None:
    """The time to the end of its cycle (s), if it has one and has not reached that."""
    left = (cycle_duration(network._authored.model.scopes) or 0) - network._kernel.time
    return left if left > 1e-9 else None


def kernel_of(network: ShaftNetwork) -> Kernel:
    """The kernel that runs it now. `set` and `reset` may replace that."""
    return network._kernel


def tables_of(network: ShaftNetwork) -> Lowered:
    """The kernel's tables for the model as authored."""
    return network._authored


def warnings_of(network: ShaftNetwork, given: Collection[str] = ()) -> list[str]:
    """What is doubtful about it before a run, which has its own values for the `given` fields."""
    from ._analysis.gear_ratios import gear_tables
    from ._analysis.stand_ins import stand_in_shares, stand_in_warnings
    from ._elements.excitations.cylinders import dead_centre_warnings
    from ._elements.links.converter import overrun_warnings
    from ._model.plain_numbers import plain_number_warnings

    if network._stand_ins is None:
        network._stand_ins = stand_in_shares(network._authored.model)
        boxes = gear_tables(network._authored.model)
        network._faulty_gears = tuple(text for box in boxes for text in box.warnings())
    stand_ins = {
        part: share
        for part, share in network._stand_ins.items()
        if f"{part}.inertia" not in given and not network._overlay.get(part, {}).get("inertia")
    }
    changed = changed_shares(network._kernel.lowered, network._overlay)
    model = network._authored.model
    tables = *overrun_warnings(model.links), *dead_centre_warnings(model.excitations)
    plain = plain_number_warnings(model)
    gears = network._faulty_gears
    return [*network._warnings, *plain, *changed, *tables, *gears, *stand_in_warnings(stand_ins)]


def refuse_driven(network: ShaftNetwork, names: Iterable[Any]) -> None:
    """Raises ModelError if an expression drives any of these variables."""
    driven = network._authored.expressions.driven
    if problems := [
        f"{name}: {driven_hint(driven[name].text)}" for name in names if name in driven
    ]:
        raise ModelError(*problems)


def changes_of(network: ShaftNetwork) -> Overlay:
    """What `set` has changed, by element and attribute."""
    return network._overlay


@without_collection()
def settable_fields(network: ShaftNetwork) -> dict[str, Variable]:
    """Every field that a run's inputs may drive, by name."""
    lowered = network._kernel.lowered
    declared = (binding.variable for binding in settable_bindings(lowered, undeclared=True))
    return {variable.name: variable for variable in (*declared, *addable_fields(lowered))}


def kernel_for_inputs(network: ShaftNetwork, inputs: Collection[str]) -> Kernel:
    """A copy's kernel, in which each named field takes effect even if the model leaves it out."""
    twin = network.copy()
    if twin._overlay:
        twin._kernel.update_first_outputs()
    for variable in addable_fields(twin._kernel.lowered) if inputs else ():
        if variable.name in inputs:
            twin.set(variable.owner_name, {variable.field: variable.start})
    kernel = twin._kernel
    for variable in (field_named(kernel.lowered, str(name)) for name in inputs):
        owner = kernel.lowered.elements.get(variable.owner_name)
        if owner and (key := owner.type.attributes.get(variable.field)) in owner.type.optional:
            kernel.request(owner.field(presence_slot(key)), 1)
    return kernel


def model_of(network: ShaftNetwork, current: bool = False) -> Model:
    """The authored model, or that with what `set` has changed."""
    model = network._authored.model
    return model.overlaid(network._overlay) if current else model
