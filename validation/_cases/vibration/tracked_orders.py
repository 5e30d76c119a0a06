"""A run in time and the forced response share only the model, so each checks the other."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shaftnet.core import ShaftNetwork
from shaftnet.studies import track_orders

from ..._harness.case import Case, link, part
from ..._harness.checks import Values
from ..._harness.rigs import procedure
from ..common import RPM

_RPM, _SIGNALS = 900.0, ("links.coupling.torque", "links.shaft.stress")


def _run_over_response(model: Mapping[str, Any], *_: object) -> dict[str, Any]:
    network = ShaftNetwork(**model)
    response = network.forced_response("engine", _RPM)
    run, orders = network.simulate(2.5, 1e-3), response["order"].values
    ratios = np.array(
        [
            track_orders(run, name, "engine", orders)[name].values[-1] / response[name].values[0]
            for name in _SIGNALS
        ]
    )
    return {"amplitude": np.abs(ratios), "phase": np.angle(ratios)}


def case_tracked_orders() -> Case:
    names = [f"{signal}, order {order}" for signal in _SIGNALS for order in (1.5, 2, 4)]
    geometry = {"length": 1.5, "diameter": 0.04, "elements": 2, "damping": 30}
    return Case(
        title="A run's orders against its forced response",
        setup=f"An engine at {_RPM:g} rpm drives a pump through a coupling, a gear of 2 and a bar. "
        "Both have harmonics. It runs under `precise` until its start has died away.",
        rig=procedure("a run in time, over its forced response", _run_over_response),
        parts=[
            part("engine", inertia=2, initialSpeed=_RPM * RPM),
            part("pinion", inertia=0.3, initialSpeed=_RPM * RPM),
            part("wheel", inertia=0.4),
            part("pump", inertia=1.5, initialAngle=0.4),
        ],
        links=[
            link("coupling", "spring", "engine", "pinion", stiffness=2e4, damping=20),
            link("gear", "gear", "pinion", "wheel", ratio=2),
            link("shaft", "bar", "wheel", "pump", **geometry),
        ],
        keys={
            "method": "precise",
            "excitations": [
                {"name": "firing", "part": "engine", "order": 2, "amplitude": 20},
                {"name": "overtone", "part": "engine", "order": 4, "amplitude": 12, "phase": 1},
                {"name": "vanes", "part": "pump", "order": 3, "amplitude": 10, "phase": -0.5},
            ],
        },
        derivation={
            "A = 2·∫ w·x·e^(−i·n·θ) dθ / ∫ w dθ": "Order n of a signal x, in a Hann window w.",
            "|A/A_response| = 1 ± 0.01": "Limit: the run's harmonics follow angles that vibrate "
            "too, which the linear model leaves out.",
        },
        checks=[
            Values("amplitude ratio", "amplitude", np.ones(6), relative=0.01, names=names),
            Values("phase lead", "phase", np.zeros(6), absolute=0.01, units="rad", names=names),
        ],
    )
