import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from shaftnet import ShaftNetwork
from shaftnet.validation import _run
from shaftnet.validation._cases.catalogue import FAMILIES
from support.common import EXAMPLES, column


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name in ("car.toml", "launch.csv", "clockwork.toml", "rear-drive.toml"):
        shutil.copy(EXAMPLES / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_check_summarises_and_remarks_on_stderr(command):
    code, out, err = command("check clockwork.toml")
    assert code == 0
    assert "1 degree of freedom" in out
    assert "reflected inertia at barrel: 0.0010588" in out
    assert err.startswith("note: clockwork.toml: while they all hold")


def test_set_changes_a_scene_as_editing_its_file_does(command):
    text = Path("rear-drive.toml").read_text()
    edited = text.replace("mass = 1400", "mass = 2000").replace("Speed = 100", "Speed = 250")
    Path("edited.toml").write_text(edited)
    options = "--duration 0.5 --set engine.throttle=1"
    assert command(f"simulate edited.toml {options} -o edited.csv")[0] == 0
    options += " --set car.mass=2t --set engine.initialSpeed=250"
    assert command(f"simulate rear-drive.toml {options} -o set.csv")[0] == 0
    assert Path("set.csv").read_bytes() == Path("edited.csv").read_bytes()


@pytest.mark.parametrize("runtime", ["native", "python"])
def test_a_model_and_its_fmu_write_the_same_csv(command, runtime):
    assert command(f"export car.toml --runtime {runtime} --platform host") == (
        0,
        "wrote car.fmu\n",
        "",
    )
    options = "--input launch.csv --set engine.initialSpeed=90 --set diff.ratio=4"
    options += " --set rearLeft.brake=9 --step 1/30"
    assert command(f"simulate car.toml {options} -o model.csv")[0] == 0
    assert command(f"simulate car.fmu {options} -o fmu.csv")[0] == 0
    assert Path("model.csv").read_bytes() == Path("fmu.csv").read_bytes()
    assert column("fmu.csv", "parts.engine.speed")[0] == 90
    assert set(column("fmu.csv", "links.gear.ratio")) == {3.2, 2.1, 1.45}
    assert runtime in command("check car.fmu")[1]


def test_set_shapes_the_start_and_so_makes_no_impact(command):
    Path("pair.toml").write_text("""
        parts = [{ name = "a", inertia = 1, initialSpeed = 10 }, { name = "b", inertia = 1 }]
        links = [{ name = "g", kind = "gear", a = "a", b = "b", ratio = 2 }]
    """)
    assert command("simulate pair.toml --set g.ratio=5 --duration 1 -o run.csv")[0] == 0
    assert column("run.csv", "parts.b.speed") == pytest.approx([2] * 61)


@pytest.mark.parametrize("verb", ["simulate", "export"])
def test_a_jammed_loop_is_named_without_check(command, verb):
    Path("jam.toml").write_text("""
        parts = [{ name = "a" }, { name = "b" }]
        links = [
          { name = "g", kind = "gear", a = "a", b = "b", ratio = 2 },
          { name = "h", kind = "gear", a = "a", b = "b", ratio = 3 },
        ]
    """)
    assert "loop of g, h disagree" in command(f"{verb} jam.toml")[2]


def test_simulate_plots_prints_and_narrows(command):
    assert command("simulate car.toml --duration 1 --plot run.png")[0] == 0
    assert Path("run.png").read_bytes().startswith(b"\x89PNG")
    assert "energy.kinetic" in command("simulate car.toml --duration 1")[1]
    out = command("simulate car.toml --duration 0.1 --step 0.1 --record settled -o -")[1]
    assert out == "time,settled\n0.0,1\n0.1,1\n"


def test_the_end_state_has_a_joint_s_angle_and_not_its_anchor(command):
    printed = command(f"simulate {EXAMPLES / 'windmill.toml'} --duration 0.1")[1]
    shown = [
        line.split()[0].rpartition(".")[2] for line in printed.splitlines() if "joints." in line
    ]
    assert set(shown) == {"angle", "force"}


def test_a_scene_is_checked_simulated_and_exported(command):
    assert "scene 'rear-drive' of 3 FMUs" in command("check rear-drive.toml")[1]
    assert command("simulate rear-drive.toml --duration 1 --master jacobi -o run.csv")[0] == 0
    assert column("run.csv", "bodies.car.x")[-1] > 0
    assert command("export rear-drive.toml")[1] == "wrote rear-drive.ssp\n"


def test_export_to_modelica_and_the_warning_about_unlisted_inputs(command):
    Path("rotor.toml").write_text('parts = [{ name = "rotor" }]')
    code, _, err = command("export rotor.toml --modelica -o Rotor")
    assert code == 0
    assert Path("Rotor/package.mo").exists()
    assert "no [fmu] inputs list" in err


def test_a_controller_exports_without_a_warning_and_its_outputs_are_listed(command):
    Path("gain.toml").write_text('inputs = { error = 0 }\nsignals = { demand = "2 * error" }')
    assert command("export gain.toml --platform host") == (0, "wrote gain.fmu\n", "")
    assert "signals.demand" in command("check gain.fmu")[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check nothing.toml", "nothing.toml: cannot be read"),
        ("check launch.csv", "ending in .toml or .json"),
        ("check kept.fmu", "no whole zip archive"),
        ("simulate car.toml --step 0 -o kept.csv", "step = 0.0: give more than 0"),
        ("simulate car.toml --step fast -o kept.csv", "such as 0.01 or 1/60"),
        ("simulate car.toml --set engine.throtle=1 -o kept.csv", "did you mean `engine.throttle`"),
        ("simulate car.toml --set engine.torque=1e200 -o kept.csv", "extreme torque"),
        ("simulate car.toml --input launch.csv --set gear.ratio=1", "keep one"),
        ("simulate car.toml --input launch.csv -o launch.csv", "uses that file already"),
        ("simulate car.toml -o car.toml", "uses that file already"),
        ("simulate car.toml -o kept.csv --plot nowhere/run.png", "does not exist"),
        ("simulate car.toml --set diff.bias=2 --set diff.bias=3", "given twice"),
        ("simulate rear-drive.toml --set rim.radius=2", "no such field"),
        ("simulate car.toml --master jacobi", "is no scene"),
        ("export car.toml -o kept.fmu --platform amiga", "amiga"),
        ("export car.toml -o clockwork.toml", "ends in .fmu"),
        ("export rear-drive.toml --runtime python", "is a scene"),
        ("validate -o kept.csv", "kept.csv"),
    ],
)
def test_an_error_names_its_cause_and_touches_no_file(command, folder, line, message):
    for name in ("kept.csv", "kept.fmu"):
        Path(name).write_text("earlier work")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    code, out, err = command(line)
    assert (code, out) == (1, "")
    assert err.startswith("error: ")
    assert message in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_validate_exits_with_1_on_a_miss_and_still_writes_the_report(command, monkeypatch):
    case = FAMILIES[0].cases[0]
    wrong = replace(case, parts=[part | {"damping": 1} for part in case.parts])
    monkeypatch.setattr(_run, "FAMILIES", [replace(FAMILIES[0], source=[wrong])])
    code, out, err = command("validate --workers 1")
    assert code == 1
    assert f"missed: {case.title}" in err
    assert out.startswith("0 of 1 cases passed")
    assert Path("validation-report/report.html").exists()


def test_events_are_printed_and_written_apart_from_the_time_table(command, monkeypatch):
    ShaftNetwork([{"name": "wheel"}]).save("any.toml")
    events = {"time": [0.02] * 12, "source": ["=pin"] * 12, "kind": ["break"] * 12}
    events["value"] = [-3.5] * 12
    eventful = {f"events.{key}": ("event", rows) for key, rows in events.items()}
    run = ShaftNetwork.simulate
    for found, rows in (({}, []), (eventful, ["0.02,'=pin,break,-3.5"] * 12)):
        monkeypatch.setattr(
            ShaftNetwork, "simulate", lambda *a, found=found, **k: run(*a, **k).assign(found)
        )
        code, out, _ = command("simulate any.toml --record *.speed -o out.csv --events events.csv")
        assert (code, out.count("=pin")) == (0, min(len(rows), 10))
        assert Path("events.csv").read_text().splitlines() == ["time,source,kind,value", *rows]
        assert Path("out.csv").read_text().startswith("time,parts.wheel.speed\n")
    assert "12 events, the first 10" in command("simulate any.toml")[1]


def test_the_installed_command_gives_no_traceback():
    command = [sys.executable, "-m", "shaftnet", "check", "nothing.toml"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (1, "")
    assert run.stderr.count("\n") == 1


@pytest.mark.parametrize(
    ("statement", "needed"),
    [
        ("import shaftnet", set()),
        ("from shaftnet._cli import app; app(['--help'], standalone_mode=False)", set()),
        ("from shaftnet import ShaftNetwork", {"numpy", "pydantic"}),
    ],
)
def test_starting_up_leaves_the_heavy_libraries_unloaded(statement, needed):
    heavy = [
        "numpy",
        "pydantic",
        "xarray",
        "matplotlib",
        "fmpy",
        "mujoco",
        "scipy",
        "pandas",
        "jinja2",
        "rich",
        "loky",
    ]
    code = f"import sys; {statement}; print('loaded:', *sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert set(printed.partition("loaded:")[2].split()).intersection(heavy) == needed
