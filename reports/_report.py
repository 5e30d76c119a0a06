"""Writes the validation report."""

from pathlib import Path

from shaftnet.core._files import FilePath, write_atomically
from shaftnet.validation import Validation

from ._html import render_html
from ._json import render_json


def write_report(validation: Validation, directory: FilePath) -> Path:
    """Write `report.html` and `report.json` into `directory`, and return the page's path."""
    # Both are rendered first, so that a failure leaves an earlier pair as it was.
    page, data = render_html(validation), render_json(validation)
    folder = Path(directory)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "report.json", data.encode())
    write_atomically(folder / "report.html", page.encode())
    return folder / "report.html"
