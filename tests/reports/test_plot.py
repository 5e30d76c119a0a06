"""The default plot shows what a run holds, and only real slip is shaded."""

import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

from shaftnet.core import ShaftNetwork
from shaftnet.reports import plot
from support.common import ROOT
from support.plots import legend, panels

STEP = 1 / 60


@pytest.fixture(scope="module")
def launch():
    """The clutch is open until 0.5 s, then slips for 0.625 s. The differential is open."""
    network = ShaftNetwork(
        name="launch",
        parts=[
            {"name": "engine", "inertia": 1, "initialSpeed": 100},
            {"name": "shaft", "inertia": 0.25, "initialSpeed": 0},
            {"name": "left", "inertia": 0.25},
            {"name": "right", "inertia": 0.75},
        ],
        links=[
            {"name": "clutch", "kind": "clutch", "a": "engine", "b": "shaft", "capacity": 80},
            {"name": "diff", "kind": "differential", "input": "shaft", "a": "left", "b": "right"},
        ],
    )
    inputs = {"clutch.engage": ([0, 0.5, 0.5], [0, 0, 1]), "left.brake": 0}
    return network.simulate(duration=2, step=STEP, inputs=inputs)


def dataset(units, **attrs):
    """A result made of {name: (values, units)}, one row a second."""
    variables = {name: ("time", values, {"units": unit}) for name, (values, unit) in units.items()}
    result = xr.Dataset(variables, attrs=attrs)
    return result.assign_coords(time=np.arange(result.sizes["time"], dtype=float))


def shaded(axes):
    boxes = [path.get_extents() for shade in axes.collections for path in shade.get_paths()]
    return [(box.x0, box.x1) for box in boxes]


def test_a_run_shows_speeds_torques_varying_inputs_and_energy(launch):
    figure = plot(launch)
    assert {label: legend(axes) for label, axes in panels(figure).items()} == {
        "speed (rad/s)": ["engine", "shaft", "left", "right"],
        "link torque (N·m)": ["clutch", "diff"],
        "input": ["clutch.engage"],
        "energy (J)": ["supplied", "kinetic", "elastic", "dissipated", "numerical"],
    }
    assert figure.get_suptitle() == "launch"
    assert figure.axes[-1].get_xlabel() == "time (s)"


def test_only_slip_under_load_is_shaded(launch):
    assert launch["links.diff.slipping"][1:].all()
    figure = plot(launch)
    ((start, end),) = shaded(panels(figure)["speed (rad/s)"])
    assert start == pytest.approx(0.5)
    assert end == pytest.approx(1.125, abs=STEP)
    assert [text.get_text() for text in figure.axes[0].texts] == ["clutch slips"]


def test_unsettled_steps_are_marked():
    result = dataset({"parts.a.speed": ([0, 1, 2, 3], "rad/s"), "settled": ([1, 1, 0, 1], "")})
    lanes = plot(result).axes[0]
    assert [text.get_text() for text in lanes.texts] == ["not settled"]
    assert shaded(lanes) == [(1, 2)]


@pytest.mark.parametrize(
    ("names", "labels"),
    [
        (["parts.engine.rpm"], ["speed (rpm)"]),
        (["parts.engine.torque", "energy.kinetic"], ["applied torque (N·m)", "energy (J)"]),
        (["parts.left.angle", "links.clutch.slipping"], ["value (rad)", "value"]),
    ],
)
def test_a_result_with_few_variables_shows_those(launch, names, labels):
    assert list(panels(plot(launch[names]))) == labels


def test_a_single_row_and_nan_can_be_drawn(launch):
    assert "speed (rad/s)" in panels(plot(launch.isel(time=[0])))
    assert "speed (rad/s)" in panels(plot(launch.where(launch["time"] < 1)))


def test_eighty_parts_are_all_drawn_and_a_few_named():
    result = dataset({f"parts.gear {i}.speed": ([0, i], "rad/s") for i in range(80)})
    axes = panels(plot(result))["speed (rad/s)"]
    assert len(axes.lines) == 80
    assert [legend(axes)[i] for i in (0, 7, 8)] == ["gear 0", "gear 79", "72 more"]


def test_an_impact_does_not_flatten_the_other_torques():
    result = dataset({"links.gear.torque": ([0, 10, 10, 5000, 10, 10], "N.m")})
    axes = panels(plot(result))["link torque (N·m)"]
    assert 10 < axes.get_ylim()[1] < 20
    assert "5000 N·m" in axes.get_title(loc="right")


def test_a_straight_line_car_shows_its_speed_and_tyres_but_no_path():
    car = ShaftNetwork.load(ROOT / "examples" / "straight-line.toml")
    shown = panels(plot(car.simulate(duration=0.5)))
    assert list(shown)[:3] == ["vehicle speed (m/s)", "tyre slip (m/s)", "tyre force (N)"]
    assert legend(shown["tyre force (N)"]) == ["fl", "fr", "rl", "rr"]


def test_a_path_is_drawn_to_scale_for_each_body_that_moves():
    positions = {"car": ([0, 30, np.nan, 40], [0, 0, 1, 10]), "crate": ([5] * 4, [5] * 4)}
    result = dataset(
        {
            f"bodies.{name}.{axis}": (values, "m")
            for name, position in positions.items()
            for axis, values in zip("xy", position, strict=True)
        }
    )
    shown = panels(plot(result))
    path = shown["path, y (m)"]
    assert legend(path) == ["car", "start"]
    assert path.lines[0].get_xydata().tolist() == [[0, 0], [30, 0], [40, 10]]
    width, height = np.diff(path.transData.transform([(0, 0), (1, 1)]), axis=0)[0]
    assert width == pytest.approx(height, rel=0.01)
    assert shown["value (m)"].get_xlim() == (0, 3)


def test_named_networks_and_components_show_under_their_names():
    result = dataset(
        {
            "bodies.car.speed": ([0, 1], "m/s"),
            "wheels.rl.force": ([0, 1], "N"),
            "driver.target": ([0, 2], "m/s"),
            "front.parts.motor.speed": ([0, 1], "rad/s"),
            "rear.parts.motor.speed": ([0, 2], "rad/s"),
            "rear.parts.motor.throttle": ([0, 1], ""),
            "rear.motor.throttle": ([0, 1], ""),
            "front.energy.kinetic": ([0, 3], "J"),
            "rear.energy.kinetic": ([0, 4], "J"),
            "front.settled": ([1, 1], ""),
            "rear.settled": ([1, 0], ""),
        }
    )
    figure = plot(result)
    shown = panels(figure)
    assert {label: legend(axes) for label, axes in shown.items()} == {
        "vehicle speed (m/s)": ["car", "driver.target"],
        "tyre force (N)": ["rl"],
        "speed (rad/s)": ["front.motor", "rear.motor"],
        "input": ["rear.motor.throttle"],
        "energy (J)": ["kinetic"],
    }
    assert shown["energy (J)"].lines[0].get_ydata().tolist() == [0, 7]
    assert [text.get_text() for text in figure.axes[0].texts] == ["not settled"]


def test_names_are_plain_text():
    names = ["_hidden", r"$\nonsense{$", "Räder"]
    variables = {f"parts.{name}.speed": ([0, 1], "rad/s") for name in names}
    variables[f"links.{names[1]}.slipping"] = ([0, 1], "")
    variables[f"links.{names[1]}.loss"] = ([0, 1], "J")
    assert legend(panels(plot(dataset(variables, name=names[1])))["speed (rad/s)"]) == names


def test_what_cannot_be_drawn_is_refused_with_a_reason(launch):
    with pytest.raises(ValueError, match="no rows"):
        plot(launch.isel(time=0))
    with pytest.raises(ValueError, match="no numeric variables"):
        plot(launch.drop_vars(list(launch.data_vars)))
    with pytest.raises(ValueError, match=r"isel\(case=0\)"):
        plot(launch.expand_dims(case=2))


@pytest.mark.slow
def test_it_shows_in_a_notebook_without_pyplot_or_global_settings():
    script = """
import sys, matplotlib, xarray
from shaftnet.reports import plot
before = matplotlib.rcParams.copy()
figure = plot(xarray.Dataset({"parts.a.speed": ("time", [0, 1])}, coords={"time": [0, 1]}))
assert figure._repr_png_().startswith(b"\\x89PNG")
assert "matplotlib.pyplot" not in sys.modules
assert dict.__eq__(before, matplotlib.rcParams)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
