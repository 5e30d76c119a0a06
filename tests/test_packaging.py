import subprocess
import sys
import tomllib

import pytest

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


@pytest.mark.slow
@pytest.mark.parametrize(("libc", "has_mujoco"), [("gnu", True), ("musl", False)])
def test_an_install_on_musl_leaves_out_mujoco(libc, has_mujoco, tmp_path):
    build = f"""
import sys, sysconfig
sysconfig.get_config_vars()["HOST_GNU_TYPE"] = "x86_64-pc-linux-{libc}"
from setuptools import build_meta
build_meta.prepare_metadata_for_build_wheel(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", build, tmp_path], cwd=ROOT, check=True)
    [metadata] = (path.read_text("utf-8") for path in tmp_path.glob("*.dist-info/METADATA"))
    assert "Requires-Dist: numpy" in metadata
    assert ("Requires-Dist: mujoco-core" in metadata) == has_mujoco
