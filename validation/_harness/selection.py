"""Which cases a run takes, and what it leaves out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr, suggest

from .case import Case, Family, NeedsData


@dataclass(frozen=True)
class Entry:
    subsystem: str
    family: str
    case: Case


def _is_named(pattern: str, names: Iterable[str]) -> bool:
    expression = ".*".join(map(re.escape, re.split(r"\*+", pattern.strip())))
    return any(re.fullmatch(expression, name, re.IGNORECASE) for name in names)


def select(
    families: Iterable[Family],
    *,
    full: bool = False,
    reference: Path | None = None,
    only: Sequence[str] = (),
) -> tuple[list[Entry], dict[str, str]]:
    """The cases in the report's order, and by title the options that would add each other one."""
    if reference and not reference.is_dir():
        raise ModelError(f"reference data in {reference}: no such folder; check the path")
    entries, left_out = [], {}
    known: dict[str, None] = {}
    for family in sorted(families, key=lambda family: family.subsystem.rank):
        for case in family.cases:
            names = [family.subsystem, family.title, case.title]
            names += [] if isinstance(case, NeedsData) else [case.name]
            known |= dict.fromkeys(names)
            if only and not any(_is_named(pattern, names) for pattern in only):
                continue
            if isinstance(case, NeedsData) and reference and (full or not case.is_long):
                case = case.make(case.title, reference)
            if isinstance(case, Case) and (full or not case.is_long):
                entries.append(Entry(family.subsystem, family.title, case))
            else:
                needs = ["--full"] * case.is_long + ["--reference DIR"] * (type(case) is NeedsData)
                left_out[case.title] = " ".join(needs)
    if unknown := [pattern for pattern in only if not _is_named(pattern, known)]:
        fault = "is no subsystem, family or case"
        raise ModelError(*(f"{short_repr(p)} {fault}; {suggest(p, known)}" for p in unknown))
    if left_out and not entries:
        raise ModelError(*(f"{title}: run it with {needs}" for title, needs in left_out.items()))
    return entries, left_out
