"""The errors that users meet, and the wording they share."""

import difflib
import reprlib
import traceback
from collections.abc import Iterable, Sequence

_MOST_NAMES_LISTED = 12


class ModelError(ValueError):
    """A model, a file or an argument is wrong.

    Args:
        *problems: One sentence for each mistake, with its cause and its cure. They are kept as the
            attribute `problems`.
    """

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(self.problems)

    def within(self, place: object) -> "ModelError":
        """Returns a copy whose problems all start with `place`, such as a file's name."""
        return ModelError(*(f"{place}: {problem}" for problem in self.problems))


class SimulationError(RuntimeError):
    """Valid input that could not be run: an overflow, a failed FMU, a kernel that won't build."""


def explained(error: BaseException) -> str:
    """The message of one of these errors, or the traceback of any other."""
    if isinstance(error, ModelError | SimulationError):
        return str(error)
    return "an unexpected exception:\n" + "".join(traceback.format_exception(error)).rstrip()


def first_few(names: Sequence[str], most: int) -> str:
    """As in "a, b and 3 more"."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def suggest(name: object, known: Iterable[str]) -> str:
    """The hint for an unknown name: the closest known name, or else a list of them."""
    candidates = list(known)
    # In `pack.soc`, an owner that exists is surer than any likeness of spelling.
    if owner := str(name).split(".")[-2:-1]:
        candidates = [c for c in candidates if owner[0] in c.split(".")[:-1]] or candidates
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    if close := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"did you mean `{by_lower_case[close[0]]}`?"
    if not candidates:
        return "there are none"
    listed = ", ".join(f"`{candidate}`" for candidate in candidates[:_MOST_NAMES_LISTED])
    return f"use one of {listed}" + (", …" if len(candidates) > _MOST_NAMES_LISTED else "")


def check_choice(option: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ModelError(f"{option} = {short_repr(value)}: not offered; {suggest(value, choices)}")


_shortener = reprlib.Repr()
_shortener.maxstring = _shortener.maxother = 60


def short_repr(value: object) -> str:
    """A value as it appears in a message."""
    return repr(float(value)) if isinstance(value, float) else _shortener.repr(value)
