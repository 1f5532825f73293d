"""Means over participants, with their 95% intervals."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from cogserve_api.arrays import Floats


def margin(deviation: ArrayLike, count: ArrayLike) -> Floats:
    """Half the width of Student's 95% interval for a mean; NaN with fewer than two values."""
    several = np.where(np.asarray(count) > 1, count, np.nan)
    return np.asarray(stdtrit(several - 1, 0.975) * np.asarray(deviation) / np.sqrt(several))


def interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean of the values that are not NaN, then the low and high ends of its interval."""
    series = pd.Series(np.asarray(values, np.float64))
    mean, half = float(series.mean()), float(margin(series.std(), series.count()))
    return mean, mean - half, mean + half


def summarise(conditions: pd.DataFrame, participants: pd.DataFrame) -> pd.DataFrame:
    """With several phases, each measure's name starts with its phase's."""
    columns = {"participants": participants.groupby("condition")["participant"].nunique()}
    phases = participants.groupby("phase", sort=False)
    for phase, rows in phases:
        measures = rows.drop(columns=["participant", "phase"]).astype(float).groupby("condition")
        mean = measures.mean()
        half = pd.DataFrame(margin(measures.std(), measures.count()), mean.index, mean.columns)
        for measure in mean.dropna(axis="columns", how="all"):
            name = f"{phase}_{measure}" if len(phases) > 1 else str(measure)
            columns[name] = mean[measure]
            columns[f"{name}_low"] = mean[measure] - half[measure]
            columns[f"{name}_high"] = mean[measure] + half[measure]
    return conditions.join(pd.DataFrame(columns), on="condition")
