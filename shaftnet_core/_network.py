"""The network that users build, set, step and simulate."""

import math
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from ._blueprint import presence_slot
from ._component import Variable
from ._errors import ModelError, shown, suggest
from ._fields import Curve, Number, Table, Text
from ._files import FilePath
from ._inputs import Inputs
from ._kernel import Kernel, fingerprint
from ._links import Link
from ._lowering import Lowered, Place, lower
from ._model import MOST_RATIO_DECADES, Model, Overlay, check_model, ratio_problems
from ._model_file import read_model_data, write_model
from ._parts import Part
from ._schedule import DEFAULT_DURATION, DEFAULT_STEP, STEP, checked
from ._simulate import simulate
from ._snapshot import snapshot
from ._state import State
from ._variables import camel, exposed_bindings, settable_bindings

if TYPE_CHECKING:
    import xarray as xr


class ShaftNetwork:
    """Rotating parts and the links between them, solved together and implicitly.

    `parts` and `links` hold typed objects, or dicts with the keys of a model file. The other
    keywords are a model file's too: `max_step` (or `maxStep`), `method`, `chassis`,
    `wheels` and `fmu`.
    """

    def __init__(
        self,
        parts: Iterable[Part | Mapping[str, Any]] = (),
        links: Iterable[Link | Mapping[str, Any]] = (),
        name: str = "network",
        **settings: Any,
    ) -> None:
        self._open(check_model({"name": name, "parts": parts, "links": links, **settings}))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Reads a .toml or .json model file."""
        data = read_model_data(path)
        network = cls.__new__(cls)
        try:
            network._open(check_model(data, default_name=Path(path).stem))
        except ModelError as error:
            raise error.within(path) from None
        return network

    def _open(self, model: Model) -> None:
        self._authored = lower(model)
        if model.fmu:
            exposed_bindings(self._authored)
        self.reset()

    @property
    def name(self) -> str:
        return self._authored.model.name

    @property
    def parts(self) -> tuple[Part, ...]:
        """As authored, without what `set` has changed."""
        return self._authored.model.parts

    @property
    def links(self) -> tuple[Link, ...]:
        """As authored, without what `set` has changed."""
        return self._authored.model.links

    def reset(self) -> None:
        """Returns to the authored fields and the initial state."""
        self._overlay: dict[str, dict[str, Any]] = {}
        # No path through the links compounds ratios by more than all of them together do.
        self._ratio_decades = math.inf
        self._kernel = Kernel(self._authored)
        self._kernel.start()

    def set(self, name: str, values: Mapping[str, Any] | None = None, /, **fields: Any) -> None:
        """Changes fields of one part, link, wheel, chassis or flange from the next step on."""
        places = self._kernel.lowered.places
        if not isinstance(name, str) or (place := places.get(name)) is None:
            raise ModelError(f"no part or link is named {shown(name)}; {suggest(name, places)}")
        if values is not None and not isinstance(values, Mapping):
            raise ModelError(f"set({name!r}, {shown(values)}): give fields by name, as field=value")
        changes = _check_changes(name, place, {**values, **fields} if values else fields)
        if "ratio" in changes:
            self._check_ratio(name, changes["ratio"])

        self._overlay.setdefault(name, {}).update(changes)
        slots = place.kind.blueprint.slots
        for attribute, value in changes.items():
            if attribute not in slots:
                self._set_curve(name, value)
                continue
            self._kernel.request(place.first_field + slots[attribute], value or 0)
            if attribute in place.kind.optional:
                flag = place.first_field + slots[presence_slot(attribute)]
                self._kernel.request(flag, value is not None)

    def step(self, step: float) -> None:
        """Advances by `step` seconds, in equal ticks no longer than `maxStep`."""
        self._kernel.step(checked("step", step, STEP))

    def state(self) -> State:
        """An immutable snapshot, as of the last step."""
        return snapshot(self._kernel)

    def simulate(
        self,
        duration: float = DEFAULT_DURATION,
        step: float = DEFAULT_STEP,
        inputs: Inputs = None,
        *,
        outputs: Iterable[str] | None = None,
    ) -> "xr.Dataset":
        """Runs a copy of the network as it stands, and returns its state over `time`.

        An input such as "clutch.engage" is a constant, a (times, values) pair or a function of
        time; `inputs` may also be a CSV file's path. `outputs` narrows what is recorded, with
        `*` as a wildcard.
        """
        return simulate(self.copy()._kernel, duration, step, inputs, outputs)

    def save(self, path: FilePath, current: bool = False) -> None:
        """Writes a .toml or .json model file: as authored, or with what `set` has changed."""
        write_model(model_of(self, current), path)

    def copy(self) -> Self:
        """An independent network that continues from where this one stands."""
        twin = type(self).__new__(type(self))
        twin._resume(self._authored, self._overlay, self._kernel.lowered, self._kernel.save())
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
            "fingerprint": fingerprint(running),
            "state": self._kernel.save(),
        }

    def __setstate__(self, saved: Mapping[str, Any]) -> None:
        authored = lower(check_model(saved["authored"]))
        running = lower(check_model(saved["running"])) if saved["running"] else authored
        if saved["fingerprint"] != fingerprint(running):
            raise ModelError(
                "this network was pickled by another version of shaftnet; unpickle it with that "
                "version and store it with save()"
            )
        self._resume(authored, saved["overlay"], running, saved["state"])

    def __repr__(self) -> str:
        sizes = f"{len(self.parts)} parts, {len(self.links)} links"
        return f"<ShaftNetwork {self.name!r}: {sizes}, t = {self._kernel.time:g} s>"

    def _resume(self, authored: Lowered, overlay: Overlay, running: Lowered, state: bytes) -> None:
        self._authored = authored
        self._overlay = {name: dict(changes) for name, changes in overlay.items()}
        self._ratio_decades = math.inf
        self._kernel = Kernel(running)
        self._kernel.restore(state)

    def _set_curve(self, name: str, points: tuple[tuple[float, float], ...] | None) -> None:
        fields = self._kernel.lowered.curve_fields.get(name, ())
        values = list(chain.from_iterable(points or ()))
        if len(values) != len(fields):
            curves = {n: {"curve": c["curve"]} for n, c in self._overlay.items() if "curve" in c}
            resized = Kernel(lower(self._authored.model.overlaid(curves)))
            resized.continue_from(self._kernel)
            self._kernel = resized
        else:
            for field, value in zip(fields, values, strict=True):
                self._kernel.request(field, value)

    def _check_ratio(self, name: str, ratio: float) -> None:
        decades = self._ratio_decades + abs(math.log10(abs(ratio or 1)))
        if decades > MOST_RATIO_DECADES:
            changed = self._overlay | {name: {"ratio": ratio}}
            ratios = {n: {"ratio": c["ratio"]} for n, c in changed.items() if "ratio" in c}
            links = self._authored.model.overlaid(ratios).links
            if problems := list(ratio_problems(links)):
                raise ModelError(*problems)
            pairs = chain.from_iterable(link.speed_ratios() for link in links)
            decades = sum(abs(math.log10(abs(ratio))) for _, _, ratio in pairs)
        self._ratio_decades = decades


def _check_changes(name: str, place: Place, given: Mapping[str, Any]) -> dict[str, Any]:
    kind = place.kind
    changes, problems = {}, []
    for key, value in given.items():
        attribute = kind.attributes.get(key, "")
        field = kind.fields.get(attribute)
        try:
            if field is None and key not in type(place.element).model_fields:
                raise ValueError("unknown field; " + suggest(key, _live_fields(place)))
            if field is None or isinstance(field, Text | Table):
                raise ValueError("this is the network's structure; build a new network instead")
            if isinstance(field, Number) and field.initial:
                raise ValueError("this is read only at the start; give it in the model")
            is_unset = value is None and attribute in kind.optional
            changes[attribute] = None if is_unset else field.check_live(value)
        except ValueError as mend:
            problems.append(f"{place.element.label(name)}: {key} = {shown(value)}: {mend}")
    if problems:
        raise ModelError(*problems)
    return changes


def _live_fields(place: Place) -> list[str]:
    return [
        camel(name)
        for name, field in place.kind.fields.items()
        if isinstance(field, Curve)
        or (name in place.kind.blueprint.slots and not getattr(field, "initial", False))
    ]


def settable_fields(network: ShaftNetwork) -> dict[str, Variable]:
    bindings = settable_bindings(network._authored, undeclared=True)
    return {binding.variable.name: binding.variable for binding in bindings}


def reauthored(network: ShaftNetwork, values: Mapping[str, float]) -> ShaftNetwork:
    """A new network, as if its file had given these `<name>.<field>` values."""
    overlay: dict[str, dict[str, float]] = {}
    for name, value in values.items():
        owner, _, field = name.rpartition(".")
        overlay.setdefault(owner, {})[field] = value
    return ShaftNetwork(**model_of(network).overlaid(overlay).as_data())


def model_of(network: ShaftNetwork, current: bool = False) -> Model:
    """The authored model, or that with what `set` has changed."""
    model = network._authored.model
    return model.overlaid(network._overlay) if current else model
