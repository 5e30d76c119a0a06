"""The C of every export, under the address and undefined-behaviour sanitizers."""

import random
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

from shaftnet import ShaftNetwork
from shaftnet.core._compiler.tables import lower
from shaftnet.core._native.abi import SOURCE_FOLDER
from shaftnet.core._network import model_of
from shaftnet.core._runtime.variables import Binding, exposed_bindings
from shaftnet.fmus import Scene
from shaftnet.fmus._builder.c_tables import Tables, kind_name
from shaftnet.fmus._builder.native import SHELL_FOLDER, units_of
from shaftnet.fmus._exporters.modelica import connectors
from shaftnet.fmus._exporters.scene import native_scene
from support.fmus import FMI_HEADERS, HERE, SANITIZE, car, missing, rig, run, tool, wheel
from support.random_cars import random_car

pytestmark = pytest.mark.slow


def link(kind, a, b, **fields):
    return {"name": f"{a}-{b}", "kind": kind, "a": a, "b": b, **fields}


def braked_loops():
    parts = [{"name": name, "inertia": 10.0**n, "brake": 5} for n, name in enumerate("abcde", -2)]
    parts[0]["torque"] = 30
    parts += [{"name": "f", "drivenSpeed": 1}, {"name": "g", "drivenSpeed": 1}]
    links = [
        *(link("gear", "a", "b", ratio=2), link("gear", "b", "c", ratio=0.5)),
        *(link("shaft", "c", "a"), link("clutch", "c", "d", capacity=9), link("shaft", "d", "e")),
        *(link("clutch", "e", "a", capacity=3), link("clutch", "e", "f", capacity=2)),
        *(link("shaft", "f", "g"), link("spring", "b", "g", stiffness=50)),
    ]
    return ShaftNetwork(parts, links)


def biased_tree():
    """More biased locks than the outer loop keeps directions for."""
    parts = [{"name": f"p{n}", "inertia": 1 + n % 5, "brake": n % 7} for n in range(1, 92)]
    parts[0] |= {"curve": [[0, 300], [20, 900], [90, 800], [200, 0]], "throttle": 1}
    links = [
        link("differential", f"p{2 * n}", f"p{2 * n + 1}", input=f"p{n}", bias=2 + n % 3)
        for n in range(1, 46)
    ]
    return ShaftNetwork(parts, links)


def rival_engines():
    """Curves that rise so steeply that a tick has several solutions."""
    curve = [[0, 5], [50, 400], [60, -50], [300, 600], [400, 0]]
    parts = [{"name": name, "inertia": 0.01, "curve": curve, "throttle": 1} for name in "abc"]
    parts.append({"name": "d", "inertia": 0.1, "friction": 20})
    links = [
        link("differential", "a", "b", input="d", bias=3),
        link("clutch", "c", "d", capacity=9),
    ]
    return ShaftNetwork(parts, links)


def braked_chain():
    """One torque pulls a long chain of brakes and clutches free at once."""
    parts = [{"name": f"p{n}", "inertia": 0.01, "brake": 1} for n in range(60)]
    parts[0]["torque"] = 100
    links = [link("clutch", f"p{n}", f"p{n + 1}", capacity=100 - 1.6 * n) for n in range(59)]
    return ShaftNetwork(parts, links)


def ported_axle():
    """Tyres that slide on their friction circles, and a flange in each causality."""
    tyre = {"radius": 0.3, "connected": True, "slipStiffness": 8e4, "corneringStiffness": 6e4}
    wheels = [{"name": name, "limit": 50, "acrossSurge": 0.3, **tyre} for name in ("l", "r")]
    parts = [
        {"name": "a", "wheel": "l", "flange": {"input": "speed", "inertia": 1}},
        {"name": "b", "wheel": "r"},
        {"name": "c", "torque": 200, "flange": {"input": "torque"}},
    ]
    links = [link("differential", "a", "b", input="c", bias=2)]
    return ShaftNetwork(parts, links, chassis={"kind": "port"}, wheels=wheels)


def shafted_hoist():
    """Trial ticks for a shaft port and a joint, beside a rope and a mesh."""
    parts = [{"name": "a", "inertia": 1, "brake": 5}, {"name": "b", "joint": "h", "friction": 2}]
    ports = [
        {"name": n, "kind": kind} for n, kind in zip("hrm", ("hinge", "rope", "mesh"), strict=True)
    ]
    links = [link("clutch", "a", "b", capacity=4)]
    return ShaftNetwork(parts, links, shaftPorts=[{"name": "s", "part": "a"}], bodyPorts=ports)


def controlled_shaft(**keys):
    """Two clocks, a chart, a delay, and a source that `precise` follows."""
    parts = [
        {"name": "a", "inertia": "1 + tanh(k) / 2", "torque": "9 * sin(time) * (time > 0.1)"},
        {"name": "b", "inertia": 1, "brake": "u * charts.c.on - 1", "torque": "delay(slow, u)"},
    ]
    transitions = [{"from": "off", "to": "on", "when": "noise(k) > 1", "warning": "on"}]
    return ShaftNetwork(
        parts,
        [link("clutch", "a", "b", capacity="4 * grip(time)")],
        parameters={"k": 1},
        inputs={"u": 0.1},
        signals={"slow": {"value": "lag(tanh(links['a-b'].torque), 0.1)", "period": 0.03}},
        tables={"grip": {"x": [0, 1], "values": [1, 0.5]}},
        charts=[{"name": "c", "states": ["off", "on"], "transitions": transitions}],
        **keys,
    )


def controlled_port():
    return controlled_shaft(period=0.01, shaftPorts=[{"name": "s", "part": "a"}])


def calculator():
    """Every function of the language, on values that a host sets, and within an assembly too."""
    signals = {
        "maths": "exp(u) + log(v) + tan(u) + cos(v) + atan2(u, v) + v ** u + u % v + floor(u)",
        "plain": "sqrt(u) * sign(v) + clamp(u, 0, v) if u == v or not u else min(u, max(v, 1))",
        "looked": "grid(u, v) + stairs(v) + noise(u)",
        "kept": "integral(u, -v, v) + rate(u, v) + derivative(v) + previous(u) + held(u > v)",
        "late": "delay(time, v) + hysteresis(u, 0, v) + pid(u, v, 1, 0.1, -1, 1)",
    }
    tables = {
        "grid": {"x": [0, 1], "y": [0, 1, 2], "values": [[0, 1, 2], [3, 4, 5]]},
        "stairs": {"x": [0, 1, 2], "values": [1, 2, 3], "steps": True},
    }
    keys = {"inputs": {"u": 0.5, "v": 1}, "signals": signals, "tables": tables}
    # Its feedback is so strong that it rings.
    part = {"name": "a", "inertia": 1, "initialSpeed": 1, "torque": "-100 * u * parts.a.speed"}
    inner = {"name": "inner", "network": keys | {"period": 0.02}, "inputs": {"u": "parts.a.speed"}}
    return ShaftNetwork([part], assemblies=[inner], **keys)


def hybrid(**keys):
    """Each source with its tables, a transmission, and a chassis that shifts its load."""
    grid = {"rpm": [0, 6000], "torque": [0, 50, 200]}
    shares = grid | {"efficiency": [[0.2, 0.3, 0.35], [0.1, 0.3, 0.4]]}
    curve = [[1000, 120], [4000, 180], [6000, 150]]
    battery = {"name": "pack", "capacity": "500 A.s", "voltage": [300, 340, 360], "resistance": 0.1}
    battery |= {"initialCharge": 0.5, "rcResistance": [0.05], "rcTime": [2], "heatCapacity": 900}
    motor = {"name": "motor", "part": "b", "battery": "pack", "maxTorque": 200, "maxPower": 5e4}
    motor |= {"maxSpeed": 600, "efficiency": shares, "demand": 0.5, "lag": 0.02}
    engine = {"name": "engine", "part": "a", "curve": curve, "fuel": shares, "idleSpeed": 80}
    parts = [{"name": name, "inertia": 0.2, "initialSpeed": 90} for name in "abc"]
    links = [link("clutch", "a", end, capacity=300, drag=0.01) for end in "bc"]
    links += [link("gear", "b", "c", ratio=2, efficiency=0.95), link("gear", "c", "d", ratio=4)]
    return ShaftNetwork(
        [*parts, {"name": "d", "wheel": "rear"}],
        links,
        batteries=[battery],
        motors=[motor],
        engines=[engine | {"throttle": 0.5}],
        transmissions=[{"name": "box", "gears": {1: ["a-b"], 2: ["a-c"]}, "shiftTime": 0.1}],
        chassis={"mass": 1200, "height": 0.5, "wheelbase": 2.6},
        wheels=[{"name": n, "radius": 0.3, "inertia": 1, "axle": n} for n in ("front", "rear")],
        **keys,
    )


def shaken_line(**keys):
    """Everything that varies with an angle, a spring with a curve, and a bar."""
    pressure = {"angle": [0, 20, 360, 720], "pressure": [4e5, 9e5, 1e5, 4e5]}
    pressure["units"] = {"angle": "deg", "pressure": "Pa"}
    cylinders = {"kind": "cylinders", "strokes": 4, "firingOrder": [1, 2], "pressure": pressure}
    cylinders |= {"bore": 0.05, "stroke": 0.05, "rod": 0.1, "reciprocatingMass": 0.2}
    curve = [[-0.1, -50], [0, 0], [0.05, 10], [0.1, 60]]
    teeth = {"teeth": 5, "transmissionError": 1e-5, "backlash": 1e-3}
    links = [
        link("spring", "a", "b", curve=curve, friction=1, stop=0.1, stopStiffness=1e3),
        link("cardan", "b", "c", bend=0.3),
        link("mesh", "c", "d", ratio=2, radius=0.05, stiffness=1e5, **teeth),
        link("bar", "d", "e", length=1, diameter=0.01, elements=2, damping=1),
    ]
    excitations = [
        {"name": "firing", "part": "a", **cylinders},
        {"name": "ripple", "part": "e", "order": 2, "amplitude": 3},
    ]
    parts = [{"name": name, "inertia": 1} for name in "abcde"]
    parts[0]["initialSpeed"] = 20
    return ShaftNetwork(parts, links, excitations=excitations, **keys)


def every_kind():
    return ShaftNetwork.load(HERE / "every_kind.toml")


def precise_shaft():
    return controlled_shaft(method="precise")


def precise_hybrid():
    return hybrid(method="precise", start="engaged")


def precise_line():
    return shaken_line(method="precise", start="equilibrium")


NETWORKS = (
    *(wheel, car, rig, braked_loops, biased_tree, rival_engines, braked_chain),
    *(ported_axle, shafted_hoist, controlled_shaft, controlled_port),
    *(calculator, hybrid, shaken_line, every_kind, precise_shaft, precise_hybrid, precise_line),
)


CARS = (0, 5, 12)
BLOCK_FOLDER = Path(connectors.__file__).parent / "c"


def network_tables(build):
    lowered = lower(model_of(build()))
    bindings = exposed_bindings(lowered)
    # No model can state these, and random calls seldom connect all six ports at once.
    starts = {"connected": 1, "inverseInertia": 1e-3}
    for binding in bindings:
        if start := starts.get(binding.variable.name.rpartition(".")[2]):
            lowered.tables["authored"][binding.index] = start
    return lowered, bindings


def shafted_car(seed):
    """With an engine in a network of its own, which takes shorter steps and sends a signal."""
    crank = {"name": "crank", "inertia": 0.2, "torque": 90, "damping": 0.1}
    return Scene(
        **random_car(random.Random(seed)),
        networks=[{"name": "engine", "parts": [crank], "inputs": {"u": 1}, "signals": {"y": "u"}}],
        shafts=[{"name": "shaft", "from": "engine.crank", "to": "motor"}],
        connections=[{"from": "engine.signals.y", "to": "motor.throttle"}],
        steps={"engine": 0.01},
    )


def other_tables():
    """Scenes, and their bodies and tyres alone, where a host gives what the members would."""
    for seed in CARS:
        scene, bindings = native_scene(shafted_car(seed)._prepared, 1 / 60)
        yield f"car{seed}", (scene, without_settings(bindings))
        for member in scene.members:
            if kind_name(member) in ("bodies", "tyres"):
                bindings = [*map(Binding, member.variables, member.places)]
                yield f"{kind_name(member)}{seed}", (member, bindings)


def without_settings(bindings):
    """Only a network alone can be kept from taking the millions of ticks that these allow."""
    return [b for b in bindings if b.variable.field not in ("maxStep", "method", "tolerance")]


def tables_source(name, model, bindings):
    return Tables(model, bindings, [b.variable.name for b in bindings], name, name).source()


def block_source():
    parts = [{"name": n, "inertia": 1, "brake": 20, "flange": {"input": "torque"}} for n in "ab"]
    network = ShaftNetwork(parts, [link("clutch", "a", "b", capacity=9)])
    block = connectors.connect_flanges(model_of(network))
    arrays = ", ".join(f"(int32_t[]){{{a}, {b}}}" for a, b in (block.dofs, block.torque_fields))
    return (
        '#include "modelica_block.c"\n'
        + tables_source("flanged", block.lowered, without_settings(block.bindings))
        + f"static const sn_flange_table flanges = {{2, {block.housing_output}, {arrays}}};"
    )


class Program(NamedTuple):
    path: Path
    # It prints a line for each.
    model_count: int


@pytest.fixture(scope="module", params=["FMI2", "FMI3"])
def random_calls(tmp_path_factory, request):
    folder = tmp_path_factory.mktemp("sanitized")
    models = {build.__name__: network_tables(build) for build in NETWORKS}
    kinds, blocks = [], []
    # A shell treats every kind alike, so one of them is enough for the others.
    if request.param == "FMI2":
        models |= other_tables()
        kinds, blocks = units_of(models[f"car{CARS[0]}"][0]), [block_source()]
    listed = ", ".join(f"&{name}_interface" for name in models)
    lines = [f'#include "{kind.source.name}"' for kind in kinds] + blocks
    lines += (tables_source(name, *tables) for name, tables in models.items())
    lines.append(f"static const sn_interface *const networks[] = {{{listed}}};\n")
    (folder / "networks.h").write_text("\n".join(lines))
    (folder / "ModelicaUtilities.h").write_text("void ModelicaFormatError(const char *, ...);\n")
    includes = [f"-I{path}" for path in (folder, SOURCE_FOLDER, SHELL_FOLDER, BLOCK_FOLDER)]
    includes += (include for kind in kinds for include in kind.includes)
    flags = ("-Og", "-DSN_DEBUG", "-DSN_GUARD_GAPS", f"-D{request.param}", *includes)
    return Program(sanitized("random_calls", folder, *flags), len(models) + 2 * len(blocks))


def sanitized(name, folder, *flags):
    probe = (tool("cc"), *SANITIZE, "-x", "c", "-", "-o", folder / "probe")
    if subprocess.run(probe, input=b"int main(void) {}", capture_output=True).returncode:
        missing("a `cc` with the address and undefined-behaviour sanitizers")
    flags = ("-std=c99", "-g1", *SANITIZE, f"-I{FMI_HEADERS}", *flags)
    run(tool("cc"), *flags, HERE / f"c/{name}.c", "-o", folder / name, "-lm")
    return folder / name


@pytest.mark.parametrize("seed", [10, 52, 67])
def test_random_calls_are_clean_and_reach_every_solver(random_calls, seed):
    lines = run(random_calls.path, str(seed), "3000").splitlines()
    solves, interior_runs, used_krylov = zip(*(map(int, n.split()) for n in lines), strict=True)
    assert len(solves) == random_calls.model_count
    assert min(solves) > 100
    assert max(interior_runs) > 0
    assert any(used_krylov)


def test_random_locations_reach_the_python_runtime_as_they_were_meant(tmp_path):
    assert int(run(sanitized("random_locations", tmp_path, f"-I{SHELL_FOLDER}"))) > 2000


def test_overrun_between_the_kernels_arrays_is_seen(random_calls):
    done = subprocess.run([random_calls.path, "overrun"], capture_output=True, text=True)
    assert "AddressSanitizer: use-after-poison" in done.stderr


def test_an_assertion_stops_a_read_of_an_output_that_does_not_exist(random_calls):
    done = subprocess.run([random_calls.path, "assertion"], capture_output=True, text=True)
    assert done.returncode
    assert "output < k->model->output_count" in done.stderr
