"""Shares a scene's joints, winches and meshes among its networks, and wires their ports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from shaftnet.core import ModelError, Part
from shaftnet.core._base.errors import suggest
from shaftnet.core._coupling.joint_ports import JOINT_KINDS, PORT_SUFFIX
from shaftnet.core._declaration.element import written_fields
from shaftnet.core._model.port_lists import BODY_PORTS, UNAVAILABLE_JOINTS
from shaftnet.core._network import model_of

from ..._master.task import Endpoint
from ..keys import entries_under
from ..subsystems import Data, PublicVariable, Subsystem, network_subsystem
from .shafts import MODEL_FIELDS, End, Shaft
from .vehicles import BODIES, bodies_subsystem

_PORT_KINDS = {"hinge": "hinge", "prismatic": "slider"}
_OTHER_LISTS = ("bodies", "markers", "wheels", "winches", "meshes")
_MOTION_FIELDS = (
    "connected",
    "position",
    "speed",
    "receivedTime",
    "acceleration",
    "inverseInertia",
)
_JOINT_FIELDS = ("received", "hasLow", "hasHigh", "low", "high")
# The mass (kg) of a slider's part that states none. It matters only while the joint is off.
_LIGHT_SLIDER = 0.001
_GROUPS = {"rope": "winches", "mesh": "meshes"}


def _named(scene: Data, key: str) -> dict[str, Data]:
    """The entries of one list, by name. The bodies' own check reports those that have none."""
    return {e["name"]: e for e in entries_under(scene, key) if isinstance(e.get("name"), str)}


class _BodyEnd(End):
    def output(self, field: str) -> str:
        return f"ports.{self.port}.{field}"


class _JointShaft(Shaft):
    mismatch_hint = (
        "the bodies did not move as they foretold, as in an impact, so the network's ledger lacks "
        "that; read the joint's own state there, or shorten the step"
    )
    chatter_hint = "the bodies' motion changes much within a step; shorten the step"

    @property
    def label(self) -> str:
        return f"joint {self.name}"


class JointWiring:
    """Hands each joint to the first network that names it. A winch goes with its drum, and the
    meshes go to the first network that has a joint."""

    def __init__(self, scene: Data) -> None:
        self._scene = scene
        self._joints = _named(scene, "joints")
        self._other_names = {name for key in _OTHER_LISTS for name in _named(scene, key)}
        self.ports: dict[str, list[dict[str, str]]] = {}

    def attach(self, network: str, data: Data) -> dict[str, Any]:
        """The network's model, with the body ports that its parts give it."""
        if stated := [key for key in (BODY_PORTS, UNAVAILABLE_JOINTS) if key in data]:
            raise ModelError(f"{stated[0]}: a scene adds this itself; leave it out")
        if not isinstance(data.get("parts"), list | tuple):
            return dict(data)
        parts = [written_fields(p) if isinstance(p, Part) else p for p in data["parts"]]
        taken = {port["name"] for ports in self.ports.values() for port in ports}
        own: dict[str, str] = {}
        unavailable, problems = {}, []
        for number, part in enumerate(parts):
            if not isinstance(part, Mapping) or not isinstance(joint := part.get("joint"), str):
                continue
            label = f"{Part.label(part.get('name'))}: joint = {joint!r}"
            kind = _PORT_KINDS.get(str(self._joints.get(joint, {}).get("kind")))
            if joint not in self._joints and joint not in self._other_names:
                problems.append(f"{label}: no such joint; {suggest(joint, self._joints)}")
            elif kind is None or joint in taken:
                unavailable[joint] = "jointTaken" if kind else "notAHinge"
            elif kind == "hinge" and "mass" in part:
                problems.append(f"{label}: a part with a `mass` cannot turn; remove that")
            elif joint not in own:
                own[joint] = kind
                if kind == "slider":
                    parts[number] = {"mass": _LIGHT_SLIDER, **part}
        if problems:
            raise ModelError(*problems)
        if own:
            self.ports[network] = self._with_transmissions(own)
        ports = self.ports.get(network, [])
        return {**data, "parts": parts, BODY_PORTS: ports, UNAVAILABLE_JOINTS: unavailable}

    def _with_transmissions(self, joints: Mapping[str, str]) -> list[dict[str, str]]:
        winches = _named(self._scene, "winches").items()
        kinds = [
            *joints.items(),
            *((n, "rope") for n, w in winches if str(w.get("drum")) in joints),
        ]
        if not self.ports:
            kinds += [(name, "mesh") for name in _named(self._scene, "meshes")]
        return [{"name": name, "kind": kind} for name, kind in kinds]

    def _name_problems(self) -> Iterator[str]:
        """Joints, winches and meshes name their ports, so none may share a name."""
        joints, winches, meshes = (_named(self._scene, k) for k in ("joints", "winches", "meshes"))
        for name in (*winches, *meshes):
            if name in joints or (name in winches and name in meshes):
                yield f"name = {name!r}: give each joint, winch and mesh its own name"

    def wires(self) -> Iterator[tuple[Endpoint, Endpoint]]:
        """Each input with the output that feeds it."""
        for network, ports in self.ports.items():
            for earlier, port in enumerate(ports):
                name, is_joint = port["name"] + PORT_SUFFIX, port["kind"] in JOINT_KINDS
                jacobian = (f"lever{n}" for n in range(1, earlier + 1))
                for field in (*_MOTION_FIELDS, *jacobian, *_JOINT_FIELDS * is_joint):
                    yield (network, f"{name}.{field}"), (BODIES, f"ports.{name}.{field}")
                for field in MODEL_FIELDS * is_joint:
                    yield (BODIES, f"{name}.{field}"), (network, f"shafts.{name}.{field}")

    def shafts(self) -> list[Shaft]:
        """Each joint that has a part, as a shaft from the network to the bodies."""
        return [
            _JointShaft(port["name"], (End(network, name, None), _BodyEnd(BODIES, name, None)))
            for network, ports in self.ports.items()
            for port in ports
            if port["kind"] in JOINT_KINDS
            for name in [port["name"] + PORT_SUFFIX]
        ]

    def with_ports(
        self, subsystems: Mapping[str, Subsystem], scene: Data, wheels: Sequence[Data]
    ) -> dict[str, Subsystem]:
        """Call this once all networks are attached. It gives the bodies their ports, and starts
        each part that states no speed at the speed of its joint."""
        subsystems = dict(subsystems)
        if problems := list(self._name_problems()):
            raise ModelError(*problems)
        if not self.ports or BODIES not in subsystems:
            return subsystems
        subsystems[BODIES], speeds = bodies_subsystem(
            {**scene, "ports": [*self.ports.values()]}, wheels
        )
        for name in self.ports.keys() & subsystems.keys():
            network = subsystems[name].network
            assert network
            model = model_of(network)
            part_of = model.joint_parts()
            stated = {
                p.name for p in model.parts if (p.initial_speed, p.driven_speed) != (None, None)
            }
            if changes := {
                part: {"initial_speed": speed}
                for joint, part in part_of.items()
                if part not in stated and (speed := speeds[joint + PORT_SUFFIX])
            }:
                subsystems[name] = network_subsystem(name, model.overlaid(changes).as_data())
        return subsystems

    def losses(self, subsystems: Mapping[str, Subsystem]) -> dict[str, PublicVariable]:
        """The heat of each rope's and mesh's impacts, which the network that solves it reports."""
        losses = {}
        for network, ports in self.ports.items():
            for port in ports if network in subsystems else ():
                own_name = f"ports.{port['name']}{PORT_SUFFIX}.loss"
                if group := _GROUPS.get(port["kind"]):
                    own = subsystems[network].variables[own_name]
                    loss = replace(own, group=group, owner=(port["name"],), is_internal=False)
                    losses[loss.name] = PublicVariable(loss, (network, own_name))
        return losses
