"""Shares a scene's joints, winches and meshes among its networks, and wires their ports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shaftnet.core import ModelError, Part
from shaftnet.core._base.errors import suggest
from shaftnet.core._coupling.joint_ports import JOINT_KINDS, PORT_SUFFIX
from shaftnet.core._model.port_lists import BODY_PORTS, UNAVAILABLE_JOINTS
from shaftnet.core._network import model_of

from ..._master.task import Address
from ..fmus import Member, PublicVariable, network_member
from .shafts import MODEL_FIELDS, End, Shaft
from .vehicles import BODIES, bodies_member

Table = Mapping[str, Any]

_PORT_KINDS = {"hinge": "hinge", "prismatic": "slider"}
_NAMED = ("bodies", "markers", "wheels", "winches", "meshes")
_MOTION = ("connected", "position", "speed", "receivedTime", "acceleration", "inverseInertia")
_JOINT = ("received", "hasLow", "hasHigh", "low", "high")
# What a slider's part has if it states no mass. It counts only while the joint is off.
_LIGHT_SLIDER = 0.001
_GROUPS = {"rope": "winches", "mesh": "meshes"}


def _named(scene: Table, key: str) -> dict[str, Table]:
    """The named tables of one list, by name. The bodies' own check reports any others."""
    entries = scene.get(key)
    tables = (
        (e for e in entries if isinstance(e, Mapping)) if isinstance(entries, list | tuple) else ()
    )
    return {table["name"]: table for table in tables if isinstance(table.get("name"), str)}


@dataclass(frozen=True)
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

    def __init__(self, scene: Table) -> None:
        self._scene = scene
        self._joints = _named(scene, "joints")
        self._other_names = {name for key in _NAMED for name in _named(scene, key)}
        self.ports: dict[str, list[dict[str, str]]] = {}

    def attach(self, network: str, data: Table) -> dict[str, Any]:
        """The network's model, with the body ports that its parts give it."""
        if stated := [key for key in (BODY_PORTS, UNAVAILABLE_JOINTS) if key in data]:
            raise ModelError(f"{stated[0]}: a scene adds this itself; leave it out")
        if not isinstance(data.get("parts"), list | tuple):
            return dict(data)
        parts = [p.stated_fields() if isinstance(p, Part) else p for p in data["parts"]]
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

    def wires(self) -> Iterator[tuple[Address, Address]]:
        """Each input with the output that feeds it."""
        for network, ports in self.ports.items():
            for earlier, port in enumerate(ports):
                name, is_joint = port["name"] + PORT_SUFFIX, port["kind"] in JOINT_KINDS
                levers = (f"lever{n}" for n in range(1, earlier + 1))
                for field in (*_MOTION, *levers, *_JOINT * is_joint):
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
        self, members: Mapping[str, Member], scene: Table, wheels: Sequence[Table]
    ) -> dict[str, Member]:
        """Call this once all networks are attached. It gives the bodies their ports, and starts
        each part that states no speed at the speed of its joint."""
        members = dict(members)
        if problems := list(self._name_problems()):
            raise ModelError(*problems)
        if not self.ports or BODIES not in members:
            return members
        members[BODIES], speeds = bodies_member({**scene, "ports": [*self.ports.values()]}, wheels)
        for name in self.ports.keys() & members.keys():
            network = members[name].network
            assert network
            model = model_of(network)
            part_of = model.ports.joint_parts(model.parts)
            stated = {
                p.name for p in model.parts if (p.initial_speed, p.driven_speed) != (None, None)
            }
            if changes := {
                part: {"initial_speed": speed}
                for joint, part in part_of.items()
                if part not in stated and (speed := speeds[joint + PORT_SUFFIX])
            }:
                members[name] = network_member(name, model.overlaid(changes).as_data())
        return members

    def losses(self, members: Mapping[str, Member]) -> dict[str, PublicVariable]:
        """The heat of each rope's and mesh's impacts, which the network that solves it reports."""
        losses = {}
        for network, ports in self.ports.items():
            for port in ports if network in members else ():
                own_name = f"ports.{port['name']}{PORT_SUFFIX}.loss"
                if group := _GROUPS.get(port["kind"]):
                    own = members[network].variables[own_name]
                    loss = replace(own, group=group, owner=(port["name"],), is_internal=False)
                    losses[loss.name] = PublicVariable(loss, (network, own_name))
        return losses
