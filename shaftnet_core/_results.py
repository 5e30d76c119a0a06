"""A run's samples as an xarray Dataset."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ._bulk import without_collection
from ._component import Variable
from ._schedule import Array

if TYPE_CHECKING:
    import xarray as xr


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
