"""The Magic Formula coefficients that shaftnet uses, by their .tir names."""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, dataclass, fields
from typing import Any

from shaftnet.core._base.errors import ModelError, short_repr, suggest
from shaftnet.core._declaration.fields import finite

VERSION_5_FITS = (5, 6, 21, 52)
VERSION_6_FITS = (61, 62)
# The fields of a tyre that its fit can give instead.
EFFECTS = (
    *("verticalStiffness", "relaxationLength", "slipRelaxationLength"),
    *("camberStiffness", "trail"),
)
WORDS = {"TYRESIDE": ("LEFT", "RIGHT", "SYMMETRIC", "UNKNOWN"), "FE_METHOD": ("YES", "NO")}
_POSITIVE = (
    *("FNOMIN", "UNLOADED_RADIUS", "LONGVL", "LFZO", "LIP"),
    *("PCX1", "PDX1", "PKX1", "LCX", "LMUX", "LKX", "PCY1", "LCY", "LMUY", "LKY"),
)
_NOT_ZERO = ("PDY1", "PKY1", "PKY2")
_NOT_NEGATIVE = ("VXLOW", "FZMAX", "INFLPRES", "NOMPRES", "LMUV", "PKY4")
_NOT_NEGATIVE_EXTRAS = ("VERTICAL_DAMPING", "LSGKP", "LSGAL")
# Beyond these, a value is more likely in another unit than true.
_PRESSURE_RATIOS = (0.25, 4.0)
_RADII = (0.01, 2.5)  # m


@dataclass(frozen=True, slots=True, kw_only=True)
class Coefficients:
    """In SI units. The two pressures count only as a ratio; 0 means not stated, as in FZMAX."""

    FITTYP: float
    USE_MODE: float = 4
    TYRESIDE: str = "LEFT"
    FE_METHOD: str = "NO"
    FNOMIN: float
    FZMAX: float = 0
    UNLOADED_RADIUS: float
    LONGVL: float = 16.7
    VXLOW: float = 1
    INFLPRES: float = 0
    NOMPRES: float = 0

    # Scaling factors
    LFZO: float = 1
    LCX: float = 1
    LMUX: float = 1
    LEX: float = 1
    LKX: float = 1
    LHX: float = 1
    LVX: float = 1
    LCY: float = 1
    LMUY: float = 1
    LEY: float = 1
    LKY: float = 1
    LHY: float = 1
    LVY: float = 1
    LXAL: float = 1
    LYKA: float = 1
    LVYKA: float = 1
    LMY: float = 1
    LIP: float = 1
    LMUV: float = 0

    # Pure longitudinal slip
    PCX1: float
    PDX1: float
    PDX2: float = 0
    PEX1: float = 0
    PEX2: float = 0
    PEX3: float = 0
    PEX4: float = 0
    PKX1: float
    PKX2: float = 0
    PKX3: float = 0
    PHX1: float = 0
    PHX2: float = 0
    PVX1: float = 0
    PVX2: float = 0
    PPX1: float = 0
    PPX2: float = 0
    PPX3: float = 0
    PPX4: float = 0

    # Pure side slip
    PCY1: float
    PDY1: float
    PDY2: float = 0
    PEY1: float = 0
    PEY2: float = 0
    PEY3: float = 0
    PKY1: float
    PKY2: float
    PKY4: float = 2
    PHY1: float = 0
    PHY2: float = 0
    PVY1: float = 0
    PVY2: float = 0
    PPY1: float = 0
    PPY2: float = 0
    PPY3: float = 0
    PPY4: float = 0

    # Combined slip
    RBX1: float = 0
    RBX2: float = 0
    RCX1: float = 0
    REX1: float = 0
    REX2: float = 0
    RHX1: float = 0
    RBY1: float = 0
    RBY2: float = 0
    RBY3: float = 0
    RCY1: float = 0
    REY1: float = 0
    REY2: float = 0
    RHY1: float = 0
    RHY2: float = 0
    RVY1: float = 0
    RVY2: float = 0
    RVY4: float = 0
    RVY5: float = 0
    RVY6: float = 0

    # Rolling resistance
    QSY1: float = 0
    QSY2: float = 0
    QSY3: float = 0
    QSY4: float = 0
    QSY7: float = 0
    QSY8: float = 0

    # All from here on count only where a tyre's `fromFile` asks for them.

    # The vertical spring
    VERTICAL_STIFFNESS: float = 0
    VERTICAL_DAMPING: float = 0
    PFZ1: float = 0

    # Relaxation
    PTX1: float = 0
    PTX2: float = 0
    PTX3: float = 0
    PTY1: float = 0
    PTY2: float = 0
    LONGITUDINAL_STIFFNESS: float = 0
    LATERAL_STIFFNESS: float = 0
    PCFX1: float = 0
    PCFX2: float = 0
    PCFX3: float = 0
    PCFY1: float = 0
    PCFY2: float = 0
    PCFY3: float = 0
    LSGKP: float = 1
    LSGAL: float = 1

    # Camber
    PDX3: float = 0
    PDY3: float = 0
    PEY4: float = 0
    PEY5: float = 0
    PKY3: float = 0
    PKY5: float = 0
    PKY6: float = 0
    PKY7: float = 0
    PHY3: float = 0
    PVY3: float = 0
    PVY4: float = 0
    PPY5: float = 0
    RBX3: float = 0
    RBY4: float = 0
    RVY3: float = 0
    LGAX: float = 1
    LGAY: float = 1
    LKYG: float = 1
    LKYC: float = 1

    # The aligning moment
    QBZ1: float = 0
    QBZ2: float = 0
    QBZ3: float = 0
    QBZ4: float = 0
    QBZ5: float = 0
    QBZ6: float = 0
    QBZ9: float = 0
    QBZ10: float = 0
    QCZ1: float = 0
    QDZ1: float = 0
    QDZ2: float = 0
    QDZ3: float = 0
    QDZ4: float = 0
    QDZ6: float = 0
    QDZ7: float = 0
    QDZ8: float = 0
    QDZ9: float = 0
    QDZ10: float = 0
    QDZ11: float = 0
    QEZ1: float = 0
    QEZ2: float = 0
    QEZ3: float = 0
    QEZ4: float = 0
    QEZ5: float = 0
    QHZ1: float = 0
    QHZ2: float = 0
    QHZ3: float = 0
    QHZ4: float = 0
    SSZ1: float = 0
    SSZ2: float = 0
    SSZ3: float = 0
    SSZ4: float = 0
    PPZ1: float = 0
    PPZ2: float = 0
    LGAZ: float = 1
    LKZC: float = 1
    LTR: float = 1
    LRES: float = 1
    LS: float = 1

    @property
    def is_version_6(self) -> bool:
        return self.FITTYP in VERSION_6_FITS

    @property
    def vertical_stiffness(self) -> float:
        return self.VERTICAL_STIFFNESS * self.pressure_factor(self.PFZ1)

    @property
    def carcass_stiffnesses(self) -> tuple[float, float]:
        """Along and across the wheel at the nominal load, or 0 where the fit has none."""
        return (
            self.LONGITUDINAL_STIFFNESS * self.pressure_factor(self.PCFX3) * self.is_version_6,
            self.LATERAL_STIFFNESS * self.pressure_factor(self.PCFY3) * self.is_version_6,
        )

    def lacks(self, effect: str) -> str | None:
        """The coefficients that one of EFFECTS needs, if the fit does not have them."""
        along, across = self.carcass_stiffnesses
        six = self.is_version_6
        has, names = {
            "verticalStiffness": (self.vertical_stiffness > 0, "VERTICAL_STIFFNESS"),
            "relaxationLength": (
                across > 0 or min(self.PTY1, self.PTY2) > 0,
                "LATERAL_STIFFNESS" if six else "PTY1 and PTY2",
            ),
            "slipRelaxationLength": (
                along > 0 or self.PTX1 > 0,
                "LONGITUDINAL_STIFFNESS" if six else "PTX1",
            ),
            "camberStiffness": (
                bool(self.PVY3 or (self.PKY6 if six else self.PHY3)),
                "PKY6 or PVY3" if six else "PHY3 or PVY3",
            ),
            "trail": (bool(self.QDZ1), "QDZ1"),
        }[effect]
        return None if has else names

    @property
    def pressure_ratio(self) -> float:
        # p / (λip p0): LIP scales the nominal pressure, as LFZO does the nominal load.
        return (self.INFLPRES / self.NOMPRES if self.INFLPRES and self.NOMPRES else 1) / self.LIP

    def pressure_factor(self, linear: float, quadratic: float = 0.0) -> float:
        change = self.pressure_ratio - 1
        return 1 + (linear + quadratic * change) * change


NAMES = tuple(field.name for field in fields(Coefficients))
BASIC_NAMES = NAMES[: NAMES.index("VERTICAL_STIFFNESS")]
_REQUIRED = tuple(field.name for field in fields(Coefficients) if field.default is MISSING)


def hint_for(name: str, value: object) -> str | None:
    """The hint for a value that this coefficient does not take."""
    if name in WORDS:
        return None if value in WORDS[name] else suggest(value, WORDS[name])
    try:
        number = finite(value)
    except ValueError as hint:
        return str(hint)
    if name == "FITTYP" and number not in VERSION_5_FITS + VERSION_6_FITS:
        known = ", ".join(map(str, VERSION_5_FITS + VERSION_6_FITS))
        return f"unknown Magic Formula version; give a fit of type {known}"
    if name in _POSITIVE and number <= 0:
        return "give more than 0"
    if name in _NOT_NEGATIVE + _NOT_NEGATIVE_EXTRAS and number < 0:
        return "give 0 or more"
    return "give a number other than 0" if name in _NOT_ZERO and number == 0 else None


def check_coefficients(given: Mapping[str, Any]) -> Coefficients:
    if problems := list(_problems(given)):
        raise ModelError(*problems)
    c = Coefficients(**given)
    terms = (c.PPX1, c.PPX2), (c.PPX3, c.PPX4), (c.PPY1, 0), (c.PPY2, 0), (c.PPY3, c.PPY4)
    if any(c.pressure_factor(*pair) <= 0 for pair in terms):
        raise ModelError(
            f"at {c.pressure_ratio:.3g} times its nominal pressure the fit has no grip or "
            "stiffness; give INFLPRES nearer to NOMPRES, in the same unit"
        )
    return c


def contradictions(given: Mapping[str, Any]) -> Iterator[str]:
    """Warns of valid coefficients that cannot all be meant."""
    c = check_coefficients(given)
    if 0 < c.FZMAX < c.FNOMIN:
        yield (
            f"FZMAX = {c.FZMAX:g} N is below the nominal load, FNOMIN = {c.FNOMIN:g} N, so heavier "
            "loads get the friction and stiffness of that light one; correct it, or remove FZMAX"
        )
    if c.INFLPRES and c.NOMPRES and not _is_within(c.INFLPRES / c.NOMPRES, _PRESSURE_RATIOS):
        yield (
            f"INFLPRES = {c.INFLPRES:g} is far from NOMPRES = {c.NOMPRES:g}; give both in one unit"
        )
    if not _is_within(c.UNLOADED_RADIUS, _RADII):
        yield f"UNLOADED_RADIUS comes to {c.UNLOADED_RADIUS:g} m; check the unit of length"
    lacking = [name for name in ("RBX1", "RCX1", "RBY1", "RCY1") if name not in given]
    if lacking and (c.RBX1 or c.RBY1) and c.FE_METHOD != "YES":
        yield (
            f"its fit of combined slip lacks {', '.join(lacking)}, so a friction ellipse stands in "
            "for all of it; give the whole fit, or state FE_METHOD = 'YES'"
        )


def _is_within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]


def _problems(given: Mapping[str, Any]) -> Iterator[str]:
    for name, value in given.items():
        if name not in NAMES:
            yield f"{name} = {short_repr(value)}: unknown coefficient; {suggest(name, NAMES)}"
        elif hint := hint_for(name, value):
            yield f"{name} = {short_repr(value)}: {hint}"
    if missing := [name for name in _REQUIRED if name not in given]:
        yield f"lacks {', '.join(missing)}; give a whole Magic Formula 5.2, PAC2002 or 6.1 fit"
