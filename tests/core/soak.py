"""Runs seeded random networks against their laws, on all cores: python tests/core/soak.py [N]

With `--powertrains`, they are of the family that has sources, transmissions and lossy sets.
With `--vibrations`, of the one with excitations, Cardan joints, meshes and springs with curves.
One in four has immovable parts, and one in a hundred takes the precise method. A broken law, an
error or a crash fails the run. Steps that did not settle are legal, and are counted.
"""

import argparse
import faulthandler
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from laws import check_ledger, check_precise_step, check_tick, stored_energy
from random_networks import random_change, random_model, seeded
from random_powertrains import Powertrain
from random_vibrations import Vibrations

from shaftnet import ShaftNetwork

STEPS = (1 / 30, 1 / 60, 1 / 1000)
# `precise` follows every swing of a spring, and a stiffer one on a light part rings at many kHz.
STIFFEST_FOR_PRECISE = 1e3
SECONDS_TO_A_HANG = 120


def soften(element):
    if "stiffness" in element:
        element["stiffness"] = min(element["stiffness"], STIFFEST_FOR_PRECISE)
    return element


def run_and_check(seed, *, immovable=False, method="tick", steps=20, family=None):
    """Returns how many steps did not settle."""
    rng, is_precise = seeded(seed), method == "precise"
    parts, links = random_model(rng, immovable=immovable)
    added = family(rng, parts, links) if family else None
    links = list(map(soften, links)) if is_precise else links
    net = ShaftNetwork(parts, links, method=method, **(added.keys if added else {}))
    step, state = rng.choice(STEPS), net.state()
    start_energy = largest = stored_energy(parts, links, state)
    unsettled = 0
    for number in range(steps):
        while rng.random() < 0.4:
            name, change = added.change(rng) if added else random_change(rng, parts, links)
            if is_precise:
                list(map(soften, [change, *links]))
            net.set(name, change)
        try:
            net.step(step)
            before, state = state, net.state()
            if added:
                added.check(before, state, step, is_precise)
            else:
                check = check_precise_step if is_precise else check_tick
                check(parts, links, before, state, step)
            largest = check_ledger(parts, links, start_energy, state, largest)
        except Exception as error:
            error.add_note(f"seed {seed}, step {number}")
            raise
        unsettled += not state.settled
    return unsettled


def soak(seed, family=None):
    """The network's group, its steps, those that did not settle, and any fault."""
    group, options = "free", {"steps": 10}
    if seed % 4 == 3:
        group, options["immovable"] = "with immovable parts", True
    elif seed % 100 == 0:
        group, options = "precise", {"steps": 3, "method": "precise"}
    options["family"] = family
    # Random demands stall engines, empty batteries and outrun the tick, and each of those warns.
    warnings.simplefilter("ignore" if family else "default", RuntimeWarning)
    faulthandler.dump_traceback_later(SECONDS_TO_A_HANG, exit=True)
    try:
        return group, options["steps"], run_and_check(seed, **options), None
    except Exception as error:
        return group, options["steps"], 0, f"{error.__notes__[-1]}, {group}: {error}"
    finally:
        faulthandler.cancel_dump_traceback_later()


def main(count, family):
    networks, steps, unsettled, faults = Counter(), Counter(), Counter(), 0
    with ProcessPoolExecutor() as workers:
        outcomes = workers.map(partial(soak, family=family), range(count), chunksize=100)
        for group, taken, missed, fault in outcomes:
            networks[group] += 1
            steps[group] += taken
            unsettled[group] += missed
            faults += fault is not None
            if fault:
                print(fault, flush=True)
    for group, number in networks.items():
        print(
            f"{group}: {number:,} networks, {steps[group]:,} steps, {unsettled[group]:,} unsettled"
        )
    print(f"{faults} faults")
    return faults > 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", nargs="?", type=int, default=100_000)
    for flag, family in (("--powertrains", Powertrain), ("--vibrations", Vibrations)):
        parser.add_argument(flag, dest="family", action="store_const", const=family)
    sys.exit(main(**vars(parser.parse_args())))
