"""An SSP opens as a scene. Its FMUs are wheels, for which ω = T t / J."""

import math
import pickle
import zipfile

import numpy as np
import pytest

from shaftnet import ModelError, ShaftNetwork, sweep
from shaftnet.fmus import Scene, export_fmu, export_ssp
from support.common import MASTERS, column, last
from support.strict_fmu import StrictFmus

NAMESPACES = " ".join(
    f'xmlns:{short}="http://ssp-standard.org/SSP1/SystemStructure{name}"'
    for short, name in (
        ("ssd", "Description"),
        ("ssc", "Common"),
        ("ssv", "ParameterValues"),
        ("ssm", "ParameterMapping"),
    )
)
UNITS = f"""
<ssc:Unit name="rev/min"><ssc:BaseUnit rad="1" s="-1" factor="{math.pi / 30}"/></ssc:Unit>
<ssc:Unit name="kNm"><ssc:BaseUnit kg="1" m="2" s="-2" factor="1000"/></ssc:Unit>
<ssc:Unit name="gm2"><ssc:BaseUnit kg="1" m="2" factor="0.001"/></ssc:Unit>"""
SPEED, TORQUE, INERTIA = "parts.wheel.speed", "wheel.torque", "wheel.inertia"
AS_IT_IS = 'suppressUnitConversion="true"'


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    network = ShaftNetwork(
        parts=[{"name": "wheel", "inertia": 2, "torque": 6}], fmu={"inputs": [TORQUE]}
    )
    path = tmp_path_factory.mktemp("ssp") / "wheel.fmu"
    return export_fmu(network, path, platforms="host").read_bytes()


@pytest.fixture
def pack(wheel, tmp_path):
    def packed(*content, version="1.0", experiment='stopTime="1"', files=None):
        with zipfile.ZipFile(path := tmp_path / "system.ssp", "w") as archive:
            archive.writestr(
                "SystemStructure.ssd",
                f'<ssd:SystemStructureDescription {NAMESPACES} version="{version}" name="rig">'
                f'<ssd:System name="root">{"".join(content)}</ssd:System>'
                f"<ssd:Units>{UNITS}</ssd:Units><ssd:DefaultExperiment {experiment}/>"
                "</ssd:SystemStructureDescription>",
            )
            for name, data in {"my wheel.fmu": wheel, **(files or {})}.items():
                archive.writestr(f"resources/{name}", data)
        return path

    return packed


def within(tag, *content):
    return f"<{tag}>{''.join(content)}</{tag.split()[0]}>"


def component(name, *content, more='source="resources/my%20wheel.fmu"'):
    return within(f'ssd:Component name="{name}" {more}', *content)


def elements(*content):
    return within("ssd:Elements", *(c if c[0] == "<" else component(c) for c in content))


def real(prefix, unit=None, value=None):
    stated = {"unit": unit, "value": value}
    return within(f"{prefix}:Real " + " ".join(f'{k}="{v}"' for k, v in stated.items() if v))


def connectors(*each):
    return within(
        "ssd:Connectors",
        *(within(f'ssd:Connector name="{n}" kind="{k}"', real("ssc", *u)) for n, k, *u in each),
    )


def linear(factor, offset=0):
    return f'<ssc:LinearTransformation factor="{factor}" offset="{offset}"/>'


def connection(start, end, content="", more=""):
    for side, (element, name) in (("start", start), ("end", end)):
        more += f' {side}Connector="{name}"' + f' {side}Element="{element}"' * bool(element)
    return within(f"ssd:Connection {more}", content)


def connections(*each):
    return within("ssd:Connections", *each)


def values(*each):
    listed = (within(f'ssv:Parameter name="{n}"', real("ssv", *u, value=v)) for n, v, *u in each)
    content = within("ssv:Parameters", *listed), within("ssv:Units", UNITS)
    return within(f'ssv:ParameterSet {NAMESPACES} version="1.0" name="set"', *content)


def inline(*each):
    return within("ssd:ParameterBinding", within("ssd:ParameterValues", values(*each)))


def bindings(*each):
    return within("ssd:ParameterBindings", *each)


def speed(path, name="a", **options):
    return last(Scene.load(path).simulate(**options), f"{name}.{SPEED}")


@pytest.mark.parametrize("name", ["front.left", "bodies", "energy", "1 + Rad-ü"])
def test_any_name_is_kept_and_the_experiment_is_the_default(name, pack):
    step = within("ssd:Annotations", '<FixedStepMaster stepSize="0.25"/>')
    result = Scene.load(pack(elements(name), step, experiment='stopTime="2"')).simulate()
    assert result["time"].values.tolist() == (np.arange(9) / 4).tolist()
    assert last(result, f"{name}.{SPEED}") == pytest.approx(6)


def test_later_bindings_and_the_systems_take_precedence(pack):
    own = bindings(inline((INERTIA, 9), (TORQUE, 9)), inline((INERTIA, 4000, "gm2")))
    top = bindings('<ssd:ParameterBinding source="resources/top.ssv" prefix="a."/>')
    files = {"top.ssv": values((TORQUE, 0.02, "kNm"))}
    path = pack(top, elements(component("a", own), component("b", own)), files=files)
    assert [speed(path, "a"), speed(path, "b")] == pytest.approx([20 / 4, 9 / 4])


@pytest.mark.parametrize(("suppress", "torque"), [("false", 2 * 5000 + 1), ("true", 2 * 5 + 1)])
def test_a_mapping_applies_only_what_it_maps(suppress, torque, pack):
    entry = f'source="a.drive" target="a.{TORQUE}" suppressUnitConversion="{suppress}"'
    mapping = within(
        f"ssm:ParameterMapping {NAMESPACES}", within(f"ssm:MappingEntry {entry}", linear(2, 1))
    )
    binding = within(
        'ssd:ParameterBinding source="resources/p.ssv" prefix="a."',
        '<ssd:ParameterMapping source="resources/p.ssm"/>',
    )
    files = {"p.ssv": values(("drive", 5, "kNm"), (INERTIA, 1)), "p.ssm": mapping}
    assert speed(pack(bindings(binding), elements("a"), files=files)) == pytest.approx(torque / 2)


def test_a_parameter_of_the_system_reaches_each_component(pack):
    mass = "", "mass"
    path = pack(
        connectors(("mass", "parameter", "gm2")),
        bindings(inline(("mass", 3000))),
        elements("a", "b"),
        connections(connection(mass, ("a", INERTIA)), connection(mass, ("b", INERTIA), linear(2))),
    )
    assert [speed(path, "a"), speed(path, "b")] == pytest.approx([2, 1])


def test_a_binding_that_names_nothing_warns(pack):
    scene = Scene.load(pack(bindings(inline(("a.wheel.inertai", 1))), elements("a")))
    with pytest.warns(RuntimeWarning, match="a.wheel.inertai"):
        assert last(scene.simulate(), f"a.{SPEED}") == pytest.approx(3)


def test_a_connection_may_run_either_way_and_ignore_units(pack):
    wire = connection(("b", TORQUE), ("a", SPEED), linear(2, 1), AS_IT_IS)
    path = pack(elements("a", "b"), connections(wire))
    # Under Jacobi, b gets 2 · 3 t + 1 at t = 0 and at t = 0.5.
    assert speed(path, "b", step=0.5, master="jacobi") == pytest.approx((1 + 4) * 0.5 / 2)


@pytest.fixture
def bounded(pack):
    return pack(
        connectors(("drive", "input", "kNm"), ("rpm", "output", "rev/min"), ("plain", "output")),
        bindings(inline(("drive", 0.004))),
        elements("a", "b"),
        connections(
            connection(("", "drive"), ("a", TORQUE)),
            connection(("", "drive"), ("b", TORQUE), linear(-1, 10)),
            connection(("a", SPEED), ("", "rpm")),
            connection(("b", SPEED), ("", "plain")),
        ),
    )


@pytest.mark.parametrize("master", MASTERS)
def test_the_systems_connectors_convert_and_add_no_delay(master, bounded):
    scene = pickle.loads(pickle.dumps(Scene.load(bounded)))
    assert last(scene.simulate(master=master), "plain") == pytest.approx(3)
    drive = {"drive": ([0, 0.5], [0.002, 0.008], "discrete")}
    result = scene.simulate(step=0.5, inputs=drive, master=master)
    assert result["rpm"].values == pytest.approx(np.array([0, 0.5, 2.5]) * 30 / math.pi)
    assert result["plain"].values == pytest.approx([0, 2, 2.5])
    assert [result[name].attrs["units"] for name in ("rpm", "plain")] == ["rev/min", "rad/s"]


def test_the_command_line_and_sweeps_take_it(bounded, command, tmp_path):
    code, out, err = command(f"check {bounded}")
    assert (code, err) == (0, "")
    assert "scene 'rig'" in out
    assert command(f"simulate {bounded} --set b.{INERTIA}=3 -o {tmp_path}/run.csv")[0] == 0
    assert column(tmp_path / "run.csv", "plain")[-1] == pytest.approx(2)
    cases = sweep(bounded, {"drive": [0.002, 0.006]}, outputs=["plain"], workers=1, progress=False)
    assert cases["plain"].values[:, -1] == pytest.approx([4, 2])


def test_it_can_be_exported_again(pack, tmp_path):
    wire = connection(("a.1", SPEED), ("b", TORQUE), linear(2, 1), AS_IT_IS)
    path = pack(bindings(inline((f"b.{INERTIA}", 1))), elements("a.1", "b"), connections(wire))
    again = export_ssp(Scene.load(path), tmp_path / "again.ssp", step=0.5)
    assert speed(again, "b", master="jacobi") == pytest.approx((1 + 4) * 0.5)


A = elements("a")
MAPPED = "<ssc:BooleanMappingTransformation/>"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (elements('<ssd:System name="inner"/>'), "'inner': is a nested system.*top system"),
        (elements('<ssd:SignalDictionaryReference name="bus"/>'), "'bus': .*signal dictionary"),
        (elements(component("a", more='type="application/x-ssp-package"')), "only FMUs"),
        (elements(component("a", more='implementation="ModelExchange"')), "'a': .*ModelExchange"),
        (elements(component("a", more='source="../wheel.fmu"')), "no file in the archive"),
        (elements(component("a", more='source="SystemStructure.ssd"')), "'a': SystemS.*no whole"),
        (elements("a", "a"), "name of another"),
        ("", "no components"),
        ("<unclosed>", "is no XML"),
        (A + connections(connection(("aa", SPEED), ("a", TORQUE))), "did you mean `a`"),
        (A + connections(connection(("a", SPEED), ("", "out"))), "out: is no number"),
        (A + connections(connection(("a", SPEED), ("a", TORQUE))), "joins rad/s to"),
        (A + connections(connection(("a", SPEED), ("a", INERTIA))), "is a parameter"),
        (A + connections(connection(("a", SPEED), ("a", TORQUE), MAPPED)), "BooleanMapping"),
        (A + bindings(inline((f"a.{TORQUE}", 1, "gm2"))), "is in gm2"),
        (A + bindings(inline((f"a.{TORQUE}", "1,5"))), "give a finite number"),
        (A + bindings(inline((f"a.{INERTIA}", -1))), "component 'a': wheel.inertia = -1"),
        (A + bindings('<ssd:ParameterBinding source="gone.ssv"/>'), "gone.ssv"),
    ],
    ids=lambda text: text[-30:],
)
def test_refusals_name_the_cause(content, message, pack):
    with pytest.raises(ModelError, match=rf"system\.ssp: .*{message}"):
        Scene.load(pack(content))


def test_another_version_is_refused_and_a_later_start_warns(pack):
    with pytest.raises(ModelError, match=r"export it as SSP 1\.0"):
        Scene.load(pack(A, version="2.0"))
    with pytest.warns(RuntimeWarning, match="start at t = 3 s"):
        assert speed(pack(A, experiment='startTime="3" stopTime="5"')) == pytest.approx(6)


def test_values_with_no_set_round_them_are_bound(pack):
    bare = within(f'ssv:Parameter name="{TORQUE}"', real("ssv", value=8))
    own = bindings(within("ssd:ParameterBinding", within("ssd:ParameterValues", bare)))
    assert speed(pack(elements(component("a", own)))) == pytest.approx(4)


def test_an_enumeration_is_bound_by_its_item_and_survives_an_export(pack, tmp_path):
    files = {"strict.fmu": StrictFmus(tmp_path, 2)().read_bytes()}

    def opened(item):
        bound = bindings(inline(("mode", item)).replace("ssv:Real", "ssv:Enumeration"))
        member = component("a", bound, more='source="resources/strict.fmu"')
        return Scene.load(pack(elements(member), files=files))

    # `seen` is ten times the item's number, which is 4.
    for scene in opened("sport"), Scene.load(export_ssp(opened("sport"), tmp_path / "again.ssp")):
        assert last(scene.simulate(1, 1), "a.seen") == 40
    with pytest.raises(ModelError, match=r"spor.*sport"):
        opened("spor")
