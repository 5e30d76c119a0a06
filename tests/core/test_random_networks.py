import re
from itertools import product

import pytest
import random_controls
from laws import stored_energy
from random_networks import random_change, random_model, seeded
from random_powertrains import Powertrain
from soak import (
    LAYERS,
    OPTIONS,
    STEPS,
    RandomNetwork,
    group_of,
    layers_of,
    report,
    run_and_check,
    soak,
)

from shaftnet import ShaftNetwork
from shaftnet.core._compiler.tables import lower
from shaftnet.core._coupling.flanges import Load
from shaftnet.core._declaration.element import Element
from shaftnet.core._elements.settings import Settings
from shaftnet.core._language import functions
from shaftnet.core._network import model_of

SEEDS_PER_TEST = 50


def seeds(batch):
    return range(batch * SEEDS_PER_TEST, (batch + 1) * SEEDS_PER_TEST)


@pytest.mark.parametrize("batch", range(4))
def test_free_networks_settle_and_keep_every_law(batch):
    assert [seed for seed in seeds(batch) if run_and_check(seed)] == []


@pytest.mark.parametrize("seed", [46013, 80744])
def test_a_part_that_a_friction_at_its_limit_stops_takes_its_neighbours_along(seed):
    assert layers_of(seed) == ()
    assert soak(seed) == (0, None)


@pytest.mark.parametrize("seed", [49735, 67962])
def test_a_part_is_not_stopped_if_heavy_neighbours_would_overload_its_friction(seed):
    assert soak(seed) == (0, None)


def test_a_part_that_a_stiff_spring_still_pulls_past_its_friction_is_not_stopped():
    assert soak(91590) == (0, None)


def test_stopping_a_part_does_not_pull_on_a_freewheel():
    assert soak(18398) == (0, None)


def test_stopping_a_part_does_not_unload_a_gear_whose_friction_stays():
    assert soak(93910) == (0, None)


# Newton's method cycles round a gear that all but locks itself, swings between two followers, and
# stalls at a converter's kink.
@pytest.mark.parametrize("seed", [1161, 5069, 7390, 14452, 25284])
def test_ticks_that_newtons_method_cannot_solve_still_settle(seed):
    assert run_and_check(seed, steps=10) == 0


def test_a_driven_part_that_jams_a_self_locking_gear_is_unsettled_and_no_overflow():
    unsettled, fault = soak(2035)
    assert unsettled
    assert fault is None


def test_a_drag_that_is_still_converging_does_not_pass_for_rounding():
    assert soak(28657) == (0, None)


def test_a_friction_at_its_limit_whose_slip_is_rounding_does_not_stall_precise():
    assert soak(51400) == (0, None)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["tick", "precise"])
@pytest.mark.parametrize("layers", LAYERS)
def test_layers_keep_every_law_and_the_ledger(layers, method):
    some, steps = (range(6), 10) if method == "tick" else (range(3), 2)
    assert not any(run_and_check(seed, layers, method=method, steps=steps) for seed in some)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_engine_that_is_turned_backwards_within_a_tick_keeps_the_ledger():
    network = RandomNetwork(2, [Powertrain])
    parts = [engine["part"] for engine in network.layers[0].engines]
    before = network.state()
    network.advance()
    assert any(before.parts[p].speed > 0 > network.state().parts[p].speed for p in parts)
    assert run_and_check(2, [Powertrain]) == 0


def kinds_of(base):
    """The built-in classes of element that nothing derives from."""
    derived = [each for each in base.__subclasses__() if "shaftnet.core." in each.__module__]
    return set().union(*map(kinds_of, derived)) if derived else {base}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_every_kind_of_element_has_a_place_in_the_soak():
    # A port has a law only together with the FMU on its other side. The rest are not solved.
    ports = {kind for kind in kinds_of(Element) if re.search("ports$|port_", kind.__module__)}
    missing = kinds_of(Element) - ports - {Settings, Load}
    for seed in filter(layers_of, range(2000)):
        lowered = lower(model_of(RandomNetwork(seed, layers_of(seed)).net))
        missing -= {type(each.element) for each in lowered.every_element.values()}
        if not missing:
            break
    assert not missing


def test_every_function_of_the_language_has_a_place_in_the_soak():
    called = re.findall(r"(\w+)\(", " ".join(random_controls.PURE + random_controls.WITH_STATE))
    assert {*functions.PURE, *functions.WITH_STATE} <= set(called)


def test_every_layer_meets_every_method():
    met = {(layers_of(seed), group_of(seed)) for seed in range(2000)}
    assert met == set(product([(), *LAYERS], OPTIONS))


def test_the_soak_fails_on_a_fault_and_on_too_many_unsettled_ticks(capsys):
    calm = [(1, (0, None))] * 10_000
    assert not report([*calm, (1, (1, None)), (3, (10, None))])
    assert report([*calm, (1, (2, None))])
    assert "2.00 in 100,000" in capsys.readouterr().out
    assert report([*calm, (3, (0, "a fault"))])


def test_precise_steps_settle_and_keep_the_balances():
    assert [seed for seed in range(12) if run_and_check(seed, method="precise", steps=3)] == []


@pytest.mark.parametrize("batch", range(2))
@pytest.mark.slow
def test_networks_with_immovable_parts_keep_every_law_or_say_so(batch):
    settled_throughout = [not run_and_check(seed, immovable=True) for seed in seeds(batch)]
    # Conflicts are legal, but a solver that called everything unsettled would pass unchecked.
    assert sum(settled_throughout) > SEEDS_PER_TEST / 2


@pytest.mark.parametrize("batch", range(2))
def test_energy_never_rises_without_a_source(batch):
    for seed in seeds(batch):
        rng = seeded(seed)
        parts, links = random_model(rng, sources=False)
        net = ShaftNetwork(parts, links)
        step, energy = rng.choice(STEPS), stored_energy(parts, links, net.state())
        shiftable = [link for link in links if "ratio" in link or "engage" in link]
        for _ in range(20):
            if shiftable and rng.random() < 0.5:
                net.set(*random_change(rng, [], shiftable))
            net.step(step)
            before, energy = energy, stored_energy(parts, links, net.state())
            assert energy <= before * (1 + 1e-12), f"seed {seed}"


@pytest.mark.parametrize("seed", range(12))
def test_renewing_one_element_gives_the_bits_of_preparing_all(seed):
    rng = seeded(seed)
    parts, links = random_model(rng)
    net = ShaftNetwork(parts, links)
    for _ in range(12):
        net.step(1 / 60)
        net.set(*random_change(rng, parts, links))
        afresh = net.copy()
        for each in (net, afresh):
            each.step(1 / 60)
        assert repr(net.state()) == repr(afresh.state())
