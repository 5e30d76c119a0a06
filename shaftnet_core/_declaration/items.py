"""The items of lists, such as a curve's points, that are expressions of parameters."""

from collections.abc import Callable, Iterator
from typing import Any

from .._base.errors import short_repr
from .expression import is_meant_as_expression, names_anything

# The indices and keys that lead to an item.
ItemPath = tuple[int | str, ...]
ValueOf = Callable[[str], float | None]

_MOST_LEVELS = 3


def named_items(value: object, path: ItemPath = ()) -> Iterator[tuple[ItemPath, str]]:
    """Each item that names anything. Raises ValueError for a faulty expression."""
    # Text that is in no list is something else, such as a unit.
    if isinstance(value, str) and any(isinstance(key, int) for key in path):
        try:
            if is_meant_as_expression(value) and names_anything(value):
                yield path, value
        except ValueError as hint:
            raise ValueError(f"{short_repr(value)}: {hint}") from None
    elif isinstance(value, list | tuple | dict) and len(path) < _MOST_LEVELS:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            if type(item) is not float:
                yield from named_items(item, (*path, key))


def item_name(name: str, path: ItemPath) -> str:
    """As an FMU spells it, counting from 1."""
    return name + "".join(f"[{key + 1}]" if isinstance(key, int) else f".{key}" for key in path)


def parameter_value(text: str, value_of: ValueOf) -> float:
    if (value := value_of(text)) is None:
        raise ValueError(
            f"{short_repr(text)}: may name only parameters, and must be finite; check each name "
            "against `parameters`"
        )
    return value


def with_values(written: Any, value_of: ValueOf) -> Any:
    """A copy of lists and tables, with a number for each named item. Raises ValueError."""
    values = {path: parameter_value(text, value_of) for path, text in named_items(written)}

    def copied(value: Any, path: ItemPath) -> Any:
        if isinstance(value, dict) and len(path) < _MOST_LEVELS:
            return {key: copied(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list) and len(path) < _MOST_LEVELS:
            return [copied(item, (*path, n)) for n, item in enumerate(value)]
        return values.get(path, value)

    return copied(written, ())
