"""What only a large network's export meets."""

import gc
from functools import partial

import pytest

from shaftnet import ModelError, Part, ShaftNetwork


def many_wheels():
    return ShaftNetwork([Part(name=f"é<{n}>", inertia=1, torque=n) for n in range(200)])


def test_the_last_variables_keep_their_names_and_the_page_stays_short(unpacked, open_fmu):
    folder = unpacked(many_wheels)
    instance = open_fmu(folder).start().step(1.0)
    assert instance["parts.é<199>.speed"] == pytest.approx(199)
    for n in range(190, 200):
        name = f"é<{n}>.friction"
        assert instance.refusal(partial(instance.__setitem__, name, -1)).startswith(
            f"{name} = -1: "
        )
    page = (folder / "documentation/index.html").read_text("utf-8")
    assert f"the first 2000 of {len(instance.outputs)};" in page


def test_the_cycle_collector_is_left_as_it_was():
    with pytest.raises(ModelError):
        ShaftNetwork([{"name": "a", "inertia": -1}])
    assert gc.isenabled()
    gc.disable()
    try:
        many_wheels()
        assert not gc.isenabled()
    finally:
        gc.enable()
