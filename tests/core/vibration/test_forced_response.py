import math
import pickle

import numpy as np
import pytest

from shaftnet import Bar, Clutch, Differential, Gear, ModelError, Part, ShaftNetwork, Spring

pytestmark = pytest.mark.filterwarnings("error")
RPM = math.pi / 30
PUSH = [{"part": "a", "order": 2, "amplitude": 100}]


def pair(stiffness=1e4, damping=2.0, b=None, **keys):
    parts = [Part(name="a", inertia=1), Part(name="b", inertia=3, **b or {})]
    spring = Spring(name="s", a="a", b="b", stiffness=stiffness, damping=damping)
    return ShaftNetwork(parts, [spring], **keys)


def pair_torque(omega, stiffness=1e4, damping=2.0, drag=0.0):
    spring, load = stiffness + 1j * omega * damping, -3 * omega**2 + 1j * omega * drag
    series = spring * load / (spring + load)
    return 100 * series / (series - omega**2)


def torque_of(response, link="s"):
    return response[f"links.{link}.torque"].values[:, 0]


@pytest.mark.parametrize("damping", [2.0, 2 * math.sqrt(1e4 * 0.75), 1e9])
def test_light_critical_and_huge_damping_are_all_accurate(damping):
    rpm = np.geomspace(0.1, 1e5, 60)
    response = pair(damping=damping).forced_response("a", rpm, PUSH)
    assert response["links.s.torque"].dims == ("rpm", "order")
    expected = pair_torque(2 * rpm * RPM, damping=damping)
    np.testing.assert_allclose(torque_of(response), expected, rtol=1e-7)


def test_a_very_stiff_spring_keeps_its_torque():
    parts = [Part(name=name, inertia=j) for name, j in zip("abc", (1, 1, 2), strict=True)]
    links = [
        Spring(name="s", a="a", b="b", stiffness=1e4, damping=2),
        Spring(name="stiff", a="b", b="c", stiffness=1e18),
    ]
    rpm = np.linspace(10, 2000, 40)
    response = ShaftNetwork(parts, links).forced_response("a", rpm, PUSH)
    expected = pair_torque(2 * rpm * RPM) * 2 / 3
    np.testing.assert_allclose(torque_of(response, "stiff"), expected, rtol=1e-6)


def test_modal_damping_sets_the_height_of_the_resonance():
    critical = math.sqrt(1e4 / 0.75) / 2 / RPM
    response = pair(damping=0).forced_response("a", critical, PUSH, modal_damping=0.02)
    assert torque_of(response) == pytest.approx([-75j / 0.04])
    assert response["criticalSpeed"].values == pytest.approx([critical])
    assert response["criticalMode"].values.tolist() == [1]


def test_drag_and_curves_damp_by_their_slope_at_each_speed():
    rpm = np.r_[np.linspace(50, 900, 18), math.sqrt(1e4 / 0.75) / 2 / RPM]
    load = {"drag": 0.05, "curve": [[0, 0], [420, 0], [1420, -500]], "throttle": 1}
    response = pair(damping=0, b=load).forced_response("a", rpm, PUSH)
    slope = 2 * 0.05 * rpm * RPM + np.where(rpm > 420, 0.5 / RPM, 0)
    expected = pair_torque(2 * rpm * RPM, damping=0, drag=slope)
    np.testing.assert_allclose(torque_of(response), expected, rtol=1e-8)


def geared(ratio, **keys):
    parts = [Part(name="a", inertia=0.6), Part(name="m", inertia=0.4 * ratio**2)]
    links = [
        Gear(name="g", a="a", b="m", ratio=ratio),
        Spring(name="s", a="m", b="b", stiffness=1e4 * ratio**2, damping=2 * ratio**2),
    ]
    return ShaftNetwork([*parts, Part(name="b", inertia=3 * ratio**2)], links, **keys)


def test_a_rigid_link_has_its_torque_and_other_outputs_can_be_chosen():
    rpm = np.linspace(100, 900, 9)
    response = geared(3).forced_response("a", rpm, PUSH, outputs=["parts.a.*", "links.*.torque"])
    omega, angle = 2 * rpm * RPM, response["parts.a.angle"].values[:, 0]
    np.testing.assert_allclose(torque_of(response), 3 * pair_torque(omega))
    np.testing.assert_allclose(torque_of(response, "g"), 100 + 0.6 * omega**2 * angle)
    np.testing.assert_allclose(response["parts.a.speed"][:, 0], 1j * omega * angle)
    np.testing.assert_allclose(response["parts.a.acceleration"][:, 0], -(omega**2) * angle)


@pytest.mark.parametrize("ratio", [4, -4])
def test_a_declared_excitation_counts_turns_of_the_reference(ratio):
    harmonic = {"name": "e", "part": "a", "order": 2, "amplitude": 100, "phase": 0.3}
    rpm = np.linspace(20, 200, 7)
    response = geared(ratio, excitations=[harmonic]).forced_response("b", rpm)
    assert response["order"].values.tolist() == [8]
    lead = np.exp(0.3j * np.sign(ratio))
    np.testing.assert_allclose(torque_of(response), ratio * lead * pair_torque(8 * rpm * RPM))


@pytest.mark.parametrize("orders", [(1, 2, 3), (0.5, 4, 11.5), (0.499, 0.998, 5.988)])
def test_the_synthesis_is_half_the_swing_of_the_orders_together(orders):
    pushes = [{"part": "a", "order": n, "amplitude": [50, 80], "phase": n} for n in orders]
    response = pair().forced_response("a", [200, 700], pushes)
    torques = response["links.s.torque"].values
    angles = np.linspace(0, 2 * np.pi / orders[0], 100_000)
    waves = (torques @ np.exp(1j * np.outer(orders, angles))).real
    swing = np.ptp(waves, axis=1) / 2
    np.testing.assert_allclose(response["links.s.torque.synthesis"], swing, rtol=1e-4)
    np.testing.assert_allclose(response["links.s.torque.sum"], abs(torques).sum(axis=1))


def test_orders_with_no_common_period_add_in_full():
    pushes = [{"part": "a", "order": n, "amplitude": 50} for n in (1, math.pi)]
    response = pair().forced_response("a", 300, pushes)
    assert response["links.s.torque.synthesis"] == pytest.approx(response["links.s.torque.sum"])


def test_a_bar_has_the_stress_of_its_most_loaded_section():
    parts = [Part(name="a", inertia=1e-12), Part(name="wall", driven_speed=0)]
    bar = Bar(name="s", a="a", b="wall", length=10, diameter=0.1, inner_diameter=0.06, elements=40)
    omega = 0.9 * math.sqrt(80e9 / 7850) / 10
    response = ShaftNetwork(parts, [bar]).forced_response("a", omega / 2 / RPM, PUSH)
    modulus = math.pi * (0.1**4 - 0.06**4) / (16 * 0.1)
    assert torque_of(response) == pytest.approx([100])
    # The wave equation's torque is greatest at the wall.
    stress = 100 / math.cos(0.9) / modulus
    for name, expected in (
        ("stress", 100 / modulus),
        ("outputStress", stress),
        ("maxStress", stress),
    ):
        assert response["links.s." + name].values[0] == pytest.approx([expected], rel=1e-4)
    with pytest.warns(RuntimeWarning, match="'s': its elements are too long.*elements = 54"):
        ShaftNetwork(parts, [bar]).forced_response("a", 29.9 * omega / 2 / RPM, PUSH)


def test_an_undamped_resonance_is_named_even_between_the_speeds():
    with pytest.warns(RuntimeWarning, match=r"mode 1 \(18.378 Hz\) is undamped.*order 2 at 551.33"):
        response = pair(damping=0).forced_response("a", [100, 1000], PUSH)
    assert "undamped" in response.attrs["warnings"]
    assert not pair(damping=0).forced_response("a", [100, 500], PUSH).attrs["warnings"]


def test_a_mode_that_misses_the_only_damper_is_undamped():
    parts = [Part(name="hub", inertia=1, damping=5), *(Part(name=n, inertia=1) for n in "ab")]
    links = [Spring(name=f"to {n}", a="hub", b=n, stiffness=1e4) for n in "ab"]
    net = ShaftNetwork(parts, links)
    with pytest.warns(RuntimeWarning, match="mode 1 .* is undamped"):
        net.forced_response("a", [100, 1000], PUSH)
    # A torque at its node does not excite it.
    response = net.forced_response("a", 50 / RPM, [PUSH[0] | {"part": "hub"}])
    assert np.isfinite(response["parts.hub.angle"]).all()


def test_a_growing_mode_is_named():
    rising = {"curve": [[0, 0], [2000, 9000]], "throttle": 1}
    with pytest.warns(RuntimeWarning, match="negative damping"):
        pair(damping=0.1, b=rising).forced_response("a", [100, 1000], PUSH)


def clutched(capacity=500, **keys):
    net = pair()
    clutch = Clutch(name="clutch", a="b", b="c", capacity=capacity, engage=keys.pop("engage", 1))
    parts = [*net.parts, Part(name="c", inertia=1, initial_speed=keys.pop("speed", None))]
    return ShaftNetwork(
        [parts[0], Part(name="b", inertia=2, initial_speed=0), parts[2]],
        [*net.links, clutch],
        **keys,
    )


def test_an_excitation_that_does_not_turn_with_the_reference_is_named():
    declared = [{"name": n, "part": n[0], "order": 2, "amplitude": 100} for n in ("a1", "c1")]
    net = clutched(engage=0, excitations=declared)
    with pytest.warns(RuntimeWarning, match="'c1' is left out, since 'c' does not turn"):
        net.forced_response("a", 100)
    with pytest.warns(RuntimeWarning, match="part 'c' does not turn with the reference, 'a'"):
        net.forced_response("a", 100, [PUSH[0] | {"part": "c"}])
    with pytest.raises(ModelError, match="'c1' is left out"):
        clutched(engage=0, excitations=declared[1:]).forced_response("a", 100)
    locked = net.forced_response("a", 100, PUSH, locked=["clutch"])
    assert torque_of(locked) == pytest.approx([pair_torque(200 * RPM)])


def test_wheels_turn_with_the_input_of_an_open_differential():
    parts = [Part(name=name, inertia=1) for name in ("input", "a", "b")]
    differential = Differential(name="d", input="input", a="a", b="b", ratio=4)
    harmonic = {"name": "e", "part": "a", "order": 2, "amplitude": 1}
    net = ShaftNetwork(parts, [differential], excitations=[harmonic])
    assert net.forced_response("input", 100)["order"].values.tolist() == [0.5]


def test_what_the_linear_model_leaves_out_is_named_until_it_is_neglected():
    with pytest.warns(RuntimeWarning, match="'clutch' passes no vibration"):
        clutched(speed=50).forced_response("a", 100, PUSH)
    with pytest.warns(RuntimeWarning, match="'clutch' is taken to hold.*capacity of 5 "):
        clutched(capacity=5).forced_response("a", 100, PUSH)
    play = Spring(name="s", a="a", b="b", stiffness=1e4, damping=2, backlash=0.01)
    net = ShaftNetwork(pair(b={"friction": 3}).parts, [play])
    with pytest.warns(RuntimeWarning, match="'s' is taken as linear"):
        net.forced_response("a", 100, PUSH, neglect="b")
    response = net.forced_response("a", 100, PUSH, neglect=["b", "s"])
    assert "'b' has its dry friction" in response.attrs["neglected"]
    assert torque_of(response) == pytest.approx([pair_torque(200 * RPM)])


def test_the_models_table_gives_the_arguments_and_resolves_a_narrow_peak(tmp_path):
    table = {"reference": "a", "rpm": [10, "100 rad/s"], "modalDamping": 1e-5}
    limits = {"s": [[10, "2 kN.m"], [900, 1000]]}
    harmonic = {"name": "e", "part": "a", "order": 2, "amplitude": 100}
    pair(damping=0, excitations=[harmonic], vibration=table | {"limits": limits}).save(
        path := tmp_path / "pair.toml"
    )
    assert "2 kN.m" in path.read_text()
    net = pickle.loads(pickle.dumps(ShaftNetwork.load(path)))
    assert net.forced_response()["links.s.torque.sum"].max() == pytest.approx(75 / 2e-5, rel=1e-4)
    damped = net.forced_response(modal_damping=0.01)
    assert damped["links.s.torque.sum"].max() == pytest.approx(75 / 0.02, rel=5e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"reference": None}, "`reference` is missing"),
        ({"reference": "aa"}, "no such part"),
        ({"rpm": [0, 10]}, "speeds above 0"),
        ({"rpm": "fast"}, "speeds above 0"),
        ({"excitations": None}, "nothing that turns with 'a' excites"),
        ({"excitations": [PUSH[0] | {"amplitude": [1, 2, 3]}]}, "each of the 2 speeds"),
        ({"excitations": [PUSH[0] | {"phse": 1}]}, "excitation 1: 'phse': unknown key"),
        ({"excitations": [PUSH[0] | {"order": 0}]}, "order = 0"),
        ({"modal_damping": 2}, "modal_damping = 2: give 1 or less"),
        ({"neglect": ["x"]}, "neglect"),
        ({"outputs": ["energy.*"]}, "output of the linear model"),
    ],
)
def test_a_wrong_argument_is_named(changes, message):
    with pytest.raises(ModelError, match=message):
        pair().forced_response(**{"reference": "a", "rpm": [1, 2], "excitations": PUSH} | changes)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"reference": "s"}, "vibration: reference"),
        ({"limits": {"shaft": 1}}, "vibration: limits"),
        ({"limits": {"s": [[1, "3 MPa"], [2, 5]]}}, "give each stress its unit"),
        ({"limits": {"s": "3 kg"}}, "3 kg"),
    ],
)
def test_a_wrong_table_is_refused_with_the_model(table, message):
    with pytest.raises(ModelError, match=message):
        pair(vibration=table)


def test_a_transmission_error_loads_its_own_mesh_and_what_is_rigid_beside_it():
    teeth = {"ratio": 2, "radius": 0.05, "teeth": 20, "transmissionError": 1e-5}
    mesh = {"name": "s", "kind": "mesh", "a": "a", "b": "b", "stiffness": 4e8, "damping": 2e3}
    parts = [Part(name="a", inertia=0.01), *(Part(name=name, inertia=0.02) for name in "bc")]
    net = ShaftNetwork(parts, [mesh | teeth, {"name": "hub", "kind": "shaft", "a": "b", "b": "c"}])
    response = net.forced_response("a", rpm := np.linspace(500, 9000, 9))
    omega, mass = 20 * rpm * RPM, 1 / (0.05**2 / 0.01 + 0.1**2 / 0.04)
    spring = 4e8 + 2e3j * omega
    force = abs(1e-5 * spring * mass * omega**2 / (spring - mass * omega**2))
    np.testing.assert_allclose(response["links.s.force.sum"], force)
    np.testing.assert_allclose(response["links.s.torque.sum"], 0.05 * force)
    np.testing.assert_allclose(response["links.hub.torque.sum"], 0.1 * force / 2)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind": "cardan", "bend": 0.2}, "excites nothing, since `excitations` are given"),
        ({"kind": "spring", "curve": [[0.1, 10], [0.2, 90]]}, "stiffness that it has at the"),
        ({"kind": "spring", "stiffness": 9, "friction": 1}, "has its dry friction"),
        ({"kind": "gear", "ratio": 2, "efficiency": 0.9}, "its efficiency left out"),
    ],
)
def test_each_simplified_link_is_named(fields, message):
    net = ShaftNetwork(pair().parts, [{"name": "s", "a": "a", "b": "b"} | fields])
    with pytest.warns(RuntimeWarning, match=f"'s' .*{message}"):
        net.forced_response("a", 1000, PUSH)


def test_an_excitation_that_follows_an_expression_is_named_unless_that_is_constant():
    harmonic = {"name": "e", "part": "a", "order": 2}
    net = pair(excitations=[harmonic | {"amplitude": "size"}], parameters={"size": 100})
    assert torque_of(net.forced_response("a", 100)) == pytest.approx([pair_torque(200 * RPM)])
    with pytest.warns(RuntimeWarning, match="'e' keeps amplitude = 5, "):
        pair(excitations=[harmonic | {"amplitude": "5 + time"}]).forced_response("a", 100)


def test_a_brake_that_holds_the_line_at_rest_is_named():
    with pytest.warns(RuntimeWarning, match="'b' is held fast by its brake"):
        pair(b={"brake": 50}).forced_response("a", 100, PUSH)


def test_a_transmission_error_excites_from_a_driven_pinion():
    teeth = {"ratio": 2, "radius": 0.05, "teeth": 20, "transmissionError": 1e-5}
    mesh = {"name": "s", "kind": "mesh", "a": "a", "b": "b", "stiffness": 4e8}
    parts = [Part(name="a", driven_speed=9), Part(name="b", inertia=0.04)]
    response = ShaftNetwork(parts, [mesh | teeth]).forced_response("a", 3000)
    inertial = 0.04 / 0.1**2 * (20 * 3000 * RPM) ** 2
    assert response["links.s.force.sum"] == pytest.approx(1e-5 * 4e8 * inertial / (4e8 - inertial))


def test_too_many_parts_are_refused():
    net = ShaftNetwork([{"name": f"p{n}", "inertia": 1} for n in range(1001)])
    with pytest.raises(ModelError, match="up to 1000 parts, and this network has 1001"):
        net.forced_response("p0", 1000, [{"part": "p0", "order": 1, "amplitude": 1}])


def test_a_stiffness_that_follows_an_expression_is_named():
    spring = {"name": "s", "kind": "spring", "a": "a", "b": "b", "stiffness": "900 + time"}
    with pytest.warns(RuntimeWarning, match="'s' keeps stiffness = 900"):
        ShaftNetwork(pair().parts, [spring]).forced_response("a", 1000, PUSH)
