"""A model's tables as C source. Nothing else in an export is generated code."""

import math
import re
import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from shaftnet.adapters._common.c_model import CModel
from shaftnet.core._base.variable import Role, Variable
from shaftnet.core._compiler.tables import Lowered
from shaftnet.core._native import abi
from shaftnet.core._runtime.variables import Binding, with_hidden_alarms

from .._format.model_description import fmi_type

# Gives the C that defines a table, from its items' C type, its name and its numbers.
TableWriter = Callable[[str, str, NDArray[Any]], str]

# These three are as in interface.h, which tests/core/test_abi.py checks.
_NAMES_PER_GROUP = 16
_TYPES = ("Real", "Boolean", "Integer")
_VARIABLE = np.dtype([(member, np.int32) for member in ("role", "type", "index", "rule")])

# Quotes, backslashes, the ? of trigraphs, and all that is not printable ASCII, NUL apart.
_NOT_PLAIN = re.compile(rb"[^\0 !#->@-\[\]-~]")
_role_type_and_limits = attrgetter(
    "role", "is_boolean", "is_integer", "minimum", "maximum", "zero_hint"
)


@dataclass(frozen=True)
class Composite(CModel):
    """A model whose struct also points to other models, and to the names for its messages."""

    members: Sequence[Lowered | CModel]
    names: Sequence[str]


def kind_name(model: Lowered | CModel) -> str:
    return "network" if isinstance(model, Lowered) else model.kind.name


def c_string(text: str | None) -> str:
    if text is None:
        return "NULL"
    escaped = _NOT_PLAIN.sub(lambda found: b"\\%03o" % found[0][0], text.encode())
    return '"' + escaped.decode().replace("\0", "\\000") + '"'


def _array(c_type: str, name: str, items: Iterable[str]) -> str:
    return f"static const {c_type} {name}[] = {{\n    " + ",\n    ".join(items) + "\n};\n"


def _initialiser(value: Any) -> str:
    """A number, or a struct or an array of such."""
    if isinstance(value, tuple | np.ndarray):
        return "{" + ", ".join(map(_initialiser, value)) + "}"
    return value.hex() if isinstance(value, float) else str(value)


def spelled_out(c_type: str, name: str, table: NDArray[Any]) -> str:
    """A table with its numbers written out, in plain C99."""
    members = table.dtype.names
    item = "{" + ", ".join(["%s"] * len(members)) + "}" if members else "%s"
    if not len(table):
        # C has no empty arrays.
        return _array(c_type, name, ["{0}" if members else "0"])
    if members and any(table.dtype[member] != np.int32 for member in members):
        return _array(c_type, name, map(_initialiser, table.tolist()))
    numbers = (table.view(np.int32) if members else table).tolist()
    if table.dtype.kind == "f":
        # Hexadecimal floats are exact, whatever the compiler and its locale.
        numbers = map(float.hex, numbers)
    per_line = 16 if table.dtype.kind in "iu" else 4
    full_lines, rest = divmod(len(table), per_line)
    lines = [", ".join([item] * per_line)] * full_lines + [", ".join([item] * rest)] * bool(rest)
    return _array(c_type, name, lines) % tuple(numbers)


def _model_source(model: Lowered | CModel, prefix: str, write: TableWriter) -> list[str]:
    numbers: Mapping[str, float]
    if isinstance(model, CModel):
        struct, numbers = model.c_type, model.numbers
        c_types = model.kind.structs[struct].pointees
    else:
        struct, numbers = "sn_model", model.counts
        c_types = {name: c_type for name, (c_type, _) in abi.MEMBERS[struct].items()}
    members = [f".{name} = {_initialiser(number)}" for name, number in numbers.items()]
    blocks = []
    for name, table in model.tables.items():
        blocks.append(write(c_types[name], f"{prefix}_{name}", table))
        members.append(f".{name} = {prefix}_{name}")
    if isinstance(model, Composite):
        entries = []
        for number, member in enumerate(model.members):
            blocks += _model_source(member, f"{prefix}_{number}", write)
            entries.append(f"{{&sn_{kind_name(member)}, &{prefix}_{number}_model, NULL}}")
        blocks.append(_array("sn_scene_member", f"{prefix}_members", entries))
        blocks.append(_array("char *const", f"{prefix}_subjects", map(c_string, model.names)))
        members += f".members = {prefix}_members", f".names = {prefix}_subjects"
    body = textwrap.indent(",\n".join(members), "    ")
    return [*blocks, f"static const {struct} {prefix}_model = {{\n{body}\n}};\n"]


def _limit(limit: float, hint: str) -> str:
    if math.isfinite(limit):
        return f"{float(limit).hex()}, {c_string(hint)}"
    return f"{math.copysign(sys.float_info.max, limit).hex()}, NULL"


def _rule(variable: Variable) -> str:
    low = _limit(variable.minimum, variable.minimum_hint)
    high = _limit(variable.maximum, variable.maximum_hint)
    return f"{{{low}, {high}, {c_string(variable.zero_hint)}}}"


def _variable_table(bindings: Sequence[Binding]) -> tuple[NDArray[Any], Iterable[str]]:
    """The sn_variable of each binding, and the C text of the sn_rules that they index."""
    rules: dict[str, int] = {}
    numbers: dict[object, int] = {}
    records: list[tuple[int, ...]] = []
    record_of_each = []
    for variable in (binding.variable for binding in bindings):
        # Most variables share their record with others, so each record is worked out only once.
        if (key := _role_type_and_limits(variable)) not in numbers:
            numbers[key] = len(records)
            role, kind = get_args(Role).index(variable.role), _TYPES.index(fmi_type(variable))
            records.append((role, kind, 0, rules.setdefault(_rule(variable), len(rules))))
        record_of_each.append(numbers[key])
    table = np.array(records, _VARIABLE)[record_of_each]
    table["index"] = [binding.index for binding in bindings]
    return table, rules


class Tables:
    """The sn_interface `<prefix>_interface`, in which `bindings` go by `names`."""

    def __init__(
        self,
        lowered: Lowered | CModel,
        bindings: Sequence[Binding],
        names: Sequence[str],
        guid: str,
        prefix: str,
    ) -> None:
        self._lowered, self._prefix = lowered, prefix
        if isinstance(lowered, Lowered):
            watched = with_hidden_alarms(lowered, bindings)
        else:
            watched = [*map(Binding, lowered.variables, lowered.places)]
        self._variables, rules = _variable_table(bindings)
        firsts = range(0, len(names), _NAMES_PER_GROUP)
        groups = (c_string("\0".join(names[n : n + _NAMES_PER_GROUP])) for n in firsts)
        # The output after an alarm's holds its code only in the step that raised it.
        alarms = [
            f"{{{binding.index + 1}, {code}, {c_string(text)}}}"
            for binding in watched
            if binding.variable.alarms
            for code, text in enumerate(binding.variable.alarms, start=1)
        ]
        self._ending = [
            _array("sn_rule", f"{prefix}_rules", rules),
            _array("char *const", f"{prefix}_names", groups),
            _array("sn_alarm", f"{prefix}_alarms", [*alarms, "{0, 0, NULL}"]),
            f"static const sn_interface {prefix}_interface = {{\n"
            f"    {c_string(guid)}, &sn_{kind_name(lowered)}, &{prefix}_model, {prefix}_rules,\n"
            f"    {len(bindings)}, {prefix}_variables, {prefix}_names, {prefix}_alarms\n}};\n",
        ]

    def source(self, write: TableWriter = spelled_out) -> str:
        model = _model_source(self._lowered, self._prefix, write)
        variables = write("sn_variable", f"{self._prefix}_variables", self._variables)
        return "\n".join([*model, variables, *self._ending])
