"""The part of the declarations that users' own links are written with. It is kept for ever."""

import math
from collections.abc import Mapping
from typing import Any

from . import fields
from .equations import UNLIMITED, KindEquations, Record
from .formula import Formula, Term


def Number(
    meaning: str,
    unit: str | None = None,
    *,
    minimum: float = -math.inf,
    maximum: float = math.inf,
    positive: bool = False,
) -> Any:
    """Declares a field that holds a number.

    Args:
        meaning: What it is, for messages, plots and FMUs.
        unit: Its SI unit, such as "N.m.s/rad", if it has one.
        minimum: The least value that it takes.
        maximum: The greatest value that it takes.
        positive: Whether it must be above 0.

    Returns:
        The field's annotation, as in `gap: Annotated[float, Number("Gap", "m")]`.
    """
    return fields.Number(meaning, unit, minimum=minimum, maximum=maximum, positive=positive)


def Switch(meaning: str) -> Any:
    """Declares a field that is true or false. Formulas read it as 1 or 0.

    Args:
        meaning: What it is, for messages, plots and FMUs.

    Returns:
        The field's annotation, as in `on: Annotated[bool, Switch("Whether it acts")]`.
    """
    return fields.Switch(meaning)


def End(meaning: str) -> Any:
    """Declares a field that names a part which the link acts on.

    Args:
        meaning: Which part it is, for messages.

    Returns:
        The field's annotation, as in `c: Annotated[str, End("The carrier")]`.
    """
    return fields.End(meaning)


class Equations:
    """The rows and outputs of one kind of link, which its `declare` is given to fill in.

    A *row* passes one torque T. Its `factors` give each end a factor, as `{a: 1, b: -1}` does.
    Its slip is the sum of each factor times that end's speed, and it puts −factor · T on each end.
    A row that has been added has a `torque` (N.m), a `loss` (J) and, if it is a spring, a `windup`
    (rad), which are formulas.
    """

    def __init__(self, _kind: KindEquations) -> None:
        self._kind = _kind

    @property
    def ends(self) -> tuple[Record, ...]:
        """The parts that it joins, in order. Each has a `speed` (rad/s) and an `angle` (rad)."""
        return self._kind.ends

    def field(self, name: str) -> Formula:
        """Reads one of the link's fields.

        Args:
            name: The attribute of a `Number` or a `Switch`.

        Returns:
            Its value in effect, in its unit.
        """
        return self._kind.field(name)

    def hold(self, factors: Mapping[Record, Term], limit: Term | None = None) -> Record:
        """Adds a row that does not slip while |T| <= limit, as in a clutch or a gear.

        Args:
            factors: The factor of each end.
            limit: The most torque (N.m). At 0 or less the row is off, and with none it is rigid.

        Returns:
            The row.
        """
        return self._kind.hold(factors, UNLIMITED if limit is None else limit)

    def one_way(self, factors: Mapping[Record, Term]) -> Record:
        """Adds a row with slip <= 0 and T >= 0, of which one is 0, as in a freewheel.

        Args:
            factors: The factor of each end.

        Returns:
            The row.
        """
        return self._kind.one_way(factors)

    def spring(self, factors: Mapping[Record, Term], stiffness: Term, damping: Term = 0) -> Record:
        """Adds a row with T = stiffness · windup + damping · slip.

        Args:
            factors: The factor of each end.
            stiffness: The torque per windup (N.m/rad), 0 or more.
            damping: The torque per slip (N.m.s/rad), 0 or more.

        Returns:
            The row.
        """
        return self._kind.spring(factors, stiffness, damping)

    def damper(self, factors: Mapping[Record, Term], damping: Term) -> Record:
        """Adds a row with T = damping · slip.

        Args:
            factors: The factor of each end.
            damping: The torque per slip (N.m.s/rad), 0 or more.

        Returns:
            The row.
        """
        return self._kind.damper(factors, damping)

    def nonlinear(self, *rows: tuple[Mapping[Record, Term], Term]) -> list[Record]:
        """Adds rows whose torque is any formula of two ends' speeds.

        Args:
            *rows: (factors, T) for each row. T reads a speed by `end_speed`, and is solved for
                implicitly. The rows of one call book their heat together, on the last.

        Returns:
            The rows.
        """
        return self._kind.nonlinear(*rows)

    def output(self, **outputs: Term) -> None:
        """States outputs that `LinkState` already has, as in `eq.output(windup=row.windup)`.

        Args:
            **outputs: The formula of each, in the unit that `LinkState` gives it.
        """
        self._kind.output(**outputs)

    def new_output(self, name: str, value: Term, meaning: str, unit: str | None = None) -> None:
        """Adds an output of this kind's own to the state, the results and an FMU.

        Args:
            name: Its attribute in the state, such as `shear_rate`. Results spell it `shearRate`.
            value: Its formula.
            meaning: What it is, for plots and FMUs.
            unit: Its SI unit, such as "N.m", if it has one.
        """
        self._kind.new_output(name, value, meaning, unit)


def kind_behind(eq: Equations) -> KindEquations:
    return eq._kind
