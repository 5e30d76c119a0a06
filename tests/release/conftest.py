import shutil

import pytest

from . import exports


@pytest.fixture(scope="session")
def restored(tmp_path_factory):
    """Gives a folder with a release's files and exports, as its user would have kept them."""
    folders = {}

    def restore(release):
        if release not in folders:
            folder = tmp_path_factory.mktemp(release.name)
            shutil.copytree(release / "files", folder, dirs_exist_ok=True)
            for kept in (release / "exports").iterdir():
                exports.rebuild(kept, folder / kept.name.replace("-", "."))
            folders[release] = folder
        return folders[release]

    return restore
