"""An SSP that OMSimulator wrote, with its own parameter file and connectors."""

import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_fmu
from support.common import last

from .drivers.run_omsimulator import run_lua

pytestmark = pytest.mark.slow

SCRIPT = """
ok(oms_newModel("rig"))
ok(oms_addSystem("rig.root", oms_system_wc))
ok(oms_addSubModel("rig.root.lead", "wheel.fmu"))
ok(oms_addSubModel("rig.root.follower", "wheel.fmu"))
ok(oms_addConnector("rig.root.drive", oms_causality_input, oms_signal_type_real))
ok(oms_addConnector("rig.root.speed", oms_causality_output, oms_signal_type_real))
ok(oms_addConnection("rig.root.drive", "rig.root.lead.wheel.torque"))
ok(oms_addConnection("rig.root.lead.signals.pull", "rig.root.follower.wheel.torque"))
ok(oms_addConnection("rig.root.follower.parts.wheel.speed", "rig.root.speed"))
%s
ok(oms_setReal("rig.root.drive", 8))
ok(oms_setReal("rig.root.follower.wheel.inertia", 4))
ok(oms_setFixedStepSize("rig.root", 0.25))
ok(oms_setStopTime("rig", 2))
ok(oms_export("rig", "rig.ssp"))
"""


@pytest.mark.parametrize("resources", ["", 'ok(oms_newResources("rig.root:values.ssv"))'])
def test_it_gives_the_closed_form(resources, tmp_path):
    wheel = ShaftNetwork(
        parts=[{"name": "wheel", "inertia": 2}],
        signals={"pull": {"value": "12", "unit": "N.m"}},
        fmu={"inputs": ["wheel.torque"]},
    )
    export_fmu(wheel, tmp_path / "wheel.fmu", platforms="host")
    run_lua(SCRIPT % resources, tmp_path)
    result = Scene.load(tmp_path / "rig.ssp").simulate(master="jacobi")
    assert result["time"].values[[1, -1]].tolist() == [0.25, 2]
    assert last(result, "lead.parts.wheel.speed") == pytest.approx(8)
    assert last(result, "speed") == pytest.approx(12 * 2 / 4)
