"""Warns of a percentage that a model, or `set`, gives for a share."""

from collections.abc import Iterator
from functools import cache

from .._base.shares import share_warning
from .._compiler.tables import Lowered
from .._declaration.element import Element, element_type
from .._declaration.fields import Number
from .._model.model import Overlay
from .variables import camel


@cache
def _shares(kind: type[Element]) -> list[str]:
    fields = element_type(kind).fields.items()
    return [name for name, field in fields if isinstance(field, Number) and field.share]


def authored_shares(lowered: Lowered) -> Iterator[str]:
    for name, place in lowered.elements.items():
        for field in _shares(type(place.element)):
            if value := getattr(place.element, field):
                yield from share_warning(f"{name}.{camel(field)}", value)


def changed_shares(lowered: Lowered, changes: Overlay) -> Iterator[str]:
    for name, values in changes.items():
        if name not in lowered.elements:
            continue
        for field in _shares(type(lowered.elements[name].element)):
            if value := values.get(field):
                yield from share_warning(f"{name}.{camel(field)}", value)
