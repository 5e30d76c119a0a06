"""Long runs keep their time, their gears' phase and their memory."""

import gc
import tracemalloc
import weakref
from fractions import Fraction

import numpy as np
import pytest

from shaftnet import Gear, Part, ShaftNetwork
from shaftnet.core._network import kernel_of
from shaftnet.core._runtime.variables import exposed_bindings
from support.common import CAR

DAY = 86_400


def test_time_and_phase_drift_too_slowly_to_miss_1e_6_in_a_day():
    """Rounding is worst at the day's end, so this starts there and takes a hundredth of a day."""
    ratio, speed = 3.2, 97.3
    parts = [
        Part(name="a", inertia=1, initial_angle=ratio * 2**23),
        Part(name="b", inertia=2, initial_angle=2**23, driven_speed=speed),
    ]
    net = ShaftNetwork(parts, [Gear(name="gear", a="a", b="b", ratio=ratio)])
    kernel_of(net).start(DAY)
    none, steps = np.empty(0, np.int32), np.empty((DAY * 10, 0))
    kernel_of(net).run(1e-3, none, steps, none, steps)
    state = net.state()
    a, b = (Fraction(part.angle) for part in state.parts.values())
    assert abs(state.time - 1.01 * DAY) < 1e-8
    assert abs(b - 2**23 - Fraction(speed) * DAY / 100) < 1e-8
    assert abs(a - Fraction(ratio) * b) < 1e-8


@pytest.mark.parametrize("method", ["tick", "precise"])
def test_setting_stepping_and_reading_keep_no_memory(method):
    car = ShaftNetwork.load(CAR)
    car = ShaftNetwork(car.parts, car.links, method=method)

    def held_after(steps):
        for n in range(steps):
            car.set("engine", throttle=n % 10 / 10)
            car.step(1e-3)
            state = car.state()
            assert state.parts["engine"].speed > 0
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before = held_after(200)
        assert held_after(2000) - before < 2000
    finally:
        tracemalloc.stop()


@pytest.mark.slow
def test_a_table_is_forgotten_once_many_others_have_been_used():
    def equations_with(torque):
        curve = [[0, 0], [1, torque]]
        spring = {"name": "spring", "kind": "spring", "a": "a", "b": "b", "curve": curve}
        net = ShaftNetwork([{"name": "a"}, {"name": "b"}], [spring])
        assert net.state().links["spring"].torque == 0
        lowered = kernel_of(net).lowered
        assert exposed_bindings(lowered)
        return weakref.ref(lowered.elements["spring"].type.equations)

    first = equations_with(1)
    for torque in range(2, 300):
        equations_with(torque)
    gc.collect()
    assert first() is None
