"""What the XML files of SSP have in common."""

import math
import posixpath
import xml.etree.ElementTree as ET
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from shaftnet.core import ModelError
from shaftnet.core._base.errors import short_repr
from shaftnet.core._base.limits import MOST_DESCRIPTION_BYTES, size_text

from .._format.archive import Archive

# Exponents of the SI units, and any factor and offset, by the name of each unit.
Units = dict[str, dict[str, float]]


class Transformation(NamedTuple):
    """factor × value + offset, after any conversion of units."""

    factor: float = 1.0
    offset: float = 0.0
    converts_units: bool = True


def tag(element: ET.Element) -> str:
    return element.tag.rpartition("}")[2]


def required(element: ET.Element, key: str) -> str:
    if not (text := element.get(key)):
        raise ModelError(f"a {tag(element)} has no `{key}`; give it one")
    return text


def number(element: ET.Element, key: str, default: float | None = None) -> float:
    if default is not None and key not in element.attrib:
        return default
    text = required(element, key)
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ModelError(f"{tag(element)} {key} = {short_repr(text)}: give a finite number")


def units_in(root: ET.Element) -> Units:
    neutral = {"factor": 1.0}
    return {
        required(unit, "name"): {
            term: value
            for term in base.attrib
            if (value := number(base, term)) != neutral.get(term, 0)
        }
        for unit in root.iterfind("{*}Units/{*}Unit")
        for base in unit.iterfind("{*}BaseUnit")
    }


def transformation_in(element: ET.Element) -> Transformation:
    """Of a connection or of a mapping's entry."""
    converts = element.get("suppressUnitConversion") not in ("true", "1")
    for child in element:
        if tag(child) == "LinearTransformation":
            return Transformation(number(child, "factor", 1), number(child, "offset", 0), converts)
        if tag(child).endswith("MappingTransformation"):
            raise ModelError(
                f"has a {tag(child)}, and only a LinearTransformation is supported; "
                "map the values inside an FMU"
            )
    return Transformation(converts_units=converts)


def file_at(archive: Archive, uri: str) -> PurePosixPath:
    """The file of the archive that a relative URI names. Nothing outside it is ever read."""
    parts = urlsplit(uri.replace("\\", "/"))
    inside = PurePosixPath(posixpath.normpath(unquote(parts.path)))
    if parts.scheme or parts.netloc or inside not in archive.files:
        raise ModelError(
            f"source = {short_repr(uri)}: is no file in the archive; pack it under resources/"
        )
    return inside


def read_xml(archive: Archive, inside: PurePosixPath) -> ET.Element:
    if (size := archive.files[inside].file_size) > MOST_DESCRIPTION_BYTES:
        raise ModelError(
            f"{inside} has {size_text(size)}, over the limit of "
            f"{size_text(MOST_DESCRIPTION_BYTES)}; export a smaller system"
        )
    try:
        return ET.fromstring(archive.read(inside))
    except (ET.ParseError, LookupError, ValueError) as error:
        raise ModelError(f"{inside}: is no XML ({error}); export it again") from None
