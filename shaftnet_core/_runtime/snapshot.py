"""A State that costs the same for any size of network.

It reads from the kernel when asked, and copies all outputs only if it is still in use when the
kernel next changes. A part's or link's state copies its own few values at once.
"""

from collections.abc import Callable, Iterator, Mapping
from ctypes import Array, c_double
from dataclasses import FrozenInstanceError, fields
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING, Any, cast
from weakref import ref

from .._declaration.equations import KindEquations
from .._elements.links.base import Link
from .._elements.links.own_kinds import with_new_outputs
from .._elements.outputs import GROUPS, ChartState, Energy, Reading, State, readings
from .._language.scope import CHARTS, SIGNALS
from .kernel import Kernel


class _View:
    """Acts as one of the state dataclasses, but works out each field only when it is read."""

    __slots__ = ("_source",)
    _source: Any

    def _as_dict(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(cast(Any, self))}

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(self.__class__, **self._as_dict()), ()

    # A frozen dataclass's versions of these are slow, and each field refuses a new value anyway.
    if not TYPE_CHECKING:
        __init__, __setattr__, __delattr__ = object.__init__, object.__setattr__, object.__delattr__


_Getter = Callable[[_View], object]


def _refuse(view: _View, value: object) -> None:
    raise FrozenInstanceError("a state cannot be changed; change the network with `set`")


def _constant(value: object) -> _Getter:
    return lambda _: value


def _view_class(state_class: Any, getters: Mapping[str, _Getter]) -> type[_View]:
    defaults = {field.name: _constant(field.default) for field in fields(state_class)}
    # With these two, ==, repr, vars and dataclasses.replace treat it as a `state_class`.
    disguise = {"__class__": _constant(state_class), "__dict__": _View._as_dict}
    every_getter = {**defaults, **getters, **disguise}
    attributes = {name: property(getter, _refuse) for name, getter in every_getter.items()}
    pickling = {name: f for name, f in vars(state_class).items() if name == "__reduce__"}
    return type(state_class.__name__, (_View, state_class), attributes | pickling)


def _reading_at(index: int, reading: Reading) -> _Getter:
    if reading.codes:
        return lambda view: reading.codes[int(view._source[index])]
    if reading.is_boolean or reading.is_integer:
        typed = bool if reading.is_boolean else int
        return lambda view: typed(view._source[index])
    return lambda view: view._source[index]


def _readings_of(state_class: type, equations: KindEquations) -> dict[str, _Getter]:
    declared, outputs = readings(state_class), enumerate(equations.outputs)
    return {name: _reading_at(n, declared[name]) for n, name in outputs if name in declared}


@lru_cache(maxsize=256)
def _element_class(state_class: type, equations: KindEquations, kind: str | None) -> type[_View]:
    """The view of one element's state. Its source is a copy of the element's outputs."""
    state_class = with_new_outputs(state_class, equations)
    getters = _readings_of(state_class, equations)
    return _view_class(state_class, getters | ({"kind": _constant(kind)} if kind else {}))


def _group_named(name: str) -> _Getter:
    def getter(view: _View) -> _Group:
        group = _Group()
        group.moment = moment = view._source
        group.readers = moment.groups[name]
        return group

    return getter


class _Signals(Mapping[str, float]):
    def __init__(self, moment: "_Moment") -> None:
        self._moment, self._outputs = moment, moment.named[SIGNALS]

    def __getitem__(self, name: str) -> float:
        return self._moment[self._outputs[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._outputs)

    def __len__(self) -> int:
        return len(self._outputs)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


def _charts(view: _View) -> dict[str, ChartState]:
    """A chart's time is the output after its state."""
    moment = view._source
    states = moment.named[CHARTS].items()
    return {name: ChartState(int(moment[n]), moment[n + 1]) for name, n in states}


@cache
def _state_class(whole: KindEquations) -> type[_View]:
    """The view of a State. Its source is a _Moment, whose first outputs are the network's own."""
    energies: Mapping[str, Any] = _readings_of(Energy, whole)
    getters = _readings_of(State, whole) | {name: _group_named(name) for name in GROUPS}
    getters["signals"] = lambda view: _Signals(view._source)
    getters["charts"] = _charts
    getters["time"] = lambda view: view._source.time
    getters["energy"] = lambda view: Energy(**{name: get(view) for name, get in energies.items()})
    return _view_class(State, getters)


class _Moment:
    """A kernel's outputs at one time: read from the kernel until it changes, then from a copy."""

    __slots__ = ("__weakref__", "copied", "copied_time", "groups", "kernel", "named")
    kernel: Kernel | None
    groups: Mapping[str, "_Readers"]
    named: Mapping[str, Mapping[str, int]]  # the outputs of the signals and the charts
    copied: Any  # every output, once the kernel is given back
    copied_time: float

    def detach(self) -> None:
        if self.kernel:
            self.copied, self.copied_time = self.kernel.copy_outputs(), self.kernel.time
            self.kernel = None

    # Another thread may step the kernel during a read, so each read looks again afterwards.
    def __getitem__(self, output: int) -> float:
        value = kernel.read(output) if (kernel := self.kernel) else 0.0
        return value if self.kernel else self.copied[output]

    @property
    def time(self) -> float:
        time = kernel.time if (kernel := self.kernel) else 0.0
        return time if self.kernel else self.copied_time


# For one element: its view class, the array type for its outputs, the function that fills such an
# array from the kernel, and where its outputs lie among all.
_Reader = tuple[type[_View], Callable[[], Array[c_double]], Callable[[Any], None], slice]


class _Readers(dict[str, _Reader]):
    """The reader of each element of one group, made on first use."""

    def __init__(self, kernel: Kernel, group: str) -> None:
        self.elements = kernel.lowered.groups[group]
        self._reader, self._state_class = kernel.output_reader, GROUPS[group]

    def __missing__(self, name: str) -> _Reader:
        offsets = self.elements[name]
        equations, first = offsets.type.equations, offsets.first_output
        kind = offsets.element.kind if isinstance(offsets.element, Link) else None
        count = len(equations.outputs)
        read_into, outputs = self._reader(first, count), slice(first, first + count)
        view_class = _element_class(self._state_class, equations, kind)
        reader = self[name] = view_class, c_double * count, read_into, outputs
        return reader


class _Group(Mapping[str, Any]):
    __slots__ = ("moment", "readers")
    moment: _Moment
    readers: _Readers

    def __getitem__(self, name: str) -> Any:
        view_class, new_values, read_into, outputs = self.readers[name]
        values = new_values()
        if _kept_alive := self.moment.kernel:
            read_into(values)
        if self.moment.kernel is None:
            values = self.moment.copied[outputs]
        view = view_class()
        view._source = values
        return view

    def __iter__(self) -> Iterator[str]:
        return iter(self.readers.elements)

    def __len__(self) -> int:
        return len(self.readers.elements)

    def __repr__(self) -> str:
        return repr(dict(self))

    def __reduce__(self) -> tuple[object, ...]:
        return dict, (dict(self),)


class Snapshots:
    """Takes the states of one kernel."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._class = _state_class(kernel.lowered.whole.type.equations)
        self._groups = {group: _Readers(kernel, group) for group in GROUPS}
        self._named: dict[str, dict[str, int]] = {SIGNALS: {}, CHARTS: {}}
        for variable, output in kernel.lowered.expressions.outputs:
            name = ".".join((*variable.scope, *(variable.owner or [variable.field])))
            self._named.get(variable.group, {}).setdefault(name, output)

    def take(self) -> State:
        kernel = self._kernel
        if (moment := kernel.lazy_view()) is None:
            moment = _Moment()
            moment.kernel, moment.groups, moment.named = kernel, self._groups, self._named
            kernel.lazy_view = ref(moment)
        state = self._class()
        state._source = moment
        return state  # type: ignore[return-value]


def snapshot(kernel: Kernel) -> State:
    """One state. To take many from one kernel, keep a `Snapshots`."""
    return Snapshots(kernel).take()
