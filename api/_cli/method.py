"""Applies `--method` and `--tolerance` to a network or an FMU."""

from collections.abc import Mapping
from typing import TypeVar, cast

from shaftnet.core import ModelError, ShaftNetwork
from shaftnet.core._base.variable import Variable
from shaftnet.core._network import model_of
from shaftnet.core._reauthor import reauthored
from shaftnet.fmus import Scene

from .commands import Export, MethodName, Simulate
from .terminal import parse_number

_Model = TypeVar("_Model", bound=ShaftNetwork | Scene)


def _values(args: Simulate | Export, own_method: str) -> dict[str, float]:
    values: dict[str, float] = (
        {"method": list(MethodName).index(args.method)} if args.method else {}
    )
    if args.tolerance is not None:
        if (args.method or own_method) != "precise":
            raise ModelError("--tolerance is for the precise method; add --method precise")
        values["tolerance"] = parse_number("--tolerance", args.tolerance)
    return values


def with_method(args: Simulate | Export, model: _Model) -> _Model:
    if not args.method and args.tolerance is None:
        return model
    if isinstance(model, Scene):
        raise ModelError(
            f"{args.model}: is a scene, whose networks each have their own method; give `method` "
            "and `tolerance` beside a network's `parts`"
        )
    return cast(_Model, reauthored(model, _values(args, model_of(model).settings.method)))


def method_parameters(args: Simulate, variables: Mapping[str, Variable]) -> dict[str, float]:
    if not args.method and args.tolerance is None:
        return {}
    if not {"method", "tolerance"} <= variables.keys():
        raise ModelError(
            f"{args.model}: offers no choice of method, as it has ports or is not a shaftnet "
            "network; leave out --method and --tolerance"
        )
    return _values(args, "precise" if variables["method"].start else "tick")
