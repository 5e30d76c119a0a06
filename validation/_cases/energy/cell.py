"""An equivalent circuit, fitted to the measured pulse test of a Nissan Leaf's cell."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from shaftnet.adapters import read_table
from shaftnet.core import ShaftNetwork
from shaftnet.core._base.arrays import Array
from shaftnet.fmus import export_fmu, simulate_fmu

from ..._harness.case import Case
from ..._harness.checks import Values
from ..._harness.grid import RunSpec
from ..._harness.rigs import Model, procedure
from ..._harness.traces import Trace
from .data import find

_LOG = "energy/leaf_2013_cell_hppc_25C.csv"
_VOLTAGE = "batteries.cell.voltage"
_POINTS, _LIMIT = 21, 0.005
# The fit's step, which keeps it quick, and that of the fitted cell's run.
_COARSE, _STEP = 5.0, 0.5


def _fit_and_run(
    times: Array, amperes: Array, volts: Array, model: Model, folder: Path, _: RunSpec
) -> dict[str, ArrayLike]:
    from shaftnet.studies import fit

    # A row's current has held since the row before.
    inputs = {"cell.current": (np.repeat(times, 2)[1:-1], np.repeat(amperes[1:], 2))}
    fields = [f"cell.voltage[{n + 1}]" for n in range(_POINTS)] + ["cell.resistance"]
    fields += [f"cell.{key}[{n}]" for key in ("rcResistance", "rcTime") for n in (1, 2)]
    # A coarse step blurs a jump of the current, so the fit leaves out the rows next to one.
    jumps = times[:-1][np.abs(np.diff(amperes)) > 1]
    clear = np.abs(times[:, None] - jumps).min(axis=1) > 2 * _COARSE
    measured = {"time": times[clear], _VOLTAGE: volts[clear]}
    with warnings.catch_warnings():
        # No circuit leaves only noise. That widens the intervals, which are not used here.
        warnings.filterwarnings("ignore", "the misfit follows a pattern")
        found = fit(ShaftNetwork(**model), measured, fields, inputs, step=_COARSE, sampling="mean")
    assert found.network is not None
    fmu = export_fmu(found.network, folder / "cell.fmu", runtime="native", platforms=["host"])
    duration = _STEP * np.ceil(times[-1] / _STEP)
    run = simulate_fmu(fmu, duration, _STEP, inputs=inputs, outputs=[_VOLTAGE], sampling="mean")
    fitted = np.interp(times, run["time"], run[_VOLTAGE])
    return {"rms": np.sqrt(np.mean((fitted - volts) ** 2)), "time": times, _VOLTAGE: fitted}


def pulse_test(title: str, folder: Path) -> Case:
    columns = {"time|time_s": "s", "current|current_A": "A", "voltage|voltage_V": "V"}
    times, charging, volts = read_table(find(folder, _LOG), columns)
    drawn = np.cumsum(-charging * np.diff(times, prepend=times[0]))
    # The test ends at the cut-off voltage. The margin keeps the model from running empty there.
    capacity = 1.001 * float(drawn.max())
    # Closer together towards empty, where any cell's voltage bends most.
    charges = np.linspace(0, 1, _POINTS) ** 2
    guesses = np.interp(charges, np.sort(1 - drawn / capacity), np.sort(volts))
    cell = {
        "name": "cell",
        "capacity": capacity,
        "voltage": np.c_[charges, guesses].tolist(),
        "resistance": 1e-3,
        "rcResistance": [1e-3, 1e-3],
        "rcTime": [10, 100],
    }
    return Case(
        name="leaf_cell",
        title=title,
        setup="The reference is a measurement: the pulse test of a 2013 Nissan Leaf's cell at "
        "25 °C, by Wiggins, Allu and Wang of Oak Ridge National Laboratory "
        f"(doi:10.5281/zenodo.2580327). shaftnet.fit finds {_POINTS} open-circuit voltages, a "
        "resistance and two RC pairs, from the guesses below and the rows that are over "
        f"{2 * _COARSE:g} s from a jump of the current. The error is over all {len(times):,} rows, "
        "so it mostly shows a fit and not a prediction.",
        rig=procedure(
            f"a fit, and then one native FMU at steps of {_STEP:g} s",
            partial(_fit_and_run, times, -charging, volts),
        ),
        keys={"batteries": [cell], "maxStep": _COARSE},
        derivation={
            "V = E(q) − R·I − u_1 − u_2,  τ_k·u_k′ = R_k·I − u_k": "The circuit.",
            f"rms(V − V_measured) ≤ {_LIMIT * 1e3:g} mV": f"Limit, over every row of {_LOG}.",
        },
        checks=[
            Values(
                "rms error of the voltage",
                "rms",
                0,
                absolute=_LIMIT,
                units="V",
                trace=Trace(_VOLTAGE, units="V", reference=(times, volts)),
            )
        ],
    )
