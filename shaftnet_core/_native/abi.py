"""The kernel's constants, structs and functions, read from kernel.h so that they are stated once.

tests/core/test_abi.py checks this reading against the compiler's.
"""

import ctypes
import re
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

SOURCE_FOLDER = Path(__file__).parent / "c"

_HEADER = re.sub(r"/\*.*?\*/", "", (SOURCE_FOLDER / "kernel.h").read_text("utf-8"), flags=re.S)
_DECLARATION = re.compile(r"\s*(?:const )?(\w+) (\*?)(\w+)")


def _declared(declarations: list[str]) -> dict[str, tuple[str, bool]]:
    """Each name's C type, and whether it is a pointer."""
    found = {}
    for text in declarations:
        if not (match := _DECLARATION.fullmatch(text)):
            raise SyntaxError(f"kernel.h: cannot read {text.strip()!r}; write `type name`")
        found[match[3]] = match[1], bool(match[2])
    return found


CONSTANTS: dict[str, int] = {
    name: value
    for body in re.findall(r"typedef enum \{(.*?)\}", _HEADER, re.S)
    for value, name in enumerate(re.findall(r"\w+", body))
}
MACROS = {name: float(value) for name, value in re.findall(r"#define (SN_\w+) (\d\S*)", _HEADER)}
STACK_DEPTH, UNLIMITED = MACROS["SN_STACK_DEPTH"], MACROS["SN_UNLIMITED"]

MEMBERS = {
    name: _declared(body.split(";")[:-1])
    for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", _HEADER, re.S)
}
TYPES: dict[str, Any] = {
    "void": None,
    "double": ctypes.c_double,
    "int32_t": ctypes.c_int32,
    "uint8_t": ctypes.c_uint8,
    "size_t": ctypes.c_size_t,
    "sn_status": ctypes.c_int,
}


def _ctype(c_type: str, is_pointer: bool) -> Any:
    if is_pointer:
        return ctypes.c_char_p if c_type == "char" else ctypes.c_void_p
    return TYPES[c_type]


for _name, _members in MEMBERS.items():
    _fields = [(member, _ctype(*declared)) for member, declared in _members.items()]
    TYPES[_name] = type(_name, (ctypes.Structure,), {"_fields_": _fields})


def signatures() -> dict[str, list[Any]]:
    """The ctypes of each function's result and then of its arguments."""
    found = {}
    for head, arguments in re.findall(r"^SN_API (.*?)\((.*?)\);", _HEADER, re.S | re.M):
        declared = _declared([head, *arguments.split(",")])
        found[next(iter(declared))] = [_ctype(*each) for each in declared.values()]
    return found


def struct(c_type: str, **members: Any) -> Any:
    """A struct that points into the arrays among `members`. The caller keeps those alive."""
    return TYPES[c_type](
        **{name: m.ctypes.data if isinstance(m, np.ndarray) else m for name, m in members.items()}
    )


@cache
def dtype(c_type: str) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(TYPES[c_type])
    return found


def offset(c_type: str, member: str) -> int:
    """In doubles. A compensated sum's offset is that of its value."""
    return int(getattr(TYPES[c_type], member).offset) // ctypes.sizeof(ctypes.c_double)
