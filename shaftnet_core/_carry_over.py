"""Continues a run on a model that has gained a field, or whose curves have changed in length."""

import numpy as np

from . import _abi
from ._kernel import Kernel

_SPRING = _abi.CONSTANTS["SN_LAW_SPRING"]


def carry_over(old: Kernel, new: Kernel) -> None:
    """An added field is in effect at its neutral value, and its own value is requested."""
    new.start()
    source, target = old.sections(), new.sections()
    for name in ("whole", "dofs", "memories"):
        target[name][:] = source[name]
    laws = new.lowered.tables["shapes"]["law"]
    for before, after in zip(old.lowered.every_place, new.lowered.every_place, strict=True):
        kept = source["rows"][before.first_row :][: len(before.kind.blueprint.rows)]
        rows = target["rows"][after.first_row :][: len(after.kind.blueprint.rows)]
        rows[: len(kept)] = kept
        if len(rows) > len(kept):
            # An element's springs share one windup.
            rows["windup"][laws[after.first_row :][: len(rows)] == _SPRING] = kept["windup"][0]

        old_slots = before.kind.blueprint.slots
        for name, slot in after.kind.blueprint.slots.items():
            field = after.first_field + slot
            if name in old_slots:
                for section in ("fields", "requests"):
                    target[section][field] = source[section][before.first_field + old_slots[name]]
            else:
                target["fields"][field] = getattr(after.kind.fields[name], "neutral", np.nan)
    target["whole"]["requested"] = len(target["fields"])
    new.refresh()
