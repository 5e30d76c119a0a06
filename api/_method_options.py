"""`--method` and `--tolerance`"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ._terminal import parse_number
from .core import ModelError, ShaftNetwork
from .core._component import Variable
from .core._network import model_of, reauthored

_METHODS = ("tick", "precise")


@dataclass(frozen=True)
class MethodOptions:
    method: str | None = None
    tolerance: str | None = None

    def _values(self, own_method: str) -> dict[str, float]:
        values: dict[str, float] = {"method": _METHODS.index(self.method)} if self.method else {}
        if self.tolerance is not None:
            if (self.method or own_method) != "precise":
                raise ModelError("--tolerance is for the precise method; add --method precise")
            values["tolerance"] = parse_number("--tolerance", self.tolerance)
        return values

    @property
    def are_given(self) -> bool:
        return self != MethodOptions()

    def applied(self, network: ShaftNetwork) -> ShaftNetwork:
        values = self._values(model_of(network).settings.method)
        return reauthored(network, values) if values else network

    def as_parameters(self, fmu: Path, variables: Mapping[str, Variable]) -> dict[str, float]:
        if not self.are_given:
            return {}
        if not {"method", "tolerance"} <= variables.keys():
            raise ModelError(
                f"{fmu}: offers no choice of method, as it has ports or is not a shaftnet network; "
                "leave out --method and --tolerance"
            )
        return self._values("precise" if variables["method"].start else "tick")

    def refuse_for_scene(self, path: Path) -> None:
        if self.are_given:
            raise ModelError(
                f"{path}: is a scene, whose networks each have their own method; give `method` "
                "and `tolerance` beside a network's `parts`"
            )
