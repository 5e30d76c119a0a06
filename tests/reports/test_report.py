"""The report is complete, self-contained, and says so when a case misses."""

import json
import math
import re
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from shaftnet.core import ShaftNetwork
from shaftnet.fmus import Scene
from shaftnet.reports import write_report
from shaftnet.reports._validation.svg_chart import ChartPanel, linear_axis
from shaftnet.validation._cases.network.clutches import case_clutch_lock_up
from shaftnet.validation._cases.network.springs import case_spring
from shaftnet.validation._cases.vehicle.launch import launch
from shaftnet.validation._cases.vehicle.saloon import COUPLED
from shaftnet.validation._harness.case import Case
from shaftnet.validation._harness.checks import Values, exact
from shaftnet.validation._harness.grid import RunSpec
from shaftnet.validation._harness.rigs import IN_PYTHON, procedure
from shaftnet.validation._harness.selection import Entry
from shaftnet.validation._harness.traces import Trace
from shaftnet.validation._run import run_entries

LOCK_UP = replace(case_clutch_lock_up(), name="clutch_lock_up")
MARKUP = '<script>alert("x")</script> & {{ 7 * 7 }}'


class Report(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())
        self.json = json.loads(path.with_suffix(".json").read_bytes(), parse_constant=pytest.fail)
        self.junit = ElementTree.parse(path.with_name("junit.xml")).getroot()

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
        derivation={MARKUP: MARKUP},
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
    count = sum(check.plot for check in LOCK_UP.checks)
    assert passed.values("role") == ["img"] * count
    assert passed.text.count("closed form tolerance 30 Hz 60 Hz 1 kHz") == count


def test_a_chart_puts_points_at_their_ticks_and_loses_no_peak():
    time, values = np.linspace(0, 10, 100_001), np.zeros(100_001)
    values[[30_000, 70_000]] = 4, math.nan
    panel = ChartPanel(linear_axis("t", [time], margin=0), linear_axis("y", [values]), 0, 100)
    panel.draw(time, values, "run1")
    *labels, line = ElementTree.fromstring(f"<svg>{''.join(panel.elements)}</svg>")
    places = {(label.text, label.get("class")): label.attrib for label in labels}
    points = np.array(re.findall(r"([\d.]+) ([\d.]+)", line.get("d")), float)
    across, up = points[points[:, 1].argmin()]
    start, end = (float(places[text, "middle"]["x"]) for text in ("0", "10"))
    assert across == pytest.approx(start + 0.3 * (end - start), abs=0.1)
    # A label's baseline is 4 below its tick.
    assert up + 4 == pytest.approx(float(places["4", "end"]["y"]), abs=0.6)
    assert (len(points) < 500, line.get("d").count("M")) == (True, 2)


def test_a_chart_keeps_the_sparse_rows_of_an_uneven_log():
    time = np.r_[np.linspace(0, 1, 5000), np.arange(2, 11)]
    panel = ChartPanel(linear_axis("t", [time]), linear_axis("y", [time**2]), 0, 100)
    panel.draw(time, time**2, "run1")
    across = np.array(re.findall(r"[ML]([\d.]+) ", panel.elements[-1]), float)
    assert np.count_nonzero(np.diff(across) > 30) == 9


@pytest.mark.parametrize(
    ("trace", "shown"),
    [
        (None, "reference tolerance found"),
        (Trace("f", units="Hz", over=("n", "mode"), reference=([1, 2], [1, 2])), "reference f"),
    ],
    ids=["numbers", "trace"],
)
def test_a_case_of_numbers_alone_has_a_plot(trace, shown, tmp_path):
    rig = procedure("a formula", lambda *_: {"f": [1, math.nan], "n": [1, 2]})
    check = Values("frequency", "f", [1, 2], trace=trace)
    case = Case(name="m", title="Rotors", setup="", rig=rig, derivation={}, checks=[check])
    report = Report(write_report(run_entries([Entry("Modes", "F", case)]), tmp_path))
    assert report.values("role") == ["img"]
    assert shown in report.text
    assert not [outline for outline in report.values("d") if "nan" in outline]


def test_subsystems_come_first_then_orders_then_each_section(tmp_path):
    spring = replace(case_spring(), name="spring", rig=IN_PYTHON, runs=[RunSpec(30)])
    rig = procedure("a formula", lambda *_: {"f": [1, 2.5]})
    check = Values("frequency", "f", [1, 2], absolute=0.1, units="Hz", names=["first", "second"])
    modes = Case(name="m", title="Rotors", setup="", rig=rig, derivation={}, checks=[check])
    validation = run_entries([Entry("Networks", "Springs", spring), Entry("Modes", "F", modes)])
    report = Report(write_report(validation, tmp_path))
    order = validation.cases[0].checks[-1].fit.order
    in_turn = ["Networks 1 of 1 pass", "Modes 0 of 1 pass 0.5 / 0.1 Hz Rotors", "Convergence"]
    in_turn += [f"{order:.3f} 1 ± 0.1", f"fitted order {order:.3f}", "frequency (Hz) second 2.5 2"]
    places = [report.text.index(text) for text in in_turn]
    assert places == sorted(places)
    assert report.json["cases"][1]["checks"][0]["runs"][0]["item"] == "second"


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
    scene = replace(launch(COUPLED), runs=[RunSpec(30, "jacobi")])
    validation = run_entries([Entry("Vehicles", "Cars", scene)], left_out={"Marathon": "--full"})
    report = Report(write_report(validation, tmp_path))
    assert "shaftnet validate --full adds: Marathon" in report.text
    assert report.json["leftOut"] == {"Marathon": "--full"}
    assert "30 Hz Jacobi torque for speed" in report.text

    (case,) = report.json["cases"]
    assert sorted(case["fmuSha256"]) == ["bodies", "network", "tyres"]
    speed = case["checks"][0]
    assert (speed["contrast"]["label"], speed["contrast"]["passed"]) == ("torque for speed", False)
    assert speed["passed"]
    run = speed["runs"][0]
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
    assert missed.junit.find("*/testcase").get("name") == MARKUP
    assert missed.junit.find(".//script") is None


def test_junit_tells_a_miss_from_a_case_that_did_not_run(passed, missed):
    for report, counts in ((passed, ["1", "0", "0"]), (missed, ["2", "1", "1"])):
        for element in (report.junit, report.junit.find("testsuite")):
            assert [element.get(key) for key in ("tests", "failures", "errors")] == counts
    wrong, broken = missed.junit.iter("testcase")
    assert wrong.find("failure").get("message").startswith("parts.load.speed = ")
    assert broken.find("error").text == missed.json["cases"][1]["failure"]


def test_junit_stays_xml_whatever_an_fmu_says(passing, tmp_path):
    outcome = replace(passing.cases[0], checks=(), failure="\x1b[31m ]]> \0 \udc80")
    report = Report(write_report(replace(passing, cases=(outcome,)), tmp_path))
    assert report.junit.find(".//error").text == "\ufffd[31m ]]> \ufffd \ufffd"


def test_the_same_run_gives_the_same_page(passing, passed, tmp_path):
    path = write_report(passing, str(tmp_path / "new" / "folder"))
    written = sorted(file.name for file in path.parent.iterdir())
    assert written == ["junit.xml", "report.html", "report.json"]
    assert Report(path).elements == passed.elements


def test_powers_and_code_are_typeset_and_a_list_that_is_cut_says_so(tmp_path):
    rig = procedure("a count", lambda *_: {"n": np.arange(40)})
    check = Values("counted", "n", np.arange(40), units="m/s2")
    case = replace(
        LOCK_UP, rig=rig, runs=rig.runs, derivation={"z^(m+1)": "By `tick`."}, checks=[check]
    )
    path = write_report(run_entries([Entry("Networks", "Clutches", case)]), tmp_path)
    page = path.read_text(encoding="utf-8")
    for shown in ("z<sup>m+1</sup>", "<code>tick</code>", "(m/s²)", "Of 40 values"):
        assert shown in page
