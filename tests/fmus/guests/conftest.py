import pytest

from support.outside_fmus import stock_python_fmu, unruly_fmu


@pytest.fixture(scope="session")
def unruly(tmp_path_factory):
    return unruly_fmu(tmp_path_factory.mktemp("unruly"))


@pytest.fixture(scope="session")
def gains(tmp_path_factory):
    folders = {gain: tmp_path_factory.mktemp("gain") for gain in (3, 7)}
    return {k: stock_python_fmu(folder, f"self.y = {k} * self.u") for k, folder in folders.items()}
