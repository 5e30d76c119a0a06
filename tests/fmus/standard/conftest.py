import pytest

from support.strict_fmu import StrictFmus


@pytest.fixture(scope="session")
def builders(tmp_path_factory):
    return {version: StrictFmus(tmp_path_factory.mktemp("strict"), version) for version in (2, 3)}


@pytest.fixture(params=[2, 3], ids=["fmi2", "fmi3"])
def strict(request, builders):
    return builders[request.param]


@pytest.fixture(autouse=True)
def only_legal_calls(tmp_path, monkeypatch):
    log = tmp_path / "illegal calls.txt"
    log.touch()
    monkeypatch.setenv("STRICT_LOG", str(log))
    yield
    assert log.read_text() == ""
