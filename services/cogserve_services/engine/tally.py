"""The softmax of many trials at once, which compiles to vector instructions."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.numerics import elementary
from cogserve_services.numerics.compiled import lean_kernel, unsigned, unsigned_range

RULED_OUT = math.log(1e-300)
"""The score of a choice that a model says cannot happen. It is finite, so that a search can climb out."""

TRIALS_AT_ONCE = 128


class Tally(NamedTuple):
    """Trials that wait for their scores, with a row each."""

    log_odds: Floats  # of the offered options, less the highest, laid end to end
    ends: Ints
    chosen: Floats  # the choice's own
    place: Ints  # among the scores
    total: Floats  # room to work in


def new_tally(options: int) -> Tally:
    ends, place = np.zeros((2, TRIALS_AT_ONCE), np.int64)
    return Tally(
        np.empty(TRIALS_AT_ONCE * options), ends, np.empty(TRIALS_AT_ONCE), place, np.empty(TRIALS_AT_ONCE)
    )


@lean_kernel
def settle(tally: Tally, trials: int, scores: Floats) -> None:
    """Add each choice's log-probability to its score."""
    odds, total, first = tally.log_odds, tally.total, 0
    for option in unsigned_range(0, tally.ends[trials - 1] if trials else 0):
        odds[option] = elementary.exp(odds[option])
    for trial in unsigned_range(0, trials):
        all_odds = 0.0
        for option in unsigned_range(first, tally.ends[trial]):
            all_odds += odds[option]
        total[trial], first = all_odds, tally.ends[trial]
    for trial in unsigned_range(0, trials):
        total[trial] = elementary.log(total[trial])
    for trial in unsigned_range(0, trials):
        score = tally.chosen[trial] - total[trial]
        scores[unsigned(tally.place[trial])] += RULED_OUT if score == -math.inf else score
