"""One picture of a scene."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from shaftnet.core import ModelError
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.fmus import Scene

from .camera import View
from .page import Page
from .recording import Recording, times_of

# This many rows of the run are sampled for the framing, the colours' range and the trails.
_MOST_ROWS = 1000


def plot_scene(
    scene: Scene,
    result: xr.Dataset | None = None,
    *,
    time: float | None = None,
    view: View = None,
    follow: str | None = None,
) -> Figure:
    """Draw a scene as it starts, or with its loads at one time of a run.

    Args:
        scene: A scene with `bodies`.
        result: A run of that scene. Without one, the scene is drawn as it starts.
        time: In s. The last row up to this time is drawn; by default, the run's last.
        view: "side", "top", "front", "oblique", or (azimuth, elevation) in degrees. By default
            it suits the scene.
        follow: A body to centre on, or "world" to take in the whole run. By default a machine
            that travels far is followed.

    Returns:
        A figure of the bodies, joints and actuators, coloured by their loads.
    """
    if result is None and time is not None:
        raise ModelError(f"time = {time!r}: needs a run; pass the result of scene.simulate too")
    times = np.zeros(1) if result is None else times_of(result)
    row = len(times) - 1
    if time is not None:
        time = time.item() if isinstance(time, xr.DataArray) and time.size == 1 else time
        time = checked("time", time, Number("", "s"))
        rounding = 1e-9 * max(1.0, times[-1])
        if not times[0] - rounding <= time <= times[-1] + rounding:
            raise ModelError(
                f"time = {time:g}: give one within the run, {times[0]:g} to {times[-1]:g} s"
            )
        row = int(np.searchsorted(times, time + rounding, side="right")) - 1
    rows = np.union1d(np.linspace(0, len(times) - 1, _MOST_ROWS).round().astype(int), [row])
    run = Recording(scene, result, rows)
    if breaks := [event.time for event in run.events if event.kind == "break"]:
        # Debris that is yet to fly needs no room.
        rows = rows[(rows <= row) | (run.time < min(breaks))]
        run = Recording(scene, result, rows)
    page = Page(run, view, follow)
    page.artists(int(np.searchsorted(rows, row)), is_still=True)
    return page.figure
