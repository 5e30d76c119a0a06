"""The kernel's enums and structs, read from its header so that they are declared once."""

import ctypes
import re
from pathlib import Path
from typing import Any

import numpy as np

SOURCE_FOLDER = Path(__file__).parent / "c"

_HEADER = re.sub(r"/\*.*?\*/", "", (SOURCE_FOLDER / "kernel.h").read_text("utf-8"), flags=re.S)
_MEMBER = re.compile(r"(?:const )?(\w+) (\*?)(\w+);")

CONSTANTS: dict[str, int] = {
    name: value
    for body in re.findall(r"typedef enum \{(.*?)\}", _HEADER, re.S)
    for value, name in enumerate(re.findall(r"\w+", body))
}
_LIMITS = dict(re.findall(r"#define (SN_\w+) (\d\S*)", _HEADER))
STACK_DEPTH = int(_LIMITS["SN_STACK_DEPTH"])
UNLIMITED = float(_LIMITS["SN_UNLIMITED"])

# struct -> member -> (C type, whether it is a pointer)
MEMBERS: dict[str, dict[str, tuple[str, bool]]] = {
    name: {member: (kind, bool(star)) for kind, star, member in _MEMBER.findall(body)}
    for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", _HEADER, re.S)
}

TYPES: dict[str, Any] = {"double": ctypes.c_double, "int32_t": ctypes.c_int32}
for _name, _members in MEMBERS.items():
    _fields = [
        (member, ctypes.c_void_p if is_pointer else TYPES[kind])
        for member, (kind, is_pointer) in _members.items()
    ]
    TYPES[_name] = type(_name, (ctypes.Structure,), {"_fields_": _fields})


def dtype(c_type: str) -> np.dtype[Any]:
    found: np.dtype[Any] = np.dtype(TYPES[c_type])
    return found


def offset(struct: str, member: str) -> int:
    """In doubles. A compensated sum's offset is that of its value."""
    return int(getattr(TYPES[struct], member).offset) // ctypes.sizeof(ctypes.c_double)
