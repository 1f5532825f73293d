"""The exact results of perfect and of random play, by backward induction."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats
from cogserve_services.environment.balls.graph import Graph


class Solution(NamedTuple):
    """For each first weighing, how many cases are then answered correctly."""

    best: Floats
    random: Floats  # on average, when every later weighing is drawn evenly from those on offer


@lru_cache(maxsize=4)
def solve(graph: Graph, guessing: bool, labelling_errors: float = 0) -> Solution:
    options = np.diff(graph.first)
    deciding = np.flatnonzero(options)
    starts, opening = graph.first[deciding], slice(options[0])
    # A slip loses the case, and can be made wherever the scale might have answered otherwise.
    unspoilt = 1 - labelling_errors * ((graph.successors >= 0).sum(axis=1) > 1)

    def by_weighing(cases: Floats, weighings: slice = slice(None)) -> Floats:
        return np.asarray(unspoilt[weighings] * cases[graph.successors[weighings]].sum(axis=1))

    # With no weighing left, a state gets one case right if it is solved or a guess is made. The extra 0 is
    # where an impossible answer's -1 points.
    best = np.append(guessing | (graph.hypotheses == 1), 0).astype(np.float64)
    random = best.copy()
    for _ in range(graph.weighings - 1):
        best[deciding] = np.maximum.reduceat(by_weighing(best), starts)
        random[deciding] = np.add.reduceat(by_weighing(random), starts) / options[deciding]
    return Solution(by_weighing(best, opening), by_weighing(random, opening))
