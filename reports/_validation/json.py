"""A validation run as JSON, for scripts and CI."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from shaftnet.validation import CaseOutcome, Validation
from shaftnet.validation._harness.case import Contrast
from shaftnet.validation._harness.checks import Comparison
from shaftnet.validation._harness.grid import RunSpec
from shaftnet.validation._harness.outcomes import CheckOutcome

_FORMAT = 1


def render_json(validation: Validation) -> str:
    document = {
        "format": _FORMAT,
        "passed": validation.passed,
        "started": validation.started.isoformat(timespec="seconds"),
        "seconds": round(validation.seconds, 3),
        "platform": validation.platform,
        "versions": dict(validation.versions),
        "leftOut": dict(validation.left_out),
        "only": validation.only,
        "cases": [_case(outcome) for outcome in validation.cases],
    }
    return json.dumps(plain(document), indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _case(outcome: CaseOutcome) -> dict[str, Any]:
    case = outcome.case
    return {
        "name": case.name,
        "title": case.title,
        "subsystem": outcome.subsystem,
        "family": outcome.family,
        "passed": outcome.passed,
        "failure": outcome.failure,
        "warnings": outcome.warnings,
        "seconds": round(outcome.seconds, 3),
        "fmuSha256": dict(outcome.fmus),
        "setup": case.setup,
        "model": case.model,
        "inputs": {name: signal.table() for name, signal in case.inputs.items()},
        "duration": case.duration,
        "closedForm": [asdict(equation) for equation in case.closed_form],
        "checks": [_check(check, case.contrast) for check in outcome.checks],
    }


def _check(check: CheckOutcome, contrast: Contrast | None) -> dict[str, Any]:
    beside = None
    if contrast and check.contrast:
        beside = {"label": contrast.label, **_run(contrast.run, check.contrast)}
    return {
        "label": check.label,
        "basis": check.basis,
        "units": check.worst.units,
        "passed": check.passed,
        "runs": [_run(run, comparison) for run, comparison in check.by_run.items()],
        "contrast": beside,
        "convergence": check.fit and {"steps": check.fit.steps, "errors": check.fit.errors},
    }


def _run(run: RunSpec, comparison: Comparison) -> dict[str, Any]:
    row = comparison.worst_row
    return {
        "rate": run.rate or None,
        "master": run.master,
        "settings": dict(run.settings),
        "passed": comparison.passed,
        "error": comparison.error,
        "tolerance": comparison.tolerance,
        "time": comparison.time[row],
        "item": comparison.names[row] if comparison.names else None,
        "simulated": comparison.simulated[row],
        "expected": comparison.expected[row],
    }


def plain(value: Any) -> Any:
    """In the types of JSON, which has no NaN or infinity."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
