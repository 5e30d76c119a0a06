"""A run's samples as an xarray Dataset."""

import importlib
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.arrays import Array
from .._base.gc import without_collection
from .._base.variable import Variable

if TYPE_CHECKING:
    import xarray as xr

EventVariables = dict[str, tuple[str, NDArray[Any], dict[str, str]]]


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
    import xarray as xr

    def labelled(variable: Variable, values: Array) -> xr.Variable:
        values = values != 0 if variable.is_boolean else values
        return xr.Variable(("time",), values, attributes_of(variable), fastpath=True)

    return xr.Dataset(
        {
            **{variable.name: labelled(variable, values) for variable, values in columns},
            **(events or {}),
        },
        coords={"time": ("time", times, {"units": "s"})},
        attrs={"name": name},
    )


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
