"""Every family of cases, under its subsystem."""

from . import (
    _actuated_bodies,
    _actuator_schedules,
    _brakes,
    _clutches,
    _differentials,
    _gears,
    _natural_modes,
    _sources,
    _springs,
    _vehicles,
)
from ._family import Family, Subsystem

FAMILIES = (
    Family(Subsystem.MODES, "Natural frequencies", _natural_modes.CASES),
    Family(Subsystem.MODES, "Published torsional systems", _natural_modes.PUBLISHED),
    Family(Subsystem.NETWORKS, "Shafts and gears", _gears.CASES),
    Family(Subsystem.NETWORKS, "Clutches", _clutches.CASES),
    Family(Subsystem.NETWORKS, "Differentials", _differentials.CASES),
    Family(Subsystem.NETWORKS, "Brakes and drag", _brakes.CASES),
    Family(Subsystem.NETWORKS, "Torque curves and driven parts", _sources.CASES),
    Family(Subsystem.NETWORKS, "Springs", _springs.CASES),
    Family(Subsystem.VEHICLES, "Cars in one native FMU", _vehicles.in_one_fmu),
    Family(Subsystem.VEHICLES, "Cars as coupled FMUs", _vehicles.coupled),
    Family(Subsystem.VEHICLES, "Against outside data", _vehicles.OUTSIDE_DATA),
    Family(Subsystem.ACTUATORS, "Schedules, spins and motors", _actuator_schedules.cases),
    Family(Subsystem.ACTUATORS, "Actuators on bodies", _actuated_bodies.cases),
)
