"""Keeps peaks whole where an FMU takes several steps between two rows of a result."""

from collections.abc import Mapping, Sequence

import numpy as np

from shaftnet.core._schedule import Array

from ._task import Address


class Peaks:
    def __init__(
        self, peaks: Sequence[Address], recorded: Sequence[Address], slots: Mapping[Address, int]
    ) -> None:
        """`slots` are the outputs' places among the published ones."""
        column = {address: number for number, address in enumerate(recorded)}
        self._columns = np.array([column[address] for address in peaks])
        self._slots = np.array([slots[address] for address in peaks])
        owners = np.array([fmu for fmu, _ in peaks])
        self._owned = {fmu: np.flatnonzero(owners == fmu) for fmu in set(owners.tolist())}
        self._highest = np.full(len(peaks), -np.inf)

    def take(self, fmu: str, published: Array) -> None:
        if (own := self._owned.get(fmu)) is not None:
            self._highest[own] = np.maximum(self._highest[own], published[self._slots[own]])

    def fill(self, row: Array) -> None:
        row[self._columns] = np.maximum(row[self._columns], self._highest)
        self._highest[:] = -np.inf
