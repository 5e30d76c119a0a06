"""The driveline library and the precise method in the Modelica block."""

import tomllib

import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork
from shaftnet.fmus import export_modelica
from support.common import ROOT
from support.manual import blocks

from .test_modelica_in_omc import after_samples, built

pytestmark = pytest.mark.slow

MODEL = ROOT / "tests/support/every_kind.toml"
SHIFTING = """
model Shifting
  connector JacobianRow = output Integer;
  JacobianRow lever = if time < 0.505 then 1 elseif time < 1.005 then 2 else -1;
  Machine.Drivetrain machine(engine_throttle = 1, ring_brake = 400, direct_engage = 0);
equation
  connect(lever, machine.box_gear);
end Shifting;
"""


def machine(method):
    return ShaftNetwork(**tomllib.loads(MODEL.read_text("utf-8")), method=method)


def test_the_block_gives_the_numbers_of_python_under_both_methods(tmp_path):
    package = export_modelica(machine("tick"), tmp_path / "Machine")
    simulation = built(SHIFTING, "Shifting", [package], tmp_path)
    inputs = {"engine.throttle": 1, "ring.brake": 400, "box.gear": ([0, 0.505, 1.005], [1, 2, -1])}
    for method, override in (("tick", {}), ("precise", {"machine.method": 1})):
        rows = after_samples(simulation.run(1.505, **override), 0, 0.01, 151)
        result = machine(method).simulate(1.5, 0.01, inputs, outputs=["*.*"])
        for name, wanted in result.drop_dims("event", errors="ignore").items():
            column = rows["machine." + name.replace(".", "_")]
            np.testing.assert_allclose(column, wanted.astype(float), 1e-12, 1e-9, err_msg=name)


def test_the_block_runs_a_users_own_link(tmp_path):
    exec(blocks("docs/guides/own-links.md", "python")[0], guide := {"__name__": "__main__"})
    parts, links = guide["net"].parts, guide["net"].links
    net = ShaftNetwork(parts, links, method="precise", fmu={"inputs": ["centre.limit"]})
    package = export_modelica(net, tmp_path / "Own")
    source = "model Rig\n  Own.Drivetrain own(centre_limit = 40);\nend Rig;\n"
    rows = after_samples(built(source, "Rig", [package], tmp_path).run(1.005), 0, 0.01, 101)
    slip = 20 * np.arcsinh(np.sinh(3) * np.exp(-2 * np.linspace(0, 1, 101)))
    np.testing.assert_allclose(rows["own.links_centre_saturation"], np.tanh(slip / 20), atol=1e-5)


def test_connectors_refuse_the_precise_method_and_do_not_offer_it(tmp_path):
    parts = [{"name": "hub", "inertia": 1, "flange": {"input": "torque"}}]
    with pytest.raises(ModelError, match=r'"precise": cannot work with .* connectors of hub'):
        export_modelica(ShaftNetwork(parts, method="precise"), tmp_path / "Hub")
    assert not (tmp_path / "Hub").exists()
    package = export_modelica(ShaftNetwork(parts), tmp_path / "Hub") / "package.mo"
    assert "maxStep" in package.read_text("utf-8")
    assert "method" not in package.read_text("utf-8")
