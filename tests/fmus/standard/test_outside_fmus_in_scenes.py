"""Scenes of FMUs that refuse every call that the standard does not allow."""

import math
import zipfile

import numpy as np
import pytest
from fmpy import read_model_description
from fmpy.validation import validate_fmu

from shaftnet import ModelError, SimulationError, sweep
from shaftnet.fmus import FmuError, Scene, export_fmu, export_ssp, simulate_fmu
from shaftnet.fmus._master.harness import Harness
from shaftnet.fmus._scenes.scene import prepared_of
from support import strict_fmu as vices
from support.common import last
from support.scenes import FLYWHEEL, wires


def parts(path, **parameters):
    return [{"name": name, "fmu": path, "parameters": own} for name, own in parameters.items()]


def first(result, name):
    return result[name].values[0]


@pytest.mark.parametrize("master", ["ordered", "jacobi"])
def test_a_chain_that_is_listed_backwards_starts_in_order(strict, master):
    scene = Scene(
        components=parts(strict(with_tau=True), load={}) + parts(strict(), b={"gain": 5}, a={}),
        connections=wires(("a.y", "b.u"), ("2 * b.y", "load.w")),
    )
    result = scene.simulate(0.2, 0.1, {"a.u": 10}, master=master)
    assert result["load.tau"].values.tolist() == [10, 10, 10]


def test_a_loop_of_members_is_read_in_the_order_of_its_variables(strict):
    scene = Scene(
        components=parts(strict(with_tau=True), load={}) + parts(strict(), shaft={"h": 100}),
        connections=wires(("shaft.h", "load.w"), ("load.tau", "shaft.u")),
    )
    result = scene.simulate(0.1, 0.1, outputs=["load.tau", "shaft.y", "shaft.h"])
    assert (first(result, "load.tau"), first(result, "shaft.y")) == (10, 10)
    assert last(result, "shaft.h") == pytest.approx(101)


def test_a_load_on_a_network_sees_its_speed_first(strict):
    scene = Scene(
        parts=[{"name": "wheel", "inertia": 1, "initialSpeed": 100}],
        components=parts(strict(with_tau=True), motor={}),
        connections=wires(("parts.wheel.speed", "motor.w"), ("motor.tau", "wheel.torque")),
    )
    result = scene.simulate(1, 0.01)
    assert first(result, "motor.tau") == 10
    # Constant power: ω² = ω₀² + 2·P·t/J.
    assert last(result, "parts.wheel.speed") == pytest.approx(math.sqrt(100**2 + 2000), rel=1e-4)


def test_an_algebraic_loop_is_iterated_or_named(strict):
    def loop(gain):
        members = parts(strict(), a={"gain": gain, "bias": 3}, b={"bias": 1})
        scene = Scene(components=members, connections=wires(("a.y", "b.u"), ("b.y", "a.u")))
        return scene.simulate(0.1, 0.1)

    # a = g·(a + 1) + 3
    assert first(loop(0.5), "a.y") == pytest.approx(7, rel=1e-9)
    assert first(loop(0.99), "a.y") == pytest.approx(399, rel=1e-8)
    with pytest.warns(RuntimeWarning, match=r"a\.y, b\.y: .* a gain of 1 or more"):
        assert first(loop(-4), "a.y") == pytest.approx(-0.2, rel=1e-9)
    with pytest.warns(RuntimeWarning, match=r"a\.y, b\.y: these depend on each other at the start"):
        assert abs(first(loop(1), "a.y")) < 100


def test_a_local_feeds_a_connection_even_if_it_cannot_be_read_early(strict):
    members = parts(strict(with_tau=True), load={}) + parts(strict(), shaft={"h": 50})
    scene = Scene(components=members, connections=wires(("shaft.twice", "load.w")))
    result = scene.simulate(0.1, 0.1)
    assert first(result, "load.tau") == 10
    assert "shaft.twice" not in result


def test_an_input_that_comes_too_late_is_named(builders):
    scene = Scene(components=parts(builders[2](), a={}), connections=wires(("a.twice", "a.u")))
    with pytest.warns(RuntimeWarning, match="a: had to be initialised before u was known"):
        scene.simulate(0.1, 0.1)


def test_inputs_that_follow_the_state_need_no_get_after_a_set(strict):
    scene = Scene(components=parts(strict(), a={"gain": 2, "bias": 1}))
    result = scene.simulate(3, 1, {"a.u": lambda time, state: state["a.y"]})
    assert result["a.y"].values.tolist() == [1, 3, 7, 15]


def test_logged_warnings_reach_the_result_and_a_stepped_run(strict):
    scene = Scene(components=parts(strict(), pump={"vice": vices.WARNS}))
    with pytest.warns(RuntimeWarning, match="pump: the oil is hot"):
        assert scene.simulate(1, 0.25).attrs["warnings"] == "pump: the oil is hot"
    run = scene.start(0.25)
    with pytest.warns(RuntimeWarning, match="pump: the oil is hot"):
        run.step(0.25)


def test_a_member_may_end_the_run(strict):
    members = parts(strict(), a={"rate": 1}, ball={"end": 0.6}, c={"rate": 1})
    scene = Scene(components=members, parts=FLYWHEEL)
    result = scene.simulate(2, 0.25, outputs=["a.h", "c.h"])
    assert result["a.h"].values.tolist() == result["c.h"].values.tolist() == [1, 1.25, 1.5]
    assert result.attrs["ended"] == "ball ended the run at t = 0.6 s"
    run = scene.start(0.25)
    while not run.has_ended:
        run.step(0.25)
    with pytest.raises(SimulationError, match=r"has ended, as ball asked at t = 0\.6 s"):
        run.step(0.25)


def test_one_failure_leaves_the_others_with_legal_calls(strict):
    members = parts(strict(), a={}, b={"vice": vices.FAILS}, c={})
    scene = Scene(components=members, connections=wires(("a.y", "b.u"), ("b.y", "c.u")))
    with pytest.raises(FmuError, match=r"b failed at t = 0\.3 s: the bearing has seized"):
        scene.simulate(1, 0.1)


def test_a_scene_takes_the_shortest_step_and_the_longest_run_proposed(strict):
    fine = parts(strict(stopTime=0.2, stepSize=0.01), fine={})
    fixed = strict(
        flags={"canHandleVariableCommunicationStepSize": None}, stopTime=0.1, stepSize=0.05
    )
    scene = Scene(components=fine + parts(fixed, slow={"vice": vices.HAS_FIXED_STEPS}))
    result = scene.simulate(outputs=["*.clock"])
    assert result["fine.clock"].values == pytest.approx(np.arange(21) / 100)
    assert result["slow.clock"].values == pytest.approx(np.arange(21) // 5 / 20)
    assert scene.simulate(step=0.1).sizes["time"] == 3


KELVIN = {"K": {"K": 1}}
FAHRENHEIT = {"F": {"K": 1, "factor": 5 / 9, "offset": 459.67 * 5 / 9}}


@pytest.mark.parametrize(
    ("given", "taken", "definitions", "differences", "expected"),
    [
        ("F", "K", KELVIN | FAHRENHEIT, [], 373.15),
        ("K", "F", KELVIN | FAHRENHEIT, [], 212 * 1.8 - 459.67),
        ("F", "K", KELVIN | FAHRENHEIT, ["y"], 212 / 1.8),
        ("km/h", "m/s", {}, [], 212 / 3.6),
        ("deg", "rad", {"deg": {"factor": 0.017}, "rad": {"rad": 1}}, [], math.radians(212)),
    ],
)
def test_units_are_converted(strict, given, taken, definitions, differences, expected):
    source = strict(units={"y": given}, definitions=definitions, differences=differences)
    target = strict(units={"u": taken}, definitions=definitions)
    members = parts(source, a={"bias": 212}) + parts(target, b={})
    result = Scene(components=members, connections=wires(("a.y", "b.u"))).simulate(1, 1)
    assert result["b.y"].values == pytest.approx([expected] * 2, rel=1e-12)


def test_other_dimensions_are_refused(strict):
    members = parts(strict(units={"y": "K"}, definitions=KELVIN), a={})
    with pytest.raises(ModelError, match=r"joins K to N\.m; connect a variable of the same dim"):
        Scene(components=members, parts=FLYWHEEL, connections=wires(("a.y", "wheel.torque")))


def test_a_conversion_between_networks_is_exported(tmp_path):
    scene = Scene(
        networks=[
            {"name": "a", "parts": [{"name": "m", "inertia": 1, "initialSpeed": 10}]},
            {"name": "b", "parts": [{"name": "m", "drivenSpeed": 0}]},
        ],
        connections=[{"from": "a.parts.m.rpm", "to": "b.m.drivenSpeed", "factor": 2, "offset": 1}],
    )
    path = export_fmu(scene, tmp_path / "both.fmu", platforms=["host"])
    for result in (scene.simulate(0.1), simulate_fmu(path, 0.1)):
        assert last(result, "b.parts.m.speed") == pytest.approx(21)


def test_an_ssp_states_conversions_strings_and_start_values(builders, tmp_path):
    path = builders[2](units={"y": "km", "u": "m"})
    members = parts(path, a={"label": "Left", "h": 2}, b={})
    scene = Scene(components=members, connections=wires(("a.y", "b.u")))
    with zipfile.ZipFile(export_ssp(scene, tmp_path / "both.ssp")) as archive:
        text = archive.read("SystemStructure.ssd").decode()
    for piece in ('factor="1000.0"', '<ssv:String value="Left"', '<ssv:Parameter name="h">'):
        assert piece in text


def test_a_value_that_waits_for_a_step_is_saved_with_the_state(strict):
    prepared = prepared_of(Scene(components=parts(strict(), a={"label": "x"})))
    run = Harness(prepared.tasks({}, {}), [("a", "h")], fields=[("a", "u")], is_lazy=True)
    run.start()
    run.set(("a", "u"), 2)
    saved = run.save()
    assert (run.output(0), run.field(("a", "u"))) == (1, 2)
    run.set(("a", "u"), 5)
    run.step(1)
    run.restore(saved)
    run.step(1)
    assert run.output(0) == 3


@pytest.mark.slow
def test_a_scene_as_one_fmu_keeps_their_values_and_hides_their_locals(strict, tmp_path):
    members = parts(strict(), a={"label": "abc", "h": 4}, b={})
    scene = Scene(components=members, connections=wires(("a.h", "b.u")))
    result = simulate_fmu(export_fmu(scene, tmp_path / "both.fmu", runtime="python"), 0.1)
    assert (last(result, "a.seen"), last(result, "b.y")) == (310, 4)
    assert "a.twice" not in result


@pytest.mark.parametrize("naming", ["flat", "structured"])
def test_a_scene_as_one_fmu_is_valid_where_it_shows_their_states(strict, naming, tmp_path):
    scene = Scene(components=parts(strict(), a={}), fmu={"outputs": ["a.h", "a.der(h)"]})
    path = export_fmu(scene, tmp_path / "one.fmu", runtime="python", naming=naming)
    assert validate_fmu(path) == []


def test_a_scene_as_one_fmu_declares_the_values_that_it_gave_them(strict, tmp_path):
    given = {"amplifier.k": 7, "u": 2, "flag": True, "mode": "sport"}
    scene = Scene(components=parts(strict(), a=given))
    described = read_model_description(export_fmu(scene, tmp_path / "one.fmu", runtime="python"))
    starts = {variable.name: variable.start for variable in described.modelVariables}
    found = [starts[f"a.{name}"] for name in ("gain", "u", "flag", "mode", "power")]
    assert found == ["7.0", "2.0", "true", "4", "1000.0"]


def test_an_ssp_warns_of_what_it_cannot_describe(builders, tmp_path):
    members = parts(builders[2](), a={}) + parts(builders[3](), b={})
    scene = Scene(components=members, connections=wires(("a.h", "b.u")))
    with pytest.warns(
        RuntimeWarning, match=r"3\.0 FMU 'b', a connection from the local variable a\.h"
    ):
        export_ssp(scene, tmp_path / "both.ssp")


@pytest.mark.parametrize("definitions", [{}, {"Hz": {"s": -1}, "rad/s": {"s": -1}}])
def test_hertz_joins_a_speed_only_where_it_is_defined_in_turns(strict, definitions):
    def scene(definitions, source="a.y"):
        path = strict(units={"y": "Hz", "u": "rad/s"}, definitions=definitions)
        return Scene(
            components=parts(path, a={"bias": 5}, b={}), connections=wires((source, "b.u"))
        )

    with pytest.raises(ModelError, match="Hz could count turns or radians; write the factor"):
        scene(definitions)
    turns = {"Hz": {"s": -1, "rad": 1, "factor": math.tau}, "rad/s": {"s": -1, "rad": 1}}
    for cured in (scene(turns), scene(definitions, "2 * pi * a.y")):
        assert last(cured.simulate(1, 1), "b.y") == pytest.approx(5 * math.tau)


def test_a_fixed_step_may_reach_past_the_end_of_the_scene(strict):
    fixed = strict(flags={"canHandleVariableCommunicationStepSize": None}, stepSize=0.3)
    members = parts(fixed, slow={"vice": vices.HAS_FIXED_STEPS, "rate": 1})
    result = Scene(components=members, parts=FLYWHEEL).simulate(1, outputs=["slow.h"])
    assert result["time"].values[-1] == 1
    assert last(result, "slow.h") == pytest.approx(1.9)
    with pytest.warns(RuntimeWarning, match="slow: takes steps of one length only, so the run"):
        assert Scene(components=members).simulate(1)["time"].values[-1] == pytest.approx(1.2)


def test_a_sweep_of_a_scene_takes_strings_and_items(strict):
    scene = Scene(components=parts(strict(), a={"label": "x"}))
    cases = [{"a.label": "abc", "a.mode": "sport"}, {"a.label": "", "a.mode": "eco"}]
    result = sweep(scene, cases, 0.1, 0.1, workers=1, progress=False)
    assert result["a.seen"].values[:, -1].tolist() == [340, 10]
    assert result["a.label"].values.tolist() == ["abc", ""]


def test_a_scene_as_one_fmu_passes_on_their_warnings(strict, tmp_path):
    scene = Scene(components=parts(strict(), pump={"vice": vices.WARNS}))
    path = export_fmu(scene, tmp_path / "outer.fmu", runtime="python")
    with pytest.warns(RuntimeWarning, match="pump: the oil is hot"):
        simulate_fmu(path, 1, 0.25)
