"""From the tyres' checked model to the variables and tables of c/tyres.h."""

from math import copysign

import numpy as np
from pydantic.alias_generators import to_snake

from .._common.c_model import CModel, Kind, PlacedVariables
from .._common.variable_list import flag, internal, live, output
from .coefficients import EFFECTS, Coefficients, check_coefficients
from .model import Fitment, Tyre, TyreModel

TYRES = Kind("tyres", __package__)

_MOST_LOAD_IF_UNSTATED = 3.0
_LEAST_LOW_SPEED = 0.1
_INPUTS = (
    live("load", "N", "Force normal to the ground"),
    live("groundGrip", None, "Factor on the tyre's friction", 1.0),
    live("groundSpeed", "m/s", "Speed of the contact point along the wheel"),
    live("slipSpeed", "m/s", "Spin × radius − groundSpeed"),
    live("sideSpeed", "m/s", "Speed of the contact point to the left"),
)
_OUTPUTS = (
    internal(flag("connected", "False until the first step")),
    output("slipStiffness", "N", "Force over slip, measured from slipOffset"),
    output("corneringStiffness", "N", "Side force over side slip, measured from sideSlipOffset"),
    internal(output("slipOffset", None, "The slip that gives no force")),
    internal(output("sideSlipOffset", None, "The side slip that gives no side force")),
    output("limit", "N", "Most force along and across together"),
    output("rollingForce", "N", "Rolling resistance at the wheel's radius"),
    output("force", "N", "Along the wheel, by the tyre's law at the present slip"),
    output("sideForce", "N", "To the left, by the tyre's law at the present slip"),
    output("slip", None, "slipSpeed / |groundSpeed|"),
    output("slipAngle", "rad", "atan(sideSpeed / |groundSpeed|)"),
)
# A tyre has these only with the effect that they belong to.
_CAMBER = live("inclination", "rad", "Lean from the ground's normal, with its top to the right")
_RELAXATION = (
    output("relaxationLength", "m", "Of the side force, at the present load"),
    output("slipRelaxationLength", "m", "Of the force along the wheel, at the present load"),
)
_MOMENT = output("aligningMoment", "N.m", "Of the ground on the wheel, turning it to the left")


def relaxes(tyre: Tyre) -> bool:
    return tyre.has("relaxationLength") or tyre.has("slipRelaxationLength")


def vertical_spring(tyre: Tyre) -> tuple[float, float] | None:
    """Its stiffness and damping, unless it is rigid."""
    stiffness, damping = tyre.vertical_stiffness, 0.0
    if tyre.coefficients and "verticalStiffness" in tyre.from_file:
        fit = check_coefficients(tyre.coefficients)
        stiffness, damping = fit.vertical_stiffness, fit.VERTICAL_DAMPING
    if stiffness is None:
        return None
    return stiffness, damping if tyre.vertical_damping is None else tyre.vertical_damping


def lower_tyres(model: TyreModel) -> CModel:
    fits = {
        name: check_coefficients(tyre.coefficients)
        for name, tyre in model.tyres.items()
        if tyre.coefficients
    }
    fit_numbers = {name: number for number, name in enumerate(fits)}
    listing, length = PlacedVariables(TYRES), TYRES.length("sn_tyre_state")
    rows, labels = [], bytearray()
    for number, wheel in enumerate(model.wheels):
        tyre = model.tyres[wheel.tyre]
        inputs = _INPUTS + (_CAMBER,) * tyre.has("camberStiffness")
        outputs = _OUTPUTS + _RELAXATION * relaxes(tyre) + (_MOMENT,) * tyre.has("trail")
        listing.place("", wheel.name, inputs, "sn_tyre_state", number * length)
        listing.place("tyres", wheel.name, outputs, "sn_tyre_state", number * length)
        indices = {"fit": fit_numbers.get(wheel.tyre, -1), "label": len(labels)}
        rows.append((indices, _mounting(wheel, fits.get(wheel.tyre)), _effects(tyre), tyre))
        labels += f"the tyre on wheel {wheel.name!r} overflows\0".encode()
    tables = {
        "tyres": TYRES.table("sn_tyre", rows),
        "fits": TYRES.table("sn_tyre_fit", [(_derived(fit), fit) for fit in fits.values()]),
        "labels": np.array(labels, np.uint8),
        "initial": listing.initial(len(rows) * length),
    }
    return CModel(TYRES, {"tyre_count": len(rows)}, tables, listing.variables, listing.places)


def _effects(tyre: Tyre) -> dict[str, float]:
    """Each effect's own number, and whether the fit gives it instead."""
    names = {to_snake(effect): effect in tyre.from_file for effect in EFFECTS}
    numbers = {name: getattr(tyre, name) or 0.0 for name in names}
    return numbers | {f"fits_{name}": is_fitted for name, is_fitted in names.items()}


def _mounting(wheel: Fitment, fit: Coefficients | None) -> dict[str, float]:
    """How the wheel differs from the one that the fit was measured on."""
    if fit is None:
        return {"mirror": 1.0, "radius_ratio": 1.0}
    fitted_side = "right" if fit.TYRESIDE == "RIGHT" else "left"
    return {
        "mirror": -1.0 if (wheel.side != fitted_side) != (fit.USE_MODE < 0) else 1.0,
        "radius_ratio": fit.UNLOADED_RADIUS / (wheel.radius or fit.UNLOADED_RADIUS),
    }


def _derived(c: Coefficients) -> dict[str, float]:
    """What follows from a fit's version and pressure, which no step changes."""
    is_version_6, nominal_load = c.is_version_6, c.FNOMIN * c.LFZO
    return {
        # In ISO axes Fy falls with the slip angle. A fit that rises counts the angle the other way.
        "falls": -copysign(1, c.PKY1 * c.PKY2),
        "nominal_load": nominal_load,
        "most_load": c.FZMAX or _MOST_LOAD_IF_UNSTATED * nominal_load,
        "low_speed": max(c.VXLOW, _LEAST_LOW_SPEED),
        "uses_ellipse": c.FE_METHOD == "YES" or not (c.RBX1 * c.RCX1 and c.RBY1 * c.RCY1),
        "friction_x": c.LMUX * c.pressure_factor(c.PPX3, c.PPX4),
        "friction_y": c.LMUY * c.pressure_factor(c.PPY3, c.PPY4),
        "slope_x": c.LKX * c.pressure_factor(c.PPX1, c.PPX2),
        "slope_y": abs(c.PKY1) * c.LKY * c.pressure_factor(c.PPY1),
        "stiffest_load": abs(c.PKY2) * c.pressure_factor(c.PPY2),
        "slope_shape": c.PKY4 if is_version_6 and c.PKY4 else 2.0,
        # Before 6.1 the moment is proportional to the load even with no QSY7.
        "rolling_power": (c.QSY7 or 1.0) if is_version_6 else 1 + c.QSY7,
        "rolling_scale": c.FNOMIN * c.LMY * c.pressure_ratio**c.QSY8,
        "carcass_x": c.carcass_stiffnesses[0],
        "carcass_y": c.carcass_stiffnesses[1],
        "camber_slope_scale": c.LKYC * c.pressure_factor(c.PPY5),
        "camber_shift_scale": c.LKYC if is_version_6 else c.LKYG,
        "camber_moment_factor": c.pressure_factor(c.PPZ2),
        "trail_scale": c.LTR * c.pressure_factor(-c.PPZ1),
    }
