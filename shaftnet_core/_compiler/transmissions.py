"""Joins each transmission to its clutches, whose `engage` it then drives."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from .._base.errors import ModelError, suggest
from .._base.variable import NamePath
from .._declaration.element import expressions_of
from .._declaration.fields import FullName
from .._elements.links.clutches import Clutch, HandingClutch
from .._elements.transmission import Transmission, clutches_by_gear, clutches_of
from .._language.compiler import Drive
from .._language.program import Source
from .._language.shifting import ShiftedClutch, Shifter
from .._model.model import Model
from .flatten import FlatElement

if TYPE_CHECKING:
    from .tables import ElementOffsets


def transmissions_of(model: Model) -> Iterator[tuple[NamePath, Transmission]]:
    """Each with the path of its scope, from which its own name and those in it start."""
    return ((scope.path, box) for scope in model.scopes for box in scope.transmissions)


def _shifted(clutch: Clutch, owner: str, is_closed: bool) -> Clutch:
    """A copy whose `engage` counts as driven, so that `set` refuses it and names the gear."""
    kind = HandingClutch if type(clutch) is Clutch else type(clutch)
    driven = {**expressions_of(clutch), "engage": f"{owner}.gear"}
    copy = kind.model_construct(clutch.model_fields_set)
    vars(copy).update(vars(clutch), engage=float(is_closed), _driven=driven)
    return copy


def with_transmissions(model: Model, solved: list[FlatElement]) -> list[FlatElement]:
    """Adds the transmissions, and marks their clutches as driven. Raises ModelError."""
    if not (boxes := list(transmissions_of(model))):
        return solved
    flats, problems = {flat.name: flat for flat in solved}, []
    clutches = [link.name for link in model.links if isinstance(link, Clutch)]
    parts = [part.name for part in model.parts]
    owners: dict[str, str] = {}
    for scope, box in boxes:
        own = FlatElement((FullName(".".join((*scope, box.name))),), "transmissions", box, ())
        label, closed = box.label(own.name), clutches_by_gear(box).get(box.gear, ())
        if flats.setdefault(own.name, own) is not own:
            problems.append(f"{label}: the network has this name already; choose another")
        for key, part in (("input", box.input), ("output", box.output)):
            if part and (full := ".".join((*scope, part))) not in parts:
                problems.append(f"{label}: {key} = {part!r}: no such part; {suggest(full, parts)}")
        for name in clutches_of(box):
            flat, cause = flats.get(full := ".".join((*scope, name))), f"{label}: gears: {name!r}"
            if flat is None:
                problems.append(f"{cause}: no such clutch; {suggest(full, clutches)}")
            elif not isinstance(clutch := flat.element, Clutch):
                hint = "name a clutch; a brake is a clutch to a part whose `drivenSpeed` is 0"
                problems.append(f"{cause} is no clutch; {hint}")
            elif owners.setdefault(full, label) != label:
                problems.append(f"{cause} belongs to {owners[full]}; list it in one only")
            elif "engage" in expressions_of(clutch):
                hint = "leave that out, or move the expression to its `capacity`"
                problems.append(f"{cause} has an expression for `engage`, which this sets; {hint}")
            else:
                flats[full] = replace(flat, element=_shifted(clutch, own.name, name in closed))
    if problems:
        raise ModelError(*problems)
    return list(flats.values())


def shifter_of(
    offsets: "ElementOffsets", elements: Mapping[str, "ElementOffsets"], numbers: Mapping[str, int]
) -> tuple[Shifter, list[Drive]]:
    """With the drives of its hidden fields. `numbers` gives each element's place in the kernel."""
    box, scope, name = offsets.element, offsets.path[:-1], ".".join(offsets.path)
    assert isinstance(box, Transmission)
    table, source = clutches_by_gear(box), Source(f"transmissions.{name}", f"{name}.gear")

    def hidden(owner: str, slot: str) -> Drive:
        field = elements[owner].field(slot)
        return Drive(source, scope, numbers[owner], field, None, -math.inf, math.inf)

    alarm = (
        f"{box.label(name)}: was asked for a gear that it does not have, and kept its last; ask "
        f"for one of {', '.join(map(str, table))}"
    )
    drives = [hidden(name, slot) for slot in ("in_force", "shifting", "shifts")]
    drives.append(replace(hidden(name, "lacks_gear"), high=0, own_alarm=alarm))
    fields, clutches = [drive.field for drive in drives], []
    for short in clutches_of(box):
        clutch = elements[full := ".".join((*scope, short))]
        ways = [hidden(full, "way")] if isinstance(clutch.element, HandingClutch) else []
        drives += ways
        clutches.append(
            ShiftedClutch(
                [gear for gear, closed in table.items() if short in closed],
                clutch.field("engage"),
                ways[0].field if ways else None,
                clutch.field("capacity"),
                clutch.first_output + list(clutch.type.equations.outputs).index("torque"),
            )
        )
    own = offsets.field("gear"), offsets.field("shift_time")
    states_its_gear = "gear" in box.model_fields_set
    return Shifter(name, list(table), states_its_gear, clutches, *own, *fields), drives
