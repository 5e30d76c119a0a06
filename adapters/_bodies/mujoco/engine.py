"""The sub-step loop in c/, which is compiled against MuJoCo's headers on first use."""

import ctypes
import sys
from array import array
from ctypes import c_double, c_void_p
from enum import IntEnum
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from shaftnet.core._base.arrays import Array
from shaftnet.core._base.optional import import_mujoco

from ..._common.c_component import library
from ..._common.c_model import Kind
from ..._common.geometry import Pose
from ..linkage import BODIES

ENGINE = Kind("engine", __package__, BODIES)

# These two follow the enums of engine.c and world_calls.c.
PartKind = IntEnum(
    "PartKind",
    "AXIS_JOINT SPRING ROPE RAIL JOINTS MESH WINCH PORT PORTS GAUGE PUSH MOTOR TURN BLADE",
    start=0,
)
Failure = IntEnum(
    "Failure", "RAISED FATAL WARNED OVERFLOWED UNMET MADE_ENERGY BAD_START FORCED PARTED"
)


def _mujoco_folder() -> Path:
    return Path(import_mujoco().__file__).parent


@cache
def engine() -> ctypes.CDLL:
    """Its calls keep Python's lock, which guards the world that MuJoCo's errors go to."""
    return library(ENGINE, _mujoco_folder() / "include", ctypes.PyDLL)


def address_of(function: Any) -> int | None:
    return ctypes.cast(function, c_void_p).value


@cache
def foreign_calls() -> dict[str, Any]:
    """The members of sn_world that point at MuJoCo's functions and at the C library's."""
    patterns = ("libmujoco*", "mujoco.dll")
    mujoco = ctypes.CDLL(str(next(p for each in patterns for p in _mujoco_folder().glob(each))))
    calls = ENGINE.structs["sn_mujoco"]
    is_windows = sys.platform == "win32"
    runtime = ctypes.CDLL("msvcrt" if is_windows else None)
    return {
        "mj": calls(*(address_of(mujoco[name]) for name, _ in calls._fields_)),
        "set_jump": address_of(runtime["_setjmp"]),
        "long_jump": address_of(runtime["longjmp" if is_windows else "_longjmp"]),
    }


def new(c_type: str, **members: Any) -> Any:
    """A struct of engine.h."""
    return ENGINE.structs[c_type](**members)


def new_array(c_type: str, count: int) -> Any:
    return (ENGINE.structs[c_type] * count)()


def call(name: str, *arguments: Any) -> None:
    """Calls a function that cannot fail. Structs and arrays go by reference."""
    engine()[name](*map(_argument, arguments))


def _argument(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return c_void_p(value.ctypes.data)
    if isinstance(value, float):
        return c_double(value)
    return value if isinstance(value, int) else ctypes.byref(value)


def doubles(struct: Any, member: str) -> Array:
    """A view of a member that holds only doubles."""
    field = getattr(type(struct), member)
    return np.frombuffer(struct, float, field.size // 8, field.offset)


def as_pose(struct: Any) -> Pose:
    x, y, z, a, b, c, d, e, f, g, h, i = array("d", bytes(struct))
    return Pose((x, y, z), ((a, b, c), (d, e, f), (g, h, i)))
