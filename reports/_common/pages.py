"""The templates of HTML pages."""

import jinja2


def page_environment(package: str) -> jinja2.Environment:
    """For the package's `templates`. Users' text is escaped, and a missing value is an error."""
    return jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
