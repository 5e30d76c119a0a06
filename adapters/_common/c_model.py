"""A model that C steps: its kind's sources and structs, and its own tables and variables."""

import ctypes
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic.alias_generators import to_snake

from shaftnet.core._base.variable import Variable
from shaftnet.core._native import abi

from .variable_list import VariableList

_COMMON = Path(__file__).parent / "c"
_FROM_KERNEL = (
    "steppable.h",
    "arithmetic.h",
    "expr_maths.c",
    "expr_coefficients.h",
    "expr_table.c",
)
_DECLARATION = re.compile(r"\s*(?:const )?(\w+) (\*?)(.*)", re.S)
_MEMBER = re.compile(r"(\w+)(?:\[(\d+)\])?")


@dataclass(frozen=True)
class Kind:
    """`<name>.c` defines the sn_steppable `sn_<name>`, and `<name>.h` its `sn_<name>_model`."""

    name: str
    # The package whose folder `c` holds them. A path would not survive being sent to a cluster.
    package: str
    # The kind whose source and header its own include.
    base: "Kind | None" = None

    @property
    def folder(self) -> Path:
        return Path(str(resources.files(self.package)), "c")

    @property
    def source(self) -> Path:
        return self.folder / f"{self.name}.c"

    @property
    def sources(self) -> list[Path]:
        """`source` and all that it includes."""
        if self.base:
            return [*sorted(self.folder.glob("*.[ch]")), *self.base.sources]
        own = sorted([*self.folder.glob("*.[ch]"), *_COMMON.glob("*.[ch]")])
        return [*own, *(abi.SOURCE_FOLDER / name for name in _FROM_KERNEL)]

    # Cached outside the instance, since these types cannot be pickled.
    @property
    @cache  # noqa: B019
    def structs(self) -> dict[str, Any]:
        """The header's structs as ctypes. Each has `pointees`, the C type behind each pointer."""
        header = self.source.with_suffix(".h").read_text("utf-8")
        header = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
        structs = dict(self.base.structs) if self.base else {}
        for body, name in re.findall(r"typedef struct \{(.*?)\} (\w+);", header, re.S):
            fields, pointees = [], {}
            for c_type, pointer, members in (
                _DECLARATION.findall(d)[0] for d in body.split(";")[:-1]
            ):
                item = ctypes.c_void_p if pointer else structs.get(c_type) or abi.TYPES[c_type]
                for member, length in _MEMBER.findall(members):
                    fields.append((member, item * int(length) if length else item))
                    if pointer:
                        pointees[member] = c_type
            structs[name] = type(
                name, (ctypes.Structure,), {"_fields_": fields, "pointees": pointees}
            )
        return structs

    def table(self, c_type: str, rows: Sequence[Iterable[object]]) -> NDArray[Any]:
        """An array of structs. A row lists where its members are, as mappings or as objects with
        such attributes. The first that has a member gives it."""
        table = np.zeros(len(rows), np.dtype(self.structs[c_type]))
        for member in table.dtype.names if rows else ():
            table[member] = [_member(row, member) for row in rows]
        return table

    def place(self, c_type: str, path: str) -> int:
        """The offset, in doubles, of a member such as "motion.centre"."""
        struct, offset = self.structs[c_type], 0
        for member in path.split("."):
            offset += getattr(struct, member).offset
            struct = dict(struct._fields_)[member]
        return offset // ctypes.sizeof(ctypes.c_double)

    def length(self, c_type: str) -> int:
        """In doubles."""
        return ctypes.sizeof(self.structs[c_type]) // ctypes.sizeof(ctypes.c_double)


def _member(row: Iterable[object], name: str) -> object:
    for source in row:
        if isinstance(source, Mapping):
            if name in source:
                return source[name]
        elif hasattr(source, name):
            return getattr(source, name)
    raise KeyError(name)


class PlacedVariables(VariableList):
    """Variables with their places in a kind's state."""

    def __init__(self, kind: Kind) -> None:
        super().__init__()
        self._kind = kind
        self.places: list[int] = []

    def place(
        self,
        group: str,
        owner: str,
        fields: Sequence[Variable],
        c_type: str,
        first: int,
        member: str | None = None,
    ) -> None:
        """Adds the variables of the struct that starts at `first`. They fill its `member` in order,
        or else each is the member that has its name."""
        self.add(group, owner, fields)
        for n, field in enumerate(fields):
            path = member or to_snake(field.name)
            self.places.append(first + self._kind.place(c_type, path) + (n if member else 0))

    def initial(self, length: int) -> NDArray[np.float64]:
        """A state in which each variable has its start value."""
        state = np.zeros(length)
        state[self.places] = self.values
        return state


@dataclass(frozen=True)
class CModel:
    kind: Kind
    # The members of the kind's model: its numbers, and the tables that it points to.
    numbers: Mapping[str, float]
    tables: Mapping[str, NDArray[Any]]
    variables: Sequence[Variable]
    # The index of each variable, for `set` or `get`.
    places: Sequence[int]

    @property
    def c_type(self) -> str:
        return f"sn_{self.kind.name}_model"

    def struct(self) -> Any:
        """The model for C. It points into `tables`."""
        pointers = {name: table.ctypes.data for name, table in self.tables.items()}
        return self.kind.structs[self.c_type](**self.numbers, **pointers)

    def fingerprint(self) -> bytes:
        """Differs for any two models, or versions of the C, whose states differ in meaning."""
        tables = (table.tobytes() for table in self.tables.values())
        sources = (source.read_bytes() for source in self.kind.sources)
        return b"".join([repr((self.numbers, self.variables)).encode(), *tables, *sources])
