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
def solve(graph: Graph, guessing: bool) -> Solution:
    options = np.diff(graph.first)
    deciding = np.flatnonzero(options)
    starts, first_weighings = graph.first[deciding], graph.successors[: options[0]]
    # With no weighing left, a state gets one case right if it is solved or a guess is made. The extra 0 is
    # where an impossible answer's -1 points.
    best = np.append(guessing | (graph.hypotheses == 1), 0).astype(np.float64)
    random = best.copy()
    for _ in range(graph.weighings - 1):
        best[deciding] = np.maximum.reduceat(best[graph.successors].sum(axis=1), starts)
        random[deciding] = np.add.reduceat(random[graph.successors].sum(axis=1), starts) / options[deciding]
    return Solution(best[first_weighings].sum(axis=1), random[first_weighings].sum(axis=1))
