"""Finds a percentage that was given for a share."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

# Controllers overshoot 1 a little.
_MOST_SHARE = 1.5


def share_warning(label: str, values: ArrayLike) -> Iterator[str]:
    """A warning, if one of a share's values is far beyond 1."""
    numbers = np.ravel(np.asarray(values, np.float64))
    most = numbers[np.abs(numbers).argmax()]
    if abs(most) > _MOST_SHARE:
        yield (
            f"{label} reaches {most:g}, but it is a share, in which 1 stands for 100 %; for "
            f"{most:g} % write {most / 100:g}. In a table, end the column's heading in [%]"
        )
