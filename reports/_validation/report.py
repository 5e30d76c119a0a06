"""Writes the validation report."""

from pathlib import Path

from shaftnet.core._base.files import FilePath, write_atomically
from shaftnet.validation import Validation

from .html import render_html
from .json import render_json
from .junit import render_junit

_RENDERERS = {"report.json": render_json, "junit.xml": render_junit, "report.html": render_html}


def write_report(validation: Validation, directory: FilePath) -> Path:
    """Writes `report.html`, `report.json` and `junit.xml`, and returns the page's path."""
    # All are rendered first, so that a failure leaves an earlier set as it was.
    texts = {name: render(validation) for name, render in _RENDERERS.items()}
    folder = Path(directory)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        # A file's name may hold bytes that are no text.
        write_atomically(folder / name, text.encode(errors="replace"))
    return folder / "report.html"
