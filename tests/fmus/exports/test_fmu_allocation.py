"""A native FMU links no C library, so all its memory comes through the host's callback."""

from types import SimpleNamespace

import pytest
from fmpy import fmi2

from support.fmus import car


@pytest.mark.parametrize("method", [0, 1], ids=["tick", "precise"])
def test_stepping_allocates_nothing(unpacked, open_fmu, monkeypatch, method):
    allocate, sizes = fmi2.fmi2CallbackAllocateMemoryTYPE(fmi2.calloc), []

    @fmi2.fmi2CallbackAllocateMemoryTYPE
    def counted(count, size):
        sizes.append(count * size)
        return allocate(count, size)

    # A patched member of a ctypes structure cannot be put back: its old value is a view.
    callbacks = SimpleNamespace(allocateMemory=counted, freeMemory=fmi2.defaultCallbacks.freeMemory)
    monkeypatch.setattr(fmi2, "defaultCallbacks", callbacks)
    instance = open_fmu(unpacked(car))
    instance["method"] = method
    instance.start()
    assert len(sizes) == 1
    for n in range(60):
        instance["engine.throttle"] = n / 60
        instance["clutch.engage"] = n // 10 % 2
        instance["gear.ratio"] = 3 - n // 20
        instance.step(0.01 * (1 + n % 5)).values()
    assert instance["parts.rearLeft.speed"] > 0
    assert len(sizes) == 1
