"""One picture of a scene."""

import numpy as np
import xarray as xr
from matplotlib.figure import Figure

from shaftnet.core import ModelError
from shaftnet.core._declaration.fields import Number, checked
from shaftnet.fmus import Scene

from .camera import View
from .page import Sheet
from .recording import Recording, times_of

# Of the rest of the run, for the framing, the colours' range and the trails.
_MOST_ROWS = 1000


def plot_scene(
    scene: Scene,
    result: xr.Dataset | None = None,
    *,
    time: float | None = None,
    view: View = None,
    follow: str | None = None,
) -> Figure:
    """Draw a scene as it starts, or with its loads in the last row of `result` up to `time`.

    `view` is "side", "top", "front", "oblique", or (azimuth, elevation) in degrees. `follow` is a
    body to centre on, or "world" to take in the whole run. Unset, both suit the scene.
    """
    if result is None and time is not None:
        raise ModelError(f"time = {time!r}: needs a run; pass the result of scene.simulate too")
    times = np.zeros(1) if result is None else times_of(result)
    row = len(times) - 1
    if time is not None:
        time = checked(
            "time",
            time.item() if isinstance(time, xr.DataArray) and time.size == 1 else time,
            Number("", "s"),
        )
        rounding = 1e-9 * max(1.0, times[-1])
        if not times[0] - rounding <= time <= times[-1] + rounding:
            raise ModelError(
                f"time = {time:g}: give one within the run, {times[0]:g} to {times[-1]:g} s"
            )
        row = int(np.searchsorted(times, time + rounding, side="right")) - 1
    rows = np.union1d(np.linspace(0, len(times) - 1, _MOST_ROWS).round().astype(int), [row])
    run = Recording(scene, result, rows)
    if breaks := [event.time for event in run.events() if event.kind == "break"]:
        # Debris that is yet to fly needs no room.
        rows = rows[(rows <= row) | (run.time < min(breaks))]
        run = Recording(scene, result, rows)
    sheet = Sheet(run, view, follow)
    sheet.artists(int(np.searchsorted(rows, row)), is_still=True)
    return sheet.figure
