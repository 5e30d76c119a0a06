"""How cases are grouped: in families, under the subsystem that they try."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from ._case import Case


class Subsystem(StrEnum):
    """The report's sections, in their order."""

    NETWORKS = "Networks"
    DRIVELINE = "Driveline library"
    PRECISE = "Precise method"
    VEHICLES = "Vehicles"
    JOINTS = "Joints"
    MECHANISMS = "Mechanisms"
    MODULES = "Modules"
    ACTUATORS = "Actuators"
    MODES = "Modes"
    OWN = "Your cases"

    @property
    def rank(self) -> int:
        return list(Subsystem).index(self)


@dataclass(frozen=True)
class NeedsData:
    """A case that is made from other people's data, which the user gives with --reference."""

    title: str
    # Takes the title and the folder.
    make: Callable[[str, Path], Case]
    is_long: bool = False


@dataclass(frozen=True)
class Family:
    subsystem: Subsystem
    title: str
    # A function, where making the cases takes time that an import should not.
    source: Sequence[Case | NeedsData] | Callable[[], Sequence[Case | NeedsData]]

    @property
    def cases(self) -> Sequence[Case | NeedsData]:
        return self.source() if callable(self.source) else self.source
