"""Runs seeded random networks against their laws, on all cores: python tests/core/soak.py [N]

The seed decides a network's layers, whether it has immovable parts, and its method. A broken law,
an error or a crash fails the run. So do free networks that leave 1 tick in 100,000 unsettled.
"""

import argparse
import faulthandler
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from laws import check_ledger, check_means, check_tick, stored_energy
from random_assemblies import Assemblies, nested
from random_controls import Controls
from random_networks import random_change, random_model, seeded
from random_powertrains import Powertrain
from random_surroundings import Flanges, Road
from random_vibrations import Vibrations

from shaftnet import ShaftNetwork

STEPS = (1 / 30, 1 / 60, 1 / 1000)
# A new entry goes first, so that the others keep their seeds.
LAYERS = (
    (Road, Flanges),
    (Powertrain,),
    (Vibrations,),
    (Assemblies, Controls),
    (Assemblies, Powertrain, Vibrations, Controls),
)
FREE, IMMOVABLE, PRECISE = "free", "with immovable parts", "precise"
OPTIONS = {
    FREE: {"steps": 10},
    IMMOVABLE: {"steps": 10, "immovable": True},
    PRECISE: {"steps": 3, "method": "precise"},
}
MOST_UNSETTLED = 1e-5
SECONDS_TO_A_HANG = 600


class RandomNetwork:
    """A network, beside the dicts of its fields in effect."""

    def __init__(self, seed, layers=(), *, immovable=False, method="tick"):
        self.rng = rng = seeded(seed)
        self.parts, self.links = random_model(rng, immovable=immovable)
        model = {"parts": self.parts, "links": self.links, "method": method}
        self.layers = [layer(rng, model) for layer in layers]
        self.chassis = model.get("chassis")
        for group in ("parts", "links", "motors", "engines", "excitations"):
            model[group] = list(map(self.authored, model.get(group, ())))
        self.net = ShaftNetwork(**nested(model))
        self.step = rng.choice(STEPS)
        self.has_one_tick = method == "tick" and all(each.has_one_tick for each in self.layers)

    def authored(self, element):
        fields = {key: value for key, value in element.items() if value is not None}
        for layer in self.layers:
            fields |= layer.authored(element)
        return fields

    def change(self):
        rng, layers = self.rng, self.layers
        options = [option for layer in layers for option in layer.changes(rng)]
        if options and rng.random() < 0.5:
            name, element, key, value = rng.choice(options)
            element[key] = value
        else:
            links = [link for link in self.links if all(each.can_change(link) for each in layers)]
            name, fields = random_change(rng, self.parts, links)
            ((key, value),) = fields.items()
        for layer in layers:
            name, key, value = layer.redirect(name, key, value)
        self.net.set(name, {key: value})

    def advance(self):
        while self.rng.random() < 0.4:
            self.change()
        self.net.step(self.step)

    def state(self):
        state = self.net.state()
        for layer in self.layers:
            layer.follow(state)
        return state

    def stored_energy(self, state):
        return stored_energy(self.parts, self.links, state, self.chassis)

    def check(self, before, after):
        drives = [drive for layer in self.layers for drive in layer.drives(after)]
        check = check_tick if self.has_one_tick else check_means
        tick = check(self.parts, self.links, before, after, self.step, drives)
        for layer in self.layers:
            layer.check_any_step(before, after)
            if self.has_one_tick and after.settled:
                layer.check(tick, before, after)


def run_and_check(seed, layers=(), *, steps=20, **options):
    """Returns how many steps did not settle."""
    network = RandomNetwork(seed, layers, **options)
    state = network.state()
    start_energy = largest = network.stored_energy(state)
    unsettled = 0
    for number in range(steps):
        try:
            network.advance()
            before, state = state, network.state()
            network.check(before, state)
            largest = check_ledger(start_energy, network.stored_energy(state), state, largest)
        except Exception as error:
            error.add_note(f"seed {seed}, step {number}")
            raise
        unsettled += not state.settled
    return unsettled


def group_of(seed):
    return IMMOVABLE if seed % 4 == 3 else FREE if seed % 100 else PRECISE


def layers_of(seed):
    """The last few of every so many seeds have layers. A prime number lets each meet each group."""
    turn = 11 if group_of(seed) == PRECISE else 41
    place = seed % turn - (turn - len(LAYERS))
    return LAYERS[place] if place >= 0 else ()


def soak(seed):
    """How many of the network's steps did not settle, and any fault."""
    faulthandler.dump_traceback_later(SECONDS_TO_A_HANG, exit=True, file=sys.__stderr__)
    try:
        # Random demands stall engines, empty batteries and outrun the tick, which all warn.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            return run_and_check(seed, layers_of(seed), **OPTIONS[group_of(seed)]), None
    except Exception as error:
        where = getattr(error, "__notes__", [f"seed {seed}"])[-1]
        return 0, f"{where}, {group_of(seed)}: {error!r}"
    finally:
        faulthandler.cancel_dump_traceback_later()


def report(outcomes):
    """Prints what `soak` gave for each seed, and returns whether the run fails."""
    networks, unsettled, faults = Counter(), Counter(), 0
    for seed, (missed, fault) in outcomes:
        group = group_of(seed)
        networks[group] += 1
        unsettled[group] += missed
        faults += fault is not None
        if fault or (missed and group != IMMOVABLE):
            print(fault or f"seed {seed}, {group}: {missed} unsettled", flush=True)
    steps = {group: count * OPTIONS[group]["steps"] for group, count in networks.items()}
    for group, count in networks.items():
        print(
            f"{group}: {count:,} networks, {steps[group]:,} steps, {unsettled[group]:,} unsettled"
        )
    rate = unsettled[FREE] / steps.get(FREE, 1)
    print(f"free ticks unsettled: {rate / MOST_UNSETTLED:.2f} in 100,000, which must be under 1")
    print(f"{faults} faults")
    return faults > 0 or rate >= MOST_UNSETTLED


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--workers", type=int, help="how many processes to use")
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.count)
    with ProcessPoolExecutor(given.workers) as workers:
        sys.exit(report(zip(seeds, workers.map(soak, seeds, chunksize=100), strict=True)))
