"""The variables of bodies, their ports and their wheels, and their places in c/bodies.h."""

from dataclasses import replace

from shaftnet.core._base.variable import ENERGY, OF_BODIES

from .._common.c_model import Kind, PlacedVariables
from .._common.variable_list import counter, flag, internal, live, output, switch
from .initial_pose import InitialPose
from .media import Air
from .model import Body, BodyModel, Suspension
from .ports import AXES, LINEAR, PortUnits

# By the member of sn_body_state that they fill.
_BODY_OUTPUTS = {
    "motion.centre": [output(a, "m", f"Centre of mass along the world's {a}") for a in "xyz"],
    "roll": [output("roll", "rad", "Angle about its x; the right side goes down")],
    "pitch": [output("pitch", "rad", "Angle about its y; the nose goes down")],
    "yaw": [output("yaw", "rad", "Angle about the world's z, to the left; unwrapped")],
    "own_velocity": [
        output("speed", "m/s", "Velocity along its own x"),
        output("sideSpeed", "m/s", "Velocity along its own y"),
        output("upSpeed", "m/s", "Velocity along its own z"),
    ],
    "motion.spin": [
        output("rollRate", "rad/s", "Spin about its own x"),
        output("pitchRate", "rad/s", "Spin about its own y"),
        output("yawRate", "rad/s", "Spin about its own z"),
    ],
    "motion.velocity": [
        output(f"velocity{a.upper()}", "m/s", f"Velocity along the world's {a}") for a in "xyz"
    ],
}
_WHEEL_OUTPUTS = (
    output("load", "N", "Force normal to the ground; 0 off it"),
    output("groundGrip", None, "The ground's grip under the wheel"),
    output("compression", "m", "Rise of the hub from its stated position"),
    output("steerAngle", "rad", "Turn to the left in all: `steer`, the steering's and toe"),
    output("inclination", "rad", "Camber to the ground, with its top to the right"),
)
_ALIGNING = live("aligningMoment", "N.m", "Of its tyre, about the ground's normal, to the left")
_TYRE_FORCES = (
    live("force", "N", "Of the ground on it, along its heading"),
    live("sideForce", "N", "Of the ground on it, to its left"),
)
_LEVERS = {
    direction: [
        internal(
            output(
                f"{direction}{axis.capitalize()}",
                None if units is LINEAR else "m",
                f"Speed of the contact point {direction} the wheel, per unit of the {axis} port's",
            )
        )
        for axis, units in AXES.items()
    ]
    for direction in ("along", "across")
}

# The inputs that switch a body and move it, in the order of sn_body_orders.
ORDERS = ("active", "place", "x", "y", "z", "roll", "pitch", "yaw")
WIND = tuple(f"air.flow{a}" for a in "XYZ")


def place_air(listing: PlacedVariables, model: BodyModel, first: int) -> None:
    if model.air or any(body.drag or body.downforce for body in model.bodies):
        flow = [
            live(f"flow{a.upper()}", "m/s", f"The air's velocity along the world's {a}", start)
            for a, start in zip("xyz", (model.air or Air()).flow, strict=True)
        ]
        listing.place("", "air", flow, "sn_common_state", first, "flow")


def place_spin_alarm(listing: PlacedVariables, first: int) -> None:
    cause = (
        "a body spins too fast for the shortest sub-step, a 4,096th of `maxSubStep`, so its "
        "precession and tumbling are not accurate; lower `maxSubStep`"
    )
    alarm = counter("spinAlarm", "1 once a body has spun too fast for the shortest sub-step")
    listing.place("", "", [replace(alarm, alarms=(cause,))], "sn_common_state", first)


def place_ledger(listing: PlacedVariables, first: int) -> None:
    stored = [
        output("kinetic", "J", "Energy in the moving bodies"),
        output("potential", "J", "Energy of their weight, above z = 0"),
        output("elastic", "J", "Energy in springs, struts, tyres and soft bodies"),
    ]
    cause = (
        "the sub-steps have made over 2 % or lost over 5 % of the energy in play, as "
        "`energy.bodies.numerical` shows, so the motion is not accurate; lower `maxSubStep`"
    )
    alarm = counter("alarm", "1 once the numerical error is a real share of the energy in play")
    flows = [
        output("supplied", "J", "Work so far by inputs, actuators, motors, wind and networks"),
        output("exchanged", "J", "The part of that which networks and their tyres did"),
        output("dissipated", "J", "Heat so far in dampers, friction, drag, impacts and breaks"),
        output("numerical", "J", "Energy that the sub-steps removed so far, less what they made"),
        replace(alarm, alarms=(cause,)),
    ]
    listing.place(ENERGY, OF_BODIES, stored, "sn_body_ledger", first, "stored")
    listing.place(ENERGY, OF_BODIES, flows, "sn_body_ledger", first)


def place_body(listing: PlacedVariables, body: Body, first: int) -> None:
    forces = [
        live(f"force{a.upper()}", "N", f"Force at the centre of mass along the world's {a}", start)
        for a, start in zip("xyz", body.force, strict=True)
    ]
    torques = [
        live(f"torque{a.upper()}", "N.m", f"Torque about the world's {a}", start)
        for a, start in zip("xyz", body.torque, strict=True)
    ]
    if not body.static:
        listing.place("", body.name, forces, "sn_body_state", first, "applied_force")
        listing.place("", body.name, torques, "sn_body_state", first, "applied_torque")
    for member, outputs in _BODY_OUTPUTS.items():
        listing.place("bodies", body.name, outputs, "sn_body_state", first, member)


def place_orders(listing: PlacedVariables, start: InitialPose, first: int) -> None:
    pose = zip(
        ORDERS[2:], (*["m"] * 3, *["rad"] * 3), (*start.position, *start.angles), strict=True
    )
    orders = [
        switch("active", "While false, it stands still and meets nothing", start.body.active),
        switch("place", "Turning it on puts it at rest, at all six of `x` to `yaw`", False),
        *(
            live(n, unit, f"A change of this sets its `{n}` at once", float(v))
            for n, unit, v in pose
        ),
    ]
    listing.place("", start.body.name, orders, "sn_body_state", first, "given")


def place_vehicle(listing: PlacedVariables, body: Body, first: int) -> None:
    if body.steering:
        meaning = "Turn of the steering wheel, to the left"
        angle = live("steeringAngle", "rad", meaning, body.steering.angle)
        torque = output("steeringTorque", "N.m", "That holds the steering wheel, to the left")
        listing.place("", body.name, [angle], "sn_body_state", first)
        listing.place("bodies", body.name, [torque], "sn_body_state", first)
    causes = (
        f"a wheel of {body.name!r} jumped over a bump or a dip of the road within one sub-step; "
        "lower `maxSubStep`",
        f"{body.name!r} has overturned, but its wheels still carry it and grip as if it were "
        "upright; ignore its motion from here on",
    )
    meaning = "The worst so far: 0 sound, 1 a sub-step jumped a bump or a dip, 2 it overturned"
    alarm = replace(counter("alarm", meaning), alarms=causes)
    listing.place("bodies", body.name, [alarm], "sn_body_state", first)


def place_ports(listing: PlacedVariables, kind: Kind, body: Body, first: int) -> None:
    """`first` is the place of the body's state."""
    first += kind.place("sn_body_state", "ports")
    for number, (axis, units) in enumerate(AXES.items()):
        _place_port(
            listing, f"{body.name}.{axis}", units, first + number * kind.length("sn_body_port")
        )


def _place_port(listing: PlacedVariables, name: str, units: PortUnits, first: int) -> None:
    inputs = (
        live("sent", units.impulse, "Running total of the impulse sent to the port"),
        live("sentTime", "s", "Running total of the time that `sent` covers"),
    )
    outputs = (
        flag("connected", "True: the other outputs can be relied on"),
        output("inverseInertia", units.inverse_inertia, "Speed gained per unit impulse"),
        output("received", units.impulse, "Running total of the impulse applied"),
        output("receivedTime", "s", "Running total of the time that `received` covers"),
        output("speed", units.speed, "Generalised speed"),
        output("acceleration", units.acceleration, "From all forces but the ports'"),
        output("position", units.position, "Integral of the speed"),
        output("work", "J", "Running total of the work done through the port"),
    )
    for group, fields in (("", inputs), ("ports", outputs)):
        listing.place(group, name, [*map(internal, fields)], "sn_body_port", first)


def place_wheel(
    listing: PlacedVariables, model: BodyModel, body: Body, wheel: Suspension, first: int
) -> None:
    # Each costs a wire, so a wheel has only those that it uses.
    fed = [_ALIGNING]
    is_steered = body.steering and wheel.name in body.steering.wheels
    if is_steered or any(axle.jacks and wheel.name in axle.wheels for axle in model.axles):
        fed += _TYRE_FORCES
    if body.wheel_moments:
        fed.append(live("spin", "rad/s", "About its axle", body.initial_speed / wheel.radius))
    listing.place("", wheel.name, [*map(internal, fed)], "sn_wheel_state", first)
    steer = live("steer", "rad", "Turn about the body's z, to the left", wheel.steer)
    listing.place("", wheel.name, [steer], "sn_wheel_state", first)
    listing.place("wheels", wheel.name, _WHEEL_OUTPUTS, "sn_wheel_state", first)
    for member, levers in _LEVERS.items():
        listing.place("wheels", wheel.name, levers, "sn_wheel_state", first, member)
