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

_TIME = ("time",)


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

    variables: dict[Any, xr.Variable] = {}
    for variable, values in columns:
        shown = values != 0 if variable.is_boolean else values
        variables[variable.name] = xr.Variable(_TIME, shown, attributes_of(variable), fastpath=True)
    sizes = {"time": len(times)}
    for key, (along, values, attributes) in (events or {}).items():
        sizes[along] = len(values)
        variables[key] = xr.Variable((along,), values, attributes, fastpath=True)
    axis = xr.Dataset(coords={"time": ("time", times, {"units": "s"})})
    variables["time"] = axis.variables["time"]
    # Every public way copies each variable, which takes longer than a short run of many joints.
    return xr.Dataset._construct_direct(
        variables, {"time"}, sizes, {"name": name}, dict(axis.xindexes)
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
