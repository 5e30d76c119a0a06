"""Pictures and animations of scenes, and the default plot of their runs."""

import base64
import io
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.text import Text
from PIL import Image, ImageSequence

from shaftnet import ModelError
from shaftnet.fmus import Scene
from shaftnet.reports import plot, plot_scene, write_animation
from shaftnet.reports._rendering.camera import VIEWS, Camera, camera_axes
from shaftnet.reports._rendering.page import build_shapes
from shaftnet.reports._rendering.recording import Recording, bodies_of
from shaftnet.reports._rendering.solids import back_to_front
from support.common import EXAMPLES

CUBE = {"mass": 1, "size": [0.2, 0.2, 0.2]}
BALL = 'bodies = [{ name = "ball", mass = 1, size = [0.2, 0.2, 0.2], position = [0, 0, 1] }]'


def example(name):
    return Scene.load(EXAMPLES / f"{name}.toml")


def texts(figure):
    return [line for text in figure.findobj(Text) for line in text.get_text().split("\n")]


def pixels(figure):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].astype(int)


def staged(scene, result=None, follow=None):
    run = Recording(scene, result, np.arange(1 if result is None else result.sizes["time"]))
    shapes = build_shapes(run)
    return shapes, Camera(run, shapes, None, follow)


def posed(scene, times, **columns):
    """A result in which all is as it starts, but for `columns`."""
    start = bodies_of(scene).start
    held = {name: np.full(len(times), value) for name, value in start.items()}
    held |= {name.replace("_", "."): values for name, values in columns.items()}
    return xr.Dataset({name: ("time", values) for name, values in held.items()}, {"time": times})


@pytest.fixture(scope="module")
def bracket():
    """A level strut and a rope at 3:4:5 hold a load that grows by 600 N/s. The strut is stated
    from its tip. The rope breaks at 505 N, which is a load of 303 N."""
    scene = Scene(
        name="<bracket> $1",
        gravity=0,
        ground=False,
        bodies=[
            {
                "name": "strut",
                "mass": 1,
                "size": [4, 0.2, 0.2],
                "position": [2, 0, 0],
                "heading": math.pi,
            }
        ],
        joints=[
            {"name": "foot", "kind": "hinge", "body": "strut", "localAnchorX": 2},
            {
                "name": "stay",
                "kind": "rope",
                "body": "strut",
                "localAnchorX": -2,
                "remoteAnchor": [0, 0, 3],
                "maxDistance": 5,
                "breakForce": 505,
            },
        ],
        actuators=[
            {
                "name": "load",
                "node": "strut",
                "kind": "force",
                "at": [-2, 0, 0],
                "magnitude": 600,
                "dir": {"frame": "world", "v": [0, 0, -1]},
                "profile": {"ramp": {"time": 1}},
            }
        ],
    )
    return scene, scene.simulate(0.6, 0.02)


def test_loads_are_those_of_statics_and_compression_is_blue(bracket):
    figure = plot_scene(*bracket, time=0.26)
    # The mean load over the step that ends then is 150 N.
    assert {"load  150 N", "stay  250 N", "strut  −200 N", "foot  200 N"} <= set(texts(figure))
    image, axes = pixels(figure), figure.axes[0]

    def blueness(x, z):
        column, row = axes.transData.transform((x, z)).round().astype(int)
        red, _, blue = image[len(image) - row - 1 : len(image) - row + 1, column].mean(axis=0)
        return blue - red

    assert blueness(0.7, 0) > 40
    assert blueness(1, 2.25) < -20


def test_a_break_is_named_only_once_it_has_happened(bracket):
    assert "stay: break at 0.5" in " ".join(texts(plot_scene(*bracket)))
    assert "stay: break" not in " ".join(texts(plot_scene(*bracket, time=0.4)))


def test_with_no_run_an_actuator_points_as_declared_and_nothing_is_coloured(bracket):
    shapes, _ = staged(bracket[0])
    [arrow] = shapes.arrows
    assert [*arrow.point[0], *arrow.vector[0]] == pytest.approx([4, 0, 0, 0, 0, -1])
    assert shapes.loads() == []


@pytest.mark.parametrize(
    ("name", "view"),
    [
        ("truss", "side"),
        ("epicyclic", "top"),
        ("windmill", "front"),
        ("rowing-boat", "top"),
        ("crane", "oblique"),
        ("coaster", "oblique"),
    ],
)
def test_the_view_suits_the_machine(name, view):
    assert staged(example(name))[1].basis == pytest.approx(camera_axes(*VIEWS[view]))


def test_gears_meet_on_both_pitch_circles():
    marks = {mark.name: mark.point[0] for mark in staged(example("epicyclic"))[0].marks}
    assert [*marks["sun1"], *marks["ring1"]] == pytest.approx([0.04, 0, 0, 0.1, 0, 0])


def test_a_car_is_followed_once_it_drives_away_and_its_wheels_roll_and_steer():
    scene, times = example("rear-drive"), np.linspace(0, 1, 5)
    spins = {f"wheels_{name}_speed": np.full(5, math.pi / 2) for name in ("fl", "fr", "rl", "rr")}
    near = posed(scene, times, bodies_car_x=2 * times, **spins)
    far = posed(scene, times, bodies_car_x=50 * times, fl_steer=0.5 * times, **spins)
    assert staged(scene, near)[1].followed is None
    assert staged(scene, far, follow="world")[1].followed is None
    shapes, camera = staged(scene, far)
    assert camera.followed == "car"
    assert np.max(camera.high - camera.low) < 6
    wheels = {solid.name: solid.track.rotation[-1] for solid in shapes.solids}
    # A quarter turn forward takes the front of a wheel to the ground.
    assert wheels["rl"][:, 0] == pytest.approx([0, 0, -1], abs=1e-3)
    assert wheels["fl"][:, 2] == pytest.approx([-math.sin(0.5), math.cos(0.5), 0], abs=1e-3)


def test_a_small_body_on_the_far_end_of_a_slab_is_drawn_over_it():
    slab = {"name": "slab", "static": True, "size": [4, 4, 0.2], "position": [0, 0, 1]}
    on, under = (
        {"name": n, "position": p, **CUBE}
        for n, p in (("on", [-1, 1.5, 1.2]), ("under", [1, -1.5, 0.8]))
    )
    shapes, camera = staged(Scene(bodies=[on, slab, under]))
    order = back_to_front(shapes.solids, camera, 0)
    assert [shapes.solids[n].name for n in order] == ["under", "slab", "on"]


def test_every_kind_of_thing_is_named_in_its_picture():
    scene = Scene(
        ground={"grade": 0.1, "patches": [{"x": [0, 2], "grip": 0.2}]},
        water={"level": -1},
        bodies=[
            {"name": "jelly", "position": [0, 1, 1], "soft": {"young": 1e4}, **CUBE},
            {
                "name": "pill",
                "mass": 1,
                "shape": "capsule",
                "size": [0.1, 0.3],
                "position": [1, 0, 1],
            },
            {
                "name": "pinion",
                "mass": 1,
                "inertia": [1, 1, 1],
                "position": [2, 0, 1],
                "torque": [0, 0, 1],
            },
            {"name": "rack", "static": True, "position": [2, 0.3, 1]},
        ],
        joints=[{"name": "coil", "kind": "spring", "body": "pill", "remoteAnchor": [1, 0, 2]}],
        meshes=[
            {
                "name": "teeth",
                "kind": "rack",
                "a": "pinion",
                "b": "rack",
                "radiusA": 0.3,
                "axisB": [1, 0, 0],
            }
        ],
        actuators=[
            {"name": "twist", "node": "pill", "kind": "torque", "magnitude": 1, "axis": [0, 1, 0]}
        ],
        zones=[
            {"name": "goal", "position": [3, 1, 1], "radius": 0.4},
            {"name": "bay", "x": [-1, 0]},
        ],
    )
    names = {"jelly", "pill", "pinion", "pinion.torque", "coil", "teeth", "twist", "goal", "bay"}
    for view in ("side", (-50, 40)):
        assert names <= set(texts(plot_scene(scene, view=view)))


def test_a_gif_keeps_time_and_shows_the_motion(tmp_path):
    scene, times = Scene(bodies=[{"name": "cube", **CUBE}]), np.linspace(0, 1, 61)
    write_animation(
        scene, posed(scene, times, bodies_cube_x=times), tmp_path / "a.gif", follow="world", speed=2
    )
    with Image.open(tmp_path / "a.gif") as gif:
        frames = [
            (f.info["duration"], np.asarray(f.convert("RGB"), int))
            for f in ImageSequence.Iterator(gif)
        ]
    assert sum(duration for duration, _ in frames[:-1]) == 500
    # Only the cube is tan.
    places = [np.nonzero(image[..., 0] - image[..., 2] > 20)[1].mean() for _, image in frames]
    assert (np.diff(places) > 20).all()
    assert frames[0][1][0, 0].tolist() == [255, 255, 255]


def test_a_page_holds_its_frames_and_events_and_escapes_names(bracket, tmp_path):
    write_animation(*bracket, tmp_path / "a.html", speed=3)
    page = (tmp_path / "a.html").read_text("utf-8")
    pictures, times = (
        json.loads(re.search(f"const {n} = (.*);", page)[1]) for n in ("pictures", "times")
    )
    assert times == pytest.approx([0, 0.2, 0.4, 0.6])
    assert len(set(pictures)) == 4
    assert Image.open(io.BytesIO(base64.b64decode(pictures[-1]))).width == 900
    assert "stay: break" in page
    assert "<bracket>" not in page
    assert "http" not in re.sub(r"[\w+/=]{200,}", "", page)


def test_a_button_shows_the_first_frame_after_its_event_and_tells_an_end(tmp_path):
    # 0.05 N.m brings 1 / 150 kg.m2 up to 3 rad/s in 0.4 s.
    motor = {"kind": "motor", "axis": [0, 0, 1], "speed": 3, "maxTorque": 0.05}
    kick = {
        "kind": "impulse",
        "dir": [1, 0, 0],
        "magnitude": 1,
        "profile": {"pulse": {"period": 9}},
    }
    scene = Scene(
        ground=False,
        bodies=[{"name": "cube", "position": [0, 0, 0], **CUBE}],
        actuators=[{"name": n, "node": "cube", **a} for n, a in (("m", motor), ("k", kick))],
    )
    write_animation(scene, scene.simulate(0.75, 0.05), tmp_path / "a.html", speed=3.75)
    page = (tmp_path / "a.html").read_text("utf-8")
    buttons = re.findall(r'data-frame="(\d+)">(\S+) s · (.*?)<', page)
    assert [(int(frame), title) for frame, _, title in buttons] == [
        (0, "k: stroke"),
        (1, "m: overload"),
        (2, "m: overload ends"),
    ]
    assert buttons[0][1] == "0"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (None, {"view": "iso"}, "give side, top, front, oblique"),
        (None, {"view": (0, 100)}, "within ±90"),
        (None, {"follow": "strat"}, "did you mean `strut`"),
        (None, {"time": 2}, "within the run, 0 to 0.6 s"),
        (lambda r: None, {"time": 0.1}, "needs a run"),
        (lambda r: r.drop_vars("joints.foot.x"), {}, r'has no joints.foot.x.*"joints.\*"'),
        (lambda r: r.expand_dims(case=2), {}, r"isel\(case=0\)"),
        (lambda r: r.assign({"bodies.strut.x": r["bodies.strut.x"] * np.nan}), {}, "is no number"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_hint(bracket, change, options, message):
    scene, result = bracket
    with pytest.raises(ModelError, match=message):
        plot_scene(scene, change(result) if change else result, **options)


@pytest.fixture
def command(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ball.toml").write_text(BALL)
    return lambda line: command(line.format(EXAMPLES))


def test_the_command_line_draws_and_animates_whatever_is_recorded(command):
    assert command("check ball.toml --picture a.svg --view -30,20")[0] == 0
    assert b"<svg" in Path("a.svg").read_bytes()
    assert (
        command(
            "simulate ball.toml --duration 0.2 --step 0.1 --animate a.gif --record *.z -o a.csv"
        )[0]
        == 0
    )
    assert Path("a.csv").read_text().splitlines()[0] == "time,bodies.ball.z"
    with Image.open("a.gif") as gif:
        assert gif.n_frames == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("check ball.toml --picture old.gif", "end a picture's name in .png"),
        ("check ball.toml --picture ball.toml", "uses that file already"),
        ("check ball.toml --picture ball.svg --diagram", "uses that file already"),
        ("check {}/conveyor.toml --picture a.png", "has no `bodies` to draw"),
        ("simulate {}/car.toml --animate old.gif", "needs a scene with `bodies`"),
        ("simulate ball.toml -o a.csv --animate a.mp4", "in .gif or .html"),
        ("simulate ball.toml -o a.csv --animate no/a.gif", "does not exist"),
        ("simulate ball.toml -o a.csv --animate old.gif --follow bal", "did you mean `ball`"),
        ("simulate ball.toml -o a.csv --animate old.gif --playback 0", "give a positive number"),
    ],
)
def test_a_slip_on_the_command_line_costs_no_run_and_no_file(command, line, message):
    Path("old.gif").write_text("old")
    assert message in command(line)[2]
    assert {p.name: p.read_text() for p in Path().iterdir()} == {
        "ball.toml": BALL,
        "old.gif": "old",
    }


def test_a_notebook_shows_the_bodies_or_else_the_network(monkeypatch):
    from IPython.core import formatters

    from shaftnet import _notebook

    shell = type("Shell", (), {"display_formatter": formatters.DisplayFormatter()})
    monkeypatch.setattr("IPython.get_ipython", lambda: shell)
    _notebook.register()
    scenes = Scene(bodies=[{"name": "cube", **CUBE}]), example("conveyor")
    kinds = [set(shell.display_formatter.format(scene)[0]) - {"text/plain"} for scene in scenes]
    assert kinds == [{"image/png"}, {"image/svg+xml"}]


def labels(figure):
    return [axes.get_ylabel() for axes in figure.axes if axes.get_ylabel()]


def test_the_plot_of_a_mechanism_shows_its_joints_and_marks_the_break(bracket):
    figure = plot(bracket[1])
    assert labels(figure) == [
        "joint angle (rad)",
        "tension (N)",
        "joint force (N)",
        "joint load (% of breaking)",
        "actuator force (N)",
        "energy (J)",
    ]
    assert "break: stay" in texts(figure)
    assert figure.axes[-1].lines[-1].get_xdata()[0] == pytest.approx(0.505, abs=0.02)


def test_the_plot_shows_each_shaft_once_and_no_outputs_as_inputs():
    columns = {
        "engine.shafts.prop.torque": (-5, "N.m"),
        "engine.shafts.prop.work": (-9, "J"),
        "axle.shafts.prop.torque": (5, "N.m"),
        "axle.shafts.prop.work": (9, "J"),
        "shafts.prop.drift": (0.1, "rad"),
        "meshes.teeth.force": (7, "N"),
        "winches.rope.slack": (1, "m"),
    }
    variables = {name: ("time", [0, end], {"units": unit}) for name, (end, unit) in columns.items()}
    figure = plot(xr.Dataset(variables, {"time": [0, 1]}))
    assert labels(figure) == ["shaft torque (N·m)", "tooth force (N)"]
    assert [line.get_label() for line in figure.axes[0].lines] == ["axle.prop"]


def pens(figure):
    """The colours of a picture's strokes."""
    edges = (each.get_edgecolor() for each in figure.axes[0].collections)
    return {to_hex(colour) for colours in edges for colour in colours}


def test_actuators_are_coloured_by_kind_and_labelled_with_power_phase_and_stall():
    bodies = [CUBE | {"name": f"b{n}", "position": [2 * n, 0, 0]} for n in range(3)]
    turning = {"kind": "spin", "axis": [0, 1, 0], "speed": "15rpm"}
    scene = Scene(
        ground=False,
        gravity=0,
        parameters={"thrust": 2},
        bodies=bodies,
        joints=[{"name": "jam", "kind": "fixed", "body": "b1"}],
        actuators=[
            {"name": "mill", "node": "b0", **turning},
            {"name": "belt", "node": "b1", **turning, "mode": "jammable", "maxTorque": 7},
            {"name": "jet", "node": "b2", "kind": "force", "dir": [0, 0, 1], "magnitude": "thrust"},
        ],
    )
    result = scene.simulate(1, 1 / 20)
    figure = plot_scene(scene, result)
    # The jet's mean speed over the last step is 1.95 m/s.
    labels = {"0 W, 15 rpm, phase 0.25", "belt  7.00 N·m  stalled", "jet  2.00 N", "3.90 W"}
    assert labels <= set(texts(figure))
    assert {"#00739e", "#a3197c"} <= pens(figure)
    assert "belt  7.00 N·m" in texts(plot_scene(scene, result, time=0.3))
    narrow = result.drop_vars([n for n in result if n.endswith(("power", "phase", "stalled"))])
    assert "jet  2.00 N" in texts(plot_scene(scene, narrow))


def test_a_soft_body_is_drawn_through_its_particles_or_else_undeformed():
    bar = {"name": "bar", "mass": 5, "size": [0.2, 0.2, 1], "position": [0, 0, 0]}
    top = {"box": {"min": [-0.5, -0.5, 0.4], "max": [0.5, 0.5, 0.5]}}
    scene = Scene(
        ground=False,
        air={"flow": [1, 0, 0]},
        bodies=[bar | {"soft": {"young": 5e3, "particles": [2, 2, 3]}}],
        joints=[{"name": "j", "kind": "fixed", "body": "bar", "region": top}],
    )
    result = scene.simulate(0.2, 0.1)

    def drawn_height(run):
        paths = (
            p
            for c in plot_scene(scene, run, view="side").axes[0].collections
            for p in c.get_paths()
        )
        cells = [path.vertices for path in paths if np.ptp(path.vertices[:, 0]) > 0.1]
        return np.ptp(np.vstack([cell for cell in cells if len(cell) == 5])[:, 1])

    length = np.ptp([result[f"particles.bar.{n}.z"].values[-1] for n in range(1, 13)])
    assert length > 1.05
    assert drawn_height(result) == pytest.approx(length)
    bare = result.drop_vars([name for name in result if name.startswith("particles.")])
    assert drawn_height(bare) == pytest.approx(1, abs=0.03)


def test_a_body_that_is_off_is_left_out_and_a_move_breaks_its_trail():
    scene = Scene(gravity=0, bodies=[CUBE | {"name": "cube", "position": [0, 0, 1]}])
    inputs = {"cube.active": lambda t: t < 0.55, "cube.x": lambda t: 3.0 * (t > 0.25)}
    result = scene.simulate(1, 0.1, inputs)
    for time, is_shown in ((0.5, True), (0.8, False)):
        texts = [text.get_text() for text in plot_scene(scene, result, time=time).findobj(Text)]
        assert ("cube" in texts) == is_shown
    (trail,) = build_shapes(Recording(scene, result, np.arange(11))).trails
    assert trail.jumps[np.diff(trail.points[:, 0]).argmax() + 1]
    assert not trail.jumps[5:].any()
