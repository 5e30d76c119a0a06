"""Cases whose answers or inputs are other people's data, which the user supplies in a folder."""

from pathlib import Path

import numpy as np
import xarray as xr
from scipy.integrate import cumulative_trapezoid

from shaftnet.adapters import read_table
from shaftnet.adapters._tyres.tir import read_tir
from shaftnet.core._base.arrays import Array
from shaftnet.core._base.files import EXAMPLES

from ..._harness.case import Case
from ..._harness.checks import Basis, Comparison, column, within
from ..._harness.grid import CaseGrid
from ..._harness.inputs import Steps
from ..._harness.rigs import SCENE, TYRES
from ..common import example, reference_file, scene_case

_TIR, _FORCES = "tyres/MagicFormula52_Parameters.tir", "tyres/MagicFormula52_mfeval_fx.csv"
_UDDS = "cycles/udds.csv"
_MPH = 0.44704  # m/s
_LEDGER_SHARE = 0.001


def _find(folder: Path, name: str) -> Path:
    cure = f"give a folder that holds {_TIR}, {_FORCES} and, for a full run, {_UDDS}"
    return reference_file(folder, name, cure).absolute()


def _in_turn(values: Array) -> Steps:
    return Steps({row / 10: value for row, value in enumerate(values.tolist())})


def mfeval(title: str, folder: Path) -> Case:
    speed, last_digit = 15.0, 1e-6
    tir = _find(folder, _TIR)
    read_tir(tir)  # Now, so that a bad file is reported as bad input and not as a missed check.
    loads, slips, forces = read_table(
        _find(folder, _FORCES), {"Fz": "N", "kappa": "", "Fx": "N"}, skip_others=True
    )
    return Case(
        name="magic_formula",
        title=title,
        setup=f"The tyre FMU reads a Magic Formula 5.2 file, and is taken through {len(forces)} "
        "pairs of load and slip κ, with no side slip.",
        rig=TYRES,
        keys={
            "tyres": [{"name": "measured", "file": str(tir)}],
            "wheels": [{"name": "wheel", "tyre": "measured"}],
        },
        inputs={
            "wheel.load": _in_turn(loads),
            "wheel.groundSpeed": Steps({0: speed}),
            "wheel.slipSpeed": _in_turn(slips * speed),
        },
        duration=len(forces) / 10,
        derivation={
            "F_x = F_x(F_z, κ)": f"As MFeval gives it, in {_FORCES}.",
            f"|ΔF_x| ≤ {last_digit:g} N": "Limit: the table's last digit.",
        },
        checks=[within("tyres.wheel.force", _in_turn(forces).held, last_digit, plot=True)],
    )


class _WholeLedger:
    """The network's ledger, with its ports' work replaced by what the body shows for it."""

    label = "energy ledger closes across the FMUs"
    basis = Basis.LIMIT
    plot = True

    def __init__(self, mass: float, drag: float) -> None:
        self._mass, self._drag = mass, drag

    def compare(self, result: xr.Dataset, grid: CaseGrid) -> Comparison:
        speed, engine = column(result, "bodies.car.speed"), column(result, "parts.engine.speed")
        stored = column(result, "energy.kinetic") + self._mass * speed**2 / 2
        air = cumulative_trapezoid(self._drag * np.abs(speed) ** 3, grid.t, initial=0)
        lost = column(result, "energy.dissipated") + column(result, "energy.numerical") + air
        # Each step's torque, times the mean of its first and last speeds.
        power = column(result, "parts.engine.torque")[1:] * (engine[1:] + engine[:-1]) / 2
        work = np.r_[0, grid.h * np.cumsum(power)]
        limit = _LEDGER_SHARE * float(work[-1])
        return Comparison(grid.t, stored - stored[0] + lost, work, limit, "J")


def udds(title: str, folder: Path) -> Case:
    cycle = _find(folder, _UDDS)
    times, speeds = read_table(cycle, {"time|cycSecs": "s", "speed|cycMps": "m/s"})
    keys = example("drive-cycle")
    (driver,), (body,) = keys["components"], keys["bodies"]
    driver["python"] = str(EXAMPLES / driver["python"])
    driver["parameters"]["cycle"] = str(cycle)
    mass = body["mass"] + sum(wheel["mass"] for wheel in keys["wheels"])
    return scene_case(
        name="udds",
        title=title,
        setup="The example drive-cycle.toml, whose driver works throttle, brake, clutch and five "
        "gears, on the Urban Dynamometer Driving Schedule.",
        runs=SCENE.runs,
        **keys,
        duration=float(times[-1]),
        outputs=["bodies.car.speed", "parts.engine.*", "energy.*", "settled"],
        derivation={
            "|Δv| ≤ 2 mph": f"Limit, at every step, about {_UDDS} joined by lines.",
            "∫τ·ω dt = ΔE + M·v²/2 + Q + ∫c·|v|³ dt": (
                "The engine's work goes to spinning parts, the car's speed, the network's losses "
                f"(numerical too) and the air. Limit: {_LEDGER_SHARE} of the work, for the "
                "dampers' heat and the impulse in flight."
            ),
        },
        checks=[
            within(
                "bodies.car.speed", lambda g: np.interp(g.t, times, speeds), 2 * _MPH, plot=True
            ),
            _WholeLedger(mass, body["drag"]),
        ],
    )
