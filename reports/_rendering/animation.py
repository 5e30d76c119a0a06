"""A run as a GIF, or as a page that plays it."""

import base64
import io
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from shaftnet.core import ModelError
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.files import FilePath, write_atomically
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.fmus import Scene

from .._common.pages import page_environment
from .._common.signals import event_title
from .camera import View, check_follow, check_view
from .canvas import Rgba
from .ground import round_number
from .page import Page
from .recording import Recording, Rows, bodies_of, times_of

_SUFFIXES = (".gif", ".html")
_FRAME_RATE, _MOST_FRAMES = 15, 600
# In seconds of playing. Browsers slow down a GIF's frames if they are any shorter.
_SHORTEST_FRAME, _LAST_FRAME = 0.02, 1.0
_SHORTEST_PLAY, _LONGEST_PLAY = 2.0, 12.0
_MOST_EVENTS = 40
_COMMONEST = 48


def check_animation(
    scene: Scene, path: FilePath, view: View, follow: str | None, speed: float | None
) -> None:
    """Checks the arguments of `write_animation` that do not depend on the run."""
    check_view(view)
    check_follow(follow, [body["name"] for body in bodies_of(scene).data["bodies"]])
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise ModelError(f"{path}: end an animation's name in {' or '.join(_SUFFIXES)}")
    if speed is not None:
        checked("speed", speed, Number("", minimum=1e-6))


def _suitable_speed(duration: float) -> float:
    if duration < _SHORTEST_PLAY:
        return round_number(duration / _SHORTEST_PLAY)
    return 1 / round_number(min(1.0, _LONGEST_PLAY / duration))


def _frame_rows(times: Array, speed: float) -> Rows:
    """Evenly spaced rows, and the last. No state is made up between rows."""
    step = (times[-1] - times[0]) / (len(times) - 1)
    stride = max(round(speed / _FRAME_RATE / step), math.ceil(len(times) / _MOST_FRAMES))
    return np.union1d(np.arange(0, len(times), min(stride, len(times))), [len(times) - 1])


def _frames(page: Page, count: int) -> Iterator[Image.Image]:
    """Draws the frames. They share one palette, so that colours do not flicker."""
    canvas: Any = FigureCanvasAgg(page.figure)
    canvas.draw()
    background = canvas.copy_from_bbox(page.figure.bbox)

    def draw(row: int) -> Image.Image:
        canvas.restore_region(background)
        for artist in page.artists(row, is_still=False):
            page.figure.draw_artist(artist)
            artist.remove()
        return Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")

    sampled = np.linspace(0, count - 1, min(count, 5))
    samples = np.vstack([np.asarray(draw(round(row))) for row in sampled])
    palette = _palette(samples, page.load_colours)
    for row in range(count):
        yield draw(row).quantize(palette=palette, dither=Image.Dither.NONE)


def _palette(pixels: Array, load_colours: Sequence[Rgba]) -> Image.Image:
    """The commonest colours and those of the loads exactly, and a spread of the others."""
    counts = Image.fromarray(pixels).getcolors(pixels.size) or []
    colours = np.array([colour for _, colour in sorted(counts, reverse=True)], np.uint8)
    exact = np.vstack([colours[:_COMMONEST], np.reshape(load_colours, (-1, 4))[:, :3] * 255])
    spread = Image.fromarray(colours[None]).quantize(256 - len(exact)).getpalette() or []
    candidates = np.vstack([exact, np.reshape(spread, (-1, 3))]).round().astype(int)[:256]
    # Pillow matches colours in cells of four levels, where a near twin could displace white.
    twins = np.abs(candidates[:, None] - candidates[:_COMMONEST]).max(axis=2) <= 4
    palette = Image.new("P", (1, 1))
    palette.putpalette(candidates[~np.tril(twins, -1).any(axis=1)].ravel().tolist())
    return palette


def _gif(frames: Iterator[Image.Image], playing: Array) -> bytes:
    # A GIF counts in hundredths of a second. Rounding the running total keeps its pace true.
    lengths = np.clip(np.diff(np.round(playing, 2)), _SHORTEST_FRAME, 600)
    durations = [round(1000 * length) for length in (*lengths, _LAST_FRAME)]
    file = io.BytesIO()
    next(frames).save(
        file, "GIF", save_all=True, append_images=frames, duration=durations, loop=0, optimize=False
    )
    return file.getvalue()


def _html(run: Recording, frames: Iterable[Image.Image], speed: float) -> bytes:
    def encoded(frame: Image.Image) -> str:
        file = io.BytesIO()
        frame.save(file, "PNG", compress_level=4)
        return base64.b64encode(file.getvalue()).decode()

    # Each button shows the first frame in which its event has happened. What starts with the run
    # gets none.
    events = [
        (int(np.searchsorted(run.time, time - 1e-9)), time, event_title(event))
        for event in run.events
        if run.time[0] < (time := round(event.time, 9)) <= run.time[-1]
        or (time == run.time[0] and event.kind != "start")
    ]
    template = page_environment(__package__).get_template("animation.html")
    html = template.render(
        name=run.name,
        frames=list(map(encoded, frames)),
        times=run.time.tolist(),
        speed=speed,
        events=events[:_MOST_EVENTS],
        more_events=max(0, len(events) - _MOST_EVENTS),
    )
    return html.encode()


def write_animation(
    scene: Scene,
    result: xr.Dataset,
    path: FilePath,
    *,
    view: View = None,
    follow: str | None = None,
    speed: float | None = None,
    progress: Callable[[float, float], object] | None = None,
) -> None:
    """Write a run of a scene as a GIF, or as one HTML file with a player.

    Args:
        scene: A scene with `bodies`.
        result: A run of that scene, with two rows or more.
        path: The file to write, whose name ends in .gif or .html.
        view: The direction to look from, as for `plot_scene`.
        follow: The body to centre on, as for `plot_scene`.
        speed: The seconds of the run that play in one second. By default it is 1, unless the run
            is very short or long.
        progress: Called for each frame, with the number of frames done and their total.
    """
    check_animation(scene, path, view, follow, speed)
    if len(times := times_of(result)) < 2:
        raise ModelError("result: has one row, so nothing moves; run for longer, or use plot_scene")
    speed = float(speed or _suitable_speed(times[-1] - times[0]))
    run = Recording(scene, result, _frame_rows(times, speed))
    page = Page(run, view, follow, f"{speed:g}× real time" if speed != 1 else "")

    def counted() -> Iterator[Image.Image]:
        for done, frame in enumerate(_frames(page, len(run.time)), start=1):
            if progress:
                progress(done, len(run.time))
            yield frame

    is_gif = Path(path).suffix.lower() == ".gif"
    data = _gif(counted(), run.time / speed) if is_gif else _html(run, counted(), speed)
    write_atomically(path, data)
