"""Users' names as identifiers, for the places that take nothing else."""

import re
import unicodedata
import uuid
from collections.abc import Callable, Iterable, Sequence

from shaftnet.core._base.variable import Variable

# Simulink makes MATLAB names from a model identifier, and those end at 63 characters.
_LONGEST_MODEL_IDENTIFIER = 48
_WINDOWS_DEVICE = re.compile(r"aux|con|nul|prn|com\d|lpt\d", re.IGNORECASE)


def identifier(name: str, fallback: str = "x") -> str:
    """ASCII letters, digits and underscores, starting with a letter."""
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"\W+", "_", unaccented).strip("_")
    return plain if plain[:1].isalpha() else fallback + plain


def model_identifier(name: str) -> str:
    """Names an FMU's files, and Windows cannot unpack a file that is named as a device."""
    plain = identifier(name, "network")[:_LONGEST_MODEL_IDENTIFIER]
    return plain + "_network" if _WINDOWS_DEVICE.fullmatch(plain) else plain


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
    # A part named "maxStep" would make that name both a number and a structure.
    scalars = {variable.name for variable in variables if "." not in variable.name}
    plain = unique_identifiers(
        (variable.owner for variable in variables if variable.owner),
        lambda name: stem + "_" if (stem := identifier(name)) in scalars else stem,
    )

    def structured(variable: Variable) -> str:
        pieces = variable.name.split(".")
        if variable.owner:
            # An output's owner follows "parts" or "links"; any other variable starts with it.
            pieces[variable.role == "output"] = plain[variable.owner]
        return ".".join(pieces)

    return [structured(variable) for variable in variables]


def guid_from(digest: bytes) -> str:
    return "{" + str(uuid.UUID(bytes=digest[:16], version=5)) + "}"
