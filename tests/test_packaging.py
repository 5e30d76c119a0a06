import tomllib

from support.common import ROOT


def test_the_wheel_lists_every_package():
    """An editable install finds a subpackage that the list leaves out; a wheel would lack it."""
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
    found = {
        ".".join([package, *init.parent.relative_to(ROOT / folder).parts])
        for package, folder in setup["package-dir"].items()
        for init in (ROOT / folder).rglob("__init__.py")
    }
    assert found | {"shaftnet.examples"} == set(setup["packages"])
