import pytest
from laws import check_ledger, check_tick, stored_energy
from random_networks import random_change, random_model, seeded

from shaftnet import ShaftNetwork

STEPS = (1 / 30, 1 / 60, 1 / 1000)
SEEDS_PER_TEST = 50


def run_and_check(seed, *, immovable, ticks=20):
    """Returns how many ticks did not settle."""
    rng = seeded(seed)
    parts, links = random_model(rng, immovable=immovable)
    net = ShaftNetwork(parts, links)
    step, state = rng.choice(STEPS), net.state()
    start_energy = largest = stored_energy(parts, links, state)
    unsettled = 0
    for tick in range(ticks):
        while rng.random() < 0.4:
            net.set(*random_change(rng, parts, links))
        net.step(step)
        before, state = state, net.state()
        try:
            check_tick(parts, links, before, state, step)
            largest = check_ledger(parts, links, start_energy, state, largest)
        except AssertionError as error:
            error.add_note(f"seed {seed}, tick {tick}")
            raise
        unsettled += not state.settled
    return unsettled


def seeds(batch):
    return range(batch * SEEDS_PER_TEST, (batch + 1) * SEEDS_PER_TEST)


@pytest.mark.parametrize("batch", range(6))
def test_free_networks_settle_and_keep_every_law(batch):
    assert [seed for seed in seeds(batch) if run_and_check(seed, immovable=False)] == []


@pytest.mark.parametrize("batch", range(3))
def test_networks_with_immovable_parts_keep_every_law_or_say_so(batch):
    settled_throughout = [not run_and_check(seed, immovable=True) for seed in seeds(batch)]
    # Conflicts are legal, but a solver that called everything unsettled would pass unchecked.
    assert sum(settled_throughout) > SEEDS_PER_TEST / 2


@pytest.mark.parametrize("batch", range(3))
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
