"""Every family of cases, under its subsystem."""

from ._family import Family, Subsystem
from ._network_cases import (
    _brakes,
    _clutches,
    _couplings,
    _differentials,
    _dymola,
    _gears,
    _hoists,
    _loads,
    _natural_modes,
    _planetaries,
    _precise,
    _sources,
    _springs,
    _transmissions,
)
from ._scene_cases import (
    _actuated_bodies,
    _actuator_schedules,
    _epicyclic,
    _joint_motion,
    _joint_structures,
    _mechanisms,
    _modules,
)
from ._vehicle_cases import _vehicles

FAMILIES = (
    Family(Subsystem.MECHANISMS, "Driven joints", _mechanisms.cases),
    Family(Subsystem.MECHANISMS, "Gears as bodies", _epicyclic.cases),
    Family(Subsystem.MODULES, "Drivelines in several FMUs", _modules.cases),
    Family(Subsystem.MODES, "Natural frequencies", _natural_modes.CASES),
    Family(Subsystem.MODES, "Published torsional systems", _natural_modes.PUBLISHED),
    Family(Subsystem.NETWORKS, "Shafts and gears", _gears.CASES),
    Family(Subsystem.NETWORKS, "Clutches", _clutches.CASES),
    Family(Subsystem.NETWORKS, "Differentials", _differentials.CASES),
    Family(Subsystem.NETWORKS, "Brakes and drag", _brakes.CASES),
    Family(Subsystem.NETWORKS, "Torque curves and driven parts", _sources.CASES),
    Family(Subsystem.NETWORKS, "Springs", _springs.CASES),
    Family(Subsystem.DRIVELINE, "Planetary sets and housings", _planetaries.CASES),
    Family(Subsystem.DRIVELINE, "Lossy, variable and shifting gears", _transmissions.CASES),
    Family(Subsystem.DRIVELINE, "Couplings, friction and heat", _couplings.CASES),
    Family(Subsystem.DRIVELINE, "Maps, drag and backlash", _loads.CASES),
    Family(Subsystem.DRIVELINE, "Racks and hoists", _hoists.cases),
    Family(Subsystem.DRIVELINE, "Against Dymola", _dymola.CASES),
    Family(Subsystem.PRECISE, "Vibration, events and order", _precise.CASES),
    Family(Subsystem.VEHICLES, "Cars in one native FMU", _vehicles.in_one_fmu),
    Family(Subsystem.VEHICLES, "Cars as coupled FMUs", _vehicles.coupled),
    Family(Subsystem.VEHICLES, "Against outside data", _vehicles.OUTSIDE_DATA),
    Family(Subsystem.JOINTS, "Joints in motion", _joint_motion.cases),
    Family(Subsystem.JOINTS, "Structures that break", _joint_structures.cases),
    Family(Subsystem.ACTUATORS, "Schedules, spins and motors", _actuator_schedules.cases),
    Family(Subsystem.ACTUATORS, "Actuators on bodies", _actuated_bodies.cases),
)
