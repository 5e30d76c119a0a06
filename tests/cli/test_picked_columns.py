"""A logger's file, unedited, through the commands."""

from pathlib import Path

import pytest

from support.common import column


@pytest.fixture(autouse=True)
def _rig(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("rig.toml").write_text('parts = [{ name = "m", inertia = 2 }]\n')
    # 10 N.m gives 5 rad/s, or 47.7465 rpm, after 1 s.
    Path("log.csv").write_text("Zeit;M;n;T\n0;0,01;0;80\n0,5;0,01;;80\n1;0,01;47,7465;81\n")


def test_simulate_picks_a_column_in_its_unit(command):
    options = "--input log.csv --duration 1 -o out.csv"
    code, _, err = command(f"simulate rig.toml {options}")
    assert code != 0
    assert "column 'M' matches no input" in err
    assert command(f"simulate rig.toml {options} --column M[kNm]=m.torque")[0] == 0
    assert column("out.csv", "parts.m.speed")[-1] == pytest.approx(5)


@pytest.mark.parametrize(("unit", "code"), [("rpm", 0), ("rad/s", 1)])
def test_a_case_takes_inputs_and_outputs_from_one_log(command, unit, code):
    Path("cases.toml").write_text(
        '[[cases]]\nname = "a"\nmodel = "rig.toml"\ninputs = "log.csv"\nexpected = "log.csv"\n'
        f'tolerance = 0.01\ncolumns = {{ "M [kNm]" = "m.torque", n = "parts.m.speed [{unit}]" }}\n'
    )
    status, out, err = command("validate cases.toml")
    assert status == code
    assert f"{1 - code} of 1 cases passed" in out + err
