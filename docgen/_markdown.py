"""What the reference pages share."""

from collections.abc import Iterable, Mapping, Sequence

from shaftnet.reports._common.style import printed_units

NOTICE = "<!-- Written by `python -m docgen` from the declarations. Change those, not this. -->"


def grid(rows: Sequence[Mapping[str, str]]) -> str:
    """A table with no column that is empty."""
    columns = [column for column in rows[0] if any(row[column] for row in rows)]
    lines = [columns, *([row[column].replace("|", r"\|") for column in columns] for row in rows)]
    header, *body = ("| " + " | ".join(cells) + " |" for cells in lines)
    return "\n".join([header, "|---" * len(columns) + "|", *body])


def unit_text(unit: str | None) -> str:
    return printed_units(unit or "")


def which(chosen: Iterable[str], among: Sequence[str]) -> str:
    """Empty if it is all of them."""
    chosen = list(dict.fromkeys(chosen))
    left = [each for each in among if each not in chosen]
    if (len(left) >= len(chosen) - 1 and left) or not set(chosen) <= set(among):
        return ", ".join(chosen)
    return "all but " + ", ".join(left) if left else ""


def page(*blocks: str) -> str:
    return "\n\n".join(block.strip() for block in (NOTICE, *blocks) if block) + "\n"
