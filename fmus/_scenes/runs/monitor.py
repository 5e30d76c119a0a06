"""A member that judges the couplings step by step, for the runs that keep no traces."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic.alias_generators import to_snake

from shaftnet.adapters._common.c_model import CModel, Kind
from shaftnet.core._base.variable import Variable

from ..._master.members import native_member
from ..._master.task import Endpoint, Task
from ..layout.check import Layout
from ..wiring.vehicles import BODIES
from .coupling_errors import BODY_FIELDS, LIMITS, NETWORK_FIELDS, SHORTER_STEP

# No name that a user gives holds a dot.
MONITOR = "scene.couplings"
_KIND = Kind("monitor", __package__)
_VEHICLE, _PORT, _SHAFT = "sn_watched_vehicle", "sn_watched_port", "sn_watched_shaft"


def monitor_model(data: Mapping[str, Any]) -> CModel:
    """From the `data` of a Monitor."""
    variables = [Variable(name, "input") for name in data["inputs"]]
    variables += (
        Variable(name, "output", is_integer=True, discrete=True, alarms=(text,))
        for name, (_, text) in data["alarms"].items()
    )
    places = [*data["inputs"].values(), *(place for place, _ in data["alarms"].values())]
    return CModel(_KIND, data["numbers"], {}, variables, places)


class Monitor:
    """`step` is the longest that the scene takes (s), and `own_steps` are those of its members."""

    def __init__(self, layout: Layout, step: float, own_steps: Mapping[str, float]) -> None:
        sources: dict[int, Endpoint] = {}
        alarms: dict[int, str] = {}
        first = 0
        for vehicle in layout.vehicles:
            alarms[first] = (
                f"the network and the body disagree at the ports of {vehicle.body!r}, by over a "
                f"tenth of their work or travel; `simulate` shows where; {SHORTER_STEP}"
            )
            ports = first + _KIND.place(_VEHICLE, "ports")
            sources.update(_port_sources(vehicle.network or "", vehicle.ports, ports))
            first += _KIND.length(_VEHICLE)
        # Sides that step at different times would seem to chatter.
        shafts = [s for s in layout.shafts if not any(end.fmu in own_steps for end in s.ends)]
        for shaft in shafts:
            alarms[first] = f"{shaft.label}: it chatters: {shaft.chatter_hint}"
            for end, member in zip(shaft.ends, ("near_angle", "far_angle"), strict=True):
                sources[first + _KIND.place(_SHAFT, member)] = end.fmu, end.output("angle")
            first += _KIND.length(_SHAFT)
        numbers = {"vehicle_count": len(layout.vehicles), "shaft_count": len(shafts), **LIMITS}
        # Plain data, which a Python-runtime FMU stores.
        self.data: dict[str, Any] = {
            "numbers": numbers | {"longest_delay": 2.0 * max([step, *own_steps.values()])},
            "inputs": {f"{MONITOR}.input{place}": place for place in sources},
            "alarms": {f"{MONITOR}.alarm{place}": (place, text) for place, text in alarms.items()},
        }
        self.model = monitor_model(self.data)
        self.alarms = [variable for variable in self.model.variables if variable.alarms]
        wires = dict(zip(self.data["inputs"], sources.values(), strict=True))
        # It comes after the scene's own, unless there is nothing to watch.
        self.tasks = [Task(MONITOR, native_member(self.model), {}, sources=wires)] if alarms else []


def _port_sources(network: str, ports: Sequence[str], first: int) -> Iterator[tuple[int, Endpoint]]:
    sides = ("network", network, NETWORK_FIELDS), ("body", BODIES, BODY_FIELDS)
    for number, port in enumerate(ports):
        for side, fmu, fields in sides:
            for field in fields:
                place = _KIND.place(_PORT, f"{side}.{to_snake(field)}")
                yield first + number * _KIND.length(_PORT) + place, (fmu, f"ports.{port}.{field}")
