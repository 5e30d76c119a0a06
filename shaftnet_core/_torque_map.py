"""A source's torque over rpm and throttle, given in place or as a CSV file."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from ._fields import Field, finite

_KEYS = ("rpm", "throttle", "torque")


@dataclass(frozen=True)
class TorqueMap(Field):
    def check(self, value: object) -> dict[str, Any]:
        if isinstance(value, str | os.PathLike):
            from ._map_file import read_torque_map

            return dict(zip(_KEYS, read_torque_map(value), strict=True))
        if not isinstance(value, Mapping) or value.keys() != set(_KEYS):
            raise ValueError("give a CSV file's path, or a table of `rpm`, `throttle` and `torque`")
        try:
            rpms, throttles = (tuple(map(finite, value[key])) for key in _KEYS[:2])
            torques = tuple(tuple(map(finite, row)) for row in value["torque"])
        except (TypeError, ValueError):
            raise ValueError(
                "give `rpm` and `throttle` as lists of finite numbers, and `torque` as a list of "
                "such lists"
            ) from None
        for key, axis in (("rpm", rpms), ("throttle", throttles)):
            if not axis or any(after <= before for before, after in pairwise(axis)):
                raise ValueError(f"give `{key}` in rising order")
        if max(map(abs, throttles)) > 1:
            raise ValueError("keep `throttle` within ±1: full throttle is 1, so write 0.5, not 50")
        if [len(row) for row in torques] != [len(throttles)] * len(rpms):
            raise ValueError(
                f"give `torque` {len(rpms)} rows, one for each rpm, of {len(throttles)} values, "
                "one for each throttle"
            )
        return dict(zip(_KEYS, (rpms, throttles, torques), strict=True))

    def json_schema(self) -> dict[str, Any]:
        axis = {"type": "array", "items": {"type": "number"}, "minItems": 1}
        table = {
            "type": "object",
            "properties": {
                "rpm": axis,
                "throttle": axis,
                "torque": {"type": "array", "items": axis},
            },
            "required": list(_KEYS),
            "additionalProperties": False,
        }
        return {"anyOf": [{"type": "string"}, table]}


def anchor_map_paths(data: Mapping[str, Any], folder: Path) -> None:
    """Makes the paths in a model or scene file start from its folder."""
    networks = data.get("networks")
    for network in (data, *(networks if isinstance(networks, list) else ())):
        parts = network.get("parts") if isinstance(network, Mapping) else None
        for part in parts if isinstance(parts, list) else ():
            if isinstance(part, dict) and isinstance(part.get("map"), str):
                part["map"] = str(folder / part["map"])
