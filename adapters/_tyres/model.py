"""What a scene says of its tyres and of the wheels that wear them, checked."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic.alias_generators import to_camel

from shaftnet.core._base.errors import ModelError
from shaftnet.core._declaration.checker import Checker, Table
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Field, Name, Number, Text, Word

from .coefficients import check_coefficients
from .tir import read_tir

_SIMPLE_LAW_FIELDS = ("slip_stiffness", "cornering_stiffness", "rolling_resistance")


@dataclass(frozen=True)
class Fit(Field):
    def check(self, value: object) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise ValueError("give a table of coefficients, named as in a .tir file")
        try:
            check_coefficients(value)
        except ModelError as error:
            raise ValueError("; ".join(error.problems)) from None
        return dict(sorted(value.items()))

    def json_schema(self) -> dict[str, Any]:
        return {"type": "object", "additionalProperties": {"type": ["number", "string"]}}


class Tyre(Element):
    """A kind of tyre: the Magic Formula if it has a file or coefficients, else the simple law."""

    noun: ClassVar[str] = "a tyre"

    name: Annotated[str, Name("A name that no other tyre has")]
    grip: Annotated[
        float, Number("Friction coefficient, or a factor on the Magic Formula's", minimum=0)
    ] = 1.0
    slip_stiffness: Annotated[float, Number("Simple law: force per unit slip", "N", minimum=0)] = (
        80_000.0
    )
    cornering_stiffness: Annotated[
        float, Number("Simple law: side force per unit side slip", "N", minimum=0)
    ] = 60_000.0
    rolling_resistance: Annotated[
        float, Number("Simple law: rolling force over load", minimum=0)
    ] = 0.01
    file: Annotated[str, Text("A .tir file, for the Magic Formula")] | None = None
    coefficients: (
        Annotated[Mapping[str, Any], Fit("In place of `file`: its keys, in SI units")] | None
    ) = None

    def conflicts(self) -> Iterator[str]:
        if self.file and self.coefficients:
            yield "`file` and `coefficients` both give its fit; keep one"
        if self.file or self.coefficients:
            for field in _SIMPLE_LAW_FIELDS:
                if field in self.model_fields_set:
                    yield (
                        f"`{to_camel(field)}` belongs to the simple law; "
                        "remove it, or change the Magic Formula's own coefficients"
                    )


class Fitment(Element):
    """A wheel as its tyre sees it."""

    noun: ClassVar[str] = "a wheel"

    name: Annotated[str, Name("A name that no other wheel has")]
    tyre: Annotated[str, Name("The tyre that it wears")]
    radius: Annotated[float, Number("Rolling radius", "m", positive=True)] | None = None
    side: Annotated[str, Word("The side of the vehicle that it is on", ("left", "right"))] = "left"


@dataclass(frozen=True)
class TyreModel:
    # By name, with every file read.
    tyres: Mapping[str, Tyre]
    wheels: Sequence[Fitment]


def check_tyres(data: Mapping[str, Any]) -> TyreModel:
    checker = Checker()
    top = checker.table("the data", data)
    checker.refuse_other_keys(top, ("tyres", "wheels"))
    tyre_tables = checker.take_tables(top, "tyres")
    wheel_tables = checker.take_tables(top, "wheels", required=True)
    tyres = checker.build(Tyre, _embed(tyre_tables, Path(), checker))
    checker.problems += (
        f"{Tyre.label(tyre.name)}: {conflict}" for tyre in tyres for conflict in tyre.conflicts()
    )
    wheels = checker.build(Fitment, wheel_tables)
    checker.require_distinct_names(tyre_tables, "tyre")
    checker.require_distinct_names(wheel_tables, "wheel")
    checker.require_known(Fitment, wheel_tables, "tyre", tyre_tables)
    checker.finish()
    return TyreModel({tyre.name: tyre for tyre in tyres}, wheels)


def embed_tyre_files(tyres: list[Table], folder: Path) -> list[Table]:
    """Copies of the tyres, each `file` (relative to `folder`) replaced by its `coefficients`."""
    checker = Checker()
    embedded = list(_embed(checker.take_tables({"tyres": tyres}, "tyres"), folder, checker))
    checker.finish()
    return embedded


def _embed(tyres: Sequence[Table], folder: Path, checker: Checker) -> Iterator[Table]:
    for tyre in tyres:
        file = tyre.get("file")
        # Anything odd is left as it is, for `Tyre` to refuse.
        if isinstance(file, str) and file.isprintable() and tyre.get("coefficients") is None:
            tyre = {key: value for key, value in tyre.items() if key != "file"}
            try:
                tyre["coefficients"] = read_tir(folder / file)
            except ModelError as error:
                checker.problems += error.within(Tyre.label(tyre.get("name"))).problems
        yield tyre
