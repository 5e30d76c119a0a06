"""Parameters in lists, tables and flanges, and what `check` says of fields that vary."""

import pickle
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import shaftnet
from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._analysis.summary import summarise
from shaftnet.core._network import model_of
from shaftnet.fmus import export_fmu, simulate_fmu
from shaftnet.studies import final

RPM = {"value": 6000, "unit": "rpm"}


def geared(ratios=("first", "first / spread", "-first"), curve=None, **parameters):
    """In gear 2 its engine gains  peak / (1 + 4 / ratio²)  rad/s each second."""
    return ShaftNetwork(
        [
            {"name": "e", "inertia": 1, "throttle": 1, "curve": curve or [[0, "peak"]]},
            {"name": "o", "inertia": 4},
        ],
        [{"name": "box", "kind": "gearbox", "a": "e", "b": "o", "ratios": ratios, "gear": 2}],
        parameters={"first": 4, "spread": 2, "peak": 10} | parameters,
    )


def tabled(**more):
    return ShaftNetwork(
        [{"name": "e", "inertia": 1, "torque": "t(1)"}],
        parameters={"top": 6, "end": 2, "twice": "2 * top"},
        tables={"t": {"x": [0, "end"], "values": [0, "twice"], **more}},
    )


def gain(network):
    before = network.state().parts["e"].speed
    network.step(0.5)
    return 2 * (network.state().parts["e"].speed - before)


def test_ratios_and_curves_follow_set_and_are_saved_as_written(tmp_path):
    network = geared()
    assert network.links[0].ratios == (4, 2, -4)
    assert gain(network.copy()) == pytest.approx(5)
    network.set("parameters", spread=4, peak=20)
    assert gain(network) == pytest.approx(4)
    network.set("o", curve=[[0, 0], [1, 0]], drag=0)  # builds other tables
    assert gain(network) == pytest.approx(4)
    assert gain(pickle.loads(pickle.dumps(network))) == pytest.approx(4)
    network.save(tmp_path / "m.toml", current=True)
    assert "first / spread" in (tmp_path / "m.toml").read_text()
    assert gain(ShaftNetwork.load(tmp_path / "m.toml")) == pytest.approx(4)
    with pytest.raises(ModelError, match="driven by the expression"):
        network.set("box", ratios=[3, 2, -1])


def test_a_ratio_keeps_its_sign():
    network = geared()
    network.set("parameters", spread=-1)
    with pytest.warns(RuntimeWarning, match=r"box.ratios\[2\].*left its range"):
        assert gain(network) == pytest.approx(5)


def test_each_curve_and_map_follows_its_own_items():
    table = {"rpm": [-9, 9000], "throttle": [0, 1], "torque": [[0, "3 * p"], [0, "3 * p"]]}
    points = [{"rpm": 0, "torque": "2 * p"}, {"rpm": "top", "torque": "2 * p"}]
    sources = {"a": {"curve": [[0, "p"]]}, "b": {"map": table}, "c": {"curve": points}}
    parts = [{"name": name, "inertia": 1, "throttle": 1, **s} for name, s in sources.items()]
    network = ShaftNetwork(parts, parameters={"p": 1, "top": RPM})
    network.step(1)
    network.set("parameters", p=5)
    network.step(1)
    assert [network.state().parts[n].speed for n in "abc"] == pytest.approx([6, 18, 12])


@pytest.mark.parametrize("efficiency", ["eta", [1, 0.9, "eta"]])
def test_an_efficiency_follows_its_parameter(efficiency):
    box = {"ratios": [4, -3, 2], "gear": 2, "efficiency": efficiency}
    network = ShaftNetwork(
        [{"name": "e", "inertia": 1, "torque": 10, "initialSpeed": 1}, {"name": "o", "inertia": 4}],
        [{"name": "box", "kind": "gearbox", "a": "e", "b": "o", **box}],
        parameters={"eta": 0.8},
    )
    network.set("parameters", eta=0.5)
    assert gain(network) == pytest.approx(10 / (1 + 1 / 0.5))


def test_a_converter_follows_its_parameters():
    tables = {"capacityFactor": [[0, "k"], [0.8, "k"]], "torqueRatio": [[0, "tr"], [0.8, 1]]}
    network = ShaftNetwork(
        [{"name": "p", "drivenSpeed": 100}, {"name": "t", "drivenSpeed": 0}],
        [{"name": "c", "kind": "converter", "a": "p", "b": "t", **tables}],
        parameters={"k": 10, "tr": 2},
    )
    network.set("parameters", k=20, tr=1.5)
    network.step(0.1)
    assert network.state().links["c"].output_torque == pytest.approx(1.5 * (100 / 20) ** 2)


def test_sources_name_parameters():
    battery = {"name": "b", "capacity": "10 A.h", "voltage": [[1, "full"], ["0 %", 100]]}
    table = {"rpm": [0, 9000], "torque": [0, 99], "efficiency": [["eta", "eta"], ["eta", "eta"]]}
    motor = {"name": "m", "part": "e", "battery": "b", "demand": 1, "efficiency": table}
    motor |= {"curve": [[0, "peak"], ["top", "peak"]]}
    keys = {"batteries": [battery | {"initialCharge": 0.75}], "motors": [motor]}
    keys |= {"parts": [{"name": "e", "inertia": 1}]}
    parameters = {"full": 200, "peak": 3, "eta": 0.9, "top": RPM}
    network = ShaftNetwork(**keys, parameters=parameters)
    network.set("parameters", full=500)
    assert network.simulate(1, 1)["batteries.b.voltage"][-1] == pytest.approx(400, rel=1e-4)
    assert swept(network, "parameters.peak", [2, 5]) == pytest.approx([2, 5])
    with pytest.raises(ModelError, match="this takes rpm"):
        ShaftNetwork(**keys, parameters=parameters | {"top": "6000 rpm"})


def test_a_flange_names_parameters():
    flange = {"input": "torque", "slope": "c", "load": {"stiffness": "10 * c"}}
    network = ShaftNetwork(
        [{"name": "e", "inertia": 1, "torque": 6, "flange": flange}], parameters={"c": 2}
    )
    assert network.parts[0].flange.load.stiffness == 20
    network.set("parameters", c=4)
    assert gain(network) == pytest.approx(6 / (1 + 4 * 0.5))
    flange = {"input": "speed", "inertia": "2 * j"}
    network = ShaftNetwork([{"name": "e", "inertia": 1, "flange": flange}], parameters={"j": 2})
    assert network.parts[0].flange.inertia == 4


def swept(network, name, values):
    metrics = {"end": final("parts.e.speed")}
    return shaftnet.sweep(network, {name: values}, 1, 0.5, metrics=metrics)["end"].values


def test_sweeps_follow_items():
    assert swept(geared(), "parameters.spread", [1, 2, 4]) == pytest.approx([8, 5, 2])
    assert swept(tabled(), "parameters.top", [1, 2, 5]) == pytest.approx([1, 2, 5])
    assert swept(tabled(), "parameters.end", [1, 3, 4]) == pytest.approx([12, 4, 3])


def test_a_fit_finds_a_parameter_of_a_table():
    times = np.linspace(0, 1, 11)
    measured = {"time": times, "parts.e.speed": 9 * times}
    found = shaftnet.fit(tabled(), measured, ["parameters.top"], step=0.1)
    assert found.values["parameters.top"] == pytest.approx(9)


def test_a_parameter_that_is_built_in_cannot_change_during_a_run():
    with pytest.raises(ModelError, match="a table or an axis is built with this"):
        tabled().set("parameters", top=1)
    with pytest.raises(ModelError, match=r"parameters\.top"):
        tabled().simulate(1, 0.5, {"parameters.top": 1})


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["native", "python"])
def test_an_fmu_follows_values_and_leaves_out_what_is_built_in(tmp_path, runtime):
    network = geared(curve=[[0, "peak"], ["top", "peak"]], top=RPM)
    export_fmu(network, path := tmp_path / "m.fmu", runtime=runtime)
    run = simulate_fmu(path, 1, 0.5, parameters={"parameters.spread": 4, "parameters.peak": 20})
    assert run["parts.e.speed"][-1] == pytest.approx(4)
    with pytest.raises(ModelError, match=r"parameters\.top"):
        simulate_fmu(path, 1, 0.5, parameters={"parameters.top": 4})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"ratios": ["first", "frist"]}, "'frist': may name only parameters"),
        ({"curve": [[0, "2 * g"]]}, "may name only parameters"),
        ({"ratios": ["first", "time"]}, "'time': may name only parameters"),
        ({"ratios": ["first", "first ^ 2"]}, "for a power"),
        ({"ratios": ["first", "first - 4"]}, "other than 0"),
        ({"ratios": ["first"]}, "no such gear"),
        ({"curve": [["peak", 1], [5, 1]]}, "rising rpm"),
        ({"curve": [[0, 1], ["top", 1]], "top": "6000 rpm"}, "is in rad/s, and this takes rpm"),
    ],
)
def test_faulty_items_are_refused(keys, words):
    with pytest.raises(ModelError, match=words):
        geared(**keys)


def test_a_table_is_saved_by_its_path_while_its_file_is_unchanged(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (log := tmp_path / "log.csv").write_text("T,V\n0,0\n2,8\n")
    (tmp_path / "out").mkdir()
    entry = {"file": "log.csv", "x": "T", "values": "V"}
    network = ShaftNetwork([{"name": "e", "inertia": 1, "torque": "t(1)"}], tables={"t": entry})
    saved = tmp_path / "out" / "m.toml"
    for table in (entry | {"file": "../log.csv"}, {"x": [0, 2], "values": [0, 8]}):
        network.save(saved)
        assert tomllib.loads(saved.read_text())["tables"]["t"] == table
        assert gain(ShaftNetwork.load(saved)) == pytest.approx(4)
        log.write_text("T,V\n0,0\n2,9\n")


def test_an_assembly_follows_the_parameters_that_it_is_given():
    part = {"name": "e", "inertia": 1, "throttle": 1, "curve": [[0, "p"]], "torque": "t(0) + u(0)"}
    part["flange"] = {"input": "torque", "slope": "0 * p"}
    own = {"x": [0], "values": ["q"]}
    inner = {"parameters": {"p": 0, "q": 1}, "tables": {"t": own, "u": own}, "parts": [part]}
    use = {"name": "a", "network": inner, "parameters": {"p": "2 * p"}, "tables": {"t": "mine"}}
    network = ShaftNetwork(assemblies=[use], parameters={"p": 5, "q": 100}, tables={"mine": own})
    network.set("parameters", p=10)
    for each in (network, pickle.loads(pickle.dumps(network))):
        assert each.simulate(1, 1)["a.parts.e.speed"][-1] == pytest.approx(20 + 100 + 1)


def test_check_says_which_figures_hold_only_at_the_start(tmp_path):
    gears = [
        {"name": name, "kind": "gear", "a": "a", "b": "b", "ratio": ratio}
        for name, ratio in (("cvt", "3 - time"), ("fixed", "2 * one"))
    ]
    parts = [{"name": name, "inertia": 1} for name in "ab"]
    summary = summarise(model_of(ShaftNetwork(parts, gears, parameters={"one": 1})))
    assert summary.warnings[0].startswith("with cvt.ratio as at the start of the run, the ratios")
    ShaftNetwork(parts, gears[:1]).save(path := tmp_path / "m.toml")
    command = [sys.executable, "-m", "shaftnet", "check", path]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "hold only at its start: cvt.ratio\n" in printed
    assert "reflected inertia at a: 1.11111" in printed


def test_check_does_not_add_up_shares_that_depend_on_the_run():
    wheels = [{"name": name, "radius": 0.3, "loadShare": "0.5 + 0 * time"} for name in "ab"]
    network = ShaftNetwork(chassis={"mass": 100}, wheels=wheels)
    assert summarise(model_of(network)).warnings == []
