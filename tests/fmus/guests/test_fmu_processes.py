"""Other people's FMUs each run in a process of their own."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from shaftnet import ModelError
from shaftnet.core._native.build import PLATFORMS
from shaftnet.fmus import FmuError, Scene, export_fmu, simulate_fmu
from shaftnet.fmus._importer.unpacked import Unpacked
from shaftnet.fmus._loader.process import Process
from support import outside_fmus as vices
from support.fmus import wheel
from support.outside_fmus import command, stock_python_fmu, unruly_fmu

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def has_ended(process):
    for _ in range(500):
        try:
            if "\nState:\tZ" in Path(f"/proc/{int(process)}/status").read_text():
                return True
        except OSError:
            return True
        time.sleep(0.01)
    return False


def test_python_fmus_of_one_module_name_keep_their_own_numbers(gains):
    scene = Scene(components=[{"name": f"k{k}", "fmu": str(path)} for k, path in gains.items()])
    path, modules = list(sys.path), set(sys.modules)
    for _ in range(2):
        end = scene.simulate(0.2, 0.1, {"k3.u": 2, "k7.u": 2}).isel(time=-1)
        assert (end["k3.y"], end["k7.y"], end["k7.steps"]) == (6, 14, 2)
    assert [simulate_fmu(fmu, 0.1, 0.1, {"u": 1})["y"][-1] for fmu in gains.values()] == [3, 7]
    assert sys.path == path
    assert "model" not in set(sys.modules) - modules


def test_two_instances_of_an_fmu_with_global_state(tmp_path):
    fmu = str(unruly_fmu(tmp_path, once=True))
    scene = Scene(components=[{"name": name, "fmu": fmu} for name in "ab"])
    end = scene.simulate(1, 0.5, {"a.u": 2, "b.u": 5}).isel(time=-1)
    assert (end["a.y"], end["b.y"]) == (6, 15)
    assert has_ended(end["a.process"])


@pytest.mark.parametrize(
    ("vice", "reason"),
    [
        (vices.CRASH, r"crashed \(Abort.*\). It had logged: cell 7 of the pack at 4.3 V #1$"),
        (vices.EXIT, r"called exit\(0\)$"),
    ],
)
def test_end_of_its_process_is_an_error_with_the_rows_so_far(unruly, vice, reason):
    with pytest.raises(FmuError, match=r"unruly.fmu .* 0.3 s: in fmi2DoStep, it " + reason) as e:
        simulate_fmu(unruly, 1, 0.1, parameters={"vice": vice})
    np.testing.assert_allclose(e.value.result["y"], [0, 0.3, 0.6, 0.9])


def test_a_stepped_scene_names_the_member_that_crashed(unruly):
    component = {"name": "pack", "fmu": str(unruly), "parameters": {"vice": vices.CRASH}}
    run = Scene(components=[component]).start(0.5)
    run.step(0.5)
    with pytest.raises(FmuError, match=r"^pack failed .* crashed"):
        run.step(0.5)


def test_a_refused_value_is_blamed_on_the_call_that_set_it(unruly):
    with pytest.raises(FmuError, match=r"t = 0.5 s: .*fmi2SetReal"):
        simulate_fmu(unruly, 1, 0.25, {"u": lambda t: 1 if t < 0.4 else -1})


def test_a_damaged_binary_is_named(tmp_path):
    with pytest.raises(FmuError, match=r"unruly.fmu .* in loading, .*unruly.so"):
        simulate_fmu(unruly_fmu(tmp_path, binary=b"no code"), 1)


@pytest.mark.parametrize("vice", [vices.PRINT, vices.WANDER, vices.CRASH_WHEN_FREED])
def test_bad_manners_harm_nothing(unruly, vice, capfd):
    folder = Path.cwd()
    assert simulate_fmu(unruly, 1, 0.5, parameters={"vice": vice})["y"][-1] == 3
    assert Path.cwd() == folder
    assert tuple(capfd.readouterr()) == ("", "chatter\n" * (vice == vices.PRINT))


def test_a_step_takes_one_round_trip_in_a_scene_and_fewer_alone(unruly, monkeypatch):
    asked, ask = [], Process.ask
    monkeypatch.setattr(Process, "ask", lambda *given: asked.append(1) or ask(*given))
    result = simulate_fmu(unruly, 10, 0.1, {"u": lambda t: t})
    np.testing.assert_allclose(result["y"][1:], 3 * result.time[1:] * result.time[:-1].values)
    assert len(asked) < 100
    asked.clear()
    members = {"components": [{"name": "a", "fmu": unruly}], "parts": [{"name": "b", "inertia": 1}]}
    assert Scene(**members).simulate(10, 0.1, {"a.u": lambda t: t})["a.y"].equals(result["y"])
    assert 100 < len(asked) < 120


def test_threads_leave_the_working_folder_alone(unruly, tmp_path, monkeypatch):
    ours = export_fmu(wheel(), tmp_path / "wheel.fmu", platforms=["host"])
    monkeypatch.setattr(os, "chdir", None)

    def both(n):
        speed = simulate_fmu(ours, 1, 0.5, {"wheel.torque": n})["parts.wheel.speed"]
        return 2 * speed.item(-1), simulate_fmu(unruly, 1, 0.5, {"u": n})["y"].item(-1) / 3

    with ThreadPoolExecutor(4) as threads:
        np.testing.assert_allclose([*threads.map(both, range(8))], [(n, n) for n in range(8)])


@pytest.mark.parametrize(
    ("host", "file", "header", "is_taken"),
    [
        ("aarch64-darwin", "darwin64/unruly.dylib", "cffaedfe 0c000001", True),
        ("aarch64-darwin", "darwin64/unruly.dylib", "cffaedfe 07000001", False),
        ("aarch64-darwin", "darwin64/unruly.dylib", f"cafebabe 00000002 {7:040} 0100000c", True),
        ("aarch64-darwin", "aarch64-darwin/unruly.dylib", "cffaedfe 0c000001", True),
        ("aarch64-linux", "linux64/unruly.so", f"7f454c46 {0:028} b700", True),
        ("aarch64-linux", "linux64/unruly.so", f"7f454c46 {0:028} 3e00", False),
    ],
)
def test_arm_code_is_found_in_intels_folder(tmp_path, monkeypatch, host, file, header, is_taken):
    path = unruly_fmu(tmp_path, binary=bytes.fromhex(header), platform=file)
    monkeypatch.setattr("shaftnet.fmus._importer.unpacked.host_platform", lambda: PLATFORMS[host])
    if is_taken:
        assert Unpacked(path).library.match(file)
    else:
        with pytest.raises(ModelError, match=f"export it for {host} too"):
            Unpacked(path)


@pytest.mark.slow
@pytest.mark.parametrize("vice", [vices.CRASH, vices.EXIT, vices.HANG])
def test_the_command_fails_and_keeps_its_rows(unruly, tmp_path, vice):
    output = tmp_path / "rows.csv"
    with command("simulate", unruly, "--step", 0.1, "--set", f"vice={vice}", "-o", output) as run:
        if vice == vices.HANG:
            child = run.stderr.readline().split()[-1]
            time.sleep(1.2)
            run.send_signal(signal.SIGINT)
            assert has_ended(child)
        errors = run.stderr.read()
    assert run.returncode == (130 if vice == vices.HANG else 1)
    assert "unruly" in errors
    assert "in fmi2DoStep" in errors
    np.testing.assert_allclose(pd.read_csv(output)["y"], [0, 0.3, 0.6, 0.9])


@pytest.mark.slow
def test_nothing_outlives_a_killed_parent_even_while_it_holds_the_gil(tmp_path):
    hang = (
        "import subprocess; print(os.getpid(), subprocess.Popen(['sleep', '60']).pid); "
        "ctypes.PyDLL(None).sleep(60)"
    )
    with command("simulate", stock_python_fmu(tmp_path, hang)) as run:
        child, grandchild = run.stderr.readline().split()
        run.kill()
        assert has_ended(child)
        assert has_ended(grandchild)


@pytest.mark.slow
def test_fmpys_logging_library_is_not_needed(unruly):
    """As on ARM Linux, where it does not load."""
    script = (
        "import sys; sys.modules['fmpy.logging'] = None\n"
        "from shaftnet.fmus import simulate_fmu\n"
        f"simulate_fmu(sys.argv[1], 1, 0.5, parameters={{'vice': {vices.CRASH}}})"
    )
    done = subprocess.run((sys.executable, "-c", script, unruly), capture_output=True, text=True)
    assert done.stdout == ""
    assert "cell 7 of the pack" in done.stderr


def test_a_python_fmus_message_is_no_format(tmp_path):
    text = "5% slip, 100%n ## at %s"
    statement = f"import pythonfmu; self.log({text!r}, pythonfmu.enums.Fmi2Status.warning)"
    with pytest.warns(RuntimeWarning):
        result = simulate_fmu(vices.stock_python_fmu(tmp_path, statement), 0.1, 0.1)
    assert result.attrs["warnings"] == f"Gain: {text}"
