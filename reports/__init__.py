"""The default plot of a run, and the validation report."""

from ._plot import plot
from ._report import write_report

__all__ = ["plot", "write_report"]
