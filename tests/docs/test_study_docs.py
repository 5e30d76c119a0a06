import re
import shutil

import pytest

from support.sweeps import EXAMPLES


@pytest.fixture
def page(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)

    def run(name):
        names = {}
        text = (EXAMPLES.parent / "docs" / "guides" / name).read_text("utf-8")
        for snippet in re.findall(r"```python\n(.*?)```", text, re.S):
            exec(snippet, names)
        return names

    return run


@pytest.mark.slow
def test_the_studies_page_runs(page):
    names = page("studies.md")
    assert names["result"]["timeTo50"].notnull().all()
    # The log was made from this road load, with noise.
    assert list(names["fit"].values.values()) == pytest.approx([140, 2, 0.42], rel=0.01)
    truth = [0.012, 0.045, 0.35, 0.006, 180, 0.05]
    assert list(names["found"].values.values()) == pytest.approx(truth, rel=0.05)


def test_the_modes_page_prints_what_it_says(page):
    assert page("modes.md")["modes"]["frequency"].values == pytest.approx([0, 3.09], abs=0.005)
