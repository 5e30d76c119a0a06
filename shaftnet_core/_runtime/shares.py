"""Warns of a percentage that a model, or `set`, gives for a share."""

from collections.abc import Iterator
from functools import cache

from .._base.shares import is_share, share_warning
from .._compiler.tables import Lowered
from .._declaration.element import Element, element_type
from .._declaration.fields import Number
from .._model.model import Overlay
from .variables import camel


@cache
def _shares(kind: type[Element]) -> dict[str, str]:
    """The meaning of each of its fields that is a share."""
    fields = element_type(kind).fields.items()
    return {name: f.meaning for name, f in fields if isinstance(f, Number) and is_share(f.meaning)}


def authored_shares(lowered: Lowered) -> Iterator[str]:
    for name, place in lowered.elements.items():
        for field, meaning in _shares(type(place.element)).items():
            if value := getattr(place.element, field):
                yield from share_warning(f"{name}.{camel(field)}", meaning, value)


def changed_shares(lowered: Lowered, changes: Overlay) -> Iterator[str]:
    for name, values in changes.items():
        if name not in lowered.elements:
            continue
        for field, meaning in _shares(type(lowered.elements[name].element)).items():
            if value := values.get(field):
                yield from share_warning(f"{name}.{camel(field)}", meaning, value)
