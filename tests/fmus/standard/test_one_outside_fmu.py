"""One FMU of someone else's, which refuses every call that the standard does not allow."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from shaftnet import ModelError, ShaftNetwork, SimulationError
from shaftnet._cli import app
from shaftnet.fmus import FmuError, export_fmu, simulate_fmu
from shaftnet.studies import final, fit, sweep
from support import strict_fmu as vices
from support.common import last
from support.scenes import FLYWHEEL


def test_inputs_are_set_before_outputs_are_read(strict):
    result = simulate_fmu(strict(with_tau=True), 1, 0.5, {"w": ([0, 1], [100, 300]), "rate": 2})
    assert result["tau"].values.tolist() == [10, 10, 5]
    started = simulate_fmu(strict(with_tau=True), 0.5, 0.5, parameters={"w": 50})
    assert started["tau"].values.tolist() == [20, 20]


def test_locals_are_recorded_on_request_and_states_take_start_values(strict):
    path, given = strict(), {"h": 5, "rate": -2}
    assert "h" not in simulate_fmu(path, 1, 0.5)
    result = simulate_fmu(path, 1, 0.5, outputs=["h", "twice"], parameters=given)
    assert result["h"].values.tolist() == [5, 4, 3]
    assert result["twice"].values.tolist() == [10, 8, 6]


def test_an_fmu_with_no_outputs_records_what_changes_and_names_what_is_not_finite(strict):
    with pytest.warns(RuntimeWarning, match="strict.inverse: not finite, first at t = 0 s"):
        result = simulate_fmu(strict(without=["y", "seen", "products"]), 1, 0.5)
    assert list(result.data_vars) == ["h", "der(h)", "twice", "inverse", "clock"]


def test_strings_enumerations_integers_and_aliases(strict):
    given = {"label": "Büro", "mode": "sport", "amplifier.k": 3}
    result = simulate_fmu(strict(), 1, 1, {"count": 7, "flag": True, "u": 2}, parameters=given)
    assert (last(result, "seen"), last(result, "y")) == (100 * 5 + 10 * 4 + 7, 6)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"mode": "sprot"}, "no such item; did you mean `sport`"),
        ({"mode": 2}, r"give one of eco \(1\), sport \(4\)"),
        ({"label": 3}, "give text"),
        ({"twice": 3}, "the FMU calculates this"),
        ({"gain": 1, "amplifier.k": 2}, "is the same variable as gain"),
        ({"count": 2**31}, "give a whole number that fits"),
    ],
)
def test_wrong_start_values_are_refused(strict, given, message):
    with pytest.raises(ModelError, match=message):
        simulate_fmu(strict(), parameters=given)


def test_its_default_experiment_is_the_default(strict):
    path = strict(startTime=2, stopTime=3, stepSize=0.25, tolerance=1e-7)
    result = simulate_fmu(path, inputs={"u": lambda t: t}, outputs=["clock", "tolerance"])
    for name in ("time", "clock", "u"):
        assert result[name].values.tolist() == [2, 2.25, 2.5, 2.75, 3]
    assert last(result, "tolerance") == 1e-7
    assert simulate_fmu(path, 0.5, 1 / 60).sizes["time"] == 31


@pytest.mark.parametrize(
    ("end", "times"), [(0.5, [0, 0.25, 0.5]), (0.3, [0, 0.25, 0.3]), (1, None)]
)
def test_it_may_end_the_run(strict, end, times):
    result = simulate_fmu(strict(), 1, 0.25, {"u": 2}, outputs=["h"], parameters={"end": end})
    assert result["time"].values.tolist() == pytest.approx(times or [0, 0.25, 0.5, 0.75, 1])
    assert result["h"].values == pytest.approx(1 + 2 * result["time"].values)
    assert result.attrs["ended"] == f"strict ended the run at t = {end} s"


@pytest.mark.parametrize(
    ("vice", "message", "rows"),
    [
        (vices.DISCARDS, "discarded a step of 0.1 s; try a shorter step.*no convergence", 4),
        (vices.FAILS, "the bearing has seized", 4),
        (vices.GIVES_NAN, "its output y is nan", 3),
    ],
)
def test_a_failure_is_named_and_ends_the_calls(strict, vice, message, rows):
    with pytest.raises(FmuError, match=message) as caught:
        simulate_fmu(strict(), 1, 0.1, {"u": 1}, parameters={"vice": vice})
    assert caught.value.result.sizes["time"] == rows


def test_a_pending_step_is_awaited(builders):
    given = {"vice": vices.IS_ASYNCHRONOUS, "rate": 1}
    path = builders[2](flags={"canRunAsynchronuously": "true"})
    assert last(simulate_fmu(path, 1, 0.25, outputs=["h"], parameters=given), "h") == 2


def test_fixed_steps_are_kept(strict):
    path = strict(flags={"canHandleVariableCommunicationStepSize": None}, stopTime=1, stepSize=0.3)
    result = simulate_fmu(path, parameters={"vice": vices.HAS_FIXED_STEPS})
    assert result["time"].values == pytest.approx([0, 0.3, 0.6, 0.9, 1.2])
    with pytest.warns(RuntimeWarning, match=r"lasts 1\.2 s; give a duration that is a multiple"):
        assert simulate_fmu(path, 1, parameters={"vice": vices.HAS_FIXED_STEPS}).equals(result)
    with pytest.warns(RuntimeWarning, match=r"lasts 1\.2 s"):
        swept = sweep(path, {"vice": [vices.HAS_FIXED_STEPS]}, 1, workers=1, progress=False)
    assert swept["time"].equals(result["time"])
    assert swept["done"].all()


def test_an_internal_step_is_the_default_and_others_are_warned_of(builders):
    path = builders[3](flags={"fixedInternalStepSize": 0.25}, stopTime=1)
    assert simulate_fmu(path).sizes["time"] == 5
    with pytest.warns(RuntimeWarning, match="fixed steps of 0.25 s, so a step of 0.1 s"):
        simulate_fmu(path, 1, 0.1)


def test_arrays_go_by_their_elements_and_follow_structural_parameters(builders):
    def products(inputs, **parameters):
        result = simulate_fmu(
            builders[3](), 1, 1, inputs, outputs=["products"], parameters=parameters
        )
        return [last(result, name) for name in result.data_vars if name not in inputs]

    assert products({"vector[2]": 5}) == [0, 10, 0]
    assert products({"vector[3]": 1}, vector=[2, 2, 2], **{"weights[1]": 9}) == [18, 4, 3]
    assert products({}, size=5, vector=np.ones(5), **{"weights[2]": 7}) == [1, 7, 3, 4, 5]
    with pytest.raises(ModelError, match=r"'weights\[3\]': no such variable"):
        products({}, size=2, weights=[1, 2, 3])
    with pytest.raises(ModelError, match="arrays hold over 1,000,000 numbers"):
        products({}, size=1e12)
    with pytest.raises(FmuError, match="count = 300: does not fit its type, UInt8"):
        products({"count": 300})


@pytest.mark.parametrize(
    ("version", "interface", "kind"),
    [
        ("2.0", "ModelExchange", "2.0 model exchange"),
        ("3.0", "ModelExchange", "3.0 model exchange"),
        ("3.0", "ScheduledExecution", "3.0 scheduled execution"),
        ("1.0", "Implementation", "1.0 co-simulation"),
    ],
)
def test_other_kinds_of_fmu_are_refused(tmp_path, version, interface, kind):
    with zipfile.ZipFile(path := tmp_path / "other.fmu", "w") as archive:
        archive.writestr(
            "modelDescription.xml",
            f'<fmiModelDescription fmiVersion="{version}" numberOfContinuousStates="0">'
            f'<{interface} modelIdentifier="m"/><ModelVariables/></fmiModelDescription>',
        )
    with pytest.raises(ModelError, match=f"is an FMI {kind} FMU; export it as"):
        simulate_fmu(path)


def test_a_sweep_varies_a_start_value_and_takes_an_early_end(strict):
    path, cases = strict(stopTime=1, stepSize=0.25), [{"h": 2, "end": 9}, {"h": 3, "end": 0.5}]
    with pytest.warns(RuntimeWarning, match="ended the run early"):
        result = sweep(
            path, cases, inputs={"u": 4}, outputs=["h"], metrics={"last": final("h")}, workers=1
        )
    np.testing.assert_array_equal(result["h"], [[2, 3, 4, 5, 6], [3, 4, 5, np.nan, np.nan]])
    assert result["last"].values.tolist() == [6, 5]
    assert result["h.start"].values.tolist() == [2, 3]


def test_a_fit_finds_a_start_value_at_the_fmus_own_step(builders):
    path = builders[2](flags={"canHandleVariableCommunicationStepSize": None}, stepSize=0.4)
    times = np.linspace(0, 1, 11)
    # u = t is held over each step of 0.4 s.
    held = np.interp(times, [0, 0.4, 0.8, 1.2], [0, 0, 0.16, 0.48])
    measured = pd.DataFrame({"time": times, "h": 3 - 2 * times + held})
    found = fit(
        path, measured, {"h": 1, "rate": -1}, inputs={"u": ([0, 2], [0, 2])}, sampling="start"
    )
    assert found.values == pytest.approx({"h.start": 3, "rate": -2}, rel=1e-6)
    with pytest.raises(SimulationError, match=r"h is missing at measured times: .* ended the run"):
        fit(path, measured, {"h": 1, "end": 0.4})


def test_our_own_fmi3_export_runs_as_its_network_does(tmp_path):
    path = export_fmu(ShaftNetwork(FLYWHEEL), tmp_path / "wheel.fmu", platforms=["host"], fmi=3)
    result = simulate_fmu(path, inputs={"wheel.torque": 3}, parameters={"wheel.inertia": 2})
    assert result.sizes["time"] == 601
    assert last(result, "parts.wheel.speed") == pytest.approx(15)


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_the_command_line_takes_the_same_defaults_and_values(strict, tmp_path):
    path, table = strict(startTime=1, stopTime=2, stepSize=0.25), tmp_path / "run.csv"
    settings = (f"--set={each}" for each in ("h=4", "rate=2", "mode=sport", "label=a=b", "end=1.6"))
    done = invoke("simulate", path, *settings, "--record=h", "--record=seen", "-o", table)
    assert "strict ended the run at t = 1.6 s" in done.stderr
    rows = np.loadtxt(table, delimiter=",", skiprows=1)
    assert rows[-1].tolist() == pytest.approx([1.6, 2, 5.2, 340])
    assert len(rows) == 4
    described = invoke("check", path).stdout
    assert f"FMI {strict.version}.0 co-simulation" in described
    assert "1 s to 2 s, in steps of 0.25 s" in described


@pytest.mark.slow
def test_a_failure_of_our_python_runtime_is_no_normal_end(tmp_path):
    network = ShaftNetwork(FLYWHEEL, signals={"root": "sqrt(0.5 - time)"})
    path = export_fmu(network, tmp_path / "root.fmu", runtime="python")
    with pytest.raises(FmuError, match="root"):
        simulate_fmu(path, 1, 0.1)


def test_a_sweep_takes_strings_and_items(strict, tmp_path):
    def seen(cases, **options):
        return sweep(path, cases, 0.1, 0.1, workers=1, progress=False, **options)

    path = strict()
    result = seen({"label": ["abc", "a"], "mode": ["sport", "eco"]})
    assert result["seen"].sel(label="abc", mode="eco").values[-1] == 310
    assert result["seen"].sel(label="a", mode="sport").values[-1] == 140
    with pytest.raises(ModelError, match="another"):
        seen({"label": ["ab", "a"], "mode": ["sport", "eco"]}, resume=result)
    with pytest.raises(ModelError, match="mode = 'Sport': no such item; did you mean `sport`"):
        seen({"mode": ["Sport"]})
    with pytest.raises(ModelError, match="label = 3: give text"):
        seen({"label": [3]})
    options = "--vary label=C:/a,12 --set mode=sport --record seen --duration 0.1 --workers 1 -o"
    line = ["sweep", str(path), *options.split(), str(tmp_path / "cases.csv")]
    assert CliRunner().invoke(app, line).exit_code == 0
    assert set(pd.read_csv(tmp_path / "cases.csv").filter(like="seen").iloc[:, 0]) == {240, 440}


def test_an_array_must_be_given_whole(builders):
    for given in ([1, 2], [], 1):
        with pytest.raises(ModelError, match=r"weights = .*: give a list of 3 numbers"):
            simulate_fmu(builders[3](), parameters={"weights": given})


def test_steps_that_travel_together_keep_each_input_and_type(strict):
    times = np.arange(301) / 100
    counts = np.arange(301) % 7
    inputs = {"u": (times, times**2), "count": (times, counts), "flag": True, "rate": 1}
    inputs |= {"vector[2]": (times, times)} if strict.version == 3 else {}
    outputs = ["y", "seen", "h", *["products*"] * (strict.version == 3)]
    result = simulate_fmu(strict(), 3, 0.01, inputs, outputs=outputs)
    assert result["y"].values[1:] == pytest.approx(times[:-1] ** 2)
    assert result["seen"].values[1:].tolist() == (10 + counts[:-1]).tolist()
    assert result["h"].values[1:] == pytest.approx(1 + np.cumsum(1 + times[:-1] ** 2) / 100)
    if strict.version == 3:
        assert result["products[2]"].values[1:] == pytest.approx(2 * times[:-1], rel=1e-6)


def test_steps_that_travel_together_stop_where_the_fmu_does(strict):
    result = simulate_fmu(strict(), 3, 0.001, outputs=["h"], parameters={"end": 0.7505, "rate": 1})
    assert result["time"].values[-2:] == pytest.approx([0.75, 0.7505])
    assert result["h"].values == pytest.approx(1 + result["time"].values)
    with pytest.raises(FmuError, match="the bearing has seized") as error:
        simulate_fmu(strict(), 1, 0.001, parameters={"vice": vices.FAILS})
    assert error.value.result["time"].values[-1] == error.value.time > 0.2
    with pytest.raises(FmuError, match=r"t = 0\.5 s: count = 3000000000: does not fit"):
        simulate_fmu(strict(), 1, 0.001, {"count": ([0, 0.5], [1, 3e9])})


def test_an_fmu_that_cannot_load_names_the_tool_that_it_needs(strict, tmp_path):
    with (
        zipfile.ZipFile(strict(flags={"needsExecutionTool": "true"})) as whole,
        zipfile.ZipFile(path := tmp_path / "lost.fmu", "w") as archive,
    ):
        for name in whole.namelist():
            archive.writestr(name, b"" if name.startswith("binaries") else whole.read(name))
    with pytest.raises(FmuError, match=r"in loading, .* It says that it needs an unnamed tool"):
        simulate_fmu(path)


def test_a_zipped_folder_is_named(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "deep.fmu", "w") as archive:
        archive.writestr("plant/modelDescription.xml", "")
    with pytest.raises(ModelError, match="in the folder plant; zip what that folder holds"):
        simulate_fmu(path)
