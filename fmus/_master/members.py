"""What the master steps: native models, and loaded FMUs and Python components as guests."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from shaftnet.adapters._common.c_model import CModel
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.errors import explained
from shaftnet.core._base.variable import Component, Variable
from shaftnet.core._compiler.tables import Lowered
from shaftnet.core._native import abi
from shaftnet.core._runtime.variables import exposed_bindings

from .._format.read_description import FmuContents, StartValues
from .._importer.fmu_guest import FmuGuest
from .._importer.unpacked import Unpacked


class Guest(Protocol):
    """A member that C calls back. Variables go by their positions in its `Member.variables`."""

    # When it ended the run, if it has (s). A further step then raises RunEnded.
    end_time: float | None

    def set(self, variables: Sequence[int], values: Array) -> None: ...

    def get(self, variables: Sequence[int], values: Array) -> None:
        """Fills the start of `values`."""

    def start(self) -> None:
        """Its outputs are about to be read. This comes several times in the set-up."""

    def begin(self) -> None:
        """Ends the set-up."""

    def step(self, step: float) -> None: ...

    def save(self) -> bytes: ...

    def restore(self, saved: bytes, time: float) -> None: ...

    def new_warnings(self) -> list[str]:
        """What it has warned of since it was last asked."""

    def explain(self, error: BaseException) -> str:
        """Why the call that raised `error` failed."""

    def terminate(self) -> None:
        """Ends a run that went well."""

    def close(self) -> None: ...


# Takes its task's parameters and name, the start time, and the times of its steps if known.
MakeGuest = Callable[[StartValues, str, float, Array | None], Guest]


@dataclass(frozen=True)
class Member:
    """A model that any number of runs can step."""

    model: Lowered | CModel | MakeGuest
    variables: Mapping[str, Variable]
    # The index of each variable, for `set` or `get`.
    indices: Mapping[str, int]
    # A loaded FMU judges the values that it is given. For any other member the master does.
    checks_itself: bool = False
    takes_variable_steps: bool = True
    # Its description, if it is an FMU that shaftnet did not export.
    outside: FmuContents | None = None

    @cached_property
    def struct(self) -> Any:
        """A native model for C."""
        if isinstance(self.model, Lowered):
            return abi.struct("sn_model", **self.model.counts, **self.model.tables)
        assert isinstance(self.model, CModel)
        return self.model.struct()


def native_member(model: Lowered | CModel) -> Member:
    if isinstance(model, CModel):
        pairs = list(zip(model.variables, model.places, strict=True))
    else:
        pairs = [(binding.variable, binding.index) for binding in exposed_bindings(model)]
    return Member(model, {v.name: v for v, _ in pairs}, {v.name: index for v, index in pairs})


def _positions(variables: Mapping[str, Variable]) -> dict[str, int]:
    return {name: position for position, name in enumerate(variables)}


def python_member(
    variables: Mapping[str, Variable], build: Callable[[], Component], is_reused: bool = False
) -> Member:
    """Each run has a component to itself, which has these variables in this order. With
    `is_reused`, that may be one from a run that went well, restored to its start."""
    components = _Reused(build) if is_reused else _Components(build)
    return Member(partial(_ComponentGuest, components), variables, _positions(variables))


def loaded_member(unpacked: Unpacked, parameters: StartValues) -> Member:
    """`parameters` are those of its tasks, which may size its arrays."""
    contents = unpacked.contents.sized_by(parameters)
    return Member(
        partial(FmuGuest, unpacked, contents),
        contents.variables,
        _positions(contents.variables),
        checks_itself=True,
        takes_variable_steps=contents.takes_variable_steps,
        outside=None if contents.is_ours else contents,
    )


@lru_cache(maxsize=64)
def _index_array(variables: Sequence[int]) -> NDArray[np.intp]:
    return np.array(variables, np.intp)


class _Components:
    def __init__(self, build: Callable[[], Component]) -> None:
        self._build = build

    def take(self) -> Component:
        return self._build()

    def give_back(self, component: Component) -> None:
        """A user's component may keep more than it saves, so it serves only one run."""


class _Reused(_Components):
    """Building bodies takes as long as several seconds of their motion."""

    _first = b""

    def __init__(self, build: Callable[[], Component]) -> None:
        super().__init__(build)
        self._spare: deque[Component] = deque(maxlen=1)

    def take(self) -> Component:
        try:
            component = self._spare.pop()
        except IndexError:
            component = self._build()
            self._first = self._first or component.save()
        else:
            component.restore(self._first)
        return component

    def give_back(self, component: Component) -> None:
        self._spare.append(component)


class _ComponentGuest:
    end_time: float | None = None

    def __init__(
        self, components: _Components, _: object, __: str, time: float, ___: object
    ) -> None:
        self._components, self._start_time = components, time
        self._went_well = False

    @cached_property
    def _component(self) -> Component:
        """Built within the first call, so that a failure is that of this member."""
        return self._components.take()

    def set(self, variables: Sequence[int], values: Array) -> None:
        assign = self._component.set
        for variable, value in zip(variables, values[: len(variables)].tolist(), strict=True):
            assign(variable, value)

    def get(self, variables: Sequence[int], values: Array) -> None:
        component = self._component
        # A component with thousands of outputs offers them as an array.
        if get_many := getattr(component, "get_many", None):
            values[: len(variables)] = get_many(_index_array(variables))
        else:
            values[: len(variables)] = list(map(component.get, variables))

    def start(self) -> None:
        """A component shows its first outputs from the moment that it is built."""

    def begin(self) -> None:
        self._component.start(self._start_time)

    def step(self, step: float) -> None:
        self._component.step(step)

    def save(self) -> bytes:
        return self._component.save()

    def restore(self, saved: bytes, time: float) -> None:
        self._component.restore(saved)

    def new_warnings(self) -> list[str]:
        return []

    def explain(self, error: BaseException) -> str:
        return explained(error)

    def terminate(self) -> None:
        self._went_well = True

    def close(self) -> None:
        if self._went_well and (component := vars(self).pop("_component", None)):
            self._components.give_back(component)
