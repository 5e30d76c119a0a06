"""Drivetrains solved implicitly and exactly at coarse steps, and exported as FMI 2.0 FMUs."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core import (
        BodyState,
        Chassis,
        Clutch,
        Differential,
        Energy,
        FlangeState,
        Gear,
        Link,
        LinkState,
        ModelError,
        Part,
        PartState,
        PortState,
        Shaft,
        ShaftNetwork,
        SimulationError,
        SpeedFlange,
        Spring,
        State,
        TorqueFlange,
        Wheel,
        WheelState,
    )

__all__ = [
    "BodyState",
    "Chassis",
    "Clutch",
    "Differential",
    "Energy",
    "FlangeState",
    "Gear",
    "Link",
    "LinkState",
    "ModelError",
    "Part",
    "PartState",
    "PortState",
    "Shaft",
    "ShaftNetwork",
    "SimulationError",
    "SpeedFlange",
    "Spring",
    "State",
    "TorqueFlange",
    "Wheel",
    "WheelState",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, which keeps `import shaftnet` and `shaftnet --help` quick."""
    if name in __all__:
        return getattr(importlib.import_module(".core", __name__), name)
    if name in ("fmus", "reports", "validation"):
        return importlib.import_module("." + name, __name__)
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "fmus", "reports", "validation"]
