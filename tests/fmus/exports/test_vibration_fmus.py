"""Excitations, joints, meshes and springs with curves inside an FMU."""

import pytest

from shaftnet import ShaftNetwork
from support.common import EXAMPLES


def engine():
    return ShaftNetwork.load(EXAMPLES / "dual-mass-flywheel.toml")


def line():
    mesh = {"ratio": 2, "radius": 0.03, "stiffness": 1e6, "damping": 1e3, "teeth": 9}
    return ShaftNetwork(
        [{"name": name, "inertia": 0.1} for name in "abc"] + [{"name": "d", "drivenSpeed": 20}],
        [
            {"name": "joint", "kind": "cardan", "a": "a", "b": "b", "bend": 0.3},
            {"name": "teeth", "kind": "mesh", "a": "b", "b": "c", "transmissionError": 1e-5} | mesh,
            {"name": "tie", "kind": "spring", "a": "c", "b": "d", "curve": [[1, 90]], "damping": 9},
        ],
        excitations=[{"name": "blades", "part": "a", "order": 30, "amplitude": 5}],
        start="equilibrium",
    )


@pytest.mark.parametrize(("model", "step"), [(engine, 0.002), (line, 2e-4)])
def test_it_gives_the_bits_of_python(new, model, step):
    fmu, network = new(model).start(), model()
    fmu.step(step, 100)
    for _ in range(100):
        network.step(step)
    assert fmu["links.teeth.loss"] == network.state().links["teeth"].loss > 0
    assert fmu["energy.supplied"] == network.state().energy.supplied
    assert not fmu.log


def test_it_logs_once_that_its_tick_is_too_long(new):
    fmu = new(line).start()
    fmu.step(1e-3, 20)
    assert sum("excitation 'blades': a tick has been" in text for *_, text in fmu.log) == 1
