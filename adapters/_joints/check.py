"""Checks a scene's `joints`, and names the kinds that take a field given to the wrong one."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from pydantic.alias_generators import to_camel

from shaftnet.core._base.errors import ModelError, short_repr
from shaftnet.core._declaration.checker import Checker
from shaftnet.core._declaration.document import Entry
from shaftnet.core._declaration.element import element_type
from shaftnet.core._declaration.sizes import plausible

from .._common.geometry import ZERO, dot, minus, unit
from .model import JOINT, VECTORS, JointFields

_OTHER_NAMES = {"minAngle": "limitMin", "maxAngle": "limitMax", "ends": "pathEnds"}
_SHORTEST_RUN = 1e-9
_HALF_TURN = 180
_GOALS = {"velocity": "motor_velocity", "position": "motor_target"}


def check_joints(data: Mapping[str, Any], checker: Checker) -> list[JointFields]:
    entries = checker.list_of_tables(data, "joints", JOINT)
    checker.require_distinct_names(entries, "joint")
    joints = []
    for entry in entries:
        label = JointFields.label(entry.get("name"))
        problems = [*_refuse_foreign(entry), *_respell(entry)]
        try:
            joints.append(joint := plausible(JointFields(**entry)))
            problems += _conflicts(joint)
        except ModelError as error:
            checker.problems += (text.replace("pathEnds", "ends") for text in error.problems)
        checker.problems += (f"{label}: {problem}" for problem in problems)
    return joints


def _refuse_foreign(entry: Entry) -> Iterator[str]:
    """Removes and reports each key that only other kinds of joint take."""
    if not JOINT.choose(entry):
        return
    kind = entry["kind"]
    for key in list(entry):
        spelled = to_camel(key) if "_" in key else key
        takers = [other for other, each in JOINT.tables.items() if spelled in each.keys]
        if takers and kind not in takers:
            yield (
                f"{key} = {short_repr(entry.pop(key))}: a {kind} joint does not take it; "
                f"remove it (it is for: {', '.join(takers)})"
            )


def _is_component(key: str) -> bool:
    return key[:-1] in VECTORS and key[-1] in "XYZ"


def _respell(entry: Entry) -> Iterator[str]:
    """Gives each field its one name, and gathers `axisX` and its like into vectors."""
    attributes = element_type(JointFields).attributes
    for key in [key for key in entry if attributes.get(key) == "path_ends"]:
        yield f"{key} = {short_repr(entry.pop(key))}: unknown field; did you mean `ends`?"
    stated = {attributes.get(key) for key in entry}
    for key in [key for key in entry if key in _OTHER_NAMES or _is_component(key)]:
        name, value = _OTHER_NAMES.get(key, key[:-1]), entry.pop(key)
        if attributes[name] in stated:
            yield f"`{key}` and `{name}` are both given; keep one"
        elif key in _OTHER_NAMES:
            entry[name] = value
        else:
            # Not the default's other parts: `axisZ = 1` would give a diagonal.
            entry.setdefault(name, [0, 0, 0])["XYZ".index(key[-1])] = value


def _conflicts(joint: JointFields) -> Iterator[str]:
    if joint.limit_min > joint.limit_max:
        yield f"limitMin = {joint.limit_min:g} is above limitMax = {joint.limit_max:g}; swap them"
    for axis, limit in joint.axis_limits.items():
        if limit.min > limit.max:
            yield f"axisLimits: {axis}: min = {limit.min:g} is above max = {limit.max:g}; swap them"
    for key in ("axis_limits", "axis_motors"):
        for axis in getattr(joint, key):
            if axis not in joint.free_axes:
                free = ", ".join(joint.free_axes) or "none"
                yield f"{to_camel(key)}: this joint holds {axis}; name a free axis ({free})"
    for axis in joint.free_axes:
        motor = joint.axis_motors.get(axis)
        yielding = "yield_force" if axis.startswith("lin") else "yield_torque"
        has_motor = (motor.mode if motor else joint.motor_mode) != "none"
        has_spring = joint.stiffness > 0 or joint.damping > 0
        if getattr(joint, yielding) and (has_motor or has_spring):
            yield (
                f"an axis takes one of a yield, a motor and a spring; remove `{to_camel(yielding)}`"
                + (", and cap the motor with `motorMaxForce`" if has_motor else ", or the spring")
            )
            break
    yield from _idle_motor_fields(joint)
    for key in ("swing_limit", "twist_limit"):
        if (limit := getattr(joint, key)) > _HALF_TURN:
            yield (
                f"{to_camel(key)} = {limit:g}: give at most {_HALF_TURN} degrees, "
                "which is half of the whole range"
            )
    for key in ("region", "remote_region"):
        if (region := getattr(joint, key)) and (region.box is None) == (region.nearest is None):
            yield f"{to_camel(key)}: give one of `box` and `nearest`"
    if joint.kind == "rope" and joint.max_distance is None:
        yield "`maxDistance` is missing; add it (the rope's length, in m)"
    if joint.kind == "rail":
        yield from path_problems(joint.path, joint.closed)
    if joint.closed and "path_ends" in joint.model_fields_set:
        yield "a closed path has no `ends`; remove one of the two"


def _idle_motor_fields(joint: JointFields) -> Iterator[str]:
    """Reports a target or a velocity that the motor's mode ignores.

    It passes if the mode and that mode's own goal are stated: then it is meant for later.
    """
    stated = joint.model_fields_set
    for mode, goal in _GOALS.items():
        if not getattr(joint, goal) or mode == joint.motor_mode:
            continue
        if "motor_mode" not in stated:
            yield (
                f'`{to_camel(goal)}` does nothing without `motorMode`; add motorMode = "{mode}", '
                'or "none" to start with the motor off'
            )
        elif (needed := _GOALS.get(joint.motor_mode)) and needed not in stated:
            yield (
                f"a {joint.motor_mode} motor follows `{to_camel(needed)}`, not "
                f"`{to_camel(goal)}`; add that, or change `motorMode`"
            )


def path_problems(path: Sequence[Sequence[float]], closed: bool) -> Iterator[str]:
    points, needed = list(path), 3 if closed else 2
    if len(points) < needed:
        yield f"`path` has {len(points)} points; give at least {needed}"
        return
    for number, (before, after) in enumerate(pairwise(points), start=1):
        if math.dist(before, after) < _SHORTEST_RUN:
            yield f"path: points {number} and {number + 1} are together; remove one"
    if closed and math.dist(points[0], points[-1]) < _SHORTEST_RUN:
        yield "path: the last point repeats the first; remove it, since `closed` joins them"
    for number in range(0, len(points)) if closed else range(1, len(points) - 1):
        before, here, after = (points[(number + side) % len(points)] for side in (-1, 0, 1))
        if dot(unit(minus(before, here), ZERO), unit(minus(after, here), ZERO)) > 1 - 1e-6:
            yield f"path: it turns back on itself at point {number + 1}; add points to round it"
