"""A release's SSPs open as scenes, with the numbers that a plain Jacobi master gave."""

import pytest

from shaftnet.fmus import Scene

from . import exports
from .pins import RELEASES, read_json
from .test_exports import pytestmark  # noqa: F401


@pytest.mark.parametrize(
    "kept",
    [kept for release in RELEASES for kept in sorted((release / "exports").glob("*-ssp"))],
    ids=lambda kept: kept.name,
)
def test_an_ssp_gives_the_releases_numbers(restored, kept):
    scene = Scene.load(restored(kept.parents[1]) / kept.name.replace("-", "."))
    result = scene.simulate(
        exports.STEPS * exports.STEP, exports.STEP, master="jacobi", outputs="*"
    )
    pins = {
        name.replace(" ", ".", 1): pin for name, pin in read_json(kept / "outputs.json").items()
    }
    # A peak is the highest since it was last read, and the plain master read only once.
    pins = {name: pin for name, pin in pins.items() if ".peak" not in name}
    assert {name: float(result[name][-1]) for name in pins} == pytest.approx(
        pins, rel=1e-6, abs=1e-6
    )
