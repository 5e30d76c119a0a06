"""Writes the validation report."""

from pathlib import Path

from shaftnet.core._base.files import FilePath, write_atomically
from shaftnet.validation import Validation

from .html import render_html
from .json import render_json
from .junit import render_junit

RENDERERS = {"report.json": render_json, "junit.xml": render_junit, "report.html": render_html}


def write_report(validation: Validation, directory: FilePath) -> Path:
    """Write a validation run as `report.html`, `report.json` and `junit.xml`.

    Args:
        validation: What `run_validation` returns.
        directory: The folder for the files, which is made if it is missing.

    Returns:
        The path of `report.html`.
    """
    # All are rendered first, so that a failure leaves an earlier set as it was.
    texts = {name: render(validation) for name, render in RENDERERS.items()}
    folder = Path(directory)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        # A report may quote a file's name that is not valid Unicode.
        write_atomically(folder / name, text.encode(errors="replace"))
    return folder / "report.html"
