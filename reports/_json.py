"""A validation run as JSON, for scripts and CI."""

import json
import math
from dataclasses import asdict
from typing import Any

from shaftnet.validation import CaseOutcome, CheckOutcome, Comparison, Validation

_FORMAT = 1


def render_json(validation: Validation) -> str:
    document = {
        "format": _FORMAT,
        "passed": validation.passed,
        "started": validation.started.isoformat(timespec="seconds"),
        "seconds": round(validation.seconds, 3),
        "platform": validation.platform,
        "versions": dict(validation.versions),
        "rates": validation.rates,
        "cases": [_case(outcome) for outcome in validation.cases],
    }
    return json.dumps(document, indent=1, ensure_ascii=False, allow_nan=False) + "\n"


def _case(outcome: CaseOutcome) -> dict[str, Any]:
    case = outcome.case
    return {
        "name": case.name,
        "title": case.title,
        "family": outcome.family,
        "passed": outcome.passed,
        "failure": outcome.failure,
        "fmuSha256": outcome.fmu_sha256,
        "setup": case.setup,
        "model": {"name": case.name, "parts": case.parts, "links": case.links},
        "inputs": {name: signal.table() for name, signal in case.inputs.items()},
        "duration": case.duration,
        "closedForm": [asdict(equation) for equation in case.closed_form],
        "checks": [_check(check) for check in outcome.checks],
    }


def _check(check: CheckOutcome) -> dict[str, Any]:
    return {
        "label": check.label,
        "basis": check.basis,
        "units": check.worst.units,
        "passed": check.passed,
        "runs": [_run(rate, comparison) for rate, comparison in check.by_rate.items()],
    }


def _run(rate: int, comparison: Comparison) -> dict[str, Any]:
    row = comparison.worst_row
    return {
        "rate": rate,
        "passed": comparison.passed,
        "error": _number(comparison.error),
        "tolerance": _number(comparison.tolerance),
        "time": _number(comparison.time[row]),
        "simulated": _number(comparison.simulated[row]),
        "expected": _number(comparison.expected[row]),
    }


def _number(value: float) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if math.isfinite(value) else None
