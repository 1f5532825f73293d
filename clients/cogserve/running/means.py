"""Each member's mean scores over its episodes."""

import numpy as np

from cogserve_api.arrays import Floats, Ints

_SCORES_WAITING = 2000


class Means:
    """NaN is left out."""

    def __init__(self, members: int, columns: int) -> None:
        self._totals = np.zeros((members, 2, columns))  # the sums, and the counts
        self._waiting: list[tuple[Ints, Floats]] = []

    def add(self, members: Ints, scores: Floats) -> None:
        self._waiting.append((members, scores))
        if len(self._waiting) * len(members) > _SCORES_WAITING:
            self._sum()

    @property
    def totals(self) -> Floats:
        self._sum()
        return self._totals

    def _sum(self) -> None:
        """In order of arrival, so that it does not matter when."""
        if self._waiting:
            members, scores = map(np.concatenate, zip(*self._waiting, strict=True))
            known, self._waiting = ~np.isnan(scores), []
            np.add.at(self._totals, members, np.stack([np.where(known, scores, 0), known], axis=1))

    def of(self, members: Ints) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(self.totals[members, 0] / self.totals[members, 1])
