"""What the parts of the study share."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cogserve.report.page import with_interval
from cogserve.storage.results import Results
from cogserve.storage.summary import interval

LEARNING, CONTROL = 1, 2
"""The conditions of a run that has a learning-off control."""


def last_tests(results: Results, phase: str = "main") -> pd.DataFrame:
    """Each network's last test, with whether it was a success."""
    tests = results.evaluations[results.evaluations["phase"] == phase]
    last = tests.groupby(["condition", "participant"]).tail(1)
    return last.assign(success=last["accuracy"] == 1)


def accuracies(results: Results, condition: int) -> "pd.Series[float]":
    return results.participants.loc[results.participants["condition"] == condition, "accuracy"]


def estimate(values: ArrayLike) -> str:
    """Student's interval can reach below 0, which a count or a share cannot."""
    mean, low, high = interval(values)
    return with_interval(mean, low if (np.asarray(values) < 0).any() else max(low, 0), high)
