"""Networks within networks, from files, the library and Python."""

import math
import pickle
import shutil
import tomllib
import xml.etree.ElementTree as ET

import numpy as np
import pytest

import shaftnet
from shaftnet import ModelError, ShaftNetwork
from shaftnet.core._analysis.summary import step_warnings
from shaftnet.core._network import model_of
from shaftnet.fmus import export_fmu, simulate_fmu
from shaftnet.studies import sweep

AXLE = """
parameters = { ratio = 3, start = { value = 0, unit = "rad/s" } }
inputs = { demand = 0 }
tables = { limit = { x = [0, 1], values = [100, 100] } }
signals = { effort = "limit(0) * demand" }
parts = [
  { name = "motor", inertia = 0.5, torque = "effort" },
  { name = "output", inertia = 2, initialSpeed = "start" },
]
links = [{ name = "gear", kind = "gear", a = "motor", b = "output", ratio = "ratio" }]
"""
CAR = """
parameters = { final = 2 }
inputs = { pedal = 1 }
links = [{ name = "tie", kind = "shaft", a = "front.output", b = "rear.output" }]

[[assemblies]]
name = "front"
file = "parts/axle.toml"
parameters = { ratio = "2 * final" }
inputs = { demand = "pedal * 0.4" }

[[assemblies]]
name = "rear"
file = "parts/axle.toml"
inputs = { demand = 0.6 }
"""
SPEED = "rear.parts.output.speed"


def acceleration(front=4, rear=3, front_torque=40, rear_torque=60):
    return (front_torque * front + rear_torque * rear) / (4 + 0.5 * (front**2 + rear**2))


def after_a_second(network, name=SPEED, inputs=None):
    return float(network.simulate(1, 0.1, inputs)[name][-1])


@pytest.fixture
def axle(tmp_path):
    (tmp_path / "parts").mkdir()
    (path := tmp_path / "parts/axle.toml").write_text(AXLE)
    return path


@pytest.fixture
def car(tmp_path, axle):
    (tmp_path / "car.toml").write_text(CAR)
    return ShaftNetwork.load(tmp_path / "car.toml")


def test_names_take_the_prefix_in_runs_set_and_state(car):
    assert after_a_second(car) == pytest.approx(acceleration())
    inputs = {"inputs.pedal": 0.5, "rear.inputs.demand": 1}
    assert after_a_second(car, inputs=inputs) == pytest.approx(acceleration(4, 3, 20, 100))
    car.set("rear.parameters", ratio=5)
    car.set("parameters", final=1)
    car.step(1)
    assert car.state().parts["front.motor"].speed == pytest.approx(2 * acceleration(2, 5))
    assert car.state().signals["front.effort"] == 40
    with pytest.raises(ModelError, match="driven by the expression '2 \\* final'"):
        car.set("front.parameters", ratio=1)


def test_bindings_and_tables_pass_down_through_two_levels(tmp_path, axle):
    (tmp_path / "parts/unit.toml").write_text(
        "parameters = { n = 1 }\ntables = { peak = { x = [0, 1], values = [0, 0] } }\n"
        '[[assemblies]]\nname = "axle"\nfile = "axle.toml"\ntables = { limit = "peak" }\n'
        'parameters = { ratio = "n + 1", start = "30 rpm" }\ninputs = { demand = 1 }'
    )
    (tmp_path / "peak.csv").write_text("x,values\n0,10\n1,20\n")
    (tmp_path / "top.toml").write_text(
        'parameters = { k = 1 }\n[[assemblies]]\nname = "unit"\nfile = "parts/unit.toml"\n'
        'parameters = { n = "k" }\ntables = { peak = { file = "peak.csv" } }'
    )
    top = ShaftNetwork.load(tmp_path / "top.toml")
    assert top.links[0].ratio == 2
    assert after_a_second(top, "unit.axle.parts.output.speed") == pytest.approx(math.pi + 20 / 4)


@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_save_keeps_a_reference_that_still_leads_there(car, tmp_path, suffix):
    (tmp_path / "other").mkdir()
    car.set("rear.parameters", ratio=5)
    car.save(path := tmp_path / f"other/car.{suffix}", current=True)
    assert path.read_text().count('"../parts/axle.toml"') == 2
    assert after_a_second(ShaftNetwork.load(path)) == pytest.approx(acceleration(rear=5))


def test_an_assembly_whose_part_has_changed_is_saved_in_place(car, tmp_path):
    car.set("front.output", torque=50)
    car.save(path := tmp_path / "changed.toml", current=True)
    front, rear = tomllib.loads(path.read_text())["assemblies"]
    assert ("file" in front, rear["file"]) == (False, "parts/axle.toml")
    assert after_a_second(ShaftNetwork.load(path)) == pytest.approx(acceleration(front_torque=52.5))


def test_a_pickle_a_sweep_and_an_assembly_of_it_need_no_file(car, tmp_path):
    shutil.rmtree(tmp_path / "parts")
    assert after_a_second(pickle.loads(pickle.dumps(car))) == pytest.approx(acceleration())
    outer = ShaftNetwork(assemblies=[{"name": "car", "network": car, "parameters": {"final": 3}}])
    assert after_a_second(outer, f"car.{SPEED}") == pytest.approx(acceleration(front=6))
    varied = {"rear.parameters.ratio": [1, 2], "front.output.torque": [0, 40]}
    swept = sweep(car, varied, duration=1, step=0.1, outputs=[SPEED], workers=1)
    expected = [[acceleration(4, n, torque) for torque in (40, 50)] for n in (1, 2)]
    np.testing.assert_allclose(swept[SPEED].isel(time=-1), expected)


@pytest.mark.slow
@pytest.mark.parametrize("runtime", ["native", "python"])
def test_an_fmu_needs_no_file_and_gives_the_same_bits(car, tmp_path, runtime):
    shutil.rmtree(tmp_path / "parts")
    path = tmp_path / "car.fmu"
    export_fmu(car, path, runtime=runtime, naming="structured", platforms=["host"])
    inputs = {"rear.inputs.demand": 0.3, "front.motor.damping": 0.1}
    assert float(simulate_fmu(path, 1, 0.1, inputs)[SPEED][-1]) == after_a_second(
        car, SPEED, inputs
    )


@pytest.mark.slow
def test_a_network_of_only_signals_exports(tmp_path):
    network = ShaftNetwork(inputs={"x": 2}, signals={"y": "3 * x"})
    export_fmu(network, tmp_path / "gain.fmu", platforms=["host"])
    assert (
        float(simulate_fmu(tmp_path / "gain.fmu", 1, 0.1, {"inputs.x": 5})["signals.y"][-1]) == 15
    )


def test_modes_span_assemblies(axle):
    spring = shaftnet.Spring(name="tie", a="a.output", b="b.output", stiffness=1300)
    pair = ShaftNetwork(links=[spring], assemblies=[{"name": n, "file": axle} for n in "ab"])
    assert float(pair.modes()["frequency"][-1]) == pytest.approx(20 / (2 * math.pi))


def test_each_keeps_its_own_period():
    def counter(**keys):
        return {"signals": {"n": "previous(n) + 1"}, **keys}

    inner = [
        {"name": "slow", "network": counter(period=0.5)},
        {"name": "free", "network": counter()},
    ]
    network = ShaftNetwork(**counter(period=0.1, maxStep=0.01, assemblies=inner))
    network.step(1)
    before = dict(network.state().signals)
    network.step(1)
    counts = {name: n - before[name] for name, n in network.state().signals.items()}
    assert counts == {"n": 10, "slow.n": 2, "free.n": 100}


def test_a_library_controller_holds_its_parents_speed():
    bound = {"target": "300 rpm", "speed": "parts.rotor.speed"}
    network = ShaftNetwork(
        [{"name": "rotor", "inertia": 0.5, "friction": 10, "torque": "40 * pi_.signals.demand"}],
        assemblies=[{"name": "pi_", "library": "speed-controller", "inputs": bound}],
    )
    end = network.simulate(30, 0.01).isel(time=-1)
    assert float(end["parts.rotor.speed"]) == pytest.approx(10 * math.pi)
    assert float(end["pi_.signals.demand"]) == pytest.approx(0.25)


def test_wheels_stand_under_the_chassis_of_another_assembly():
    hub = {"name": "hub", "inertia": 1, "wheel": "tyre", "torque": 100}
    axle = {"parts": [hub], "wheels": [{"name": "tyre", "radius": 0.5}]}
    body = {"name": "body", "network": {"chassis": {"mass": 1000}}}
    axles = [{"name": name, "network": axle} for name in "ab"]
    network = ShaftNetwork(assemblies=[body, *axles])
    flat = ShaftNetwork(
        [hub | {"name": f"hub {name}", "wheel": name} for name in "ab"],
        chassis={"mass": 1000},
        wheels=[{"name": name, "radius": 0.5} for name in "ab"],
    )
    speed = after_a_second(pickle.loads(pickle.dumps(network)), "body.bodies.chassis.speed")
    assert speed == after_a_second(flat, "bodies.chassis.speed") > 0.1
    with pytest.raises(ModelError, match="takes only one"):
        ShaftNetwork(assemblies=[body, body | {"name": "trailer"}])
    with pytest.raises(ModelError, match="stand under nothing"):
        ShaftNetwork(assemblies=axles)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"parameters": {"ration": 1}}, "parameters.ration = 1: .* did you mean `ratio`"),
        ({"parameters": {"demand": 1}}, "one of its `inputs`"),
        ({"parameters": {"start": "3 kg"}}, "parameters.start = '3 kg'"),
        ({"parameters": {"ratio": "time"}}, "may name only parameters"),
        ({"inputs": {"demand": "pedal"}}, "^a.inputs.demand = 'pedal': .* no such name"),
        ({"tables": {"limits": "t"}}, "no such table; did you mean `limit`"),
        ({"tables": {"limit": "t.csv"}}, 'write { file = "t.csv" }'),
        ({"library": "speed-controller"}, "give one of"),
        ({"file": None, "library": "speed-control"}, "did you mean `speed-controller`"),
        ({"file": "nowhere.toml"}, "assembly 'a': .*nowhere.toml: cannot be read"),
        ({"file": None, "network": 3}, "give a ShaftNetwork"),
        ({"name": "a.b"}, "remove the dot"),
        ({"name": "parts"}, "results use this word"),
        ({"ratio": 3}, "unknown key"),
    ],
)
def test_a_bad_entry_is_refused(axle, entry, message):
    with pytest.raises(ModelError, match=message):
        ShaftNetwork(assemblies=[{"name": "a", "file": axle} | entry])


@pytest.mark.parametrize(
    ("good", "bad"), [("inertia = 2", "inertia = -2"), ("* demand", "* pedal")]
)
def test_an_error_within_names_the_assembly_and_its_file(tmp_path, car, axle, good, bad):
    axle.write_text(AXLE.replace(good, bad))
    with pytest.raises(ModelError, match=r"car.toml: assembly 'front': \S*axle.toml: "):
        ShaftNetwork.load(tmp_path / "car.toml")


def chain(folder, uses, last):
    for level in range(30):
        entries = (f'[[assemblies]]\nname = "{name}"\nfile = "{level + 1}.toml"\n' for name in uses)
        (folder / f"{level}.toml").write_text("".join(entries))
    (folder / "30.toml").write_text(last)
    return folder / "0.toml"


def test_a_cycle_and_a_runaway_are_refused(tmp_path):
    assert len(ShaftNetwork.load(chain(tmp_path, "a", AXLE)).parts) == 2
    with pytest.raises(ModelError, match="over the limit of 10,000"):
        ShaftNetwork.load(chain(tmp_path, "ab", AXLE))
    with pytest.raises(ModelError, match=r"28\.toml: uses itself, in a cycle"):
        ShaftNetwork.load(chain(tmp_path, "a", 'assemblies = [{ name = "a", file = "28.toml" }]'))


def test_a_setting_that_only_an_assembly_states_warns():
    inner = [{"name": "a", "network": {"maxStep": 1e-3, "signals": {"y": "time"}}}]
    with pytest.warns(RuntimeWarning, match="assembly 'a': maxStep = 0.001: only the outermost"):
        ShaftNetwork(assemblies=inner).simulate(1, 0.1)
    assert not ShaftNetwork(assemblies=inner, maxStep=0.01).simulate(1, 0.1).attrs["warnings"]


def test_the_diagram_frames_each_assemblys_own_parts(car):
    svg = ET.fromstring(car._repr_svg_())

    def boxes(*styles):
        found = (each for each in svg.iter() if each.get("class") in styles)
        return [[float(each.get(key)) for key in ("x", "y", "width", "height")] for each in found]

    for x, y, width, height in boxes("assembly"):
        held = [b for b in boxes("part", "link") if x < b[0] < x + width and y < b[1] < y + height]
        assert len(held) == 3
    assert len(boxes("assembly")) == 2
    assert "demand ← pedal * 0.4" in "".join(svg.itertext())


@pytest.mark.parametrize("are_outside", [False, True])
def test_sources_and_transmissions_run_as_they_do_flat(are_outside):
    def drives(at):
        gears = {1: [f"{at}low"], 2: [f"{at}high"]}
        motor = {"part": f"{at}rotor", "battery": "pack", "maxTorque": 50, "maxPower": 2e4}
        return {
            "batteries": [{"name": "pack", "capacity": "1 Ah", "voltage": 400}],
            "motors": [{"name": "motor", "demand": 1, **motor}],
            "transmissions": [{"name": "box", "gears": gears, "gear": "1 + (time > 0.5)"}],
        }

    machine = {
        "parts": [{"name": name, "inertia": 1} for name in ("rotor", "lay", "output")],
        "links": [
            shaftnet.Gear(name="pair", a="rotor", b="lay", ratio=2),
            shaftnet.Clutch(name="low", a="lay", b="output", capacity=200),
            shaftnet.Clutch(name="high", a="rotor", b="output", capacity=200),
        ],
    }
    flat = ShaftNetwork(**machine, **drives(""))
    inner = [{"name": "a", "network": machine if are_outside else machine | drives("")}]
    nested = ShaftNetwork(assemblies=inner, **drives("a.") if are_outside else {})
    nested, at = pickle.loads(pickle.dumps(nested)), "" if are_outside else "a."
    assert after_a_second(nested, "a.parts.lay.speed") == after_a_second(flat, "parts.lay.speed")
    assert after_a_second(nested, "a.links.low.loss") == after_a_second(flat, "links.low.loss")
    for name in ("batteries.pack.charge", "motors.motor.power", "transmissions.box.gear"):
        assert after_a_second(nested, at + name) == after_a_second(flat, name) > 0


def test_the_diagram_gives_a_parameters_value_and_no_stand_in():
    net = ShaftNetwork(
        parameters={"final": 4.1, "r": 0.3},
        inputs={"load": 0},
        parts=[{"name": "motor", "inertia": 1}, {"name": "hub", "inertia": 1, "wheel": "tyre"}],
        links=[{"name": "gear", "kind": "gear", "a": "motor", "b": "hub", "ratio": "final"}],
        chassis={"name": "car", "mass": "900 + load"},
        wheels=[{"name": "tyre", "radius": "r"}],
    )
    captions = set(ET.fromstring(net._repr_svg_()).itertext())
    assert {"gear final = 4.1", "900 + load kg", "wheel r = 0.3 m"} <= captions


def test_a_spring_is_judged_at_the_ticks_that_a_period_makes():
    def springy(period):
        spring = {"kind": "spring", "a": "p", "b": "q", "stiffness": 500, "damping": 2}
        return ShaftNetwork(
            assemblies=[{"name": "unit", "network": {"period": period, "signals": {"y": "time"}}}],
            parts=[{"name": "p", "inertia": 1, "torque": 1}, {"name": "q", "inertia": 1}],
            links=[{"name": "s", **spring}],
        )

    assert not step_warnings(model_of(springy(0.001)), 0.03)
    with pytest.warns(RuntimeWarning, match="a step of 0.01 s damps it as a damping of 5 would"):
        springy(0.01).simulate(0.3, 0.03)


def test_linearize_says_why_a_bound_input_is_none_of_its_inputs(car):
    with pytest.raises(ModelError, match=r"front\.inputs\.demand = 'pedal \* 0\.4': follows this"):
        car.linearize("front.inputs.demand", "front.parts.output.speed")
