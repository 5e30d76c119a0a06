"""Each shaft's vibratory load over speed, against its limit."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import xarray as xr

from shaftnet.core import Bar, Link, ModelError
from shaftnet.core._analysis.vibration.response import SUM, SYNTHESIS
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.variable import matching
from shaftnet.core._elements.links.bar import section_modulus
from shaftnet.core._model.vibration import Limit, read_limit

Range = tuple[float, float]


def _output(link: Link, field: str) -> str:
    *scope, own = link.name.split(".")
    return ".".join((*scope, "links", own, field))


def output_of(link: Link) -> str:
    """What it is judged by: the stress of a bar's worst section, or any other link's torque."""
    return _output(link, "maxStress" if isinstance(link, Bar) else "torque")


def signals_of(link: Link) -> list[str]:
    """The outputs that follow its load in time, each at one place."""
    fields = ("stress", "outputStress") if isinstance(link, Bar) else ("torque",)
    return [_output(link, field) for field in fields]


def limits_by_link(links: Mapping[str, Link], written: Mapping[str, object]) -> dict[str, Limit]:
    """A later entry overrules an earlier one, and a wildcard's stress applies only to bars."""
    limits: dict[str, Limit] = {}
    for pattern, each in written.items():
        limit, names = read_limit(each), matching([pattern], links, "link")
        names = {name for name in names if isinstance(links[name], Bar) or not limit.is_stress}
        if not names:
            raise ModelError(
                f"the limit of {pattern!r} is a stress, which only a `bar` has; give it a torque"
            )
        limits |= dict.fromkeys(names, limit)
    return limits


@dataclass(frozen=True)
class ShaftLoad:
    """Its figures are torques. `modulus` is a bar's torque per stress."""

    link: Link
    response: xr.Dataset
    limit: Limit | None

    def __post_init__(self) -> None:
        if self.limit and self.limit.unit not in (None, "Pa", self.unit):
            raise ModelError(
                f"the limit of {self.link.name!r} is in {self.limit.unit}; give it in {self.unit}"
            )

    @cached_property
    def modulus(self) -> float | None:
        return section_modulus(self.link) if isinstance(self.link, Bar) else None

    def _torques(self, suffix: str) -> Array:
        values = self.response.variables[output_of(self.link) + suffix].values
        return np.asarray(np.abs(values) * (self.modulus or 1))

    @property
    def unit(self) -> str:
        own = self.response.variables[output_of(self.link)].attrs["units"]
        return "N.m" if self.modulus else str(own)

    @property
    def rpm(self) -> Array:
        return self.response.variables["rpm"].values

    @property
    def by_order(self) -> Array:
        return self._torques("")

    @property
    def without_phase(self) -> Array:
        return self._torques(SUM)

    @cached_property
    def synthesis(self) -> Array:
        return self._torques(SYNTHESIS)

    @property
    def peak(self) -> float:
        return float(self.synthesis.max())

    @property
    def peak_rpm(self) -> float:
        return float(self.rpm[self.synthesis.argmax()])

    @cached_property
    def permitted(self) -> Array | None:
        if not self.limit:
            return None
        values = np.interp(self.rpm, self.limit.rpm, self.limit.values)
        return values * (self.modulus if self.modulus and self.limit.is_stress else 1)

    @cached_property
    def share(self) -> float | None:
        """The most of its limit that it takes at any speed."""
        return None if self.permitted is None else float((self.synthesis / self.permitted).max())

    @cached_property
    def barred(self) -> list[Range]:
        if self.permitted is None:
            return []
        rpm, excess = self.rpm, self.synthesis - self.permitted
        is_over = excess > 0
        before = np.flatnonzero(np.diff(is_over))
        edges = rpm[before] - excess[before] * np.diff(rpm)[before] / np.diff(excess)[before]
        every = [*rpm[:1][is_over[:1]], *edges, *rpm[-1:][is_over[-1:]]]
        return list(zip(every[::2], every[1::2], strict=True))


def barred_ranges(shafts: list[ShaftLoad]) -> list[Range]:
    """Where any of them is over its limit."""
    merged: list[Range] = []
    for low, high in sorted(each for shaft in shafts for each in shaft.barred):
        if merged and low <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return merged
