"""The ways round pythonfmu's gaps. What could crash the host runs in a process of its own."""

import json
import shutil
import subprocess
import sys

import pytest

from shaftnet.core._runtime.variables import NetworkComponent
from support.fmus import HERE, run, wheel


def host(script, folder):
    command = (sys.executable, "-c", "import sys, support.fmus\n" + script, folder)
    return subprocess.run(command, cwd=HERE.parent, capture_output=True, text=True)


@pytest.mark.slow
def test_many_instances_in_turn_leave_the_host_as_it_was(unpacked):
    script = (
        "import gc, sys, fmpy\n"
        "path = list(sys.path)\n"
        "for _ in range(20):\n"
        "    result = fmpy.simulate_fmu(sys.argv[1], stop_time=1, output_interval=0.5,\n"
        "                               start_values={'wheel.torque': 4}, validate=False)\n"
        "    print(result['parts.wheel.speed'][-1])\n"
        "gc.collect()\n"
        "assert sys.path == path\n"
    )
    printed = run(sys.executable, "-c", script, unpacked(wheel, "python").with_suffix(".fmu"))
    assert [float(line) for line in printed.split()] == pytest.approx([2] * 20, rel=1e-12)


def test_refusal_reaches_stderr_while_logging_is_off(unpacked):
    script = "support.fmus.Instance(sys.argv[1], logging_on=False)['wheel.inertia'] = -1"
    done = host(script, unpacked(wheel, "python"))
    assert (done.returncode, done.stderr) == (0, "instance0: wheel.inertia = -1: give 0 or more\n")


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_unexpected_exception_is_logged_and_ends_the_run(unpacked, open_fmu, monkeypatch, error):
    def fail(self, step):
        raise error("100%s broken")

    instance = open_fmu(unpacked(wheel, "python")).start()
    monkeypatch.setattr(NetworkComponent, "step", fail)
    message = instance.refusal(instance.step)
    assert "in fail" in message
    assert f"{error.__name__}: 100%s broken" in message


def test_reset_recovers_from_a_refusal(unpacked, open_fmu):
    instance = open_fmu(unpacked(wheel, "python"))
    instance["wheel.inertia"] = -1
    instance.fmu.reset()
    instance["wheel.torque"] = 4
    assert instance.start().step(1)["parts.wheel.speed"] == pytest.approx(2, rel=1e-12)


def test_newer_fmu_asks_for_an_upgrade(unpacked, open_fmu, tmp_path, caplog):
    folder = shutil.copytree(unpacked(wheel, "python"), tmp_path / "newer")
    recipe = folder / "resources/component.json"
    recipe.write_text(json.dumps(json.loads(recipe.read_text()) | {"format": 2}))
    with pytest.raises(RuntimeError, match="upgrade"):
        open_fmu(folder)
    assert "upgrade" in caplog.text


def test_missing_shaftnet_is_named_while_logging_is_off(unpacked):
    script = (
        "sys.modules['shaftnet.fmus'] = None\nsupport.fmus.Instance(sys.argv[1], logging_on=False)"
    )
    done = host(script, unpacked(wheel, "python"))
    assert done.returncode == 1
    assert done.stderr.startswith("This FMU needs shaftnet")
