"""Compiles formulas to instructions for the kernel's stack machine."""

from collections import Counter
from collections.abc import Iterable

from .._base.errors import ModelError
from .._native import abi
from .formula import Formula, LookupTable, nodes, packed

Instruction = tuple[int, int, int]  # as sn_instruction
# A distinct value within a formula: its instruction, and the numbers of its operands.
_Value = tuple[Instruction, tuple[int, ...]]

_END, _KEEP, _RECALL = (abi.CONSTANTS["SN_OP_" + name] for name in ("END", "KEEP", "RECALL"))
_KEPT_COUNT = int(abi.MACROS["SN_KEPT_COUNT"])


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

    def _instruction(self, node: Formula) -> Instruction:
        index = node.index
        if node.table or node.operation == "CONSTANT":
            key = node.table or node.constant.hex()
            if key not in self._places:
                self._places[key] = len(self.constants)
                self.constants += packed(node.table) if node.table else [node.constant]
            index = self._places[key]
        return abi.CONSTANTS["SN_OP_" + node.operation], index, node.member

    def _distinct_values(self, formula: Formula) -> list[_Value]:
        """Each after its operands, so the last is the formula's own."""
        numbers: dict[_Value, int] = {}
        number_of: dict[int, int] = {}
        for node in nodes(formula):
            value = self._instruction(node), tuple(number_of[id(each)] for each in node.operands)
            number_of[id(node)] = numbers.setdefault(value, len(numbers))
        return list(numbers)

    def _emit(self, values: list[_Value]) -> None:
        uses_left = Counter(number for _, operands in values for number in operands)
        kept: dict[int, int] = {}
        free: list[int] = []
        pending = [(len(values) - 1, 1, False)]
        while pending:
            number, depth, is_ready = pending.pop()
            instruction, operands = values[number]
            if depth > abi.STACK_DEPTH or len(kept) > _KEPT_COUNT:
                raise ModelError("a formula is too deeply nested for the kernel; split it up")
            if number in kept:
                self.instructions.append((_RECALL, kept[number], 0))
                uses_left[number] -= 1
                if not uses_left[number]:
                    free.append(kept.pop(number))
            elif operands and not is_ready:
                pending.append((number, depth, True))
                pending += reversed([(each, depth + n, False) for n, each in enumerate(operands)])
            else:
                self.instructions.append(instruction)
                uses_left[number] -= 1
                # A plain read is as quick as a recall.
                if operands and uses_left[number] > 0:
                    kept[number] = free.pop() if free else len(kept)
                    self.instructions.append((_KEEP, kept[number], 0))
