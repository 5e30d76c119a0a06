"""Carries users' subclasses of links through a model's plain data, and gives them a state class."""

import hashlib
import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, field, make_dataclass
from functools import cache
from typing import Annotated, Any

from pydantic.alias_generators import to_camel

from ..._base.errors import ModelError
from ..._base.struct import Struct
from ..._declaration.code import Code
from ..._declaration.element import Element, type_in_use, written_fields
from ..._declaration.equations import KindEquations
from ..outputs import LinkState, Reading

_NewOutputs = tuple[tuple[str, tuple[str, str | None]], ...]


@cache
def built_in_base(kind: type[Element]) -> type[Element]:
    package = __name__.rpartition(".")[0]
    return next(base for base in kind.__mro__ if base.__module__.startswith(package))


def has_own_law(kind: type[Element]) -> bool:
    """False for a built-in kind, and for a subclass that only changes its defaults or checks."""
    base = built_in_base(kind)
    own_classes = kind.__mro__[: kind.__mro__.index(base)]
    is_abstract = base.model_fields["kind"].is_required()
    return base is not kind and (is_abstract or any("declare" in vars(c) for c in own_classes))


class OwnKind(Struct):
    """Stands as the `kind` of a user's link. It is no text, so that no file can take it for one."""

    link: Element

    def __str__(self) -> str:
        """The same for the same law and values, in any process. A sweep resumes by this."""
        eq, code = type_in_use(self.link).equations, Code()
        laws = (row.formula for row in eq.rows if row.formula is not None)
        code.add([*eq.on_start, *eq.on_refresh, *eq.on_tick, *eq.after_each_tick, *laws])
        code.add(eq.outputs.values())
        rows = [(row.law, row.ends, row.leader) for row in eq.rows]
        stated = code.instructions, code.constants, rows, dict(self.link), self.link.constants()
        return hashlib.sha256(repr(stated).encode()).hexdigest()


def own_entry(link: Element, written: Mapping[str, Any]) -> dict[str, Any]:
    """A subclass's table. Where a built-in kind can stand for it, that is a plain one."""
    kind, base = type(link), built_in_base(type(link))
    built_in = base.model_fields
    is_new = written["kind"] != built_in["kind"].default or link.model_fields_set - set(built_in)
    if is_new or has_own_law(kind):
        return {**written, "kind": OwnKind(link)}
    changed = (n for n, info in built_in.items() if kind.model_fields[n].default != info.default)
    defaults = {to_camel(name): getattr(link, name) for name in changed}
    return {key: value for key, value in defaults.items() if value is not None} | dict(written)


def refuse_own_kinds(links: Iterable[Element], holder: str, cure: str) -> None:
    """Raises ModelError for each link whose class `holder` would lose."""
    problems = [
        f"{link.label(entry['name'])}: {holder} cannot hold your class "
        f"{type(link).__name__}; {cure}"
        for link in links
        if isinstance((entry := written_fields(link))["kind"], OwnKind)
    ]
    if problems:
        raise ModelError(*problems)


def with_new_outputs(state_class: type, equations: KindEquations) -> type:
    """The state class, with a field for each output that the equations add to it."""
    new_outputs = tuple(equations.new_outputs.items())
    return _state_class(new_outputs) if new_outputs else state_class


@cache
def _state_class(outputs: _NewOutputs) -> type:
    fields = [(n, Annotated[float, Reading(*note)], field(default=math.nan)) for n, note in outputs]
    # Pickle cannot find this class by its name.
    methods = {"__reduce__": lambda state: (_restored_state, (outputs, asdict(state)))}
    return make_dataclass("LinkState", fields, bases=(LinkState,), namespace=methods, frozen=True)


def _restored_state(outputs: _NewOutputs, values: Mapping[str, Any]) -> object:
    return _state_class(outputs)(**values)
