"""Moves numbers to and from a loaded FMU, in the types and the whole arrays that it takes."""

import ctypes
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from shaftnet.core import SimulationError
from shaftnet.core._base.arrays import Array

from .._format.read_description import FmuContents

_FMI2_TYPES = {"Real": "float64", "Integer": "int32", "Boolean": "int32"}


class Channel:
    """Sets or gets a fixed list of variables, with one call for each type.

    An array is moved whole, so a list to set must have all the elements of any that it has one of.
    """

    def __init__(self, fmu: Any, contents: FmuContents, names: Sequence[str], verb: str) -> None:
        self._names, self._places = names, [contents.places[name] for name in names]
        by_type: dict[str, list[int]] = defaultdict(list)
        for column, place in enumerate(self._places):
            by_type[place.type].append(column)
        self._batches = []
        for type_name, columns in by_type.items():
            places = [self._places[column] for column in columns]
            lengths = {place.reference: place.length for place in places}
            *firsts, count = np.cumsum([0, *lengths.values()]).tolist()
            first_of = dict(zip(lengths, firsts, strict=True))
            positions = np.array([first_of[place.reference] + place.element for place in places])
            dtype = type_name.lower().removesuffix("ean")
            dtype = _FMI2_TYPES[type_name] if contents.version == 2 else dtype
            values = (np.ctypeslib.as_ctypes_type(np.dtype(dtype)) * count)()
            references = (ctypes.c_uint * len(lengths))(*lengths)
            arguments = [fmu.component, references, len(lengths), values]
            arguments += [count] * (contents.version == 3)
            call = getattr(fmu, f"fmi{contents.version}{verb}{type_name}")
            view = np.ctypeslib.as_array(values)
            self._batches.append((np.array(columns), positions, view, call, arguments))
        self._integers = [n for n, place in enumerate(self._places) if place.kind == "Integer"]

    def write(self, row: Array) -> None:
        for column in self._integers:
            if not (place := self._places[column]).holds(value := row.item(column)):
                raise SimulationError(
                    f"{self._names[column]} = {value:.12g}: does not fit its type, {place.type}; "
                    "limit what feeds it"
                )
        for columns, positions, view, call, arguments in self._batches:
            view[positions] = row[columns]
            call(*arguments)

    def packed(self, rows: Array) -> list[list[bytes]] | None:
        """What each call of `write` would pass for each row. None if it would refuse one."""
        for column in self._integers:
            ends = rows[:, column].min(), rows[:, column].max()
            if not all(map(self._places[column].holds, ends)):
                return None
        tables = []
        for columns, positions, view, *_ in self._batches:
            table = np.empty((len(rows), len(view)), view.dtype)
            table[:, positions] = rows[:, columns]
            tables.append(list(map(bytes, table)))
        return tables

    def unpacked(self, data: bytes) -> Array:
        """The rows that `read` would give. Each is one spare byte, and what its calls got."""
        fields = [("", view.dtype, view.shape) for _, _, view, *_ in self._batches]
        layout = np.dtype([("", np.uint8), *fields])
        records = np.frombuffer(data, layout, len(data) // layout.itemsize)
        rows = np.empty((len(records), len(self._places)))
        for number, (columns, positions, *_) in enumerate(self._batches, 1):
            rows[:, columns] = records[f"f{number}"][:, positions]
        return rows

    def read(self, row: Array) -> None:
        for columns, positions, view, call, arguments in self._batches:
            call(*arguments)
            row[columns] = view[positions]
