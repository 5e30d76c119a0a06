"""A scene's ground, bodies, wheels and markers: their tables, and the checked model."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Annotated, Any, ClassVar

from pydantic.alias_generators import to_camel

from shaftnet.core._base.doubts import warn
from shaftnet.core._base.errors import suggest
from shaftnet.core._declaration.checker import Checker, entry_at
from shaftnet.core._declaration.document import Key, ListOf, Nested, Table
from shaftnet.core._declaration.element import Element
from shaftnet.core._declaration.fields import Interval, Name, Names, Number, Switch, Vector, Word
from shaftnet.core._declaration.sizes import degrees_for_radians

from .curves import Points, Tabulated
from .media import Air

# What `size` lists for each shape. Cylinders and capsules lie along z.
SIZES = {
    "box": ("length", "width", "height"),
    "sphere": ("radius",),
    "cylinder": ("radius", "length"),
    # The length is that between the centres of its two caps.
    "capsule": ("radius", "length"),
}


def half_sizes(shape: str, size: Sequence[float]) -> list[float]:
    """Three distances from the centre, padded with zeros."""
    halves = [
        value if measure == "radius" else value / 2
        for measure, value in zip(SIZES[shape], size, strict=True)
    ]
    return [*halves, 0.0, 0.0][:3]


def solid_inertia(shape: str, size: Sequence[float], mass: float) -> tuple[float, float, float]:
    """Principal moments at uniform density."""
    if shape == "box":
        x, y, z = (mass * side * side / 12 for side in size)
        return y + z, x + z, x + y
    radius, length = size[0], 0.0 if shape == "sphere" else size[1]
    tube = mass if shape == "cylinder" else mass * length / (length + 4 * radius / 3)
    caps = mass - tube
    axial = (tube / 2 + 2 * caps / 5) * radius * radius
    # A hemisphere's centre of mass is 3r/8 from its flat face.
    across = tube * (3 * radius * radius + length * length) / 12 + caps * (
        2 * radius * radius / 5 + length * length / 4 + 3 * length * radius / 8
    )
    return across, across, axial


def reach(shape: str, size: Sequence[float], direction: Sequence[float]) -> float:
    """How far the solid extends along a unit vector given in its own axes."""
    x, y, z = map(abs, direction)
    first, second, third = half_sizes(shape, size)
    if shape == "box":
        return first * x + second * y + third * z
    return first * (math.hypot(x, y) if shape == "cylinder" else 1) + second * z


STANDARD_GRAVITY = 9.81
# Drag and the direction of the ports' force are worked out at least this often.
LONGEST_TICK = 1 / 30
WORLD = "world"
_STARTING = ("initial_speed", "initial_velocity", "initial_spin")
_MOVING = (*_STARTING, "force", "torque", "drag", "downforce", "soft")
_MOST_PARTICLES = 216
_ZERO = (0.0, 0.0, 0.0)
ROUGHNESS_CLASSES = tuple("ABCDEFGH")
# In rad. A toe or a camber beyond this was surely meant in degrees.
_MOST_ALIGNMENT = 0.35


class WorldSettings(Element):
    gravity: Annotated[float, Number("Acceleration of free fall, along -z", "m/s2", minimum=0)] = (
        STANDARD_GRAVITY
    )
    max_sub_step: Annotated[
        float, Number("Longest step of the rigid-body engine; at most 1/30", "s", minimum=1e-6)
    ] = 1 / 240


class Roughness(Element):
    """Random heights along x, with the spectrum of ISO 8608."""

    iso_class: Annotated[str, Word("A is a new motorway, and D a bad lane", ROUGHNESS_CLASSES)]
    seed: Annotated[
        float, Number("Picks one road of that class", minimum=0, maximum=2**32 - 1, integer=True)
    ] = 0
    length: Annotated[
        float, Number("The road repeats after this", "m", minimum=100, maximum=50_000)
    ] = 1000.0


def _heights(meaning: str, *, takes_grid: bool = False) -> Tabulated:
    return Tabulated(meaning, unit="m", takes_grid=takes_grid, takes_jumps=True)


class Ground(Element):
    """A plane through the origin, and the heights of the road above it."""

    grade: Annotated[float, Number("Rise over run along +x")] = 0.0
    bank: Annotated[float, Number("Rise over run along +y")] = 0.0
    height: (
        Annotated[Points, _heights("Height of the road over x, or x and y", takes_grid=True)] | None
    ) = None
    left: Annotated[Points, _heights("Further height over x, under left wheels")] | None = None
    right: Annotated[Points, _heights("Further height over x, under right wheels")] | None = None
    roughness: Annotated[Roughness, Nested("Further heights, at random", Roughness)] | None = None
    grip: Annotated[float, Number("Factor on every tyre's friction", minimum=0)] = 1.0

    @classmethod
    def label(cls, name: object) -> str:
        return "the ground"

    @property
    def normal(self) -> tuple[float, float, float]:
        length = math.hypot(1, self.grade, self.bank)
        return -self.grade / length, 0.0 - self.bank / length, 1 / length

    @property
    def is_uneven(self) -> bool:
        return bool(self.height or self.left or self.right or self.roughness)

    def plane_at(self, x: float, y: float) -> float:
        return self.grade * x + self.bank * y


class Patch(Element):
    """A rectangle of the ground, seen from above, with its own grip."""

    x: Annotated[Sequence[float], Interval("From and to; endless if unset", "m")] | None = None
    y: Annotated[Sequence[float], Interval("From and to; endless if unset", "m")] | None = None
    grip: Annotated[float, Number("Replaces the ground's grip here", minimum=0)]

    @classmethod
    def label(cls, name: object) -> str:
        return "a patch of the ground"


class Softness(Element):
    """An elastic solid, as a grid of particles."""

    young: Annotated[float, Number("Young's modulus", "Pa", positive=True)]
    poisson: Annotated[float, Number("Poisson's ratio; under 0.5", minimum=0)] = 0.3
    damping: Annotated[float, Number("Damping over stiffness", "s", minimum=0)] = 0.01
    particles: Annotated[
        Sequence[float], Vector(f"How many along x, y and z; at most {_MOST_PARTICLES} in all")
    ] = (3, 3, 3)

    def conflicts(self) -> Iterator[str]:
        if self.poisson >= 0.5:
            yield f"poisson = {self.poisson:g}: give less than 0.5"
        counts = self.particles
        if any(n < 2 or n % 1 for n in counts) or math.prod(counts) > _MOST_PARTICLES:
            yield (
                f"particles = {list(counts)}: give whole numbers of 2 or more, "
                f"whose product is at most {_MOST_PARTICLES}"
            )


class Steering(Element):
    """A steering wheel, and the wheels that it turns."""

    wheels: Annotated[Sequence[str], Names("The wheels that it turns")]
    ratio: Annotated[
        float, Number("Its angle over that of a wheel on the centre line", positive=True)
    ] = 1.0
    ackermann: Annotated[
        float,
        Number("1 turns the wheels about one centre; 0 keeps them parallel", minimum=-2, maximum=2),
    ] = 1.0
    trail: Annotated[
        float, Number("Distance of the contact point behind the steering axis", "m")
    ] = 0.02
    angle: Annotated[float, Number("Its turn to the left at the start", "rad")] = 0.0

    def conflicts(self) -> Iterator[str]:
        if abs(self.angle) > math.pi * self.ratio:
            yield (
                f"angle = {self.angle:g}: turns its wheels past half a turn; give it in rad, or "
                f'write "{self.angle:g} deg"'
            )

    def leads(self, wheels: Sequence["Suspension"]) -> dict[str, float]:
        """How far each steered wheel is ahead of the others, or else of the centre of mass."""
        pivot = fmean([w.position[0] for w in wheels if w.name not in self.wheels] or [0.0])
        return {w.name: w.position[0] - pivot for w in wheels if w.name in self.wheels}


class Body(Element):
    """A rigid body. Its frame is at its centre of mass, along its principal axes."""

    noun: ClassVar[str] = "a body"

    name: Annotated[str, Name('A name that no other body, wheel or marker has; not "world"')]
    mass: Annotated[
        float,
        Number("Mass, without that of its wheels; required unless static", "kg", positive=True),
    ] = 0.0
    static: Annotated[
        bool, Switch("Fixes it to the world; it then needs no inertia and takes no forces")
    ] = False
    active: Annotated[
        bool, Switch("While false, it stands still, meets nothing and is joined to nothing")
    ] = True
    soft: Annotated[Softness, Nested("Makes it an elastic box", Softness)] | None = None
    inertia: (
        Annotated[
            Sequence[float],
            Vector("Moments about its x, y and z; the shape's if unset", "kg.m2", positive=True),
        ]
        | None
    ) = None
    shape: Annotated[
        str,
        Word("The solid that `size` measures; a cylinder or capsule lies along z", tuple(SIZES)),
    ] = "box"
    size: (
        Annotated[
            Sequence[float],
            Vector(
                "A box's [length, width, height], a sphere's [radius], or else [radius, length] "
                "without the caps; if unset it has no shape",
                "m",
                lengths=(1, 2, 3),
                positive=True,
            ),
        ]
        | None
    ) = None
    collides: Annotated[bool, Switch("Whether its shape meets the ground and other shapes")] = True
    friction: Annotated[
        float,
        Number("Friction coefficient of its shape; between two, the larger counts", minimum=0),
    ] = 0.6
    drag: Annotated[
        float, Number("Air drag over airspeed squared, at the centre of mass", "N.s2/m2", minimum=0)
    ] = 0.0
    downforce: Annotated[
        float, Number("Air's force along its -z, over forward airspeed squared", "N.s2/m2")
    ] = 0.0
    pressure_centre: Annotated[
        float, Number("How far ahead of the centre of mass the downforce acts", "m")
    ] = 0.0
    steering: Annotated[Steering, Nested("Turns its wheels from one input", Steering)] | None = None
    wheel_moments: Annotated[
        bool, Switch("Whether it feels the reaction and gyroscopic moments of its wheels' spin")
    ] = False
    position: Annotated[
        Sequence[float],
        Vector("Centre of mass at the start; [x, y] rests it on the ground", "m", lengths=(2, 3)),
    ] = (0.0, 0.0)
    heading: Annotated[float, Number("Yaw at the start; 0 if unset", "rad")] | None = None
    orientation: (
        Annotated[
            Sequence[float],
            Vector("Roll, pitch and yaw at the start, in place of `heading`", "rad"),
        ]
        | None
    ) = None
    initial_speed: Annotated[float, Number("Speed along its own x at the start", "m/s")] = 0.0
    initial_velocity: Annotated[
        Sequence[float], Vector("Further velocity at the start, in the world's axes", "m/s")
    ] = _ZERO
    initial_spin: Annotated[
        Sequence[float], Vector("Angular velocity at the start, in its own axes", "rad/s")
    ] = _ZERO
    force: Annotated[
        Sequence[float], Vector("Force at the centre of mass, in the world's axes", "N")
    ] = _ZERO
    torque: Annotated[Sequence[float], Vector("Torque, in the world's axes", "N.m")] = _ZERO

    @property
    def moments(self) -> Sequence[float]:
        return self.inertia or solid_inertia(self.shape, self.size or (), self.mass)

    @property
    def initial_yaw(self) -> float:
        return self.orientation[2] if self.orientation else self.heading or 0.0

    def conflicts(self) -> Iterator[str]:
        measures = SIZES[self.shape]
        wanted = f"[{', '.join(measures)}] for a {self.shape}"
        if self.size is not None and len(self.size) != len(measures):
            yield f"size = {list(self.size)}: give {wanted}"
        if self.size is None and "shape" in self.model_fields_set:
            yield f"`size` is missing; add {wanted}"
        elif self.size is None and self.inertia is None and not (self.static or self.soft):
            yield f"its inertia is unknown; add `inertia`, or `size` as {wanted}"
        if self.inertia and 2 * max(self.inertia) > sum(self.inertia) * (1 + 1e-12):
            yield (
                f"inertia = {list(self.inertia)}: no body has these; "
                "keep each moment within the sum of the other two"
            )
        if self.heading is not None and self.orientation is not None:
            yield "`heading` and `orientation` both give its yaw; keep one"
        yield from degrees_for_radians("heading", self.heading)
        yield from degrees_for_radians("orientation", self.orientation)
        if self.name == WORLD:
            yield "joints use this name for the world itself; choose another"
        if self.static:
            yield from (
                f"a static body takes no `{to_camel(field)}`; remove it, or `static`"
                for field in _MOVING
                if field in self.model_fields_set
            )
        elif not self.mass:
            yield "`mass` is missing; add it (in kg), or set `static = true`"
        if self.soft and (self.shape != "box" or self.size is None or self.inertia):
            yield "a soft body is a box of particles; give it a box's `size`, and no `inertia`"

    @property
    def states_velocity(self) -> bool:
        return bool(self.model_fields_set & {"initial_speed", "initial_velocity"})


def _alignment(meaning: str) -> Tabulated:
    return Tabulated(
        f"{meaning}: an angle, or a table over compression", unit="rad", otherwise=Number("", "rad")
    )


# The keys of a Suspension that no scene gives, since they come from its wheel's tyre.
TYRE_SPRING = ("tyreStiffness", "tyreDamping")


class Suspension(Element):
    """A wheel as its body sees it: a mass that slides along the body's z, on a spring."""

    noun: ClassVar[str] = "a wheel"

    name: Annotated[str, Name('A name that no other body, wheel or marker has; not "world"')]
    body: Annotated[str, Name("The body that it carries")]
    position: Annotated[
        Sequence[float], Vector("The hub in the body's frame, at rest on level ground", "m")
    ]
    radius: Annotated[float, Number("Height of the hub above the ground", "m", positive=True)]
    mass: (
        Annotated[
            float,
            Number(
                "Unsprung mass; if unset, the wheels share 8 % of the body's", "kg", positive=True
            ),
        ]
        | None
    ) = None
    stiffness: (
        Annotated[
            float,
            Number(
                "Spring rate at the wheel; if unset, that of a 1.5 Hz bounce", "N/m", positive=True
            ),
        ]
        | None
    ) = None
    damping: (
        Annotated[
            float, Number("Damper rate at the wheel; if unset, 0.4 of critical", "N.s/m", minimum=0)
        ]
        | None
    ) = None
    travel: (
        Annotated[
            float,
            Number(
                "Distance to the stop, up and down; if unset, half the radius", "m", positive=True
            ),
        ]
        | None
    ) = None
    steer: Annotated[float, Number("Turn about the body's z, to the left", "rad")] = 0.0
    spring_curve: (
        Annotated[Points, Tabulated("Force over compression, in place of `stiffness`", unit="N")]
        | None
    ) = None
    damper_curve: (
        Annotated[
            Points, Tabulated("Force over the rate of compression, in place of `damping`", unit="N")
        ]
        | None
    ) = None
    toe: Annotated[Points, _alignment("Turn of its front inwards")] | None = None
    camber: Annotated[Points, _alignment("Lean of its top outwards")] | None = None
    inertia: Annotated[float, Number("Moment of inertia of its spin", "kg.m2", minimum=0)] = 0.0
    tyre_stiffness: (
        Annotated[
            float,
            Number("Its tyre's `verticalStiffness`", "N/m", positive=True),
        ]
        | None
    ) = None
    tyre_damping: Annotated[float, Number("Its tyre's `verticalDamping`", "N.s/m", minimum=0)] = 0.0

    def conflicts(self) -> Iterator[str]:
        spring, damper = self.spring_curve, self.damper_curve
        if spring and self.stiffness:
            yield "`stiffness` and `springCurve` both give its spring; keep one"
        if damper and self.damping is not None:
            yield "`damping` and `damperCurve` both give its damper; keep one"
        if spring and (len(spring.x) < 2 or any(b <= a for a, b in pairwise(spring.values))):
            yield "springCurve: give two or more forces, which rise with the compression"
        if damper and not (
            len(damper.x) > 1
            and damper.x[0] < 0 < damper.x[-1]
            and abs(damper.at(0)) <= 1e-9 * damper.values[-1]
            and all(a <= b for a, b in pairwise(damper.values))
        ):
            yield (
                "damperCurve: give forces that never fall and that pass through 0 at rest; "
                "in rebound, both the rate and the force are negative"
            )
        for name, table in (("toe", self.toe), ("camber", self.camber)):
            if table and max(map(abs, table.values)) > _MOST_ALIGNMENT:
                yield (
                    f"{name}: over {_MOST_ALIGNMENT} rad looks like degrees; "
                    'write "1 deg", or give its table `unit = "deg"`'
                )


def _anti(meaning: str) -> Number:
    return Number(
        f"Share of the load moved by its {meaning} that its links carry", minimum=-3, maximum=3
    )


class Axle(Element):
    """Two wheels side by side, and the links that hold them."""

    noun: ClassVar[str] = "an axle"

    name: Annotated[str, Name("What messages call it")] | None = None
    wheels: Annotated[Sequence[str], Names("Its left and right wheels")]
    anti_roll: Annotated[
        float, Number("Roll stiffness that its anti-roll bar adds", "N.m/rad", minimum=0)
    ] = 0.0
    roll_centre: Annotated[float, Number("Height of its roll centre above the ground", "m")] = 0.0
    anti_dive: Annotated[float, _anti("braking force")] = 0.0
    anti_squat: Annotated[float, _anti("driving force")] = 0.0

    def conflicts(self) -> Iterator[str]:
        if len(set(self.wheels)) != 2 or len(self.wheels) != 2:
            yield f"wheels = {list(self.wheels)}: give two wheels, a left and a right"

    @property
    def jacks(self) -> bool:
        return bool(self.roll_centre or self.anti_dive or self.anti_squat)


class Marker(Element):
    """A named frame that is fixed in a body."""

    noun: ClassVar[str] = "a marker"

    name: Annotated[str, Name("A name that no body, wheel or other marker has")]
    body: Annotated[str, Name("The body or earlier marker that carries it")] = WORLD
    position: Annotated[Sequence[float], Vector("Its origin, in the frame of `body`", "m")] = _ZERO
    orientation: Annotated[
        Sequence[float], Vector("Roll, pitch and yaw in the frame of `body`", "rad")
    ] = _ZERO

    def conflicts(self) -> Iterator[str]:
        yield from degrees_for_radians("orientation", self.orientation)


@dataclass(frozen=True)
class BodyModel:
    settings: WorldSettings
    ground: Ground
    patches: Sequence[Patch]
    bodies: Sequence[Body]
    wheels: Sequence[Suspension]
    markers: Sequence[Marker]
    has_ground: bool
    axles: Sequence[Axle] = ()
    air: Air | None = None

    @property
    def has_linear_wheels(self) -> bool:
        """Whether each wheel has only a constant spring and damper, and a plane to roll on."""
        curves = (wheel.spring_curve or wheel.damper_curve for wheel in self.wheels)
        return not (self.wheels and (self.axles or self.ground.is_uneven or any(curves)))


_GROUND = Table(
    "ground", {"patches": Key(ListOf("Where the grip differs; the last wins", Patch))}, Ground
)
BODIES_TABLE = Table(
    "world",
    {
        "ground": Key(Nested("Level if unset; false leaves none", _GROUND, otherwise=Switch(""))),
        "bodies": Key(ListOf("Rigid and soft bodies", Body), required=True),
        "markers": Key(ListOf("Named frames on bodies", Marker)),
        "wheels": Key(ListOf("The wheels under bodies", Suspension)),
        "axles": Key(ListOf("Pairs of wheels, with their anti-roll bars and links", Axle)),
        "air": Key(Nested("What `drag`, `downforce` and blades out of the water meet", Air)),
    },
    WorldSettings,
)


def check_bodies(data: Mapping[str, Any], other_keys: Sequence[str] = ()) -> BodyModel:
    """`other_keys` are accepted, and left for their own readers to check."""
    checker, data = Checker(), entry_at("the data", BODIES_TABLE, data)
    given = data.get("ground", True)
    has_ground, ground = given is not False, {}
    with checker.collecting():
        entry = {} if isinstance(given, bool) else entry_at("ground", _GROUND, given)
        ground = checker.read(_GROUND, entry)
    values = checker.read(BODIES_TABLE, data, skip=["ground", *other_keys])
    bodies, wheels, markers = values["bodies"], values["wheels"], values["markers"]
    body_entries, wheel_entries, marker_entries = (
        checker.entries[key] for key in ("bodies", "wheels", "markers")
    )
    if (settings := values.get("world")) and settings.max_sub_step > LONGEST_TICK:
        checker.problems.append(f"maxSubStep = {settings.max_sub_step:g}: give at most 1/30 s")
    named = "body, wheel and marker" if marker_entries else "body and wheel"
    checker.require_distinct_names(body_entries + wheel_entries + marker_entries, named)
    for number, entry in enumerate(marker_entries):
        carriers = [{"name": WORLD}, *body_entries, *marker_entries[:number]]
        checker.require_known(Marker, [entry], "body", carriers)
    if any(marker.name == WORLD for marker in markers):
        checker.problems.append(f"{Marker.label(WORLD)}: the world has this name; choose another")
    if wheels and not has_ground:
        checker.problems.append("ground = false: wheels need the ground; remove it, or them")
    checker.problems += (
        f"{Body.label(body.name)}: only a moving, rigid body takes wheels; remove them"
        for body in bodies
        if (body.static or body.soft) and any(wheel.body == body.name for wheel in wheels)
    )
    checker.require_known(Suspension, wheel_entries, "body", body_entries)
    checker.finish()
    parts = ground["ground"], ground["patches"], bodies, wheels, markers
    model = BodyModel(values["world"], *parts, has_ground, values["axles"], values.get("air"))
    checker.problems += (*_axle_problems(model), *_flat_tyres(model), *_vehicle_problems(model))
    checker.finish()
    if model.ground.is_uneven:
        warn(
            *(
                f"{Body.label(body.name)}: its shape meets the ground's plane and not the road's "
                "heights, which only wheels feel; set `collides = false`, or level the road"
                for body in bodies
                if body.size and body.collides and not body.static
            )
        )
    return model


def _axle_problems(model: BodyModel) -> Iterator[str]:
    wheels, taken = {wheel.name: wheel for wheel in model.wheels}, set[str]()
    for axle in model.axles:
        label = f"{Axle.label(axle.name)}: wheels = {list(axle.wheels)}"
        if unknown := [name for name in axle.wheels if name not in wheels]:
            yield f"{label}: no wheel {unknown[0]!r}; {suggest(unknown[0], wheels)}"
            continue
        first, second = (wheels[name] for name in axle.wheels)
        ahead = {wheel.position[0] for wheel in model.wheels if wheel.body == first.body}
        if first.body != second.body or first.position[1] == second.position[1]:
            yield f"{label}: give a left and a right wheel of one body"
        elif taken.intersection(axle.wheels):
            yield f"{label}: an earlier axle has one of these; put each wheel on one axle"
        elif (axle.anti_dive or axle.anti_squat) and len(ahead) == 1:
            yield f"{label}: its body has no wheelbase; remove `antiDive` and `antiSquat`"
        elif abs(axle.roll_centre) > 2 * abs(first.position[1] - second.position[1]):
            yield (
                f"{label}: rollCentre = {axle.roll_centre:g} is over twice its track; give it in "
                f'm, or write "{axle.roll_centre:g} mm"'
            )
        taken.update(axle.wheels)


def _flat_tyres(model: BodyModel) -> Iterator[str]:
    weights = {body.name: body.mass * model.settings.gravity for body in model.bodies}
    counts = Counter(wheel.body for wheel in model.wheels)
    for wheel in model.wheels:
        stiffness = wheel.tyre_stiffness
        if stiffness and stiffness * wheel.radius < weights[wheel.body] / counts[wheel.body]:
            yield (
                f"{Suspension.label(wheel.name)}: its share of the weight would flatten a tyre of "
                f'verticalStiffness = {stiffness:g}; give it in N/m, or write "{stiffness:g} N/mm"'
            )


def _vehicle_problems(model: BodyModel) -> Iterator[str]:
    for body in (body for body in model.bodies if body.steering or body.wheel_moments):
        label = Body.label(body.name)
        own = {wheel.name: wheel for wheel in model.wheels if wheel.body == body.name}
        if body.wheel_moments and (lacking := [n for n, w in own.items() if not w.inertia]):
            yield f"{label}: `wheelMoments` needs the `inertia` of wheel {lacking[0]!r}; add it"
        if not (steering := body.steering):
            continue
        if unknown := [name for name in steering.wheels if name not in own]:
            hint = suggest(unknown[0], own) if own else "give it wheels"
            yield f"{label}: steering: it has no wheel {unknown[0]!r}; {hint}"
        elif not any(abs(lead) > 1e-6 for lead in steering.leads([*own.values()]).values()):
            yield (
                f"{label}: steering: name wheels that are ahead of the others or behind them, "
                "or use each wheel's own `steer`"
            )
