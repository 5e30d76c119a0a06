"""A map of torque over rpm and throttle, given in the model or as a table."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from .._base.errors import ModelError
from .._base.variable import Variable
from .._declaration.fields import NUMBER_SCHEMA, Field, TextError, item_in
from .._tables.columns import Columns
from .._tables.grids import read_grid
from .._tables.lookups import FILE_SCHEMAS, Quantity, file_and_columns
from .torque_curve import RPM, TORQUE

# Rising rpms, rising throttles, and `torques[i][j]` in N·m at `rpms[i]` and `throttles[j]`.
_Map = tuple[tuple[float, ...], tuple[float, ...], tuple[tuple[float, ...], ...]]

_THROTTLE = Quantity(Variable("throttle", "input"), ("pedal", "accelerator", "app", "tps", "load"))
_KEYS = ("rpm", "throttle", "torque")


class TorqueMap(Field):
    is_read_from_path = True

    def check(self, value: object) -> dict[str, Any]:
        if table := file_and_columns(value):
            return dict(zip(_KEYS, read_torque_map(*table), strict=True))
        if not isinstance(value, Mapping) or value.keys() != set(_KEYS):
            raise ValueError("give a CSV file's path, or a table of `rpm`, `throttle` and `torque`")
        try:
            rpms = tuple(item_in("rpm", rpm) for rpm in value["rpm"])
            throttles = tuple(item_in(None, throttle) for throttle in value["throttle"])
            torques = tuple(tuple(item_in("N.m", each) for each in row) for row in value["torque"])
        except TextError:
            raise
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
        axis = {"type": "array", "items": NUMBER_SCHEMA, "minItems": 1}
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
        return {"anyOf": [*FILE_SCHEMAS, table]}


def read_torque_map(source: object, columns: Columns = None) -> _Map:
    rpms, throttles, torques = read_grid(source, RPM, _THROTTLE, TORQUE, columns)
    # Nothing but a percentage ends at just 100.
    throttles = throttles / 100 if throttles[-1] == 100 else throttles
    if (most := max(throttles, key=abs)) > 1 or most < -1:
        raise ModelError(
            f"throttle = {most:g}: full throttle is 1; write 0.5 or 50%, not 50, or state "
            'columns = { throttle = "throttle [%]" } beside `file`'
        )
    return tuple(rpms.tolist()), tuple(throttles.tolist()), tuple(map(tuple, torques.tolist()))
