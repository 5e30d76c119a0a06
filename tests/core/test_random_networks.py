import pytest
from laws import stored_energy
from random_networks import random_change, random_model, seeded
from random_powertrains import Powertrain
from random_vibrations import Vibrations
from soak import STEPS, run_and_check

from shaftnet import ShaftNetwork

SEEDS_PER_TEST = 50


def seeds(batch):
    return range(batch * SEEDS_PER_TEST, (batch + 1) * SEEDS_PER_TEST)


@pytest.mark.parametrize("batch", range(4))
def test_free_networks_settle_and_keep_every_law(batch):
    assert [seed for seed in seeds(batch) if run_and_check(seed)] == []


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["tick", "precise"])
def test_powertrains_keep_every_law_and_the_ledger(method):
    # In seed 113, an engine is turned backwards within a tick.
    some, steps = (range(100, 130), 10) if method == "tick" else (range(0, 500, 100), 3)
    assert not any(run_and_check(n, method=method, steps=steps, family=Powertrain) for n in some)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("method", ["tick", "precise"])
def test_vibrating_elements_keep_every_law_and_the_ledger(method):
    some, steps = (range(30), 10) if method == "tick" else (range(5), 2)
    assert not any(run_and_check(n, method=method, steps=steps, family=Vibrations) for n in some)


def test_precise_steps_settle_and_keep_the_balances():
    assert [seed for seed in range(30) if run_and_check(seed, method="precise", steps=3)] == []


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
