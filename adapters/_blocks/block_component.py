"""A user's block, loaded from its source file and put behind the Component interface."""

import copy
import difflib
import hashlib
import math
import pickle
import sys
import traceback
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from shaftnet.core._base.errors import ModelError, SimulationError, short_repr, suggest
from shaftnet.core._base.units import split_quantity
from shaftnet.core._base.variable import Role, Variable
from shaftnet.core._declaration.fields import Switch, number_in
from shaftnet.core._runtime.variables import camel

from .block import Block, DataFile, Input, Output, Parameter
from .module import Module

Declaration = Input | Output | Parameter | DataFile


def _explain(error: Exception, file: str) -> str:
    """An exception in the user's code, with the last line of theirs that it passed through."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == file]
    place = f"{Path(file).name}, line {frames[-1].lineno}: " if frames else ""
    return f"{place}{type(error).__name__}: {error}"


def load_block_class(file: Path, source: bytes, class_name: str) -> type[Block]:
    """Runs `source` as a module named for its contents, so that no two files can be confused."""
    module_name = "shaftnet_block_" + hashlib.sha256(source).hexdigest()[:24]
    if module_name not in sys.modules:
        module = sys.modules[module_name] = types.ModuleType(module_name)
        module.__file__ = str(file)
        try:
            exec(compile(source, str(file), "exec", dont_inherit=True), vars(module))
        except BaseException as error:
            del sys.modules[module_name]
            if not isinstance(error, Exception):
                raise
            hint = "correct it there"
            if isinstance(error, ModuleNotFoundError):
                hint = "a block is one file, which imports only installed packages"
            raise ModelError(f"{_explain(error, str(file))}; {hint}") from None
    blocks = {
        name: value
        for name, value in vars(sys.modules[module_name]).items()
        if isinstance(value, type) and issubclass(value, Block) and value not in (Block, Module)
    }
    if class_name not in blocks:
        raise ModelError(
            f"{file.name} has no subclass of shaftnet.adapters.Block named {class_name!r}; "
            + suggest(class_name, blocks)
        )
    if blocks[class_name].step is Block.step:
        raise ModelError(f"{class_name} has no `step`; add `def step(self, step):`")
    for method in ("to_application", "to_source"):
        if getattr(blocks[class_name], method, None) is getattr(Module, method):
            raise ModelError(
                f"{class_name} has no `{method}`; "
                f"add `def {method}(self, source, application, step):`"
            )
    return blocks[class_name]


def declarations(block_class: type[Block]) -> dict[str, tuple[str, Declaration]]:
    """The name that files use -> the Python attribute and its declaration."""
    members = {name: v for base in reversed(block_class.__mro__) for name, v in vars(base).items()}
    found: dict[str, tuple[str, Declaration]] = {}
    taken = ("time", "start", "step", *("source", "application") * issubclass(block_class, Module))
    for attribute, declared in members.items():
        if isinstance(declared, Declaration):
            name = camel(attribute) if "_" in attribute else attribute
            if name in found or name in taken:
                raise ModelError(
                    f"{block_class.__name__}.{attribute}: the name is taken; rename it"
                )
            found[name] = attribute, declared
    return found


def _parameter_value(declared: Parameter | DataFile, given: Any) -> Any:
    """Checks that a value has the type of the parameter's default."""
    default = getattr(declared, "default", None)
    if isinstance(declared, DataFile):
        return Path(given)
    like = given if default is None else default
    if default is None and declared.unit and isinstance(given, str) and split_quantity(given):
        like = 0.0
    if isinstance(like, bool):
        return Switch("").check(given)
    if isinstance(like, str):
        if not isinstance(given, str):
            raise ValueError("give text, in quotes")
        return given
    if isinstance(like, list | tuple):
        if not isinstance(given, list | tuple):
            raise ValueError("give a list")
        return [_parameter_value(Parameter("", declared.unit), item) for item in given]
    return number_in(declared.unit, given)


def _starting_values(
    declared: Mapping[str, tuple[str, Declaration]], parameters: Mapping[str, Any]
) -> dict[str, Any]:
    settable = [name for name, (_, d) in declared.items() if not isinstance(d, Output)]
    problems = [
        f"parameter {name!r}: no such variable; {suggest(name, settable)}"
        for name in parameters
        if name not in settable
    ]
    values = {}
    for name, (_, declaration) in declared.items():
        if isinstance(declaration, Input | Output):
            declaration = Parameter(
                declaration.meaning, declaration.unit, default=declaration.start
            )
        given = parameters.get(name, getattr(declaration, "default", None))
        if given is None:
            problems.append(f"parameter {name!r} is missing; add it ({declaration.meaning})")
            continue
        try:
            values[name] = _parameter_value(declaration, given)
        except ValueError as hint:
            problems.append(f"{name} = {short_repr(given)}: {hint}")
    if problems:
        raise ModelError(*problems)
    return values


def _variable(name: str, declared: Input | Output | Parameter, value: float) -> Variable:
    role: Role = "input" if isinstance(declared, Input) else "fixed"
    return Variable(
        name,
        "output" if isinstance(declared, Output) else role,
        meaning=declared.meaning,
        unit=declared.unit,
        is_boolean=isinstance(value, bool),
        discrete=isinstance(value, bool) or getattr(declared, "discrete", False),
        start=None if isinstance(declared, Output) else float(value),
    )


class BlockComponent:
    def __init__(self, block_class: type[Block], parameters: Mapping[str, Any]) -> None:
        """`parameters` may also give inputs their start values. Files are given by full path."""
        declared = declarations(block_class)
        self.values = _starting_values(declared, parameters)
        self._file = sys.modules[block_class.__module__].__file__ or ""
        self._block: Block = self._call_user_code(block_class)
        self._block.time = 0.0
        self.variables: list[Variable] = []
        self._attributes: list[str] = []
        self._files: dict[str, Path] = {}
        for name, (attribute, declaration) in declared.items():
            value = self.values[name]
            setattr(self._block, attribute, copy.deepcopy(value))
            if isinstance(declaration, DataFile):
                self._files[attribute] = value
            elif isinstance(value, bool | float):
                self.variables.append(_variable(name, declaration, value))
                self._attributes.append(attribute)
        self._outputs = [n for n, v in enumerate(self.variables) if v.role == "output"]
        self._time_error = 0.0

    def _call_user_code(self, call: Callable[..., Any], *arguments: object) -> Any:
        try:
            return call(*arguments)
        except Exception as error:
            raise SimulationError(_explain(error, self._file)) from error

    def _check_outputs(self) -> None:
        for position in self._outputs:
            value = getattr(self._block, self._attributes[position])
            try:
                number = value if math.isfinite(value) else math.nan
                hint = self.variables[position].hint_for(number)
            except (TypeError, OverflowError):
                hint = "give a number"
            if hint:
                raise SimulationError(
                    f"self.{self._attributes[position]} = {short_repr(value)}: {hint}"
                )

    def _check_spelling(self, new_attributes: list[str]) -> None:
        """A misspelt output would silently become an attribute of its own."""
        outputs = [self._attributes[position] for position in self._outputs]
        for name in new_attributes:
            if close := difflib.get_close_matches(name, outputs, n=1, cutoff=0.85):
                raise SimulationError(
                    f"step() assigns self.{name}; did you mean `{close[0]}`? If not, give "
                    f"self.{name} a value in start()"
                )

    def set(self, variable: int, value: float) -> None:
        is_boolean = self.variables[variable].is_boolean
        setattr(self._block, self._attributes[variable], bool(value) if is_boolean else value)

    def get(self, variable: int) -> float:
        return float(getattr(self._block, self._attributes[variable]))

    def start(self, time: float) -> None:
        self._block.time = time
        self._call_user_code(self._block.start)
        self._check_outputs()

    def step(self, step: float) -> None:
        time = self._block.time
        attribute_count = len(vars(self._block))
        if self._call_user_code(self._block.step, step) is not None:
            raise SimulationError(
                "step() returned a value; assign the outputs, as self.name = value"
            )
        if len(vars(self._block)) > attribute_count:
            self._check_spelling(list(vars(self._block))[attribute_count:])
        self._check_outputs()
        # A compensated sum, so that sixty steps of 1/60 s pass a test for `time >= 1`.
        advance = step - self._time_error
        self._block.time = time + advance
        self._time_error = (self._block.time - time) - advance

    def save(self) -> bytes:
        # The data files' paths are left out, as they change each time that the FMU is unpacked.
        state = {name: v for name, v in vars(self._block).items() if name not in self._files}
        saved: bytes = self._call_user_code(lambda: pickle.dumps((state, self._time_error)))
        return saved

    def restore(self, saved: bytes) -> None:
        state, self._time_error = pickle.loads(saved)
        self._block.__dict__ = state | self._files
