"""The coordinates in which a search moves."""

from collections.abc import Mapping

import numpy as np

from cogserve_api.arrays import Floats
from cogserve_specs.agents.fittable import Range


class Space:
    """0 and 1 are a parameter's bounds, and beyond them a cosine folds back.

    So a search needs no constraints, and an optimum at a bound is a smooth minimum like any other.
    """

    def __init__(self, ranges: Mapping[str, Range]) -> None:
        self.names = list(ranges)
        self.low = np.array([span.low for span in ranges.values()], np.float64)
        self.high = np.array([span.high for span in ranges.values()], np.float64)
        self._knee = np.array([span.knee or 10 * max(-span.low, span.high) for span in ranges.values()])
        self._from, self._to = np.arcsinh(self.low / self._knee), np.arcsinh(self.high / self._knee)

    def share(self, points: Floats) -> Floats:
        """How far along its range each parameter is, from 0 to 1."""
        return np.asarray((1 - np.cos(np.pi * points)) / 2)

    def values(self, points: Floats) -> Floats:
        share = self.share(points)
        inside = self._knee * np.sinh(self._from + share * (self._to - self._from))
        return np.where(
            share == 0, self.low, np.where(share == 1, self.high, np.clip(inside, self.low, self.high))
        )


def folded(points: Floats) -> Floats:
    """The same points, with every coordinate from 0 to 1."""
    return np.abs((points + 1) % 2 - 1)
