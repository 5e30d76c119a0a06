"""Warns where a curve or a map, flat past its ends, gives more power there than anywhere on it."""

from .._compiler.tables import Lowered
from .kernel import Kernel
from .snapshot import snapshot

_CURVE = (
    "its curve is read past its ends, where it stays flat and gives more power than anywhere on "
    "it; add points for the speeds that the part reaches. A negative throttle reads the curve at "
    "minus the speed, so regeneration needs points at negative rpm"
)
_MAP = (
    "its map is read past its ends, where it stays flat and gives more power than anywhere on it; "
    "add rows for the speeds that the part reaches"
)


def past_curve_alarms(lowered: Lowered) -> tuple[str, ...]:
    """The warning for each curve or map, in the kernel's order. A map has no curve's fields."""
    curves = lowered.curve_fields.items()
    return tuple(f"part {name!r}: {_CURVE if fields else _MAP}" for name, fields in curves)


def past_curve_warnings(kernel: Kernel) -> list[str]:
    """The warning that its run has raised, if any."""
    code = int(snapshot(kernel).past_curve)
    return [past_curve_alarms(kernel.lowered)[code - 1]] if code else []
