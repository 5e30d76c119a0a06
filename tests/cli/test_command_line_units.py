"""Quantities in options and in case files."""

import csv

import pytest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "m.toml").write_text(
        'parts = [{ name = "car", mass = "1 t", force = "1 kN", heatCapacity = "1 kJ/K" }]'
    )
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_simulate_takes_quantities(command, folder):
    options = "--set car.initialSpeed=36km/h --duration 0.1min --step 500ms -o out.csv"
    assert command(f"simulate m.toml {options} --record parts.car.speed")[0] == 0
    *earlier, last = (folder / "out.csv").read_text().splitlines()
    assert (len(earlier), float(last.split(",")[-1])) == (13, pytest.approx(16))
    code, _, err = command("simulate m.toml --set car.initialSpeed=36rpm")
    assert code
    assert "does not convert to m/s" in err


def test_sweep_takes_quantities(command):
    options = "--set car.force=2kN --metric t=time_to(parts.car.speed,18km/h)"
    _, out, _ = command(f"sweep m.toml --vary car.mass=1t:2t:3 {options}")
    times = [float(row["t"]) for row in csv.DictReader(out.splitlines())]
    assert times == pytest.approx([2.5, 3.75, 5])
    assert "give 1 its unit too" in command(f"sweep m.toml --vary car.mass=1,2t {options}")[2]


@pytest.mark.parametrize(("kelvins", "passes"), [(293.65, True), (294.65, False)])
@pytest.mark.slow
def test_a_cases_tolerance_in_degrees_is_a_difference(command, folder, kelvins, passes):
    (folder / "e.csv").write_text(f"time,parts.car.speed,parts.car.temperature\n1,2,{kelvins}\n")
    (folder / "c.toml").write_text(
        '[[cases]]\nname = "push"\nmodel = "m.toml"\nexpected = "e.csv"\nstep = "100 ms"\n'
        'set = { car.force = "2 kN" }\n'
        'tolerance = { "*" = "0.1 km/h", "parts.car.temperature" = "1 degC" }\n'
    )
    code, _, err = command("validate c.toml")
    assert code == (0 if passes else 1), err


@pytest.mark.parametrize(
    ("line", "is_doubted"),
    [
        ("simulate ev.toml --set motor.maxPower=130", True),
        ("simulate ev.toml --set motor.maxPower=130W", False),
        ("sweep ev.toml --vary motor.maxPower=130,150 -o out.nc", True),
        ("sweep ev.toml --vary motor.maxPower=130e3,150e3 -o out.nc", False),
    ],
)
def test_a_plain_number_is_doubted_as_in_a_file(command, folder, line, is_doubted):
    (folder / "ev.toml").write_text(
        'parts = [{ name = "rotor", inertia = 1 }]\n'
        'batteries = [{ name = "pack", capacity = "150 Ah", voltage = 360 }]\n'
        '[[motors]]\nname = "motor"\nbattery = "pack"\npart = "rotor"\n'
        'maxTorque = 310\nmaxPower = "100 kW"\n'
    )
    code, _, err = command(f"{line} --duration 0.1")
    assert (code, 'write "130 kW"' in err) == (0, is_doubted)


@pytest.mark.parametrize(
    ("line", "cure"),
    [
        ("simulate ev.toml --set car.parameters.A=110", 'write "110 N"'),
        ("sweep ev.toml --vary car.parameters.A=110,130 -o out.nc", 'write "110 N"'),
        ("simulate ev.toml --set pack.capacity=70", 'is in J; write "70 kWh"'),
    ],
)
def test_a_road_load_and_an_energy_are_doubted_once(command, folder, line, cure):
    (folder / "ev.toml").write_text(
        'batteries = [{ name = "pack", capacity = "58 kWh", voltage = 360 }]\n'
        'assemblies = [{ name = "car", library = "road-load", parameters = { A = 27 } }]\n'
    )
    code, _, err = command(f"{line} --duration 0.1")
    assert (code, err.count(cure)) == (0, 1)
