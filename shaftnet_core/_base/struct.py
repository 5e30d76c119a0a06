"""A frozen dataclass that is quick to define, for the many that importing shaftnet defines."""

from dataclasses import dataclass, fields
from inspect import get_annotations
from typing import Any, ClassVar, dataclass_transform


@dataclass_transform(frozen_default=True)
class Struct:
    """Each subclass is a dataclass, which mypy holds frozen.

    `dataclass(frozen=True)` compiles six methods for each class. Here only `__init__` is compiled,
    and only for a class that adds fields.
    """

    _field_names: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if get_annotations(cls):
            # Given no docstring, `dataclass` takes as long again to write one.
            cls.__doc__ = cls.__doc__ or cls.__name__
            made: Any = dataclass(cls, eq=False, repr=False)
            cls._field_names = tuple(field.name for field in fields(made))

    def _field_values(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self._field_names])

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._field_values() == other._field_values()

    def __hash__(self) -> int:
        return hash(self._field_values())

    def __repr__(self) -> str:
        listed = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._field_names)
        return f"{type(self).__qualname__}({listed})"
