"""Results written as NetCDF-4, which is HDF5 with named dimensions.

This calls h5py itself. xarray cannot add rows to a file, and the NetCDF libraries take time in the
square of the number of variables, since they rewrite a dimension's list of users for each.
"""

import io
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import h5py
import numpy as np

from .._base.arrays import Array
from .._base.errors import ModelError
from .._base.variable import Variable
from .results import attributes_of, variables_over

if TYPE_CHECKING:
    import xarray as xr

_BARE_DIMENSION = "This is a netCDF dimension but not a netCDF variable."
_USER = np.dtype([("dataset", h5py.ref_dtype), ("dimension", np.int32)], align=True)
_MOST_ROWS_PER_CHUNK = 8192


def check_names(names: Iterable[str]) -> None:
    if bad := [name for name in names if "/" in name]:
        raise ModelError(f"{bad[0]}: NetCDF has no names with a slash; rename it, or write CSV")


class _NetCdf:
    def __init__(self, file: BinaryIO) -> None:
        self._file = h5py.File(file, "w", track_order=True, rdcc_nbytes=0)
        self._variables: dict[Hashable, tuple[Any, Sequence[Hashable]]] = {}

    def create(
        self,
        name: Hashable,
        dims: Sequence[Hashable],
        dtype: np.dtype[Any],
        attributes: Mapping[Any, Any],
        **layout: Any,
    ) -> Any:
        if dtype.kind == "b":
            # As xarray stores Booleans, which NetCDF lacks.
            dtype, attributes = np.dtype(np.int8), {**attributes, "dtype": "bool"}
        elif dtype.kind in "OUT":
            dtype = h5py.string_dtype()
        dataset = self._file.create_dataset(name, dtype=dtype, **layout)
        dataset.attrs.update(attributes)
        self._variables[name] = dataset, dims
        return dataset

    def write(self, name: Hashable, variable: "xr.Variable", **attributes: str) -> None:
        values = variable.values
        data = values.astype(object) if values.dtype.kind in "UT" else values
        # In NetCDF, only an unlimited dimension may be empty.
        layout = {} if values.size else {"maxshape": [size or None for size in values.shape]}
        attributes |= variable.attrs
        self.create(name, variable.dims, values.dtype, attributes, data=data, **layout)

    def finish(self, attributes: Mapping[Any, Any]) -> None:
        """Ties each variable to its dimensions, as HDF5's dimension scales do."""
        self._file.attrs.update(attributes)
        scales, users = {}, defaultdict(list)
        for name, (dataset, dims) in self._variables.items():
            for dim, size in zip(dims, dataset.shape, strict=True):
                if dim not in scales:
                    scales[dim] = self._scale(dim, size)
            if dims and name not in dims:
                references = np.empty(len(dims), h5py.vlen_dtype(h5py.ref_dtype))
                for axis, dim in enumerate(dims):
                    references[axis] = np.array([scales[dim].ref], h5py.ref_dtype)
                    users[dim].append((dataset.ref, axis))
                dataset.attrs["DIMENSION_LIST"] = references
        for dim, listed in users.items():
            scales[dim].attrs["REFERENCE_LIST"] = np.array(listed, _USER)

    def _scale(self, dim: Hashable, size: int) -> Any:
        if dim in self._variables:
            scale, label = self._variables[dim][0], dim
        else:
            scale = self._file.create_dataset(dim, (size,), "f4", maxshape=(size or None,))
            label = f"{_BARE_DIMENSION}{size:10}"
        scale.make_scale(label)
        return scale

    def close(self) -> None:
        self._file.close()


def netcdf_bytes(result: "xr.Dataset") -> bytes:
    netcdf = _NetCdf(buffer := io.BytesIO())
    labels = [str(name) for name in result.coords if name not in result.dims]
    for name, variable in result.variables.items():
        netcdf.write(name, variable)
    netcdf.finish(result.attrs | ({"coordinates": " ".join(labels)} if labels else {}))
    netcdf.close()
    return buffer.getvalue()


class NetCdfSink:
    """Writes a run's rows to `file`, which must be open for reading too."""

    def __init__(self, file: BinaryIO) -> None:
        self._netcdf = _NetCdf(file)
        self._rows = 0

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        check_names(variable.name for variable in variables)
        layout = {"shape": (row_count,), "chunks": (min(row_count, _MOST_ROWS_PER_CHUNK),)}
        columns = [("time", False, {"units": "s"})]
        columns += [(v.name, v.is_boolean, attributes_of(v)) for v in variables]
        self._datasets = [
            self._netcdf.create(name, ["time"], np.dtype(bool if flag else float), attrs, **layout)
            for name, flag, attrs in columns
        ]

    def add(self, times: Array, columns: Array) -> None:
        rows = slice(self._rows, self._rows + len(times))
        for dataset, values in zip(self._datasets, (times, *columns), strict=True):
            dataset[rows] = values if dataset.dtype.kind == "f" else (values != 0).view(np.int8)
        self._rows = rows.stop

    def finish(self, end: "xr.Dataset") -> None:
        """Adds the events and attributes of the run's result `end`."""
        if len(self._datasets[0]) > self._rows:
            for dataset in self._datasets:
                dataset.resize((self._rows,))
        for name, variable in variables_over(end, "event").items():
            self._netcdf.write(name, variable)
        self._netcdf.finish(end.attrs)

    def close(self) -> None:
        self._netcdf.close()
