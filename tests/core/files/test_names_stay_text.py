"""Whatever users call things, no name becomes code or markup in what is generated."""

import re
import zipfile
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from shaftnet import ShaftNetwork
from shaftnet.fmus import Scene, export_fmu, export_modelica, export_ssp

# Each tries to end a string, a comment or a tag, and then to call `run`.
NAMES = ['"); run(); ("', '\\"); run(); //', "*/ run(); /*", "'; run(); '", '??/" run()']
NAMES += ["<run/>]]>--><run>&run;", "${run()} {{ run() }} %n\\"]
PARTS = [{"name": name, "inertia": n, "torque": 1} for n, name in enumerate(NAMES, start=1)]
LINKS = [{"name": " ".join(NAMES), "kind": "clutch", "a": NAMES[0], "b": NAMES[1], "capacity": 1}]
# The same in C and Modelica.
STRINGS_AND_COMMENTS = re.compile(r'"(?:[^"\\]|\\.)*"|/\*.*?\*/|//[^\n]*', re.DOTALL)


def network(name):
    flanged = {"name": name + "!", "flange": {"input": "torque"}}
    return ShaftNetwork([*PARTS, flanged], LINKS, name=name)


def assert_inert(source, is_c=True):
    code = STRINGS_AND_COMMENTS.sub("", source.replace("??/", "\\") if is_c else source)
    assert not re.search(r'\brun\b *[(;/>]|"', code)


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("binaries")]
        assert all(re.fullmatch(r"(/?\w[\w.-]*)+", name) for name in names)
        return {name: archive.read(name) for name in names}


@pytest.mark.parametrize("name", NAMES)
def test_in_an_fmu(tmp_path, name):
    files = unzipped(export_fmu(network(name), tmp_path / "a.fmu", platforms=[]))
    (source,) = (data for path, data in files.items() if re.fullmatch(r"sources/\w+\.c", path))
    assert_inert(source.decode())
    description = ElementTree.fromstring(files["modelDescription.xml"])
    assert description.get("modelName") == name
    variables = {variable.get("name") for variable in description.iter("ScalarVariable")}
    assert variables >= {f"parts.{part}.speed" for part in NAMES}

    page, text = HTMLParser(), []
    page.handle_starttag = lambda tag, _: tag == "run" and pytest.fail("a name became a tag")
    page.handle_data = text.append
    page.feed(files["documentation/index.html"].decode())
    assert all(part in "".join(text) for part in NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_in_modelica(tmp_path, name):
    export_modelica(network(name), tmp_path / "Odd")
    assert_inert((tmp_path / "Odd/package.mo").read_text("utf-8"), is_c=False)
    for path in tmp_path.rglob("*.[ch]"):
        if "run()" in (source := path.read_text("utf-8")):
            assert_inert(source)
    package = (tmp_path / "Odd/package.mo").read_text("utf-8")
    assert "run()" in package
    # Modelica tools show a documentation string as HTML.
    assert not any("<run" in info for info in re.findall("<html>.*?</html>", package, re.DOTALL))


def test_in_an_ssp_archive(tmp_path):
    export_fmu(network("any"), tmp_path / "a.fmu", platforms=[])
    scene = Scene(name=NAMES[5], components=[{"name": NAMES[5], "fmu": tmp_path / "a.fmu"}])
    files = unzipped(export_ssp(scene, tmp_path / "a.ssp"))
    system = ElementTree.fromstring(files["SystemStructure.ssd"])
    assert [element for element in system.iter() if element.tag.endswith("run")] == []


def test_the_check_sees_a_name_that_escapes():
    for source in (f'x = "{NAMES[0]}";', f"/* {NAMES[2]} */", 'x = "??/\\" run()";'):
        with pytest.raises(AssertionError):
            assert_inert(source)
