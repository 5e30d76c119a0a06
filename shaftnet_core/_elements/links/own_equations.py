"""What a user's `declare` gets beyond a built-in one: checks, and the usual outputs for free."""

import functools
import operator
import traceback
from collections.abc import Iterable, Iterator, Mapping

from ..._base.errors import ModelError
from ..._declaration.code import Code
from ..._declaration.element import Element, declared_fields
from ..._declaration.equations import Jacobian, KindEquations, Record
from ..._declaration.fields import End, Field
from ..._declaration.formula import Formula, Term, as_formula, nodes
from ..._declaration.public import Equations
from ..._native import abi
from ..outputs import LinkState, readings

_SPEED, _ANGLE = (abi.offset("sn_dof", member) for member in ("speed", "angle"))
_MOTION = {("DOF", _SPEED), ("DOF", _ANGLE), ("ROW", abi.offset("sn_row", "windup"))}


def _total(terms: Iterable[Term]) -> Formula:
    return functools.reduce(operator.add, map(as_formula, terms), as_formula(0))


def _leaves(*formulas: Formula) -> list[Formula]:
    return [node for formula in formulas for node in nodes(formula) if not node.operands]


class OwnEquations(KindEquations):
    """What a user's `declare` fills in, through `Equations`."""

    def __init__(self, fields: Mapping[str, Field], optional: set[str], end_count: int) -> None:
        super().__init__(fields, optional, end_count)
        self._jacobians: list[Jacobian] = []
        # How many rows there were when each output was stated.
        self._rows_covered: dict[str, int] = {}

    def output(self, **outputs: Term) -> None:
        super().output(**outputs)
        self._rows_covered |= dict.fromkeys(outputs, len(self.rows))

    def _add_row(
        self,
        law: str,
        jacobian: Jacobian,
        limit: Term | tuple[Term, Term],
        leader: int | None,
        reported_as: str,
    ) -> Record:
        if not (isinstance(jacobian, Mapping) and jacobian and set(jacobian) <= set(self.ends)):
            raise ModelError("give a row its ends from `eq.ends` first, as in {a: 1, b: -1}")
        # A row's power is what it takes from its first end.
        jacobian = dict(sorted(jacobian.items(), key=lambda item: item[0].index != 0))
        self._jacobians.append(jacobian)
        return super()._add_row(law, jacobian, limit, leader, reported_as)

    def add_usual_outputs(self) -> None:
        """A row that came after `torque`, `power` or `loss` was stated adds its share to it."""
        first = self.ends[0]
        for name in ("torque", "power", "loss"):
            shares = [self.outputs[name]] if name in self.outputs else []
            for number in range(self._rows_covered.get(name, 0), len(self.rows)):
                share, jacobian = getattr(Record("ROW", number), name), self._jacobians[number]
                if name == "loss" or first in jacobian:
                    shares.append(jacobian[first] * share if name == "torque" else share)
            self.outputs[name] = _total(shares)
        slip = _total(factor * end.speed for end, factor in self._jacobians[0].items())
        self.outputs.setdefault("slip", slip)

    def mistakes(self) -> Iterator[str]:
        if not self.rows:
            yield "it states no row; call one such as eq.damper({a: 1, b: -1}, damping)"
        usual = readings(LinkState)
        for name in self.outputs:
            if name not in usual and name not in self.new_outputs:
                yield f"no link has an output `{name}`; state it with eq.new_output"
        for name in self.new_outputs:
            if name in usual or name in ("kind", "alarm", "problem"):
                yield f"the name `{name}` is taken; use another, or state it with eq.output"
        stages = [*self.on_tick, *self.on_start, *self.after_each_tick, *self.outputs.values()]
        if any(leaf.operation == "END_SPEED" for leaf in _leaves(*stages)):
            yield "only eq.nonlinear can read end_speed(a); write a.speed elsewhere"
        joined: set[int] = set()
        for row in self.rows:
            if row.formula is not None:
                leaves, joined = _leaves(row.formula), joined | set(row.ends)
                ends = {leaf.index for leaf in leaves if leaf.operation == "END_SPEED"}
                if any((leaf.operation, leaf.member) == ("DOF", _SPEED) for leaf in leaves):
                    yield "a.speed lags by a tick in eq.nonlinear; write end_speed(a)"
                if len(joined) > 2 or not ends <= joined:
                    yield "eq.nonlinear joins two ends at most, and reads only their speeds"
                # The last row of each call has no leader.
                joined = set() if row.leader is None else joined
        Code().add([*stages, *(row.formula for row in self.rows if row.formula is not None)])

    @property
    def follows_motion(self) -> bool:
        """Whether a speed, an angle or a windup enters its law only from a tick's start."""
        laws = [*self.on_tick, *(row.formula for row in self.rows if row.formula is not None)]
        return any((leaf.operation, leaf.member) in _MOTION for leaf in _leaves(*laws))


def own_equations(
    kind: type[Element], fields: Mapping[str, Field], optional: set[str], end_count: int
) -> KindEquations:
    """Calls a user's `declare`. Raises ModelError, with the line, for a mistake in it."""
    place, eq = f"{kind.__name__}.declare", OwnEquations(fields, optional, end_count)
    if not isinstance(kind.model_fields["kind"].default, str):
        raise ModelError(f'{kind.__name__} has no kind; add a line such as `kind: str = "viscous"`')
    if sum(isinstance(field, End) for field in fields.values()) < 2:
        raise ModelError(f"{kind.__name__} joins no two parts; subclass shaftnet.declare.PairLink")
    for name in kind.model_fields:
        if name != "kind" and name not in declared_fields(kind)[0]:
            hint = 'Annotated[float, Number("Its meaning", "its unit")]'
            raise ModelError(f"{kind.__name__}.{name} is not declared; annotate it as {hint}")
    if getattr(kind.declare, "__self__", None) is not kind:
        raise ModelError(f"{place}: put @classmethod above it, and take (cls, eq)")
    try:
        kind.declare(Equations(eq))
        mistakes = list(dict.fromkeys(eq.mistakes()))
    except (ModelError, TypeError, ValueError, AttributeError) as error:
        for frame, line in traceback.walk_tb(error.__traceback__):
            if frame.f_code is kind.declare.__code__:
                place += f", line {line}"
        raise ModelError(f"{place}: {error}") from error
    if mistakes:
        raise ModelError(*mistakes).within(place)
    eq.add_usual_outputs()
    return eq
