from pathlib import Path

import numpy as np

from shaftnet import ShaftNetwork

EXAMPLES = Path(__file__).parents[2] / "examples"
CAR = EXAMPLES / "car.toml"
LAUNCH = {"engine.throttle": 1, "clutch.engage": ([0, 1], [0, 1])}
GRID = {"gear.ratio": [2.0, 3.5, 1.2], "clutch.capacity": [200.0, 500.0]}


def written(network, case):
    """The network of a file that gives these values."""

    def changed(element):
        own = {n.split(".")[1]: v for n, v in case.items() if n.split(".")[0] == element.name}
        return element.stated_fields() | own

    return ShaftNetwork(list(map(changed, network.parts)), list(map(changed, network.links)))


def cases_of(result, names):
    """Each case's values, with its slice of the result."""
    dims = result["done"].dims
    for index in np.ndindex(result["done"].shape):
        one = result.isel(dict(zip(dims, index, strict=True)))
        yield {name: one[name].item() for name in names}, one


def assert_same_run(swept, single):
    names = [name for name in single.data_vars if single[name].dims == ("time",)]
    assert len(names) > 1
    for name in ["time", *(name for name in names if name not in swept.coords)]:
        assert swept[name].dtype == single[name].dtype, name
        assert np.array_equal(swept[name].values, single[name].values), name


def two_discs(**motor):
    return ShaftNetwork(
        [{"name": "motor", "inertia": 1, **motor}, {"name": "load", "inertia": 3}],
        [{"name": "clutch", "kind": "clutch", "a": "motor", "b": "load", "capacity": 150}],
    )
