"""Turns a scene's ground, bodies, wheels and markers into a checked model."""

from collections.abc import Mapping, Sequence
from typing import Any

from .._checker import Checker
from ._model import (
    LONGEST_TICK,
    WORLD,
    Body,
    BodyModel,
    Ground,
    Marker,
    Patch,
    Suspension,
    WorldSettings,
)

_KEYS = ("gravity", "maxSubStep", "ground", "bodies", "wheels", "markers")


def check_bodies(data: Mapping[str, Any], other_keys: Sequence[str] = ()) -> BodyModel:
    """`other_keys` are left for others to check."""
    checker = Checker()
    top = checker.table("the data", data)
    checker.refuse_other_keys(top, (*_KEYS, *other_keys))
    top = {key: value for key, value in top.items() if key in _KEYS}
    given = top.pop("ground", True)
    has_ground = given is not False
    ground_table = {} if isinstance(given, bool) else checker.table("ground", given)
    patches = checker.build(Patch, checker.take_tables(ground_table, "patches"))
    checker.refuse_other_keys(ground_table, (*Ground.model_fields, "patches"))
    ground = checker.build(Ground, [ground_table])
    body_tables = checker.take_tables(top, "bodies", required=True)
    wheel_tables = checker.take_tables(top, "wheels")
    marker_tables = checker.take_tables(top, "markers")
    settings = checker.build(WorldSettings, [top])
    if settings and (sub_step := settings[0].max_sub_step) > LONGEST_TICK:
        checker.problems.append(f"maxSubStep = {sub_step:g}: give at most 1/30 s")
    bodies = checker.build(Body, body_tables)
    checker.problems += (
        f"{Body.label(body.name)}: {conflict}" for body in bodies for conflict in body.conflicts()
    )
    wheels = checker.build(Suspension, wheel_tables)
    markers = checker.build(Marker, marker_tables)
    named = "body, wheel and marker" if marker_tables else "body and wheel"
    checker.require_distinct_names(body_tables + wheel_tables + marker_tables, named)
    for number, table in enumerate(marker_tables):
        carriers = [{"name": WORLD}, *body_tables, *marker_tables[:number]]
        checker.require_known(Marker, [table], "body", carriers)
    if any(marker.name == WORLD for marker in markers):
        checker.problems.append(f"{Marker.label(WORLD)}: the world has this name; choose another")
    if wheels and not has_ground:
        checker.problems.append("ground = false: wheels need the ground; remove it, or them")
    checker.problems += (
        f"{Body.label(body.name)}: only a moving, rigid body takes wheels; remove them"
        for body in bodies
        if (body.static or body.soft) and any(wheel.body == body.name for wheel in wheels)
    )
    checker.require_known(Suspension, wheel_tables, "body", body_tables)
    checker.finish()
    return BodyModel(settings[0], ground[0], patches, bodies, wheels, markers, has_ground)
