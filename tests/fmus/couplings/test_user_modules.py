"""Users' modules in a chain."""

import numpy as np
import pytest
from fmpy.validation import validate_fmu

from shaftnet import ModelError
from shaftnet.adapters import Side
from shaftnet.fmus import Scene, export_block
from support.common import EXAMPLES, refusal
from support.couplings import Stepped, both_masters, chain, network, part

CLUTCH = f"{EXAMPLES / 'clutch.py'}:FadingClutch"
SOURCE = """
from shaftnet.adapters import Input, Module, Parameter, Side

class Reduction(Module):
    ratio = Parameter("Source speed over application speed")
    inertia = Parameter("On the application's shaft", default=0)

    def own(self):
        return Side(speed=self.application.speed, inertia=self.inertia)

    def to_application(self, source, application, step):
        return source.geared(self.ratio) + self.own()

    def to_source(self, source, application, step):
        return (application + self.own()).geared(1 / self.ratio)

class Mute(Reduction):
    def to_source(self, source, application, step):
        pass

class Uninverted(Reduction):
    def to_source(self, source, application, step):
        return application.geared(self.ratio)

class Half(Module):
    def to_source(self, source, application, step):
        return application

class Clash(Reduction):
    source = Input("Anything")
"""


@pytest.fixture
def module(tmp_path):
    (tmp_path / "mine.py").write_text(SOURCE)

    def module(name, class_name="Reduction", **parameters):
        return {
            "name": name,
            "python": f"{tmp_path}/mine.py:{class_name}",
            "parameters": parameters,
        }

    return module


def between(components, motor, load):
    names = [name for component in components for name in [component["name"]] * 2]
    return {
        "components": components,
        "networks": [network("motor", part("p", **motor)), network("load", part("p", **load))],
        "shafts": chain("motor.p", *names, "load.p"),
    }


def test_two_sides_meet():
    fast, slow = Side(speed=10, inertia=1, torque=3), Side(speed=2, inertia=3)
    assert fast.torque_on(slow, 0.5) == pytest.approx(3 * ((16 + 1.5) / 4 - 2) / 0.5)
    assert fast + slow == Side(speed=4, inertia=4, torque=3)
    assert fast.geared(-2) == Side(speed=-5, inertia=4, torque=-6)
    with pytest.raises(ValueError, match="for neutral, return Side"):
        fast.geared(0)
    with pytest.raises(ValueError, match="an inertia of 0 or more"):
        Side(inertia=-1)


@both_masters
@pytest.mark.parametrize(("brake", "acceleration"), [(0, 1.5), (20, 0.5), (31, 0)])
def test_gears_pass_on_inertia_and_a_brakes_hold(module, master, brake, acceleration):
    gears = [module("first", ratio=-2, inertia=0.6), module("second", ratio=-3, inertia=1)]
    keys = between(gears, {"inertia": 0.1, "torque": 5}, {"inertia": 10, "brake": brake})
    rig = Stepped(master, **keys)
    rig.run(0.5)
    motor, load = rig.run(0.5, "motor.parts.p.speed", "load.parts.p.speed")
    assert np.diff(load) * 30 == pytest.approx(acceleration, abs=1e-9)
    assert motor == pytest.approx(6 * load, abs=1e-9)


def test_the_example_clutch_books_its_heat_and_restores_its_state():
    clutch = {"name": "clutch", "python": CLUTCH, "parameters": {"capacity": 75, "fade": 0.1}}
    keys = between([clutch], {"inertia": 1, "initialSpeed": 100}, {"inertia": 3})
    rig = Stepped("ordered", 1 / 240, **keys)
    rig.run(0.5)
    saved = {fmu: component.save() for fmu, component in rig.components.items()}
    speeds, warming = first = rig.run(1, "load.parts.p.speed", "clutch.warming")
    assert speeds[-1] == pytest.approx(25)
    assert speeds[120] < 24
    assert warming[-1] * 2000 == pytest.approx(3750, rel=0.01)
    for fmu, component in rig.components.items():
        component.restore(saved[fmu])
    assert (rig.run(1, "load.parts.p.speed", "clutch.warming") == first).all()


def test_exported_modules_hear_back_from_the_application_within_a_step(module, tmp_path):
    fmu = export_block(module("any")["python"], tmp_path / "gear.fmu", {"ratio": 2})
    assert validate_fmu(str(fmu)) == []
    gears = [{"name": name, "fmu": fmu} for name in ("first", "second", "third")]
    scene = Scene(**between(gears, {"inertia": 1}, {"inertia": 64}))

    def steps_until_the_motor_turns(master):
        result = scene.simulate(1, 0.1, {"load.p.torque": ([0.5, 0.5], [0, 16])}, master=master)
        assert float(result["motor.parts.p.speed"][-1]) == pytest.approx(0.5)
        return int((result["motor.parts.p.speed"].values[6:] > 1e-9).argmax())

    assert steps_until_the_motor_turns("ordered") == 1
    assert steps_until_the_motor_turns("jacobi") == 4


@pytest.mark.parametrize("master", ["ordered", "jacobi"])
def test_an_exported_clutch_slips_from_the_first_step(master, tmp_path):
    clutch = f"{EXAMPLES / 'clutch.py'}:FadingClutch"
    fmu = export_block(clutch, tmp_path / "clutch.fmu", {"capacity": 75, "fade": 0})
    ends = {"inertia": 1, "initialSpeed": 100}, {"inertia": 3}
    scene = Scene(**between([{"name": "clutch", "fmu": fmu}], *ends))
    result = scene.simulate(0.3, 0.1, master=master)
    assert result["motor.parts.p.speed"].values == pytest.approx([100, 92.5, 85, 77.5])
    assert result["load.parts.p.speed"].values == pytest.approx([0, 2.5, 5, 7.5])


def test_bad_modules_are_refused(module, tmp_path):
    def refused(*components, **keys):
        return refusal(**between(components, {}, {}) | keys)

    assert "to_source() returned None; return a Side" in refused(module("m", "Mute", ratio=2))
    assert "Half has no `to_application`" in refused(module("m", "Half"))
    assert "Clash.source: the name is taken" in refused(module("m", "Clash", ratio=2))
    assert "mine.py, line 12: ValueError: ratio = 0" in refused(module("m", ratio=0))
    twice = chain("motor.p", "m", "load.p", "m")
    assert "has 2 shafts to its source" in refused(module("m", ratio=2), shafts=twice)
    with pytest.raises(ModelError, match=r"ends in \.fmu"):
        export_block(CLUTCH, tmp_path / "clutch.zip")


def test_a_module_whose_two_methods_disagree_is_warned_of_once(module):
    keys = between(
        [module("gear", "Uninverted", ratio=2)], {"inertia": 1, "torque": 9}, {"inertia": 4}
    )
    with pytest.warns(RuntimeWarning) as caught:
        result = Scene(**keys).simulate(1, 1 / 30)
    assert sum("describe different machines" in str(each.message) for each in caught) == 1
    assert "describe different machines" in result.attrs["warnings"]
