"""A model's rows and dofs as the kernel has them at the start, for questions about its layout."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from . import _abi
from ._echelon import Echelon, Terms
from ._kernel import Kernel
from ._lowering import lower
from ._model import Model
from ._variables import camel

HOLD, GRIP, SPRING, FLOW = (
    _abi.CONSTANTS["SN_LAW_" + law] for law in ("HOLD", "GRIP", "SPRING", "FLOW")
)


@dataclass(frozen=True)
class Row:
    owner: str
    torque_name: str
    law: int
    low: float
    high: float
    terms: Terms
    # The friction that stands for a gear's efficiency, which joins nothing.
    is_mesh_loss: bool

    @property
    def limit(self) -> float:
        return max(self.high, -self.low)

    @property
    def is_rigid(self) -> bool:
        return self.law == HOLD and min(self.high, -self.low) >= _abi.UNLIMITED

    @property
    def is_freewheel(self) -> bool:
        return self.law == HOLD and self.low == 0 and self.high >= _abi.UNLIMITED


class Machine:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.kernel = Kernel(lower(model))
        self.kernel.start()
        self.dofs = self.kernel.sections()["dofs"].copy()
        self.dof_of = self.kernel.lowered.dof_of
        self.ports = {j for j, dof in enumerate(self.dofs) if dof["is_port"]}
        self.driven = {j for j, dof in enumerate(self.dofs) if dof["driven"]} - self.ports
        self.frames = {j for j in self.driven if self.dofs[j]["driven_speed"] == 0}
        self.rows = [row for row in self._read_rows() if not row.terms.keys() & self.ports]
        self.rigid = [row for row in self.rows if row.is_rigid]

    def _read_rows(self) -> Iterator[Row]:
        lowered, state = self.kernel.lowered, self.kernel.sections()
        starts = lowered.tables["shapes"]["first_entry"].tolist()
        lows, highs = state["rows"]["low"].tolist(), state["rows"]["high"].tolist()
        entries = list(
            zip(lowered.tables["entry_dofs"].tolist(), state["entries"].tolist(), strict=True)
        )
        for group, places in lowered.groups.items():
            for name, place in places.items():
                is_gear = getattr(place.element, "kind", None) == "gear"
                for row, shape in enumerate(place.kind.blueprint.rows, start=place.first_row):
                    terms = {
                        j: value for j, value in entries[starts[row] : starts[row + 1]] if value
                    }
                    torque_name = f"{group}.{name}.{camel(shape.reported_as)}"
                    if shape.reported_as not in place.kind.blueprint.outputs:
                        torque_name = f"the {shape.reported_as} of {name}"
                    is_loss = is_gear and shape.leader is not None
                    yield Row(name, torque_name, shape.law, lows[row], highs[row], terms, is_loss)

    def eliminate(self, rows: Sequence[Row], fixed: Iterable[int] = ()) -> Echelon:
        held = set(fixed)
        free = [{j: value for j, value in row.terms.items() if j not in held} for row in rows]
        return Echelon(dict(enumerate(free)), len(self.dofs))
