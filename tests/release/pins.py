"""The folders of pins, one for each release, and their text format."""

import json
from pathlib import Path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/python.txt"))
FIRST = Path(__file__).parent / "64f5f79"


def write_lines(path, lines):
    text = "".join(f"{key}: {value}\n" if value else f"{key}\n" for key, value in lines.items())
    path.write_text(text, "utf-8")


def read_lines(path):
    return dict(line.partition(": ")[::2] for line in path.read_text("utf-8").splitlines())


def read_json(path):
    return json.loads(path.read_bytes())


def write_json(path, table):
    """One line for each entry."""
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
