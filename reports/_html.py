"""A validation run as one self-contained page."""

import base64
import json
import math
import re
from collections.abc import Collection, Mapping
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup, escape

from shaftnet.validation import Basis, CaseOutcome, CheckOutcome, Validation

from ._check_figure import check_svg, rate_name
from ._style import printed_units

# Errors of different kinds differ by many decades, so the summary gives each kind a column.
_SUMMARY_COLUMNS = {
    "To rounding": (Basis.EXACT, Basis.RECURRENCE, Basis.FLAG),
    "First-order bound": (Basis.FIRST_ORDER,),
    "Event time": (Basis.EVENT,),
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
        fields=_fields,
        figure=_figure,
        number=_number,
        rate=rate_name,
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


def _figure(check: CheckOutcome) -> str:
    """A data URI: as an image, each SVG keeps its own element ids."""
    return "data:image/svg+xml;base64," + base64.b64encode(check_svg(check)).decode("ascii")


def _number(value: float) -> str:
    if math.isnan(value):
        return "NaN"
    if value == 0 or 1e-3 <= abs(value) < 1e3:
        return f"{value:.3g}"
    return re.sub(r"e\+?(-?)0?", r"e\1", f"{value:.1e}")


def _subscripts(text: str) -> Markup:
    """Escapes the text, and lowers the `a` of `J_a`. Only one-letter symbols take subscripts."""
    return Markup(re.sub(r"(?<![A-Za-z_])(\w)_([a-z0-9]+)", r"\1<sub>\2</sub>", str(escape(text))))


def _fields(entry: Mapping[str, Any]) -> list[str]:
    """A part's or link's fields, as a model file spells them."""
    return [f"{key} = {_value(entry[key])}" for key in entry if key not in ("name", "kind")]


def _value(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
