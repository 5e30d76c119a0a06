"""Writes the reference pages and the JSON Schema from the declarations: `python -m docgen`."""

import json

from ._field_pages import network_page, scene_page
from ._library_page import library_page
from ._schema import schema
from ._variable_page import variable_page


def generated_files() -> dict[str, str]:
    """The text of each, by its path in the repository."""
    return {
        "api/schema.json": json.dumps(schema(), indent=1) + "\n",
        "docs/reference/fields.md": network_page(),
        "docs/reference/scene-fields.md": scene_page(),
        "docs/reference/library.md": library_page(),
        "docs/reference/variables.md": variable_page(),
    }
