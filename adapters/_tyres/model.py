"""A scene's tyres and the wheels that wear them: their tables, and the checked model."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic.alias_generators import to_camel, to_snake

from shaftnet.core._base.doubts import warn, within
from shaftnet.core._base.errors import ModelError, suggest
from shaftnet.core._declaration.checker import Checker, entry_at
from shaftnet.core._declaration.document import Entry, Key, ListOf, Table, table_of
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Field, Name, Number, Text, Word

from .coefficients import BASIC_NAMES, EFFECTS, NAMES, check_coefficients, contradictions
from .tir import read_tir

_SIMPLE_LAW_FIELDS = ("slip_stiffness", "cornering_stiffness", "rolling_resistance")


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


class Effects(Field):
    def check(self, value: object) -> tuple[str, ...]:
        if not isinstance(value, list | tuple):
            raise ValueError(f"give a list of any of {', '.join(EFFECTS)}")
        for word in value:
            if word not in EFFECTS:
                raise ValueError(suggest(word, EFFECTS))
        return tuple(value)

    def json_schema(self) -> dict[str, Any]:
        return {"type": "array", "items": {"enum": list(EFFECTS)}}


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
    vertical_stiffness: (
        Annotated[float, Number("Load over deflection; if unset it is rigid", "N/m", positive=True)]
        | None
    ) = None
    vertical_damping: (
        Annotated[
            float,
            Number(
                "Load over the rate of deflection; if unset, the file's or 0", "N.s/m", minimum=0
            ),
        ]
        | None
    ) = None
    relaxation_length: (
        Annotated[
            float,
            Number(
                "Distance rolled in which the side force makes 63 % of a change", "m", minimum=0
            ),
        ]
        | None
    ) = None
    slip_relaxation_length: (
        Annotated[float, Number("The same for the force along the wheel", "m", minimum=0)] | None
    ) = None
    camber_stiffness: (
        Annotated[
            float,
            Number(
                "Side force per unit of camber, towards the side that it leans to",
                "N/rad",
                minimum=0,
            ),
        ]
        | None
    ) = None
    trail: (
        Annotated[
            float,
            Number("Pneumatic trail at small slip, which gives an aligning moment", "m", minimum=0),
        ]
        | None
    ) = None
    from_file: Annotated[
        Sequence[str],
        Effects(f"Those that the Magic Formula's fit gives instead, of {', '.join(EFFECTS)}"),
    ] = ()

    def has(self, effect: str) -> bool:
        """Whether a field or the fit gives one of EFFECTS."""
        return effect in self.from_file or getattr(self, to_snake(effect)) is not None

    def _effect_conflicts(self) -> Iterator[str]:
        fit = check_coefficients(self.coefficients) if self.coefficients else None
        if self.from_file and not (fit or self.file):
            yield "`fromFile` has no file to read; add `file`, or give those fields as numbers"
        for effect in self.from_file:
            if getattr(self, to_snake(effect)) is not None:
                yield f"`{effect}` is both given and in `fromFile`; keep one"
            elif fit and (names := fit.lacks(effect)):
                yield (
                    f"its fit has no usable {names}; take `{effect}` out of `fromFile`, "
                    "and give it as a number"
                )
        if self.vertical_damping is not None and not self.has("verticalStiffness"):
            yield "a rigid tyre takes no `verticalDamping`; add `verticalStiffness`"

    def conflicts(self) -> Iterator[str]:
        yield from self._effect_conflicts()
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


TYRES_TABLE = Table(
    "tyres",
    {
        "tyres": Key(ListOf("The kinds of tyre that wheels wear", Tyre)),
        "wheels": Key(ListOf("The wheels that wear them", Fitment), required=True),
    },
)


def check_tyres(data: Mapping[str, Any]) -> TyreModel:
    checker, data = Checker(), entry_at("the data", TYRES_TABLE, data)
    embedded = _with_coefficients(data, Path(), checker)
    values = checker.read(TYRES_TABLE, data | {"tyres": embedded})
    checker.require_distinct_names(embedded, "tyre")
    checker.require_distinct_names(checker.entries["wheels"], "wheel")
    checker.require_known(Fitment, checker.entries["wheels"], "tyre", embedded)
    checker.finish()
    return TyreModel({tyre.name: tyre for tyre in values["tyres"]}, values["wheels"])


def embed_tyre_files(tyres: list[Entry], folder: Path) -> list[Entry]:
    """Copies of the tyres, each `file` (relative to `folder`) replaced by its `coefficients`."""
    checker = Checker()
    embedded = _with_coefficients({"tyres": tyres}, folder, checker)
    checker.finish()
    # A file's reader has warned of its own, and `Tyre` refuses a fit that is not valid.
    for tyre in tyres:
        if isinstance(fit := tyre.get("coefficients"), Mapping):
            with contextlib.suppress(ModelError):
                warn(*within(Tyre.label(tyre.get("name")), contradictions(fit)))
    return embedded


def _with_coefficients(data: Entry, folder: Path, checker: Checker) -> list[Entry]:
    tyres = checker.list_of_tables(data, "tyres", table_of(Tyre))
    for tyre in tyres:
        file = tyre.get("file")
        # Anything odd is left as it is, for `Tyre` to refuse.
        if isinstance(file, str) and file.isprintable() and tyre.get("coefficients") is None:
            with checker.collecting(Tyre.label(tyre.get("name"))):
                # A flaw in a key that is not asked for must not refuse the file.
                names = NAMES if tyre.get("fromFile") or tyre.get("from_file") else BASIC_NAMES
                tyre["coefficients"] = read_tir(folder / tyre.pop("file"), names)
    return tyres
