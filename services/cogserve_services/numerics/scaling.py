"""Putting features of different units on one scale, for learners that generalise between situations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import LARGEST_NUMBER, AnyArray, Floats
from cogserve_api.v1.play_pb2 import Feature

RANGE_IN_DEVIATIONS = 6
SMALLEST_DEVIATION = 0.45
"""As a share of what the range suggests. Novices fall before some features have had time to vary, and
dividing by so small a deviation would let those features drown the rest in longer play."""


class Scale(NamedTuple):
    """A scaled value is `(value - centre) / spread`."""

    centre: Floats
    spread: Floats


def unscaled(features: Sequence[Feature]) -> Scale:
    return Scale(np.zeros(len(features)), np.ones(len(features)))


def by_range(features: Sequence[Feature]) -> Scale:
    """Each declared range becomes -3 to 3. A feature without a usable range is left as it is."""
    centre, spread = unscaled(features)
    for column, feature in enumerate(features):
        if _has_range(feature):
            centre[column] = (feature.low + feature.high) / 2
            spread[column] = (feature.high - feature.low) / RANGE_IN_DEVIATIONS
    return Scale(centre, spread)


def standardised(features: Sequence[Feature], rows: AnyArray) -> Scale:
    """By the mean and standard deviation of the rows."""
    columns = np.ascontiguousarray(rows.T, np.float64)
    floor = SMALLEST_DEVIATION * by_range(features).spread * [_has_range(feature) for feature in features]
    spread = np.maximum(columns.std(axis=1), floor)
    return Scale(columns.mean(axis=1), np.where(spread > 1 / LARGEST_NUMBER, spread, 1))


def _has_range(feature: Feature) -> bool:
    return 1 / LARGEST_NUMBER < feature.high - feature.low < LARGEST_NUMBER
