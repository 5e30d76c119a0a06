"""The variables that externalDependencies.txt asks for, to run a Python FMU in another program."""

import importlib
import os
import shutil
import site
import sysconfig
from pathlib import Path

from .locate import absent

_PACKAGES = ("shaftnet", "shaftnet.core", "shaftnet.adapters", "shaftnet.fmus")


def python_path(folder):
    """PYTHONPATH does not follow an editable install, so the package is laid out in `folder`."""
    for name in _PACKAGES:
        [source] = importlib.import_module(name).__path__
        shutil.copytree(source, folder.joinpath(*name.split(".")), dirs_exist_ok=True)
    return {"PYTHONPATH": os.pathsep.join([str(folder), *site.getsitepackages()])}


def preloaded_python():
    library = Path(*map(str, sysconfig.get_config_vars("LIBDIR", "INSTSONAME")))
    if ".so" not in library.suffixes or not library.exists():
        absent("this Python has no shared libpython")
    return {"LD_PRELOAD": str(library)}
