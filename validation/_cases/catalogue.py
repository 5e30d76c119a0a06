"""Every family of cases, under its subsystem."""

from .._harness.case import Family, Subsystem, cases_in
from .driveline import (
    couplings,
    dymola,
    emergency_stop,
    hoists,
    loads,
    planetaries,
    powertrain_sources,
    transmissions,
)
from .energy import families as energy
from .network import (
    assemblies,
    brakes,
    clutches,
    control,
    differentials,
    gears,
    precise,
    sources,
    springs,
)
from .scene import (
    actuated_bodies,
    actuator_schedules,
    epicyclic,
    fast_spins,
    joint_motion,
    joint_structures,
    mechanisms,
    modules,
)
from .vehicle import vehicles
from .vibration import bars, elements, natural_modes, opentorsion, responses, tracked_orders

FAMILIES = (
    Family(Subsystem.MECHANISMS, "Driven joints", cases_in(mechanisms)),
    Family(Subsystem.MECHANISMS, "Gears as bodies", cases_in(epicyclic)),
    Family(Subsystem.MODULES, "Drivelines in several FMUs", cases_in(modules)),
    Family(Subsystem.MODES, "Natural frequencies", cases_in(natural_modes)),
    Family(Subsystem.MODES, "Published torsional systems", natural_modes.PUBLISHED),
    Family(Subsystem.VIBRATION, "Shafts from their geometry", cases_in(bars)),
    Family(Subsystem.VIBRATION, "Forced responses", cases_in(responses, tracked_orders)),
    Family(Subsystem.VIBRATION, "Against openTorsion", opentorsion.CASES),
    Family(Subsystem.VIBRATION, "Excitations, joints and springs", cases_in(elements)),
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
    Family(Subsystem.DRIVELINE, "Batteries, motors and engines", cases_in(powertrain_sources)),
    Family(Subsystem.DRIVELINE, "Racks and hoists", cases_in(hoists, emergency_stop)),
    Family(Subsystem.DRIVELINE, "Against Dymola", dymola.CASES),
    Family(Subsystem.PRECISE, "Vibration, events and order", cases_in(precise)),
    Family(Subsystem.CONTROL, "Expressions and charts", cases_in(control)),
    Family(Subsystem.CONTROL, "Assemblies", cases_in(assemblies)),
    Family(Subsystem.VEHICLES, "Cars in one native FMU", vehicles.in_one_fmu),
    Family(Subsystem.VEHICLES, "Cars as coupled FMUs", vehicles.coupled),
    Family(Subsystem.VEHICLES, "Ride and handling", vehicles.CHASSIS),
    Family(Subsystem.VEHICLES, "Against outside data", vehicles.OUTSIDE_DATA),
    Family(Subsystem.ENERGY, "Against measurements", energy.MEASURED),
    Family(Subsystem.ENERGY, "Against FASTSim", energy.FASTSIM),
    Family(Subsystem.JOINTS, "Joints in motion", cases_in(joint_motion)),
    Family(Subsystem.JOINTS, "Fast spins", cases_in(fast_spins)),
    Family(Subsystem.JOINTS, "Structures that break", cases_in(joint_structures)),
    Family(Subsystem.ACTUATORS, "Schedules, spins and motors", cases_in(actuator_schedules)),
    Family(Subsystem.ACTUATORS, "Actuators on bodies", cases_in(actuated_bodies)),
)
