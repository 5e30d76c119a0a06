"""A network as the MuJoCo model that comes closest to its rigid links and dry friction."""

import xml.etree.ElementTree as ET
from collections.abc import Mapping

from shaftnet import Clutch, Differential, Gear, Link, ShaftNetwork

from .._harness.scene import STEP

# As hard as MuJoCo allows: the highest impedance, and the shortest stable time constant.
_IMPEDANCE = "0.9999 0.9999 0.001"
_REFERENCE = f"{2 * STEP} 1"


def _add(parent: ET.Element, tag: str, **attributes: object) -> ET.Element:
    return ET.SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})


def _add_tendon(
    tendons: ET.Element, name: str, shares: Mapping[str, float], friction: float = 0
) -> None:
    tendon = _add(tendons, "fixed", name=name, frictionloss=friction)
    for joint, share in shares.items():
        _add(tendon, "joint", joint=joint, coef=share)


def _add_link(link: Link, tendons: ET.Element, equalities: ET.Element) -> None:
    match link:
        case Gear():
            law = f"0 {link.ratio} 0 0 0"
            _add(equalities, "joint", name=link.name, joint1=link.a, joint2=link.b, polycoef=law)
        case Clutch():
            _add_tendon(tendons, link.name, {link.a: 1, link.b: -1}, link.capacity * link.engage)
        case Differential(locked=False, preload=0, bias=1, damping=0):
            side = -link.ratio / 2
            _add_tendon(tendons, link.name, {link.input: 1, link.a: side, link.b: side})
            _add(equalities, "tendon", tendon1=link.name)
        case _:
            raise ValueError(f"link {link.name!r} has no MuJoCo form here; write the scene's MJCF")


def mjcf_of(network: ShaftNetwork) -> str:
    root = ET.Element("mujoco")
    option = _add(root, "option", timestep=STEP, gravity="0 0 0", noslip_iterations=10)
    _add(option, "flag", contact="disable")
    defaults = _add(root, "default")
    _add(defaults, "equality", solimp=_IMPEDANCE, solref=_REFERENCE)
    for tag in ("joint", "tendon"):
        _add(defaults, tag, solimpfriction=_IMPEDANCE, solreffriction=_REFERENCE)
    world, tendons, equalities, motors = (
        _add(root, tag) for tag in ("worldbody", "tendon", "equality", "actuator")
    )
    for part in network.parts:
        body = _add(world, "body")
        inertia = " ".join([str(part.inertia)] * 3)
        _add(body, "inertial", pos="0 0 0", mass=1, diaginertia=inertia)
        friction = part.friction + part.brake
        _add(body, "joint", name=part.name, frictionloss=friction, damping=part.damping)
        if part.curve or part.torque:
            _add(motors, "motor", name=part.name, joint=part.name)
    for link in network.links:
        _add_link(link, tendons, equalities)
    return ET.tostring(root, encoding="unicode")
