"""A ship, a diesel engine and a paper roll, against the figures that openTorsion gives for them."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from shaftnet.core import ShaftNetwork

from ..._harness.case import Case, NeedsData, link, part
from ..._harness.checks import Values
from ..._harness.rigs import procedure
from ..._harness.traces import Trace
from ..energy.data import figures
from .bars import MODES
from .responses import OVER_RPM

_WITHIN = 1e-3
# Stands for a node with no inertia.
_NOTHING = 1e-12
_LIMIT = {"|Δ| ≤ 0.1 %": "Limit: both solve the same linear equations."}


def _shaft(number: int, shaft: Mapping[str, Any]) -> dict[str, Any]:
    ends = f"node{shaft['a']}", f"node{shaft['b']}"
    if not shaft["inertia"]:
        fields = {key: shaft[key] for key in ("stiffness", "damping")}
        return link(f"shaft{number}", "spring", *ends, **fields)
    # The file has no geometry, so this is a bar with the same stiffness and inertia.
    polar = math.pi / 32
    material = {"shearModulus": shaft["stiffness"] / polar, "density": shaft["inertia"] / polar}
    return link(f"shaft{number}", "bar", *ends, length=1, diameter=1, **material)


def shaft_line(data: Mapping[str, Any]) -> dict[str, Any]:
    """The `parts` and `links` of a file's disks, shafts and gears."""
    nodes = {shaft[end]: [_NOTHING, 0.0] for shaft in data["shafts"] for end in "ab"}
    for each in (*data["disks"], *data["gears"]):
        node = nodes.setdefault(each["node"], [_NOTHING, 0.0])
        node[0] += each["inertia"]
        node[1] += each.get("damping", 0)
    radii = {gear["node"]: gear["radius"] for gear in data["gears"]}
    meshes = [(g["meshes_with"], g["node"]) for g in data["gears"] if g["meshes_with"] is not None]
    return {
        "parts": [part(f"node{n}", inertia=j, damping=c) for n, (j, c) in sorted(nodes.items())],
        "links": [
            *(_shaft(number, shaft) for number, shaft in enumerate(data["shafts"])),
            *(
                link(f"gear{b}", "gear", f"node{a}", f"node{b}", ratio=-radii[b] / radii[a])
                for a, b in meshes
            ),
        ],
    }


def _frequencies(data: Mapping[str, Any]) -> Values:
    def elastic(result: xr.Dataset) -> xr.DataArray:
        return result["frequency"][1 : 1 + len(hz)]

    hz = data["undamped_hz"]
    return Values("natural frequencies", elastic, hz, relative=_WITHIN, units="Hz")


def _response_case(
    name: str, title: str, setup: str, data: Mapping[str, Any], **arguments: Any
) -> Case:
    shafts = [f"links.shaft{number}.torque.sum" for number in range(len(data["shafts"]))]
    # openTorsion's torque is stiffness × windup, without the loss factor's share.
    elastic = 1 / math.hypot(1, arguments.get("loss_factor", 0))
    expected = np.array(data["torque_sum"])
    hardest = int(expected.max(axis=0).argmax())
    reference = data["rpm"], expected[:, hardest]
    trace = Trace(shafts[hardest], units="N.m", over=OVER_RPM, reference=reference)

    def measure(model: Mapping[str, Any], *_: object) -> dict[str, Any]:
        network = ShaftNetwork(**model)
        response = network.forced_response("node0", data["rpm"], **arguments)
        sums = np.transpose([response[shaft].values for shaft in shafts]) * elastic
        drawn = {"rpm": data["rpm"], shafts[hardest]: sums[:, hardest]}
        return {"frequency": network.modes()["frequency"].values, "torque": sums, **drawn}

    return Case(
        name=name,
        title=title,
        setup=setup,
        rig=procedure("its modes and its forced response", measure),
        **shaft_line(data),
        derivation={
            "(K·(1 + iη) − ω²·M + iω·C)·q = u": "Solved by openTorsion 0.3.2 for each harmonic.",
            "T = Σ |k·(q_a − q_b)|": "Each shaft's elastic torque, summed over the orders.",
            **_LIMIT,
        },
        checks=[
            _frequencies(data),
            Values("shaft torques", "torque", expected, relative=_WITHIN, units="N.m", trace=trace),
        ],
    )


def _marine(title: str, folder: Path) -> Case:
    with figures(folder, "torsion/marine_steam_turbine.json") as data:
        blades = {"part": "node0", "order": data["order"], "amplitude": data["amplitudes"]}
        return _response_case(
            "marine_steam_turbine",
            title,
            "Two turbines drive one propeller through reduction gears, and its blades excite them. "
            "Source: Gunter and Chen 2001, example 8.1.",
            data,
            excitations=[blades],
            modal_damping=data["modal_damping_ratio"],
        )


def _diesel(title: str, folder: Path) -> Case:
    with figures(folder, "torsion/diesel_six.json") as data:
        torques = np.array(data["cylinder_torque_re"]) + 1j * np.array(data["cylinder_torque_im"])
        excitations = [
            {"part": f"node{node}", "order": order, "amplitude": own, "phase": order * lead}
            for node, lead in zip(
                data["cylinder_nodes"], np.radians(data["phase_lead_deg"]), strict=True
            )
            for order, own in zip(data["orders"], torques.T, strict=True)
        ]
        return _response_case(
            "diesel_six",
            title,
            "Six cylinders excite a crankshaft and its flywheel with 24 orders each. "
            "Source: doi:10.1243/14644193JMBD126.",
            data,
            excitations=excitations,
            loss_factor=data["loss_factor"],
        )


def _paper_roll(title: str, folder: Path) -> Case:
    with figures(folder, "torsion/paper_roll.json") as data:
        return Case(
            name="paper_roll",
            title=title,
            setup="A geared motor drives a roll whose shafts have distributed inertia.",
            rig=MODES,
            **shaft_line(data),
            derivation={"det(K − ω²·M) = 0": "Its roots, by openTorsion 0.3.2.", **_LIMIT},
            checks=[_frequencies(data)],
        )


CASES = (
    NeedsData("A ship's geared steam turbines", _marine),
    NeedsData("A six-cylinder diesel's crankshaft", _diesel),
    NeedsData("A paper machine's roll", _paper_roll),
)
