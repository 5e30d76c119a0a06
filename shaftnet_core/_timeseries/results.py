"""A run's samples as an xarray Dataset."""

import importlib
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.arrays import Array
from .._base.gc import without_collection
from .._base.variable import Variable

if TYPE_CHECKING:
    import xarray as xr

EventVariables = dict[str, tuple[str, NDArray[Any], dict[str, str]]]

# A larger result's layout is not worth its memory.
_MOST_KEPT_VARIABLES, _MOST_KEPT_ROWS = 1000, 20_000


def get_ready_for_results() -> None:
    """Imports xarray before a run, so that the result comes at once if Ctrl-C stops the run."""
    importlib.import_module("xarray")


def attributes_of(variable: Variable) -> dict[str, str]:
    return {"description": variable.meaning} | ({"units": variable.unit} if variable.unit else {})


def variables_over(result: "xr.Dataset", dimension: str) -> dict[str, "xr.Variable"]:
    """The data along one dimension. Loop over this: each `result[name]` looks at every variable."""
    return {
        str(name): variable
        for name, variable in result.variables.items()
        if variable.dims == (dimension,) and name != dimension
    }


@without_collection()
def make_dataset(
    name: str,
    times: Array,
    columns: Iterable[tuple[Variable, Array]],
    events: EventVariables | None = None,
) -> "xr.Dataset":
    """The result of the model `name`, from each variable with its values at `times` (s)."""
    data: EventVariables = {}
    for variable, values in columns:
        shown = values != 0 if variable.is_boolean else values
        data[variable.name] = "time", shown, attributes_of(variable)
    data |= events or {}
    if len(data) > _MOST_KEPT_VARIABLES or len(times) > _MOST_KEPT_ROWS:
        result = _dataset(times, data)
    else:
        layout = tuple((key, along, len(values)) for key, (along, values, _) in data.items())
        blank = _blank_dataset(np.asarray(times, float).tobytes(), layout)
        # No two results may share times that can be written. Even a deep copy takes `data` as is.
        result = blank.copy(deep=True, data={key: each[1] for key, each in data.items()})
        variables = result.variables
        for key, (_, _, attributes) in data.items():
            variables[key].attrs = attributes
    result.attrs = {"name": name}
    return result


def _dataset(times: Array, data: Mapping[str, tuple[str, NDArray[Any], Any]]) -> "xr.Dataset":
    import xarray as xr

    variables = {
        name: xr.Variable((along,), values, attributes, fastpath=True)
        for name, (along, values, attributes) in data.items()
    }
    return xr.Dataset(variables, coords={"time": ("time", times, {"units": "s"})})


@lru_cache(maxsize=4)
def _blank_dataset(times: bytes, layout: tuple[tuple[str, str, int], ...]) -> "xr.Dataset":
    """Filling a copy of this takes half as long as making a Dataset, which helps repeated runs."""
    zeros = cache(lambda length: np.broadcast_to(0.0, length))
    data = {name: (along, zeros(length), None) for name, along, length in layout}
    return _dataset(np.frombuffer(times), data)


def event_variables(
    times: ArrayLike,
    sources: ArrayLike,
    kinds: ArrayLike,
    values: ArrayLike,
    descriptions: Mapping[str, str],
) -> EventVariables:
    """A result's table of events. `descriptions` gives the meaning of each column."""
    columns = {
        "time": np.asarray(times, float),
        "source": np.asarray(sources, str),
        "kind": np.asarray(kinds, str),
        "value": np.asarray(values, float),
    }
    variables: EventVariables = {}
    for name, column in columns.items():
        attributes = {"description": descriptions[name]} if name in descriptions else {}
        units = {"units": "s"} if name == "time" else {}
        variables[f"events.{name}"] = "event", column, attributes | units
    return variables
