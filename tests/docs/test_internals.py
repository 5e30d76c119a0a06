"""The pages on the code name only what is there."""

import re

import pytest

from support.common import ROOT
from support.manual import PAGES

PACKAGES = ("api", "reports", "validation", "studies", "fmus", "adapters", "shaftnet_core")
FOLDERS = (*PACKAGES, ".ci", "benchmarks", "docgen", "docs", "tests", "tools", "examples")
# Outside the repository, or a placeholder.
NOT_HERE = {"../shared/data", "torsion/marine_steam_turbine.json", "NAME/files"}


def text_of(page):
    return (ROOT / page).read_text("utf-8")


@pytest.fixture(scope="module")
def paths():
    return [*ROOT.iterdir(), *(path for name in FOLDERS for path in (ROOT / name).rglob("*"))]


@pytest.mark.parametrize("page", [page for page in PAGES if "/internals/" in page])
def test_every_path_that_a_page_names_exists(page, paths):
    """A path may leave out its first folders."""
    words = " ".join(re.findall(r"(?<!`)`([^`\n]+)`", text_of(page))).split()
    named = {w for w in words if re.fullmatch(r"[\w.*/-]+(\w/[\w.*/-]+|\.(py|c|h|toml|md))", w)}
    assert {name for name in named - NOT_HERE if not any(p.match(name) for p in paths)} == set()


def test_the_table_of_folders_lists_the_subpackages_and_no_others():
    listed, folder = set(), ""
    for first, second in re.findall(
        r"(?m)^\|(.*?)\| (`_.*?) \|", text_of("docs/internals/architecture.md")
    ):
        folder = first.split("`")[1] if first.strip() else folder
        listed |= {f"{folder}/{name}" for name in re.findall(r"`(\w+)`", second)}
    found = {
        f"{package}/{path.stem}": path.is_dir()
        for package in PACKAGES
        for path in (ROOT / package).glob("_[a-z]*")
        if path.suffix == ".py" or (path / "__init__.py").exists()
    }
    assert {name for name, is_package in found.items() if is_package} <= listed <= set(found)
