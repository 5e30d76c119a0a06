"""A Campbell diagram names every order and critical speed, and no text covers another."""

from itertools import combinations

import numpy as np
import pytest
import xarray as xr
from matplotlib.text import Text

from shaftnet.reports import plot_campbell


def modes(*hz):
    variables = {"frequency": ("mode", np.array(hz, float)), "shape": ("mode", np.ones(len(hz)))}
    return xr.Dataset(variables, attrs={"name": "rig"})


def readable_texts(figure):
    figure.draw_without_rendering()
    [axes] = figure.axes
    texts = [*axes.texts, *figure.texts, *axes.get_legend().get_texts()]
    texts = [text for text in texts if text.get_text()]
    # An annotation's own extent would include its leader.
    boxes = [Text.get_window_extent(text) for text in texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    return [text.get_text() for text in texts]


@pytest.mark.parametrize(
    ("hz", "orders"),
    [
        ((21, 42), (1, 1.05)),
        ((21, 200), (1, 1.05)),
        ((30, 30.2, 31, 90), (1, 1.01, 2, 2.02)),
        ((50,), np.arange(0.5, 12.5, 0.5)),
    ],
)
def test_close_orders_modes_and_crossings_are_all_labelled(hz, orders):
    texts = readable_texts(plot_campbell(modes(*hz), orders))
    speeds = [60 * f / order for f in hz for order in orders if 60 * f / order <= 6000]
    assert {f"{n:g}×" for n in orders} | {f"{speed:.0f}" for speed in speeds} <= set(texts)


def test_crowded_crossings_are_listed_and_what_is_left_out_is_said():
    orders = [*range(1, 61), 900]
    texts = readable_texts(plot_campbell(modes(*range(100, 350, 10)), orders, rpm=(100, 6000)))
    assert {f"{n}×" for n in range(1, 61)} | {"5 more"} <= set(texts)
    [notes] = [text for text in texts if text.startswith("Critical")]
    assert "the lowest 20 of 25 modes" in notes
    assert "100 Hz:  1×\xa06000,  2×\xa03000" in notes
    assert notes.endswith("at every speed: 900×")


def test_a_diagram_may_have_no_crossing():
    assert "500 Hz" in readable_texts(plot_campbell(modes(500), 1))
