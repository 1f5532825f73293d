"""The softmax of many trials at once, which compiles to vector instructions."""

import math
from typing import NamedTuple

import numpy as np

from cogserve_api.arrays import Floats, Ints
from cogserve_services.numerics import elementary
from cogserve_services.numerics.compiled import lean_kernel, unsigned, unsigned_range

RULED_OUT = math.log(1e-300)
"""The score of a choice that a model says cannot happen. It is finite, so that a search can climb out."""

TRIALS_AT_ONCE = 120
"""Not a power of two, at which the rows of many options would compete for the same places in the cache."""


class Tally(NamedTuple):
    """Trials that wait for their scores, with a place along the last axis for each."""

    log_odds: Floats  # a row for each position in an offer
    offered: Ints  # how many of those rows count
    top: Floats
    chosen: Floats  # the choice's own log-odds
    place: Ints  # among the scores
    total: Floats  # room to work in


def new_tally(options: int) -> Tally:
    (offered, place), (top, chosen, total) = (
        np.zeros((2, TRIALS_AT_ONCE), np.int64),
        np.zeros((3, TRIALS_AT_ONCE)),
    )
    return Tally(np.zeros((options, TRIALS_AT_ONCE)), offered, top, chosen, place, total)


@lean_kernel
def add(tally: Tally, waiting: int, offered: int, top: float, chosen: int, place: int) -> int:
    """A trial whose log-odds are in the next column. Returns how many now wait."""
    trial = unsigned(waiting)
    tally.offered[trial], tally.top[trial], tally.place[trial] = offered, top, place
    tally.chosen[trial] = tally.log_odds[unsigned(chosen), trial]
    return waiting + 1


@lean_kernel
def settle(tally: Tally, waiting: int, scores: Floats) -> int:
    """Add each choice's log-probability to its score."""
    (log_odds, offered, top, chosen, place, total), trials, widest = tally, unsigned_range(0, waiting), 0
    for trial in trials:
        total[trial], widest = 0, max(widest, offered[trial])
    for position in range(widest):
        for trial in trials:
            odds = elementary.exp(log_odds[unsigned(position), trial] - top[trial])
            total[trial] += odds if position < offered[trial] else 0.0
    for trial in trials:
        chosen[trial] = chosen[trial] - top[trial] - elementary.log(total[trial])
    for trial in trials:
        scores[unsigned(place[trial])] += RULED_OUT if chosen[trial] == -math.inf else chosen[trial]
    return 0
