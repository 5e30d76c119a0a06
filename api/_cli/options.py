"""The choices and the options that the commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Runtime(StrEnum):
    native = "native"
    python = "python"


class Naming(StrEnum):
    flat = "flat"
    structured = "structured"


class MasterName(StrEnum):
    ordered = "ordered"
    jacobi = "jacobi"


class MethodName(StrEnum):
    tick = "tick"
    precise = "precise"


Model = Annotated[Path, typer.Argument(help="A network or scene (.toml, .json), or an FMU.")]
Step = Annotated[str, typer.Option(metavar="SECONDS", help="The step, such as 0.001 or 1/60.")]
Duration = Annotated[
    str | None,
    typer.Option(metavar="SECONDS", help="Default: 10, or to the end of a longer input table."),
]
InputTable = Annotated[
    Path | None, typer.Option("--input", help="A CSV with `time` and a column for each input.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a field; repeatable."),
]
Master = Annotated[
    MasterName | None, typer.Option(help="How a scene's FMUs are stepped. Default: ordered.")
]
Method = Annotated[
    MethodName | None,
    typer.Option(help="precise controls the error and locates events. Default: the model's."),
]
Tolerance = Annotated[
    str | None, typer.Option(metavar="SHARE", help="Of precise. Default: the model's, or 1e-6.")
]
Record = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="Record only these; * is a wildcard; repeatable."),
]
View = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="side, top, front, oblique, or AZIMUTH,ELEVATION. Default: what suits."
    ),
]
