"""Expressions against closed forms."""

import math
import pickle
import tomllib
import warnings

import numpy as np
import pytest

import shaftnet
from shaftnet import ModelError, Part, ShaftNetwork, SimulationError
from shaftnet.core._network import kernel_of
from shaftnet.studies import final

H = 0.01


def wheel(torque=0.0, part=None, **keys):
    return ShaftNetwork([{"name": "w", "inertia": 2, "torque": torque, **(part or {})}], **keys)


def signal(text, duration=1.0, u=1.0, **keys):
    """The time of each evaluation and its value, with `u` stepping from 0 at the start."""
    run = wheel(inputs={"u": 0}, signals={"y": text}, **keys).simulate(duration, H, {"inputs.u": u})
    return run.time.values[:-1], run["signals.y"].values[1:]


@pytest.mark.parametrize(
    "text",
    [
        "2 + a * 3 - -b / 4",
        "-a ** 2 + 2 ** -b",
        "b % a + -b % a",
        "(a < b < 9) + (b < a) + (a != b) + (a == 1.5) + (a >= b) + (not a)",
        "(a and b) + (0 or a) + (a - a and 1 / b)",
        "a if b > 9 else b if a else 1 / (a - a)",
        "min(a, b, 1) + max(a, b) + abs(-a) + floor(-a) + sqrt(b) + exp(a) + log(b)",
        "sin(a) + cos(a) + tan(a) + atan2(a, -b) + tanh(a) + pi",
        "1" + " + a" * 90,
        "a" + " * (1 + 1e-3" * 45 + ")" * 45,
    ],
)
def test_arithmetic_is_pythons(text):
    network = wheel(parameters={"a": 1.5}, inputs={"b": 4.0}, signals={"y": text})
    expected = eval(text, {**vars(math), "a": 1.5, "b": 4.0})
    assert network.state().signals["y"] == pytest.approx(expected, rel=1e-14)


@pytest.mark.parametrize("period", [None, H])
@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("time", lambda t: t),
        ("lag(u, 0.2)", lambda t: 1 - np.exp(-(t + H) / 0.2)),
        ("lag(u, 1e-9) + lag(u, 0) + lag(7, 1)", lambda t: 9 + 0 * t),
        ("rate(u, 2, 1)", lambda t: np.minimum(2 * (t + H), 1)),
        ("rate(-u, 2, 1)", lambda t: -(t + H)),
        ("integral(3 * u)", lambda t: 3 * t),
        ("integral(u, start=1, high=1.5)", lambda t: np.minimum(1 + t, 1.5)),
        (
            "integral(1 if time < 0.5 else -1, -1, 0.2)",
            lambda t: np.minimum(np.minimum(t, 0.2), 0.7 - t),
        ),
        ("derivative(4 * time)", lambda t: 4.0 * (t > 0)),
        ("integral(derivative(4 * time))", lambda t: 4 * np.maximum(t - H, 0)),
        ("previous(y, 5) + 1", lambda t: 6 + t / H),
        ("previous(previous(time))", lambda t: np.maximum(t - 2 * H, 0)),
        ("delay(time + 3, 0.255)", lambda t: 3 + np.maximum(t - 0.255, 0)),
        ("delay(u, 0.3)", lambda t: 1.0 * (t > 0.295)),
        ("delay(y, 0.25) + 1", lambda t: 1 + np.floor(t / 0.25 + 1e-9)),
        (
            "hysteresis(0.5 - abs(time - 0.5), 0.105, 0.305)",
            lambda t: 1.0 * (t > 0.305) * (t < 0.895),
        ),
        ("held(time >= 0.3) >= 0.4", lambda t: 1.0 * (t > 0.695)),
        ("pid(u, 2, 3, 0)", lambda t: 2 + 3 * (t + H)),
        ("pid(time, 0, 0, 5)", lambda t: 5.0 * (t > 0)),
        ("integral(u) if time > 0.505 else 0", lambda t: t * (t > 0.505)),
    ],
)
def test_a_function_follows_its_closed_form(text, exact, period):
    times, values = signal(text, period=period)
    assert values == pytest.approx(exact(times), abs=1e-11)


def test_a_pid_does_not_wind_up():
    times, values = signal("pid(1 if time < 0.5 else -1, 0.5, 10, 0, -9, 1)")
    # Its integral stopped at 0.5, which took it to the limit.
    assert values[50:] == pytest.approx(-10 * (times[50:] - 0.5 + H))


def test_noise_is_normal_and_repeats_with_its_seed():
    (_, one), (_, again), (_, other) = (signal(f"noise({seed})", 100) for seed in (1, 1, 2))
    assert (one == again).all()
    assert abs(np.corrcoef([one[1:], other[1:], one[:-1]]) - np.eye(3)).max() < 0.04
    assert (one.mean(), one.std()) == pytest.approx((0, 1), abs=0.04)


def test_a_proportional_loop_is_the_sampled_one():
    network = wheel("gain * (10 - parts.w.speed)", parameters={"gain": 8}, period=0.05, max_step=H)
    speeds = network.simulate(1, 0.05)["parts.w.speed"].values
    assert speeds == pytest.approx(10 * (1 - (1 - 8 * 0.05 / 2) ** np.arange(21)))


def driveline(**keys):
    return ShaftNetwork(
        [
            {
                "name": "a",
                "inertia": 0.3,
                "torque": "pid(20 - parts.b.speed, 1, 2, 0) - 0.3 * felt",
            },
            {"name": "b", "inertia": 1, "friction": 1},
        ],
        [{"name": "s", "kind": "spring", "a": "a", "b": "b", "stiffness": 90, "damping": 1}],
        signals={
            "felt": "delay(links.s.torque, 0.05) + noise(3)",
            "slow": {"value": "links.s.torque", "period": 0.1},
        },
        **{"period": 0.02, "max_step": 0.005} | keys,
    )


@pytest.mark.parametrize("method", ["tick", "precise"])
def test_any_host_step_that_is_a_multiple_of_the_period_gives_the_same_bits(method):
    fine, coarse = (driveline(method=method).simulate(2, step) for step in (0.02, 0.1))
    for name in ("parts.b.speed", "signals.felt", "signals.slow", "energy.supplied"):
        assert (fine[name].values[::5] == coarse[name].values).all()
    means = fine["links.s.torque"].values[1:].reshape(-1, 5).mean(axis=1)
    assert coarse["links.s.torque"].values[1:] == pytest.approx(means)
    assert coarse["signals.slow"].values[2:] == pytest.approx(means[:-1])


def test_ticks_end_on_the_period_at_a_step_that_is_no_multiple():
    run = wheel("time", period=0.1).simulate(1, 1 / 7)
    assert run["parts.w.speed"][-1] == pytest.approx(0.1 * np.arange(10).sum() * 0.1 / 2)


def test_precise_follows_a_source_at_fourth_order():
    def error(step):
        keys = {"method": "precise", "tolerance": 1, "max_step": step, "parameters": {"w": 5}}
        run = wheel("2 * s", {"damping": 2}, signals={"s": "sin(w * time)"}, **keys).simulate(
            1, step
        )
        exact = (math.sin(5) - 5 * math.cos(5) + 5 * math.exp(-1)) / 26
        return abs(run["parts.w.speed"][-1] - exact)

    assert 13 < error(0.05) / error(0.025) < 19


@pytest.mark.parametrize("when", [0.101, 0.15, 0.2])
def test_precise_finds_a_jump_of_a_source(when):
    network = wheel(f"50 if time >= {when} else 0", method="precise", max_step=0.1)
    assert network.simulate(1, 0.1)["parts.w.speed"][-1] == pytest.approx(25 * (1 - when), rel=1e-7)


def test_precise_follows_a_capacity():
    network = ShaftNetwork(
        [{"name": "a", "drivenSpeed": 1}, {"name": "b", "inertia": 1, "initialSpeed": 0}],
        [{"name": "c", "kind": "clutch", "a": "a", "b": "b", "capacity": "3 * time ** 2"}],
        method="precise",
    )
    run = network.simulate(1.5, 0.07)
    assert run["parts.b.speed"].values == pytest.approx(np.minimum(run.time.values**3, 1), abs=1e-7)


@pytest.mark.parametrize("capacity", ["5 * (time < 0.33)", "5 * clamp(3 - 10 * time, 0, 1)"])
def test_precise_books_the_heat_of_a_brake_that_fades_out(capacity):
    run = wheel(part={"initialSpeed": 9, "brake": capacity}, method="precise").simulate(1, 1 / 30)
    ledger = run["energy.kinetic"] + run["energy.dissipated"] + run["energy.numerical"]
    assert ledger.values == pytest.approx(81, rel=1e-12)


def test_parameters_shape_the_start_and_follow_set():
    network = ShaftNetwork(
        [Part(name="a", inertia="2 * half", initial_speed="first"), Part(name="b", inertia=1)],
        [{"name": "g", "kind": "gear", "a": "a", "b": "b", "ratio": "n"}],
        parameters={"half": "n / 2", "n": 4, "first": "600 rpm"},
    )
    assert network.parts[0].inertia == 4
    assert network.state().parts["b"].speed == pytest.approx(5 * math.pi)
    network.set("parameters", n=2)
    network.step(H)
    assert network.state().links["g"].ratio == 2
    for name, fields, words in [
        ("parameters", {"half": 1}, "driven by the expression 'n / 2'"),
        ("g", {"ratio": 1}, "driven by the expression 'n'"),
        ("parameters", {"first": 1}, "only at the start"),
        ("parameters", {"nn": 1}, "did you mean `n`"),
    ]:
        with pytest.raises(ModelError, match=words):
            network.set(name, fields)
    with pytest.raises(ModelError, match="driven by the expression 'n'"):
        network.simulate(1, H, {"g.ratio": 2})


def test_an_expression_that_names_nothing_leaves_an_input():
    network = wheel("sqrt(16) * '1 kN.m' / (2 * pi)")
    assert network.parts[0].torque == pytest.approx(2000 / math.pi)
    network.set("w", torque=1)


def test_switches_and_integers_take_expressions():
    network = ShaftNetwork(
        [{"name": "a", "drivenSpeed": 12}, *({"name": name, "inertia": 1} for name in "bcd")],
        [
            {
                "name": "g",
                "kind": "gearbox",
                "a": "a",
                "b": "b",
                "ratios": [3, 2],
                "gear": "1 + time",
            },
            {
                "name": "x",
                "kind": "differential",
                "input": "b",
                "a": "c",
                "b": "d",
                "locked": "time > 0.65",
            },
        ],
    )
    run = network.simulate(0.9, 0.3 / 10)
    assert run["parts.b.speed"].values[[5, -1]] == pytest.approx([4, 6])
    assert run["links.x.locked"].values[[20, -1]].tolist() == [False, True]


def test_a_chassis_and_its_wheels_take_expressions():
    network = ShaftNetwork(
        chassis={"mass": "m", "grade": "-0.75 * (time >= 0.5)"},
        wheels=[{"name": "only", "radius": "r", "inertia": "m * r ** 2"}],
        parameters={"m": 100, "r": 0.5},
    )
    network.step(2)
    # The sine of that slope is 0.6, and half of the energy goes into the wheel.
    assert network.state().bodies["chassis"].speed == pytest.approx(9.81 * 0.3 * 1.5, rel=0.02)


def test_a_changing_inertia_keeps_the_ledger_closed():
    state = wheel(3, {"inertia": "1 + time + parts.w.speed"}).simulate(1, H).isel(time=-1)
    assert state["energy.kinetic"] == pytest.approx(state["energy.supplied"].item(), rel=1e-12)


def test_a_value_out_of_range_is_clamped_with_one_warning():
    network = wheel(2, {"friction": "-time"})
    with pytest.warns(RuntimeWarning, match=r"w.friction = '-time': left its range") as caught:
        run = network.simulate(1, H)
    assert len(caught) == 1
    assert run["parts.w.speed"][-1] == pytest.approx(1)
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(5):
            network.step(H)
    assert len(caught) == 1


def test_a_delay_that_runs_out_of_room_warns():
    with pytest.warns(RuntimeWarning, match="more evaluations than it has room for"):
        run = wheel(signals={"y": "delay(time, 1)"}).simulate(2, 1e-4)
    assert run["signals.y"][-1] == pytest.approx(1 - 1e-4)


def test_a_value_that_is_not_finite_changes_nothing():
    network = wheel("time + delay(time, 0.1)", signals={"y": "1 / (50 - time)"}, period=H)
    network.step(1)
    before = kernel_of(network).save()
    with pytest.raises(SimulationError, match=r"at t = 50 s, signals.y = '1 / \(50 - time\)'"):
        network.step(60)
    assert kernel_of(network).save() == before


def test_copies_pickles_and_rebuilds_carry_the_states():
    network = driveline(parameters={"unused": 1})
    network.step(0.33)
    twins = [network.copy(), pickle.loads(pickle.dumps(network)), network.copy()]
    twins[2].set("b", drag=0)
    for each in (network, *twins):
        each.step(0.5)
    for twin in twins:
        assert dict(twin.state().signals) == pytest.approx(dict(network.state().signals), rel=1e-9)


def test_a_changing_torque_keeps_the_factorisation():
    network = wheel("sin(time) - parts.w.speed", period=H)
    network.step(0.1)
    before = kernel_of(network).effort()["factorisations"]
    for _ in range(100):
        network.step(0.1)
    assert kernel_of(network).effort()["factorisations"] == before


def test_a_driven_drag_acts_on_a_part_at_its_terminal_speed():
    network = wheel(1.0, {"drag": "0.25 if time < 0.5 else 1", "initial_speed": 2}, max_step=0.25)
    network.step(0.5)
    assert network.state().parts["w"].speed == 2
    network.step(40)
    assert network.state().parts["w"].speed == pytest.approx(1)


def test_a_parameter_moves_a_curve_in_the_middle_of_a_run():
    part = {"curve": [[0, 100], [1000, 10], [2000, "top"]], "throttle": 1, "initial_speed": 300}
    network = wheel(part=part, parameters={"top": 5})
    network.step(H)
    network.set("parameters", top=2)
    network.step(H)
    assert network.state().parts["w"].torque == pytest.approx(2)


def test_a_chart_fires_one_transition_and_conditions_see_the_old_states():
    def chart(name, *transitions):
        listed = [dict(zip(("from", "to", "when"), each, strict=True)) for each in transitions]
        return {"name": name, "states": ["off", "on", "never"], "transitions": listed}

    charts = [
        chart(
            "a",
            ("off", "on", "time >= 0.2"),
            ("off", "never", "time >= 0.2"),
            ("on", "off", "late"),
        ),
        chart("b", ("off", "on", "charts.a.on")),
    ]
    network = wheel("2 * charts.a.on", charts=charts, signals={"late": "charts.a.time >= 0.3"})
    run = network.simulate(0.6, H)
    assert run["events.time"].values == pytest.approx([0.2, 0.21, 0.5, 0.51])
    assert run["events.source"].values.tolist() == ["a", "b", "a", "a"]
    assert run["events.kind"].values.tolist() == ["on", "on", "off", "on"]
    assert run["parts.w.speed"][-1] == pytest.approx(0.39)
    network.step(0.3)
    assert network.state().charts["a"].state == 1


FILE = """
period = "10 ms"
[parameters]
top_speed = { value = "36 km/h", meaning = "The limit" }
[inputs]
on = true
[tables]
line = { x = [0, "36 km/h"], values = [1, 3] }
stairs = { x = [0, 4, 6], values = [1, 2, 3], steps = true }
sheet = { x = [0, 10], y = [0, 1], values = [[0, 1], [10, 21]] }
trace = { file = "log.csv", x = "Time", values = "Speed" }
[signals]
a = "line(top_speed / 2) + 10 * stairs(5) + line(-1)"
b = "sheet(5, 0.5 * on)"
c = { value = "trace(1)", unit = "m/s" }
[[parts]]
name = "rear left"
inertia = "1 / 4"
torque = "-parts['rear left'].speed"
"""


def test_a_file_with_tables_is_saved_as_written(tmp_path):
    (tmp_path / "m.toml").write_text(FILE)
    (tmp_path / "log.csv").write_text("Time [s];Other;Speed [km/h]\n0;7;0\n2;7;72\n")
    network = ShaftNetwork.load(tmp_path / "m.toml")
    assert dict(network.state().signals) == pytest.approx({"a": 23, "b": 8, "c": 10})
    network.set("parameters", top_speed="72 km/h")
    network.save(tmp_path / "same.toml")
    network.save(tmp_path / "now.json", current=True)
    saved, given = tomllib.loads((tmp_path / "same.toml").read_text()), tomllib.loads(FILE)
    assert all(saved[key] == given[key] for key in given.keys() - {"tables"})
    assert ShaftNetwork.load(tmp_path / "now.json").state().signals["a"] == pytest.approx(24)


def test_a_parameter_is_swept():
    network = wheel("my_gain", {"initialSpeed": "first"}, parameters={"my_gain": 1, "first": 0})
    network.set("parameters", my_gain=9)
    vary = {"parameters.my_gain": [2, 4], "parameters.first": [0, 1]}
    result = shaftnet.sweep(
        network, vary, metrics={"end": final("parts.w.speed")}, duration=1, step=0.1
    )
    assert result["end"].values.ravel() == pytest.approx([1, 2, 2, 3])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("2 * gian", r"`gian` at column 5: no such name; did you mean `gain`\?"),
        ("w.speed", "did you mean `parts.w.speed`"),
        ("parts.w.sped", "did you mean `parts.w.speed`"),
        ("gain ^ 2", r"write \*\* for a power"),
        ("gain && 1", "write `and`"),
        ("gain = 1", "write == to compare"),
        ("gain > 0 ? 1 : 2", "a if condition else b"),
        ("parts.w.speed > 50 km/h", "put a quantity in quotes"),
        ("lag(gain", "close each bracket"),
        ("lag(gain)", r"does not take 1 argument; write lag\(x, seconds\)"),
        ("sin(1, 2) + gain", r"write sin\(x\)"),
        ("sine(gain)", "did you mean `sin`"),
        ("abs(parts.w.rpm) > '100 rpm'", "is in rpm, and a quantity is in SI"),
        ("gain * '5 zorks'", "column 8"),
        ("y + 1", "signals.y → signals.y: a loop"),
        ("lag(w.torque, 1)", "signals.y → w.torque → signals.y|w.torque → signals.y → w.torque"),
        ("__import__('os').getcwd()", "write a name as"),
        ("[gain for gain in (1, 2)]", "use numbers, names"),
        ("(" * 300 + "gain" + ")" * 300, "levels deep"),
        ("-" * 3000 + "gain", "levels deep"),
        ("gain + " * 1000 + "1", "characters long"),
        ("1 / 0", "is not finite"),
    ],
    ids=lambda value: value[:20],
)
def test_a_faulty_expression_says_what_to_write(text, words):
    with pytest.raises(ModelError, match=words):
        wheel("y", parameters={"gain": 1}, signals={"y": text})


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"parameters": {"a": 1}, "signals": {"a": "1"}}, "`a` is used twice"),
        ({"inputs": {"time": 1}}, "`time` is used twice"),
        ({"parameters": {"a": "time"}}, "may name only parameters"),
        ({"part": {"initialSpeed": "time"}}, "may name only parameters"),
        ({"part": {"name": "inputs"}, "inputs": {"a": 1}}, "`inputs` is used twice"),
        ({"period": 0}, "period = 0"),
        ({"tables": {"t": {"x": [1, 0], "values": [1, 2]}}}, "tables.t: x: .* rising"),
        ({"charts": [{"name": "c", "states": ["time"]}]}, "chart's own variables"),
    ],
)
def test_a_faulty_declaration_is_refused(keys, words):
    with pytest.raises(ModelError, match=words):
        wheel(**keys)


def test_no_name_is_reserved():
    network = ShaftNetwork([{"name": "parameters", "inertia": 1}], signals={"lag": "lag(1, 1)"})
    network.set("parameters", torque=1)
    network.step(1)
    assert network.state().parts["parameters"].speed == pytest.approx(1)


def test_a_long_chain_of_signals_compiles_in_any_order():
    signals = {f"s{n}": f"s{n + 1} + 1" for n in range(3000)} | {"s3000": "time"}
    assert wheel(signals=signals).state().signals["s0"] == 3000


def test_rpm_is_refused_only_by_a_table_whose_axis_was_converted(tmp_path):
    def looked_up(table):
        part = {"name": "w", "drivenSpeed": "500 rpm"}
        network = ShaftNetwork([part], tables={"t": table}, signals={"y": "t(parts.w.rpm)"})
        return network.state().signals["y"]

    def in_file(heading):
        (tmp_path / "t.csv").write_text(f"{heading},y\n0,0\n1000,8\n")
        return {"file": tmp_path / "t.csv", "x": heading, "values": "y"}

    assert looked_up({"x": [0, 1000], "values": [0, 8]}) == pytest.approx(4)
    assert looked_up(in_file("n")) == pytest.approx(4)
    for table in ({"x": [0, "1000 rpm"], "values": [0, 8]}, in_file("n [rpm]")):
        with pytest.raises(ModelError, match="use `speed`"):
            looked_up(table)
