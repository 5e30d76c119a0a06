"""Users' names as identifiers, for the places that take nothing else."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

from shaftnet.core._component import Variable


def identifier(name: str, fallback: str = "x") -> str:
    """ASCII letters, digits and underscores, starting with a letter."""
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"\W+", "_", unaccented).strip("_")
    return plain if plain[:1].isalpha() else fallback + plain


def unique_identifiers(
    names: Iterable[str], convert: Callable[[str], str] = identifier
) -> dict[str, str]:
    """A name that is an identifier already keeps it; others are numbered where they collide."""
    converted = {name: convert(name) for name in names}
    taken = {name for name, plain in converted.items() if name == plain}
    next_number: dict[str, int] = {}
    for name, stem in converted.items():
        if name == stem:
            continue
        plain = stem
        while plain in taken:
            next_number[stem] = next_number.get(stem, 1) + 1
            plain = f"{stem}_{next_number[stem]}"
        taken.add(plain)
        converted[name] = plain
    return converted


def structured_names(variables: Sequence[Variable]) -> list[str]:
    """The variables' names in FMI's structured convention, with no quoting."""
    plain = unique_identifiers(variable.owner for variable in variables if variable.owner)

    def structured(variable: Variable) -> str:
        pieces = variable.name.split(".")
        if variable.owner:
            # An output's owner follows "parts" or "links"; any other variable starts with it.
            pieces[variable.role == "output"] = plain[variable.owner]
        return ".".join(pieces)

    return [structured(variable) for variable in variables]
