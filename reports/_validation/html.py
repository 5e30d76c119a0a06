"""A validation run as one self-contained page."""

import json
import math
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Any

from markupsafe import Markup, escape

from shaftnet.validation import CaseOutcome, Validation
from shaftnet.validation._harness.case import Case, Subsystem
from shaftnet.validation._harness.checks import Basis
from shaftnet.validation._harness.outcomes import CheckOutcome

from .._common.pages import page_environment
from .._common.signals import group_by
from .._common.style import COLOURS, printed_units
from .check_figure import check_figure, convergence_figure
from .json import plain

# Errors of different kinds differ by many decades, so a summary gives each kind a column.
_SUMMARY_COLUMNS = {
    "To rounding": (Basis.EXACT, Basis.RECURRENCE, Basis.FLAG),
    "First-order bound": (Basis.FIRST_ORDER,),
    "Event time": (Basis.EVENT,),
    "Stated limit": (Basis.LIMIT,),
}
_MOST_ROWS = 30
_LONGEST_VALUE = 160


def render_html(validation: Validation) -> str:
    environment = page_environment(__package__)
    anchors = {id(outcome): f"case-{n}" for n, outcome in enumerate(validation.cases, start=1)}
    environment.filters.update(
        anchor=lambda outcome: anchors[id(outcome)],
        check_figure=check_figure,
        columns=_columns,
        convergence_figure=convergence_figure,
        drawn=_drawn,
        grouped=lambda outcomes, attribute: group_by(outcomes, attrgetter(attribute)),
        number=_number,
        rows=_model_rows,
        typeset=_typeset,
        units=printed_units,
        worst=_worst,
    )
    environment.globals.update(colours=COLOURS, most_rows=_MOST_ROWS, OWN=Subsystem.OWN)
    return environment.get_template("report.html").render(validation=validation)


def _worst(
    outcomes: Iterable[CaseOutcome], bases: Collection[Basis]
) -> tuple[CaseOutcome, CheckOutcome] | None:
    checks = [(o, check) for o in outcomes for check in o.checks if check.basis in bases]
    return max(checks, key=lambda pair: pair[1].worst.share, default=None)


def _columns(outcomes: Collection[CaseOutcome]) -> dict[str, tuple[Basis, ...]]:
    """The columns of a summary that these cases fill."""
    return {title: bases for title, bases in _SUMMARY_COLUMNS.items() if _worst(outcomes, bases)}


def _drawn(outcome: CaseOutcome) -> list[CheckOutcome]:
    """The checks that get a figure. In a case that asks for none, each set of numbers does."""
    shows_misses = outcome.subsystem == Subsystem.OWN
    asked = [check for check in outcome.checks if check.plot or (shows_misses and not check.passed)]
    return asked or [check for check in outcome.checks if len(check.worst.names) > 1]


def _number(value: float) -> str:
    if math.isnan(value):
        return "NaN"
    if value == 0 or 1e-3 <= abs(value) < 999.5:
        return f"{value:.3g}"
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.1e}")


def _typeset(text: str) -> Markup:
    """Escapes the text, lowers the a of J_a, raises the n of z^n, and sets `code` as such.

    Only one-letter symbols take subscripts.
    """
    symbol = r"(?<![A-Za-z_])([^\W\d][\u0300-\u036f]?)_(?:([a-z0-9]+)|\(([^()]+)\))"
    html = re.sub(symbol, r"\1<sub>\2\3</sub>", str(escape(text)))
    html = re.sub(r"\^(?:(−?\w+)|\(([^()]+)\))", r"<sup>\1\2</sup>", html)
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", html))


def _model_rows(case: Case) -> list[tuple[str, str, list[str]]]:
    """The name, kind and fields of each element in a model, and then its inputs."""
    elements = list(_elements(plain(case.model)))
    if len(elements) > _MOST_ROWS:
        elements[_MOST_ROWS:] = [("…", "", [f"{len(elements) - _MOST_ROWS} more, in report.json"])]
    inputs = [(name, "input", [_value(signal.describe())]) for name, signal in case.inputs.items()]
    return elements + inputs


def _elements(model: dict[str, Any]) -> Iterator[tuple[str, str, list[str]]]:
    """The fields that all wheels share go in one row, named `each`."""
    if len(wheels := model.get("wheels", ())) > 1:
        shared = {k: v for k, v in wheels[0].items() if all(w.get(k) == v for w in wheels)}
        own = [{k: v for k, v in wheel.items() if k not in shared} for wheel in wheels]
        model["wheels"] = [{"name": "each", **shared}, *own]
    settings = {}
    for key, value in model.items():
        entries = value if isinstance(value, list) else [value]
        if not all(isinstance(entry, Mapping) for entry in entries):
            settings[key] = value
        elif key != "connections":
            singular = re.sub("ies$", "y", key).removesuffix("s") if entries is value else key
            for entry in entries:
                yield entry.get("name", ""), entry.get("kind", singular), _fields(entry)
    if fields := _fields(settings):
        yield "", "settings", fields


def _fields(entry: Mapping[str, Any]) -> list[str]:
    """An entry's fields, as a model file spells them."""
    return [f"{key} = {_value(entry[key])}" for key in entry if key not in ("name", "kind")]


def _value(value: object) -> str:
    def short(number: str) -> float:
        return float(f"{float(number):.10g}")

    if not isinstance(value, str):
        rounded = json.loads(json.dumps(value), parse_float=short)
        value = json.dumps(rounded, ensure_ascii=False).removesuffix(".0")
    return value if len(value) <= _LONGEST_VALUE else value[:_LONGEST_VALUE] + "…"
