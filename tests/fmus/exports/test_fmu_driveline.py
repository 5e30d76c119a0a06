"""One machine with every driveline kind and field, in Python and in both FMU runtimes."""

import copy
import pickle
import tomllib

import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu

from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._elements.links.registry import LINK_KINDS
from shaftnet.fmus import simulate_fmu
from support.fmus import HERE, STEP

MODEL, DRIVE = HERE / "every_kind.toml", HERE / "every_kind.csv"


def ticking():
    return ShaftNetwork.load(MODEL)


def precise():
    return ShaftNetwork(**tomllib.loads(MODEL.read_text("utf-8")), method="precise")


@pytest.fixture(params=[ticking, precise])
def build(request):
    return request.param


def assert_same(result, wanted):
    for name, values in wanted.drop_dims("event", errors="ignore").items():
        np.testing.assert_array_equal(result[name], values, err_msg=name)


def test_the_machine_works_every_kind_and_its_ledger_closes(build):
    network = build()
    assert {link.kind for link in network.links} == set(LINK_KINDS)
    result = network.simulate(2, STEP, DRIVE)
    assert result["settled"].all()
    assert set(result["links.box.engagedGear"].values) == {-1, 0, 1, 2}
    assert set(result["links.pawl.slipping"].values) == {False, True}
    assert result["links.shaft.windup"].min() < -0.025 < 0.025 < result["links.shaft.windup"].max()

    energy = {name: result[f"energy.{name}"].values for name in vars(network.state().energy)}
    stored = energy["kinetic"] + energy["elastic"]
    gained = energy["supplied"] - energy["dissipated"] - energy["numerical"]
    np.testing.assert_allclose(stored - stored[0], gained, rtol=0, atol=1e-9 * stored.max())
    losses = {name: float(result[name][-1]) for name in result if name.endswith(".loss")}
    assert sum(losses.values()) == pytest.approx(energy["dissipated"][-1], rel=1e-12)
    for name in ("fluid", "direct", "box", "shaft", "mesh", "rope"):
        assert losses[f"links.{name}.loss"] > 0


def test_ticks_converge_on_the_precise_run():
    def car_speed(network, step):
        fine = ShaftNetwork(network.parts, network.links, start="equilibrium", maxStep=step)
        return fine.simulate(2, STEP, DRIVE)["parts.cart.speed"]

    wanted = precise().simulate(2, STEP, DRIVE)["parts.cart.speed"]
    coarse, fine = (abs(car_speed(ticking(), STEP / n) - wanted).max() for n in (10, 100))
    assert fine < coarse / 8


def test_both_runtimes_agree_with_python_to_the_bit(unpacked, build, runtime):
    result = simulate_fmu(unpacked(build, runtime).with_suffix(".fmu"), 2, STEP, DRIVE)
    assert_same(result, build().simulate(2, STEP, DRIVE))


def test_parameters_choose_the_method_and_change_a_list(unpacked, runtime):
    changes = {"box.ratios[2]": 1.2, "fluid.capacityFactor[1]": 12}
    path = unpacked(ticking, runtime).with_suffix(".fmu")
    result = simulate_fmu(path, 2, STEP, DRIVE, parameters=changes | {"method": 1})
    text = MODEL.read_text("utf-8").replace("2.5, 1.5", "2.5, 1.2").replace("[0, 14]", "[0, 12]")
    wanted = ShaftNetwork(**tomllib.loads(text), method="precise").simulate(2, STEP, DRIVE)
    assert_same(result, wanted.drop_vars(["eventCount", "eventTime"]))
    assert 1.2 in result["links.box.ratio"]


@pytest.mark.parametrize("suffix", [".toml", ".json"])
def test_a_saved_model_runs_the_same(build, suffix, tmp_path):
    build().save(path := tmp_path / f"saved{suffix}")
    assert_same(ShaftNetwork.load(path).simulate(2, STEP, DRIVE), build().simulate(2, STEP, DRIVE))


@pytest.mark.parametrize("clone", [copy.copy, lambda network: pickle.loads(pickle.dumps(network))])
def test_a_copy_made_during_a_shift_continues_the_same(build, clone):
    network = build()
    network.set("ring", brake=400)
    network.step(0.5)
    network.set("box", gear=-1, syncTorque=40)
    network.set("fan", drag=0.01)
    network.step(STEP)
    assert network.state().links["box"].synchronising
    twin = clone(network)
    for each in (network, twin):
        each.step(1)
    assert repr(twin.state()) == repr(network.state())


def test_a_state_saved_during_a_shift_continues_the_same(new, build):
    first, second = new(build).start(), new(build).start()
    first["ring.brake"] = 400
    first.step(count=30)
    first["box.gear"], first["box.syncTorque"] = -1, 40
    assert first.step()["links.box.synchronising"]
    second.restore(first.save())
    second.time = first.time
    assert second.step(count=60).values() == first.step(count=60).values()
    assert first["links.box.engagedGear"] == -1


def test_the_description_is_valid_and_has_types_ranges_and_units(unpacked, build, runtime):
    folder = unpacked(build, runtime)
    assert validate_fmu(str(folder.with_suffix(".fmu"))) == []
    description = fmpy.read_model_description(folder)
    variables = {variable.name: variable for variable in description.modelVariables}
    gear = variables["box.gear"]
    assert (gear.type, gear.causality, gear.variability) == ("Integer", "input", "discrete")
    assert (gear.min, gear.max, variables["mesh.efficiency"].max) == ("-1", "2", "1.0")
    assert variables["links.box.engagedGear"].type == variables["method"].type == "Integer"
    units = {
        "cart.friction": "N",
        "cart.drag": "N.s2/m2",
        "hitch.stiffness": "N/m",
        "links.hitch.windup": "m",
        "links.rope.slip": "m/s",
        "links.rope.torque": "N.m",
        "parts.ring.temperature": "K",
    }
    assert {name: variables[name].unit for name in units} == units
    assert all(unit.baseUnit for unit in description.unitDefinitions)
    assert ("eventCount" in variables) == (build is precise)


@pytest.mark.parametrize(
    ("name", "value", "hint"),
    [
        ("box.gear", 3, "give 2 or less"),
        ("box.ratios[1]", 0, "other than 0"),
        ("mesh.efficiency", 1.5, "give 1 or less"),
        ("method", 2, "give 1 or less"),
    ],
)
def test_a_value_out_of_range_is_refused(new, name, value, hint):
    instance = new(ticking).start()
    assert hint in instance.refusal(lambda: instance.__setitem__(name, value))


def test_a_gear_that_is_not_whole_is_refused_and_not_rounded(unpacked):
    with pytest.raises(ModelError, match="whole number"):
        simulate_fmu(unpacked(ticking).with_suffix(".fmu"), 1, STEP, {"box.gear": 1.5})


@pytest.mark.parametrize(
    ("build", "step", "count"), [(ticking, STEP, 1), (ticking, 1e-3, 0), (precise, STEP, 0)]
)
def test_the_log_tells_once_that_the_step_damps_a_spring(new, build, step, count):
    instance = new(build).start().step(step, count=5)
    assert sum("the step damps" in text for _, _, text in instance.log) == count
    assert instance["overdamped"] == count


def test_simulate_fmu_passes_that_warning_on(unpacked, runtime, capfd):
    with pytest.warns(RuntimeWarning, match="everyKind: at t = 0.0166.* the step damps") as caught:
        result = simulate_fmu(unpacked(ticking, runtime).with_suffix(".fmu"), 0.1)
    assert len(caught) == 1
    assert 'method = "precise"' in result.attrs["warnings"]
    assert capfd.readouterr().err == ""
