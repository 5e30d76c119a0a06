"""Every family of cases, under its subsystem."""

from .._harness.case import Family, Subsystem, cases_in
from .network import (
    brakes,
    clutches,
    couplings,
    differentials,
    dymola,
    emergency_stop,
    gears,
    hoists,
    loads,
    natural_modes,
    planetaries,
    precise,
    sources,
    springs,
    transmissions,
)
from .scene import (
    actuated_bodies,
    actuator_schedules,
    epicyclic,
    joint_motion,
    joint_structures,
    mechanisms,
    modules,
)
from .vehicle import vehicles

FAMILIES = (
    Family(Subsystem.MECHANISMS, "Driven joints", cases_in(mechanisms)),
    Family(Subsystem.MECHANISMS, "Gears as bodies", cases_in(epicyclic)),
    Family(Subsystem.MODULES, "Drivelines in several FMUs", cases_in(modules)),
    Family(Subsystem.MODES, "Natural frequencies", cases_in(natural_modes)),
    Family(Subsystem.MODES, "Published torsional systems", natural_modes.PUBLISHED),
    Family(Subsystem.NETWORKS, "Shafts and gears", cases_in(gears)),
    Family(Subsystem.NETWORKS, "Clutches", cases_in(clutches)),
    Family(Subsystem.NETWORKS, "Differentials", cases_in(differentials)),
    Family(Subsystem.NETWORKS, "Brakes and drag", cases_in(brakes)),
    Family(Subsystem.NETWORKS, "Torque curves and driven parts", cases_in(sources)),
    Family(Subsystem.NETWORKS, "Springs", cases_in(springs)),
    Family(Subsystem.DRIVELINE, "Planetary sets and housings", cases_in(planetaries)),
    Family(Subsystem.DRIVELINE, "Lossy, variable and shifting gears", cases_in(transmissions)),
    Family(Subsystem.DRIVELINE, "Couplings, friction and heat", cases_in(couplings)),
    Family(Subsystem.DRIVELINE, "Maps, drag and backlash", cases_in(loads)),
    Family(Subsystem.DRIVELINE, "Racks and hoists", cases_in(hoists, emergency_stop)),
    Family(Subsystem.DRIVELINE, "Against Dymola", dymola.CASES),
    Family(Subsystem.PRECISE, "Vibration, events and order", cases_in(precise)),
    Family(Subsystem.VEHICLES, "Cars in one native FMU", vehicles.in_one_fmu),
    Family(Subsystem.VEHICLES, "Cars as coupled FMUs", vehicles.coupled),
    Family(Subsystem.VEHICLES, "Against outside data", vehicles.OUTSIDE_DATA),
    Family(Subsystem.JOINTS, "Joints in motion", cases_in(joint_motion)),
    Family(Subsystem.JOINTS, "Structures that break", cases_in(joint_structures)),
    Family(Subsystem.ACTUATORS, "Schedules, spins and motors", cases_in(actuator_schedules)),
    Family(Subsystem.ACTUATORS, "Actuators on bodies", cases_in(actuated_bodies)),
)
