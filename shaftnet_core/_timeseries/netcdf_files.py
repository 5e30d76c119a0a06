"""Results written as NetCDF-4, which is HDF5 with named dimensions.

This calls h5py itself. xarray cannot add rows to a file, and the NetCDF libraries take time in the
square of the number of variables, since they rewrite a dimension's list of users for each.
"""

import io
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, BinaryIO

import h5py
import numpy as np
from numpy.typing import DTypeLike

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
    """Declare the dimensions, then their variables, and then call `finish`."""

    def __init__(self, file: BinaryIO) -> None:
        # The format of HDF5 1.8 is the oldest that allows attributes of over 64 kB.
        self.file = h5py.File(file, "w", libver=("v108", "v108"), track_order=True, rdcc_nbytes=0)
        self._scales: dict[Hashable, Any] = {}
        self._users: dict[Hashable, list[tuple[Any, int]]] = {}

    def dimension(self, name: Hashable, size: int) -> None:
        """One that has no variable of its own. In NetCDF, only an unlimited one may be empty."""
        scale = self.file.create_dataset(name, (size,), "f4", maxshape=(size or None,))
        self._add_scale(name, scale, f"{_BARE_DIMENSION}{size:10}")

    def _add_scale(self, name: Hashable, scale: Any, label: Hashable) -> None:
        scale.make_scale(label)
        self._scales[name], self._users[name] = scale, []

    def create(
        self,
        name: Hashable,
        dims: Sequence[Hashable],
        dtype: DTypeLike,
        attributes: Mapping[Any, Any],
        **layout: Any,
    ) -> None:
        """A variable that is named as its dimension declares that dimension."""
        if (kind := np.dtype(dtype).kind) == "b":
            # As xarray stores Booleans, which NetCDF lacks.
            dtype, attributes = np.int8, {**attributes, "dtype": "bool"}
        elif kind in "OUT":
            dtype = h5py.string_dtype()
        dataset = self.file.create_dataset(name, dtype=dtype, **layout)
        dataset.attrs.update(attributes)
        if name in dims:
            self._add_scale(name, dataset, name)
        elif dims:
            scales = np.empty(len(dims), h5py.vlen_dtype(h5py.ref_dtype))
            for axis, dim in enumerate(dims):
                scales[axis] = np.array([self._scales[dim].ref], h5py.ref_dtype)
                self._users[dim].append((dataset.ref, axis))
            dataset.attrs["DIMENSION_LIST"] = scales

    def copy(self, original: str, name: str, dim: str) -> None:
        """Creates a variable like another along `dim`, several times faster than `create`."""
        root = self.file.id
        h5py.h5o.copy(root, original.encode(), root, name.encode())
        self._users[dim].append((h5py.h5r.create(root, name.encode(), h5py.h5r.OBJECT), 0))

    def write(self, variables: Mapping[Any, "xr.Variable"]) -> None:
        # Those that declare a dimension come first.
        for name, variable in sorted(variables.items(), key=lambda v: v[0] not in v[1].dims):
            for dim, size in variable.sizes.items():
                if dim != name and dim not in self._scales:
                    self.dimension(dim, size)
            values = variable.values
            data = values.astype(object) if values.dtype.kind in "UT" else values
            layout = {} if values.size else {"maxshape": [size or None for size in values.shape]}
            self.create(name, variable.dims, values.dtype, variable.attrs, data=data, **layout)

    def finish(self, attributes: Mapping[Any, Any]) -> None:
        self.file.attrs.update(attributes)
        for dim, users in self._users.items():
            if users:
                self._scales[dim].attrs["REFERENCE_LIST"] = np.array(users, _USER)


def netcdf_bytes(result: "xr.Dataset") -> bytes:
    netcdf = _NetCdf(buffer := io.BytesIO())
    labels = [str(name) for name in result.coords if name not in result.dims]
    with netcdf.file:
        netcdf.write(result.variables)
        netcdf.finish(result.attrs | ({"coordinates": " ".join(labels)} if labels else {}))
    return buffer.getvalue()


class NetCdfSink:
    """Writes a run's rows to `file`, which must be open for reading too."""

    def __init__(self, file: BinaryIO) -> None:
        self._netcdf = _NetCdf(file)
        self._rows = 0

    def begin(self, variables: Sequence[Variable], row_count: int) -> None:
        check_names(variable.name for variable in variables)
        self._variables, self._row_count = variables, row_count
        self._names = [b"time", *(variable.name.encode() for variable in variables)]

    def _create(self, **layout: Any) -> None:
        self._netcdf.create("time", ["time"], float, {"units": "s"}, **layout)
        firsts: dict[object, str] = {}
        for v in self._variables:
            first = firsts.setdefault((v.is_boolean, v.meaning, v.unit), v.name)
            if first == v.name:
                dtype = bool if v.is_boolean else float
                self._netcdf.create(v.name, ["time"], dtype, attributes_of(v), **layout)
            else:
                self._netcdf.copy(first, v.name, "time")

    def add(self, times: Array, columns: Array) -> None:
        count = len(times)
        if not self._rows:
            # Only a variable in chunks can be cut short.
            chunks = (min(count, _MOST_ROWS_PER_CHUNK),) if count < self._row_count else None
            self._create(shape=(self._row_count,), chunks=chunks)
        piece, place = (h5py.h5s.create_simple((size,)) for size in (count, self._row_count))
        place.select_hyperslab((self._rows,), (count,))
        root, booleans = self._netcdf.file.id, [False, *(v.is_boolean for v in self._variables)]
        for name, is_boolean, values in zip(self._names, booleans, (times, *columns), strict=True):
            stored = (values != 0).view(np.int8) if is_boolean else values
            h5py.h5d.open(root, name).write(piece, place, stored)
        self._rows += count

    def finish(self, end: "xr.Dataset") -> None:
        """Adds the events and attributes of the run's result `end`."""
        if self._rows < self._row_count:
            for name in self._names:
                self._netcdf.file[name].resize((self._rows,))
        self._netcdf.write(variables_over(end, "event"))
        self._netcdf.finish(end.attrs)

    def close(self) -> None:
        self._netcdf.file.close()
