"""Which fields the measurements can tell apart, from how each field moves the residuals."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from shaftnet.core._base.arrays import Array

from .uncertainty import FLAT

# A field is confounded if others mimic all but this share of its effect,
_LEAST_DISTINCT = 0.1
# and its standard error is then over this share of its size: its interval reaches about 0.
_MOST_ERROR = 0.5
# The share of a field's effect that another must supply, to be named.
_LEAST_PART = 0.05


def identifiability(
    names: Sequence[str], jacobian: Array, scales: Array, errors: Array
) -> pd.DataFrame:
    """A row for each field. `jacobian` is that of residuals in units of their noise."""
    norms = np.linalg.norm(jacobian, axis=0)
    # The triangle has the same lengths and angles as the columns, in far fewer rows.
    effects = np.asarray(np.linalg.qr(jacobian / np.where(norms > 0, norms, 1), mode="r"))
    rows = []
    for n in range(len(names)):
        others = effects * (np.arange(len(names)) != n)
        mix = np.linalg.lstsq(others, effects[:, n], rcond=FLAT)[0]
        distinct = float(np.linalg.norm(effects[:, n] - others @ mix))
        is_confounded = distinct < _LEAST_DISTINCT and errors[n] > _MOST_ERROR * scales[n]
        alike = [name for name, part in zip(names, mix, strict=True) if abs(part) > _LEAST_PART]
        effect = 0.01 * scales[n] * norms[n] / np.sqrt(len(jacobian))
        rows.append((effect, distinct, tuple(alike) if is_confounded else ()))
    return pd.DataFrame(rows, index=list(names), columns=["effect", "distinct", "confounded_with"])
