"""Every family of cases, under its subsystem."""

from .._harness.case import Family, Subsystem
from .network import (
    brakes,
    clutches,
    couplings,
    differentials,
    dymola,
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
    Family(Subsystem.MECHANISMS, "Driven joints", mechanisms.cases),
    Family(Subsystem.MECHANISMS, "Gears as bodies", epicyclic.cases),
    Family(Subsystem.MODULES, "Drivelines in several FMUs", modules.cases),
    Family(Subsystem.MODES, "Natural frequencies", natural_modes.CASES),
    Family(Subsystem.MODES, "Published torsional systems", natural_modes.PUBLISHED),
    Family(Subsystem.NETWORKS, "Shafts and gears", gears.CASES),
    Family(Subsystem.NETWORKS, "Clutches", clutches.CASES),
    Family(Subsystem.NETWORKS, "Differentials", differentials.CASES),
    Family(Subsystem.NETWORKS, "Brakes and drag", brakes.CASES),
    Family(Subsystem.NETWORKS, "Torque curves and driven parts", sources.CASES),
    Family(Subsystem.NETWORKS, "Springs", springs.CASES),
    Family(Subsystem.DRIVELINE, "Planetary sets and housings", planetaries.CASES),
    Family(Subsystem.DRIVELINE, "Lossy, variable and shifting gears", transmissions.CASES),
    Family(Subsystem.DRIVELINE, "Couplings, friction and heat", couplings.CASES),
    Family(Subsystem.DRIVELINE, "Maps, drag and backlash", loads.CASES),
    Family(Subsystem.DRIVELINE, "Racks and hoists", hoists.cases),
    Family(Subsystem.DRIVELINE, "Against Dymola", dymola.CASES),
    Family(Subsystem.PRECISE, "Vibration, events and order", precise.CASES),
    Family(Subsystem.VEHICLES, "Cars in one native FMU", vehicles.in_one_fmu),
    Family(Subsystem.VEHICLES, "Cars as coupled FMUs", vehicles.coupled),
    Family(Subsystem.VEHICLES, "Against outside data", vehicles.OUTSIDE_DATA),
    Family(Subsystem.JOINTS, "Joints in motion", joint_motion.cases),
    Family(Subsystem.JOINTS, "Structures that break", joint_structures.cases),
    Family(Subsystem.ACTUATORS, "Schedules, spins and motors", actuator_schedules.cases),
    Family(Subsystem.ACTUATORS, "Actuators on bodies", actuated_bodies.cases),
)
