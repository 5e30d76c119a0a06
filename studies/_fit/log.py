"""One of the logs that a fit is given."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from shaftnet.core._tables.columns import Columns
from shaftnet.core._timeseries.inputs import Inputs

from .measurements import AnyMeasured


@dataclass(frozen=True, eq=False)
class Log:
    """One test's measurements for `fit`, with what sets that test apart from the others.

    Args:
        measured: The table, in any form that `fit` takes.
        inputs: Inputs of this test only, as for `ShaftNetwork.simulate`, on the log's clock.
        columns: Picks and renames its columns, in place of the `columns` given to `fit`.
        start: The values that fields start this test with, such as `{"car.initialSpeed": 30}`,
            each in the field's unit. None or a (low, high) range has it estimated for this log.
        start_time: The time on the log's clock at which the model starts (s). Earlier rows are
            left out.
    """

    measured: AnyMeasured
    inputs: Inputs = None
    _: KW_ONLY
    columns: Columns = None
    start: Mapping[str, Any] = field(default_factory=dict)
    start_time: float | None = None
