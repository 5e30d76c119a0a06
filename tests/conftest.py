import sys

import pytest

import shaftnet._cli


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests marked slow")


def pytest_report_header():
    return f"shaftnet: {shaftnet.__path__[0]}"


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--slow"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("slow")])
        items[:] = [item for item in items if not item.get_closest_marker("slow")]


@pytest.fixture
def command(monkeypatch, capsys):
    """Returns (exit code, stdout, stderr)."""

    def run(line):
        monkeypatch.setattr(sys, "argv", ["shaftnet", *line.split()])
        with pytest.raises(SystemExit) as stop:
            shaftnet._cli.main()
        out, err = capsys.readouterr()
        code = stop.value.code
        return (1, out, err + code) if isinstance(code, str) else (code, out, err)

    return run
