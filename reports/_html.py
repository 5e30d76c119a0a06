"""A validation run as one self-contained page."""

import base64
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from shaftnet.validation import CaseOutcome, Validation
from shaftnet.validation._case import Case
from shaftnet.validation._checks import Basis
from shaftnet.validation._outcomes import CheckOutcome

from ._check_figure import check_svg
from ._style import printed_units

# Errors of different kinds differ by many decades, so the summary gives each kind a column.
_SUMMARY_COLUMNS = {
    "To rounding": (Basis.EXACT, Basis.RECURRENCE, Basis.FLAG),
    "First-order bound": (Basis.FIRST_ORDER,),
    "Event time": (Basis.EVENT,),
    "Stated limit": (Basis.LIMIT,),
}
_KINDS = {
    "parts": "part",
    "bodies": "body",
    "wheels": "wheel",
    "tyres": "tyre",
    "components": "component",
}


def render_html(validation: Validation) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read_template),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        figure=_figure,
        number=_number,
        rows=_model_rows,
        subscripts=_subscripts,
        units=printed_units,
        worst=_worst,
    )
    families: dict[str, list[CaseOutcome]] = {}
    for outcome in validation.cases:
        families.setdefault(outcome.family, []).append(outcome)
    return environment.get_template("report.html").render(
        validation=validation, families=families, summary_columns=_SUMMARY_COLUMNS
    )


def _read_template(name: str) -> str:
    return (files(__package__) / "templates" / name).read_text(encoding="utf-8")


def _worst(outcome: CaseOutcome, bases: Collection[Basis]) -> CheckOutcome | None:
    checks = [check for check in outcome.checks if check.basis in bases]
    return max(checks, key=lambda check: check.worst.share, default=None)


def _figure(check: CheckOutcome, case: Case) -> str:
    """A data URI: as an image, each SVG keeps its own element ids."""
    svg = check_svg(check, case.contrast.label if case.contrast else "")
    return "data:image/svg+xml;base64," + base64.b64encode(svg).decode("ascii")


def _number(value: float) -> str:
    if math.isnan(value):
        return "NaN"
    if value == 0 or 1e-3 <= abs(value) < 1e3:
        return f"{value:.3g}"
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.1e}")


def _subscripts(text: str) -> Markup:
    """Escapes the text, and lowers the `a` of `J_a`. Only one-letter symbols take subscripts."""
    symbol = r"(?<![A-Za-z_])([^\W\d])_([a-z0-9]+)"
    return Markup(re.sub(symbol, r"\1<sub>\2</sub>", str(escape(text))))


def _model_rows(case: Case) -> Iterator[tuple[str, str, list[str]]]:
    """The name, kind and fields of each thing in a model. What the wheels share is said once."""
    model = case.model
    if len(wheels := model.get("wheels", ())) > 1:
        shared = {k: v for k, v in wheels[0].items() if all(w.get(k) == v for w in wheels)}
        own = [{k: v for k, v in wheel.items() if k not in shared} for wheel in wheels]
        model["wheels"] = [{"name": "each", **shared}, *own]
    for key, value in model.items():
        for entry in value if isinstance(value, list | tuple) else [value]:
            if isinstance(entry, Mapping) and key != "connections":
                kind = entry.get("kind", _KINDS.get(key, key))
                yield entry.get("name", ""), kind, _fields(entry)
    for name, signal in case.inputs.items():
        yield name, "input", [signal.describe()]


def _fields(entry: Mapping[str, Any]) -> list[str]:
    """An entry's fields, as a model file spells them."""
    return [f"{key} = {_value(entry[key])}" for key in entry if key not in ("name", "kind")]


def _value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
