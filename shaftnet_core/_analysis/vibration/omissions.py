"""Names each element that a forced response leaves out or simplifies."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ..._base.arrays import Array
from ..._base.doubts import warn
from ..._base.errors import ModelError
from ..._base.variable import matching
from ..._compiler.tables import ElementOffsets
from ..._declaration.element import expressions_of
from ..._elements.excitations.spectrum import Periodic, spectra
from ..._elements.links.bar import Bar
from ..._elements.links.cardan import Cardan
from ..._native import abi
from ..._runtime.variables import camel
from ..linear.model import LinearModel
from ..topology import HOLD, NONLINEAR, SPRING
from .loads import Sweep

_LOOSE = "passes no vibration, since it slips or is slack, unless it is `locked`"
_FRICTION = "has its dry friction or its efficiency left out"
_BRAKED = "is held fast by its brake, though it is taken to turn"
_PLAY = "is taken as linear, with no play"
_PIECEWISE = "keeps the stiffness that it has at the present windup"
_UNEXCITED = "excites nothing, since `excitations` are given in place of the model's own"
_PRESENT = "keeps the damping that it has at the present speeds"
_COUPLED = "is a free end, without what lies beyond it"
_BY_GROUP = {
    **dict.fromkeys(("engines", "motors", "wheels"), _PRESENT),
    **dict.fromkeys(("flanges", "shafts", "ports", "actuators"), _COUPLED),
}
# The fields that shape the response of an element that excites nothing.
_FELT = ("inertia", "mass", "stiffness", "damping", "drag", "ratio", "throttle")
# The phase of a wave across one element at which its frequency is 1 % off.
_MOST_PHASE = 0.5


def _of_an_exciting_link(sweep: Sweep, offsets: ElementOffsets, is_excited: bool) -> Iterator[str]:
    if not spectra(offsets.element, lambda _: sweep.omega, partial(sweep.value, offsets)):
        return
    if not is_excited:
        yield _UNEXCITED
    elif isinstance(offsets.element, Cardan):
        torque = round(sweep.mean_torques[offsets.first_row], 3) + 0.0
        yield f"has only its second order, and keeps its present mean torque of {torque:.4g} N.m"


def _simplifications(
    sweep: Sweep, group: str, offsets: ElementOffsets, is_excited: bool
) -> Iterator[str]:
    linear, kernel = sweep.linear, sweep.linear.kernel
    if group in _BY_GROUP:
        yield _BY_GROUP[group]
        return
    if group == "bodies" and kernel.requested(offsets.field("drag")):
        yield _PRESENT
    if group == "links":
        yield from _of_an_exciting_link(sweep, offsets, is_excited)
    for attribute in expressions_of(offsets.element):
        varies = ".".join((*offsets.path, camel(attribute))) in kernel.lowered.expressions.varying
        if varies and (isinstance(offsets.element, Periodic) or attribute in _FELT):
            value = sweep.value(offsets, attribute)
            yield f"keeps {camel(attribute)} = {value:.4g}, which its expression gives now"
    rows = kernel.sections()["rows"][offsets.rows.start : offsets.rows.stop]
    for number, row, shape in zip(offsets.rows, rows, offsets.type.equations.rows, strict=True):
        is_on = row["low"] < row["high"] or row["gain"] > 0
        if shape.law == HOLD and is_on and number not in linear.held:
            yield _FRICTION
        elif shape.is_brake and number in linear.held and sweep.ratios[offsets.dofs[0]]:
            yield _BRAKED
        elif shape.is_piece:
            yield _PIECEWISE
        elif shape.law == SPRING and row["stiffness"] and row["high"] - row["low"] <= abi.UNLIMITED:
            yield _PLAY
        elif shape.law == NONLINEAR and group != "parts" and not shape.is_source:
            yield _PRESENT


def warn_of_omissions(sweep: Sweep, neglect: Iterable[str], is_excited: bool) -> list[str]:
    """Returns the lines for the elements to `neglect`, and warns of the others.

    `is_excited` says whether the network's own excitations act.
    """
    linear, lowered = sweep.linear, sweep.linear.kernel.lowered
    try:
        accepted = matching(neglect, lowered.elements, "part or link")
    except ModelError as error:
        raise error.within("neglect") from None
    names: dict[tuple[bool, str], list[str]] = defaultdict(list)
    for group, elements in lowered.groups.items():
        for offsets in elements.values():
            name = ".".join(offsets.path)
            ways = _simplifications(sweep, group, offsets, is_excited)
            for way in [_LOOSE] if name in linear.loose else dict.fromkeys(ways):
                names[name in accepted, way].append(name)
    notes = []
    for (is_accepted, way), each in names.items():
        line = f"in the linear model, {_listed(each)} {way}"
        if is_accepted:
            notes.append(line)
        else:
            warn(f"{line}; check its effect by a run in time, and then list it under `neglect`")
    return notes


def _listed(names: Sequence[str]) -> str:
    return "each of " * (len(names) > 1) + ", ".join(map(repr, names))


def warn_of_coarse_bars(linear: LinearModel, highest: float) -> None:
    """`highest` is the angular frequency of the fastest excitation."""
    for name, link in linear.kernel.lowered.groups["links"].items():
        if isinstance(bar := link.element, Bar):
            phase = highest * bar.length * math.sqrt(bar.density / bar.shear_modulus)
            if (needed := math.ceil(phase / _MOST_PHASE)) > bar.elements:
                warn(
                    f"link {name!r}: its elements are too long for waves of "
                    f"{highest / math.tau:.4g} Hz; give it elements = {needed} or more"
                )


def warn_of_slipping(linear: LinearModel, rpm: Array, torques: Mapping[str, Array]) -> None:
    """`torques` has the vibratory torque of links, over `rpm`."""
    lowered, highs = linear.kernel.lowered, linear.kernel.sections()["rows"]["high"]
    for name, torque in torques.items():
        link = lowered.elements[name]
        shapes = link.type.equations.rows
        if not (shapes and shapes[0].reported_as == "torque" and link.first_row in linear.held):
            continue
        if 0 < (capacity := highs[link.first_row]) < torque.max():
            warn(
                f"link {name!r} is taken to hold, but its vibratory torque passes its capacity of "
                f"{capacity:.4g} at {rpm[np.argmax(torque)]:.5g} rpm; use a run in time there"
            )
