"""Turns users' names into identifiers, for the file formats and tools that require them."""

import re
import unicodedata
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from shaftnet.core import ModelError
from shaftnet.core._base.variable import Variable
from shaftnet.core._coupling.flanges import FLANGE

# Starts the name of each instance that shaftnet's master makes of one of shaftnet's FMUs. Such an
# instance lets its shaft ports' models follow their inputs at once, which FMI has no place for.
# Exported FMUs look for this text (c/instance.c in _builder has it too), so it must stay.
OWN_MASTER = "shaftnet master: "
# Simulink makes MATLAB names from a model identifier, and those end at 63 characters.
_LONGEST_MODEL_IDENTIFIER = 48
_WINDOWS_DEVICE = re.compile(r"aux|con|nul|prn|com\d|lpt\d", re.IGNORECASE)
_STRUCTURED = re.compile(r"[A-Za-z_]\w*(\[\d+(,\d+)*\])?", re.ASCII)


def identifier(name: str, fallback: str = "x") -> str:
    """ASCII letters, digits and underscores, starting with a letter."""
    unaccented = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    plain = re.sub(r"\W+", "_", unaccented).strip("_")
    return plain if plain[:1].isalpha() else fallback + plain


def model_identifier(name: str) -> str:
    """The stem of an FMU's file names. It avoids device names, which Windows cannot unpack."""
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


def element_name(variable: Variable) -> str:
    """The name of the element that a variable belongs to. A flange counts as its part."""
    return variable.owner[0] if variable.owner[1:] == (FLANGE,) else ".".join(variable.owner)


def _structured(name: str) -> str:
    pieces = name.split(".")
    return ".".join(each if _STRUCTURED.fullmatch(each) else identifier(each) for each in pieces)


def structured_names(variables: Sequence[Variable]) -> list[str]:
    """The variables' names in FMI's structured convention, with no quoting."""
    # A part named "maxStep" would make that name both a number and a structure.
    scalars = {variable.name for variable in variables if variable.name == variable.field}
    owners = {variable.owner: variable for variable in variables if variable.owner}
    scopes = dict.fromkeys(variable.scope for variable in variables)
    plain = unique_identifiers(
        [*map(element_name, owners.values()), *(name for scope in scopes for name in scope)],
        lambda name: stem + "_" if (stem := identifier(name)) in scalars else stem,
    )
    renamed = {owner: (plain[element_name(v)], *owner[1:]) for owner, v in owners.items()}
    changed = {owner: new for owner, new in renamed.items() if new != owner}
    names = [
        replace(v, owner=changed.get(v.owner, v.owner), scope=tuple(plain[n] for n in v.scope)).name
        if v.scope or v.owner in changed
        else v.name
        for v in variables
    ]
    # The fields of a component are its author's, as `der(x)` is.
    legal = unique_identifiers(names, _structured)
    return [legal[name] for name in names]


def host_names(variables: Sequence[Variable], naming: str) -> list[str]:
    """The variables' names under "flat" or "structured" naming."""
    names = structured_names(variables) if naming == "structured" else [v.name for v in variables]
    if len(set(names)) < len(names):
        [(shared, _)] = Counter(names).most_common(1)
        raise ModelError(f"two variables would be named {shared!r}; rename something in it")
    return names


def guid_from(digest: bytes) -> str:
    return "{" + str(uuid.UUID(bytes=digest[:16], version=5)) + "}"
