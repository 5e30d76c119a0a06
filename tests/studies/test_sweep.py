import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xarray as xr

from shaftnet import ModelError, ShaftNetwork, sweep
from shaftnet.studies import final, latin_hypercube, time_to
from support.sweeps import CAR, GRID, LAUNCH, assert_same_run, cases_of, two_discs, written

HEAT = {"heat": final("links.clutch.loss")}


@pytest.fixture(scope="module")
def car():
    return ShaftNetwork.load(CAR)


@pytest.mark.parametrize(
    "cases",
    [
        GRID,
        {"engine.inertia": [0.1, 0.4], "gearbox.initialSpeed": [0, 80], "gear.ratio": [-2, 0, 3]},
        {"diff.locked": [False, True], "rearLeft.drivenSpeed": [0, 5]},
        {"gear.efficiency": [0.8, 1], "clutch.peak": [1, 1.5]},
        latin_hypercube({"gear.ratio": (1, 4), "diff.bias": (1, 3), "rearLeft.brake": (0, 900)}, 6),
    ],
)
def test_each_case_equals_its_single_run(car, cases):
    result = sweep(car, cases, 2.01, 1 / 60, LAUNCH)
    names = list(cases if isinstance(cases, dict) else cases[0])
    assert result["done"].dims == (tuple(names) if isinstance(cases, dict) else ("case",))
    for case, swept in cases_of(result, names):
        assert_same_run(swept, written(car, case).simulate(2.01, 1 / 60, LAUNCH))


def test_a_value_that_others_are_derived_from_still_equals_its_single_run():
    def vehicle(share):
        return ShaftNetwork(
            [{"name": "motor", "inertia": 1, "torque": 3000, "wheel": "rear"}],
            chassis={"mass": 1000},
            wheels=[
                {"name": "front", "radius": 0.3, "loadShare": share},
                {"name": "rear", "radius": 0.3},
            ],
        )

    result = sweep(vehicle(0.5), {"front.loadShare": [0.3, 0.5, 0.7]}, 1)
    for case, swept in cases_of(result, ["front.loadShare"]):
        assert_same_run(swept, vehicle(case["front.loadShare"]).simulate(1))


def test_a_gearbox_under_the_precise_method_equals_its_single_run():
    def network(second):
        box = {"name": "box", "kind": "gearbox", "a": "motor", "b": "load", "syncTorque": 90}
        parts = two_discs(torque=50).parts
        return ShaftNetwork(parts, [box | {"ratios": [3, second]}], method="precise")

    inputs = {"box.gear": ([0, 0.5], [1, 2]), "load.drag": 0.1}
    result = sweep(network(2), {"box.ratios[2]": [1.2, 2.5]}, 1, inputs=inputs)
    for case, swept in cases_of(result, ["box.ratios[2]"]):
        assert_same_run(swept, network(*case.values()).simulate(1, inputs=inputs))


def test_curve_points_and_max_step_can_be_swept():
    result = sweep(
        two_discs(curve=[[0, 50], [900, 0]], throttle=1),
        [{"motor.curve[1].torque": 80, "maxStep": 0.001}],
        1,
    )
    network = two_discs(curve=[[0, 80], [900, 0]], throttle=1)
    single = ShaftNetwork(network.parts, network.links, max_step=0.001).simulate(1)
    assert_same_run(result.isel(case=0), single)


def test_what_was_set_holds_and_a_network_that_has_run_goes_on(car):
    network = car.copy()
    network.set("engine", throttle=0.7)
    network.set("gear", ratio=1)
    single = written(car, {"gear.ratio": 2})
    single.set("engine", throttle=0.7)
    assert_same_run(
        sweep(network, {"gear.ratio": [2, 3]}, 1).isel({"gear.ratio": 0}), single.simulate(1)
    )

    network.step(2)
    before = network.state()
    result = sweep(network, {"gear.ratio": [2, 3]}, 1)
    assert network.state() == before
    with pytest.raises(ModelError, match="reset"):
        sweep(network, {"engine.initialSpeed": [1, 2]})
    network.set("gear", ratio=3)
    assert_same_run(result.sel({"gear.ratio": 3}), network.simulate(1))


def test_metrics_match_closed_forms_and_nothing_else_is_kept():
    speeds, capacities = np.array([100, 200]), np.array([50, 150, 300])
    result = sweep(
        two_discs(),
        {"motor.initial_speed": speeds, "clutch.capacity": capacities},
        4,
        1 / 60,
        metrics={
            **HEAT,
            "rising": time_to("parts.load.speed", 10.1),
            "falling": time_to("parts.motor.speed", 90.1),
            "never": time_to("parts.load.speed", 1000),
            "own": lambda run: run["parts.load.speed"][-1],
        },
    )
    assert "time" not in result.dims
    column, ones = speeds[:, None], np.ones((2, 3))
    assert result["heat"].values == pytest.approx(0.375 * column**2 * ones)
    assert result["rising"].values == pytest.approx(3 * 10.1 / capacities * ones)
    assert result["falling"].values == pytest.approx((column - 90.1) / capacities)
    assert result["never"].isnull().all()
    assert result["own"].values == pytest.approx(column / 4 * ones)
    assert (result["heat"].units, result["rising"].units) == ("J", "s")


def test_outputs_narrow_what_is_kept_and_a_frame_is_a_list_of_cases():
    cases = pd.DataFrame({"clutch.capacity": [50, 50, 70], "motor.torque": [1, 2, 3]})
    result = sweep(two_discs(), cases, 1, outputs=["parts.*.speed"], metrics=HEAT)
    over_time = [name for name in result if "time" in result[name].dims]
    assert over_time == ["parts.motor.speed", "parts.load.speed"]
    assert result["parts.load.speed"][:, -1].values == pytest.approx([0.25, 0.5, 0.75])


def test_a_latin_hypercube_has_one_case_in_each_slice():
    cases = latin_hypercube({"a": (0, 50), "b": (-50, 0)}, 50, seed=3)
    assert sorted(int(case["a"]) for case in cases) == list(range(50))
    assert sorted(int(case["b"] + 50) for case in cases) == list(range(50))
    assert cases == latin_hypercube({"a": (0, 50), "b": (-50, 0)}, 50, seed=3)
    assert cases != latin_hypercube({"a": (0, 50), "b": (-50, 0)}, 50, seed=4)


def test_failed_cases_are_recorded_and_the_rest_go_on():
    def picky(run):
        return 1 / float(run["parts.motor.torque"][-1])

    with pytest.warns(RuntimeWarning, match="6 of 8 cases failed"):
        result = sweep(
            two_discs(),
            {"load.inertia": [-1, 3], "motor.torque": [4, 1e200, 0, 8]},
            1,
            outputs="parts.load.speed",
            metrics={"picky": picky},
        )
    reasons = result["failure"].values
    assert all("give 0 or more" in reason for reason in reasons[0])
    assert "passed 1e140" in reasons[1, 1]
    assert "metric 'picky': ZeroDivisionError" in reasons[1, 2]
    assert result["done"].values.tolist() == [[False] * 4, [True, False, False, True]]
    ends = result["parts.load.speed"].isel(time=-1).values[1]
    assert ends == pytest.approx([1, np.nan, np.nan, 2], nan_ok=True)


def test_a_case_that_does_not_settle_is_warned_of():
    network = ShaftNetwork(
        [{"name": "a", "drivenSpeed": 1}, {"name": "b", "drivenSpeed": 1}],
        [{"name": "shaft", "kind": "shaft", "a": "a", "b": "b"}],
    )
    with pytest.warns(RuntimeWarning, match="1 of 2 cases gave a warning.*b.drivenSpeed = 2"):
        result = sweep(network, {"b.drivenSpeed": [1, 2]}, 1, metrics={"t": final("parts.a.angle")})
    assert ["did not settle" in text for text in result["warning"].values] == [False, True]


class Counted:
    def __init__(self):
        self.runs = 0

    def __call__(self, run):
        self.runs += 1
        return run["links.clutch.loss"][-1]


def interrupt_after(count):
    def progress(done, total):
        if done >= count:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("way", ["resume", "checkpoint"])
def test_an_interrupted_sweep_keeps_what_finished_and_resumes(car, tmp_path, way):
    counted = Counted()
    options = {"metrics": {"own": counted}, "outputs": ["links.clutch.*"], "workers": 1}
    whole = sweep(car, GRID, 1, inputs=LAUNCH, **options)
    if way == "checkpoint":
        options["checkpoint"] = tmp_path / "saved"
    counted.runs = 0
    with pytest.warns(RuntimeWarning, match=r"interrupted: \d of 6 cases are done"):
        partial = sweep(car, GRID, 1, inputs=LAUNCH, progress=interrupt_after(2), **options)
    assert 2 <= partial["done"].sum() < 6
    xr.testing.assert_equal(partial["own"], whole["own"].where(partial["done"]))

    if way == "resume":
        options["resume"] = partial
    with pytest.raises(ModelError, match="another sweep"):
        sweep(car, GRID, 1, inputs=LAUNCH | {"engine.throttle": 0.9}, **options)
    xr.testing.assert_identical(sweep(car, GRID, 1, inputs=LAUNCH, **options), whole)
    assert counted.runs == 6


def test_a_file_that_is_no_checkpoint_is_left_alone(car, tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(ModelError, match="is no checkpoint"):
        sweep(car, GRID, 1, checkpoint=path)
    assert path.read_text() == "mine"


def test_progress_counts_up_to_the_total(car):
    calls = []
    sweep(car, GRID, 1, metrics=HEAT, progress=lambda *counts: calls.append(counts))
    assert (calls[0], calls[-1], calls) == ((0, 6), (6, 6), sorted(calls))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cases": {"gear.ration": [1]}}, "did you mean `gear.ratio`"),
        ({"cases": {"gear.ratio": 3}}, "give a list of values"),
        ({"cases": {"gear.ratio": [1, 1]}}, "given twice"),
        ({"cases": {"gear.ratio": [1, np.nan]}}, "finite"),
        ({"cases": {}}, "give a grid"),
        ({"cases": [{"gear.ratio": 1}, {"diff.ratio": 1}]}, "the same names"),
        ({"inputs": {"gear.ratio": 2}}, "also given another way"),
        ({"outputs": ["speed"]}, "matches no output"),
        ({"metrics": {"heat": final("links.clutch.los")}}, "`links.clutch.loss`"),
        ({"metrics": {"heat": "links.clutch.loss"}}, "give a function"),
        ({"metrics": {"done": len}}, "rename the metric"),
        ({"cases": {"gear.ratio": range(1, 100_000)}}, "GB of results"),
        ({"executor": 4}, "`workers` takes a number"),
        ({"workers": 0}, "1 or more"),
        ({"model": 3}, "give a ShaftNetwork"),
    ],
)
def test_bad_input_is_refused_before_any_run(car, change, message):
    with pytest.raises(ModelError, match=message):
        sweep(**{"model": car, "cases": GRID, "progress": pytest.fail} | change)


def test_studies_load_only_when_used():
    code = "import sys; from shaftnet import *; assert not {'xarray', 'loky'} & {*sys.modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
