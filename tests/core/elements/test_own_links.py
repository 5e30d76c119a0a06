"""Users' own kinds of link run by their own law everywhere, or are refused by name."""

import math
import pickle
from typing import Annotated

import numpy as np
import pytest

import shaftnet
from shaftnet import Clutch, ModelError, Part, ShaftNetwork, SimulationError
from shaftnet.core._analysis.summary import summarise
from shaftnet.core._network import model_of
from shaftnet.declare import End, Number, PairLink, Switch, end_speed, log, sin, where
from shaftnet.fmus import Scene, export_fmu, simulate_fmu
from support.manual import blocks

VISCOUS, PACKED = blocks("docs/guides/own-links.md", "python")


def from_guide(snippet, name):
    """As in a script or a notebook: no other process can import the class."""
    exec(snippet, names := {"__name__": "__main__"})
    return names[name]


class Damper(PairLink):
    kind: str = "damper"
    rate: Annotated[float, Number("Torque per slip", "N.m.s/rad", minimum=0)] = 1.0
    on: Annotated[bool, Switch("Whether it acts")] = True

    @classmethod
    def declare(cls, eq):
        a, b = eq.ends
        row = eq.damper({b: -1, a: 1}, where(eq.field("on"), eq.field("rate"), 0))
        eq.new_output("twice_torque", 2 * row.torque, "Twice the torque", "N.m")


def pair(link, **settings):
    parts = [
        Part(name="p", inertia=2, initial_speed=60),
        Part(name="q", inertia=2, initial_speed=0),
    ]
    return ShaftNetwork(parts=parts, links=[link], **settings)


def stepped(net):
    net.step(0.01)
    return net.state()


def viscous():
    return pair(from_guide(VISCOUS, "Viscous")(name="k", a="p", b="q", limit=40), method="precise")


def viscous_slip(time, limit=40):
    return 20 * np.arcsinh(math.sinh(3) * np.exp(-limit / 20 * time))


def with_law(law):
    class Mine(PairLink):
        kind: str = "mine"
        gain: Annotated[float, Number("Gain")] = 1.0

        @classmethod
        def declare(cls, eq):
            law(eq, *eq.ends)

    return Mine(name="k", a="p", b="q")


def test_the_guides_coupling_follows_its_closed_form_and_its_ledger_closes():
    result = from_guide(VISCOUS, "result")
    slip = viscous_slip(result["time"].values)
    assert result["links.centre.slip"].values == pytest.approx(slip, abs=1e-4)
    assert result["links.centre.saturation"].values == pytest.approx(np.tanh(slip / 20), abs=1e-5)
    assert result["links.centre.loss"].values == pytest.approx((60**2 - slip**2) / 2, abs=1e-2)
    books = sum(result["energy." + name] for name in ("kinetic", "dissipated", "numerical"))
    assert books.values == pytest.approx(3600, rel=1e-12)


def test_a_row_added_to_a_clutch_acts_and_counts_in_its_outputs():
    link = from_guide(PACKED, "ViscousClutch")(name="k", a="p", b="q", capacity=10, pack=0.5)
    state = stepped(pair(link))
    # One implicit tick:  s' = s - h (10 + 0.5 s')
    slip = (60 - 0.1) / 1.005
    assert state.links["k"].slip == pytest.approx(slip)
    assert state.links["k"].torque == pytest.approx(10 + 0.5 * slip)
    assert state.links["k"].loss == pytest.approx(state.energy.dissipated)


def test_own_fields_and_outputs_act_as_built_in_ones():
    net = pair(Damper(name="k", a="p", b="q", rate="3000 N.mm.s/rad"))
    state = stepped(net)
    link = state.links["k"]
    assert (link.kind, link.twice_torque) == ("damper", pytest.approx(6 * 60 / 1.03))
    assert link.power == pytest.approx(link.torque * 60, rel=0.02)
    assert pickle.loads(pickle.dumps(link)).twice_torque == link.twice_torque
    assert stepped(pickle.loads(pickle.dumps(net))).links["k"] == stepped(net).links["k"]
    with pytest.raises(ModelError, match="give 0 or more"):
        net.set("k", rate=-1)
    net.set("k", on=False)
    assert stepped(net).links["k"].torque == 0
    assert net.simulate(0.1, 0.01)["links.k.twiceTorque"].attrs["units"] == "N.m"
    assert "damper" in net._repr_svg_()


def test_a_link_may_have_three_ends():
    class Adder(PairLink):
        kind: str = "adder"
        c: Annotated[str, End("Turns at the sum of the others' speeds")]

        @classmethod
        def declare(cls, eq):
            a, b, c = eq.ends
            eq.hold({a: 1, b: 1, c: -1})

    parts = [Part(name="p", driven_speed=2), Part(name="q", driven_speed=5), Part(name="r")]
    net = ShaftNetwork(parts=parts, links=[Adder(name="k", a="p", b="q", c="r")])
    assert stepped(net).parts["r"].speed == pytest.approx(7)


def test_the_summary_has_an_own_links_ratio():
    link = with_law(lambda eq, a, b: eq.hold({a: 1, b: -4 * eq.field("gain")}))
    net = ShaftNetwork(parts=[Part(name="p", torque=1), Part(name="q", inertia=1)], links=[link])
    [train] = summarise(model_of(net)).trains
    assert [member.ratio for member in train] == [1, 4]


def test_the_linear_model_has_the_slope_of_a_nonlinear_law():
    matrix = viscous().state_space(["p.torque"], ["parts.p.speed"])[0]
    assert np.linalg.eigvals(matrix).real.min() == pytest.approx(-2 / math.cosh(3) ** 2, rel=1e-5)


def test_modes_warn_of_a_law_that_follows_an_angle():
    link = with_law(lambda eq, a, b: eq.nonlinear(({a: 1, b: -1}, sin(a.angle - b.angle))))
    with pytest.warns(RuntimeWarning, match="link 'k': the linear model leaves out"):
        pair(link).modes()


def test_a_law_that_is_no_number_ends_the_run():
    for law in (
        lambda eq, a, b: eq.nonlinear(({a: 1, b: -1}, log(-end_speed(a)))),
        lambda eq, a, b: eq.damper({a: 1, b: -1}, log(-a.speed)),
        lambda eq, a, b: eq.hold({a: 1, b: -1}, log(-eq.field("gain"))),
    ):
        with pytest.raises(SimulationError):
            pair(with_law(law)).simulate(0.1, 0.01)


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_a_sweep_varies_an_own_field(workers):
    limits = np.array([20.0, 30, 50, 60])
    swept = shaftnet.sweep(viscous(), {"k.limit": limits}, duration=1, step=0.1, workers=workers)
    assert swept["links.k.slip"].values[:, -1] == pytest.approx(viscous_slip(1, limits), abs=1e-3)


@pytest.mark.slow
def test_a_fit_finds_an_own_field():
    times = np.linspace(0, 2, 41)
    log = {"time": times, "links.k.slip": viscous_slip(times, 55)}
    fitted = shaftnet.fit(viscous(), log, {"k.limit": (10, 100)})
    assert fitted.values["k.limit"] == pytest.approx(55, rel=1e-4)


@pytest.mark.slow
def test_a_native_fmu_and_a_scene_run_the_own_law(tmp_path):
    net = viscous()
    export_fmu(net, tmp_path / "own.fmu", platforms=["host"])
    ran, own = simulate_fmu(tmp_path / "own.fmu", 1, 0.01), net.simulate(1, 0.01)
    assert ran["links.k.saturation"].values.tolist() == own["links.k.saturation"].values.tolist()
    scene = Scene(parts=net.parts, links=net.links, method="precise").simulate(1, 0.01)
    assert scene["links.k.slip"].values[-1] == pytest.approx(viscous_slip(1), abs=1e-4)


def test_what_cannot_hold_a_class_refuses_it_by_name(tmp_path):
    net = pair(from_guide(PACKED, "ViscousClutch")(name="k", a="p", b="q", capacity=10))
    with pytest.raises(
        ModelError, match="link 'k': a model file cannot hold your class ViscousClutch"
    ):
        net.save(tmp_path / "net.toml")
    with pytest.raises(ModelError, match="link 'k': a Python-runtime FMU cannot hold"):
        export_fmu(net, tmp_path / "net.fmu", runtime="python")
    assert not list(tmp_path.iterdir())


def test_a_subclass_that_only_changes_defaults_is_saved_as_its_built_in_kind(tmp_path):
    class HalfClosed(Clutch):
        engage: Annotated[float, Number("Share of the capacity in use")] = 0.5

    pair(HalfClosed(name="k", a="p", b="q", capacity=10)).save(tmp_path / "net.toml")
    assert stepped(ShaftNetwork.load(tmp_path / "net.toml")).links["k"].torque == 5


@pytest.mark.parametrize(
    ("law", "message"),
    [
        (lambda eq, a, b: None, "Mine.declare: it states no row"),
        (lambda eq, a, b: eq.field("gian"), r"Mine.declare, line \d+: .* did you mean `gain`"),
        (lambda eq, a, b: a.sped, "did you mean `speed`"),
        (lambda eq, a, b: math.sin(a.speed), "use the functions of shaftnet.declare"),
        (lambda eq, a, b: max(a.speed, 0), r"use where\(\)"),
        (lambda eq, a, b: eq.damper({"a": 1}, 1), "from `eq.ends`"),
        (lambda eq, a, b: eq.damper({a: 1}, "2"), "neither a number nor a formula"),
        (lambda eq, a, b: eq.damper({a: 1}, end_speed(a)), "write a.speed"),
        (lambda eq, a, b: eq.nonlinear(({a: 1}, a.speed)), r"write end_speed\(a\)"),
        (lambda eq, a, b: eq.nonlinear(({a: 1}, end_speed(b))), "reads only their speeds"),
        (lambda eq, a, b: eq.output(heat=1), "state it with eq.new_output"),
        (lambda eq, a, b: eq.new_output("slip", 1, "Slip"), "`slip` is taken"),
        (lambda eq, a, b: eq.new_output("a.b", 1, "Dotted"), "cannot name an output"),
    ],
)
def test_a_mistake_in_declare_is_named(law, message):
    with pytest.raises(ModelError, match=message):
        with_law(law)


def test_a_mistake_in_the_class_is_named():
    class Nameless(PairLink):
        pass

    class Bare(Damper):
        gap: float = 1.0

    class Plain(Damper):
        def declare(self, eq):
            pass

    for kind, message in ((Nameless, "no kind"), (Bare, "gap is not"), (Plain, "@classmethod")):
        with pytest.raises(ModelError, match=message):
            kind(name="k", a="p", b="q")


def test_expressions_drive_own_fields_and_read_own_outputs_in_an_assembly():
    link = Damper(name="k", a="p", b="q", rate="2 * half")
    inner = pair(link, parameters={"half": 1}, signals={"seen": "links.k.twiceTorque"})
    assemblies = [{"name": "rig", "network": inner, "parameters": {"half": 0.5}}]
    run = ShaftNetwork(assemblies=assemblies).simulate(1, 0.001)
    assert float(run["rig.signals.seen"][-1]) == pytest.approx(120 / math.e, rel=3e-3)
    with pytest.raises(ModelError, match=r"did you mean `links\.k\.twiceTorque`"):
        pair(link, parameters={"half": 1}, signals={"seen": "links.k.twiceTorqe"})
