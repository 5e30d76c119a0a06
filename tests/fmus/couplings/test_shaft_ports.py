"""Networks joined by shafts."""

import numpy as np
import pytest
from fmpy.validation import validate_fmu

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from shaftnet.fmus._master.task import Trace
from shaftnet.fmus._scenes.runs.coupling_errors import chatter_warning
from shaftnet.fmus._scenes.wiring.shafts import End, Shaft
from support.common import refusal
from support.couplings import Stepped, both_masters, chain, link, network, part


def geared(**load):
    parts = [part("a", inertia=0.5, torque=4), part("b", inertia=6, **load)]
    ports = [{"name": "out", "part": "a"}]
    return ShaftNetwork(parts, [link("gear", "a", "b", ratio=2)], shaft_ports=ports)


def test_a_network_publishes_its_reflected_inertia_and_torque():
    model = geared(torque=-2).state().shafts["out"]
    assert (model.inertia, model.own_torque) == pytest.approx((0.5 + 6 / 4, 4 - 2 / 2))
    assert model.least_torque == model.most_torque == 0


def test_a_held_network_publishes_the_torques_that_it_holds():
    model = geared(brake=20).state().shafts["out"]
    assert (model.least_torque, model.most_torque, model.inertia) == pytest.approx((-14, 6, 2))


def test_a_driven_network_holds_any_torque():
    model = geared(drivenSpeed=3).state().shafts["out"]
    assert model.held_speed == pytest.approx(6)
    assert model.least_torque < -1e100
    assert model.most_torque > 1e100


def test_an_unconnected_port_changes_nothing(tmp_path):
    net = geared(damping=3)
    plain = ShaftNetwork(net.parts, net.links).simulate(1)["parts.b.speed"].values
    for runtime in ("native", "python"):
        fmu = export_fmu(net, tmp_path / "port.fmu", runtime, platforms=["host"])
        result = simulate_fmu(fmu, 1, outputs=["parts.b.speed", "shafts.out.inertia"])
        assert result["parts.b.speed"].values == pytest.approx(plain, rel=1e-12)
        # Over an implicit step, damping counts as inertia.
        assert float(result["shafts.out.inertia"][-1]) == pytest.approx(2 + 3 / 4 / 60)
    assert validate_fmu(str(fmu)) == []


def three(first, last, middle=None):
    middle = middle or link("gear", "a", "b", ratio=2)
    return {
        "networks": [
            network("axle", part("c", **last)),
            network("box", part("a", inertia=0.1), part("b", inertia=0.4), links=[middle]),
            network("engine", part("e", **first)),
        ],
        "shafts": chain("engine.e", "box.a", "box.b", "axle.c"),
    }


@both_masters
def test_speeds_follow_the_shafts_from_the_start(master):
    rig = Stepped(master, **three({"inertia": 0.8, "torque": 6}, {"inertia": 8, "initialSpeed": 5}))
    assert list(rig.components) == ["engine", "box", "axle"]
    engine, axle = rig.run(1, "engine.parts.e.speed", "axle.parts.c.speed")
    expected = 10 + 6 / 3 * np.arange(1, 31) / 30
    assert engine == pytest.approx(expected, rel=1e-12)
    assert axle == pytest.approx(expected / 2, rel=1e-12)


@both_masters
@pytest.mark.parametrize(("torque", "acceleration"), [(34, 0), (41, 2), (-41, -2)])
def test_brakes_in_two_networks_hold_together_and_give_way_together(master, torque, acceleration):
    rig = Stepped(master, **three({"inertia": 0.8, "brake": 15}, {"inertia": 8, "brake": 40}))
    rig["engine.e.torque"] = torque
    rig.run(0.5)
    engine, axle = rig.run(1, "engine.parts.e.speed", "axle.parts.c.speed")
    assert np.diff(engine) * 30 == pytest.approx(acceleration, abs=1e-9)
    assert axle == pytest.approx(engine / 2, abs=1e-9)
    assert acceleration or not engine.any()


@both_masters
def test_a_stiff_spring_two_shafts_away_does_not_ring(master):
    keys = three({"inertia": 0.5, "torque": 90}, {"inertia": 0.002})
    keys["networks"][0]["parts"] += (part("wheels", inertia=60),)
    keys["networks"][0]["links"] = [link("spring", "c", "wheels", stiffness=1e4)]
    rig = Stepped(master, 1 / 60, **keys)
    rig["engine.e.torque"] = 45
    rig.run(2)
    [torque] = rig.run(0.2, "axle.links.spring.torque")
    assert torque == pytest.approx(90 * 60 / (60 + 0.002 + 0.4 + 4 * 0.6), rel=1e-6)


@pytest.fixture(scope="module")
def scene():
    networks = [network("a", part("p", inertia=1)), network("b", part("p", inertia=3))]
    networks[0]["shaftPorts"] = [{"name": "s1", "part": "p"}]
    return Scene(networks=networks, shafts=chain("a.p", "b.p"), steps={"b": 0.01})


@both_masters
def test_momentum_is_kept_at_rates_that_do_not_divide(scene, master):
    result = scene.simulate(2, 1 / 60, {"a.p.torque": ([0, 1, 1], [8, 8, 0])}, master=master)
    assert float(result["a.parts.p.speed"][-1]) == pytest.approx(8 / 4, rel=1e-9)
    assert float(result["b.parts.p.speed"][-1]) == pytest.approx(8 / 4, rel=1e-9)
    assert float(result["b.shafts.s1.work"][-1]) == pytest.approx(3 * 2**2 / 2, rel=0.01)
    assert abs(float(result["shafts.s1.energyResidual"][-1])) < 0.1


def test_chatter_is_named_and_a_single_surprise_is_not():
    shaft = Shaft("prop", (End("a", "prop", "p"), End("b", "prop", "p")))
    times = np.arange(61) / 60

    def warnings(offset):
        traces = {
            fmu: Trace(times, {"shafts.prop.angle": angle, "shafts.prop.work": 0 * times})
            for fmu, angle in (("a", 10 * times), ("b", 10 * times + offset))
        }
        return list(chatter_warning(shaft, traces))

    assert warnings(0.01 * (np.arange(61) == 20)) == []
    [warning] = warnings(0.01 * (np.arange(61) % 2))
    assert "shaft prop" in warning
    assert "chatters" in warning


@pytest.mark.parametrize(
    ("shafts", "words"),
    [
        (chain("a.p", "b.pp"), "to = 'b.pp': no such part or module; did you mean `b.p`"),
        (chain("a.p", "b.p", "b.p", "a.p"), "shaft 's2': closes a loop"),
        (chain("a.p", "a.p"), "shaft 's1': closes a loop"),
        ([{"from": "a.p", "to": "b.p"}], "shaft 1: `name` is missing"),
        ([{"name": "s", "from": "a.p"}], "give `to` a part"),
        ([{"name": "p", "from": "a.p", "to": "b.p"}], "the network has this name already"),
    ],
)
def test_bad_shafts_are_refused(shafts, words):
    networks = [network("a", part("p")), network("b", part("p"))]
    assert words in refusal(networks=networks, shafts=shafts)


def test_bad_ports_are_refused():
    with pytest.raises(ModelError, match="shaft port 'out': part = 'x': no such part"):
        ShaftNetwork([part("a")], shaftPorts=[{"name": "out", "part": "x"}])
    with pytest.raises(ModelError, match="name a part that turns"):
        ShaftNetwork([part("a", mass=1)], shaftPorts=[{"name": "out", "part": "a"}])
    with pytest.raises(ModelError, match="cannot work with shaft port 'out'"):
        ShaftNetwork([part("a")], shaftPorts=[{"name": "out", "part": "a"}], method="precise")
