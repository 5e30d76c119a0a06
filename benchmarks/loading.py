"""Loading and exporting. In brackets is the growth for ten times the parts: at most 13."""

import gc
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import tomli_w

from shaftnet import ShaftNetwork
from shaftnet.fmus import export_fmu

from ._harness.growth import part_counts, print_growth
from ._harness.timing import Options, fastest, timed
from ._shapes import SHAPES
from .scenes.car import CAR_FILE


def _peak_bytes(action: Callable[[], object]) -> int:
    gc.collect()
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _figures(path: Path, folder: Path, options: Options) -> list[float]:
    load = partial(ShaftNetwork.load, path)
    actions = (load, partial(export_fmu, load(), folder / "model.fmu"))
    times = fastest([partial(timed, options.clock, act) for act in actions], options.repeats or 3)
    return [*(seconds * 1e3 for seconds in times), *(_peak_bytes(act) / 1e6 for act in actions)]


def report(options: Options) -> None:
    figures: dict[str, dict[int, list[float]]] = {}
    with tempfile.TemporaryDirectory(prefix="shaftnet-") as temporary:
        folder = Path(temporary)
        # The first export on a machine also compiles the kernel.
        car = ShaftNetwork.load(CAR_FILE)
        export_fmu(car, folder / "model.fmu")
        figures["car"] = {len(car.parts): _figures(CAR_FILE, folder, options)}
        for shape in (shape for shape in SHAPES if options.only in shape):
            for count in part_counts(options):
                path = folder / "model.toml"
                path.write_text(tomli_w.dumps(SHAPES[shape](count)), encoding="utf-8")
                figures.setdefault(shape, {})[count] = _figures(path, folder, options)
    print_growth(["Load, ms", "Export, ms", "Load, MB", "Export, MB"], figures)
