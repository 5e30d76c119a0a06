"""A network's tables as C source. Nothing else in an export is generated code."""

import math
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

from numpy.typing import NDArray

from shaftnet.core import _abi
from shaftnet.core._lowering import Lowered
from shaftnet.core._variables import Binding

from ._description import fmi_type

_PLAIN_BYTES = frozenset(range(0x20, 0x7F)) - set(b'"\\?')


def c_string(text: str | None) -> str:
    if text is None:
        return "NULL"
    characters = (chr(b) if b in _PLAIN_BYTES else f"\\{b:03o}" for b in text.encode())
    return '"' + "".join(characters) + '"'


def _array(c_type: str, name: str, items: Iterable[str]) -> str:
    return f"static const {c_type} {name}[] = {{\n    " + ",\n    ".join(items) + "\n};\n"


def _table_lines(table: NDArray[Any]) -> list[str]:
    # Hexadecimal floats are exact, whatever the compiler and its locale.
    if table.dtype.names:
        items = ["{" + ", ".join(map(str, record)) + "}" for record in table.tolist()]
    else:
        items = [v.hex() if isinstance(v, float) else str(v) for v in table.tolist()]
    per_line = 16 if table.dtype.kind == "i" else 4
    return [", ".join(items[i : i + per_line]) for i in range(0, len(items), per_line)]


def _model_source(lowered: Lowered, prefix: str) -> list[str]:
    members = [f".{name} = {count}" for name, count in lowered.counts.items()]
    blocks = []
    for name, table in lowered.tables.items():
        c_type, _ = _abi.MEMBERS["sn_model"][name]
        # C has no empty arrays.
        lines = _table_lines(table) or ["{0}" if table.dtype.names else "0"]
        blocks.append(_array(c_type, f"{prefix}_{name}", lines))
        members.append(f".{name} = {prefix}_{name}")
    body = textwrap.indent(",\n".join(members), "    ")
    return [*blocks, f"static const sn_model {prefix}_model = {{\n{body}\n}};\n"]


def _limit(limit: float, fault: str) -> str:
    if math.isfinite(limit):
        return f"{float(limit).hex()}, {c_string(fault)}"
    return f"{math.copysign(sys.float_info.max, limit).hex()}, NULL"


def tables_source(
    lowered: Lowered, bindings: Sequence[Binding], names: Sequence[str], guid: str, prefix: str
) -> str:
    """Defines the sn_interface `<prefix>_interface`, in which `bindings` go by `names`."""
    rules: dict[str, int] = {}
    variables = []
    for binding, name in zip(bindings, names, strict=True):
        variable = binding.variable
        low = _limit(variable.minimum, variable.low_fault)
        high = _limit(variable.maximum, variable.high_fault)
        rule = f"{{{low}, {high}, {c_string(variable.zero_fault)}}}"
        variables.append(
            f"{{{c_string(name)}, SN_{variable.role.upper()}, SN_{fmi_type(variable).upper()}, "
            f"{binding.index}, {rules.setdefault(rule, len(rules))}}}"
        )
    # The output after an alarm's holds its code only in the step that raised it.
    alarms = [
        f"{{{binding.index + 1}, {code}, {c_string(text)}}}"
        for binding in bindings
        for code, text in enumerate(binding.variable.alarms, start=1)
    ]
    return "\n".join(
        [
            *_model_source(lowered, prefix),
            _array("sn_rule", f"{prefix}_rules", rules),
            _array("sn_variable", f"{prefix}_variables", variables),
            _array("sn_alarm", f"{prefix}_alarms", [*alarms, "{0, 0, NULL}"]),
            f"static const sn_interface {prefix}_interface = {{\n"
            f"    {c_string(guid)}, &{prefix}_model, {prefix}_rules,\n"
            f"    {len(variables)}, {prefix}_variables, {prefix}_alarms\n}};\n",
        ]
    )
