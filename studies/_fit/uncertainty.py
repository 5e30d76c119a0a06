"""How well a least-squares estimate is known, from its residuals and their Jacobian."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from shaftnet.core._base.arrays import Array

# A direction this much flatter than the steepest is flat, to the accuracy of finite differences.
FLAT = 1e-6
_MOST_CORRELATION = 0.99


@dataclass(frozen=True)
class Uncertainty:
    errors: Array  # standard errors; infinite for what the data leave open
    correlation: Array
    # Maps a change of the residuals to the change of the estimate that makes up for it.
    gain: Array
    # The correlation of each residual with the next.
    serial_correlation: float

    @property
    def undetermined(self) -> NDArray[np.bool_]:
        return np.isinf(self.errors)

    def widened(self, covariance: Array) -> "Uncertainty":
        """With a further, independent cause of error."""
        known = np.where(self.undetermined, np.nan, self.errors)
        total = self.correlation * np.outer(known, known) + covariance
        errors = np.sqrt(np.diag(total))
        return replace(
            self,
            errors=np.where(self.undetermined, np.inf, errors),
            correlation=total / np.outer(errors, errors),
        )


def _serial_correlation(by_signal: Sequence[Array]) -> float:
    """The residuals' lag-1 autocorrelation, or 0 if white noise could show as much."""
    residuals = np.concatenate(by_signal)
    lagged = sum(float(signal[1:] @ signal[:-1]) for signal in by_signal)
    correlation = lagged / (float(residuals @ residuals) or 1.0)
    is_significant = correlation > 2 / np.sqrt(len(residuals))
    return min(correlation, _MOST_CORRELATION) if is_significant else 0.0


def uncertainty(jacobian: Array, by_signal: Sequence[Array]) -> Uncertainty:
    """covariance = s² (Jᵀ J)⁻¹ (1 + ρ) / (1 − ρ), with s² = Σ r² / (samples − fields).

    The last factor counts how few samples are independent, when neighbours correlate by ρ.
    """
    residuals, serial = np.concatenate(by_signal), _serial_correlation(by_signal)
    variance = residuals @ residuals / (len(residuals) - jacobian.shape[1])
    norms = np.linalg.norm(jacobian, axis=0)
    norms[norms == 0] = 1
    left, sizes, directions = np.linalg.svd(jacobian / norms, full_matrices=False)
    seen = sizes > FLAT * sizes[0]
    spread = directions[seen].T / sizes[seen] / norms[:, None]
    shape = spread @ spread.T
    is_open = np.linalg.norm(directions[~seen], axis=0) > np.sqrt(FLAT)
    deviations = np.where(is_open, np.nan, np.sqrt(np.diag(shape)))
    errors = deviations * np.sqrt(variance * (1 + serial) / (1 - serial))
    correlation = shape / np.outer(deviations, deviations)
    gain = -spread @ left[:, seen].T
    return Uncertainty(np.where(is_open, np.inf, errors), correlation, gain, serial)
