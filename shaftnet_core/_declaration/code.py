"""Compiles formulas to instructions for the kernel's stack machine."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby

from .._base.errors import ModelError
from .._native import abi
from .formula import Formula, LookupTable, nodes, packed

Instruction = tuple[int, int, int]  # as sn_instruction
# A distinct value within a formula: its instruction, and the numbers of its operands.
_Value = tuple[Instruction, tuple[int, ...]]

_END, _KEEP, _RECALL = (abi.CONSTANTS["SN_OP_" + name] for name in ("END", "KEEP", "RECALL"))
_KEPT_COUNT = int(abi.MACROS["SN_KEPT_COUNT"])
_COMMUTING = abi.CONSTANTS["SN_OP_ADD"], abi.CONSTANTS["SN_OP_MULTIPLY"]
_WHOLE, _WHERE = abi.CONSTANTS["SN_OP_WHOLE"], abi.CONSTANTS["SN_OP_WHERE"]
# For each operand of a WHERE.
_SKIPS = 0, abi.CONSTANTS["SN_OP_SKIP_FIRST"], abi.CONSTANTS["SN_OP_SKIP_SECOND"]
_LEAST_SKIPPED = 4
_SKIP_UNLESS_NEW = abi.CONSTANTS["SN_OP_SKIP_UNLESS_NEW"]
_FIELD_BITS = int(abi.MACROS["SN_FIELD_BITS"])


def _by_operation(pattern: str) -> dict[int, int]:
    """The constants whose names fit `pattern`, each by the operation that it is named after."""
    matches = filter(None, (re.fullmatch(pattern, name) for name in abi.CONSTANTS))
    return {abi.CONSTANTS["SN_OP_" + match[1]]: abi.CONSTANTS[match[0]] for match in matches}


_BANKS = _by_operation(r"SN_BANK_(\w+)")
_READING, _PUSHING = _by_operation(r"SN_OP_(\w+)_READ"), _by_operation(r"SN_OP_PUSH_THEN_(\w+)")


def _from_bank(operation: int, push: Instruction) -> Instruction:
    """`operation`, on the number that `push` would push."""
    source, index, member = push
    return operation, member if source == _WHOLE else index, _BANKS[source]


def _fields_read(formula: Formula) -> int:
    """As SN_FIELD_BITS. A lookup table's items are fields that have no fixed place."""
    bits = 0
    for node in nodes(formula):
        if node.operation == "LOOKUP":
            return (1 << _FIELD_BITS) - 1
        if node.operation == "FIELD":
            bits |= 1 << min(node.index, _FIELD_BITS - 1)
    return bits


def _stored_in(store: Formula) -> tuple[str, int, int] | None:
    """Its coefficient. Memories may read each other, so they all count as one place."""
    is_memory = store.operation in ("STORE_MEMORY", "STORE_SHARED")
    return None if is_memory else (store.operation, store.index, store.member)


class _Place(int):
    """An index into the constants, which changes when its code is included in another."""


class Code:
    """The instructions and constants of all of a model's formulas."""

    def __init__(self) -> None:
        self.instructions: list[Instruction] = []
        self.constants: list[float] = []
        # A number goes by its hexadecimal text, which tells -0 from 0.
        self._places: dict[str | LookupTable, int] = {}

    def add(self, formulas: Iterable[Formula]) -> int:
        """Appends the formulas as one program, and returns where it starts. Each works out its
        repeated parts once. They share none with each other, since each may store a new value."""
        start = len(self.instructions)
        for formula in formulas:
            self._emit(self._distinct_values(formula))
        self.instructions.append((_END, 0, 0))
        return start

    def add_refresh(self, stores: Sequence[Formula]) -> int:
        """As `add`, but the kernel skips each store whose place no new field affects."""
        start = len(self.instructions)
        fields: Counter[tuple[str, int, int] | None] = Counter()
        for store in stores:
            fields[_stored_in(store)] |= _fields_read(store)
        for bits, run in groupby(stores, lambda store: fields[_stored_in(store)]):
            first = len(self.instructions)
            for store in run:
                self._emit(self._distinct_values(store))
            if bits:
                guard = _SKIP_UNLESS_NEW, len(self.instructions) - first, bits
                self.instructions.insert(first, guard)
        self.instructions.append((_END, 0, 0))
        return start

    def include(self, other: "Code") -> int:
        """Appends the other's programs, and returns how far their starts move."""
        start = len(self.instructions)
        moved = {place: self._place(key) for key, place in other._places.items()}
        self.instructions += [
            (each[0], moved[each[1]], each[2]) if type(each[1]) is _Place else each
            for each in other.instructions
        ]
        return start

    def _place(self, key: str | LookupTable) -> int:
        if key not in self._places:
            self._places[key] = _Place(len(self.constants))
            self.constants += [float.fromhex(key)] if isinstance(key, str) else packed(key)
        return self._places[key]

    def _instruction(self, node: Formula) -> Instruction:
        index = node.index
        if node.table or node.operation == "CONSTANT":
            index = self._place(node.table or node.constant.hex())
        return abi.CONSTANTS["SN_OP_" + node.operation], index, node.member

    def _distinct_values(self, formula: Formula) -> list[_Value]:
        """Each after its operands, so the last is the formula's own."""
        numbers: dict[_Value, int] = {}
        number_of: dict[int, int] = {}
        for node in nodes(formula):
            value = self._instruction(node), tuple(number_of[id(each)] for each in node.operands)
            number_of[id(node)] = numbers.setdefault(value, len(numbers))
        return list(numbers)

    def _append(self, instruction: Instruction) -> None:
        """Joins it with the pushes before it where it can, since each dispatch takes time."""
        code, operation = self.instructions, instruction[0]
        if operation in _READING and code[-1][0] in _BANKS:
            instruction = _from_bank(_READING[operation], code.pop())
            if operation in _PUSHING and code[-1][0] in _BANKS:
                code[-1] = _from_bank(_PUSHING[operation], code[-1])
        code.append(instruction)

    def _guard(self, skip: int, start: int) -> None:
        """Lets the kernel skip the branch that runs from `start` to here."""
        if (length := len(self.instructions) - start) >= _LEAST_SKIPPED:
            self.instructions.insert(start, (skip, length, 0))

    def _emit(self, values: list[_Value]) -> None:
        uses_left = Counter(number for _, operands in values for number in operands)
        kept: dict[int, int] = {}
        free: list[int] = []
        # Each value, its depth, its SN_OP_SKIP if it is a branch, and once begun, where it starts.
        pending: list[tuple[int, int, int, int | None]] = [(len(values) - 1, 1, 0, None)]
        kept_at: dict[int, int] = {}
        while pending:
            number, depth, skip, start = pending.pop()
            instruction, operands = values[number]
            if depth > abi.STACK_DEPTH or len(kept) > _KEPT_COUNT:
                raise ModelError("a formula is too deeply nested for the kernel; split it up")
            if number in kept:
                self.instructions.append((_RECALL, kept[number], 0))
                uses_left[number] -= 1
                if not uses_left[number]:
                    free.append(kept.pop(number))
                    del kept_at[number]
            elif operands and start is None:
                pending.append((number, depth, skip, len(self.instructions)))
                # A last operand that is a plain read needs no instruction of its own.
                is_read = [values[each][0][0] in _BANKS for each in operands]
                if instruction[0] in _COMMUTING and is_read == [True, False]:
                    operands = operands[::-1]
                skips = _SKIPS if instruction[0] == _WHERE else (0,) * len(operands)
                order = reversed(list(enumerate(operands)))
                pending += [(each, depth + n, skips[n], None) for n, each in order]
            else:
                self._append(instruction)
                uses_left[number] -= 1
                # A plain read is as quick as a recall.
                if operands and uses_left[number] > 0:
                    kept[number] = free.pop() if free else len(kept)
                    kept_at[number] = len(self.instructions)
                    self.instructions.append((_KEEP, kept[number], 0))
                # A branch must run if it keeps a value for what follows.
                if skip and start is not None and max(kept_at.values(), default=-1) < start:
                    self._guard(skip, start)
