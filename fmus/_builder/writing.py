"""Writes an FMU: a runtime's files, with the description and the documentation that all have."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2

from shaftnet.core._analysis.diagram import diagram_svg
from shaftnet.core._analysis.stand_ins import stand_in_shares, stand_in_warnings
from shaftnet.core._base.files import FilePath, write_atomically
from shaftnet.core._model.model import Model
from shaftnet.core._native.build import Platform

from .._format.archive import zipped
from .._format.model_description import Interface, generation_tool, model_description
from .._format.read_description import WARNINGS_FILE
from .native import binary_folder, fmi_header_licence
from .python_runtime import pythonfmu_licence

# Of each table. No one reads a longer page, and browsers stall on it.
_MOST_ROWS = 2000

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=jinja2.select_autoescape(["html"]),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def write_fmu(
    path: FilePath,
    interface: Interface,
    runtime: str,
    targets: Sequence[Platform],
    files: Mapping[str, bytes],
    model: Model | None = None,
) -> None:
    """`files` are the runtime's. Only a network has a `model`."""
    source_file = interface.identifier + ".c" if runtime == "native" else None
    description = {"modelDescription.xml": model_description(interface, source_file)}
    documentation = _documentation(model, interface, runtime, targets)
    write_atomically(path, zipped({**description, **files, **documentation}))


def _documentation(
    model: Model | None, interface: Interface, runtime: str, targets: Sequence[Platform]
) -> dict[str, bytes]:
    """A page on the model and its variables, the licences, and what the FMU needs."""
    rows = list(zip(interface.names, interface.variables, strict=True))
    facts = {
        "interface": interface,
        "runtime": runtime,
        "tool": generation_tool(),
        "platforms": [binary_folder(target, interface.fmi) for target in targets],
        "diagram": diagram_svg(model) if model else None,
        "most_rows": _MOST_ROWS,
        "groups": {
            "Inputs": [row for row in rows if row[1].role == "input"],
            "Parameters": [row for row in rows if row[1].role in ("tunable", "fixed")],
            "Outputs": [row for row in rows if row[1].role == "output"],
        },
    }
    texts = {
        "index.html": TEMPLATES.get_template("index.html").render(facts),
        "licenses/license.txt": TEMPLATES.get_template("license.txt").render(facts),
        "licenses/fmi-headers.txt": fmi_header_licence(interface.fmi),
    }
    if runtime == "python":
        needs = "externalDependencies.txt"
        texts[needs] = TEMPLATES.get_template(needs).render(facts)
        texts["licenses/pythonfmu.txt"] = pythonfmu_licence()
    if model and (doubts := stand_in_warnings(stand_in_shares(model))):
        texts[WARNINGS_FILE.name] = "".join(f"{line}\n" for line in doubts)
    return {f"documentation/{name}": text.encode() for name, text in texts.items()}
