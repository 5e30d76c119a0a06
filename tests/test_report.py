"""The report is complete, self-contained, and says so when a case misses."""

import base64
import json
import math
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import pytest

from shaftnet.core import ShaftNetwork
from shaftnet.fmus import Scene
from shaftnet.reports import write_report
from shaftnet.validation._car import COUPLED
from shaftnet.validation._case import Equation
from shaftnet.validation._checks import exact
from shaftnet.validation._clutches import CASES
from shaftnet.validation._launch import launch
from shaftnet.validation._runner import run_entries
from shaftnet.validation._selection import Entry

LOCK_UP = next(case for case in CASES if case.name == "clutch_lock_up")
MARKUP = '<script>alert("x")</script> & {{ 7 * 7 }}'


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())
        self.json = json.loads(path.with_suffix(".json").read_bytes(), parse_constant=pytest.fail)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.elements if attribute in attrs]


@pytest.fixture(scope="module")
def passing():
    return run_entries([Entry("Networks", "Clutches", LOCK_UP)])


@pytest.fixture(scope="module")
def passed(passing, tmp_path_factory):
    return Report(write_report(passing, tmp_path_factory.mktemp("passed")))


@pytest.fixture(scope="module")
def missed(tmp_path_factory):
    wrong = replace(
        LOCK_UP,
        name="wrong",
        title=MARKUP,
        setup=MARKUP,
        closed_form=[Equation(MARKUP, MARKUP)],
        checks=[
            exact("parts.load.speed", lambda grid: grid.t, plot=True),
            exact("parts.load.speed", lambda _: math.nan, plot=True),
        ],
    )
    broken = replace(LOCK_UP, name="broken", parts=[{"name": MARKUP}])
    validation = run_entries([Entry(MARKUP, MARKUP, case) for case in (wrong, broken)])
    return Report(write_report(validation, tmp_path_factory.mktemp("missed")))


def test_the_page_shows_the_case_and_what_was_run(passing, passed):
    (outcome,) = passing.cases
    for expected in [
        "Passed.",
        outcome.title,
        "capacity = 160",
        "Momentum is conserved: 25 rad/s",
        *(check.label for check in outcome.checks),
        outcome.fmus["network"],
        passing.platform,
        passing.versions["fmpy"],
    ]:
        assert expected in passed.text
    assert passed.values("id")[0] == "summary"


def test_the_page_needs_nothing_outside_itself(passed):
    anchors = {f"#{name}" for name in passed.values("id")}
    for target in passed.values("href") + passed.values("src"):
        assert target in anchors or target.startswith("data:")
    assert "url(" not in passed.text
    assert "@import" not in passed.text


def test_each_plot_names_the_closed_form_the_rates_and_the_tolerance(passed):
    images = passed.values("src")
    assert len(images) == sum(check.plot for check in LOCK_UP.checks)
    for image in images:
        svg = ElementTree.fromstring(base64.b64decode(image.partition(",")[2]))
        assert {"closed form", "30 Hz", "60 Hz", "1 kHz", "tolerance"} <= set(svg.itertext())


def test_the_json_holds_every_comparison(passing, passed):
    assert passed.json["passed"] is True
    (case,) = passed.json["cases"]
    assert case["fmuSha256"] == passing.cases[0].fmus
    for written, check in zip(case["checks"], passing.cases[0].checks, strict=True):
        assert {run["rate"]: (run["error"], run["tolerance"]) for run in written["runs"]} == {
            run.rate: (found.error, found.tolerance) for run, found in check.by_run.items()
        }


def test_a_case_can_be_run_again_from_the_json(passed):
    (case,) = passed.json["cases"]
    result = ShaftNetwork(**case["model"]).simulate(
        duration=case["duration"], step=1 / 60, inputs=case["inputs"]
    )
    assert result["parts.load.speed"][-1] == pytest.approx(25)


def test_a_scene_shows_its_masters_its_contrast_and_what_was_left_out(tmp_path):
    validation = run_entries(
        [Entry("Vehicles", "Cars", launch(COUPLED))], left_out={"Marathon": "--full"}
    )
    report = Report(write_report(validation, tmp_path))
    assert "Marathon: shaftnet validate --full" in report.text
    assert report.json["leftOut"] == {"Marathon": "--full"}
    svg = ElementTree.fromstring(base64.b64decode(report.values("src")[0].partition(",")[2]))
    assert {"30 Hz ordered", "60 Hz Jacobi", "torque for speed"} <= set(svg.itertext())

    (case,) = report.json["cases"]
    speed = case["checks"][0]
    assert (speed["contrast"]["label"], speed["contrast"]["passed"]) == ("torque for speed", False)
    assert speed["passed"]
    run = speed["runs"][2]
    again = Scene(**case["model"]).simulate(
        case["duration"], 1 / run["rate"], case["inputs"], master=run["master"]
    )
    assert again[speed["label"]].sel(time=run["time"], method="nearest") == run["simulated"]


def test_misses_come_first_and_give_their_reason(missed):
    wrong, broken = missed.json["cases"]
    assert missed.text.index("2 of 2 cases missed") < missed.text.index("Summary")
    assert "Passed." not in missed.text
    assert " ".join(broken["failure"].split()) in missed.text
    assert [missed.json["passed"], wrong["passed"], broken["passed"]] == [False] * 3


def test_nan_is_shown_as_a_miss_in_valid_json(missed):
    run = missed.json["cases"][0]["checks"][1]["runs"][0]
    assert (run["passed"], run["error"]) == (False, None)
    assert "NaN" in missed.text


def test_names_stay_text(missed):
    assert MARKUP in missed.text
    assert "script" not in {tag for tag, _ in missed.elements}


def test_the_same_run_gives_the_same_page_under_any_matplotlib_style(passing, passed, tmp_path):
    with matplotlib.rc_context({"axes.facecolor": "black", "svg.fonttype": "path"}):
        path = write_report(passing, str(tmp_path / "new" / "folder"))
        assert matplotlib.rcParams["svg.fonttype"] == "path"
    assert sorted(file.name for file in path.parent.iterdir()) == ["report.html", "report.json"]
    assert Report(path).elements == passed.elements
