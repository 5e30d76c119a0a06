import functools

import fmpy
import pytest

from shaftnet.fmus import export_fmu
from support.fmus import Instance


@pytest.fixture(params=["native", "python"])
def runtime(request):
    return request.param


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    """The folder of the FMU of `build()`, which is exported once. The archive is <folder>.fmu."""

    @functools.cache
    def unpack(build, runtime="native", naming="flat"):
        folder = tmp_path_factory.mktemp("fmu") / "model"
        path = folder.with_suffix(".fmu")
        export_fmu(build(), path, runtime, platforms=["host"], naming=naming)
        fmpy.extract(path, folder)
        return folder

    return unpack


@pytest.fixture
def open_fmu():
    """Makes instances from a folder, and frees them after the test."""
    instances = []

    def open_one(folder, **options):
        instances.append(Instance(folder, **options))
        return instances[-1]

    yield open_one
    for instance in instances:
        instance.fmu.freeInstance()


@pytest.fixture
def new(unpacked, open_fmu, runtime):
    """Makes an instance of `build()` in each runtime."""
    return lambda build, **options: open_fmu(unpacked(build, runtime), **options)
