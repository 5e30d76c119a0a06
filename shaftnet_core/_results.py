"""A run's samples as an xarray Dataset."""

import importlib
from collections.abc import Iterable
from typing import TYPE_CHECKING

from ._bulk import without_collection
from ._component import Variable
from ._schedule import Array

if TYPE_CHECKING:
    import xarray as xr


def get_ready_for_results() -> None:
    """Before a run, so that the result comes at once if Ctrl-C stops it."""
    importlib.import_module("xarray")


@without_collection()
def make_dataset(
    name: str, times: Array, columns: Iterable[tuple[Variable, Array]]
) -> "xr.Dataset":
    import xarray as xr

    def labelled(variable: Variable, values: Array) -> xr.Variable:
        attributes = {"description": variable.meaning}
        if variable.unit:
            attributes["units"] = variable.unit
        return xr.Variable("time", values != 0 if variable.is_boolean else values, attributes)

    return xr.Dataset(
        {variable.name: labelled(variable, values) for variable, values in columns},
        coords={"time": ("time", times, {"units": "s"})},
        attrs={"name": name},
    )
