"""The parameter bindings of a component or a system: their values, prefixes and mappings."""

import contextlib
import xml.etree.ElementTree as ET
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr

from .._format.archive import Archive, open_archive
from .elements import (
    Transformation,
    Units,
    file_at,
    number,
    read_xml,
    required,
    tag,
    transformation_in,
    units_in,
)

_TYPES = {
    "ParameterSet": "application/x-ssp-parameter-set",
    "ParameterMapping": "application/x-ssp-parameter-mapping",
}
_TRUTHS = {"true": 1.0, "1": 1.0, "false": 0.0, "0": 0.0}


class Bound(NamedTuple):
    """A value for the variable of that name. Text is a string, or an enumeration's item."""

    name: str
    value: float | str
    unit: str | None
    units: Units
    transformation: Transformation = Transformation()


def _content(element: ET.Element, wanted: str, archive: Archive, fmu: Path | None) -> ET.Element:
    """The set or the mapping that `element` holds or names."""
    if (kind := element.get("type", _TYPES[wanted])) != _TYPES[wanted]:
        raise ModelError(f"a {tag(element)} has the type {kind!r}; give it as SSP's own {wanted}")
    if not (source := element.get("source")):
        # Written by hand, the entries often stand there with no set round them.
        return next(element.iterfind(f".//{{*}}{wanted}"), element)
    is_in_fmu = fmu and element.get("sourceBase") == "component"
    with open_archive(fmu) if fmu and is_in_fmu else contextlib.nullcontext(archive) as holder:
        root = read_xml(holder, file_at(holder, source))
    if tag(root) != wanted:
        raise ModelError(f"{source}: is no {wanted}; name the right file")
    return root


def _values(parameter_set: ET.Element, prefix: str, units: Units) -> Iterator[Bound]:
    units = units | units_in(parameter_set)
    for parameter in parameter_set.iterfind(".//{*}Parameter"):
        name = prefix + required(parameter, "name")
        typed = next((each for each in parameter if tag(each) != "Annotations"), parameter)
        text = typed.get("value", "")
        try:
            if tag(typed) in ("Real", "Integer"):
                yield Bound(name, number(typed, "value"), typed.get("unit"), units)
            elif tag(typed) in ("String", "Enumeration"):
                yield Bound(name, text, None, units)
            elif tag(typed) == "Boolean" and text in _TRUTHS:
                yield Bound(name, _TRUTHS[text], None, units)
            else:
                raise ModelError(
                    f"{tag(typed)} value = {short_repr(text)}: give a Real, an Integer, a String, "
                    "an Enumeration, or a Boolean that is true or false"
                )
        except ModelError as error:
            raise error.within(f"parameter {name!r}") from None


def bound_values(
    owner: ET.Element, archive: Archive, units: Units, fmu: Path | None = None
) -> Iterator[Bound]:
    """In the order of their precedence, with the strongest last. `fmu` is a component's own."""
    for binding in owner.iterfind("{*}ParameterBindings/{*}ParameterBinding"):
        parameter_set = _content(binding, "ParameterSet", archive, fmu)
        values = {
            each.name: each for each in _values(parameter_set, binding.get("prefix", ""), units)
        }
        if (stated := binding.find("{*}ParameterMapping")) is None:
            yield from values.values()
        else:
            mapping = _content(stated, "ParameterMapping", archive, fmu)
            # With a mapping, only what it maps is applied.
            for entry in mapping.iterfind("{*}MappingEntry"):
                if each := values.get(required(entry, "source")):
                    target = required(entry, "target")
                    yield each._replace(name=target, transformation=transformation_in(entry))
