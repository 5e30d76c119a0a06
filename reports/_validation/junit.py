"""A validation run as JUnit XML, which CI servers show: a suite for each family."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree as ET

from shaftnet.validation import CaseOutcome, Validation

from .._common.signals import group_by

_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_junit(validation: Validation) -> str:
    root = ET.Element("testsuites", _counts("shaftnet validation", validation.cases))
    families = group_by(validation.cases, lambda case: f"{case.subsystem}.{case.family}")
    for name, outcomes in families.items():
        started = validation.started.strftime("%Y-%m-%dT%H:%M:%S")
        suite = ET.SubElement(root, "testsuite", _counts(name, outcomes), timestamp=started)
        properties = ET.SubElement(suite, "properties")
        for key, value in {"platform": validation.platform, **validation.versions}.items():
            ET.SubElement(properties, "property", name=key, value=value)
        suite.extend(_test_case(name, outcome) for outcome in outcomes)
    ET.indent(root)
    text = _NOT_IN_XML.sub("\ufffd", ET.tostring(root, encoding="unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _counts(name: str, outcomes: Sequence[CaseOutcome]) -> dict[str, str]:
    errors = sum(outcome.failure is not None for outcome in outcomes)
    return {
        "name": name,
        "tests": str(len(outcomes)),
        "failures": str(sum(not outcome.passed for outcome in outcomes) - errors),
        "errors": str(errors),
        "time": f"{sum(outcome.seconds for outcome in outcomes):.3f}",
    }


def _test_case(family: str, outcome: CaseOutcome) -> ET.Element:
    case = ET.Element(
        "testcase", classname=family, name=outcome.title, time=f"{outcome.seconds:.3f}"
    )
    if not outcome.passed:
        tag = "failure" if outcome.failure is None else "error"
        reasons = "\n".join(outcome.misses)
        ET.SubElement(case, tag, message=reasons.partition("\n")[0]).text = reasons
    lines = [str(check) for check in outcome.checks]
    lines += [f"FMU {name}: SHA-256 {digest}" for name, digest in outcome.fmus.items()]
    ET.SubElement(case, "system-out").text = "\n".join(lines)
    if outcome.warnings:
        ET.SubElement(case, "system-err").text = "\n".join(outcome.warnings)
    return case
