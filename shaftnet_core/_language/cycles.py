"""A drive cycle: speed and grade over time, built in, from a table file, or stated in place."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .._base.struct import Struct
from .._declaration.fields import NUMBER_SCHEMA, Field
from .._declaration.formula import LookupTable
from .values import number_in_si

CYCLE = "cycle"
_UNITS = {"time": "s", "speed": "m/s", "grade": "1"}

# The NEDC of UN Regulation 83, as the seconds that each operation takes and the km/h it ends at.
# A gear change holds the speed on the way up.
_URBAN = (
    *((11, 0), (4, 15), (8, 15), (2, 10), (3, 0)),
    *((21, 0), (5, 15), (2, 15), (5, 32), (24, 32), (8, 10), (3, 0)),
    *((21, 0), (5, 15), (2, 15), (9, 35), (2, 35), (8, 50), (12, 50)),
    *((8, 35), (13, 35), (2, 35), (7, 10), (3, 0), (7, 0)),
)
_EXTRA_URBAN = (
    *((20, 0), (5, 15), (2, 15), (9, 35), (2, 35), (8, 50), (2, 50), (13, 70), (50, 70)),
    *((8, 50), (69, 50), (13, 70), (50, 70), (35, 100), (30, 100), (20, 120), (10, 120)),
    *((16, 80), (8, 50), (10, 0), (20, 0)),
)
_BUILT_IN = {"nedc": ((0, 0), *_URBAN * 4, *_EXTRA_URBAN)}


class CycleField(Field):
    is_read_from_path = True

    def names_a_file(self, text: str) -> bool:
        return text.lower() not in _BUILT_IN

    def check(self, value: object) -> object:
        return value

    def json_schema(self) -> dict[str, Any]:
        from .._tables.lookups import FILE_SCHEMAS

        numbers = {"type": "array", "items": NUMBER_SCHEMA}
        stated = {
            "type": "object",
            "properties": dict.fromkeys(_UNITS, numbers),
            "required": ["time", "speed"],
            "additionalProperties": False,
        }
        return {"anyOf": [*FILE_SCHEMAS, stated]}


class Cycle(Struct):
    tables: Mapping[str, LookupTable]  # the speed and the grade, over time
    duration: float
    # As a file holds it. One that was read from a file has its numbers, so that it can travel.
    written: str | Mapping[str, Any]


def read_cycle(given: object) -> Cycle:
    from .._tables.cycle_files import read_cycle_file
    from .._tables.lookups import file_and_columns

    name = given.lower() if isinstance(given, str) else ""
    stated: dict[str, Any]
    if name in _BUILT_IN:
        seconds, speeds = np.array(_BUILT_IN[name], float).T
        stated = {"time": seconds.cumsum(), "speed": speeds / 3.6}
    elif isinstance(given, str) and not (Path(given).suffix or Path(given).exists()):
        raise ValueError(
            'no such file, and only "nedc" is built in; give the path of the cycle\'s table, or '
            "for a steady speed that of a file with the rows `time [s],speed [km/h]`, `0,120` and "
            "`600,120`"
        )
    elif source := file_and_columns(given):
        stated = read_cycle_file(*source)
    elif isinstance(given, Mapping) and {"time", "speed"} <= given.keys() <= _UNITS.keys():
        stated = dict(given)
    else:
        raise ValueError('give "nedc", a file\'s path, or lists of `time`, `speed` and any `grade`')
    written = {key: _numbers(key, items) for key, items in stated.items()}
    times = written["time"]
    if len(times) < 2 or times[-1] <= 0:
        raise ValueError("it ends at its start; give two rows or more")
    if len(set(map(len, written.values()))) > 1 or sorted(times) != times:
        raise ValueError("give `time` in rising order, and the other lists a value for each time")
    tables = {"grade": LookupTable([0], [0])}
    tables |= {key: LookupTable(times, each) for key, each in written.items() if key != "time"}
    return Cycle(tables, times[-1], name if name in _BUILT_IN else written)


def _numbers(key: str, items: object) -> list[float]:
    if isinstance(items, str | Mapping) or not isinstance(items, Iterable):
        raise ValueError(f"give `{key}` as a list")
    try:
        return [item if type(item) is float else number_in_si(item, _UNITS[key]) for item in items]
    except ValueError as hint:
        raise ValueError(f"{key}: {hint}") from None
