import sys

import pytest

import shaftnet._cli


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
