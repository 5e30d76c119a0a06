"""What the tests of batteries, motors and engines share."""

import numpy as np
import pytest

both_methods = pytest.mark.parametrize("method", ["tick", "precise"])


def events(run, source):
    """The time and the kind of each of a source's own events."""
    found = zip(
        *(run[f"events.{n}"].values.tolist() for n in ("time", "source", "kind")), strict=True
    )
    frictions = ("stick", "slip", "reverse", "release")
    return [(time, kind) for time, name, kind in found if name == source and kind not in frictions]


def ledger_error(run):
    """As a share of its largest term."""
    terms = ("kinetic", "elastic", "supplied", "dissipated", "numerical")
    kinetic, elastic, supplied, dissipated, numerical = (run[f"energy.{n}"].values for n in terms)
    stored = kinetic + elastic
    error = stored - stored[0] - supplied + dissipated + numerical
    return np.abs(error).max() / np.abs([stored, supplied, dissipated]).max()
